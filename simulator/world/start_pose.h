// Where a robot fits in a lift car or a lobby.
#pragma once

#include "simulator/world/simulated_robot.h"
#include "simulator/world/site.h"

namespace bellhop::sim {

// Returns FAILED_PRECONDITION, with the dimensions, if the stowed robot cannot stand in the car or pass its door.
absl::Status CheckRobotFitsLift(const SimulatedRobot& robot, const LiftDimensions& lift);

// Returns a random pose that the robot can reach by driving into `car`, which is on y = 0, near the door's axis and
// turning, and in which it faces `target` within 25 degrees. If it cannot turn, it is centered and faces the rear wall.
v1::Pose2 SampleStartPoseInCar(const SimulatedRobot& robot, const cv::Rect2d& car, cv::Point2d target,
                               std::mt19937& random);

// Returns a random pose as World::TeleportRobotToLanding describes, or nullopt if it finds none that is clear of people
// and of the robots other than `robot_id`.
std::optional<v1::Pose2> SampleStartPoseInLobby(const SimulatedRobot& robot, const Site& site, const void* robot_id,
                                                int level_index, std::mt19937& random);

}  // namespace bellhop::sim
