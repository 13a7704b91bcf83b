// The estimated state of the robot in one control period.
#pragma once

#include <Eigen/Geometry>

#include "bellhop/v1/fleet.pb.h"
#include "common/geometry/angles.h"
#include "common/sensors/laser_scan.h"
#include "robot_agent/hardware/hardware.h"
#include "robot_agent/model/footprint.h"

namespace bellhop::agent {

// A sensor whose data is unusable. Stale data exceeds its maximum age; stuck data stays constant during motion.
enum class SensorFault {
  kNone,
  kLaserStale,
  kOdometryStale,
  kOdometryStuck,
  kJointsStale,
  kForceStale,
  kForceStuck,
  kFloorSensorStale,
};

// Why the safety filter replaced a command with a stop.
enum class HaltReason {
  kNone,
  kNonFiniteCommand,
  kSensorFault,
  kArmNotStowed,
  kObstacle,
  kNoFloor,
  kNoRearCoverage,
  kForceLimit,
  kArmCollision,
  kNoCollisionGeometry,
};

// A laser scan, with the laser's pose at its acquisition time.
struct StampedScan {
  double time_s = -INFINITY;
  Eigen::Isometry3d odom_from_laser = Eigen::Isometry3d::Identity();
  ScanPoints points;  // In the laser frame.
  double center_angle_rad = 0;
  double half_field_of_view_rad = kPi;

  bool IsInFieldOfView(const Eigen::Vector2d& point_in_laser) const {
    const double angle_rad = std::atan2(point_in_laser.y(), point_in_laser.x());
    return std::abs(WrapAngle(angle_rad - center_angle_rad)) <= half_field_of_view_rad;
  }
  Eigen::Vector2d TransformToOdom(const Eigen::Vector2d& point_in_laser) const {
    return (odom_from_laser * Eigen::Vector3d(point_in_laser.x(), point_in_laser.y(), 0)).head<2>();
  }
};

// The server's response to one camera frame, with the robot's own measurements at the capture time.
struct Observation {
  double time_s = 0;
  Eigen::Isometry3d odom_from_camera = Eigen::Isometry3d::Identity();
  StampedScan scan;
  v1::StreamFramesResponse response;
  bool has_camera_pose = true;  // Whether odom_from_camera is valid. Always true for a robot with an arm.
  Eigen::Isometry3d odom_from_base = Eigen::Isometry3d::Identity();
};

struct RobotState {
  double time_s = 0;
  v1::Pose2 odometry;
  Joints joints;
  double tip_force_n = 0;
  StampedScan scan;  // The latest.
  // The end point of the floor sensor's beam, in the base frame. Far below the floor if there is no return.
  std::optional<Eigen::Vector3d> floor_point;
  std::vector<Eigen::Vector3d> depth_points;  // Obstacles in a recent depth image, in the odometry frame.
  SensorFault sensor_fault = SensorFault::kNone;
  HaltReason halt_reason = HaltReason::kNone;  // For the commands of the previous period.

  // Server responses. Each is set only in the period in which it arrives.
  std::optional<Observation> observation;
  std::optional<absl::StatusOr<v1::UpdateLeaseResponse>> lease_response;

  // OK if a replica on the robot responds, holds the robot's map and is fresh. Otherwise its message says why not.
  absl::Status replica_status = FailedPrecondition("the robot has no replica of the map; set `replica: true`");
  std::vector<v1::Lift> replica_lifts;  // The map's resolved banks, as the replica last reported them.

  // Predicted from the commands and the acceleration limits, so it has no noise, and is exactly 0 at rest.
  BaseVelocity velocity;
  // Earlier returns near the robot that are now outside the laser's field of view, in the odometry frame.
  std::vector<Stamped<Eigen::Vector2d>> remembered_returns;

  // The finite samples of this period, oldest first. Both sensors are optional, so neither causes a SensorFault.
  std::vector<Stamped<Eigen::Vector3d>> accelerations_m_s2;  // Specific force, in the base frame.
  std::optional<Stamped<double>> pressure_pa;

  Eigen::Vector2d position() const { return {odometry.x(), odometry.y()}; }
  bool HasSensorFault() const { return sensor_fault != SensorFault::kNone; }
  bool IsHalted() const { return halt_reason != HaltReason::kNone; }

  // Returns the pose of the laser at the time of `scan`, in the current base frame.
  Eigen::Isometry3d ComputeBaseFromLaser() const;

  Eigen::Isometry2d ComputeOdomFromBase() const {
    return Eigen::Translation2d(position()) * Eigen::Rotation2Dd(odometry.yaw_rad());
  }

  // Returns whether `scan` has a return in the unit `direction` from the base, in the base frame. Many lasers cover
  // only the front and the sides.
  bool HasCoverage(const Eigen::Vector2d& direction) const;
  bool HasRearCoverage() const { return HasCoverage({-1, 0}); }
};

// Returns a message for users, or "" for kNone.
std::string ToString(SensorFault fault);

// Returns a message for `state.halt_reason` that names the faulty sensor, if any. Returns "" for kNone.
std::string DescribeHalt(const RobotState& state);

}  // namespace bellhop::agent
