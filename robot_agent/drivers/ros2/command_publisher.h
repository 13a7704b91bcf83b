#pragma once

#include <deque>

#include "robot_agent/config/config.h"
#include "robot_agent/drivers/ros2/node.h"

namespace bellhop::ros2 {

// Converts Commands to messages. The motion topics are advertised only if `enable_motion` is true.
class CommandPublisher {
 public:
  CommandPublisher(Node& node, const agent::Ros2Options& options, bool enable_motion);

  // Sets the controllers among which Commands::joints is divided.
  void ConfigureControllers(std::vector<agent::Controller> controllers);
  // Advertises cmd_vel as Twist or TwistStamped, whichever its subscribers take. If they take neither or both,
  // `cmd_vel_stamped` decides.
  void MatchVelocityType();

  // `clock_offset_s` converts the agent's time, such as `now_s`, to that of the robot's message stamps.
  void PublishCommands(const agent::Commands& commands, double now_s, double clock_offset_s);

  // Returns a finding for cmd_vel, if `has_base` is true, and for each controller.
  std::vector<agent::Finding> CheckSubscribers(bool has_base) const;

 private:
  void PublishVelocity(const agent::Commands& commands, double stamp_s);
  void PublishTrajectories(const agent::Joints& joints) const;
  PoseWithCovarianceStamped MakePoseMessage(double stamp_s, const v1::Pose2& pose,
                                            const Eigen::Matrix3d& covariance) const;

  Node& node_;
  const agent::Ros2Options options_;
  const bool enable_motion_;
  bool is_stamped_;
  std::unique_ptr<Publisher<Twist>> twist_;
  std::unique_ptr<Publisher<TwistStamped>> stamped_twist_;
  std::vector<agent::Controller> controllers_;
  std::deque<Publisher<JointTrajectory>> trajectories_;  // One per controller.
  Publisher<PoseWithCovarianceStamped> initial_pose_;
  Publisher<PoseWithCovarianceStamped> pose_;
  Publisher<String> level_;
  Publisher<String> speech_;
  int pending_stop_count_ = 0;
};

}  // namespace bellhop::ros2
