#include "robot_agent/drivers/ros2/topic_discovery.h"

#include <deque>
#include <thread>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/geometry/transform_tree.h"
#include "robot_agent/drivers/ros2/network.h"

namespace bellhop::ros2 {
namespace {

using Topics = std::set<std::string>;

constexpr std::chrono::milliseconds kListenInterval{50};
constexpr int kMaxDiscoveryIntervalCount = 160;
constexpr int kListenIntervalCount = 80;  // Once the robot is discovered.

// Subscribes to every topic of one type, and keeps a summary of each topic's latest message.
template <typename Message, typename Summary>
class TopicSampler {
 public:
  TopicSampler(Node& node, Qos qos, std::function<Summary(const Message&)> summarize)
      : node_(node), qos_(qos), summarize_(std::move(summarize)) {}

  void TakeMessages() {
    for (const std::string& topic : node_.graph().ListTopics(Graph::Role::kPublisher, GetDescriptor<Message>())) {
      auto& subscription = subscriptions_.try_emplace(topic, node_, topic, qos_).first->second;
      subscription.TakeMessages([&](const Message& message) { summaries_[topic] = summarize_(message); });
    }
  }
  const std::map<std::string, Summary>& summaries() const { return summaries_; }
  Topics ListTopics(const Summary& expected) const {
    Topics topics;
    for (const auto& [topic, summary] : summaries_) {
      if (summary == expected) topics.insert(topic);
    }
    return topics;
  }

