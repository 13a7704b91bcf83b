#include "simulator/bridges/ros2_robot.h"

#include <deque>
#include <iostream>
#include <opencv2/imgproc.hpp>

#include "imaging/decode.h"
#include "robot_agent/drivers/ros2/network.h"
#include "robot_agent/model/robot_model.h"
#include "simulator/world/robot_spec.h"

namespace bellhop::sim {
namespace {

using ros2::BorrowSequence;
using ros2::BorrowString;
using ros2::MakeHeader;
using ros2::Publisher;
using ros2::Qos;
using ros2::Subscription;

// Bridges a World to ROS 2 topics, with the QoS that real drivers use: best effort for range and force sensors, and
// reliable for raw images. As with a real camera driver, the built-in robot's optical frame is on /tf_static and not in
// the URDF.
class Ros2Robot {
 public:
  Ros2Robot(std::unique_ptr<ros2::Node> node, World& world)
      : node_(std::move(node)), world_(world), robot_model_(world.robot().model()), frames_(robot_model_.frames()) {
    const agent::Description& description = world.robot().description();
    description_.Publish({BorrowString(description.urdf.c_str())});
    std::vector<agent::Mount> mounts = description.mounts;
    if (world.robot().config_file().empty()) {
      image_frame_ = "camera_optical";
      mounts = {{frames_.camera, image_frame_, Eigen::Isometry3d::Identity()}};
    }
    PublishTransforms(tf_static_, 0, mounts);
    for (const agent::Controller& controller : robot_model_.controllers())
      trajectories_.emplace_back(*node_,
                                 controller.topic.empty() ? agent::Ros2Options().joint_trajectory : controller.topic);
  }

  void RunControlLoop(const std::stop_token& stop_token) {
    for (auto next_cycle_time = std::chrono::steady_clock::now(); !stop_token.stop_requested();
         std::this_thread::sleep_until(next_cycle_time)) {
      next_cycle_time = std::max(next_cycle_time + kCyclePeriod, std::chrono::steady_clock::now() - kMaxBacklog);
      if (const auto readings = world_.Cycle(ReceiveCommands()); readings.ok()) PublishReadings(*readings);
      for (const std::vector<std::string> labels = world_.GetGroundTruth().fired_labels;
           printed_label_count_ < labels.size();)
        std::cout << "fired " << labels[printed_label_count_++] << "\n" << std::flush;
    }
  }

 private:
  static constexpr std::chrono::milliseconds kCyclePeriod{20};
  static constexpr std::chrono::milliseconds kMaxBacklog{40};  // Cycles that are later than this are skipped.
  static constexpr uint8_t kInfraredRadiationType = 1;         // sensor_msgs/Range.INFRARED.

  agent::Commands ReceiveCommands() {
    const auto store_twist = [&](const ros2::Twist& twist) {
      twist_ = twist;
      twist_age_s_ = 0;
    };
    cmd_vel_.TakeMessages(store_twist);
    cmd_vel_stamped_.TakeMessages([&](const ros2::TwistStamped& message) { store_twist(message.twist); });
    twist_age_s_ += World::kPeriodS;
    if (twist_age_s_ > World::kWatchdogS) twist_ = {};
    agent::Commands commands{
        .speed_m_s = twist_.linear.x, .turn_rad_s = twist_.angular.z, .lateral_m_s = twist_.linear.y};
    auto first_setpoint = setpoints_.begin();
    for (size_t i = 0; i < trajectories_.size() && !setpoints_.empty(); ++i) {
      const std::vector<std::string>& joint_names = robot_model_.controllers()[i].joints;
      trajectories_[i].TakeMessages([&](const ros2::JointTrajectory& message) {
        if (message.points._length == 0 || !std::ranges::equal(ros2::AsSpan(message.joint_names), joint_names)) return;
        const auto positions = ros2::AsSpan(ros2::AsSpan(message.points).back().positions);
        if (positions.size() == joint_names.size()) std::ranges::copy(positions, first_setpoint);
      });
      first_setpoint += std::ssize(joint_names);
    }
    commands.joints = setpoints_;
    speech_.TakeMessages([&](const ros2::String& message) { commands.speech = message.data; });
    initial_pose_.TakeMessages([](const ros2::PoseWithCovarianceStamped& message) {
      const auto& [position, rotation] = message.pose.pose;
      std::cout << "initial pose " << position.x << " " << position.y << " " << 2 * std::atan2(rotation.z, rotation.w)
                << "\n"
                << std::flush;
    });
    return commands;
  }

