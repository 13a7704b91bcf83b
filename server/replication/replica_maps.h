// A replica's local maps. An update is staged in many small transactions, which survive a restart, and takes effect in
// one, so the store and the snapshots always hold a state that the primary had.
#pragma once

#include "db/replica_store.h"
#include "server/maps/map_repository.h"
#include "server/replication/map_manifest.h"

namespace bellhop::replication {

// The difference between a local map and the primary's.
struct MapUpdate {
  v1::MapHead head;                              // The primary's.
  std::map<uint64_t, v1::RecordBucket> buckets;  // By hash: those that the local map lacks.
  std::set<uint64_t> obsolete_hashes;            // Of the local buckets that the primary's map lacks.
};

// One update for each map that the replica must hold, by id.
using MapUpdates = std::map<db::Id, MapUpdate>;

// Not thread-safe. Queries use the repository's registry.
class ReplicaMaps {
 public:
  // `repository` must outlive this object, and `store` must be that of its database.
  ReplicaMaps(maps::MapRepository& repository, db::ReplicaStore store) : repository_(repository), store_(store) {}

  // Publishes the stored maps. After an error, the replica holds no maps, and PrepareDownload erases the stored ones.
  absl::Status LoadMaps();

  // Returns the head of each map, as the primary reported it, sorted by name.
  std::vector<v1::MapHead> ListHeads() const;
  // Returns the hashes of the buckets of `map_id`, or nothing if there is no such map.
  std::vector<uint64_t> ListBucketHashes(db::Id map_id) const;
  bool is_store_loaded() const { return is_store_loaded_; }
  bool is_compact() const { return is_compact_; }

  // Must precede the calls below. With `compact`, converts all stored views to the compact form, which is permanent.
  absl::Status PrepareDownload(bool compact);

  // Returns what must be downloaded for the views of `update`, apart from what is live or staged already.
  absl::StatusOr<std::vector<v1::ReadViewDataRequest::Item>> ListMissingViewData(const MapUpdate& update) const;

  // Stores the data of views durably, without any effect on queries.
  absl::Status StageViewData(const v1::ReadViewDataResponse& response);

  // Atomically applies `updates`, and removes all other maps. Fails with ABORTED if a view's staged data is not that
  // which its record names, because the primary changed during the download.
  absl::Status SwitchMaps(const MapUpdates& updates);

  // Erases the views that no map has, as soon as no query uses a snapshot that had them. Call it when no download is
  // in progress.
  absl::Status EraseUnusedViews();

 private:
  struct LocalMap {
    maps::MapSnapshotPtr snapshot;
    std::shared_ptr<const MapManifest> manifest;
    v1::MapHead head;
  };
  using LocalMaps = std::map<db::Id, LocalMap>;
  struct RecordChanges;

  RecordChanges FindRecordChanges(db::Id map_id, const MapUpdate* update) const;
  absl::StatusOr<LocalMap> LoadLocalMap(db::ReplicaWriter& writer, const db::MapRow& row, const LocalMap* previous,
                                        maps::ChangeKind change) const;
  void PublishMaps(LocalMaps next_maps);
  absl::Status CompactStoredViews();

  maps::MapRepository& repository_;
  const db::ReplicaStore store_;
  LocalMaps maps_;
  std::vector<std::weak_ptr<const maps::MapSnapshot>> retired_snapshots_;
  bool is_store_loaded_ = false;
  bool is_compact_ = false;
  bool may_have_unused_views_ = true;
};

}  // namespace bellhop::replication