 private:
  Node& node_;
  Qos qos_;
  std::function<Summary(const Message&)> summarize_;
  std::map<std::string, Subscription<Message>> subscriptions_;
  std::map<std::string, Summary> summaries_;
};

constexpr auto kGetFrame = [](const auto& message) { return TransformTree::NormalizeFrameId(message.header.frame_id); };

// Returns the frame, and whether the image is a depth image.
std::pair<std::string, bool> SummarizeImage(const Image& image) {
  const std::string_view encoding = image.encoding;
  return {kGetFrame(image), encoding == "16UC1" || encoding == "32FC1"};
}

std::vector<std::string> ListJointNames(const JointTrajectoryControllerState& state) {
  return {AsSpan(state.joint_names).begin(), AsSpan(state.joint_names).end()};
}

// Appends `key` with the best of `topics`: `preferred`, or else the shortest name. A comment lists the others.
std::string AppendTopicKey(std::string_view key, Topics topics, const std::string& preferred, std::string& yaml) {
  std::string topic = topics.empty() ? "" : std::ranges::min(topics, {}, &std::string::size);
  if (topics.contains(preferred)) topic = preferred;
  topics.erase(topic);
  absl::StrAppend(&yaml, "  ", key, ": \"", topic, "\"", topic.empty() ? "  # None was found." : "",
                  topics.empty() ? "" : "  # Or " + absl::StrJoin(topics, ", "), "\n");
  return topic;
}

// Returns false, and changes nothing, unless the controllers have exactly the configured joints.
bool AdoptControllers(const Topics& trajectory_topics, const std::map<std::string, std::vector<std::string>>& states,
                      agent::RobotModelOptions& robot) {
  std::map<std::string, double> stowed_positions;
  for (const agent::Controller& controller : robot.controllers) {
    for (const std::string& joint : controller.joints)
      stowed_positions.emplace(joint, robot.stowed_joints[stowed_positions.size()]);
  }
  std::vector<agent::Controller> controllers;
  agent::Joints stowed_joints;
  for (const auto& [state_topic, joints] : states) {
    const std::string topic = state_topic.substr(0, state_topic.rfind('/')) + "/joint_trajectory";
    const auto is_unassigned = [&](const std::string& joint) { return stowed_positions.contains(joint); };
    if (!trajectory_topics.contains(topic) || joints.empty() || !std::ranges::all_of(joints, is_unassigned)) continue;
    controllers.push_back({topic, joints});
    for (const std::string& joint : joints) {
      stowed_joints.push_back(stowed_positions[joint]);
      stowed_positions.erase(joint);
    }
  }
  if (!stowed_positions.empty()) return false;
  robot.controllers = std::move(controllers);
  robot.stowed_joints = std::move(stowed_joints);
  return true;
}

}  // namespace

absl::StatusOr<std::string> DiscoverTopics(const agent::Ros2Options& options, agent::RobotModelOptions& robot) {
  using enum Graph::Role;
  ASSIGN_OR_RETURN(const std::unique_ptr<Node> node, JoinNetwork(options));
  const Graph& graph = node->graph();
  TopicSampler<Image, std::pair<std::string, bool>> images(*node, Qos::kReliable, SummarizeImage);
  TopicSampler<CompressedImage, std::string> compressed_images(*node, Qos::kReliable, kGetFrame);
  TopicSampler<CameraInfo, std::string> camera_infos(*node, Qos::kBestEffort, kGetFrame);
  TopicSampler<LaserScan, std::string> scans(*node, Qos::kBestEffort, kGetFrame);
  TopicSampler<Range, std::string> ranges(*node, Qos::kBestEffort, kGetFrame);
  TopicSampler<JointTrajectoryControllerState, std::vector<std::string>> states(*node, Qos::kBestEffort,
                                                                                ListJointNames);
  const auto has_robot = [&] { return !graph.ListTopics(kPublisher, GetDescriptor<JointState>()).empty(); };
  for (int i = 0, listened_count = 0; listened_count < kListenIntervalCount; ++i) {
    if (!has_robot() && i == kMaxDiscoveryIntervalCount)
      return FailedPrecondition("--discover: no node publishes joint states in domain ", options.domain_id,
                                "; start the robot, and check ROS_DOMAIN_ID");
    listened_count += has_robot() ? 1 : 0;
    std::this_thread::sleep_for(kListenInterval);
    node->UpdateGraph();
    std::apply([](auto&... samplers) { (samplers.TakeMessages(), ...); },
               std::tie(images, compressed_images, camera_infos, scans, ranges, states));
  }

  const auto list_published = [&](const dds_topic_descriptor_t* type) { return graph.ListTopics(kPublisher, type); };
  std::string yaml = absl::StrCat("ros2:  # Discovered in domain ", options.domain_id, ".\n");
  if (list_published(GetDescriptor<Clock>()).contains("/clock")) yaml += "  use_sim_time: true\n";
  Topics image_topics = images.ListTopics({robot.frames.camera, false});
  if (image_topics.empty()) image_topics = compressed_images.ListTopics(robot.frames.camera);
  std::erase_if(image_topics, [](const std::string& topic) { return topic.ends_with("/compressedDepth"); });
  if (image_topics.empty())
    return FailedPrecondition("--discover: no image has the frame_id '", robot.frames.camera,
                              "'; pass the images' frame_id as --camera");
  const std::string image = AppendTopicKey("image", image_topics, options.image, yaml);
  const std::string_view raw_image = absl::StripSuffix(image, "/compressed");
  AppendTopicKey("camera_info", camera_infos.ListTopics(robot.frames.camera),
                 absl::StrCat(raw_image.substr(0, raw_image.rfind('/')), "/camera_info"), yaml);
  AppendTopicKey("depth", images.ListTopics({robot.frames.camera, true}), "", yaml);
  AppendTopicKey("scan", scans.ListTopics(robot.frames.laser), "/scan_filtered", yaml);
  AppendTopicKey("floor_range",
                 robot.frames.floor_sensor.empty() ? Topics() : ranges.ListTopics(robot.frames.floor_sensor), "", yaml);
  AppendTopicKey("odometry", list_published(GetDescriptor<Odometry>()), options.odometry, yaml);
  AppendTopicKey("joint_states", list_published(GetDescriptor<JointState>()), options.joint_states, yaml);
  AppendTopicKey("wrench", list_published(GetDescriptor<WrenchStamped>()), "", yaml);
  AppendTopicKey("imu", list_published(GetDescriptor<Imu>()), "/imu/data_raw", yaml);
  AppendTopicKey("pressure", list_published(GetDescriptor<FluidPressure>()), "", yaml);
  Topics velocity_topics = graph.ListTopics(kSubscriber, GetDescriptor<Twist>());
  velocity_topics.merge(graph.ListTopics(kSubscriber, GetDescriptor<TwistStamped>()));
  AppendTopicKey("cmd_vel", velocity_topics, options.cmd_vel, yaml);
  if (const Topics switches = list_published(GetDescriptor<Bool>()); !switches.empty())
    absl::StrAppend(&yaml, "  # Set emergency_stop if one of these is true while it is pressed: ",
                    absl::StrJoin(switches, ", "), "\n");
  const Topics trajectory_topics = graph.ListTopics(kSubscriber, GetDescriptor<JointTrajectory>());
  if (!AdoptControllers(trajectory_topics, states.summaries(), robot))
    absl::StrAppend(
        &yaml,
        "# The running controllers do not report exactly the joints of `controllers`, so its topics are guesses.\n",
        "# These take a JointTrajectory: ", trajectory_topics.empty() ? "none" : absl::StrJoin(trajectory_topics, ", "),
        "\n");
  return yaml;
}

}  // namespace bellhop::ros2
