// The plans of a map's levels, and what the servers of a shared store tell each other. Neither is versioned.
#pragma once

#include <map>

#include "bellhop/v1/fleet.pb.h"
#include "db/database.h"

namespace bellhop::db {

// A copyable handle to those tables of a Database. Thread-safe.
class FleetStore {
 public:
  // Each server has one row of each kind, so that the others can poll the small one often.
  enum class StateKind { kStops, kRobots };

  // `database` must outlive this object.
  explicit FleetStore(Database& database) : database_(database) {}

  bool IsShared() const { return database_.IsShared(); }

  absl::Status PutLevelPlan(Id map_id, v1::LevelPlan plan) const;
  // These two fail with NOT_FOUND if the level has no plan.
  absl::StatusOr<v1::LevelPlan> GetLevelPlan(Id map_id, const std::string& level) const;
  absl::Status DeleteLevelPlan(Id map_id, const std::string& level) const;
  // Returns the plans without their images, ordered by level.
  absl::StatusOr<std::vector<v1::LevelPlan>> ListLevelPlans(Id map_id) const;

  // These require a shared store, and do not wait for a write to a map.
  absl::Status PutServerState(const std::string& server_id, StateKind kind, const v1::FleetServerState& state) const;
  absl::Status DeleteServerStates(const std::string& server_id) const;
  // Returns the states of `kind`, by server id.
  absl::StatusOr<std::map<std::string, v1::FleetServerState>> ListServerStates(StateKind kind) const;

 private:
  Database& database_;
};

}  // namespace bellhop::db
