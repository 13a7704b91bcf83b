// The states of RideTask that cross a doorway, and the check of the lobby after the exit.
#include "robot_agent/lift/ride_viewpoints.h"
#include "robot_agent/tasks/ride_task.h"

namespace bellhop::agent {
namespace {

// Returns the level that at least two of `levels` name, if all do.
std::optional<std::string> FindUnanimousLevel(const std::vector<std::string>& levels) {
  if (levels.size() < 2 || std::ranges::count(levels, levels[0]) != std::ssize(levels)) return std::nullopt;
  return levels[0];
}

}  // namespace

// Returns true once the robot is at `destination`. Enters kRetreating, and returns false, if the crossing fails.
bool RideTask::StepCrossing(const DoorTracker& door, Side destination, const RobotState& state, TaskOutput& output) {
  using Progress = DoorCrossingController::Progress;
  const bool is_waiting_for_sensor =
      state.HasSensorFault() && state.time_s - trip_->start_time_s() < options_.max_car_time_s;
  if (is_waiting_for_sensor || state.velocity.linear_m_s.norm() > options_.min_crossing_speed_m_s)
    machine_.RestartTimer(state.time_s);
  output.is_clearing_doorway = door.IsInDoorway(state.position());
  const Progress progress = crossing_.StepCrossing(door, destination, state, output.commands);
  if (progress == Progress::kComplete) {
    is_in_car_ = destination == Side::kCar;
    return true;
  }
  if (progress == Progress::kBlocked || machine_.HasTimedOut()) {
    output.commands = {};
    failure_reason_ =
        "the crossing was interrupted: " +
        (progress == Progress::kBlocked ? DescribeBlocker(crossing_.CheckCrossing(door, destination, state), state)
                                        : DescribeHalt(state));
    EnterState(progress == Progress::kBlocked ? RideEvent::kDoorwayBlocked : RideEvent::kTimeout, ride::Retreating{},
               failure_reason_);
  }
  return false;
}

void RideTask::StepState(ride::Boarding& /*boarding*/, const RobotState& state, TaskOutput& output) {
  if (!StepCrossing(trip_->doors().entrance(), Side::kCar, state, output)) return;
  hall_ = {};
  car_press_failure_count_ = 0;
  StartSelecting(RideEvent::kCrossingComplete, state, "the robot is in the car");
}

void RideTask::StepState(ride::Leaving& /*leaving*/, const RobotState& state, TaskOutput& output) {
  const DoorTracker& door = trip_->doors().exit();
  if (!StepCrossing(door, Side::kLobby, state, output)) return;
  EnterState(RideEvent::kCrossingComplete,
             ride::Verifying{BaseGoalController(model_, state, PlanLobbyExitGoal(model_, state, door.doorway()))},
             "the robot has left the car");
}

void RideTask::StepState(ride::Retreating& retreating, const RobotState& state, TaskOutput& output) {
  using Progress = DoorCrossingController::Progress;
  const DoorTracker& door = is_in_car_ ? trip_->doors().exit() : trip_->doors().entrance();
  const Side origin = is_in_car_ ? Side::kCar : Side::kLobby;
  // A robot that has stopped before the doorway is ready for another attempt where it is.
  const bool is_clear = door.IsOnSide(origin, state.position());
  if (is_clear && !state.velocity.IsZero() && !retreating.has_started) return;
  const Progress progress = is_clear && !retreating.has_started
                                ? Progress::kComplete
                                : crossing_.StepRetreat(door, origin, state, retreating.half_turn, output.commands);
  retreating.has_started = true;
  output.is_clearing_doorway = door.IsInDoorway(state.position());
  if (progress == Progress::kInProgress) {
    if (machine_.HasTimedOut())
      EndImmediately(RideEvent::kTimeout, "timed out while retreating: " + DescribeHalt(state));
    return;
  }
  if (progress == Progress::kBlocked) {
    if (state.time_s - trip_->start_time_s() > options_.max_car_time_s)
      return EndImmediately(RideEvent::kDeadlineExceeded, "timed out in the doorway: " + DescribeHalt(state));
    constexpr const char* kMessage = "the robot cannot retreat, and the way ahead is clear";
    if (is_in_car_) return EnterState(RideEvent::kDoorwayClear, ride::Leaving{}, kMessage);
    return EnterState(RideEvent::kDoorwayClear, ride::Boarding{}, kMessage);
  }
  if (is_in_car_) {
    trip_->CancelExit();
    return StartRiding(RideEvent::kRetreatComplete, /*is_call_served=*/true, state, failure_reason_);
  }
  // A ride that began in the doorway has only inferred which side the lobby is on.
  if (!hall_.lobby) return EndImmediately(RideEvent::kAborted, failure_reason_ + ", and it has backed out");
  trip_.reset();
  result_.clear_car();
  StartWaiting(RideEvent::kRetreatComplete, failure_reason_);
}

// One frame that agrees ends the check. Otherwise the robot takes more, from the positions on its way out.
void RideTask::StepState(ride::Verifying& verifying, const RobotState& state, TaskOutput& output) {
  constexpr int kMinFrameCount = 2;
  std::vector<std::string>& levels = verifying.localized_levels;
  if (state.observation && state.observation->response.has_localize() &&
      state.observation->time_s > machine_.timer_start_s()) {
    const v1::LocalizeResponse& response = state.observation->response.localize();
    trip_->floor().AddLobbyObservation(*state.observation);
    if (response.outcome() == v1::OUTCOME_LOCALIZED && !response.candidates().empty())
      levels.push_back(response.candidates(0).level());
    ++verifying.frame_count;
    verifying.next_frame_time_s = state.time_s + options_.verification_frame_interval_s;
  }
  const bool is_in_doubt =
      !trip_->is_exit_confirmed() || std::ranges::count(levels, trip_->exit_level()) < std::ssize(levels);
  const bool needs_frame = is_in_doubt ? verifying.frame_count < options_.max_lobby_frame_count
                                       : verifying.frame_count < kMinFrameCount && levels.empty();
  const bool is_clear_of_door = StepToGoal(verifying.controller, state, output);
  if ((is_clear_of_door && !needs_frame) || machine_.HasTimedOut()) {
    output.commands = {};
    return FinishTrip(std::vector(levels), state);
  }
  if (needs_frame && state.time_s >= verifying.next_frame_time_s)
    output.frame_request.mutable_localize()->set_map(map_);
}

// Decides which level the robot is on, and ends the ride or repeats it. `state` is used only to repeat it.
void RideTask::FinishTrip(const std::vector<std::string>& localized_levels, const RobotState& state) {
  const ride::Trip trip = *std::exchange(trip_, std::nullopt);
  const floor::FloorEstimator& floor = trip.floor();
  const std::optional<std::string> lobby_level = FindUnanimousLevel(localized_levels);
  const bool is_contradicted = std::ranges::count(localized_levels, trip.exit_level()) < std::ssize(localized_levels);
  level_ = is_contradicted || trip.exit_level().empty() ? lobby_level.value_or(floor.FindIdentifiedLevel().value_or(""))
                                                        : trip.exit_level();
  if (level_ == request_.level() && (trip.is_exit_confirmed() || floor.IsConfirmed(level_))) {
    lease_.AddHeightMeasurements(floor.ListHeightMeasurements());
    return StartReleasing(RideEvent::kLobbyChecked, v1::RIDE_RESULT_ARRIVED, trip.DescribeEvidence());
  }
  std::string location = level_.empty() ? "a level that it cannot identify" : absl::StrCat("level '", level_, "'");
  if (level_ == request_.level()) {
    location = absl::StrCat("what is probably ", location, ", but it cannot confirm that");
    level_.clear();
  }
  const std::string cause =
      trip.is_exit_confirmed() ? "the lobby contradicts the level at which the robot left" : trip.abandon_reason();
  const std::string reason = absl::StrCat(cause, "; the robot is on ", location);
  if (trip.is_exit_confirmed() && !level_.empty() && !cancel_reason_ &&
      repeat_ride_count_++ < options_.max_repeat_ride_count) {
    const Doorway& doorway = trip.doors().exit().doorway();
    const BaseGoal goal{state.position(), doorway.GetInwardYaw(), kDefaultCameraHeightM};
    return EnterState(RideEvent::kWrongLevel, ride::Leasing{BaseGoalController(model_, state, goal)}, reason);
  }
  const bool is_at_origin = !level_.empty() && level_ == request_.from_level() && !request_.from_car();
  StartReleasing(RideEvent::kLobbyChecked, is_at_origin ? v1::RIDE_RESULT_OUTSIDE : v1::RIDE_RESULT_OTHER_LEVEL,
                 reason);
}

}  // namespace bellhop::agent
