#include "robot_agent/tasks/measure_door_task.h"

#include "absl/strings/str_format.h"
#include "robot_agent/state/map_pose.h"

namespace bellhop::agent {
namespace {

std::optional<Doorway> FindFacedDoorway(const RobotState& state, const MeasureDoorOptions& options) {
  std::optional<Doorway> faced;
  double min_offset_m = options.max_lateral_offset_m;
  for (const Doorway& doorway : FindDoorways(state.scan, Side::kLobby)) {
    const Eigen::Vector2d robot = doorway.TransformToDoor(state.position());
    const double yaw_offset_rad = std::abs(WrapAngle(doorway.GetInwardYaw() - state.odometry.yaw_rad()));
    if (robot.x() < -options.max_distance_m || std::abs(robot.y()) >= min_offset_m ||
        yaw_offset_rad > ToRadians(options.max_yaw_offset_deg))
      continue;
    faced = doorway;
    min_offset_m = std::abs(robot.y());
  }
  return faced;
}

}  // namespace

v1::TaskRecord MeasureDoorTask::GetRecord() const {
  v1::TaskRecord record;
  *record.mutable_measure_door() = request_;
  *record.mutable_measure_door_response() = result_;
  return record;
}

TaskOutput MeasureDoorTask::Step(const RobotState& state) {
  TaskOutput output;
  if (!doorway_) {
    doorway_ = FindFacedDoorway(state, options_);
    start_yaw_rad_ = state.odometry.yaw_rad();
    step_start_time_s_ = state.time_s;
  }
  if (!doorway_) {
    Abort("the laser detects no lift door ahead; stand 1 to 2 m before it, facing it");
  } else if (state.time_s - step_start_time_s_ > options_.step_timeout_s) {
    Abort(turn_ ? "cannot turn: " + DescribeHalt(state) : kNoObservationReason);
  } else if (turn_) {
    if (!turn_->Step(model_, state, output.commands)) return output;
    turn_.reset();
    step_start_time_s_ = state.time_s;
  } else if (state.observation && state.observation->response.has_localize() &&
             state.observation->time_s >= step_start_time_s_) {
    HandleObservation(state, output);
  }
  if (turn_ && result_.reason().empty()) return output;
  if (observation_count_ == options_.frame_count && result_.reason().empty()) CombineMeasurements();
  output.is_done = result_.has_door() || !result_.reason().empty();
  if (output.is_done) return output;
  output.frame_request.mutable_localize()->set_map(map_);
  if (!request_.level().empty()) output.frame_request.mutable_localize()->set_level(request_.level());
  output.frame_request.set_forget_place(true);  // Each measurement is independent of the earlier ones.
  return output;
}

void MeasureDoorTask::HandleObservation(const RobotState& state, TaskOutput& output) {
  RefineDoorway(*doorway_, FindDoorways(state.scan, Side::kLobby), Side::kLobby);
  const absl::StatusOr<Measurement> measurement = MeasureDoor(*state.observation, state);
  output.log_message = measurement.ok() ? "measured the door" : measurement.status().message();
  if (measurement.ok()) measurements_.push_back(*measurement);
  // The failure of a localized frame says more.
  const bool is_localized = state.observation->response.localize().outcome() == v1::OUTCOME_LOCALIZED;
  if (!measurement.ok() && (is_localized || failure_reason_.empty())) failure_reason_ = output.log_message;
  ++observation_count_;
  if (!options_.allow_motion) {
    step_start_time_s_ = state.observation->time_s;
    return;
  }
  step_start_time_s_ = state.time_s;
  const double yaw_rad = start_yaw_rad_ + 2 * kPi * observation_count_ / options_.frame_count;
  turn_.emplace(model_, state, BaseGoal{state.position(), WrapAngle(yaw_rad), kDefaultCameraHeightM});
}

absl::StatusOr<MeasureDoorTask::Measurement> MeasureDoorTask::MeasureDoor(const Observation& observation,
                                                                          const RobotState& state) const {
  if (state.sensor_fault == SensorFault::kLaserStale || state.sensor_fault == SensorFault::kOdometryStale)
    return FailedPrecondition(ToString(state.sensor_fault));
  const v1::LocalizeResponse& location = observation.response.localize();
  if (location.outcome() != v1::OUTCOME_LOCALIZED) return FailedPrecondition("the image is not localized");
  const std::optional<MapPoseEstimate> base = EstimateBaseMapPose(observation, state);
  if (!base) return FailedPrecondition("the map has no positions on this level");

  const Eigen::Isometry2d map_from_base =
      Eigen::Translation2d(base->pose.x(), base->pose.y()) * Eigen::Rotation2Dd(base->pose.yaw_rad());
  const Eigen::Isometry2d map_from_door =
      map_from_base * state.ComputeOdomFromBase().inverse() * doorway_->odom_from_door;
  const Eigen::Vector2d lever = map_from_door.translation() - map_from_base.translation();
  const Eigen::Matrix<double, 2, 3> jacobian{{1, 0, -lever.y()}, {0, 1, lever.x()}};
  const double sigma_m = std::sqrt((jacobian * base->covariance * jacobian.transpose()).trace());
  if (sigma_m > options_.max_position_sigma_m) {
    return FailedPrecondition(absl::StrFormat(
        "the door's position is uncertain by %.2f m; expected at most %.2f m, so add views of this lobby with poses",
        sigma_m, options_.max_position_sigma_m));
  }
  return Measurement{location.candidates(0).level(), map_from_door, doorway_->width_m, sigma_m};
}

void MeasureDoorTask::CombineMeasurements() {
  if (std::ssize(measurements_) < options_.min_measurement_count) {
    return Abort(absl::StrCat(measurements_.size(), " of ", observation_count_, " frames gave a pose; in the others, ",
                              failure_reason_));
  }
  const Measurement& first = measurements_.front();
  const auto count = static_cast<double>(measurements_.size());
  Eigen::Vector2d position = Eigen::Vector2d::Zero();
  Eigen::Vector2d direction = Eigen::Vector2d::Zero();
  double width_m = 0;
  double sigma_m = 0;  // Frames from one position share their errors, so averaging does not reduce it.
  for (const Measurement& measurement : measurements_) {
    const double distance_m = (measurement.map_from_door.translation() - first.map_from_door.translation()).norm();
    if (measurement.level != first.level || distance_m > options_.max_disagreement_m)
      return Abort(absl::StrFormat("two measurements disagree: on levels '%s' and '%s', and %.2f m apart", first.level,
                                   measurement.level, distance_m));
    position += measurement.map_from_door.translation() / count;
    direction += measurement.map_from_door.linear().col(0);
    width_m += measurement.width_m / count;
    sigma_m += measurement.position_sigma_m / count;
  }
  v1::CarDoor& door = *result_.mutable_door();
  door.set_level(first.level);
  door.mutable_pose()->set_x(position.x());
  door.mutable_pose()->set_y(position.y());
  door.mutable_pose()->set_yaw_rad(std::atan2(direction.y(), direction.x()));
  door.set_width_m(width_m);
  result_.set_position_sigma_m(sigma_m);
}

}  // namespace bellhop::agent
