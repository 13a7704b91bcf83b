#pragma once

#include "robot_agent/control/base_goal_controller.h"
#include "robot_agent/lift/door_crossing_controller.h"

namespace bellhop::agent {

// A maneuver that brings a differential base onto a door's axis without stopping: it drives toward the axis at a
// constant heading, and then turns onto it. Its frame has the origin in the center of the doorway's near edge, and x
// through the door.
class AxisManeuver {
 public:
  struct Pose {
    Eigen::Vector2d position;
    double yaw_rad;
  };

  // `heading_rad` is from the door's axis. The base translates while its heading error is below `blend_angle_rad`,
  // and keeps its center `wall_distance_m` from the doorway.
  AxisManeuver(const BaseLimits& limits, double heading_rad, double speed_m_s, double blend_angle_rad,
               double wall_distance_m)
      : limits_(limits),
        heading_rad_(heading_rad),
        speed_m_s_(speed_m_s),
        blend_angle_rad_(blend_angle_rad),
        wall_distance_m_(wall_distance_m) {}

  // Returns the velocity to command, or nullopt once the base's heading is near that of the axis.
  std::optional<BaseVelocity> ComputeVelocity(const Pose& pose, const BaseVelocity& velocity);

 private:
  BaseLimits limits_;
  double heading_rad_;
  double speed_m_s_;
  double blend_angle_rad_;
  double wall_distance_m_;
  bool is_turning_ = false;  // Onto the axis.
};

// Drives from anywhere on one side of a lift door onto its axis, in as little time as it can, since a door stays open
// for a few seconds only. It simulates a set of AxisManeuvers and follows the quickest that touches nothing. If there
// is none, it follows a route of BaseGoalController to the threshold.
class DoorApproachController {
 public:
  // The robot is on `side` of the door. Its camera is set for what is `camera_height_m` above the floor ahead.
  DoorApproachController(Side side, double camera_height_m) : side_(side), camera_height_m_(camera_height_m) {}

  // Sets `commands` for one period. If `is_yielding`, the base keeps far enough from the door for people to pass.
  // Returns true while it is at rest on the axis, at the threshold or nearer.
  bool Step(const RobotModel& model, const DoorCrossingController& crossing, const DoorTracker& door, bool is_yielding,
            const RobotState& state, Commands& commands);

 private:
  enum class Phase { kPlanning, kManeuvering, kFollowingAxis, kFollowingRoute };

  void PlanApproach(const RobotModel& model, const DoorCrossingController& crossing, const DoorTracker& door,
                    const RobotState& state);
  bool FollowAxis(const RobotModel& model, const DoorCrossingController& crossing, const DoorTracker& door,
                  bool is_yielding, const RobotState& state, Commands& commands);

  Side side_;
  double camera_height_m_;
  Phase phase_ = Phase::kPlanning;
  int plan_count_ = 0;
  std::optional<AxisManeuver> maneuver_;
  std::optional<PostureController> posture_;  // Reset at the goal.
  std::optional<BaseGoalController> route_;
  double last_unblocked_time_s_ = 0;
};

}  // namespace bellhop::agent
