#include "simulator/world/passengers.h"

#include "absl/strings/str_split.h"

namespace bellhop::sim {
namespace {

constexpr int kSpotCandidateCount = 40;
constexpr double kSpotRobotDistanceM = WalkPlanner::kRobotClearanceM + 0.08;
constexpr double kSpotPersonDistanceM = 2 * kPersonRadiusM + 0.05;
constexpr double kSpotWallDistanceM = kPersonRadiusM + 0.05;
constexpr double kBlockedTimeoutS = 3;

bool IsSpotFree(cv::Point2d spot, const WalkObstacles& obstacles) {
  return ComputeOutlineDistance(obstacles.robots, spot) > kSpotRobotDistanceM &&
         std::ranges::none_of(obstacles.people,
                              [&](cv::Point2d person) { return cv::norm(person - spot) < kSpotPersonDistanceM; });
}

}  // namespace

bool AreConnected(const Location& first, const Location& second, const LiftController& lifts) {
  const auto find_lobby = [&](const Location& location) -> std::optional<int> {
    if (!location.car_index) return location.level_index;
    const CarStatus& car = lifts.car(*location.car_index);
    return car.door_open_fraction > 0 ? std::optional(car.level_index) : std::nullopt;
  };
  return (first.car_index && first.car_index == second.car_index) ||
         (find_lobby(first) && find_lobby(first) == find_lobby(second));
}

Passengers::Passengers(const SiteLayout& layout, LiftController& lifts, uint32_t seed, const PassengerOptions& options)
    : layout_(layout),
      building_(layout.building),
      lifts_(lifts),
      options_(options),
      random_(seed),
      was_car_open_(building_.car_count),
      requested_press_counts_(building_.car_count) {
  if (options.have_bodies) planner_.emplace(building_);
}

void Passengers::Step(double duration_s, std::span<const RobotBody> robots) {
  time_s_ += duration_s;
  robots_ = robots;
  if (layout_.HasOperatingLift()) {
    if (SampleBernoulli(random_, duration_s / options_.mean_interval_s)) AddPassenger();
    if (!options_.have_bodies) AddDoorwayBlockers();
  }
  for (Passenger& passenger : passengers_) StepPassenger(passenger, duration_s);
  passengers_.remove_if([](const Passenger& passenger) { return passenger.state == State::kGone; });
  robots_ = {};
}

void Passengers::AddPassenger() {
  if (lifts_.recall_level_index()) return;
  Passenger passenger;
  passenger.location.level_index = SampleBernoulli(random_, options_.from_main_level_probability)
                                       ? building_.main_level_index
                                       : random_() % building_.levels.size();
  passenger.destination_index = ChooseDestination(passenger.location.level_index);
  passenger.speed_m_s = SampleUniform(random_, options_.walking_speed_m_s);
  passenger.departure_time_s = time_s_ + options_.max_wait_s;
  if (options_.have_bodies) {
    passenger.position = ChooseEntrance(passenger.location.level_index);
    if (!IsSpotFree(passenger.position, ListObstacles(passenger, passenger.location))) return;
    SetGoal(passenger, State::kApproaching, ChooseLobbySpot(passenger));
  }
  passengers_.push_back(std::move(passenger));
}

void Passengers::AddDoorwayBlockers() {
  constexpr double kMinDoorFraction = 0.45;    // At which a person fits between the leaves.
  constexpr double kMinRobotDistanceM = 0.39;  // From the person's center.
  for (int car_index = 0; car_index < building_.car_count; ++car_index) {
    const CarStatus& car = lifts_.car(car_index);
    const bool was_open = was_car_open_[car_index];
    was_car_open_[car_index] = car.door_open_fraction >= kMinDoorFraction;
    if (was_open || !was_car_open_[car_index]) continue;
    const cv::Point2d center = building_.doors[building_.GetDoorIndex(car_index, car.level_index)].center;
    const std::vector<Outline> robots = ListObstacles({}, {car.level_index}).robots;
    if (!robots.empty() && ComputeOutlineDistance(robots, center) > kMinRobotDistanceM &&
        SampleBernoulli(random_, options_.doorway_pause_probability))
      PlacePerson({car.level_index}, center, SampleUniform(random_, options_.doorway_pause_s));
  }
}

void Passengers::PlacePerson(const Location& location, cv::Point2d position, double duration_s) {
  passengers_.push_back({{location, position}, State::kPlaced});
  passengers_.back().departure_time_s = time_s_ + duration_s;
}

void Passengers::StepPassenger(Passenger& passenger, double duration_s) {
  if (const std::optional<int> car_index = passenger.location.car_index) {
    const CarStatus& car = lifts_.car(*car_index);
    if (car.door_open_fraction > 0) passenger.location.level_index = car.level_index;
  }
  if (time_s_ < passenger.resume_time_s) {
    passenger.last_progress_time_s = time_s_;
    return;
  }
  switch (passenger.state) {
    case State::kApproaching:
      if (WalkToGoal(passenger, duration_s, kBlockedTimeoutS) == WalkResult::kWalking) return;
      if (passenger.location.car_index) return SetGoal(passenger, State::kBoarding, std::nullopt);
      return SetGoal(passenger, State::kWaiting, std::nullopt);
    case State::kWaiting:
      return StepWaiting(passenger);
    case State::kBoarding:
      return StepBoarding(passenger, duration_s);
    case State::kRiding:
      return StepRiding(passenger, duration_s);
    case State::kLeaving:
      return StepLeaving(passenger, duration_s);
    case State::kPlaced:
    case State::kGone:
      if (time_s_ >= passenger.departure_time_s) passenger.state = State::kGone;
  }
}

void Passengers::StepWaiting(Passenger& passenger) {
  constexpr double kCallDelayS = 1;  // After a car that the passenger did not take has closed its door.
  constexpr double kSpotRetryDelayS = 1;
  const int level_index = passenger.location.level_index;
  if (time_s_ > passenger.departure_time_s || lifts_.recall_level_index())
    return SetGoal(passenger, State::kLeaving, ChooseEntrance(level_index));
  const int direction = passenger.destination_index > level_index ? 1 : -1;
  bool is_car_present = false;
  for (int car_index = 0; car_index < building_.car_count; ++car_index) {
    const CarStatus& car = lifts_.car(car_index);
    if (car.lantern_level_index != level_index || car.direction == -direction) continue;
    is_car_present = true;
    if (!IsCarOpen(car_index, level_index) || CountPassengers(car_index, {State::kLeaving}) > 0) continue;
    passenger.chosen_car_index = car_index;
    if (!options_.have_bodies) {
      passenger.location.car_index = car_index;
      return SetGoal(passenger, State::kBoarding, std::nullopt);
    }
    if (CountPassengers(car_index, {State::kBoarding, State::kRiding}) >= options_.max_count_per_car) continue;
    const double draw = SampleUniform(random_, 0, 1);
    SpotPreference preference = SpotPreference::kOutOfTheWay;
    if (draw < options_.at_panel_probability + options_.anywhere_probability)
      preference = draw < options_.at_panel_probability ? SpotPreference::kAtPanel : SpotPreference::kAnywhere;
    const std::optional<cv::Point2d> spot = ChooseCarSpot(passenger, preference);
    if (!spot) {
      passenger.resume_time_s = time_s_ + kSpotRetryDelayS;
      continue;
    }
    if (SampleBernoulli(random_, options_.doorway_pause_probability))
      passenger.doorway_pause_s = SampleUniform(random_, options_.doorway_pause_s);
    return SetGoal(passenger, State::kBoarding, spot);
  }
  if (is_car_present) passenger.last_progress_time_s = time_s_;
  if (time_s_ > passenger.last_progress_time_s + kCallDelayS) lifts_.PressHallButton(level_index, direction);
}

void Passengers::StepBoarding(Passenger& passenger, double duration_s) {
  constexpr double kMaxFurtherWaitS = 12;  // Of a passenger whom a robot kept from boarding.
  const int car_index = passenger.chosen_car_index;
  const int door_index = building_.GetDoorIndex(car_index, passenger.location.level_index);
  const WalkResult result = WalkToGoal(passenger, duration_s, kBlockedTimeoutS);
  if (result == WalkResult::kWalking) {
    if (!passenger.location.car_index && !passenger.route.empty() &&
        lifts_.car(car_index).level_index == passenger.location.level_index)
      lifts_.HoldDoor(car_index);
    if (building_.GetDoorwayBounds(door_index).contains(passenger.position))
      passenger.resume_time_s = time_s_ + std::exchange(passenger.doorway_pause_s, 0);
    return;
  }
  if (passenger.location.car_index) {
    if (!lifts_.HasCarCall(car_index, passenger.destination_index))
      lifts_.PressCarButton(car_index, passenger.destination_index);
    return SetGoal(passenger, State::kRiding, std::nullopt);
  }
  SetGoal(passenger, State::kApproaching, ChooseLobbySpot(passenger));
  passenger.departure_time_s = std::min(passenger.departure_time_s, time_s_ + kMaxFurtherWaitS);
}

void Passengers::StepRiding(Passenger& passenger, double duration_s) {
  constexpr double kCallCheckIntervalS = 3;
  const int car_index = passenger.chosen_car_index;
  const int exit_index = lifts_.recall_level_index().value_or(passenger.destination_index);
  if (IsCarOpen(car_index, exit_index)) return SetGoal(passenger, State::kLeaving, ChooseEntrance(exit_index));
  if (const auto level_index = std::exchange(passenger.requested_level_index, std::nullopt)) {
    ++requested_press_counts_[car_index];
    if (!lifts_.HasCarCall(car_index, *level_index)) lifts_.PressCarButton(car_index, *level_index);
  }
  if (passenger.goal) {
    if (WalkToGoal(passenger, duration_s, kBlockedTimeoutS) != WalkResult::kWalking)
      SetGoal(passenger, State::kRiding, std::nullopt);
  } else if (time_s_ > passenger.last_progress_time_s + kCallCheckIntervalS) {
    passenger.last_progress_time_s = time_s_;
    // A passenger who was stopped in the doorway moves on.
    const cv::Rect2d& car = building_.car(car_index).bounds;
    if (options_.have_bodies && std::abs(passenger.position.x - car.x - car.width / 2) > car.width / 2 - kPersonRadiusM)
      SetGoal(passenger, State::kRiding, ChooseCarSpot(passenger, SpotPreference::kAnywhere));
    // A second press by someone else may have canceled the call.
    if (!lifts_.HasCarCall(car_index, exit_index) && lifts_.car(car_index).lantern_level_index != exit_index)
      lifts_.PressCarButton(car_index, exit_index);
  }
}

void Passengers::StepLeaving(Passenger& passenger, double duration_s) {
  constexpr double kExitTimeoutS = 8;
  const WalkResult result = WalkToGoal(passenger, duration_s, kExitTimeoutS);
  const std::optional<int> car_index = passenger.location.car_index;
  if (result == WalkResult::kArrived) {
    passenger.state = State::kGone;
  } else if (result == WalkResult::kWalking) {
    if (car_index) lifts_.HoldDoor(*car_index);
  } else if (car_index) {  // A robot is in the way, so the passenger rides on.
    passenger.destination_index = ChooseDestination(passenger.location.level_index);
    SetGoal(passenger, State::kRiding, std::nullopt);
  } else {
    SetGoal(passenger, State::kLeaving, ChooseEntrance(passenger.location.level_index));
  }
}

void Passengers::SetGoal(Passenger& passenger, State state, std::optional<cv::Point2d> goal) const {
  passenger.state = state;
  passenger.goal = options_.have_bodies ? goal : std::nullopt;
  passenger.route.clear();
  passenger.next_plan_time_s = passenger.last_progress_time_s = time_s_;
}

Passengers::WalkResult Passengers::WalkToGoal(Passenger& passenger, double duration_s, double timeout_s) {
  constexpr double kPlanIntervalS = 0.7;
  constexpr double kLookaheadM = 0.15;
  constexpr double kGoalToleranceM = 0.04;
  constexpr double kMinRobotDistanceM = kPersonRadiusM + 0.04;
  if (!passenger.goal || cv::norm(*passenger.goal - passenger.position) < kGoalToleranceM) return WalkResult::kArrived;
  if (time_s_ > passenger.last_progress_time_s + timeout_s) return WalkResult::kBlocked;
  const int level_index = passenger.location.level_index;
  const int door_index = building_.GetDoorIndex(passenger.chosen_car_index, level_index);
  WalkObstacles obstacles = ListObstacles(passenger, passenger.location);
  if (passenger.route.empty()) {
    if (time_s_ < passenger.next_plan_time_s) return WalkResult::kWalking;
    passenger.next_plan_time_s = time_s_ + kPlanIntervalS;
    if (IsCarOpen(passenger.chosen_car_index, level_index)) obstacles.open_door_index = door_index;
    passenger.route = planner_->PlanRoute(passenger.position, *passenger.goal, obstacles);
    if (passenger.route.empty()) return WalkResult::kWalking;
  }
  while (passenger.route.size() > 1 && cv::norm(passenger.route.back() - passenger.position) < kLookaheadM)
    passenger.route.pop_back();
  const cv::Point2d offset =
      (passenger.route.size() > 1 ? passenger.route.back() : *passenger.goal) - passenger.position;
  const cv::Point2d next =
      passenger.position + std::min(1.0, passenger.speed_m_s * duration_s / cv::norm(offset)) * offset;

  const double robot_distance_m = ComputeOutlineDistance(obstacles.robots, next);
  const double door_x_m = building_.doors[door_index].center.x;
  const bool is_approaching_closed_door = std::abs(next.x - door_x_m) < std::abs(passenger.position.x - door_x_m) &&
                                          std::abs(next.x - door_x_m) < kPersonRadiusM + kWallThicknessM / 4 &&
                                          !IsCarOpen(passenger.chosen_car_index, level_index);
  if (is_approaching_closed_door || (robot_distance_m < kMinRobotDistanceM &&
                                     robot_distance_m < ComputeOutlineDistance(obstacles.robots, passenger.position))) {
    passenger.route.clear();
    return WalkResult::kWalking;
  }
  passenger.position = next;
  passenger.yaw_rad = std::atan2(offset.y, offset.x);
  passenger.location.car_index = building_.FindCar(next);
  passenger.last_progress_time_s = time_s_;
  return WalkResult::kWalking;
}

WalkObstacles Passengers::ListObstacles(const Passenger& passenger, const Location& location) const {
  WalkObstacles obstacles;
  for (const RobotBody& robot : robots_) {
    if (AreConnected(location, robot.location, lifts_)) obstacles.robots.push_back(robot.swept_outline);
  }
  for (const Passenger& other : passengers_) {
    if (&other != &passenger && other.state != State::kLeaving && AreConnected(location, other.location, lifts_))
      obstacles.people.push_back(other.goal.value_or(other.position));
  }
  return obstacles;
}

std::optional<cv::Point2d> Passengers::ChooseLobbySpot(const Passenger& passenger) {
  constexpr Interval kDoorDistanceM{1.5, 3.4};
  constexpr double kMaxLateralOffsetM = 1.4;
  constexpr double kMinRobotDistanceM = 0.8;
  const WalkObstacles obstacles = ListObstacles(passenger, passenger.location);
  for (int i = 0; i < kSpotCandidateCount; ++i) {
    const int door_index = building_.GetDoorIndex(random_() % building_.car_count, passenger.location.level_index);
    cv::Point2d spot = building_.doors[door_index].GetLobbyPoint(SampleUniform(random_, kDoorDistanceM));
    spot.y += SampleSymmetric(random_, kMaxLateralOffsetM);
    if (IsSpotFree(spot, obstacles) && planner_->GetWallDistance(spot) > kSpotWallDistanceM &&
        ComputeOutlineDistance(obstacles.robots, spot) > kMinRobotDistanceM)
      return spot;
  }
  return std::nullopt;
}

std::optional<cv::Point2d> Passengers::ChooseCarSpot(const Passenger& passenger, SpotPreference preference) {
  constexpr double kPanelDistanceM = 0.4;
  constexpr double kSufficientDistanceM = 1;  // From the panel or a robot, to be out of the way.
  const int car_index = passenger.chosen_car_index;
  const cv::Rect2d& car = building_.car(car_index).bounds;
  const Eigen::Vector3d panel = layout_.panels[car_index].world_from_panel() * Eigen::Vector3d(0, 0, kPanelDistanceM);
  const WalkObstacles obstacles = ListObstacles(passenger, {passenger.location.level_index, car_index});
  std::optional<cv::Point2d> best_spot;
  double best_score = -INFINITY;
  for (int i = 0; i < kSpotCandidateCount; ++i) {
    const cv::Point2d spot{car.x + SampleUniform(random_, kSpotWallDistanceM, car.width - kSpotWallDistanceM),
                           car.y + SampleUniform(random_, kSpotWallDistanceM, car.height - kSpotWallDistanceM)};
    if (!IsSpotFree(spot, obstacles)) continue;
    if (preference == SpotPreference::kAnywhere) return spot;
    const double panel_distance_m = cv::norm(spot - cv::Point2d(panel.x(), panel.y()));
    const double score = preference == SpotPreference::kAtPanel
                             ? -panel_distance_m
                             : 2 * std::abs(spot.y - car.y - car.height / 2) +
                                   std::min(kSufficientDistanceM, panel_distance_m) +
                                   std::min(kSufficientDistanceM, ComputeOutlineDistance(obstacles.robots, spot)) / 2;
    if (score <= best_score) continue;
    best_score = score;
    best_spot = spot;
  }
  return best_spot;
}

cv::Point2d Passengers::ChooseEntrance(int level_index) {
  if (!options_.have_bodies) return {};
  const auto& entrances = building_.lobby_entrances[static_cast<int>(building_.levels[level_index].door_side)];
  return entrances[random_() % entrances.size()];
}

int Passengers::ChooseDestination(int origin_index) {
  const int level_count = std::ssize(building_.levels);
  if (origin_index != building_.main_level_index && SampleBernoulli(random_, options_.to_main_level_probability))
    return building_.main_level_index;
  return (origin_index + 1 + random_() % (level_count - 1)) % level_count;
}

bool Passengers::IsCarOpen(int car_index, int level_index) const {
  constexpr double kMinOpenFraction = 0.8;
  const CarStatus& car = lifts_.car(car_index);
  return car.level_index == level_index && car.door_open_fraction >= kMinOpenFraction && !car.is_door_closing;
}

int Passengers::CountPassengers(int car_index, std::initializer_list<State> states) const {
  return std::ranges::count_if(passengers_, [&](const Passenger& passenger) {
    return passenger.chosen_car_index == car_index && std::ranges::count(states, passenger.state) > 0 &&
           (passenger.state != State::kLeaving || passenger.location.car_index);
  });
}

void Passengers::HearSpeech(const RobotBody& speaker, const std::string& text) {
  constexpr double kHearingDistanceM = 3;
  if (!options_.have_bodies) return;
  const std::vector<std::string> words = absl::StrSplit(text, absl::ByAnyChar(" ,.'\""), absl::SkipEmpty());
  std::optional<int> requested_level_index;
  if (const auto verb = std::ranges::find(words, "press"); words.end() - verb > 1) {
    const auto level = std::ranges::find(building_.levels, verb[1], &Level::name);
    if (level != building_.levels.end()) requested_level_index = level - building_.levels.begin();
  }
  robots_ = {&speaker, 1};
  for (Passenger& passenger : passengers_) {
    const bool is_standing =
        (passenger.state == State::kRiding || passenger.state == State::kWaiting) && !passenger.goal;
    if (!is_standing || !AreConnected(speaker.location, passenger.location, lifts_) ||
        cv::norm(passenger.position - cv::Point2d(speaker.pose.x(), speaker.pose.y())) > kHearingDistanceM ||
        !SampleBernoulli(random_, options_.compliance_probability))
      continue;
    if (requested_level_index) {
      if (!passenger.location.car_index || passenger.location.car_index != speaker.location.car_index) continue;
      passenger.requested_level_index = requested_level_index;
    } else if (passenger.state == State::kRiding) {
      SetGoal(passenger, State::kRiding, ChooseCarSpot(passenger, SpotPreference::kOutOfTheWay));
    } else {
      SetGoal(passenger, State::kApproaching, ChooseLobbySpot(passenger));
    }
    passenger.resume_time_s = time_s_ + SampleUniform(random_, options_.reaction_time_s);
    if (requested_level_index) break;
  }
  robots_ = {};
}

std::vector<Person> Passengers::ListPeople(const Location& location) const {
  std::vector<Person> people;
  for (const Passenger& passenger : passengers_) {
    if ((options_.have_bodies || passenger.state == State::kPlaced) &&
        AreConnected(location, passenger.location, lifts_))
      people.push_back(passenger);
  }
  return people;
}

}  // namespace bellhop::sim
