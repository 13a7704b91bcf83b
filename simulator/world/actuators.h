// The motion of a velocity-controlled base and of position-controlled joints. Masses play no part in it.
#pragma once

#include "robot_agent/model/robot_model.h"
#include "simulator/random.h"

namespace bellhop::sim {

struct BaseDriveOptions {
  Interval wheel_radius_scale{0.992, 1.008};  // Common to both sides.
  double max_wheel_scale_difference = 0.002;  // Added to that scale, for each side.
  double half_track_m = 0.2;                  // Half the distance between the sides.
};

// A differential or omnidirectional base, which ramps its velocity within the robot's base_limits.
class BaseDrive {
 public:
  // Samples the wheels' errors from `random`.
  BaseDrive(const agent::RobotModelOptions& robot, std::mt19937& random, const BaseDriveOptions& options = {});

  // A differential base ignores `lateral_m_s`.
  void SetTargetVelocity(double speed_m_s, double lateral_m_s, double turn_rad_s);
  void Step(double duration_s);
  // Sets the true pose, at rest. Odometry does not change.
  void Teleport(double x_m, double y_m, double yaw_rad);

  const v1::Pose2& pose() const { return pose_; }
  const v1::Pose2& odometry() const { return odometry_; }
  // Forward and left in m/s, and counter-clockwise in rad/s.
  const Eigen::Vector3d& velocity() const { return velocity_; }
  double GetSpeed() const { return velocity_.head<2>().norm(); }
  // Returns the speed of the faster side.
  double GetWheelSpeed() const { return GetSpeed() + std::abs(velocity_.z()) * half_track_m_; }

 private:
  agent::BaseLimits limits_;
  bool is_omnidirectional_;
  double half_track_m_;
  // Velocities are forward and left in m/s, and counter-clockwise in rad/s, as the wheel encoders measure them.
  Eigen::Vector3d target_velocity_ = Eigen::Vector3d::Zero();
  Eigen::Vector3d velocity_ = Eigen::Vector3d::Zero();
  Eigen::Matrix3d true_from_measured_velocity_;
  v1::Pose2 pose_;
  v1::Pose2 odometry_;
};

// Stiff servos, each of which follows its setpoint with a first-order lag, within its position and velocity limits.
class JointServos {
 public:
  // `model` must outlive this object. The joints start at rest, in the stowed configuration.
  explicit JointServos(const agent::RobotModel& model);

  // `setpoints` has one position for each of the model's joints.
  void SetSetpoints(const agent::Joints& setpoints);
  void Step(double duration_s);

  const agent::Joints& positions() const { return positions_; }
  // Returns the efforts that accelerate the joints, hold a tool's weight, and exert `force_n` (in the base frame) at
  // the fingertip. The links have no weight.
  agent::Joints ComputeEfforts(const Eigen::Vector3d& force_n) const;

 private:
  const agent::RobotModel& model_;
  agent::Joints setpoints_;
  agent::Joints positions_;
  agent::Joints velocities_;
  agent::Joints accelerations_;
};

}  // namespace bellhop::sim
