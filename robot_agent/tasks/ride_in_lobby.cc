// The states of RideTask from the request for a lease to the start of boarding.
#include "common/geometry/conversions.h"
#include "common/lifts/bank.h"
#include "robot_agent/planning/camera_pointing.h"
#include "robot_agent/state/map_pose.h"
#include "robot_agent/tasks/ride_task.h"

namespace bellhop::agent {
namespace {

// Returns the first error of `statuses` if all are errors.
absl::Status RequireAnyOk(const std::vector<absl::Status>& statuses) {
  return std::ranges::any_of(statuses, &absl::Status::ok) ? absl::OkStatus() : statuses.at(0);
}

bool IsLocalizedLobby(const std::optional<Observation>& observation) {
  return observation && observation->response.localize().outcome() == v1::OUTCOME_LOCALIZED &&
         !observation->response.localize().candidates().empty();
}

}  // namespace

absl::Status RideTask::CheckCar(const v1::Car& car, const RobotState& state) const {
  RETURN_IF_ERROR(CheckCarServesRide(bank_, car, level_, request_.level()));
  return CheckCarHasPerception(car, state.replica_status);
}

absl::Status RideTask::CheckDoor(const Lobby::Door& door, const RobotState& state) const {
  RETURN_IF_ERROR(CheckCar(bank_.cars(door.car_index), state));
  return crossing_.CheckDoorWidth(door.tracker.doorway());
}

// Returns why no car can complete the ride, or OK if one can.
absl::Status RideTask::CheckAnyCar(const RobotState& state) const {
  std::vector<absl::Status> statuses;
  if (hall_.lobby) {
    for (const Lobby::Door& door : hall_.lobby->doors()) statuses.push_back(CheckDoor(door, state));
  } else {
    for (const v1::Car& car : bank_.cars()) statuses.push_back(CheckCar(car, state));
  }
  // A car that serves the ride, and fails a later check, has the more useful cause.
  std::ranges::stable_partition(statuses, [](const absl::Status& status) { return !absl::IsNotFound(status); });
  return RequireAnyOk(statuses);
}

std::vector<int> RideTask::ListUsableDoors(const RobotState& state) const {
  std::vector<int> indices;
  for (int i = 0; i < std::ssize(hall_.lobby->doors()); ++i) {
    if (CheckDoor(hall_.lobby->doors()[i], state).ok()) indices.push_back(i);
  }
  return indices;
}

void RideTask::StepState(ride::Leasing& leasing, const RobotState& state, TaskOutput& output) {
  const auto fail = [&](const std::string& reason) {
    is_in_car_ ? Abort(reason) : FailInLobby(RideEvent::kFailedInLobby, reason);
  };
  if (const absl::Status status = crossing_.CheckFloorSensor(); !status.ok())
    return fail(std::string(status.message()));
  if (!leasing.start_time_s) leasing.start_time_s = state.time_s;
  const double elapsed_s = state.time_s - *leasing.start_time_s;
  const bool is_at_goal = StepToGoal(leasing.controller, state, output);
  is_in_car_ ? lease_.RequestCar("") : lease_.RequestTurn(level_);
  if (lease_.bank().cars_size() > 0) bank_ = lease_.bank();
  if (lease_.queue_position() > 0 && elapsed_s < options_.max_queue_time_s) machine_.RestartTimer(state.time_s);
  if (lease_.has_response() && !lease_.IsGranted(state.time_s))
    SetReason("no lease on the lift: " + lease_.failure_reason());

  if (is_in_car_) {
    // A robot that is inside goes on without a lease, since it frees the car only by finishing the ride.
    if (bank_.cars().empty() && lease_.has_response() && state.replica_status.ok())
      bank_ = SelectBank(state.replica_lifts, request_.lift());
    if (!bank_.cars().empty()) return EnterState(RideEvent::kLeaseGranted, ride::Locating{}, "the robot is in a car");
  } else if (!bank_.cars().empty()) {
    const absl::Status status = CheckAnyCar(state);
    if (!status.ok() && (absl::IsNotFound(status) || elapsed_s > options_.replica_status_timeout_s))
      return fail(std::string(status.message()));
    if (lease_.IsGranted(state.time_s)) {
      if (!status.ok() || (!is_at_goal && !machine_.HasTimedOut())) return;
      hall_.start_time_s = state.time_s;
      return EnterState(RideEvent::kLeaseGranted, ride::Locating{}, "it is the robot's turn");
    }
  }
  if (lease_.has_permanent_failure() || machine_.HasTimedOut())
    fail("no lease on the lift: " + lease_.failure_reason());
}

void RideTask::StepState(ride::Locating& locating, const RobotState& state, TaskOutput& output) {
  constexpr double kAttemptIntervalS = 0.5;
  if (is_in_car_) return ResumeInCar(state);
  if (IsLocalizedLobby(state.observation)) {
    if (level_.empty()) level_ = state.observation->response.localize().candidates(0).level();
    if (level_ == request_.level()) return FailInLobby(RideEvent::kFailedInLobby, "the robot is on that level already");
    lease_.RequestTurn(level_);
    if (const std::optional<MapPoseEstimate> estimate = EstimateBaseMapPose(*state.observation, state))
      locating.odom_from_map = state.ComputeOdomFromBase() * ToIsometry2d(estimate->pose).inverse();
  }
  if (state.observation) locating.needs_localization = false;
  if (state.time_s >= locating.next_attempt_time_s) {
    locating.next_attempt_time_s = state.time_s + kAttemptIntervalS;
    absl::StatusOr<BankLayout> layout = state.HasSensorFault()
                                            ? NotFound(ToString(state.sensor_fault))
                                            : LocateBank(bank_, level_, state, locating.odom_from_map);
    if (layout.ok()) {
      hall_.lobby.emplace(model_, crossing_, bank_, level_, *std::move(layout));
      hall_.direction = FindTravelDirection(bank_, level_, request_.level());
      const absl::Status status = CheckAnyCar(state);
      if (!status.ok()) return FailInLobby(RideEvent::kFailedInLobby, std::string(status.message()));
      return StartCalling(RideEvent::kDoorsLocated, state,
                          absl::StrCat("located ", hall_.lobby->doors().size(), " of the lift's doors"));
    }
    if (absl::IsFailedPrecondition(layout.status()) || machine_.HasTimedOut())
      return FailInLobby(RideEvent::kFailedInLobby, std::string(layout.status().message()));
    locating.needs_localization = absl::IsUnavailable(layout.status());
  }
  if (!locating.needs_localization) return;
  output.frame_request.mutable_localize()->set_map(map_);
  output.frame_request.mutable_localize()->set_level(level_);
}

void RideTask::StepState(ride::Calling& calling, const RobotState& state, TaskOutput& output) {
  if (!StepPress(calling.press, state, output)) return;
  if (calling.press.activated_button()) {
    hall_.lobby->AddHallButton(*calling.press.activated_button());
    hall_.answering_door_index.reset();
    for (Lobby::Door& door : hall_.lobby->doors()) door.declined_open_time_s.reset();
    failure_reason_ = "no car arrives";
    return StartWaiting(RideEvent::kButtonPressed, "the lift is called");
  }
  if (calling.press.has_observation_timeout()) {
    --hall_.call_count;
  } else if (++hall_.press_failure_count > options_.max_hall_press_failure_count) {
    return FailInLobby(RideEvent::kFailedInLobby, failure_reason_);
  }
  StartCalling(RideEvent::kPressFailed, state, failure_reason_);
}

// Returns the nearest open door of a car that the robot can take. Declines the other cars that are open.
std::optional<int> RideTask::ChooseOpenDoor(const RobotState& state) {
  std::optional<int> nearest;
  double min_distance_m = INFINITY;
  for (int i = 0; i < std::ssize(hall_.lobby->doors()); ++i) {
    Lobby::Door& door = hall_.lobby->doors()[i];
    if (door.tracker.IsClosed() || door.IsDeclined()) continue;
    const std::string& car_name = bank_.cars(door.car_index).name();
    const absl::Status status = CheckDoor(door, state);
    const double distance_m = door.tracker.doorway().TransformToDoor(state.position()).norm();
    if (!status.ok() || lease_.IsCarOccupied(car_name)) {
      door.declined_open_time_s = door.tracker.open_time_s();
      hall_.answering_door_index = i;
      failure_reason_ = status.ok() ? absl::StrCat("another robot is in car '", car_name, "'") : status.message();
      SetReason("a car opened, but " + failure_reason_);
    } else if (distance_m < min_distance_m && door.tracker.IsClosing()) {
      hall_.answering_door_index = i;
    } else if (distance_m < min_distance_m && !(IsDoorwayOccupied(door.tracker.doorway(), legs_) &&
                                                IsInPassengersWay(model_, door.tracker.doorway(), state))) {
      min_distance_m = distance_m;
      nearest = i;
    }
  }
  return nearest;
}

void RideTask::StepState(ride::Waiting& waiting, const RobotState& state, TaskOutput& output) {
  if (const std::optional<int> index = ChooseOpenDoor(state); index && !state.HasSensorFault()) {
    const Lobby::Door& door = hall_.lobby->doors()[*index];
    const std::string& car_name = bank_.cars(door.car_index).name();
    lease_.RequestCar(car_name);
    return EnterState(RideEvent::kDoorOpened,
                      ride::Approaching{*index, DoorApproachController(Side::kLobby, door.lantern_height_m),
                                        state.time_s, state.time_s},
                      absl::StrCat("car '", car_name, "' opened"));
  }
  const bool is_call_answered =
      hall_.answering_door_index && hall_.lobby->doors()[*hall_.answering_door_index].tracker.IsClosed();
  if (!lease_.IsGranted(state.time_s)) {
    if (lease_.has_response()) failure_reason_ = "no lease on the lift: " + lease_.failure_reason();
  } else if (is_call_answered || machine_.HasTimedOut()) {
    if (const absl::Status status = CheckAnyCar(state); !status.ok())
      return FailInLobby(RideEvent::kFailedInLobby, std::string(status.message()));
    return StartCalling(is_call_answered ? RideEvent::kDoorClosed : RideEvent::kTimeout, state, failure_reason_);
  }
  if (waiting.is_at_goal) return;
  if (const std::vector<int> doors = waiting.controller ? std::vector<int>() : ListUsableDoors(state); !doors.empty())
    waiting.controller.emplace(model_, state, hall_.lobby->PlanWaitingGoal(doors, state));
  waiting.is_at_goal = waiting.controller && waiting.controller->Step(model_, state, output.commands);
}

// Requests frames while the lantern is in view. Returns true once it shows the direction that was not called.
bool RideTask::IsLanternOpposite(ride::Approaching& approaching, const RobotState& state, TaskOutput& output) {
  constexpr double kMaxImageOffset = 0.9;  // In units of ComputeImageOffset.
  const Lobby::Door& door = hall_.lobby->doors()[approaching.door_index];
  if (hall_.direction == v1::TRAVEL_DIRECTION_UNSPECIFIED ||
      hall_.wrong_direction_count >= options_.max_wrong_direction_count ||
      approaching.lantern_frame_count >= options_.max_lantern_frame_count)
    return false;
  if (state.observation && state.observation->time_s > machine_.timer_start_s()) {
    const v1::TravelDirection direction = ReadLantern(model_, door, *state.observation);
    ++approaching.lantern_frame_count;
    approaching.next_frame_time_s = state.time_s + options_.lantern_frame_interval_s;
    if (direction == v1::TRAVEL_DIRECTION_UNSPECIFIED) return false;
    approaching.lantern_frame_count = options_.max_lantern_frame_count;
    if (direction == hall_.direction) SetReason("the lantern shows the ride's direction");
    return direction != hall_.direction;
  }
  const Eigen::Isometry3d odom_from_camera = FromProto(state.odometry) * model_.ComputeCameraPose(state.joints);
  if (state.time_s >= approaching.next_frame_time_s &&
      ComputeImageOffset(model_, odom_from_camera, GetLanternPoint(door)) < kMaxImageOffset)
    output.frame_request.mutable_parse_panel();
  return false;
}

void RideTask::StepState(ride::Approaching& approaching, const RobotState& state, TaskOutput& output) {
  Lobby::Door& door = hall_.lobby->doors()[approaching.door_index];
  const v1::Car& car = bank_.cars(door.car_index);
  const std::string car_name = absl::StrCat("car '", car.name(), "'");
  const auto give_up = [&](RideEvent event, const std::string& reason) {
    door.declined_open_time_s = door.tracker.open_time_s();
    failure_reason_ = reason;
    StartWaiting(event, reason);
  };
  // A car that goes the other way leaves the call registered.
  if (IsLanternOpposite(approaching, state, output)) {
    ++hall_.wrong_direction_count;
    if (hall_.answering_door_index == approaching.door_index) hall_.answering_door_index.reset();
    return give_up(RideEvent::kCarDeclined, absl::StrCat("the lantern of ", car_name, " shows the other direction"));
  }
  hall_.answering_door_index = approaching.door_index;
  if (door.tracker.IsClosed())
    return give_up(RideEvent::kDoorClosed, absl::StrCat(car_name, " closed before the robot could enter",
                                                        approaching.blocker.empty() ? "" : ": ", approaching.blocker));
  if (lease_.is_denied()) return give_up(RideEvent::kCarDeclined, lease_.failure_reason());
  if (const absl::Status status = CheckCar(car, state); !status.ok())
    return give_up(RideEvent::kCarDeclined, std::string(status.message()));
  if (machine_.HasTimedOut())
    return give_up(RideEvent::kTimeout, absl::StrCat("cannot enter ", car_name, ": ", approaching.blocker));

  // Someone on the axis in the car may be about to come out.
  const CrossingBlocker blocker = crossing_.CheckCrossing(door.tracker, Side::kCar, state);
  const bool is_occupied = IsDoorwayOccupied(door.tracker.doorway(), legs_);
  const bool is_yielding =
      is_occupied || blocker == CrossingBlocker::kNoRoom ||
      (blocker == CrossingBlocker::kDoorwayBlocked && IsPersonBehindDoor(door.tracker.doorway(), legs_));
  const bool is_at_door =
      approaching.controller.Step(model_, crossing_, door.tracker, is_yielding, state, output.commands);
  if (blocker == CrossingBlocker::kNone && !is_yielding && lease_.IsGranted(state.time_s) &&
      model_.IsStowed(state.joints) && (is_at_door || crossing_.IsAligned(door.tracker, Side::kCar, state))) {
    trip_.emplace(bank_, car, door.tracker, level_, request_.level(), state.time_s, options_);
    result_.set_car(car.name());
    return EnterState(RideEvent::kDoorwayClear, ride::Boarding{},
                      absl::StrCat(car_name, " is open, is present, and has room"));
  }
  if (is_occupied) {
    approaching.blocker = "people are in the doorway";
  } else if (state.IsHalted()) {
    approaching.blocker = DescribeHalt(state);
  } else if (blocker == CrossingBlocker::kNoRoom || (is_at_door && approaching.blocker.empty())) {
    approaching.blocker = blocker == CrossingBlocker::kNone ? lease_.failure_reason() : DescribeBlocker(blocker, state);
  }

  if (state.halt_reason != HaltReason::kNoFloor && !(is_at_door && blocker == CrossingBlocker::kNoFloor))
    approaching.last_floor_time_s = state.time_s;
  if (state.time_s - approaching.last_floor_time_s > options_.missing_floor_timeout_s)
    return FailInLobby(RideEvent::kFailedInLobby,
                       absl::StrCat("the door of ", car_name, " is open, but ",
                                    DescribeBlocker(CrossingBlocker::kNoFloor, state), "; have the lift checked"));

  if (!is_yielding) approaching.last_clear_time_s = state.time_s;
  const double blocked_s = state.time_s - approaching.last_clear_time_s;
  if (is_occupied && blocked_s > options_.make_way_delay_s && IsInPassengersWay(model_, door.tracker.doorway(), state))
    return StartWaiting(RideEvent::kDoorwayBlocked, "the robot makes way for passengers");
  if (blocked_s > (is_occupied ? options_.make_way_delay_s : options_.request_delay_s) && !legs_.empty())
    speaker_.SayText("Excuse me, please make room for me in the lift.", state.time_s, output.commands);
}

// Enters kReleasing instead, if max_hall_call_count is exceeded.
void RideTask::StartCalling(RideEvent event, const RobotState& state, std::string message) {
  if (++hall_.call_count > options_.max_hall_call_count)
    return FailInLobby(RideEvent::kFailedInLobby,
                       absl::StrCat("made ", options_.max_hall_call_count, " hall calls, but ", failure_reason_));
  // A car that has no other call stays, and opens at once for the next press, so the robot presses near it.
  const Eigen::Vector2d position =
      hall_.answering_door_index
          ? Eigen::Vector2d(
                hall_.lobby->doors()[*hall_.answering_door_index].tracker.doorway().odom_from_door.translation())
          : state.position();
  // If the direction is unknown, either button summons a car, and a terminal landing has only one.
  const bool is_down = hall_.direction == v1::TRAVEL_DIRECTION_UNSPECIFIED
                           ? hall_.press_failure_count % 2 == 1
                           : hall_.direction == v1::TRAVEL_DIRECTION_DOWN;
  PressOptions options{.search = hall_.lobby->PlanHallCallSearch(position, hall_.press_failure_count, state),
                       .confirm_lamp = false};
  EnterState(event,
             ride::Calling{PressTask(model_, map_, MakePressRequest(is_down ? "down" : "up", ""), std::move(options))},
             std::move(message));
}

void RideTask::StartWaiting(RideEvent event, std::string message) {
  lease_.RequestTurn(level_);
  EnterState(event, ride::Waiting{}, std::move(message));
}

}  // namespace bellhop::agent
