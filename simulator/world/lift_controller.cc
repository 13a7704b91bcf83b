#include "simulator/world/lift_controller.h"

#include <algorithm>
#include <utility>

namespace bellhop::sim {

LiftController::LiftController(std::vector<double> level_heights_m, int car_count, uint32_t seed,
                               const LiftControllerOptions& options)
    : options_(options), level_heights_m_(std::move(level_heights_m)), cars_(car_count), hall_calls_(level_count()) {
  std::mt19937 random(seed);
  door_dwell_s_ = SampleUniform(random, options.door_dwell_s);
  second_press_cancels_ = random() % 2 == 0;
  limits_ = {SampleUniform(random, options.speed_m_s), SampleUniform(random, options.acceleration_m_s2),
             SampleUniform(random, options.jerk_m_s3)};
  for (int car_index = 0; Car& car : cars_) {
    car.index = car_index++;
    car.calls.resize(level_count());
    car.level_index = random() % level_count();
    car.motion.position_m = level_heights_m_[car.level_index];
  }
}

void LiftController::PressCarButton(int car_index, int level_index) {
  if (recall_level_index_) return;
  cars_[car_index].calls[level_index] = !(HasCarCall(car_index, level_index) && second_press_cancels_);
}

void LiftController::PressHallButton(int level_index, int direction) {
  if (!recall_level_index_ && !HasHallCall(level_index, direction))
    AssignHallCall(level_index, ClampDirection(level_index, direction));
}

bool LiftController::HasHallCall(int level_index, int direction) const {
  return hall_calls_[level_index][ClampDirection(level_index, direction) > 0].has_value();
}

void LiftController::SetFireRecall(std::optional<int> level_index) {
  recall_level_index_ = level_index;
  if (!level_index) return;
  std::ranges::fill(hall_calls_, std::array<HallCall, 2>());
  for (Car& car : cars_) {
    car.calls.assign(level_count(), false);
    car.lantern_level_index.reset();
  }
}

int LiftController::ClampDirection(int level_index, int direction) const {
  if (level_index == 0) return 1;
  return level_index == level_count() - 1 ? -1 : direction;
}

bool LiftController::IsAssigned(const Car& car, int level_index, int direction) const {
  return hall_calls_[level_index][direction > 0] == car.index;
}

std::optional<int> LiftController::FindNextStop(const Car& car, int first_index, int direction) const {
  std::optional<int> reversal_index;
  for (int index = first_index; index >= 0 && index < level_count(); index += direction) {
    if (car.calls[index] || IsAssigned(car, index, direction)) return index;
    if (IsAssigned(car, index, -direction)) reversal_index = index;
  }
  return reversal_index;
}

int LiftController::ChooseDepartureDirection(const Car& car, int level_index) const {
  const int preferred = car.direction != 0 ? car.direction : 1;
  for (const int direction : {preferred, -preferred}) {
    if (IsAssigned(car, level_index, direction) || FindNextStop(car, level_index + direction, direction))
      return direction;
  }
  return 0;
}

int LiftController::FindFirstReachableLevel(const Car& car) const {
  if (car.state != State::kMoving) return car.level_index;
  const int step = car.target_index > car.origin_index ? 1 : -1;
  int index = car.origin_index + step;
  while (index != car.target_index &&
         MotionProfile(level_heights_m_[car.origin_index], level_heights_m_[index], limits_).divergence_time_s() <
             time_s_ - car.state_time_s)
    index += step;
  return index;
}

double LiftController::EstimateArrivalTime(const Car& car, int level_index, int direction) const {
  constexpr double kStopCostS = 12;
  const int first_index = FindFirstReachableLevel(car);
  const bool is_on_the_way =
      car.direction == 0 || (car.direction == direction && (level_index - first_index) * direction >= 0);
  if (is_on_the_way && car.state != State::kMoving && level_index == car.level_index) return 0;
  int turn_index = first_index;  // Where the car reverses, unless the call is on its way.
  int stop_count = 0;
  for (int index = 0; index < level_count(); ++index) {
    if (index == level_index || !(car.calls[index] || IsAssigned(car, index, 1) || IsAssigned(car, index, -1)))
      continue;
    if (!is_on_the_way || (index - first_index) * (level_index - index) >= 0) ++stop_count;
    if (!is_on_the_way && (index - turn_index) * car.direction > 0) turn_index = index;
  }
  const double distance_m = std::abs(level_heights_m_[turn_index] - car.motion.position_m) +
                            std::abs(level_heights_m_[level_index] - level_heights_m_[turn_index]);
  // A door that has been open for long is expected to stay open for as long again.
  const double door_s = car.door_open_fraction > 0 ? std::max(kStopCostS / 2, time_s_ - car.lantern_time_s) : 0;
  return distance_m / limits_.speed_m_s + stop_count * kStopCostS + door_s;
}

void LiftController::AssignHallCall(int level_index, int direction) {
  constexpr double kReassignmentMarginS = 5;
  HallCall& call = GetHallCall(level_index, direction);
  if (call && cars_[*call].lantern_level_index == level_index && cars_[*call].direction == direction) return;
  call = std::ranges::min_element(cars_, {}, [&](const Car& car) {
           return EstimateArrivalTime(car, level_index, direction) - (call == car.index ? kReassignmentMarginS : 0);
         })->index;
}

void LiftController::Step(double duration_s) {
  constexpr double kAssignmentIntervalS = 1;
  time_s_ += duration_s;
  if (time_s_ >= next_assignment_time_s_) {
    next_assignment_time_s_ = time_s_ + kAssignmentIntervalS;
    for (int level_index = 0; level_index < level_count(); ++level_index) {
      for (const int direction : {-1, 1}) {
        if (GetHallCall(level_index, direction)) AssignHallCall(level_index, direction);
      }
    }
  }
  for (Car& car : cars_) {
    StepCar(car, duration_s);
    car.is_door_held = false;
    car.is_door_closing = car.state == State::kClosing;
  }
}

void LiftController::StepCar(Car& car, double duration_s) {
  if (car.state == State::kMoving) return StepMotion(car);
  if (is_stalled_) return;
  if (car.state == State::kIdle) return DispatchCar(car);
  StepDoor(car, duration_s);
}

void LiftController::StepMotion(Car& car) {
  const double run_time_s = time_s_ - car.state_time_s;
  if (run_time_s < car.profile.divergence_time_s()) {
    const std::optional<int> stop = FindNextStop(car, FindFirstReachableLevel(car), car.direction);
    if (stop && *stop != car.target_index) {
      car.target_index = *stop;
      car.profile = MotionProfile(level_heights_m_[car.origin_index], level_heights_m_[*stop], limits_);
    }
  }
  car.motion = car.profile.Evaluate(run_time_s);
  car.level_index =
      std::ranges::min_element(level_heights_m_, {},
                               [&](double height_m) { return std::abs(height_m - car.motion.position_m); }) -
      level_heights_m_.begin();
  if (run_time_s >= car.profile.deceleration_start_s() && !car.lantern_level_index && !recall_level_index_)
    AnnounceStop(car, car.target_index);
  if (run_time_s < car.profile.duration_s()) return;
  car.state = State::kIdle;
  if (!recall_level_index_) ServeLevel(car);
}

void LiftController::StepDoor(Car& car, double duration_s) {
  if (car.direction == 0) car.direction = ChooseDepartureDirection(car, car.level_index);
  if (car.calls[car.level_index] || (car.direction != 0 && GetHallCall(car.level_index, car.direction)))
    ServeLevel(car);
  const bool is_held = car.is_door_held || car.level_index == recall_level_index_;
  if (is_held) {
    car.min_closing_time_s = std::max(car.min_closing_time_s, time_s_ + options_.obstructed_dwell_s);
    if (car.state == State::kClosing) car.state = State::kOpening;
  }
  if (time_s_ < car.state_time_s) return;
  if (car.state == State::kOpening) {
    car.door_open_fraction = std::min(1.0, car.door_open_fraction + duration_s / options_.door_opening_s);
    if (car.door_open_fraction < 1) return;
    car.state = State::kDwelling;
    car.min_closing_time_s = std::max(car.min_closing_time_s, time_s_ + car.dwell_s);
  } else if (car.state == State::kDwelling) {
    if (time_s_ >= car.min_closing_time_s) car.state = State::kClosing;
  } else {
    car.door_open_fraction = std::max(0.0, car.door_open_fraction - duration_s / options_.door_closing_s);
    if (car.door_open_fraction > 0) return;
    car.state = State::kIdle;
    car.lantern_level_index.reset();
  }
}

void LiftController::DispatchCar(Car& car) {
  if (recall_level_index_) {
    if (car.level_index != *recall_level_index_) return StartRun(car, *recall_level_index_);
    car.direction = 0;
    return ServeLevel(car);
  }
  car.direction = ChooseDepartureDirection(car, car.level_index);
  if (car.calls[car.level_index] || (car.direction != 0 && IsAssigned(car, car.level_index, car.direction))) {
    AnnounceStop(car, car.level_index);
    ServeLevel(car);
  } else if (car.direction != 0) {
    StartRun(car, *FindNextStop(car, car.level_index + car.direction, car.direction));
  }
}

void LiftController::StartRun(Car& car, int target_index) {
  car.state = State::kMoving;
  car.state_time_s = time_s_ + options_.start_delay_s;
  car.origin_index = car.level_index;
  car.target_index = target_index;
  car.direction = target_index > car.level_index ? 1 : -1;
  car.profile = MotionProfile(level_heights_m_[car.level_index], level_heights_m_[target_index], limits_);
}

void LiftController::AnnounceStop(Car& car, int level_index) {
  car.direction = ChooseDepartureDirection(car, level_index);
  car.lantern_level_index = level_index;
  car.lantern_time_s = time_s_;
}

void LiftController::ServeLevel(Car& car) {
  car.calls[car.level_index] = false;
  if (car.direction == 0) car.direction = ChooseDepartureDirection(car, car.level_index);
  const bool has_hall_call =
      car.direction != 0 && std::exchange(GetHallCall(car.level_index, car.direction), std::nullopt);
  car.dwell_s = door_dwell_s_ + (has_hall_call ? options_.hall_dwell_extension_s : 0);
  if (has_hall_call)
    car.min_closing_time_s = std::max(car.min_closing_time_s, car.lantern_time_s + options_.min_notification_s);
  car.state_time_s = time_s_ + (car.door_open_fraction == 0 ? options_.leveling_s : 0);
  car.state = State::kOpening;
}

}  // namespace bellhop::sim
