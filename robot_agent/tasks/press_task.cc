#include "robot_agent/tasks/press_task.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "common/geometry/conversions.h"
#include "common/util/labels.h"

namespace bellhop::agent {
namespace {

constexpr const char* kNoPlacementReason = "the button cannot be both seen and reached from any free base pose";

bool IsHallCall(const std::string& label) { return NormalizeLabel(label) == "up" || NormalizeLabel(label) == "down"; }

// Returns whether the refusal applies to the button's whole panel.
bool IsPanelRefusal(v1::Refusal refusal) {
  return refusal == v1::REFUSAL_NOT_LIFT || refusal == v1::REFUSAL_UNCONFIRMED_KEYPAD ||
         refusal == v1::REFUSAL_OTHER_PANEL_KIND || refusal == v1::REFUSAL_ORIENTATION;
}

// Returns whether the refusal is for the quality of this one image.
bool IsLegibilityRefusal(v1::Refusal refusal) {
  return refusal == v1::REFUSAL_TOO_SMALL || refusal == v1::REFUSAL_BLURRED || refusal == v1::REFUSAL_AMBIGUOUS;
}

std::string DescribeRefusal(v1::Refusal refusal) {
  return "the server refuses the button: " + absl::AsciiStrToLower(v1::Refusal_Name(refusal));
}

}  // namespace

PressTask::PressTask(const RobotModel& model, std::string map, v1::PressRequest request, PressOptions options)
    : model_(model),
      map_(std::move(map)),
      request_(std::move(request)),
      options_(std::move(options)),
      search_(model, options_.search) {}

std::string PressTask::GetStateName() const {
  const auto* pressing = std::get_if<press::Pressing>(&machine_.data());
  return pressing != nullptr ? GetEnumName(pressing->stroke.phase()) : GetEnumName(state());
}

v1::TaskRecord PressTask::GetRecord() const {
  v1::TaskRecord record;
  *record.mutable_press() = request_;
  *record.mutable_press_response() = result_;
  return record;
}

TaskOutput PressTask::Step(const RobotState& state) {
  TaskOutput output;
  machine_.SetTime(state.time_s);
  if (machine_.HasTimedOut()) HandleTimeout(state);
  needs_stowing_ = model_.HasWristCamera() && RequiresMotion() && machine_.state() != PressState::kStarting &&
                   !model_.IsStowed(state.joints);
  machine_.VisitState([&](auto& data) { StepState(data, state, output); });
  output.is_done = machine_.IsDone();
  if (output.is_done) output.log_message = result_.reason();
  return output;
}

void PressTask::StepState(press::Starting& /*starting*/, const RobotState& state, TaskOutput& /*output*/) {
  const std::string label = NormalizeLabel(request_.label());
  if (IsEmergency(label) || !IsNamed(label)) return Abort("'" + label + "' is never pressed");
  if (!model_.HasArm() || !model_.HasLaser()) return Abort("a press needs an arm and a laser");
  if (!model_.collision_status().ok())
    return Abort(absl::StrCat("the arm cannot move: ", model_.collision_status().message()));
  if (request_.dry_run()) return machine_.FireEvent(PressEvent::kDryRunStarted, press::Looking{});
  if (model_.force_source() == ForceSource::kNone && model_.options().fingertip_travel_m == 0)
    return Abort("the robot reports neither a wrench nor joint efforts, and fingertip_travel_m is not configured");
  StartMoving(PressEvent::kViewpointPlanned, search_.PlanFirstViewpoint(state), state);
}

void PressTask::StepState(press::Moving& moving, const RobotState& state, TaskOutput& output) {
  const absl::Status arm_status = moving.controller.status();
  if ((!state.IsHalted() && arm_status.ok()) || state.HasSensorFault()) moving.last_unblocked_time_s = state.time_s;
  if (state.time_s - moving.last_unblocked_time_s <= options_.blocked_timeout_s) {
    if (moving.controller.Step(model_, state, output.commands))
      machine_.FireEvent(PressEvent::kGoalReached, press::Looking{});
    return;
  }
  if (!arm_status.ok() && !model_.IsStowed(state.joints)) return Abort(std::string(arm_status.message()));
  output.log_message = failure_reason_ =
      absl::StrCat("cannot drive to the button: ", arm_status.ok() ? DescribeHalt(state) : arm_status.message());
  DiscardPlacement();
  machine_.FireEvent(PressEvent::kPathBlocked, press::Looking{});
}

void PressTask::StepState(press::Looking& /*looking*/, const RobotState& state, TaskOutput& output) {
  constexpr double kPlacementToleranceM = 0.05;
  const Observation* observation = PollObservation(state, output);
  if (observation == nullptr) return;
  if (++observation_count_ > options_.max_observation_count) return Refuse(failure_reason_);
  const PressTargetValidator validator(*observation, state.time_s);
  const v1::Button& button = observation->response.parse_panel().wanted();
  const std::optional<PressTarget> target = SelectTarget(*observation, validator);
  if (!target || !IsIdentified(button, *target)) {
    output.log_message = failure_reason_ = target ? DescribeRefusal(button.refusal()) : failure_reason_;
    if (request_.dry_run()) return Refuse(failure_reason_);
    if (!target || !LookCloser(*target, *observation, state)) ContinueSearch(*observation, validator, state);
    return;
  }
  output.log_message =
      absl::StrFormat("'%s' is at %.3f, %.3f, %.3f m in odometry, with confidence %.2f", button.label(),
                      target->point.x(), target->point.y(), target->point.z(), button.confidence());
  if (request_.dry_run()) return FinishDryRun(*target, state);

  const std::optional<PressTarget> previous_target = std::exchange(last_target_, target);
  const bool was_lit = std::exchange(was_lit_, button.lit());
  if (!previous_target) failure_reason_ = "the button was seen, but not from where it can be pressed";
  if (!placement_ || (placement_->target_point - target->point).norm() > kPlacementToleranceM)
    return MoveToPlacement(*target, state);
  failure_reason_ = "no two observations agreed on the button's position";
  if (!previous_target || (previous_target->point - target->point).norm() > options_.max_target_difference_m ||
      (button.lit() && !was_lit)) {
    // The robot is already stationary, so the next observation needs no settle time.
    return machine_.RestartTimer(state.time_s - options_.settle_time_s);
  }
  if (!button.lit()) return StartPressing(*observation, *target, state);
  activated_button_ = target;
  Refuse("the button is already lit, and a second press may cancel the call");
}

void PressTask::StepState(press::Pressing& pressing, const RobotState& state, TaskOutput& output) {
  using Outcome = StrokeController::Outcome;
  StrokeController& stroke = pressing.stroke;
  const StrokeController::Phase previous_phase = stroke.phase();
  const std::optional<Outcome> outcome = stroke.Step(model_, state, output.commands);
  if (stroke.phase() != previous_phase)
    machine_.RecordNestedTransition({GetEnumName(previous_phase), "phase_ended", GetEnumName(stroke.phase())});
  output.is_stroking = stroke.phase() == StrokeController::Phase::kStroking;
  result_.set_strokes(miss_count_ + (stroke.has_stroke_started() ? 1 : 0));
  if (!outcome) return;
  if (outcome == Outcome::kBlocked) return Refuse("the fingertip made contact before it reached the panel");
  if (outcome == Outcome::kTouched) {
    activated_button_ = pressing.target;
    if (!options_.confirm_lamp) return FinishUnconfirmed(PressEvent::kContactMade, "the fingertip made contact");
    return machine_.FireEvent(PressEvent::kContactMade, press::Confirming{pressing.target});
  }
  const bool is_miss = outcome == Outcome::kMissed;
  output.log_message = is_miss ? "the fingertip touched nothing" : "the target expired";
  if (is_miss && ++miss_count_ == options_.max_stroke_count) return Refuse(output.log_message);
  last_target_.reset();
  machine_.FireEvent(is_miss ? PressEvent::kContactMissed : PressEvent::kTargetExpired, press::Looking{});
}

void PressTask::StepState(press::Confirming& confirming, const RobotState& state, TaskOutput& output) {
  const Observation* observation = PollObservation(state, output);
  if (observation == nullptr) return;
  if (const v1::Button* button = FindButtonAt(*observation, confirming.target); button != nullptr && button->lit())
    return FinishTask(PressEvent::kLampDetected, v1::PRESS_RESULT_CONFIRMED, "the button's lamp is on");
  machine_.RestartTimer(state.time_s);
  if (++confirming.observation_count == options_.max_lamp_observation_count)
    Refuse("the fingertip made contact, but no lamp was seen to come on");
}

void PressTask::StepState(press::Stowing& stowing, const RobotState& state, TaskOutput& output) {
  if (stowing.controller.Step(model_, state, output.commands))
    machine_.FireEvent(PressEvent::kGoalReached, press::Done{});
}

// Returns a ParsePanel observation captured after the settle time. Otherwise requests one, and returns null.
const Observation* PressTask::PollObservation(const RobotState& state, TaskOutput& output) const {
  const double settled_time_s = machine_.timer_start_s() + options_.settle_time_s;
  if (state.observation && state.observation->time_s > settled_time_s && state.observation->response.has_parse_panel())
    return &*state.observation;
  if (state.time_s > settled_time_s) {
    v1::ParsePanelRequest& request = *output.frame_request.mutable_parse_panel();
    request.set_wanted_label(request_.label());
    request.set_wanted_kind(IsHallCall(request_.label()) ? v1::PANEL_KIND_HALL_CALL : v1::PANEL_KIND_CAR);
    request.set_map(request_.lift().empty() ? "" : map_);
    request.set_lift(request_.lift());
  }
  return nullptr;
}

// Returns where the requested button is, pressable or not. Otherwise returns nullopt, and updates failure_reason_.
std::optional<PressTarget> PressTask::SelectTarget(const Observation& observation,
                                                   const PressTargetValidator& validator) {
  const v1::ParsePanelResponse& panel = observation.response.parse_panel();
  const v1::Button& button = panel.wanted();
  if (button.refusal() == v1::REFUSAL_NOT_FOUND) {
    if (panel.buttons_size() < 2 || last_target_ || !close_look_positions_.empty()) return std::nullopt;
    const bool is_other_panel = std::ranges::all_of(panel.buttons(), IsPanelRefusal, &v1::Button::refusal);
    failure_reason_ = is_other_panel
                          ? DescribeRefusal(panel.buttons(0).refusal())
                          : absl::StrCat("the panel has no button '", request_.label(), "' that can be read");
    return std::nullopt;
  }
  const absl::StatusOr<PressTarget> target = validator.ValidateTarget(button);
  if (!target.ok()) {
    failure_reason_ = target.status().message();
  } else if (std::ranges::count(ListSynonyms(request_.label()), button.label()) == 0) {
    failure_reason_ =
        absl::StrCat("the server returned label '", button.label(), "'; expected '", request_.label(), "'");
  } else if (!search_.IsTargetAllowed(*target)) {
    failure_reason_ = "there is no free space in front of the button";
  } else {
    return *target;
  }
  return std::nullopt;
}

// A button that was pressable stays identified while later images, however poor, show the same label there.
bool PressTask::IsIdentified(const v1::Button& button, const PressTarget& target) const {
  constexpr double kSameButtonDistanceM = 0.012;
  return button.pressable() || (IsLegibilityRefusal(button.refusal()) && last_target_ &&
                                (last_target_->point - target.point).norm() < kSameButtonDistanceM);
}

// Moves to see a refused button from as near as the robot can press, and later from other angles, which removes glare.
// Returns false if no such view is left, or if a better image would not help.
bool PressTask::LookCloser(const PressTarget& target, const Observation& observation, const RobotState& state) {
  constexpr double kViewWeight = 6;
  if (IsPanelRefusal(observation.response.parse_panel().wanted().refusal()) ||
      std::ssize(close_look_positions_) == options_.max_close_look_count)
    return false;
  std::optional<Placement> placement = PlanPlacement({.target = target,
                                                      .view_distance_m = options_.close_look_distance_m,
                                                      .view_weight = kViewWeight,
                                                      .excluded_camera_positions = close_look_positions_,
                                                      .exclusion_radius_m = options_.close_look_spacing_m},
                                                     state);
  if (!placement) return false;
  close_look_positions_.push_back(placement->camera_position);
  placement_ = std::move(placement);
  StartMoving(PressEvent::kTargetFound, placement_->goal, state);
  return true;
}

void PressTask::ContinueSearch(const Observation& observation, const PressTargetValidator& validator,
                               const RobotState& state) {
  const v1::ParsePanelResponse& panel = observation.response.parse_panel();
  std::vector<PressTarget> buttons;
  for (const v1::Button& button : panel.buttons()) {
    const absl::StatusOr<PressTarget> target = validator.ValidateTarget(button);
    if (target.ok() && !IsPanelRefusal(button.refusal())) buttons.push_back(*target);
  }
  const std::optional<BaseGoal> viewpoint =
      search_.PlanNextViewpoint(std::move(buttons), panel.kind() == v1::PANEL_KIND_HALL_CALL, state);
  if (!viewpoint) return Refuse(failure_reason_);
  placement_.reset();
  StartMoving(PressEvent::kViewpointPlanned, *viewpoint, state);
}

std::optional<Placement> PressTask::PlanPlacement(PlacementRequest request, const RobotState& state) const {
  request.is_position_allowed = options_.search.is_position_allowed;
  std::ranges::copy(failed_camera_positions_, std::back_inserter(request.excluded_camera_positions));
  return PlaceBase(model_, state, request);
}

void PressTask::MoveToPlacement(const PressTarget& target, const RobotState& state) {
  if (++placement_count_ > options_.max_placement_count) return Refuse(failure_reason_);
  placement_ = PlanPlacement({.target = target}, state);
  if (placement_) return StartMoving(PressEvent::kTargetFound, placement_->goal, state);
  Refuse(failed_camera_positions_.empty() ? kNoPlacementReason : failure_reason_);
}

void PressTask::StartMoving(PressEvent event, const BaseGoal& goal, const RobotState& state) {
  machine_.FireEvent(event, press::Moving{BaseGoalController(model_, state, goal), state.time_s});
}

void PressTask::StartPressing(const Observation& observation, const PressTarget& target, const RobotState& state) {
  const Eigen::Isometry3d base_from_odom = FromProto(state.odometry).inverse();
  PressGoal goal = MakePressGoal({base_from_odom * target.point, base_from_odom.linear() * target.normal},
                                 base_from_odom * observation.odom_from_camera.translation());
  goal.pitch_rad = placement_->pitch_rad;
  goal.seed = placement_->pre_press_joints;
  absl::StatusOr<StrokeController> stroke = StrokeController::Plan(model_, state, std::move(goal));
  if (!stroke.ok()) {
    failure_reason_ = stroke.status().message();
    DiscardPlacement();
    return MoveToPlacement(target, state);
  }
  const double duration_s = 2 * stroke->reach_duration_s();
  machine_.FireEvent(PressEvent::kStrokePlanned, press::Pressing{*std::move(stroke), target});
  machine_.RestartTimer(state.time_s + duration_s);
}

// Keeps later placements away from the current one.
void PressTask::DiscardPlacement() {
  if (placement_) failed_camera_positions_.push_back(placement_->camera_position);
  placement_.reset();
}

void PressTask::FinishDryRun(const PressTarget& target, const RobotState& state) {
  const std::optional<Placement> placement = PlanPlacement({.target = target}, state);
  const Eigen::Vector3d point = FromProto(state.odometry).inverse() * target.point;
  FinishUnconfirmed(
      PressEvent::kDryRunPlanned,
      absl::StrFormat("dry run: the button is %.3f m ahead, %.3f m left and %.3f m up; %s", point.x(), point.y(),
                      point.z(),
                      placement ? absl::StrFormat("the robot would drive %.2f m, and can reach it from there",
                                                  (placement->goal.position - state.position()).norm())
                                : kNoPlacementReason));
}

void PressTask::HandleTimeout(const RobotState& state) {
  has_observation_timeout_ = machine_.state() == PressState::kLooking || machine_.state() == PressState::kConfirming;
  needs_stowing_ &= has_observation_timeout_;
  FinishUnconfirmed(PressEvent::kTimeout, has_observation_timeout_ ? kNoObservationReason
                                                                   : absl::StrCat("timed out while ", GetStateName(),
                                                                                  ": ", DescribeHalt(state)));
}

void PressTask::Abort(const std::string& reason) {
  needs_stowing_ = false;
  Refuse(reason);
}

void PressTask::FinishUnconfirmed(PressEvent event, const std::string& reason) {
  FinishTask(event, result_.strokes() > 0 ? v1::PRESS_RESULT_UNCONFIRMED : v1::PRESS_RESULT_REFUSED, reason);
}

// An interruption of kStowing keeps the result, and adds to its reason.
void PressTask::FinishTask(PressEvent event, v1::PressResult result, const std::string& reason) {
  if (state() == PressState::kStowing) {
    absl::StrAppend(result_.mutable_reason(), "; the arm is not stowed: ", reason);
    return machine_.FireEvent(event, press::Done{});
  }
  result_.set_result(result);
  result_.set_reason(reason);
  if (!needs_stowing_) return machine_.FireEvent(event, press::Done{});
  machine_.FireEvent(PressEvent::kArmExtended, press::Stowing{PostureController(model_.options().stowed_joints)});
}

}  // namespace bellhop::agent
