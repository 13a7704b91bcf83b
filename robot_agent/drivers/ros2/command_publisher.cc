#include "robot_agent/drivers/ros2/command_publisher.h"

#include "absl/strings/str_join.h"

namespace bellhop::ros2 {
namespace {

// Short, because ros2_control executes each trajectory to its end.
constexpr uint32_t kTrajectoryDurationNs = 60'000'000;
constexpr int kStopCommandCount = 3;

// Of the `supported_types`, the one at `type_index` is sent. `remedy` says where the topic is configured.
agent::Finding CheckSubscriber(const Graph& graph, const char* subject, const std::string& topic,
                               const std::vector<const dds_topic_descriptor_t*>& supported_types, size_t type_index,
                               std::string_view remedy) {
  const dds_topic_descriptor_t* type = supported_types[type_index];
  using Severity = agent::Finding::Severity;
  const std::set<std::string> types = graph.ListTypes(Graph::Role::kSubscriber, topic);
  const std::string type_name = ToRosTypeName(type->m_typename);
  if (types.contains(type->m_typename)) return {Severity::kOk, subject, absl::StrCat(topic, " takes ", type_name)};
  std::set<std::string> alternatives;
  for (const dds_topic_descriptor_t* supported : supported_types)
    alternatives.merge(graph.ListTopics(Graph::Role::kSubscriber, supported));
  return {Severity::kFault, subject,
          absl::StrCat("no node subscribes to '", topic, "' as ", type_name,
                       types.empty() ? "" : ", but one does as " + ToRosTypeName(*types.begin()),
                       "; start its controller, or set ", remedy,
                       alternatives.empty() ? "" : " to one of " + absl::StrJoin(alternatives, ", "))};
}

}  // namespace

CommandPublisher::CommandPublisher(Node& node, const agent::Ros2Options& options, bool enable_motion)
    : node_(node),
      options_(options),
      enable_motion_(enable_motion),
      is_stamped_(options.cmd_vel_stamped),
      initial_pose_(node, options.initial_pose),
      pose_(node, options.pose),
      level_(node, options.level, Qos::kLatched),
      speech_(node, options.speech) {}

void CommandPublisher::ConfigureControllers(std::vector<agent::Controller> controllers) {
  controllers_ = std::move(controllers);
  trajectories_.clear();
  for (agent::Controller& controller : controllers_) {
    if (controller.topic.empty()) controller.topic = options_.joint_trajectory;
    trajectories_.emplace_back(node_, enable_motion_ ? controller.topic : "");
  }
}

void CommandPublisher::MatchVelocityType() {
  const std::set<std::string> types = node_.graph().ListTypes(Graph::Role::kSubscriber, options_.cmd_vel);
  const bool takes_stamped = types.contains(GetDescriptor<TwistStamped>()->m_typename);
  const bool takes_unstamped = types.contains(GetDescriptor<Twist>()->m_typename);
  is_stamped_ = takes_stamped != takes_unstamped ? takes_stamped : options_.cmd_vel_stamped;
  if (!enable_motion_ || (is_stamped_ ? stamped_twist_ != nullptr : twist_ != nullptr)) return;
  twist_.reset();
  stamped_twist_.reset();
  if (is_stamped_) stamped_twist_ = std::make_unique<Publisher<TwistStamped>>(node_, options_.cmd_vel);
  if (!is_stamped_) twist_ = std::make_unique<Publisher<Twist>>(node_, options_.cmd_vel);
}

void CommandPublisher::PublishCommands(const agent::Commands& commands, double now_s, double clock_offset_s) {
  PublishVelocity(commands, now_s + clock_offset_s);
  if (!commands.joints.empty()) PublishTrajectories(commands.joints);
  if (!commands.level.empty()) level_.Publish({BorrowString(commands.level.c_str())});
  if (!commands.speech.empty()) speech_.Publish({BorrowString(commands.speech.c_str())});
  if (commands.map_pose)
    initial_pose_.Publish(MakePoseMessage(now_s + clock_offset_s, *commands.map_pose, commands.map_pose_covariance));
  if (const auto& estimate = commands.pose_estimate)
    pose_.Publish(MakePoseMessage(estimate->time_s + clock_offset_s, estimate->pose, estimate->covariance));
}

std::vector<agent::Finding> CommandPublisher::CheckSubscribers(bool has_base) const {
  std::vector<agent::Finding> findings;
  if (has_base)
    findings.push_back(CheckSubscriber(node_.graph(), "cmd_vel", options_.cmd_vel,
                                       {GetDescriptor<Twist>(), GetDescriptor<TwistStamped>()}, is_stamped_ ? 1 : 0,
                                       "`cmd_vel`"));
  for (const agent::Controller& controller : controllers_)
    findings.push_back(CheckSubscriber(node_.graph(), "controller", controller.topic,
                                       {GetDescriptor<JointTrajectory>()}, 0,
                                       "`joint_trajectory`, or its topic in `controllers`,"));
  return findings;
}

// After kStopCommandCount zero velocities, publishes nothing, so that the robot's navigation stack can use the topic.
void CommandPublisher::PublishVelocity(const agent::Commands& commands, double stamp_s) {
  if (!commands.Drives() && pending_stop_count_ == 0) return;
  pending_stop_count_ = commands.Drives() ? kStopCommandCount : pending_stop_count_ - 1;
  const Twist twist{{commands.speed_m_s, commands.lateral_m_s, 0}, {0, 0, commands.turn_rad_s}};
  if (twist_) twist_->Publish(twist);
  if (stamped_twist_) stamped_twist_->Publish({MakeHeader(stamp_s, options_.base_frame.c_str()), twist});
}

// A stamp of 0 makes a controller start the trajectory immediately.
void CommandPublisher::PublishTrajectories(const agent::Joints& joints) const {
  size_t first_index = 0;
  for (size_t i = 0; i < controllers_.size(); ++i) {
    std::vector<const char*> names(controllers_[i].joints.size());
    std::ranges::transform(controllers_[i].joints, names.begin(), &std::string::c_str);
    std::array<trajectory_msgs_msg_dds__JointTrajectoryPoint_, 1> points{};
    BorrowSequence(points[0].positions, std::span(joints).subspan(first_index, names.size()));
    first_index += names.size();
    points[0].time_from_start = {0, kTrajectoryDurationNs};
    JointTrajectory message{MakeHeader(0, "")};
    BorrowSequence(message.joint_names, names);
    BorrowSequence(message.points, points);
    trajectories_[i].Publish(message);
  }
}

// The variances of z, roll and pitch are small but positive, so that a filter which fuses them can invert the matrix.
PoseWithCovarianceStamped CommandPublisher::MakePoseMessage(double stamp_s, const v1::Pose2& pose,
                                                            const Eigen::Matrix3d& covariance) const {
  constexpr double kOutOfPlaneVariance = 1e-4;
  constexpr std::array kPlanarIndices = {0, 1, 5};  // x, y and yaw.
  PoseWithCovarianceStamped message{MakeHeader(stamp_s, options_.map_frame.c_str()), {ToRosPose(pose), {}}};
  Eigen::Map<Eigen::Matrix<double, 6, 6, Eigen::RowMajor>> matrix(message.pose.covariance);
  matrix.diagonal().setConstant(kOutOfPlaneVariance);
  matrix(kPlanarIndices, kPlanarIndices) = covariance;
  return message;
}

}  // namespace bellhop::ros2
