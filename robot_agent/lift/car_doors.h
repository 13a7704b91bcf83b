#pragma once

#include "bellhop/v1/lift.pb.h"
#include "robot_agent/lift/door_crossing_controller.h"

namespace bellhop::agent {

// Tracks the doors of the car that the robot enters or is in: one, or a front and a rear one.
class CarDoors {
 public:
  // `entrance` is the door by which the robot enters, or any of the car's if it is inside. The opposite door is
  // tracked only if `car` has a rear door on some level.
  CarDoors(DoorTracker entrance, const v1::Car& car);

  // Processes `state.scan` if it is new. Call once per control period.
  void Update(const DoorCrossingController& crossing, const RobotState& state);

  // Sets whether the robot expects to leave by the door opposite the entrance.
  void SetExitOpposite(bool is_opposite) { exit_index_ = is_opposite ? 1 : 0; }
  // Makes the door that is open the expected exit, unless that one is open too.
  void SelectOpenDoor();

  const std::vector<DoorTracker>& trackers() const { return doors_; }
  const DoorTracker& entrance() const { return doors_[0]; }
  // The expected exit, or the entrance while the opposite door is undetected.
  const DoorTracker& exit() const { return doors_[std::min(exit_index_, doors_.size() - 1)]; }

  // When a door began to open; nullopt while all are closed.
  std::optional<double> GetOpenTime() const;
  // Returns whether a robot at `position` (odometry frame) is in the car, and clear of every doorway.
  bool IsRobotInside(const Eigen::Vector2d& position) const;
  // Returns whether one of `legs` is in the car or in one of its doorways.
  bool HasPassengers(std::span<const Eigen::Vector2d> legs) const;
  // Returns whether one of `legs` is in one of the doorways.
  bool IsDoorwayOccupied(std::span<const Eigen::Vector2d> legs) const;

 private:
  void FindOppositeDoor(const DoorCrossingController& crossing, const std::vector<Doorway>& detections);

  std::vector<DoorTracker> doors_;  // The entrance first.
  size_t exit_index_ = 0;
  bool needs_opposite_detection_;
  std::optional<double> car_depth_m_;
  double scan_time_s_ = -INFINITY;
};

// Returns the doorway nearest to a robot in a car, or FailedPrecondition if `state.scan` shows none.
absl::StatusOr<Doorway> FindCarDoorway(const RobotState& state);

// Returns the open doorway that a robot of `radius_m` stands in, if any. From there a laser sees neither face of the
// wall, so this uses the jambs. The car is taken to be on the side with the nearer returns.
std::optional<Doorway> FindSurroundingDoorway(const RobotState& state, double radius_m);

}  // namespace bellhop::agent
