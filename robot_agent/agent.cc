#include "robot_agent/agent.h"

#include "common/geometry/conversions.h"
#include "robot_agent/tasks/ride_status.h"

namespace bellhop::agent {
namespace {

// StateEstimator reports these before any other fault.
bool IsNavigationFault(SensorFault fault) {
  return fault == SensorFault::kLaserStale || fault == SensorFault::kOdometryStale ||
         fault == SensorFault::kOdometryStuck;
}

}  // namespace

Agent::Agent(Config config, Hardware& hardware, ServerLinks links, RobotModel model, v1::Camera camera,
             std::unique_ptr<DecisionLog> decision_log)
    : config_(std::move(config)),
      hardware_(hardware),
      links_(std::move(links)),
      model_(std::move(model)),
      camera_(std::move(camera)),
      decision_log_(std::move(decision_log)) {
  for (const v1::TaskRecord& record : decision_log_->ListTasks()) {
    if (record.has_ride()) *status_.mutable_ride() = ConvertToRideStatus(record);
  }
  if (links_.replica_status == nullptr) return;
  replica_monitor_.emplace(*links_.replica_status, config_.map);
  state_.replica_status = FailedPrecondition(replica_monitor_->state().fault());
}

absl::StatusOr<std::unique_ptr<Agent>> Agent::Create(const Config& config, Hardware& hardware, ServerLinks links) {
  ASSIGN_OR_RETURN(const Description description, hardware.Describe());
  ASSIGN_OR_RETURN(RobotModel model, RobotModel::Create(description, config.robot_model));
  return Create(config, hardware, std::move(links), std::move(model));
}

absl::StatusOr<std::unique_ptr<Agent>> Agent::Create(const Config& config, Hardware& hardware, ServerLinks links,
                                                     RobotModel model) {
  ASSIGN_OR_RETURN(auto decision_log, PrefixError("log_folder", DecisionLog::Open(config.log_directory)));
  v1::Camera camera = model.camera();
  return std::unique_ptr<Agent>(
      new Agent(config, hardware, std::move(links), std::move(model), std::move(camera), std::move(decision_log)));
}

absl::Status Agent::Step() {
  std::unique_lock lock(mutex_);
  const Commands commands = std::exchange(commands_, {});
  lock.unlock();
  const absl::StatusOr<Readings> readings = hardware_.Cycle(commands);
  lock.lock();
  absl::Status status =
      readings.ok() ? state_estimator_.Update(*readings, commands, is_stroking_, state_) : readings.status();
  if (!status.ok()) {
    status_.set_fault(status.message());
    frame_send_time_s_ = -INFINITY;
    if (task_ != nullptr) AbortTask(std::string(status.message()));
    return status;
  }
  if (!readings->halt.empty() && task_ != nullptr && task_->RequiresMotion()) AbortTask(readings->halt);
  if (commands.capture && readings->image) SendFrame(*readings);
  ReceiveFrameResponse();
  state_.lease_response = lease_sender_.Update(state_.time_s);
  UpdateReplicaState();
  ApplyTaskOutput(StepTask());
  ReportLocation();
  motion_fault_ = readings->halt.empty() && config_.enable_motion ? ToString(state_.sensor_fault) : readings->halt;
  return absl::OkStatus();
}

void Agent::SendFrame(const Readings& readings) {
  pending_observation_ = state_estimator_.CreateObservation(readings, state_);
  if (!pending_observation_) return status_.set_fault("the camera's images are stale");
  frame_send_time_s_ = state_.time_s;
  v1::StreamFramesRequest frame = frame_request_;
  frame.set_robot(config_.robot);
  frame.set_task(task_ != nullptr ? task_->name() : "idle");
  frame.set_capture_time_s(pending_observation_->time_s);
  *frame.mutable_image() = sent_image_ = readings.image->value;
  *frame.mutable_camera() = camera_;
  const Eigen::Isometry3d& odom_from_base = pending_observation_->odom_from_base;
  if (state_estimator_.HasOdometry()) {
    frame.mutable_odometry()->set_x(odom_from_base(0, 3));
    frame.mutable_odometry()->set_y(odom_from_base(1, 3));
    frame.mutable_odometry()->set_yaw_rad(std::atan2(odom_from_base(1, 0), odom_from_base(0, 0)));
  }
  if (pending_observation_->has_camera_pose)
    *frame.mutable_base_from_camera() = ToProto(odom_from_base.inverse() * pending_observation_->odom_from_camera);
  if (frame.has_parse_panel() && pending_observation_->has_camera_pose) {
    *frame.mutable_parse_panel()->mutable_gravity() =
        ToProto(Eigen::Vector3d(-pending_observation_->odom_from_camera.linear().row(2)));
  }
  if (frame.has_parse_panel() && readings.depth) {
    *frame.mutable_parse_panel()->mutable_range()->mutable_depth() = *readings.depth;
  } else if (frame.has_parse_panel() && !state_estimator_.raw_scan().ranges_m().empty()) {
    v1::LaserScan& scan = *frame.mutable_parse_panel()->mutable_range()->mutable_scan() = state_estimator_.raw_scan();
    *scan.mutable_camera_from_laser() =
        ToProto(pending_observation_->odom_from_camera.inverse() * state_.scan.odom_from_laser);
  }
  frame_router_.SendRequest(std::move(frame), state_.time_s);
}

void Agent::ReceiveFrameResponse() {
  constexpr double kResponseTimeoutS = 1.8;
  state_.observation.reset();
  const auto response = frame_router_.TakeResponse(state_.time_s);
  if (!pending_observation_) return;
  if (!response) {
    if (state_.time_s - frame_send_time_s_ > kResponseTimeoutS) frame_router_.CancelRequest();
    return;
  }
  std::optional<Observation> observation = std::exchange(pending_observation_, std::nullopt);
  const absl::Status& status = response->status();
  const bool is_unreachable = absl::IsUnavailable(status) || absl::IsCancelled(status);
  status_.set_fault(absl::IsCancelled(status) ? "the server does not respond" : status.message());
  if (!status.ok()) {
    frame_pacer_.ResetStationaryState();
    const bool is_retryable = is_unreachable || absl::IsResourceExhausted(status);
    // INVALID_ARGUMENT may be due to one corrupt image.
    const bool is_tolerated = absl::IsInvalidArgument(status) && malformed_frames_.FilterStatus(status).ok();
    if (!is_retryable && !is_tolerated && task_ != nullptr && frame_task_id_ == task_id_)
      CancelRunningTask(absl::StrCat("server error: ", status.message()));
    return;
  }
  malformed_frames_ = {};
  if ((*response)->capture_time_s() != observation->time_s) return;
  observation->response = **response;
  frame_pacer_.RecordObservation(*observation, state_estimator_.HasOdometry());
  if (const v1::LocalizeResponse& location = observation->response.localize();
      location.outcome() == v1::OUTCOME_LOCALIZED && !location.candidates().empty()) {
    status_.set_level(location.candidates(0).level());
    status_.set_place(location.candidates(0).place());
  }
  if (frame_task_id_ == task_id_) state_.observation = std::move(observation);
}

void Agent::UpdateReplicaState() {
  if (!replica_monitor_ || !replica_monitor_->Update(state_.time_s)) return;
  const v1::ReplicaState& replica = replica_monitor_->state();
  state_.replica_status = replica.usable() ? absl::OkStatus() : FailedPrecondition(replica.fault());
  state_.replica_lifts = replica_monitor_->lifts();
  // A stationary robot sends few frames, so the replica is the first to notice that the server is gone or back.
  if (replica.usable() && (replica.stale_s() == 0) == frame_router_.is_replica_active())
    frame_pacer_.ResetStationaryState();
}

// While no task runs, requests Localize at idle_rate_hz, or less often if frame_pacer_ says so.
TaskOutput Agent::StepTask() {
  constexpr double kCaptureLatencyS = 1.5 * Hardware::kPeriodS;
  TaskOutput output;
  if (task_ != nullptr) {
    task_->AddInferredObstacles(state_);
    output = task_->Step(state_);
    NoteFaults();
    LogDecision(output.log_message, state_.observation);
  } else if (!config_.map.empty() && state_.time_s - frame_send_time_s_ + kCaptureLatencyS >=
                                         frame_pacer_.GetFrameInterval(state_, 1 / config_.idle_rate_hz)) {
    output.frame_request.mutable_localize()->set_map(config_.map);
  }
  return output;
}

void Agent::ApplyTaskOutput(TaskOutput output) {
  constexpr double kFrameRetryIntervalS = 0.2;
  if (output.lease_request) lease_sender_.SendRequest(*std::move(output.lease_request), state_.time_s);
  if (output.is_done) {
    EndTask();
    commands_.map_pose = output.commands.map_pose;
    commands_.map_pose_covariance = output.commands.map_pose_covariance;
    return;
  }
  if (config_.enable_motion) commands_ = output.commands;
  is_stroking_ = output.is_stroking;
  const bool needs_frame = output.frame_request.has_localize() || output.frame_request.has_parse_panel();
  commands_.capture = needs_frame && !pending_observation_ &&
                      (status_.fault().empty() || state_.time_s - frame_send_time_s_ > kFrameRetryIntervalS);
  if (commands_.capture) {
    frame_request_ = std::move(output.frame_request);
    frame_task_id_ = task_id_;
  }
  const SensorFault fault = state_.sensor_fault;
  if (output.is_clearing_doorway && commands_.joints.empty() && !IsNavigationFault(fault))
    state_.sensor_fault = SensorFault::kNone;
  state_.halt_reason = safety_filter_.FilterCommands(state_, commands_);
  state_.sensor_fault = fault;
}

// Frames of a task are not reported: those of a ride show lobbies that the robot does not enter.
void Agent::ReportLocation() {
  if (frame_task_id_ == 0 && state_.observation) {
    const v1::LocalizeResponse& location = state_.observation->response.localize();
    if (location.outcome() == v1::OUTCOME_LOCALIZED && !location.candidates().empty()) {
      level_tracker_.AddLocalizedFrame(location.candidates(0).level());
      if (location.candidates(0).level() == level_tracker_.level())
        commands_.pose_estimate = EstimateBaseMapPose(*state_.observation, state_);
    }
  }
  commands_.level = level_tracker_.TakeChange();
}

void Agent::NoteFaults() {
  using enum DecisionNotes::Subject;
  notes_.SetFault(kFrames, status_.fault(), state_.time_s);
  notes_.SetFault(kReplica, frame_router_.is_replica_active() ? "the replica answers in place of the server" : "",
                  state_.time_s);
  if (task_->RequiresMotion()) notes_.SetFault(kSensors, ToString(state_.sensor_fault), state_.time_s);
  if (!state_.lease_response) return;
  const absl::Status& status = state_.lease_response->status();
  notes_.SetFault(kLeases, status.ok() ? "" : absl::StrCat("a lease request failed: ", status.message()),
                  state_.time_s);
}

void Agent::LogDecision(const std::string& message, const std::optional<Observation>& observation) {
  const std::string note = notes_.ComposeNote(message, task_->TakeTransitions());
  if (note.empty()) return;
  v1::Decision decision;
  decision.set_time_s(state_.time_s - task_start_time_s_);
  decision.set_state(task_->GetStateName());
  decision.set_note(note);
  if (observation) {
    *decision.mutable_image() = sent_image_;
    *decision.mutable_answer() = observation->response;
  }
  decision_log_->AddDecision(std::move(decision));
}

void Agent::CancelRunningTask(const std::string& reason) {
  if (!task_->RequestCancel(reason)) AbortTask(reason);
}

void Agent::AbortTask(const std::string& reason) {
  task_->Abort(reason);
  LogDecision(reason, std::nullopt);
  EndTask();
}

void Agent::EndTask() {
  const std::shared_ptr<Task> task = std::exchange(task_, nullptr);
  const v1::TaskRecord record = task->GetRecord();
  decision_log_->EndTask(record);
  lease_sender_.EndTask(task->GetPendingRelease());
  if (const std::optional<v1::RideStatus> ride = task->GetRideStatus()) {
    *status_.mutable_ride() = *ride;
    status_.mutable_ride()->set_task_id(task_id_);
    // A robot that entered a car is no longer where it was last localized.
    if (!ride->car().empty() || ride->phase() != v1::RIDE_PHASE_NOT_BOARDED) {
      status_.set_level(ride->level());
      status_.clear_place();
      if (!ride->level().empty()) level_tracker_.ConfirmLevel(ride->level());
    }
  }
  if (const v1::LocalizeResponse& location = record.relocalize_response().answer();
      location.outcome() == v1::OUTCOME_LOCALIZED && !location.candidates().empty())
    level_tracker_.ConfirmLevel(location.candidates(0).level());
  frame_pacer_.ResetStationaryState();
  task_id_ = 0;
  commands_ = {};
  is_stroking_ = false;
}

absl::StatusOr<int64_t> Agent::StartTask(std::shared_ptr<Task> task) {
  const std::scoped_lock lock(mutex_);
  if (task_ != nullptr)
    return FailedPrecondition("the robot is busy with '", task_->name(), "'; wait for it, or call Stop");
  if (task->RequiresMotion() && !config_.enable_motion)
    return FailedPrecondition(
        "enable_motion is false; set `enable_motion: true` in the configuration, or use a dry run");
  task_ = std::move(task);
  task_start_time_s_ = state_.time_s;
  notes_ = {};
  state_estimator_.ResetOdometryWatchdog();
  return task_id_ = decision_log_->BeginTask(task_->GetRecord());
}

bool Agent::IsTaskRunning(int64_t task_id) {
  const std::scoped_lock lock(mutex_);
  return task_id_ == task_id;
}

void Agent::StopTask(const std::string& reason, std::optional<int64_t> task_id) {
  const std::scoped_lock lock(mutex_);
  if (task_ != nullptr && task_id.value_or(task_id_) == task_id_) AbortTask(reason);
}

void Agent::CancelTask(int64_t task_id) {
  const std::scoped_lock lock(mutex_);
  if (task_ != nullptr && task_id == task_id_) CancelRunningTask("the task was cancelled");
}

void Agent::ResumeIdleFrames() {
  const std::scoped_lock lock(mutex_);
  frame_pacer_.ResetStationaryState();
}

v1::WatchStatusResponse Agent::GetStatus() {
  const std::scoped_lock lock(mutex_);
  v1::WatchStatusResponse status = status_;
  if (!motion_fault_.empty()) status.set_fault(motion_fault_);
  if (const std::optional<v1::RideStatus> ride = task_ != nullptr ? task_->GetRideStatus() : std::nullopt) {
    *status.mutable_ride() = *ride;
    status.mutable_ride()->set_task_id(task_id_);
  } else if (status.has_ride()) {
    status.mutable_ride()->set_holds_lease(status.ride().phase() == v1::RIDE_PHASE_STRANDED ||
                                           lease_sender_.HasPendingRelease());
  }
  status.set_robot(config_.robot);
  status.set_server_connected(frame_router_.is_server_connected());
  if (replica_monitor_) {
    *status.mutable_replica() = replica_monitor_->state();
    status.mutable_replica()->set_answering(frame_router_.is_replica_active());
  }
  status.set_task(task_ != nullptr ? task_->name() : "idle");
  status.set_state(task_ != nullptr ? task_->GetStateName() : "");
  return status;
}

}  // namespace bellhop::agent
