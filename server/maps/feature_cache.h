#pragma once

#include <set>

#include "absl/container/flat_hash_map.h"
#include "db/map_store.h"
#include "server/localization/view.h"

namespace bellhop::maps {

// A two-generation read-through cache of views' local features. Thread-safe.
class FeatureCache {
 public:
  static constexpr size_t kDefaultMaxViewCount = 2048;  // At about 100 kB per view.

  explicit FeatureCache(db::MapStore store, size_t max_view_count = kDefaultMaxViewCount)
      : store_(store), max_views_per_generation_(max_view_count / 2) {}

  // Returns the features and landmarks of `view`, and never null. If they cannot be read, returns an empty set and
  // reports the error to StoreErrorScope. A view that has been purged has an empty set too.
  std::shared_ptr<const localization::StoredFeatures> GetFeatures(const localization::View& view);

  // Reads the features of the views that GetFeatures failed on again. Fails if the database does, or if
  // kMaxFailedViews are still corrupt; fewer affect only the queries that need them.
  absl::Status RetryFailedReads();

  // Forgets all features, including those that are being read. Call it after a commit that changes a view's features.
  void Clear();

 private:
  absl::StatusOr<localization::StoredFeatures> ReadFeatures(db::Id view_id) const;

  using Key = std::pair<db::Id, uint64_t>;  // A view's id, and the revision of its geometry.
  using Generation = absl::flat_hash_map<Key, std::shared_ptr<const localization::StoredFeatures>>;

  static constexpr size_t kMaxFailedViews = 8;

  const db::MapStore store_;
  const size_t max_views_per_generation_;
  std::mutex mutex_;    // Guards the members below.
  Generation current_;  // Replaces previous_ when it is full.
  Generation previous_;
  int64_t clear_count_ = 0;
  std::set<db::Id> failed_view_ids_;  // At most kMaxFailedViews.
};

}  // namespace bellhop::maps
