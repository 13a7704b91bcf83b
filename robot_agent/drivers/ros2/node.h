// ROS 2 topics on Cyclone DDS, without ROS libraries.
#pragma once

#include <dds/dds.h>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/geometry/conversions.h"
#include "messages.h"
#include "robot_agent/drivers/ros2/graph.h"

namespace bellhop::ros2 {

// Returns the DDS type descriptor of message type T. The macros below specialize it and declare an alias per type.
template <typename T>
const dds_topic_descriptor_t* GetDescriptor();

// The package, the name and the RIHS01 type hash in Jazzy.
// clang-format off
#define BELLHOP_ROS2_MESSAGES(X) \
  X(std_msgs, Bool, "feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9") \
  X(std_msgs, String, "df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18") \
  X(geometry_msgs, PoseWithCovarianceStamped, "26432f9803e43727d3c8f668d1fdb3c630f548af631e2f4e31382371bfea3b6e") \
  X(geometry_msgs, Twist, "9c45bf16fe0983d80e3cfe750d6835843d265a9a6c46bd2e609fcddde6fb8d2a") \
  X(geometry_msgs, TwistStamped, "5f0fcd4f81d5d06ad9b4c4c63e3ea51b82d6ae4d0558f1d475229b1121db6f64") \
  X(geometry_msgs, WrenchStamped, "8dc3deaf06b2ab281f9f9a742a8961c328ca7cec16e3fd6586d3a5c83fa78f77") \
  X(rosgraph_msgs, Clock, "692f7a66e93a3c83e71765d033b60349ba68023a8c689a79e48078bcb5c58564") \
  X(tf2_msgs, TFMessage, "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087") \
  X(nav_msgs, Odometry, "3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0") \
  X(sensor_msgs, CameraInfo, "b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275") \
  X(sensor_msgs, CompressedImage, "15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a") \
  X(sensor_msgs, FluidPressure, "22dfb2b145a0bd5a31a1ac3882a1b32148b51d9b2f3bab250290d66f3595bc32") \
  X(sensor_msgs, Image, "d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47") \
  X(sensor_msgs, Imu, "7d9a00ff131080897a5ec7e26e315954b8eae3353c3f995c55faf71574000b5b") \
  X(sensor_msgs, JointState, "a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e") \
  X(sensor_msgs, LaserScan, "64c191398013af96509d518dac71d5164f9382553fce5c1f8cca5be7924bd828") \
  X(sensor_msgs, Range, "b42b62562e93cbfe9d42b82fe5994dfa3d63d7d5c90a317981703f7388adff3a") \
  X(trajectory_msgs, JointTrajectory, "179b33eba59d676f6d967ac71fe35e7ca2f64b2f3928f4a018cec115e213796e") \
  X(diagnostic_msgs, DiagnosticArray, "5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e")
// clang-format on
#define BELLHOP_ROS2_DECLARE(package, Name, hash)              \
  using Name = package##_msg_dds__##Name##_;                   \
  template <>                                                  \
  inline const dds_topic_descriptor_t* GetDescriptor<Name>() { \
    return &package##_msg_dds__##Name##__desc;                 \
  }
BELLHOP_ROS2_MESSAGES(BELLHOP_ROS2_DECLARE)
BELLHOP_ROS2_DECLARE(control_msgs, JointTrajectoryControllerState, "")  // Only its first fields.
#undef BELLHOP_ROS2_DECLARE

// Returns "geometry_msgs/msg/Twist" for "geometry_msgs::msg::dds_::Twist_".
std::string ToRosTypeName(std::string_view dds_type_name);

using Header = std_msgs_msg_dds__Header_;
using Time = builtin_interfaces_msg_dds__Time_;

// Non-owning views of a message's sequences.
template <typename Sequence>
auto AsSpan(const Sequence& sequence) {
  return std::span(sequence._buffer, sequence._length);
}
inline std::string_view AsBytes(const dds_sequence_uint8& data) {
  return {reinterpret_cast<const char*>(data._buffer), data._length};
}

// Points a message's `sequence` at `items` without copying. `items` must stay valid until the message is published.
template <typename Sequence, typename Range>
void BorrowSequence(Sequence& sequence, const Range& items) {
  const auto size = static_cast<uint32_t>(std::size(items));
  sequence = {size, size,
              static_cast<decltype(sequence._buffer)>(const_cast<void*>(static_cast<const void*>(std::data(items)))),
              false};
}
// Returns `text` as a message's string field without copying. It must stay valid until the message is published.
inline char* BorrowString(const char* text) { return const_cast<char*>(text); }

inline double ToSeconds(const Time& time) { return time.sec + 1e-9 * time.nanosec; }
inline Time ToRosTime(double time_s) {
  return {static_cast<int32_t>(time_s), static_cast<uint32_t>(1e9 * (time_s - std::floor(time_s)))};
}
inline Header MakeHeader(double time_s, const char* frame_id) { return {ToRosTime(time_s), BorrowString(frame_id)}; }
inline geometry_msgs_msg_dds__Pose_ ToRosPose(const v1::Pose2& pose) {
  return {{pose.x(), pose.y(), 0}, {0, 0, std::sin(pose.yaw_rad() / 2), std::cos(pose.yaw_rad() / 2)}};
}

// The reliability and durability of a reader or a writer.
enum class Qos {
  kBestEffort,  // Such a reader is compatible with every publisher.
  kReliable,    // Such a writer is compatible with every volatile subscriber.
  kLatched,     // Reliable and transient local: a late-joining reader receives the last message.
};

// A DDS participant that appears in the ROS graph as one node. It must outlive its publishers and subscriptions. Only
// one may exist at a time.
class Node {
 public:
  enum class Role { kReader, kWriter };

