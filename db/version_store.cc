#include "db/version_store.h"

#include "db/records.h"

namespace bellhop::db {

std::vector<VersionRow> VersionStore::ListVersions(Id map_id, int first_id) const {
  std::vector<VersionRow> versions;
  connection_.ForEachRow(
      [&](const Row& row) {
        versions.push_back({ParseRecord<v1::Version>(row.GetBytes(0)), row.GetInteger(1), row.GetInteger(2)});
      },
      "SELECT version, revision, change_id FROM versions WHERE map_id = ?1 AND id >= ?2 ORDER BY id", map_id,
      int64_t{first_id});
  return versions;
}

RecordStates VersionStore::ReadStatesAtRevision(Id map_id, int64_t revision) const {
  RecordStates states;
  connection_.ForEachRow(
      [&](const Row& row) {
        const bool exists = std::holds_alternative<Blob>(row.values[3]);
        states.try_emplace({static_cast<v1::RecordKind>(row.GetInteger(0)), row.GetInteger(1), row.GetText(2)},
                           exists ? std::optional(row.GetText(3)) : std::nullopt);
      },
      "SELECT kind, record_id, record_name, state FROM undo_log WHERE map_id = ?1 AND revision > ?2 ORDER BY revision",
      map_id, revision);
  return states;
}

std::vector<std::string> VersionStore::ListLoggedStates(Id map_id, v1::RecordKind kind) const {
  std::vector<std::string> states;
  connection_.ForEachRow([&](const Row& row) { states.push_back(row.GetText(0)); },
                         "SELECT DISTINCT state FROM undo_log WHERE map_id = ?1 AND kind = ?2 AND state IS NOT NULL",
                         map_id, int64_t{kind});
  return states;
}

void VersionStore::ReplaceLoggedState(Id map_id, v1::RecordKind kind, std::string_view old_state,
                                      std::string_view new_state) {
  connection_.ExecuteSql("UPDATE undo_log SET state = ?4 WHERE map_id = ?1 AND kind = ?2 AND state = ?3", map_id,
                         int64_t{kind}, Blob{old_state}, Blob{new_state});
}

void VersionStore::PutVersion(Id map_id, const VersionRow& row) {
  connection_.ExecuteSql(
      "INSERT INTO versions VALUES (?1, ?2, ?3, ?4, ?5) "
      "ON CONFLICT (map_id, id) DO UPDATE SET revision = ?3, change_id = ?4, version = ?5",
      map_id, int64_t{row.version.id()}, row.revision, row.change_id, Blob{row.version.SerializeAsString()});
}

void VersionStore::AppendToUndoLog(Id map_id, int64_t revision, const RecordStates& previous_states) {
  for (const auto& [key, state] : previous_states) {
    connection_.ExecuteSql("INSERT INTO undo_log VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", map_id, revision,
                           int64_t{key.kind}, key.id, key.name, state ? Value(Blob{*state}) : Value(),
                           key.kind == v1::RECORD_KIND_VIEW ? Value(key.id) : Value());
  }
}

void VersionStore::DropOldVersions(Id map_id, int first_kept_id) {
  connection_.ExecuteSql("DELETE FROM versions WHERE map_id = ?1 AND id < ?2", map_id, int64_t{first_kept_id});
  connection_.ExecuteSql(
      "DELETE FROM undo_log WHERE map_id = ?1 AND revision <= (SELECT min(revision) FROM versions WHERE map_id = ?1)",
      map_id);
}

}  // namespace bellhop::db
