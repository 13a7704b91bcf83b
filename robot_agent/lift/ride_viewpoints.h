// The poses from which a ride observes hall buttons, lamps and displays.
#pragma once

#include "robot_agent/lift/car_doors.h"
#include "robot_agent/planning/base_goal.h"

namespace bellhop::agent {

// Returns viewpoints for finding the hall call buttons beside `doorway`, starting at `position` (odometry frame).
std::vector<BaseGoal> PlanHallCallViewpoints(const Doorway& doorway, const Eigen::Vector2d& position);

// Returns the first viewpoints for finding the panel of the car behind `entrance`: those that face its side walls, for
// a robot that must turn its base to look around.
std::vector<BaseGoal> PlanCarPanelViewpoints(const RobotModel& model, const RobotState& state, const Doorway& entrance);

// Returns a goal in the car from which the camera covers the lamp of `button`, and is aimed at the wall there,
// `height_m` above the floor. Of those, it is the one from which the base reaches `threshold` soonest, because a door
// may stay open for only 3 s.
BaseGoal PlanPanelMonitoringGoal(const RobotModel& model, const RobotState& state, const CarDoors& doors,
                                 const BaseGoal& threshold, const PressTarget& button, double height_m);

// Returns a goal in the car from which the camera covers a display that is `display_height_m` high above the exit. Of
// those, it is the one from which the base reaches `threshold` soonest.
BaseGoal PlanDoorDisplayGoal(const RobotModel& model, const RobotState& state, const CarDoors& doors,
                             const BaseGoal& threshold, double display_height_m);

// Returns the goal in the car that is farthest from the axis of the exit, so that passengers can get past the robot.
BaseGoal PlanYieldingGoal(const RobotModel& model, const RobotState& state, const CarDoors& doors);

// Returns a free goal in the lobby, facing away from `doorway`, at which the robot does not block it.
BaseGoal PlanLobbyExitGoal(const RobotModel& model, const RobotState& state, const Doorway& doorway);

}  // namespace bellhop::agent
