// The interface between the agent and a driver. The agent computes all motion; a driver only executes its commands.
#pragma once

#include <Eigen/Geometry>
#include <optional>
#include <string>
#include <vector>

#include "bellhop/v1/sensors.pb.h"
#include "common/status.h"

namespace bellhop::agent {

// One value per controlled joint, in the order of RobotModel::joints(). Positions are in radians or meters.
using Joints = std::vector<double>;

// Names of the URDF links that Bellhop uses. An empty name means that the robot has no such part.
struct Frames {
  std::string base = "base_link";       // At floor height, between the wheels.
  std::string camera = "camera";        // The optical frame.
  std::string fingertip = "fingertip";  // Its x axis points out of the fingertip.
  std::string laser = "laser";
  std::string floor_sensor = "floor_sensor";  // A range finder whose x axis points down at the floor ahead.
};

// A fixed transform that is not in the URDF, such as one published by a camera driver.
struct Mount {
  std::string parent;
  std::string child;
  Eigen::Isometry3d parent_from_child;
};

// The measurement from which the fingertip force is estimated.
enum class ForceSource { kNone, kWrench, kEfforts };

// The static properties of a robot.
struct Description {
  std::string urdf;  // XML text. May be empty if the robot has only a camera.
  v1::Camera camera;
  Frames frames;
  std::vector<Mount> mounts;
  ForceSource force = ForceSource::kWrench;
};

// An estimate of the base's pose on a level's map.
struct MapPoseEstimate {
  double time_s = 0;  // On the clock of Readings::time_s.
  v1::Pose2 pose;
  Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();  // Of x, y and yaw, in meters and radians.
};

// Valid for one control period. Hardware that receives no further command must stop within Hardware::kWatchdogS.
struct Commands {
  double speed_m_s = 0;               // Positive is forward.
  double turn_rad_s = 0;              // Positive is counter-clockwise.
  Joints joints;                      // Position setpoints. If empty, the arm holds its position.
  bool capture = false;               // Requests Readings::image.
  std::optional<v1::Pose2> map_pose;  // The current base pose in the map frame, to reset the robot's navigation stack.
  Eigen::Matrix3d map_pose_covariance = Eigen::Matrix3d::Zero();  // Of x, y and yaw, in meters and radians.
  bool is_route_blocked = false;                 // For the safety filter: the base has no route to its goal.
  double lateral_m_s = 0;                        // Positive is left. Always 0 unless the base is omnidirectional.
  std::optional<MapPoseEstimate> pose_estimate;  // From a frame that was just localized, for sensor fusion.
  std::string level;                             // Not empty in the period in which the robot's level changes.
  bool allows_contact = false;                   // For the safety filter: the fingertip may touch an obstacle.
  std::string speech;                            // If not empty, a text for the robot's speaker to say once.

  // Returns whether the base velocity is nonzero.
  bool Drives() const { return speed_m_s != 0 || lateral_m_s != 0 || turn_rad_s != 0; }
};

// A measurement and its acquisition time, on the clock of Readings::time_s.
template <typename T>
struct Stamped {
  double time_s;
  T value;
};

// The measured state of the controlled joints.
struct Arm {
  Joints positions;
  Joints efforts;  // In N m or N. Required with ForceSource::kEfforts.
};

// One sample of an accelerometer.
struct Imu {
  // The specific force in the sensor's frame: at rest, +9.81 along its upward axis (REP 145).
  Eigen::Vector3d acceleration_m_s2 = Eigen::Vector3d::Zero();
  Eigen::Quaterniond base_from_imu = Eigen::Quaterniond::Identity();
};

// One sample of a barometer.
struct FluidPressure {
  double pressure_pa = 0;  // Absolute.
};

// The latest measurement of each sensor that produced one in this control period.
struct Readings {
  double time_s = 0;  // On a monotonic clock.
  std::optional<Stamped<v1::Pose2>> odometry;
  std::optional<Stamped<Arm>> arm;
  std::optional<Stamped<Eigen::Vector3d>> force_n;  // At the wrist, in any consistent frame.
  std::optional<Stamped<double>> floor_range_m;
  std::optional<Stamped<v1::LaserScan>> scan;
  std::optional<Stamped<v1::Image>> image;            // Set only if Commands::capture was true.
  std::optional<v1::Image> depth;                     // Synchronized with `image`.
  std::optional<Eigen::Isometry3d> base_from_camera;  // At the time of `image`, if non-arm joints move the camera.
  std::string halt;               // If not empty, the driver's reason to forbid all motion, such as an emergency stop.
  std::vector<Stamped<Imu>> imu;  // Every sample since the previous period, oldest first.
  std::optional<Stamped<FluidPressure>> pressure;
};

// The result of one of a driver's own checks.
struct Finding {
  enum class Severity { kOk, kNote, kFault };

  Severity severity = Severity::kFault;
  std::string subject;  // One or two words.
  std::string text;     // Of a fault, it includes the remedy.
};

class Hardware {
 public:
  static constexpr double kPeriodS = 0.02;
  static constexpr double kWatchdogS = 0.5;  // The default command timeout of ros2_control's base controllers.

  virtual ~Hardware() = default;

  // Returns the robot's static properties, or an error if the robot is unreachable.
  virtual absl::StatusOr<Description> Describe() = 0;

  // Applies `commands`, blocks until the control period ends, and reads the sensors. An error aborts the running task.
  virtual absl::StatusOr<Readings> Cycle(const Commands& commands) = 0;

  // Checks, for `doctor` and without sending any, that commands would reach the robot. Called after Describe.
  virtual std::vector<Finding> CheckCommandPaths() { return {}; }
};

}  // namespace bellhop::agent
