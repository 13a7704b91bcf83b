// A map's versions. The map tables hold only the latest one; an undo log holds the earlier state of each record that a
// revision changed, so a version costs space in proportion to its changes.
#pragma once

#include <map>
#include <optional>

#include "bellhop/v1/map.pb.h"
#include "db/connection.h"

namespace bellhop::db {

// Identifies a record within a map. server/maps/map_records.h defines the keys and states of each kind.
struct RecordKey {
  v1::RecordKind kind = v1::RECORD_KIND_UNSPECIFIED;
  Id id = 0;
  std::string name;

  auto operator<=>(const RecordKey&) const = default;
};

// The serialized states of some records. Nullopt means that the record does not exist.
using RecordStates = std::map<RecordKey, std::optional<std::string>>;

struct VersionRow {
  v1::Version version;
  int64_t revision = 0;  // The last revision that is part of the version.
  Id change_id = 0;      // Its history entry, or 0 if the map was stored before it had versions.
};

// Obtained from MapReader or MapWriter, within their transaction. Every method throws db::Error on failure.
class VersionStore {
 public:
  explicit VersionStore(Connection& connection) : connection_(connection) {}

  // Returns the retained versions of `map_id` from `first_id` on, oldest first.
  std::vector<VersionRow> ListVersions(Id map_id, int first_id = 1) const;

  // Returns the state at `revision` of each record that has changed since, except purged views. `revision` must not be
  // lower than that of the oldest retained version.
  RecordStates ReadStatesAtRevision(Id map_id, int64_t revision) const;

  // Returns the distinct states of the records of `kind` in the undo log of `map_id`.
  std::vector<std::string> ListLoggedStates(Id map_id, v1::RecordKind kind) const;

  // Replaces `old_state` wherever a record of `kind` has it in the undo log of `map_id`.
  void ReplaceLoggedState(Id map_id, v1::RecordKind kind, std::string_view old_state, std::string_view new_state);

  // Inserts `row`, or replaces the version with its id.
  void PutVersion(Id map_id, const VersionRow& row);

  // Stores the states that the records changed by `revision` had before it.
  void AppendToUndoLog(Id map_id, int64_t revision, const RecordStates& previous_states);

  // Drops the versions with ids below `first_kept_id`, and the part of the undo log that only they need.
  void DropOldVersions(Id map_id, int first_kept_id);

 private:
  Connection& connection_;
};

}  // namespace bellhop::db