  // `cyclone_config` is Cyclone DDS's XML. `name` may start with a namespace. Returns FailedPrecondition if the domain
  // cannot be joined.
  static absl::StatusOr<std::unique_ptr<Node>> Create(int domain_id, const std::string& cyclone_config,
                                                      std::string name);
  ~Node() { dds_delete(DDS_CYCLONEDDS_HANDLE); }

  // Returns a handle, or 0 if `topic` is empty. On failure, returns a negative DDS code and sets status(). `depth` is
  // the history length, in messages.
  dds_entity_t CreateEndpoint(Role role, const std::string& topic, const dds_topic_descriptor_t* type, Qos qos,
                              int depth);
  void DeleteEndpoint(dds_entity_t endpoint);
  const absl::Status& status() const { return status_; }

  const Graph& graph() const { return graph_; }
  void UpdateGraph() { graph_.Update(); }
  // Publishes the node's name and endpoints, if they changed. It does nothing until the graph shows which of two
  // incompatible layouts the other nodes read.
  void AnnounceNode();

 private:
  Node(dds_entity_t participant, std::string name)
      : participant_(participant), name_(std::move(name)), graph_(participant) {}

  dds_entity_t CreateDdsEndpoint(Role role, const std::string& dds_topic, const dds_topic_descriptor_t* type, Qos qos,
                                 int depth);
  template <typename ParticipantInfo>
  void PublishEntities(const dds_topic_descriptor_t& layout);

  dds_entity_t participant_;
  std::string name_;
  Graph graph_;
  absl::Status status_;
  std::map<dds_entity_t, Role> endpoints_;
  bool is_announced_ = false;
  dds_entity_t announcement_writer_ = 0;
  bool uses_iron_layout_ = false;  // Of announcement_writer_.
};

// The type-independent part of a subscription. Buffers the latest `depth` messages.
class SubscriptionBase {
 public:
  SubscriptionBase(Node& node, std::string topic, const dds_topic_descriptor_t* type, Qos qos, int depth)
      : node_(node),
        topic_(std::move(topic)),
        type_(type),
        depth_(depth),
        qos_(qos),
        reader_(node.CreateEndpoint(Node::Role::kReader, topic_, type, qos, depth)) {}

  const std::string& topic() const { return topic_; }
  int64_t message_count() const { return message_count_; }

 protected:
  void TakeSamples(absl::FunctionRef<void(const void*)> callback);

 private:
  Node& node_;
  std::string topic_;
  const dds_topic_descriptor_t* type_;
  int depth_;
  Qos qos_;
  dds_entity_t reader_;
  int64_t message_count_ = 0;
};

// A reliable subscription switches to best effort if a publisher offers only that.
template <typename T>
class Subscription : public SubscriptionBase {
 public:
  Subscription(Node& node, std::string topic, Qos qos = Qos::kBestEffort, int depth = 1)
      : SubscriptionBase(node, std::move(topic), GetDescriptor<T>(), qos, depth) {}

  // Calls `callback` for each buffered message, oldest first, and removes it.
  void TakeMessages(absl::FunctionRef<void(const T&)> callback) {
    TakeSamples([&](const void* sample) { callback(*static_cast<const T*>(sample)); });
  }
};

template <typename T>
class Publisher {
 public:
  Publisher(Node& node, const std::string& topic, Qos qos = Qos::kReliable, int depth = 1)
      : node_(node), writer_(node.CreateEndpoint(Node::Role::kWriter, topic, GetDescriptor<T>(), qos, depth)) {}
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher() { node_.DeleteEndpoint(writer_); }

  void Publish(const T& message) const {
    if (writer_ > 0) dds_write(writer_, &message);
  }
  bool HasSubscribers() const { return dds_get_matched_subscriptions(writer_, nullptr, 0) > 0; }

 private:
  Node& node_;
  dds_entity_t writer_;
};

}  // namespace bellhop::ros2
