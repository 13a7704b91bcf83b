#include "robot_agent/drivers/ros2/sensor_subscriber.h"

#include "client/formats/calibration_file.h"
#include "common/sensors/raw_image.h"

namespace bellhop::ros2 {
namespace {

constexpr double kEmergencyStopTimeoutS = 0.5;
constexpr double kMaxSyncErrorS = 0.1;  // Between an image and its depth image or transform.
constexpr int kJpegQuality = 85;

bool IsCompressed(const std::string& topic) { return topic.ends_with("/compressed"); }

v1::Image ConvertImage(const Image& image) {
  return MakeRawImage(image.encoding, image.width, image.height, image.step, image.is_bigendian != 0,
                      AsBytes(image.data));
}

}  // namespace

// Images use reliable QoS, because each spans hundreds of packets and one lost packet would drop it.
SensorSubscriber::SensorSubscriber(Node& node, const agent::Ros2Options& options)
    : options_(options),
      clock_(node, options.use_sim_time ? "/clock" : ""),
      image_(node, IsCompressed(options.image) ? "" : options.image, Qos::kReliable),
      compressed_image_(node, IsCompressed(options.image) ? options.image : "", Qos::kReliable),
      depth_(node, options.depth, Qos::kReliable),
      camera_info_(node, options.camera_file.empty() ? options.camera_info : ""),
      scan_(node, options.scan),
      floor_range_(node, options.floor_range),
      odometry_(node, options.odometry),
      joint_states_(node, options.fingertip_frame.empty() ? "" : options.joint_states, Qos::kBestEffort, 50),
      wrench_(node, options.wrench),
      imu_(node, options.imu, Qos::kBestEffort, 200),
      pressure_(node, options.pressure),
      emergency_stop_(node, options.emergency_stop, Qos::kBestEffort, 50),
      description_(node, options.robot_description, Qos::kLatched),
      tf_(node, options.tf, Qos::kBestEffort, 100),
      tf_static_(node, options.tf_static, Qos::kLatched, 100),
      frames_{TransformTree::NormalizeFrameId(options.base_frame), "", options.fingertip_frame, "", ""} {}

std::optional<double> SensorSubscriber::ReadSimTime() {
  clock_.TakeMessages([&](const Clock& message) { sim_time_s_ = ToSeconds(message.clock); });
  return sim_time_s_;
}

// Returns the agent's time minus the robot's time, or nullopt if it is unknown. Of the recent odometry messages, the
// one with the second smallest offset is assumed to have had no transport delay. The smallest may be a wrong stamp.
std::optional<double> SensorSubscriber::GetClockOffset() const {
  if (options_.use_sim_time) return 0;
  if (clock_offsets_s_.empty()) return std::nullopt;
  std::vector<double> offsets_s(clock_offsets_s_.begin(), clock_offsets_s_.end());
  std::ranges::sort(offsets_s);
  return offsets_s[std::min<size_t>(1, offsets_s.size() - 1)];
}

void SensorSubscriber::UpdateClockOffset(const Header& header, double now_s) {
  constexpr size_t kWindowSize = 8;
  if (ToSeconds(header.stamp) == 0) return;
  clock_offsets_s_.push_back(now_s - ToSeconds(header.stamp));
  if (clock_offsets_s_.size() > kWindowSize) clock_offsets_s_.pop_front();
}

double SensorSubscriber::ToAgentTime(const Header& header, double now_s) const {
  const std::optional<double> offset_s = GetClockOffset();
  return !offset_s || ToSeconds(header.stamp) == 0 ? now_s : std::min(now_s, ToSeconds(header.stamp) + *offset_s);
}

double SensorSubscriber::ToRobotTime(double time_s) const {
  const std::optional<double> offset_s = GetClockOffset();
  return offset_s ? time_s - *offset_s : 1e-9 * dds_time();
}

void SensorSubscriber::SetOdometry(const Header& header, const Eigen::Quaterniond& rotation, double x, double y,
                                   agent::Readings& readings) {
  UpdateClockOffset(header, readings.time_s);
  v1::Pose2& pose = readings.odometry.emplace(ToAgentTime(header, readings.time_s)).value;
  pose.set_x(x);
  pose.set_y(y);
  // Without a valid rotation, the yaw is NaN, which the state estimator rejects.
  constexpr double kMaxNormError = 0.1;
  const Eigen::Matrix3d matrix = rotation.normalized().toRotationMatrix();
  pose.set_yaw_rad(std::abs(rotation.norm() - 1) < kMaxNormError ? std::atan2(matrix(1, 0), matrix(0, 0)) : NAN);
}

// Several robots may share /tf, so the transform counts only if it moves this robot's base frame.
void SensorSubscriber::ReadOdometryTransform(const Header& header, const char* child, agent::Readings& readings) {
  const std::string parent = TransformTree::NormalizeFrameId(header.frame_id);
  const double time_s = ToSeconds(header.stamp);
  const std::string child_frame = TransformTree::NormalizeFrameId(child);
  if (!parent.ends_with("odom") || tree_.LookUpPose(frames_.base, time_s, child_frame).root != child_frame) return;
  const Eigen::Isometry3d pose = tree_.LookUpPose(frames_.base, time_s, parent).root_from_frame;
  SetOdometry(header, Eigen::Quaterniond(pose.linear()), pose(0, 3), pose(1, 3), readings);
}

// Returns the pose of `frame` in the base frame, which may be a fixed child of an ancestor of `frame`.
std::optional<Eigen::Isometry3d> SensorSubscriber::LookUpPoseInBase(const std::string& frame, double time_s) const {
  constexpr int kMaxDepth = 8;
  std::string root = frames_.base;
  for (int i = 0; i < kMaxDepth && tree_.HasParent(root) && tree_.frames().at(root).fixed; ++i)
    root = tree_.frames().at(root).parent;
  const TransformTree::Pose pose = tree_.LookUpPose(frame, time_s, root);
  if (pose.root != root || !(pose.age_s < kMaxSyncErrorS)) return std::nullopt;
  return tree_.LookUpPose(frames_.base, time_s, root).root_from_frame.inverse() * pose.root_from_frame;
}

void SensorSubscriber::ReadTransforms(agent::Readings& readings) {
  const auto add_transforms = [&](bool fixed, const TFMessage& message) {
    for (const auto& [header, child, transform] : AsSpan(message.transforms)) {
      const auto& [position, rotation] = transform;
      tree_.Add(header.frame_id, child, {position.x, position.y, position.z},
                {rotation.w, rotation.x, rotation.y, rotation.z},
                fixed ? std::nullopt : std::optional(ToSeconds(header.stamp)));
      if (options_.odometry.empty() && !fixed) ReadOdometryTransform(header, child, readings);
    }
  };
  tf_static_.TakeMessages(std::bind_front(add_transforms, true));
  tf_.TakeMessages(std::bind_front(add_transforms, false));
  odometry_.TakeMessages([&](const Odometry& odometry) {
    const auto& [position, rotation] = odometry.pose.pose;
    SetOdometry(odometry.header, {rotation.w, rotation.x, rotation.y, rotation.z}, position.x, position.y, readings);
  });
}

// Several publishers may each report some of the joints.
void SensorSubscriber::ReadArm(agent::Readings& readings) {
  constexpr size_t kMaxJointCount = 1000;
  joint_states_.TakeMessages([&](const JointState& state) {
    if (state.name._length != state.position._length) return;
    for (size_t i = 0; i < state.name._length && joint_samples_.size() < kMaxJointCount; ++i) {
      if (!std::isfinite(state.position._buffer[i])) continue;
      joint_samples_[state.name._buffer[i]] = {ToAgentTime(state.header, readings.time_s), state.position._buffer[i],
                                               i < state.effort._length ? state.effort._buffer[i] : NAN};
    }
  });
  wrench_.TakeMessages([&](const WrenchStamped& message) {
    const auto& [x, y, z] = message.wrench.force;
    readings.force_n = {ToAgentTime(message.header, readings.time_s), {x, y, z}};
  });
  if (arm_joint_names_.empty() ||
      !std::ranges::all_of(arm_joint_names_, [&](const std::string& name) { return joint_samples_.contains(name); }))
    return;
  auto& [time_s, arm] = readings.arm.emplace(readings.time_s);
  for (const std::string& name : arm_joint_names_) {
    time_s = std::min(time_s, joint_samples_[name].time_s);
    arm.positions.push_back(joint_samples_[name].position);
    arm.efforts.push_back(joint_samples_[name].effort);
  }
}

void SensorSubscriber::ReadRanges(agent::Readings& readings) {
  scan_.TakeMessages([&](const LaserScan& message) {
    frames_.laser = TransformTree::NormalizeFrameId(message.header.frame_id);
    // The header stamps the first beam, and the reading is stamped at the middle of the scan.
    constexpr double kMaxScanDurationS = 0.2;
    const double scan_duration_s =
        std::clamp<double>(message.time_increment * message.ranges._length, 0, kMaxScanDurationS);
    v1::LaserScan& scan =
        readings.scan
            .emplace(std::min(readings.time_s, ToAgentTime(message.header, readings.time_s) + scan_duration_s / 2))
            .value;
    scan.set_angle_min_rad(message.angle_min);
    scan.set_angle_increment_rad(message.angle_increment);
    scan.set_range_min_m(message.range_min);
    if (message.range_max > 0) scan.set_range_max_m(message.range_max);
    scan.mutable_ranges_m()->Assign(AsSpan(message.ranges).begin(), AsSpan(message.ranges).end());
  });
  floor_range_.TakeMessages([&](const Range& message) {
    frames_.floor_sensor = TransformTree::NormalizeFrameId(message.header.frame_id);
    // Some drivers report max_range when there is no return.
    readings.floor_range_m = {ToAgentTime(message.header, readings.time_s),
                              message.max_range > 0 && message.range >= message.max_range ? INFINITY : message.range};
  });
}

// The samples are integrated, so their stamps keep one clock offset until it is off by kMaxSyncErrorS. The estimate of
// that offset varies by up to a control period.
void SensorSubscriber::ReadImu(agent::Readings& readings) {
  imu_.TakeMessages([&](const Imu& message) {
    if (message.linear_acceleration_covariance[0] == -1) return;  // The message has no acceleration.
    const double stamp_s = ToSeconds(message.header.stamp);
    const double offset_s = GetClockOffset().value_or(readings.time_s - stamp_s);
    if (std::abs(offset_s - imu_clock_offset_s_) > kMaxSyncErrorS) imu_clock_offset_s_ = offset_s;
    if (const auto pose = LookUpPoseInBase(TransformTree::NormalizeFrameId(message.header.frame_id), stamp_s))
      base_from_imu_ = pose->linear();
    const auto& [x, y, z] = message.linear_acceleration;
    readings.imu.push_back(
        {stamp_s == 0 ? readings.time_s : stamp_s + imu_clock_offset_s_, {{x, y, z}, base_from_imu_}});
  });
}

absl::Status SensorSubscriber::ReadCamera(agent::Readings& readings, bool capture) {
  absl::Status status;
  const auto handle_image = [&](const Header& header, absl::FunctionRef<v1::Image()> image) {
    frames_.camera = TransformTree::NormalizeFrameId(header.frame_id);
    if (!capture) return;
    auto encoded = PrefixError(options_.image, CompressImage(image(), kJpegQuality));
    status = malformed_images_.FilterStatus(encoded.status());
    if (encoded.ok()) readings.image = {ToAgentTime(header, readings.time_s), *std::move(encoded)};
    if (use_tf_for_camera_) readings.base_from_camera = LookUpPoseInBase(frames_.camera, ToSeconds(header.stamp));
  };
  image_.TakeMessages(
      [&](const Image& message) { handle_image(message.header, [&] { return ConvertImage(message); }); });
  compressed_image_.TakeMessages([&](const CompressedImage& message) {
    handle_image(message.header, [&] {
      v1::Image encoded;
      encoded.set_data(AsBytes(message.data));
      return encoded;
    });
  });
  depth_.TakeMessages([&](const Image& message) {
    last_depth_ = {ToAgentTime(message.header, readings.time_s), ConvertImage(message)};
  });
  if (readings.image && last_depth_ && std::abs(last_depth_->time_s - readings.image->time_s) < kMaxSyncErrorS)
    readings.depth = last_depth_->value;
  camera_info_.TakeMessages([&](const CameraInfo& info) {
    last_camera_info_ = {info.width,
                         info.height,
                         info.distortion_model,
                         {AsSpan(info.d).begin(), AsSpan(info.d).end()},
                         {std::begin(info.k), std::end(info.k)},
                         {std::begin(info.p), std::end(info.p)},
                         info.binning_x,
                         info.binning_y,
                         {info.roi.x_offset, info.roi.y_offset, info.roi.height, info.roi.width}};
  });
  return status;
}

absl::StatusOr<agent::Readings> SensorSubscriber::ReadSensors(double now_s, bool capture) {
  agent::Readings readings{now_s};
  ReadTransforms(readings);
  ReadArm(readings);
  ReadRanges(readings);
  ReadImu(readings);
  pressure_.TakeMessages([&](const FluidPressure& message) {
    readings.pressure = {ToAgentTime(message.header, now_s), {message.fluid_pressure}};
  });
  RETURN_IF_ERROR(ReadCamera(readings, capture));
  description_.TakeMessages([&](const String& message) { urdf_ = message.data; });
  bool is_pressed = false;
  emergency_stop_.TakeMessages(
      [&](const Bool& message) { last_emergency_stop_ = {now_s, is_pressed = is_pressed || message.data}; });
  if (!options_.emergency_stop.empty() && now_s - last_emergency_stop_.time_s > kEmergencyStopTimeoutS) {
    readings.halt = absl::StrCat(options_.emergency_stop, " is silent, which counts as an emergency stop");
  } else if (!options_.emergency_stop.empty() && last_emergency_stop_.value) {
    readings.halt = "the emergency stop is pressed";
  }
  return readings;
}

absl::StatusOr<agent::Description> SensorSubscriber::Describe() const {
  agent::Description description{
      urdf_, {}, frames_, {}, options_.wrench.empty() ? agent::ForceSource::kNone : agent::ForceSource::kWrench};
  for (const auto& [child, frame] : tree_.frames()) {
    if (frame.fixed)
      description.mounts.push_back({frame.parent, child, tree_.LookUpPose(child, 0, frame.parent).root_from_frame});
  }
  if (!options_.camera_file.empty()) {
    ASSIGN_OR_RETURN(const Calibration calibration, ReadCalibration(options_.camera_file, options_.image));
    *description.camera.mutable_intrinsics() = calibration.intrinsics;
  } else if (last_camera_info_ && last_camera_info_->IsCalibrated()) {
    ASSIGN_OR_RETURN(
        *description.camera.mutable_intrinsics(),
        PrefixError(options_.camera_info, ConvertToIntrinsics(*last_camera_info_, IsRectified(options_.image))));
  }
  return description;
}

void SensorSubscriber::ConfigureJoints(std::vector<std::string> arm_joint_names, bool use_tf_for_camera) {
  arm_joint_names_ = std::move(arm_joint_names);
  use_tf_for_camera_ = use_tf_for_camera;
}

// Drivers without effort sensing publish 0 or NaN.
bool SensorSubscriber::ReportsEfforts() const {
  double effort_sum = 0;
  for (const std::string& name : arm_joint_names_)
    effort_sum += joint_samples_.contains(name) ? std::abs(joint_samples_.at(name).effort) : NAN;
  return effort_sum > 0;
}

std::vector<const SubscriptionBase*> SensorSubscriber::ListPeriodicTopics() const {
  std::vector<const SubscriptionBase*> subscriptions = {
      &image_,        &compressed_image_, &depth_,          &scan_, &floor_range_, &odometry_,
      &joint_states_, &wrench_,           &emergency_stop_, &imu_,  &pressure_};
  std::erase_if(subscriptions, [](const SubscriptionBase* subscription) { return subscription->topic().empty(); });
  return subscriptions;
}

std::vector<std::string> SensorSubscriber::ListMissingTopics() const {
  std::vector<const SubscriptionBase*> required = ListPeriodicTopics();
  // A ride works without these two, so their failure must not prevent the agent from starting.
  std::erase_if(required, [&](const SubscriptionBase* topic) { return topic == &imu_ || topic == &pressure_; });
  if (!frames_.fingertip.empty()) required.insert(required.end(), {&description_, &camera_info_});
  std::vector<std::string> topics;
  for (const SubscriptionBase* subscription : required) {
    if (subscription->message_count() == 0 && !subscription->topic().empty()) topics.push_back(subscription->topic());
  }
  return topics;
}

bool SensorSubscriber::HasPendingOptionalTopics() const {
  return std::ranges::any_of(std::array<const SubscriptionBase*, 3>{&camera_info_, &description_, &tf_static_},
                             [](const SubscriptionBase* subscription) {
                               return !subscription->topic().empty() && subscription->message_count() == 0;
                             });
}

}  // namespace bellhop::ros2
