#include "db/replica_store.h"

namespace bellhop::db {

void ReplicaWriter::PutMap(const MapRow& map, int view_count) {
  connection().ExecuteSql(
      "INSERT INTO maps (id, name, max_versions) VALUES (?1, ?2, ?3) "
      "ON CONFLICT (id) DO UPDATE SET name = ?2, max_versions = ?3",
      map.id, map.name, int64_t{map.max_versions});
  connection().ExecuteSql("DELETE FROM versions WHERE map_id = ?1", map.id);
  VersionRow row;
  row.version.set_id(map.version_id);
  row.version.set_what("replicated");
  row.version.set_view_count(view_count);
  mutable_versions().PutVersion(map.id, row);
}

void ReplicaWriter::ReleaseMapName(Id map_id) { RenameMap(map_id, MakePlaceholder(map_id)); }

bool ReplicaWriter::IsViewLive(Id view_id) const {
  return connection().ExecuteSql("SELECT map_id FROM views WHERE id = ?1", view_id) > 0;
}

void ReplicaWriter::MoveViewToStaging(Id view_id) {
  connection().ExecuteSql(
      "INSERT INTO views (id, map_id, place_id, digest, fields) VALUES (?1, ?2, ?2, ?3, x'') "
      "ON CONFLICT (id) DO UPDATE SET map_id = ?2, place_id = ?2, digest = ?3",
      view_id, kStagingMapId, Blob{MakePlaceholder(view_id)});
}

std::vector<Id> ReplicaWriter::ListAllViewIds() const {
  std::vector<Id> view_ids;
  connection().ForEachRow([&](const Row& row) { view_ids.push_back(row.GetInteger(0)); }, "SELECT id FROM views");
  return view_ids;
}

void ReplicaWriter::ReplaceFeaturesAndLandmarks(Id view_id, std::string_view features, std::string_view landmarks) {
  connection().ExecuteSql("UPDATE features SET data = ?2 WHERE view_id = ?1", view_id, Blob{features});
  connection().ExecuteSql("UPDATE geometry SET landmarks = ?2 WHERE view_id = ?1", view_id, Blob{landmarks});
}

void ReplicaWriter::PutPendingData(Id view_id, std::string_view data) {
  connection().ExecuteSql("INSERT OR REPLACE INTO pending_view_data VALUES (?1, ?2)", view_id, Blob{data});
}

std::string ReplicaWriter::ReadPendingData(Id view_id) const {
  std::string data;
  connection().ForEachRow([&](const Row& row) { data = row.GetBytes(0); },
                          "SELECT data FROM pending_view_data WHERE view_id = ?1", view_id);
  return data;
}

void ReplicaWriter::DeletePendingData(Id view_id) {
  connection().ExecuteSql("DELETE FROM pending_view_data WHERE view_id = ?1", view_id);
}

void ReplicaWriter::ClearStaging() {
  connection().ExecuteSql("DELETE FROM views WHERE map_id = ?1", kStagingMapId);
  connection().ExecuteSql("DELETE FROM pending_view_data WHERE view_id > 0");
}

absl::StatusOr<ReplicaStore> ReplicaStore::Open(Database& database, const std::string& primary_address) {
  database.EnforceReadOnlyMode();
  RETURN_IF_ERROR(database.RunWriteTransaction([](Database::WriteTransaction& transaction) {
    Connection& connection = transaction.connection;
    if (MapReader(connection).IsReplica()) return absl::OkStatus();
    if (connection.ExecuteSql("SELECT count(*) FROM maps") > 0)
      return FailedPrecondition("holds maps of its own, which a replica would erase; expected a new file");
    // A replica's rows would leave a fifth of the default pages empty. The size can change only outside WAL mode.
    connection.ExecuteScript(
        "COMMIT; PRAGMA journal_mode = DELETE; PRAGMA page_size = 4096; VACUUM; PRAGMA journal_mode = WAL; "
        "BEGIN IMMEDIATE");
    connection.ExecuteSql("INSERT INTO maps (id, name, deletion) VALUES (?1, '\nstaging', x'')", kStagingMapId);
    connection.ExecuteSql("INSERT INTO places VALUES (?1, ?1, '', '', 0)", kStagingMapId);
    return absl::OkStatus();
  }));
  database.RejectWrites(absl::StrCat("this server is a read-only replica; send the request to ", primary_address));
  return ReplicaStore(database);
}

absl::Status ReplicaStore::RunWriteTransaction(absl::FunctionRef<absl::Status(ReplicaWriter&)> body, bool scrub) const {
  return database_->RunInternalWriteTransaction([&](Database::WriteTransaction& transaction) {
    ReplicaWriter writer(transaction.connection);
    transaction.scrub_after_commit = scrub;
    return body(writer);
  });
}

}  // namespace bellhop::db
