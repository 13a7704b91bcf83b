#pragma once

#include "robot_agent/control/base_controller.h"
#include "robot_agent/lift/door_tracker.h"
#include "robot_agent/planning/base_goal.h"

namespace bellhop::agent {

struct DoorCrossingOptions {
  double side_clearance_m = 0.05;  // On each side of the footprint.
  double sill_margin_m = 0.05;     // How far beyond the doorway the floor must be measured.
  double max_threshold_distance_m = 0.7;
  double exit_clearance_m = 0.2;        // Between the rotating footprint and the wall, at the end of a crossing.
  double rotation_clearance_m = 0.05;   // The least that a car must leave around the rotating footprint.
  double max_corner_overhang_m = 0.08;  // Past a wall and into the doorway, when the robot counts as on one side.
  double goal_tolerance_m = 0.03;
  double max_heading_error_rad = 0.35;  // At a larger one, the base rotates in place.
  double retreat_speed_m_s = 0.25;
  double retreat_tolerance_m = 0.1;
};

// Why a crossing must not start.
enum class CrossingBlocker { kNone, kSensorFault, kDoorClosed, kDoorwayBlocked, kNoRoom, kNoFloor };

// Returns a message for users, or "" for kNone. `state` supplies the sensor fault.
std::string DescribeBlocker(CrossingBlocker blocker, const RobotState& state);

// Decides whether the robot may cross a lift doorway, and drives it through.
class DoorCrossingController {
 public:
  enum class Progress { kInProgress, kComplete, kBlocked };

  // `model` must outlive the controller.
  explicit DoorCrossingController(const RobotModel& model, const DoorCrossingOptions& options = {})
      : model_(model), options_(options), footprint_(MakeFootprint(model)) {}

  // Returns FailedPrecondition if the floor sensor is missing, or its range is too short. The other methods require OK.
  absl::Status CheckFloorSensor() const;
  // Returns FailedPrecondition if `doorway` is too narrow for the robot.
  absl::Status CheckDoorWidth(const Doorway& doorway) const;
  DoorTracker CreateTracker(const Doorway& doorway) const;

  // Returns the largest distance from a wall at which the floor sensor measures the floor of the other side.
  double GetThresholdDistance() const;

  // Returns the goal on `side`, on the door axis and facing the door, from which the floor sensor measures the floor
  // of the other side.
  BaseGoal ComputeThresholdGoal(const DoorTracker& door, Side side, const RobotState& state,
                                double camera_height_m) const;

  // Returns whether the robot is near enough to the door axis, and its heading to `destination`, to start a crossing.
  bool IsAligned(const DoorTracker& door, Side destination, const RobotState& state) const;

  // Returns whether the opening is wide enough and not closing, and `destination` has room for the robot to rotate.
  bool IsPassable(const DoorTracker& door, Side destination, const RobotState& state) const;

  // Returns kNone if the door is passable, and the floor sensor measures a level floor beyond the sill. A laser alone
  // cannot distinguish an open shaft from a car.
  CrossingBlocker CheckCrossing(const DoorTracker& door, Side destination, const RobotState& state) const;

  // Returns whether the doorway is passable, but no level floor is measured beyond the sill.
  bool IsFloorMissing(const DoorTracker& door, Side destination, const RobotState& state) const;

  // Sets `commands` for one period of driving to `destination`. Returns kBlocked if the doorway stops being passable
  // while the base can still stop before it. Returns kComplete early if it is halted beyond the doorway.
  Progress StepCrossing(const DoorTracker& door, Side destination, const RobotState& state, Commands& commands) const;

  // Sets `commands` for one period of leaving the doorway toward `origin`: in reverse, or, if the laser has no coverage
  // behind the robot, forward after a half turn. `half_turn` holds the state of that, and must be empty at first.
  // Returns kBlocked if the robot cannot retreat, but could now complete the crossing.
  Progress StepRetreat(const DoorTracker& door, Side origin, const RobotState& state,
                       std::optional<BaseController>& half_turn, Commands& commands) const;

 private:
  // Returns the point on the door axis, `distance_m` beyond the wall on `side`, in the odometry frame. If the free
  // space on that side is too short to rotate there, the point is nearer to the door.
  Eigen::Vector2d ComputeAxisPoint(const DoorTracker& door, Side side, const RobotState& state,
                                   double distance_m) const;
  Eigen::Vector2d ComputeExitPoint(const DoorTracker& door, Side side, const RobotState& state) const {
    return ComputeAxisPoint(door, side, state, footprint_.circumscribed_radius_m() + options_.exit_clearance_m);
  }
  double GetCorridorHalfWidth() const { return footprint_.ComputeHalfWidth() + options_.side_clearance_m; }
  // Returns whether the corridor from `start_x_m` is clear, far enough for the robot to rotate at `destination`.
  bool IsCorridorClear(const DoorTracker& door, double start_x_m, Side destination, const RobotState& state) const;

  const RobotModel& model_;
  DoorCrossingOptions options_;
  Footprint footprint_;
};

}  // namespace bellhop::agent
