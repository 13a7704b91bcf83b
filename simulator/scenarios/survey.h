#pragma once

#include "client/client.h"
#include "simulator/scenarios/bank_setup.h"
#include "simulator/world/world.h"

namespace bellhop::sim {

// Imports a tour of `world` into `map`: a full rotation at a few positions in each room. If the lift operates, imports
// each level's lobby instead, and stores the bank kLiftName with StoreBank. Views have their true rooms, 6-DoF
// poses and intrinsics. They are taken by the robot's camera, made level.
// Returns the number of views stored, or the server's error.
absl::StatusOr<int> SurveyBuilding(World& world, const Client& client, const std::string& map);

// Deletes `map` and its history from the server. Returns NOT_FOUND if it does not exist.
absl::Status PurgeMap(const Client& client, const std::string& map);

// Teleports the robot to a random pose: in the hall for BuildingLayout::kOpenHall, and otherwise in any room except the
// car.
void TeleportRobotToRandomPose(World& world, std::mt19937& random);

}  // namespace bellhop::sim
