// The store of a replica. It has the tables of any store, with the primary's ids, but no images.
#pragma once

#include "db/map_store.h"

namespace bellhop::db {

// Obtained from ReplicaStore. Every method throws db::Error on failure.
class ReplicaWriter : public MapWriter {
 public:
  using MapWriter::MapWriter;

  // Inserts the map with the id of `map`, or updates it. Its history becomes the one version `map.version_id`.
  void PutMap(const MapRow& map, int view_count);
  // Frees the name of `map_id` until the next PutMap, so that maps can exchange names.
  void ReleaseMapName(Id map_id);

  // Returns whether the view is in a map other than the staging map.
  bool IsViewLive(Id view_id) const;
  // Moves the view to the staging map, or creates it there. Its derived data is kept.
  void MoveViewToStaging(Id view_id);
  std::vector<Id> ListAllViewIds() const;
  void ReplaceFeaturesAndLandmarks(Id view_id, std::string_view features, std::string_view landmarks);

  // The new derived data of a live view, as opaque bytes, which waits for the switch to the next state.
  void PutPendingData(Id view_id, std::string_view data);
  std::string ReadPendingData(Id view_id) const;  // Returns "" if there is none.
  void DeletePendingData(Id view_id);

  // Erases the staging map's views and all pending data.
  void ClearStaging();
};

// A copyable handle that can write to a Database which rejects all other writes. Thread-safe.
class ReplicaStore {
 public:
  // Marks `database` as a replica if it is new, and makes it reject other writes with a message that names
  // `primary_address`. Fails with FAILED_PRECONDITION if it is read-only, or holds maps of its own. `database` must be
  // an SQLite file, and must outlive the result.
  static absl::StatusOr<ReplicaStore> Open(Database& database, const std::string& primary_address);

  // As MapStore::RunWriteTransaction. With `scrub`, the remains of deleted rows are overwritten, and the write-ahead
  // log is truncated.
  absl::Status RunWriteTransaction(absl::FunctionRef<absl::Status(ReplicaWriter&)> body, bool scrub = false) const;

 private:
  explicit ReplicaStore(Database& database) : database_(&database) {}

  Database* database_;
};

}  // namespace bellhop::db
