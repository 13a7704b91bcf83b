#include "robot_agent/tasks/ride_task.h"

#include "robot_agent/tasks/ride_status.h"

namespace bellhop::agent {

v1::PressRequest MakePressRequest(const std::string& label, const std::string& car_name) {
  v1::PressRequest request;
  request.set_label(label);
  request.set_lift(car_name);
  return request;
}

RideTask::RideTask(const RobotModel& model, const LeaseHolder& holder, v1::RideRequest request,
                   const RideOptions& options)
    : model_(model),
      map_(holder.map),
      request_(std::move(request)),
      options_(options),
      lease_(holder, request_.lift(), request_.level()),
      crossing_(model),
      level_(request_.from_car() ? "" : request_.from_level()),
      is_in_car_(request_.from_car()) {}

v1::TaskRecord RideTask::GetRecord() const {
  v1::TaskRecord record;
  *record.mutable_ride() = request_;
  *record.mutable_ride_response() = result_;
  return record;
}

v1::RidePhase RideTask::GetPhase() const {
  switch (state()) {
    case RideState::kLeasing:
    case RideState::kLocating:
      return is_in_car_ ? v1::RIDE_PHASE_RIDING : v1::RIDE_PHASE_QUEUED;
    case RideState::kCalling:
      return v1::RIDE_PHASE_CALLING;
    case RideState::kWaiting:
    case RideState::kApproaching:
      return v1::RIDE_PHASE_WAITING;
    case RideState::kBoarding:
      return v1::RIDE_PHASE_BOARDING;
    case RideState::kSelecting:
    case RideState::kAsking:
    case RideState::kRiding:
    case RideState::kChecking:
      return v1::RIDE_PHASE_RIDING;
    case RideState::kRetreating:
      return is_in_car_ ? v1::RIDE_PHASE_LEAVING : v1::RIDE_PHASE_BOARDING;
    case RideState::kLeaving:
    case RideState::kVerifying:
    case RideState::kReleasing:
      return v1::RIDE_PHASE_LEAVING;
    case RideState::kDone:
      break;
  }
  return ConvertToRideStatus(GetRecord()).phase();
}

std::optional<v1::RideStatus> RideTask::GetRideStatus() const {
  v1::RideStatus status = ConvertToRideStatus(GetRecord());
  status.set_phase(GetPhase());
  if (!machine_.IsDone()) {
    status.set_reason(reason_);
    status.clear_level();
  }
  status.set_cancel_requested(cancel_reason_.has_value());
  status.set_holds_lease(lease_.MayHoldLease());
  return status;
}

// Returns the status for a lease request. That of the release has the final phase.
v1::RideStatus RideTask::GetReportedStatus() const {
  return lease_.requested_state() == v1::LEASE_STATE_LEFT ? ConvertToRideStatus(GetRecord()) : *GetRideStatus();
}

std::optional<v1::UpdateLeaseRequest> RideTask::GetPendingRelease() const {
  if (lease_.requested_state() != v1::LEASE_STATE_LEFT || !lease_.MayHoldLease()) return std::nullopt;
  v1::UpdateLeaseRequest request = lease_.request();
  *request.mutable_ride() = GetReportedStatus();
  return request;
}

bool RideTask::RequestCancel(const std::string& reason) {
  if (!cancel_reason_) cancel_reason_ = reason;
  return true;
}

void RideTask::AddInferredObstacles(RobotState& state) {
  if (std::exchange(scan_time_s_, state.scan.time_s) == state.scan.time_s) return;
  std::vector<Doorway> doorways;
  if (hall_.lobby) {
    for (const Lobby::Door& door : hall_.lobby->doors()) doorways.push_back(door.tracker.doorway());
  }
  if (trip_) {
    for (const DoorTracker& door : trip_->doors().trackers()) doorways.push_back(door.doorway());
  }
  legs_ = doorways.empty() ? std::vector<Eigen::Vector2d>() : FindLegs(state.scan, doorways);
  SetBodyOutlines(MakeFootprint(model_), legs_, state);
}

TaskOutput RideTask::Step(const RobotState& state) {
  TaskOutput output;
  machine_.SetTime(state.time_s);
  lease_.ReceiveResponse(state);
  UpdatePerception(state);
  CheckDeadlines(state);
  machine_.VisitState([&](auto& data) { StepState(data, state, output); });
  AskToPass(state, output);
  output.lease_request = lease_.TakeRequest(state.time_s);
  if (output.lease_request) *output.lease_request->mutable_ride() = GetReportedStatus();
  output.frame_request.set_forget_place(true);  // Place tracking is invalid, because the car moves between lobbies.
  output.is_done = machine_.IsDone();
  if (!log_message_.empty()) output.log_message = std::exchange(log_message_, "");
  if (output.is_done) output.log_message = result_.reason();
  return output;
}

void RideTask::UpdatePerception(const RobotState& state) {
  if (hall_.lobby && !is_in_car_) hall_.lobby->Update(state);
  if (!trip_) return;
  const ride::ExitPolicy previous_policy = trip_->exit_policy();
  if (cancel_reason_) trip_->RelaxExitPolicy(ride::ExitPolicy::kIdentifiedLevel, *cancel_reason_);
  trip_->Update(crossing_, state, legs_);
  if (trip_->exit_policy() != previous_policy) SetReason(trip_->abandon_reason() + "; the robot will leave the car");
}

// No deadline interrupts a crossing, and neither a deadline nor a cancellation interrupts the arm in a lobby.
void RideTask::CheckDeadlines(const RobotState& state) {
  const RideState current = machine_.state();
  const auto describe_timeout = [&] {
    return absl::StrCat("timed out while ", GetStateName(), ": ",
                        state.IsHalted() ? DescribeHalt(state) : failure_reason_);
  };
  if (current <= RideState::kApproaching && !is_in_car_) {
    if (current == RideState::kCalling && !model_.IsStowed(state.joints)) return;
    if (cancel_reason_) return FailInLobby(RideEvent::kCancelled, *cancel_reason_);
    if (state.time_s - hall_.start_time_s.value_or(state.time_s) > options_.max_lobby_time_s)
      FailInLobby(RideEvent::kDeadlineExceeded, describe_timeout());
  } else if (current >= RideState::kSelecting && current <= RideState::kChecking &&
             state.time_s - trip_->start_time_s() > options_.max_car_time_s &&
             (model_.IsStowed(state.joints) || state.HasSensorFault())) {
    EndImmediately(RideEvent::kDeadlineExceeded, describe_timeout());
  }
}

void RideTask::AskToPass(const RobotState& state, TaskOutput& output) {
  constexpr double kMaxPersonDistanceM = 1.5;
  const bool is_blocked = state.halt_reason == HaltReason::kObstacle || state.halt_reason == HaltReason::kArmCollision;
  const bool is_person_near = std::ranges::any_of(
      legs_, [&](const Eigen::Vector2d& leg) { return (leg - state.position()).norm() < kMaxPersonDistanceM; });
  if (!is_blocked) last_unblocked_time_s_ = state.time_s;
  if (is_person_near && state.time_s - last_unblocked_time_s_ > options_.request_delay_s)
    speaker_.SayText("Excuse me, please let me pass.", state.time_s, output.commands);
}

void RideTask::StepState(ride::Releasing& /*releasing*/, const RobotState& /*state*/, TaskOutput& /*output*/) {
  if (!lease_.MayHoldLease()) return machine_.FireEvent(RideEvent::kLeaseReleased, ride::Done{});
  if (machine_.HasTimedOut() || lease_.has_permanent_failure()) machine_.FireEvent(RideEvent::kTimeout, ride::Done{});
}

// Returns whether the robot is certainly clear of every car and doorway.
bool RideTask::IsInLobby() const {
  return !is_in_car_ && state() != RideState::kBoarding && state() != RideState::kRetreating;
}

// Steps `controller`, and resets it at its goal. Returns true from then on.
bool RideTask::StepToGoal(std::optional<BaseGoalController>& controller, const RobotState& state,
                          TaskOutput& output) const {
  if (controller && controller->Step(model_, state, output.commands)) controller.reset();
  return !controller;
}

// Steps the nested task `press`. Returns true once it is done.
bool RideTask::StepPress(PressTask& press, const RobotState& state, TaskOutput& output) {
  if (machine_.HasTimedOut() && (model_.IsStowed(state.joints) || state.HasSensorFault())) {
    press.Abort(absl::StrCat("timed out while ", press.GetStateName()));
  } else {
    output = press.Step(state);
  }
  for (TransitionRecord& record : press.TakeTransitions()) machine_.RecordNestedTransition(std::move(record));
  if (press.state() != PressState::kDone) return false;
  output = {};
  if (!press.activated_button())
    failure_reason_ = absl::StrCat("cannot press '", press.GetRecord().press().label(), "': ", press.result().reason());
  return true;
}

// Logs `reason` if it differs from the current one.
void RideTask::SetReason(std::string reason) {
  if (reason != reason_) log_message_ = reason_ = std::move(reason);
}

// Requires that the robot is in a lobby.
void RideTask::StartReleasing(RideEvent event, v1::RideResult result, std::string reason) {
  result_.set_result(result);
  result_.set_reason(reason);
  result_.set_level(level_);
  lease_.RequestRelease();
  EnterState(event, ride::Releasing{}, std::move(reason));
}

void RideTask::FailInLobby(RideEvent event, std::string reason) {
  const bool is_at_origin = repeat_ride_count_ == 0 || level_ == request_.from_level();
  StartReleasing(event, is_at_origin ? v1::RIDE_RESULT_OUTSIDE : v1::RIDE_RESULT_OTHER_LEVEL, std::move(reason));
}

// In a lobby, the lease is left to the agent to release. Elsewhere it is kept.
void RideTask::EndImmediately(RideEvent event, const std::string& reason) {
  if (const auto* verifying = std::get_if<ride::Verifying>(&machine_.data())) {
    cancel_reason_ = cancel_reason_.value_or(reason);
    FinishTrip(std::vector(verifying->localized_levels), {});
  } else if (!IsInLobby()) {
    result_.set_result(v1::RIDE_RESULT_INSIDE);
    result_.set_reason(reason);
  } else if (state() != RideState::kReleasing) {
    FailInLobby(RideEvent::kFailedInLobby, reason);
  }
  machine_.FireEvent(event, ride::Done{});
}

}  // namespace bellhop::agent
