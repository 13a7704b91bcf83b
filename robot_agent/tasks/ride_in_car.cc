// The states of RideTask inside the car.
#include "common/lifts/bank.h"
#include "robot_agent/lift/ride_viewpoints.h"
#include "robot_agent/tasks/ride_task.h"

namespace bellhop::agent {
namespace {

constexpr const char* kExitRequest = "Excuse me, I am getting out here.";

// Returns the car `name` of `bank`. If that is unknown, returns a car without a name that has the doors of all.
v1::Car FindOccupiedCar(const v1::Lift& bank, const std::string& name) {
  if (const v1::Car* car = bank.cars_size() == 1 ? &bank.cars(0) : FindCar(bank, name)) return *car;
  v1::Car unknown;
  for (const v1::Car& car : bank.cars()) unknown.mutable_doors()->MergeFrom(car.doors());
  return unknown;
}

bool HasPanelObservation(const RobotState& state) {
  return state.observation && state.observation->response.has_parse_panel();
}

}  // namespace

// Starts a trip for a robot that is in a car already, or in its doorway.
void RideTask::ResumeInCar(const RobotState& state) {
  const v1::Car car = FindOccupiedCar(bank_, lease_.granted_car());
  if (const absl::Status status = CheckCarServesRide(bank_, car, "", request_.level()); !status.ok())
    return Abort(std::string(status.message()));
  const std::optional<Doorway> surrounding =
      FindSurroundingDoorway(state, MakeFootprint(model_).circumscribed_radius_m());
  absl::StatusOr<Doorway> doorway = surrounding ? *surrounding : FindCarDoorway(state);
  if (state.HasSensorFault()) doorway = FailedPrecondition(ToString(state.sensor_fault));
  const absl::Status status = doorway.ok() ? crossing_.CheckDoorWidth(*doorway) : doorway.status();
  if (!status.ok()) {
    if (machine_.HasTimedOut()) EndImmediately(RideEvent::kTimeout, std::string(status.message()));
    return;
  }
  trip_.emplace(bank_, car, crossing_.CreateTracker(*doorway), "", request_.level(), state.time_s, options_);
  result_.set_car(car.name());
  if (trip_->doors().IsRobotInside(state.position()))
    return StartSelecting(RideEvent::kDoorsLocated, state, "located the car's door");
  failure_reason_ = "the robot was in the doorway";
  is_in_car_ = std::cos(doorway->GetInwardYaw() - state.odometry.yaw_rad()) < 0;
  if (is_in_car_) return EnterState(RideEvent::kDoorsLocated, ride::Retreating{}, failure_reason_);
  EnterState(RideEvent::kDoorsLocated, ride::Boarding{}, failure_reason_);
}

void RideTask::StepState(ride::Selecting& selecting, const RobotState& state, TaskOutput& output) {
  if (trip_->FindExitLevel() && model_.IsStowed(state.joints)) return StartChecking();
  if (HasPanelObservation(state)) trip_->floor().AddPanelObservation(*state.observation, std::nullopt);
  const bool has_just_started = selecting.press.state() == PressState::kStarting;
  if (!StepPress(selecting.press, state, output)) {
    if (has_just_started && trip_->doors().HasPassengers(legs_))
      speaker_.SayText("Excuse me, I need to reach the buttons.", state.time_s, output.commands);
    return;
  }
  if (const std::optional<PressTarget> button = selecting.press.activated_button()) {
    trip_->RegisterCall(*button, state.time_s);
    car_press_failure_count_ = 0;
    failure_reason_ = absl::StrCat("the car does not stop at level '", trip_->selected_level(), "'");
    return StartRiding(RideEvent::kButtonPressed, /*is_call_served=*/false, state,
                       absl::StrCat("button '", trip_->selected_label(), "' is selected"));
  }
  if (selecting.press.has_observation_timeout()) return StartSelecting(RideEvent::kPressFailed, state, failure_reason_);
  HandleSelectionFailure(state);
}

void RideTask::HandleSelectionFailure(const RobotState& state) {
  const bool has_passengers = trip_->MayHavePassengers(state.time_s);
  const int max_count =
      has_passengers ? options_.max_crowded_press_failure_count : options_.max_car_press_failure_count;
  // The count stays over its limit, so each fallback level has one attempt.
  if (++car_press_failure_count_ > max_count && !trip_->AbandonLevel(failure_reason_))
    return StartRiding(RideEvent::kPressFailed, /*is_call_served=*/false, state,
                       failure_reason_ + "; the robot waits for the door to open");
  if (has_passengers) return EnterState(RideEvent::kPressFailed, ride::Asking{}, failure_reason_);
  StartSelecting(RideEvent::kPressFailed, state, failure_reason_);
}

void RideTask::StepState(ride::Asking& /*asking*/, const RobotState& state, TaskOutput& output) {
  if (trip_->FindExitLevel()) return StartChecking();
  speaker_.SayText(absl::StrCat("Excuse me, I cannot reach the buttons. Please press ", trip_->selected_label(),
                                " for me, or make room."),
                   state.time_s, output.commands);
  if (machine_.HasTimedOut()) StartSelecting(RideEvent::kTimeout, state, "the robot asked the passengers for room");
}

void RideTask::StepState(ride::Riding& riding, const RobotState& state, TaskOutput& output) {
  const floor::FloorEstimator& floor = trip_->floor();
  const std::optional<double> open_time_s = trip_->doors().GetOpenTime();
  const bool is_open = open_time_s.has_value();
  if (HasPanelObservation(state) && state.observation->time_s > machine_.timer_start_s()) {
    trip_->AddPanelObservation(*state.observation);
    ++riding.view_frame_count;
    riding.display_frame_count += state.observation->response.parse_panel().has_display() ? 1 : 0;
    const bool is_polling = !floor.IsCarMoving().has_value() && riding.view_frame_count >= options_.view_frame_count;
    riding.next_frame_time_s = state.time_s + options_.frame_interval_s;
    riding.next_poll_time_s = is_polling ? state.time_s + options_.travel_frame_interval_s : 0;
    if (is_open && std::exchange(riding.logged_open_time_s, open_time_s) != open_time_s)
      SetReason("the door is open: " + floor.ToString());
  }
  if (trip_->FindExitLevel() || IsStopWorthChecking(state)) return StartChecking();

  if (!is_open) {
    const bool is_lamp_off = floor.IsCallLost() && trip_->GetClosedDuration(state.time_s) > options_.call_lost_delay_s;
    const bool is_idle = trip_->button() && trip_->IsCarIdle(state.time_s);
    if (is_idle) failure_reason_ = "the car does not move";
    if (riding.is_call_served) return StartSelecting(RideEvent::kCallLost, state, "the level must be selected again");
    if (is_lamp_off || is_idle)
      return StartSelecting(RideEvent::kCallLost, state,
                            is_idle ? failure_reason_ : "the button's lamp is off too early");
    if (machine_.HasTimedOut()) return StartSelecting(RideEvent::kTimeout, state, failure_reason_);
    if (floor.PredictStopProbability(request_.level()) > options_.certain_level_probability &&
        trip_->doors().HasPassengers(legs_))
      speaker_.SayText(kExitRequest, state.time_s, output.commands);
  }
  UpdateViewpoint(riding, state);
  // A robot that a passenger keeps from its viewpoint observes from where it is.
  const bool is_at_viewpoint =
      StepToGoal(riding.controller, state, output) || state.time_s - last_unblocked_time_s_ > options_.request_delay_s;
  if (is_at_viewpoint && state.time_s >= riding.next_frame_time_s &&
      (is_open || state.time_s >= riding.next_poll_time_s) && NeedsPanelFrame(riding))
    output.frame_request.mutable_parse_panel();
}

// Moves to the next view if the current one shows no display, and aside while passengers hold the door.
void RideTask::UpdateViewpoint(ride::Riding& riding, const RobotState& state) {
  const std::optional<double> open_time_s = trip_->doors().GetOpenTime();
  const bool must_yield = open_time_s && trip_->floor().IsExcluded(trip_->selected_level()) &&
                          state.time_s - std::max(*open_time_s, machine_.timer_start_s()) > options_.yield_delay_s &&
                          trip_->doors().HasPassengers(legs_) && !trip_->doors().exit().IsClosing();
  if (must_yield && !riding.is_yielding) {
    riding.is_yielding = true;
    trip_->doors().SelectOpenDoor();
    riding.controller.emplace(model_, state, PlanYieldingGoal(model_, state, trip_->doors()));
    return SetReason("the robot makes way for passengers");
  }
  const bool has_yielded = !open_time_s && std::exchange(riding.is_yielding, false);
  if (riding.is_yielding) return;
  if (riding.display_frame_count > 0 && !riding.controller) trip_->ConfirmView();
  const bool lacks_display = riding.view_frame_count >= options_.view_frame_count && riding.display_frame_count == 0;
  if (!has_yielded && !(lacks_display && !riding.controller && trip_->SearchNextView())) return;
  riding.view_frame_count = riding.display_frame_count = 0;
  riding.controller.emplace(model_, state, PlanViewpoint(state));
  SetReason("the robot observes from the view " + GetEnumName(trip_->view()));
}

bool RideTask::NeedsPanelFrame(const ride::Riding& riding) const {
  const floor::FloorEstimator& floor = trip_->floor();
  if (riding.is_yielding) return false;
  if (riding.view_frame_count < options_.view_frame_count) return true;
  if (!trip_->doors().GetOpenTime()) return !floor.IsCarMoving().has_value();
  const bool is_candidate =
      trip_->exit_policy() != ride::ExitPolicy::kDestination || !floor.IsExcluded(trip_->selected_level());
  return trip_->stop_frame_count() < (is_candidate ? options_.max_stop_frame_count : options_.min_stop_frame_count);
}

// Returns whether an image of the lobby could complete the evidence for leaving at this stop.
bool RideTask::IsStopWorthChecking(const RobotState& state) const {
  constexpr double kPanelTimeoutS = 2;  // From the opening, for a robot that gets no frames of the panel.
  const std::optional<double> open_time_s = trip_->doors().GetOpenTime();
  if (!open_time_s || open_time_s == checked_open_time_s_) return false;
  const floor::FloorEstimator& floor = trip_->floor();
  const double probability = trip_->exit_policy() == ride::ExitPolicy::kDestination
                                 ? floor.GetProbability(request_.level())
                                 : floor.GetEstimate().probability;
  const int frame_count = trip_->stop_frame_count();
  if (probability > options_.certain_level_probability && frame_count > options_.min_stop_frame_count &&
      floor.HasEvidence(floor::Source::kDisplay))
    return true;
  if (frame_count >= options_.max_stop_frame_count && !floor.IsExcluded(trip_->selected_level()) &&
      (probability > options_.likely_level_probability ||
       floor.GetEstimate().probability < options_.certain_level_probability))
    return true;
  return probability > options_.likely_level_probability &&
         state.time_s - std::max(*open_time_s, machine_.timer_start_s()) > kPanelTimeoutS;
}

bool RideTask::IsLobbyInView(const RobotState& state) const {
  const DoorTracker& door = trip_->doors().exit();
  const double camera_yaw_rad = ComputeYaw(model_.ComputeCameraPose(state.joints).linear().col(2).head<2>());
  const double view_angle_rad =
      WrapAngle(state.odometry.yaw_rad() + camera_yaw_rad - door.doorway().GetInwardYaw() - kPi);
  return std::abs(view_angle_rad) < ToRadians(options_.max_lobby_view_angle_deg) &&
         door.opening_width_m() > options_.min_lobby_view_opening * door.doorway().width_m;
}

void RideTask::StepState(ride::Checking& checking, const RobotState& state, TaskOutput& output) {
  floor::FloorEstimator& floor = trip_->floor();
  const DoorTracker& door = trip_->doors().exit();
  if (state.observation && state.observation->response.has_localize()) {
    floor.AddLobbyObservation(*state.observation);
    ++checking.frame_count;
    checking.next_frame_time_s = state.time_s + options_.lobby_frame_interval_s;
    SetReason(floor.ToString());
  }
  const std::optional<std::string> exit_level = trip_->FindExitLevel();
  const bool has_ended = door.IsClosed() || machine_.HasTimedOut();
  if (has_ended && checking.was_exit_allowed) {
    failure_reason_ =
        absl::StrCat("the robot could not leave in time", checking.blocker.empty() ? "" : ": ", checking.blocker);
    return StartRiding(door.IsClosed() ? RideEvent::kDoorClosed : RideEvent::kTimeout, /*is_call_served=*/true, state,
                       failure_reason_);
  }
  const bool is_excluded = trip_->exit_policy() == ride::ExitPolicy::kDestination && floor.IsExcluded(request_.level());
  if (has_ended || (!exit_level && (is_excluded || checking.frame_count >= options_.max_lobby_frame_count))) {
    const bool is_call_served = floor.GetProbability(trip_->selected_level()) > options_.likely_level_probability;
    const std::string message = "the level is unconfirmed: " + floor.ToString();
    if (is_call_served) {
      trip_->AddUnconfirmedStop(checking.was_observed);
      failure_reason_ = message;
    }
    return StartRiding(RideEvent::kArrivalUnconfirmed, is_call_served, state, message);
  }
  checking.was_exit_allowed = exit_level.has_value();

  const bool is_at_door =
      checking.controller.Step(model_, crossing_, door, /*is_yielding=*/false, state, output.commands);
  const CrossingBlocker blocker = crossing_.CheckCrossing(door, Side::kLobby, state);
  if (exit_level && blocker == CrossingBlocker::kNone &&
      (is_at_door || crossing_.IsAligned(door, Side::kLobby, state))) {
    trip_->BeginExit(*exit_level);
    return EnterState(RideEvent::kArrivalConfirmed, ride::Leaving{}, trip_->DescribeEvidence());
  }
  if (state.IsHalted() || (is_at_door && !door.IsClosing()))
    checking.blocker = state.IsHalted() ? DescribeHalt(state) : DescribeBlocker(blocker, state);
  if (trip_->doors().HasPassengers(legs_) || (blocker == CrossingBlocker::kNoRoom && !legs_.empty()))
    speaker_.SayText(kExitRequest, state.time_s, output.commands);
  if (!exit_level && state.time_s >= checking.next_frame_time_s && IsLobbyInView(state))
    output.frame_request.mutable_localize()->set_map(map_);
}

BaseGoal RideTask::PlanViewpoint(const RobotState& state) const {
  constexpr double kDefaultDisplayHeightM = 2.1;
  constexpr double kMaxHeightOffsetM = 0.22;
  const CarDoors& doors = trip_->doors();
  const BaseGoal threshold = crossing_.ComputeThresholdGoal(doors.exit(), Side::kCar, state, kDefaultCameraHeightM);
  const double display_height_m =
      trip_->car().has_display_height_m() ? trip_->car().display_height_m() : kDefaultDisplayHeightM;
  if (!trip_->button() || trip_->view() == ride::CarView::kAboveDoor)
    return PlanDoorDisplayGoal(model_, state, doors, threshold, display_height_m);
  PressTarget target = *trip_->button();
  if (trip_->view() == ride::CarView::kAbovePanel) target.point.z() = display_height_m;
  // The camera looks between the button and a display that may be above it.
  const double height_offset_m =
      trip_->IsDisplayAboveDoor() ? 0 : std::clamp((display_height_m - target.point.z()) / 2, 0.0, kMaxHeightOffsetM);
  return PlanPanelMonitoringGoal(model_, state, doors, threshold, target, target.point.z() + height_offset_m);
}

void RideTask::StartSelecting(RideEvent event, const RobotState& state, std::string message) {
  PanelSearchOptions search{.is_position_allowed = [this](const Eigen::Vector2d& position) {
    return trip_->doors().IsRobotInside(position);
  }};
  search.viewpoints = trip_->button() ? std::vector{ComputePressGoal(model_, *trip_->button())}
                                      : PlanCarPanelViewpoints(model_, state, trip_->doors().entrance().doorway());
  EnterState(event,
             ride::Selecting{PressTask(model_, map_, MakePressRequest(trip_->selected_label(), trip_->car().name()),
                                       {.search = std::move(search), .confirm_lamp = false})},
             std::move(message));
}

void RideTask::StartRiding(RideEvent event, bool is_call_served, const RobotState& state, std::string message) {
  EnterState(event, ride::Riding{BaseGoalController(model_, state, PlanViewpoint(state)), is_call_served},
             std::move(message));
}

void RideTask::StartChecking() {
  trip_->doors().SelectOpenDoor();
  checked_open_time_s_ = trip_->doors().GetOpenTime();
  EnterState(RideEvent::kArrivalIndicated,
             ride::Checking{DoorApproachController(Side::kCar, kDefaultCameraHeightM),
                            trip_->stop_frame_count() >= options_.min_stop_frame_count},
             trip_->floor().ToString());
}

}  // namespace bellhop::agent