  static void PublishTransforms(const Publisher<ros2::TFMessage>& publisher, double time_s,
                                const std::vector<agent::Mount>& mounts) {
    std::vector<geometry_msgs_msg_dds__TransformStamped_> transforms;
    for (const auto& [parent, child, pose] : mounts) {
      const Eigen::Quaterniond rotation(pose.linear());
      transforms.push_back(
          {MakeHeader(time_s, parent.c_str()),
           BorrowString(child.c_str()),
           {{pose(0, 3), pose(1, 3), pose(2, 3)}, {rotation.x(), rotation.y(), rotation.z(), rotation.w()}}});
    }
    ros2::TFMessage message;
    BorrowSequence(message.transforms, transforms);
    publisher.Publish(message);
  }

  // All stamps are in simulated time. /clock follows the readings of its period, so that a subscriber never sees the
  // clock ahead of them, and precedes the image, whose rendering can take many periods of real time.
  void PublishReadings(const agent::Readings& readings) {
    PublishRobotState(readings);
    PublishHeightSensors(readings);
    if (readings.scan) {
      PublishScan(readings.scan->value, readings.time_s);
      emergency_stop_.Publish({false});
    }
    clock_.Publish({ros2::ToRosTime(readings.time_s)});
    if (readings.scan) PublishCameraTopics(MakeHeader(readings.time_s, image_frame_.c_str()));
  }

  void PublishRobotState(const agent::Readings& readings) {
    const double now_s = readings.time_s;
    odometry_.Publish({MakeHeader(now_s, "odom"),
                       BorrowString(frames_.base.c_str()),
                       {ros2::ToRosPose(readings.odometry->value), {}},
                       {}});
    if (setpoints_.empty()) setpoints_ = readings.arm->value.positions;
    const Eigen::Translation3d floor_from_base(0, 0, robot_model_.options().base_height_m);
    PublishTransforms(tf_, now_s,
                      {{"odom", frames_.base, FromProto(readings.odometry->value) * floor_from_base},
                       {frames_.base, frames_.camera,
                        floor_from_base.inverse() * robot_model_.ComputeCameraPose(readings.arm->value.positions)}});
    std::vector<const char*> joint_names;
    joint_names.reserve(robot_model_.joints().size());
    for (const agent::Joint& joint : robot_model_.joints()) joint_names.push_back(joint.name.c_str());
    ros2::JointState joint_state{MakeHeader(now_s, "")};
    BorrowSequence(joint_state.name, joint_names);
    BorrowSequence(joint_state.position, readings.arm->value.positions);
    BorrowSequence(joint_state.effort, readings.arm->value.efforts);
    joint_states_.Publish(joint_state);
    // The constant -2 N in z simulates the bias from the weight of a tool.
    wrench_.Publish({MakeHeader(now_s, frames_.fingertip.c_str()), {{-readings.force_n->value.x(), 0, -2}, {}}});
    floor_range_.Publish({.header = MakeHeader(now_s, frames_.floor_sensor.c_str()),
                          .radiation_type = kInfraredRadiationType,
                          .field_of_view = 0.02F,
                          .min_range = 0.05F,
                          .max_range = 4,
                          .range = static_cast<float>(readings.floor_range_m->value)});
  }

  void PublishHeightSensors(const agent::Readings& readings) {
    for (const auto& [time_s, sample] : readings.imu) {
      const Eigen::Vector3d& acceleration = sample.acceleration_m_s2;
      // A covariance that starts with -1 marks a quantity that the sensor does not measure.
      imu_.Publish({.header = MakeHeader(time_s, frames_.base.c_str()),
                    .orientation = {0, 0, 0, 1},
                    .orientation_covariance = {-1},
                    .angular_velocity_covariance = {-1},
                    .linear_acceleration = {acceleration.x(), acceleration.y(), acceleration.z()}});
    }
    if (readings.pressure)
      pressure_.Publish(
          {MakeHeader(readings.pressure->time_s, frames_.base.c_str()), readings.pressure->value.pressure_pa});
  }

  void PublishScan(const v1::LaserScan& scan, double now_s) {
    const auto angle_min = static_cast<float>(scan.angle_min_rad());
    const auto angle_increment = static_cast<float>(scan.angle_increment_rad());
    ros2::LaserScan message{.header = MakeHeader(now_s, frames_.laser.c_str()),
                            .angle_min = angle_min,
                            .angle_max = angle_min + angle_increment * (scan.ranges_m_size() - 1),
                            .angle_increment = angle_increment,
                            .scan_time = 0.1F,
                            .range_min = 0.05F,
                            .range_max = 30};
    BorrowSequence(message.ranges, scan.ranges_m());
    scan_.Publish(message);
  }

