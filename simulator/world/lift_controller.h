#pragma once

#include <array>
#include <optional>
#include <random>
#include <vector>

#include "simulator/random.h"
#include "simulator/world/motion_profile.h"

namespace bellhop::sim {

// Each Interval is sampled once for each LiftController.
struct LiftControllerOptions {
  Interval speed_m_s{1, 1.6};
  Interval acceleration_m_s2{0.8, 1.1};
  Interval jerk_m_s3{1, 1.6};
  double start_delay_s = 0.7;  // From the closing of the door to the start of the car's motion.
  double leveling_s = 0.6;     // From the car's stop, which clears its calls, to the first door movement.
  double door_opening_s = 2;
  double door_closing_s = 2.5;
  Interval door_dwell_s{3, 6};        // Fully open. ADA 407.3.5 requires 3 s.
  double hall_dwell_extension_s = 0;  // Added to the dwell time of a stop for a hall call.
  double min_notification_s = 5;      // For a hall call, from the lantern to the start of closing: ADA 407.3.4.
  double obstructed_dwell_s = 1.5;    // The door stays open for at least this long after an obstruction clears.
};

// What can be observed of a car. A direction is 1 for up, -1 for down, and 0 for none.
struct CarStatus {
  MotionState motion;   // Its position is the height of the car's floor.
  int level_index = 0;  // The nearest level, which the display shows.
  int direction = 0;    // In which the car travels, or, at a stop, will depart.
  // The level whose lantern shows `direction`: from the start of the deceleration until the door has closed.
  std::optional<int> lantern_level_index;
  double door_open_fraction = 0;  // From 0 (closed) to 1 (fully open).
  bool is_door_closing = false;
};

// Simulates a group of cars under directional collective control: a car serves the calls ahead of it in its direction
// before it reverses, and each hall call is assigned to the car with the earliest estimated arrival.
class LiftController {
 public:
  // `level_heights_m` is in increasing order. `seed` determines the sampled options, the cars' initial levels, and
  // whether a second press of a car button cancels its call.
  LiftController(std::vector<double> level_heights_m, int car_count, uint32_t seed,
                 const LiftControllerOptions& options = {});

  void Step(double duration_s);

  // Applies the signal of a car's light curtain or door-open button to the next Step. It reopens a closing door.
  void HoldDoor(int car_index) { cars_[car_index].is_door_held = true; }
  void PressCarButton(int car_index, int level_index);
  // At the lowest and the highest level, either `direction` calls a car in the only possible direction.
  void PressHallButton(int level_index, int direction);

  // While `is_stalled`, no door moves and no car starts. A moving car completes its run.
  void SetStalled(bool is_stalled) { is_stalled_ = is_stalled; }
  // While `level_index` is set, calls are canceled and ignored, and each car travels there and parks with its door
  // open.
  void SetFireRecall(std::optional<int> level_index);

  bool HasCarCall(int car_index, int level_index) const { return cars_[car_index].calls[level_index]; }
  bool HasHallCall(int level_index, int direction) const;
  const CarStatus& car(int car_index) const { return cars_[car_index]; }
  const std::optional<int>& recall_level_index() const { return recall_level_index_; }

 private:
  enum class State { kIdle, kMoving, kOpening, kDwelling, kClosing };

  struct Car : CarStatus {
    int index = 0;
    std::vector<bool> calls;
    State state = State::kIdle;
    double state_time_s = 0;  // When `state` takes effect: when the motion, the opening or the closing starts.
    bool is_door_held = false;
    double lantern_time_s = 0;
    double dwell_s = 0;
    double min_closing_time_s = 0;
    // Of the current run.
    int origin_index = 0;
    int target_index = 0;
    MotionProfile profile;
  };

  // The index of the car that is assigned to a hall call, or nullopt if there is no call.
  using HallCall = std::optional<int>;

  int level_count() const { return std::ssize(level_heights_m_); }
  int ClampDirection(int level_index, int direction) const;
  HallCall& GetHallCall(int level_index, int direction) { return hall_calls_[level_index][direction > 0]; }
  bool IsAssigned(const Car& car, int level_index, int direction) const;
  // Returns the level at which `car` must next stop if it travels in `direction`, starting at `first_index`.
  std::optional<int> FindNextStop(const Car& car, int first_index, int direction) const;
  int ChooseDepartureDirection(const Car& car, int level_index) const;
  // Returns the first level at which `car` can still stop.
  int FindFirstReachableLevel(const Car& car) const;
  double EstimateArrivalTime(const Car& car, int level_index, int direction) const;
  void AssignHallCall(int level_index, int direction);

  void StepCar(Car& car, double duration_s);
  void StepMotion(Car& car);
  void StepDoor(Car& car, double duration_s);
  // Opens the door for a call at the current level, starts a run, or leaves the car idle.
  void DispatchCar(Car& car);
  void StartRun(Car& car, int target_index);
  void AnnounceStop(Car& car, int level_index);
  // Clears the calls that the car serves at its level, and opens its door.
  void ServeLevel(Car& car);

  LiftControllerOptions options_;
  std::vector<double> level_heights_m_;
  MotionLimits limits_{};
  double door_dwell_s_ = 0;
  bool second_press_cancels_ = false;
  std::vector<Car> cars_;
  std::vector<std::array<HallCall, 2>> hall_calls_;  // For each level: down, and up.
  double time_s_ = 0;
  double next_assignment_time_s_ = 0;
  bool is_stalled_ = false;
  std::optional<int> recall_level_index_;
};

}  // namespace bellhop::sim
