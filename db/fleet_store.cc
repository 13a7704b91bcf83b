#include "db/fleet_store.h"

#include "db/records.h"

namespace bellhop::db {
namespace {

std::string GetStateKeyPrefix(FleetStore::StateKind kind) {
  return kind == FleetStore::StateKind::kStops ? "stops/" : "robots/";
}

absl::Status MakePlanNotFoundError(const std::string& level) {
  return NotFound("level: '", level, "' has no plan; store one with `bellhop map plan set`");
}

}  // namespace

absl::Status FleetStore::PutLevelPlan(Id map_id, v1::LevelPlan plan) const {
  const std::string image = std::exchange(*plan.mutable_image(), {});
  return database_.RunWriteTransaction([&](Database::WriteTransaction& transaction) {
    transaction.connection.ExecuteSql(
        "INSERT INTO level_plans VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT (map_id, level) DO UPDATE SET plan = excluded.plan, image = excluded.image",
        map_id, plan.level(), Blob{plan.SerializeAsString()}, Blob{image});
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::LevelPlan> FleetStore::GetLevelPlan(Id map_id, const std::string& level) const {
  absl::StatusOr<v1::LevelPlan> plan = MakePlanNotFoundError(level);
  RETURN_IF_ERROR(database_.RunReadTransaction([&](Connection& connection) {
    connection.ForEachRow(
        [&](const Row& row) {
          plan = ParseRecord<v1::LevelPlan>(row.GetBytes(0));
          plan->set_image(row.GetBytes(1));
        },
        "SELECT plan, image FROM level_plans WHERE map_id = ?1 AND level = ?2", map_id, level);
    return absl::OkStatus();
  }));
  return plan;
}

absl::Status FleetStore::DeleteLevelPlan(Id map_id, const std::string& level) const {
  return database_.RunWriteTransaction([&](Database::WriteTransaction& transaction) {
    const bool existed =
        transaction.connection.ExecuteSql("DELETE FROM level_plans WHERE map_id = ?1 AND level = ?2 RETURNING map_id",
                                          map_id, level) != 0;
    return existed ? absl::OkStatus() : MakePlanNotFoundError(level);
  });
}

absl::StatusOr<std::vector<v1::LevelPlan>> FleetStore::ListLevelPlans(Id map_id) const {
  std::vector<v1::LevelPlan> plans;
  RETURN_IF_ERROR(database_.RunReadTransaction([&](Connection& connection) {
    plans = QueryRecords<v1::LevelPlan>(connection, "SELECT plan FROM level_plans WHERE map_id = ?1 ORDER BY level",
                                        map_id);
    return absl::OkStatus();
  }));
  return plans;
}

absl::Status FleetStore::PutServerState(const std::string& server_id, StateKind kind,
                                        const v1::FleetServerState& state) const {
  const std::string bytes = state.SerializeAsString();
  return database_.RunLeaseTransaction([&](Connection& connection) {
    connection.ExecuteSql(
        "INSERT INTO fleet_servers VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET state = excluded.state",
        GetStateKeyPrefix(kind) + server_id, Blob{bytes});
    return absl::OkStatus();
  });
}

absl::Status FleetStore::DeleteServerStates(const std::string& server_id) const {
  return database_.RunLeaseTransaction([&](Connection& connection) {
    for (const StateKind kind : {StateKind::kStops, StateKind::kRobots})
      connection.ExecuteSql("DELETE FROM fleet_servers WHERE id = ?1", GetStateKeyPrefix(kind) + server_id);
    return absl::OkStatus();
  });
}

absl::StatusOr<std::map<std::string, v1::FleetServerState>> FleetStore::ListServerStates(StateKind kind) const {
  const std::string prefix = GetStateKeyPrefix(kind);
  std::map<std::string, v1::FleetServerState> states;
  RETURN_IF_ERROR(database_.RunReadTransaction([&](Connection& connection) {
    connection.ForEachRow(
        [&](const Row& row) {
          states[row.GetText(0).substr(prefix.size())] = ParseRecord<v1::FleetServerState>(row.GetBytes(1));
        },
        "SELECT id, state FROM fleet_servers WHERE id LIKE ?1", prefix + "%");
    return absl::OkStatus();
  }));
  return states;
}

}  // namespace bellhop::db
