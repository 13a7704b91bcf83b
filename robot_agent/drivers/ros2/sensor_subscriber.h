#pragma once

#include <deque>
#include <map>

#include "common/geometry/transform_tree.h"
#include "common/sensors/camera_model.h"
#include "robot_agent/config/ros2_options.h"
#include "robot_agent/drivers/ros2/node.h"
#include "robot_agent/hardware/hardware.h"
#include "robot_agent/hardware/malformed_message_filter.h"

namespace bellhop::ros2 {

// Subscribes to a robot's topics, and converts their messages to Readings on the agent's clock.
class SensorSubscriber {
 public:
  SensorSubscriber(Node& node, const agent::Ros2Options& options);

  // Returns the latest time on /clock, in seconds. Returns nullopt before the first message, or without use_sim_time.
  std::optional<double> ReadSimTime();

  // Returns the messages received since the last call, as Readings at `now_s`. Includes an image only if `capture` is
  // true; returns an error if several images in a row cannot be encoded.
  absl::StatusOr<agent::Readings> ReadSensors(double now_s, bool capture);

  // Returns the description derived from the messages so far, or an error if the camera calibration is invalid.
  absl::StatusOr<agent::Description> Describe() const;

  // Selects the joints of Readings::arm. If `use_tf_for_camera` is true, Readings::base_from_camera is set from /tf.
  void ConfigureJoints(std::vector<std::string> arm_joint_names, bool use_tf_for_camera);
  // Returns whether the joint states have an effort for each arm joint.
  bool ReportsEfforts() const;

  // Returns the required topics on which no message has been received.
  std::vector<std::string> ListMissingTopics() const;
  // Returns whether camera_info, robot_description or tf_static is configured, but has not been received.
  bool HasPendingOptionalTopics() const;

  // Returns the configured subscriptions that must receive messages continuously.
  std::vector<const SubscriptionBase*> ListPeriodicTopics() const;

  // Converts `time_s` from the agent's clock to the clock of the robot's message stamps.
  double ToRobotTime(double time_s) const;

 private:
  struct JointSample {
    double time_s;
    double position;
    double effort;
  };

  double ToAgentTime(const Header& header, double now_s) const;
  std::optional<double> GetClockOffset() const;
  void UpdateClockOffset(const Header& header, double now_s);
  void SetOdometry(const Header& header, const Eigen::Quaterniond& rotation, double x, double y,
                   agent::Readings& readings);
  void ReadOdometryTransform(const Header& header, const char* child, agent::Readings& readings);
  std::optional<Eigen::Isometry3d> LookUpPoseInBase(const std::string& frame, double time_s) const;
  void ReadTransforms(agent::Readings& readings);
  void ReadArm(agent::Readings& readings);
  void ReadRanges(agent::Readings& readings);
  void ReadImu(agent::Readings& readings);
  absl::Status ReadCamera(agent::Readings& readings, bool capture);

  const agent::Ros2Options options_;
  Subscription<Clock> clock_;
  Subscription<Image> image_;
  Subscription<CompressedImage> compressed_image_;
  Subscription<Image> depth_;
  Subscription<CameraInfo> camera_info_;
  Subscription<LaserScan> scan_;
  Subscription<Range> floor_range_;
  Subscription<Odometry> odometry_;
  Subscription<JointState> joint_states_;
  Subscription<WrenchStamped> wrench_;
  Subscription<Imu> imu_;
  Subscription<FluidPressure> pressure_;
  Subscription<Bool> emergency_stop_;
  Subscription<String> description_;
  Subscription<TFMessage> tf_;
  Subscription<TFMessage> tf_static_;

  std::deque<double> clock_offsets_s_;  // Arrival time minus stamp, for the most recent odometry messages.
  std::optional<double> sim_time_s_;
  double imu_clock_offset_s_ = 0;
  Eigen::Quaterniond base_from_imu_ = Eigen::Quaterniond::Identity();  // The last that /tf or /tf_static gave.
  TransformTree tree_;
  agent::Frames frames_;
  std::string urdf_;
  std::optional<bellhop::CameraInfo> last_camera_info_;
  std::map<std::string, JointSample> joint_samples_;
  std::vector<std::string> arm_joint_names_;
  bool use_tf_for_camera_ = false;
  agent::MalformedMessageFilter malformed_images_;
  std::optional<agent::Stamped<v1::Image>> last_depth_;
  agent::Stamped<bool> last_emergency_stop_{-INFINITY, true};
};

}  // namespace bellhop::ros2
