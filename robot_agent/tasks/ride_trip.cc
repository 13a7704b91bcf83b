#include "robot_agent/tasks/ride_trip.h"

#include "common/geometry/conversions.h"
#include "common/util/labels.h"

namespace bellhop::agent::ride {

Trip::Trip(const v1::Lift& bank, v1::Car car, DoorTracker entrance, std::string origin, std::string destination,
           double time_s, const RideOptions& options)
    : options_(options),
      car_(std::move(car)),
      doors_(std::move(entrance), car_),
      floor_(CreateFloorEstimator(bank, car_, origin, destination)),
      origin_(std::move(origin)),
      destination_(std::move(destination)),
      start_time_s_(time_s),
      boarding_open_time_s_(doors_.GetOpenTime()),
      selected_level_(destination_),
      last_open_time_s_(time_s),
      last_door_activity_time_s_(time_s),
      last_car_activity_time_s_(time_s) {
  doors_.SetExitOpposite(!origin_.empty() && GetDoorSide(car_, origin_) != GetDoorSide(car_, destination_));
  labels_by_level_[destination_] = FindButtonLabel(bank, destination_).value_or("");
  for (const std::string& level : ListFallbackLevels(bank, car_, origin_, destination_)) {
    if (std::ssize(fallback_levels_) == options_.max_fallback_level_count) break;
    fallback_levels_.push_back(level);
    labels_by_level_[level] = FindButtonLabel(bank, level).value_or("");
  }
}

void Trip::Update(const DoorCrossingController& crossing, const RobotState& state,
                  std::span<const Eigen::Vector2d> legs) {
  doors_.Update(crossing, state);
  const std::optional<double> open_time_s = doors_.GetOpenTime();
  floor_.Update(state, exit_open_time_s_ ? exit_open_time_s_ : open_time_s);
  const std::optional<bool> is_moving = floor_.IsCarMoving();
  if (!open_time_s) stop_frame_count_ = 0;
  has_motion_sensor_ |= !state.accelerations_m_s2.empty() || state.pressure_pa;
  if (open_time_s && has_closed_ && !has_moved_) reopen_time_s_ = open_time_s;
  has_closed_ = !open_time_s;
  has_moved_ = !open_time_s && (has_moved_ || is_moving.value_or(true));
  if (open_time_s) last_open_time_s_ = state.time_s;
  if (doors_.HasPassengers(legs)) last_passenger_time_s_ = state.time_s;
  if (open_time_s || is_moving.value_or(true)) {
    last_car_activity_time_s_ = state.time_s;
    ineffective_press_count_ = 0;
  }
  if (!open_time_s || state.HasSensorFault() || pressed_level_ != selected_level_ || doors_.IsDoorwayOccupied(legs))
    last_door_activity_time_s_ = state.time_s;
  if (exit_open_time_s_) return;
  if (state.time_s - last_door_activity_time_s_ > options_.parked_door_timeout_s)
    RelaxExitPolicy(ExitPolicy::kAnyLevel, "the car is parked with its door open, as on a fire recall");
  if (state.time_s - start_time_s_ > options_.max_selective_time_s)
    RelaxExitPolicy(ExitPolicy::kAnyLevel, absl::StrCat("level '", destination_, "' was not reached in ",
                                                        options_.max_selective_time_s, " s"));
}

void Trip::BeginExit(std::string level) {
  exit_level_ = std::move(level);
  is_exit_confirmed_ = IsDestinationConfirmed();
  exit_open_time_s_ = doors_.GetOpenTime();
}

// Odometry drifts as the robot moves about the car, so the button is located again by its label.
void Trip::UpdateButton(const Observation& observation) {
  constexpr double kMinConfidence = 0.9;
  constexpr double kMaxDriftM = 0.15;
  const std::vector<std::string> labels = ListSynonyms(labels_by_level_.at(pressed_level_));
  for (const v1::Button& button : observation.response.parse_panel().buttons()) {
    if (!button.has_target() || button.confidence() < kMinConfidence || button.refusal() == v1::REFUSAL_PLATE ||
        std::ranges::count(labels, button.label()) == 0)
      continue;
    const Eigen::Vector3d point = observation.odom_from_camera * FromProto(button.target().position());
    if ((point - button_->point).norm() < kMaxDriftM) button_->point = point;
  }
  const v1::Button* button = FindButtonAt(observation, *button_);
  has_lamp_been_lit_ |= button != nullptr && button->lit();
}

void Trip::AddPanelObservation(const Observation& observation) {
  if (button_) UpdateButton(observation);
  floor_.AddPanelObservation(observation, pressed_level_ == selected_level_ ? button_ : std::nullopt);
  ++stop_frame_count_;
}

void Trip::RegisterCall(const PressTarget& button, double time_s) {
  button_ = button;
  pressed_level_ = selected_level_;
  floor_.RegisterCall(selected_level_);
  last_car_activity_time_s_ = press_time_s_ = time_s;
  ++ineffective_press_count_;
  stop_frame_count_ = 0;
}

bool Trip::HasPressReopenedDoor() const {
  constexpr double kMaxLeadS = 3;  // A press is registered once the arm has retracted.
  constexpr double kMaxDelayS = 2;
  return pressed_level_ == destination_ && reopen_time_s_ && reopen_time_s_ == doors_.GetOpenTime() &&
         *reopen_time_s_ > press_time_s_ - kMaxLeadS && *reopen_time_s_ < press_time_s_ + kMaxDelayS;
}

// A car that reopens at a press is at that button's level, unless someone made a hall call at the same moment. That
// raises the probability, but does not count as a source.
bool Trip::IsDestinationConfirmed() const {
  constexpr double kCoincidenceProbability = 0.1;
  if (floor_.IsConfirmed(destination_)) return true;
  const floor::FloorEstimatorOptions limits;
  const double prior = floor_.GetProbability(destination_);
  return HasPressReopenedDoor() && floor_.CountAgreeingSources(destination_) >= limits.min_source_count &&
         prior / std::lerp(kCoincidenceProbability, 1.0, prior) >= limits.confirmed_probability;
}

std::string Trip::DescribeEvidence() const {
  return absl::StrCat(floor_.ToString(), HasPressReopenedDoor() ? ", and the press reopened the door" : "");
}

std::optional<std::string> Trip::FindExitLevel() const {
  const std::optional<double> open_time_s = doors_.GetOpenTime();
  if (!open_time_s) return std::nullopt;
  if (IsDestinationConfirmed()) return destination_;
  if (exit_policy_ == ExitPolicy::kDestination) return std::nullopt;
  if (open_time_s == boarding_open_time_s_ && !origin_.empty()) return origin_;
  const std::optional<std::string> level = floor_.FindIdentifiedLevel();
  return exit_policy_ == ExitPolicy::kAnyLevel ? level.value_or("") : level;
}

void Trip::RelaxExitPolicy(ExitPolicy policy, const std::string& reason) {
  exit_policy_ = std::max(exit_policy_, policy);
  if (abandon_reason_.empty()) abandon_reason_ = reason;
}

bool Trip::AbandonLevel(const std::string& reason) {
  RelaxExitPolicy(fallback_levels_.empty() ? ExitPolicy::kAnyLevel : ExitPolicy::kIdentifiedLevel, reason);
  if (fallback_levels_.empty()) {
    // Any button that works makes the door open.
    if (!button_ || selected_level_ == pressed_level_) return false;
    fallback_levels_.push_back(pressed_level_);
  }
  selected_level_ = fallback_levels_.front();
  fallback_levels_.pop_front();
  return true;
}

// The views alternate, since the lamp and a display that is not beside it can each supply the missing source. A stop
// at which the robot did not reach its viewpoint says nothing about that view.
void Trip::AddUnconfirmedStop(bool was_observed) {
  if (!was_observed && selected_level_ == destination_ &&
      ++unobserved_stop_count_ < options_.max_unconfirmed_stop_count)
    return;
  if (display_view_ && has_lamp_been_lit_) view_ = view_ == CarView::kPanel ? *display_view_ : CarView::kPanel;
  has_search_ended_ = display_view_.has_value();
  if (selected_level_ != destination_ || ++unconfirmed_stop_count_ >= options_.max_unconfirmed_stop_count)
    AbandonLevel(absl::StrCat("level '", destination_, "' could not be confirmed: ", floor_.ToString()));
}

bool Trip::MayHavePassengers(double time_s) const {
  constexpr double kMaxOcclusionS = 10;
  return time_s - last_passenger_time_s_ < kMaxOcclusionS;
}

bool Trip::IsCarIdle(double time_s) const {
  return time_s - last_car_activity_time_s_ >
         std::ldexp(options_.idle_car_timeout_s, std::max(0, ineffective_press_count_ - 1));
}

bool Trip::IsDisplayAboveDoor() const {
  constexpr double kMinDoorHeightM = 1.95;
  return car_.display_height_m() > kMinDoorHeightM;
}

bool Trip::SearchNextView() {
  // A lamp that works, with the car's measured rise, is enough until a stop shows otherwise.
  const bool has_enough_sources = has_lamp_been_lit_ && has_motion_sensor_ && unconfirmed_stop_count_ == 0;
  if (display_view_ || has_search_ended_ || (has_enough_sources && view_ == CarView::kPanel)) return false;
  const CarView previous = view_;
  if (view_ == CarView::kPanel) {
    view_ = IsDisplayAboveDoor() || !car_.has_display_height_m() ? CarView::kAboveDoor : CarView::kAbovePanel;
  } else if (view_ == CarView::kAboveDoor && !IsDisplayAboveDoor()) {
    view_ = CarView::kAbovePanel;
  } else {
    has_search_ended_ = true;
    view_ = IsDisplayAboveDoor() && !has_lamp_been_lit_ ? CarView::kAboveDoor : CarView::kPanel;
  }
  return view_ != previous;
}

}  // namespace bellhop::agent::ride
