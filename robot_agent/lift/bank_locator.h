// Finds the doors and the hall stations of a bank in the odometry frame.
#pragma once

#include "bellhop/v1/panel.pb.h"
#include "robot_agent/lift/doorway.h"
#include "robot_agent/planning/press_target.h"

namespace bellhop::agent {

// A bank on one level, in the odometry frame.
struct BankLayout {
  struct Door {
    int car_index;  // In v1::Lift::cars.
    Doorway doorway;
  };

  std::vector<Door> doors;  // Not empty.
  std::vector<PressTarget> hall_stations;
};

// Locates the doors that `bank` has on `level` (empty if unknown). It matches their poses with the doorways in
// `state.scan`; where several matches are equally good, `odom_from_map`, a coarse estimate, decides. The door of a bank
// of one car needs no pose: it is the one that the robot faces. Returns:
//   FailedPrecondition  if `bank` has several cars, and the pose of no door on `level`;
//   NotFound            if the scan shows no such doors;
//   Unavailable         if a localization is needed, to supply `level` or `odom_from_map`.
absl::StatusOr<BankLayout> LocateBank(const v1::Lift& bank, const std::string& level, const RobotState& state,
                                      const std::optional<Eigen::Isometry2d>& odom_from_map);

inline Eigen::Isometry2d ToIsometry2d(const v1::Pose2& pose) {
  return Eigen::Translation2d(pose.x(), pose.y()) * Eigen::Rotation2Dd(pose.yaw_rad());
}

}  // namespace bellhop::agent
