// The primary's side of replication. proto/bellhop/v1/replication.proto documents each call.
#pragma once

#include "server/maps/map_repository.h"
#include "server/replication/map_manifest.h"

namespace bellhop::replication {

inline constexpr int kMaxViewDataItemCount = 64;

// Holds no state for any replica. Thread-safe. A request for a map that has been deleted fails with ABORTED.
class ChangeFeed {
 public:
  // `repository` must outlive the feed.
  explicit ChangeFeed(const maps::MapRepository& repository) : repository_(repository) {}

  absl::StatusOr<v1::ListMapHeadsResponse> ListMapHeads(const v1::ListMapHeadsRequest& request);
  // Returns whether ListMapHeads can answer `request` without hashing a map.
  bool HasCurrentHeads(const v1::ListMapHeadsRequest& request);
  absl::StatusOr<v1::DiffBucketsResponse> DiffBuckets(const v1::DiffBucketsRequest& request);
  absl::StatusOr<v1::ReadViewDataResponse> ReadViewData(const v1::ReadViewDataRequest& request) const;

 private:
  struct CacheEntry {
    std::weak_ptr<const maps::MapSnapshot> snapshot;
    std::shared_ptr<const MapManifest> manifest;
  };

  std::vector<maps::MapSnapshotPtr> SelectMaps(const v1::ListMapHeadsRequest& request) const;
  absl::StatusOr<maps::MapSnapshotPtr> FindPublishedMap(db::Id map_id) const;
  CacheEntry GetCacheEntry(db::Id map_id);
  std::shared_ptr<const MapManifest> GetOrBuildManifest(const maps::MapSnapshotPtr& map);

  const maps::MapRepository& repository_;
  std::mutex build_mutex_;  // Held while a manifest is built, so that it is built once for all replicas.
  std::mutex cache_mutex_;
  std::map<db::Id, CacheEntry> cache_;  // By map. Guarded by cache_mutex_.
};

}  // namespace bellhop::replication
