// The read side of a server's maps.
#pragma once

#include <map>
#include <mutex>

#include "server/maps/feature_cache.h"
#include "server/maps/map_snapshot.h"

namespace bellhop::maps {

// A draft is stored as a map of its own, under this name. No request can name it, because it contains a newline.
inline std::string MakeDraftName(db::Id map_id) { return absl::StrCat("\ndraft ", map_id); }
inline bool IsDraftName(std::string_view name) { return name.starts_with("\ndraft "); }

// Holds the current snapshot of each map. Thread-safe; a lookup never waits for a transaction.
class MapRegistry {
 public:
  // The exclusive right to replace snapshots. A writer holds it from before its transaction until it has published, so
  // snapshots are published in commit order.
  class Updater {
   public:
    // Blocks while another Updater of `registry` exists.
    explicit Updater(MapRegistry& registry) : registry_(registry), lock_(registry.update_mutex_) {}

    // Does not block. No other method may be called unless owns_lock().
    Updater(MapRegistry& registry, std::try_to_lock_t tag) : registry_(registry), lock_(registry.update_mutex_, tag) {}

    bool owns_lock() const { return lock_.owns_lock(); }

    // Removes the snapshots of the maps that are not in `rows`.
    void RemoveDeletedMaps(const std::vector<db::MapRow>& rows);

    // Reloads each map whose revision in `reader` differs from its snapshot's, and removes those that were deleted.
    // Fails with FAILED_PRECONDITION if another server has changed the store's descriptor version.
    absl::Status SyncSnapshots(const db::MapReader& reader);

    // Makes `snapshot` the current one for `map_id`. A null `snapshot` removes the map.
    void PublishSnapshot(db::Id map_id, const MapSnapshotPtr& snapshot);

    // Makes `snapshots` the only maps, all at once, and clears the feature cache.
    void ReplaceAllSnapshots(const std::vector<MapSnapshotPtr>& snapshots);

   private:
    MapRegistry& registry_;
    const std::unique_lock<std::mutex> lock_;
  };

  // Starts with no maps. Snapshots are loaded from the descriptors in `store` that have `descriptor_version`.
  MapRegistry(db::MapStore store, std::string descriptor_version,
              size_t max_cached_view_count = FeatureCache::kDefaultMaxViewCount)
      : store_(store),
        descriptor_version_(std::move(descriptor_version)),
        feature_cache_(store, max_cached_view_count) {}

  // Fails with NOT_FOUND, or INVALID_ARGUMENT for a malformed `name`. The message names the field `map`.
  absl::StatusOr<MapSnapshotPtr> FindMap(const std::string& name) const;
  // Returns null if there is no such map.
  MapSnapshotPtr FindMapById(db::Id map_id) const;
  // Returns the draft of the map `map_id`, or null if it has none.
  MapSnapshotPtr FindDraft(db::Id map_id) const;
  // Returns all maps except drafts, sorted by name.
  std::vector<MapSnapshotPtr> ListMaps() const;

  // Loads the changes that other servers have committed to a shared store.
  absl::Status SyncFromStore();

  // Fails while local features that a query needed are still unreadable, as FeatureCache::RetryFailedReads does.
  absl::Status CheckFeaturesAreReadable() const { return feature_cache_.RetryFailedReads(); }

  // Returns `view` with its image and depth. Fails as db::MapReader::ReadImageAndDepth does.
  absl::StatusOr<v1::View> ReadFullView(const localization::View& view) const;

  // Returns a cached source of views' local features. It must not outlive the registry, and reports
  // errors to the calling thread's StoreErrorScope.
  localization::FeatureSource GetFeatureSource() const {
    return std::bind_front(&FeatureCache::GetFeatures, &feature_cache_);
  }

  // Runs `body` in a read transaction, for data that snapshots do not contain.
  absl::Status ReadFromStore(absl::FunctionRef<absl::Status(const db::MapReader&)> body) const {
    return store_.RunReadTransaction(body);
  }

 private:
  std::vector<MapSnapshotPtr> ListMapsAndDrafts() const;

  const db::MapStore store_;
  const std::string descriptor_version_;
  mutable FeatureCache feature_cache_;
  std::mutex update_mutex_;  // Held by an Updater.

  mutable std::mutex snapshots_mutex_;
  std::map<std::string, MapSnapshotPtr> snapshots_by_name_;  // Guarded by snapshots_mutex_.
};

}  // namespace bellhop::maps
