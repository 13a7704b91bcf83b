#pragma once

#include "db/fleet_store.h"
#include "server/maps/map_registry.h"

namespace bellhop::fleet {

// Serves the requests on level plans, which fleet.proto documents. Each method fails with NOT_FOUND for an unknown map.
// Thread-safe.
class LevelPlans {
 public:
  // `maps` must outlive this object.
  LevelPlans(const maps::MapRegistry& maps, db::FleetStore store) : maps_(maps), store_(store) {}

  // Fails with NOT_FOUND if the map has no view on the level, and with INVALID_ARGUMENT for a malformed plan.
  absl::StatusOr<v1::LevelPlan> PutPlan(const v1::PutLevelPlanRequest& request) const;
  absl::StatusOr<v1::LevelPlan> GetPlan(const v1::GetLevelPlanRequest& request) const;
  absl::StatusOr<v1::ListLevelPlansResponse> ListPlans(const v1::ListLevelPlansRequest& request) const;
  absl::Status DeletePlan(const v1::DeleteLevelPlanRequest& request) const;

 private:
  const maps::MapRegistry& maps_;
  db::FleetStore store_;
};

}  // namespace bellhop::fleet