  void PublishCameraTopics(const ros2::Header& header) {
    const double focal_px = ComputeFocalLengthPx();
    const double cx = (kImageWidthPx - 1) / 2.0;
    const double cy = (kImageHeightPx - 1) / 2.0;
    camera_info_.Publish({header,
                          kImageHeightPx,
                          kImageWidthPx,
                          BorrowString("plumb_bob"),
                          {},
                          {focal_px, 0, cx, 0, focal_px, cy, 0, 0, 1},
                          {1, 0, 0, 0, 1, 0, 0, 0, 1},
                          {focal_px, 0, cx, 0, 0, focal_px, cy, 0, 0, 0, 1, 0}});
    if (!image_.HasSubscribers() && !compressed_image_.HasSubscribers()) return;
    cv::Mat pixels = world_.RenderCameraImage();
    if (compressed_image_.HasSubscribers()) {
      const std::string jpeg = EncodeJpeg(pixels, kCameraJpegQuality);
      ros2::CompressedImage message{header, BorrowString("rgb8; jpeg compressed bgr8")};
      BorrowSequence(message.data, jpeg);
      compressed_image_.Publish(message);
    }
    cv::cvtColor(pixels, pixels, cv::COLOR_BGR2RGB);
    ros2::Image message{header, kImageHeightPx, kImageWidthPx, BorrowString("rgb8"), 0, 3 * kImageWidthPx};
    BorrowSequence(message.data, std::span(pixels.data, 3 * pixels.total()));
    image_.Publish(message);
  }

  const std::unique_ptr<ros2::Node> node_;
  World& world_;
  const agent::RobotModel& robot_model_;
  const agent::Frames& frames_;
  std::string image_frame_ = frames_.camera;
  Publisher<ros2::String> description_{*node_, "/robot_description", Qos::kLatched};
  Publisher<ros2::TFMessage> tf_static_{*node_, "/tf_static", Qos::kLatched};
  Publisher<ros2::TFMessage> tf_{*node_, "/tf", Qos::kReliable, 100};
  Publisher<ros2::Clock> clock_{*node_, "/clock", Qos::kBestEffort};
  Publisher<ros2::Odometry> odometry_{*node_, "/odom"};
  Publisher<ros2::JointState> joint_states_{*node_, "/joint_states"};
  Publisher<ros2::WrenchStamped> wrench_{*node_, "/wrench", Qos::kBestEffort};
  Publisher<ros2::Range> floor_range_{*node_, "/floor_range", Qos::kBestEffort};
  Publisher<ros2::Imu> imu_{*node_, "/imu", Qos::kBestEffort};
  Publisher<ros2::FluidPressure> pressure_{*node_, "/pressure", Qos::kBestEffort};
  Publisher<ros2::LaserScan> scan_{*node_, "/scan", Qos::kBestEffort};
  Publisher<ros2::Bool> emergency_stop_{*node_, "/emergency_stop"};
  Publisher<ros2::CameraInfo> camera_info_{*node_, "/camera/camera_info"};
  Publisher<ros2::Image> image_{*node_, "/camera/image_raw"};
  Publisher<ros2::CompressedImage> compressed_image_{*node_, "/camera/image_raw/compressed", Qos::kBestEffort};
  Subscription<ros2::String> speech_{*node_, agent::Ros2Options().speech, Qos::kReliable};
  Subscription<ros2::Twist> cmd_vel_{*node_, "/cmd_vel"};
  Subscription<ros2::TwistStamped> cmd_vel_stamped_{*node_, "/cmd_vel_stamped"};
  std::deque<Subscription<ros2::JointTrajectory>> trajectories_;  // One per controller.
  Subscription<ros2::PoseWithCovarianceStamped> initial_pose_{*node_, "/initialpose", Qos::kReliable};

  agent::Joints setpoints_;
  ros2::Twist twist_{};
  double twist_age_s_ = 0;
  size_t printed_label_count_ = 0;
};

}  // namespace

absl::StatusOr<std::jthread> StartRos2Robot(World& world, int domain_id) {
  ASSIGN_OR_RETURN(auto node, ros2::Node::Create(domain_id, ros2::MakeLoopbackConfig(), "/bellhop_sim"));
  return std::jthread([robot = std::make_unique<Ros2Robot>(std::move(node), world)](const std::stop_token& stop_token) {
    robot->RunControlLoop(stop_token);
  });
}

}  // namespace bellhop::sim
