#include "robot_agent/state/state_estimator.h"

#include "absl/strings/str_join.h"
#include "common/geometry/conversions.h"
#include "common/geometry/interpolation.h"
#include "robot_agent/state/base_motion.h"
#include "robot_agent/state/depth_points.h"
#include "robot_agent/state/self_filter.h"

namespace bellhop::agent {
namespace {

Eigen::VectorXd ToVector(const Joints& joints) {
  return Eigen::Map<const Eigen::VectorXd>(joints.data(), std::ssize(joints));
}

Eigen::VectorXd InterpolateVectors(const Eigen::VectorXd& start, const Eigen::VectorXd& end, double fraction) {
  return start + (end - start) * fraction;
}

bool HasPoseChanged(const Eigen::Isometry3d& before, const Eigen::Isometry3d& after) {
  constexpr double kTolerance = 0.02;  // Per matrix element: meters, or approximately radians.
  return (before.matrix() - after.matrix()).cwiseAbs().maxCoeff() > kTolerance;
}

void CopyAltitudeReadings(const Readings& readings, RobotState& state) {
  state.accelerations_m_s2.clear();
  for (const auto& [time_s, imu] : readings.imu) {
    const Eigen::Vector3d acceleration_m_s2 = imu.base_from_imu * imu.acceleration_m_s2;
    if (std::isfinite(time_s) && acceleration_m_s2.allFinite())
      state.accelerations_m_s2.push_back({time_s, acceleration_m_s2});
  }
  state.pressure_pa.reset();
  if (readings.pressure && std::isfinite(readings.pressure->time_s + readings.pressure->value.pressure_pa))
    state.pressure_pa = {readings.pressure->time_s, readings.pressure->value.pressure_pa};
}

}  // namespace

absl::Status StateEstimator::Update(const Readings& readings, const Commands& last_commands, bool is_stroking,
                                    RobotState& state) {
  if (readings.time_s < state.time_s) {  // The hardware restarted.
    const double previous_time_s = state.time_s;
    *this = StateEstimator(*model_, options_);
    state = {};
    return FailedPrecondition("the hardware's clock decreased from ", previous_time_s, " s to ", readings.time_s, " s");
  }
  state.time_s = readings.time_s;
  state.velocity = AdvanceVelocity(model_->options().base_limits, state.velocity, GetBaseVelocity(last_commands));
  travel_since_odometry_change_m_ += footprint_.ComputePeakSpeed(GetBaseVelocity(last_commands)) * Hardware::kPeriodS;
  if (readings.odometry) RETURN_IF_ERROR(malformed_odometry_.FilterStatus(UpdateOdometry(*readings.odometry, state)));
  if (readings.arm) RETURN_IF_ERROR(malformed_joints_.FilterStatus(UpdateJoints(*readings.arm, state)));
  if (joint_history_.empty()) state.joints = model_->options().stowed_joints;
  if (IsForceFinite(readings)) UpdateTipForce(readings, is_stroking, state);
  if (readings.floor_range_m && model_->base_from_floor_sensor()) UpdateFloorPoint(*readings.floor_range_m, state);
  if (readings.scan) RETURN_IF_ERROR(malformed_scans_.FilterStatus(UpdateScan(*readings.scan, state)));
  UpdateDepthPoints(readings, state);
  CopyAltitudeReadings(readings, state);
  state.sensor_fault = DetectSensorFault(state);
  return absl::OkStatus();
}

// A force that is not finite is dropped, and so cannot corrupt the bias or the moving average.
bool StateEstimator::IsForceFinite(const Readings& readings) const {
  if (model_->force_source() == ForceSource::kWrench) return readings.force_n && readings.force_n->value.allFinite();
  return readings.arm && ToVector(readings.arm->value.efforts).allFinite();
}

absl::Status StateEstimator::UpdateOdometry(const Stamped<v1::Pose2>& odometry, RobotState& state) {
  const v1::Pose2& pose = odometry.value;
  if (!std::isfinite(pose.x() + pose.y() + pose.yaw_rad() + odometry.time_s))
    return FailedPrecondition("the odometry is (", pose.x(), ", ", pose.y(), ", ", pose.yaw_rad(),
                              "); expected finite values");
  if (pose.x() != state.odometry.x() || pose.y() != state.odometry.y() || pose.yaw_rad() != state.odometry.yaw_rad())
    ResetOdometryWatchdog();
  pose_history_.AddSample(odometry.time_s, FromProto(pose));
  state.odometry = pose;
  return absl::OkStatus();
}

absl::Status StateEstimator::UpdateJoints(const Stamped<Arm>& arm, RobotState& state) {
  const Joints& positions = arm.value.positions;
  if (positions.size() != model_->joints().size() || !ToVector(positions).allFinite() || !std::isfinite(arm.time_s))
    return FailedPrecondition("the joint positions are [", absl::StrJoin(positions, ", "), "]; expected ",
                              model_->joints().size(), " finite values");
  joint_history_.AddSample(arm.time_s, ToVector(positions));
  state.joints = positions;
  return absl::OkStatus();
}

// The bias of a wrench is measured while the arm is stowed, and then follows the reading by as much as the hand's
// weight could explain. Efforts include the gravity load, which changes as the arm extends, so their bias is updated
// until the stroke begins.
void StateEstimator::UpdateTipForce(const Readings& readings, bool is_stroking, RobotState& state) {
  const bool has_bias = force_bias_.size() > 0;
  if (model_->force_source() == ForceSource::kWrench && readings.force_n) {
    if (!has_bias || model_->IsStowed(state.joints)) force_bias_ = readings.force_n->value;
    const Eigen::Vector3d up = model_->ComputeFingertipPose(state.joints).linear().row(2);
    const double max_change_n = options_.max_hand_weight_n * (up - std::exchange(up_in_fingertip_, up)).norm();
    const Eigen::Vector3d change_n = readings.force_n->value - force_bias_;
    if (!is_stroking) force_bias_ += std::min(max_change_n, change_n.norm()) * change_n.normalized();
    state.tip_force_n = (readings.force_n->value - force_bias_).norm();
    UpdateForceWatchdog(readings.force_n->value, readings.force_n->time_s, state);
  } else if (model_->force_source() == ForceSource::kEfforts && readings.arm &&
             readings.arm->value.efforts.size() == state.joints.size()) {
    const Eigen::VectorXd efforts = ToVector(readings.arm->value.efforts);
    smoothed_efforts_ = has_bias ? InterpolateVectors(smoothed_efforts_, efforts, options_.effort_smoothing) : efforts;
    if (!has_bias || !is_stroking) force_bias_ = smoothed_efforts_;
    const Eigen::VectorXd contact_efforts = smoothed_efforts_ - force_bias_;
    state.tip_force_n =
        std::abs(model_->EstimateTipForce(state.joints, {contact_efforts.begin(), contact_efforts.end()}));
    UpdateForceWatchdog(efforts, readings.arm->time_s, state);
  }
  if (!std::isfinite(state.tip_force_n)) {
    force_time_s_ = -INFINITY;
    force_bias_ = {};
  }
}

// A working sensor has noise, so a measurement that is exactly constant while the fingertip moves is a fault.
void StateEstimator::UpdateForceWatchdog(const Eigen::VectorXd& measurement, double time_s, const RobotState& state) {
  const Eigen::Vector3d tip = model_->ComputeFingertipPose(state.joints).translation();
  if (measurement.size() != last_force_change_.value.size() || measurement != last_force_change_.value) {
    last_force_change_ = {time_s, measurement};
    tip_at_last_force_change_ = tip;
  }
  force_time_s_ = time_s;
  is_force_stuck_ = (tip - tip_at_last_force_change_).norm() > options_.stuck_force_travel_m &&
                    time_s - last_force_change_.time_s > options_.max_force_age_s;
}

// As in REP 117, -infinity means that the surface is too close to measure. Any other invalid range means no return.
void StateEstimator::UpdateFloorPoint(const Stamped<double>& range_m, RobotState& state) {
  constexpr double kMaxRangeM = 10;
  double distance_m = range_m.value > 0 && range_m.value < kMaxRangeM ? range_m.value : kMaxRangeM;
  if (range_m.value == -INFINITY) distance_m = 0;
  state.floor_point = *model_->base_from_floor_sensor() * Eigen::Vector3d(distance_m, 0, 0);
  floor_time_s_ = range_m.time_s;
}

// A scan that is identical to the previous one counts as new only while the laser is stationary.
absl::Status StateEstimator::UpdateScan(const Stamped<v1::LaserScan>& scan, RobotState& state) {
  const int beam_count = scan.value.ranges_m_size();
  if (beam_count < 2 || !std::isfinite(scan.time_s))
    return FailedPrecondition("the laser: a scan has ", beam_count, " beams and the time ", scan.time_s,
                              " s; expected at least 2 beams and a finite time");
  const Eigen::Isometry3d odom_from_laser = LookUpBasePose(scan.time_s) * model_->base_from_laser();
  if (scan.value.SerializeAsString() == raw_scan_.SerializeAsString()) {
    if (!HasPoseChanged(state.scan.odom_from_laser, odom_from_laser)) state.scan.time_s = scan.time_s;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(ScanPoints points, PrefixError("the laser", ConvertScanToPoints(scan.value)));
  raw_scan_ = scan.value;
  const double step_rad = scan.value.angle_increment_rad();
  StampedScan stamped{scan.time_s, odom_from_laser, std::move(points),
                      scan.value.angle_min_rad() + step_rad * (beam_count - 1) / 2,
                      std::abs(step_rad) * (beam_count + 1) / 2};
  RemoveSelfReturns(*model_, footprint_, state.joints, stamped);
  ReplaceScan(footprint_, std::move(stamped), state);
  return absl::OkStatus();
}

SensorFault StateEstimator::DetectSensorFault(const RobotState& state) const {
  const auto is_stale = [&](double time_s, double max_age_s) { return !(state.time_s - time_s < max_age_s); };
  if (is_stale(state.scan.time_s, options_.max_range_age_s) || state.scan.points.returns.empty())
    return SensorFault::kLaserStale;
  if (is_stale(pose_history_.latest_time_s(), options_.max_odometry_age_s)) return SensorFault::kOdometryStale;
  if (travel_since_odometry_change_m_ > options_.stuck_odometry_travel_m) return SensorFault::kOdometryStuck;
  if (model_->HasArm() && is_stale(joint_history_.latest_time_s(), options_.max_joints_age_s))
    return SensorFault::kJointsStale;
  if (model_->force_source() != ForceSource::kNone && is_stale(force_time_s_, options_.max_force_age_s))
    return SensorFault::kForceStale;
  if (is_force_stuck_) return SensorFault::kForceStuck;
  if (model_->base_from_floor_sensor() && is_stale(floor_time_s_, options_.max_range_age_s))
    return SensorFault::kFloorSensorStale;
  return SensorFault::kNone;
}

Eigen::Isometry3d StateEstimator::LookUpBasePose(double time_s) const {
  return pose_history_.empty() ? Eigen::Isometry3d::Identity() : pose_history_.LookUpValue(time_s, InterpolatePose);
}

Joints StateEstimator::LookUpJoints(double time_s, const RobotState& state) const {
  if (joint_history_.empty()) return state.joints;
  const Eigen::VectorXd joints = joint_history_.LookUpValue(time_s, InterpolateVectors);
  return {joints.begin(), joints.end()};
}

// The points last until the next depth image, unless they are older than max_depth_age_s when the arm is stowed.
void StateEstimator::UpdateDepthPoints(const Readings& readings, RobotState& state) {
  if (readings.depth && readings.image && model_->HasArm()) {
    depth_time_s_ = readings.image->time_s;
    const Joints joints = LookUpJoints(depth_time_s_, state);
    state.depth_points = ExtractDepthPoints(
        *model_, joints, readings.base_from_camera.value_or(model_->ComputeCameraPose(joints)), *readings.depth);
    const Eigen::Isometry3d odom_from_base = LookUpBasePose(depth_time_s_);
    for (Eigen::Vector3d& point : state.depth_points) point = odom_from_base * point;
  } else if (state.time_s - depth_time_s_ > options_.max_depth_age_s && model_->IsStowed(state.joints)) {
    state.depth_points.clear();
  }
}

std::optional<Observation> StateEstimator::CreateObservation(const Readings& readings, const RobotState& state) {
  const bool has_camera_pose =
      model_->HasCameraFrame() && (!model_->HasIndependentCameraJoints() || readings.base_from_camera);
  if (!readings.image || (!has_camera_pose && model_->HasArm())) return std::nullopt;
  const Stamped<v1::Image>& image = *readings.image;
  if (!(state.time_s - image.time_s < options_.history_duration_s)) return std::nullopt;
  const Eigen::Isometry3d odom_from_camera =
      LookUpBasePose(image.time_s) *
      readings.base_from_camera.value_or(model_->ComputeCameraPose(LookUpJoints(image.time_s, state)));
  const size_t image_hash = std::hash<std::string>()(image.value.data());
  if (std::exchange(last_image_hash_, image_hash) != image_hash) last_image_pose_ = odom_from_camera;
  if (HasPoseChanged(last_image_pose_, odom_from_camera)) return std::nullopt;
  return Observation{image.time_s, odom_from_camera, state.scan, {}, has_camera_pose, LookUpBasePose(image.time_s)};
}

}  // namespace bellhop::agent
