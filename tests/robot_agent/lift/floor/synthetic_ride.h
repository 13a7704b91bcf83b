// A lift's car with datasheet-like sensors, which feeds a FloorEstimator.
#pragma once

#include <random>

#include "robot_agent/lift/floor/floor_estimator.h"

namespace bellhop::agent::floor {

enum class SensorCondition { kWorking, kAbsent, kFrozen };

// The errors of one robot's sensors. The defaults of the accelerometer are those of an MPU-6050 (400 micro-g per root
// hertz, 80 milli-g of offset, 3% of sensitivity) plus the car's vibration, and the barometer's those of a BMP280.
struct SyntheticSensors {
  SensorCondition accelerometer = SensorCondition::kWorking;
  double noise_density_m_s_sqrt_s = 0.005;
  double bias_random_walk_m_s2_sqrt_s = 2e-4;
  double bias_m_s2 = 0.5;
  double acceleration_scale = 1.01;
  double tilt_rad = 0.05;  // The error of its mounting.

  SensorCondition barometer = SensorCondition::kWorking;
  double pressure_noise_pa = 2.6;
  double pressure_drift_pa_s = 0.03;
  double door_transient_pa = 10;
  double ventilation_stddev_pa = 2;
  double pascals_per_meter = 11.9;
};

class SyntheticRide {
 public:
  static constexpr double kPeriodS = 0.04;

  SyntheticRide(FloorEstimator initial_estimator, double height_m, uint64_t seed)
      : estimator(std::move(initial_estimator)), random_(seed), height_m_(height_m) {}

  void OpenDoor(double duration_s) {
    door_open_time_s_ = state_.time_s;
    ventilation_pa_ = sensors.ventilation_stddev_pa * normal_(random_);
    Wait(duration_s);
  }
  void CloseDoor(double duration_s = 1) {
    door_open_time_s_.reset();
    Wait(duration_s);
  }
  void Wait(double duration_s) {
    for (int i = 0; i < std::lround(duration_s / kPeriodS); ++i) Step(0);
  }

  // Moves the car with a raised-cosine speed profile. `on_step` receives the distance that remains.
  void MoveTo(double height_m, const std::function<void(double remaining_m)>& on_step = {}) {
    const double rise_m = height_m - height_m_;
    if (rise_m == 0) return Wait(3);
    const double ramp_s_per_m_s = kPi / (2 * peak_acceleration_m_s2);
    const double speed_m_s = std::min(max_speed_m_s, std::sqrt(std::abs(rise_m) / ramp_s_per_m_s));
    const int ramp_count = static_cast<int>(std::ceil(speed_m_s * ramp_s_per_m_s / kPeriodS));
    const int cruise_count = std::max(0, static_cast<int>(std::abs(rise_m) / speed_m_s / kPeriodS) - ramp_count);
    const double cruise_m_s = rise_m / ((ramp_count + cruise_count) * kPeriodS);
    const int step_count = 2 * ramp_count + cruise_count;
    for (int i = 1; i <= step_count; ++i) {
      const double phase = std::min({i, step_count - i, ramp_count}) * kPi / ramp_count;
      Step(cruise_m_s * (1 - std::cos(phase)) / 2);
      if (on_step) on_step(std::abs(height_m - height_m_));
    }
    height_m_ = height_m;
  }

  // Adds frames with the lamp in the state `is_lit`, and `display` on the display. "" is an unreadable display.
  void ObservePanel(std::optional<bool> is_lit, const std::string& display, int frame_count = 2) {
    const PressTarget target{{0, 0, 1}, {0, 0, -1}};
    Observation observation;
    v1::ParsePanelResponse& panel = *observation.response.mutable_parse_panel();
    v1::Button& button = *panel.add_buttons();
    button.mutable_target()->mutable_position()->set_z(1);
    if (is_lit) button.set_lit(*is_lit);
    panel.mutable_display()->set_label(display);
    panel.mutable_display()->set_confidence(0.97);
    for (int i = 0; i < frame_count; ++i) {
      Wait(0.2);
      observation.time_s = state_.time_s;
      estimator.AddPanelObservation(observation, target);
    }
  }

  // Adds frames that are localized on `level`, or not at all if it is "".
  void ObserveLobby(const std::string& level, int frame_count = 2) {
    Observation observation;
    observation.response.mutable_localize()->set_outcome(level.empty() ? v1::OUTCOME_UNKNOWN : v1::OUTCOME_LOCALIZED);
    observation.response.mutable_localize()->add_candidates()->set_level(level);
    for (int i = 0; i < frame_count; ++i) {
      Wait(0.2);
      observation.time_s = state_.time_s;
      estimator.AddLobbyObservation(observation);
    }
  }

  // Adds a frame that fits each of `levels` equally.
  void ObserveAmbiguousLobby(const std::vector<std::string>& levels) {
    Wait(0.2);
    Observation observation{.time_s = state_.time_s};
    observation.response.mutable_localize()->set_outcome(v1::OUTCOME_AMBIGUOUS);
    for (const std::string& level : levels) {
      v1::Candidate& candidate = *observation.response.mutable_localize()->add_candidates();
      candidate.set_level(level);
      candidate.set_confidence(1.0 / levels.size());
    }
    estimator.AddLobbyObservation(observation);
  }

  void AddPressureStep(double pressure_pa) { pressure_offset_pa_ += pressure_pa; }
  void SetSensorFault(SensorFault fault) { state_.sensor_fault = fault; }

  FloorEstimator estimator;
  SyntheticSensors sensors;
  double max_speed_m_s = 2;
  double peak_acceleration_m_s2 = 1;

 private:
  void Step(double speed_m_s) {
    constexpr int kStepsPerPressure = 3;
    const double acceleration_m_s2 = (speed_m_s - speed_m_s_) / kPeriodS;
    height_m_ += (speed_m_s + std::exchange(speed_m_s_, speed_m_s)) / 2 * kPeriodS;
    state_.time_s += kPeriodS;
    bias_drift_m_s2_ += sensors.bias_random_walk_m_s2_sqrt_s * std::sqrt(kPeriodS) * normal_(random_);
    if (sensors.accelerometer == SensorCondition::kWorking)
      force_m_s2_ = sensors.acceleration_scale * (kGravityMS2 + acceleration_m_s2) + sensors.bias_m_s2 +
                    bias_drift_m_s2_ + sensors.noise_density_m_s_sqrt_s / std::sqrt(kPeriodS) * normal_(random_);
    state_.accelerations_m_s2.clear();
    if (sensors.accelerometer != SensorCondition::kAbsent)
      state_.accelerations_m_s2.push_back(
          {state_.time_s, {force_m_s2_ * std::sin(sensors.tilt_rad), 0, force_m_s2_ * std::cos(sensors.tilt_rad)}});
    const double transient_pa =
        door_open_time_s_ ? sensors.door_transient_pa * std::exp(*door_open_time_s_ - state_.time_s) : 0;
    if (sensors.barometer == SensorCondition::kWorking)
      pressure_pa_ = 101'000 + pressure_offset_pa_ + ventilation_pa_ + transient_pa -
                     sensors.pascals_per_meter * height_m_ + sensors.pressure_drift_pa_s * state_.time_s +
                     sensors.pressure_noise_pa * normal_(random_);
    state_.pressure_pa.reset();
    if (sensors.barometer != SensorCondition::kAbsent && ++step_count_ % kStepsPerPressure == 0)
      state_.pressure_pa = {state_.time_s, pressure_pa_};
    estimator.Update(state_, door_open_time_s_);
  }

  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  RobotState state_;
  std::optional<double> door_open_time_s_;
  int step_count_ = 0;
  double height_m_;
  double speed_m_s_ = 0;
  double force_m_s2_ = kGravityMS2;
  double bias_drift_m_s2_ = 0;
  double pressure_pa_ = 101'000;
  double pressure_offset_pa_ = 0;
  double ventilation_pa_ = 0;
};

}  // namespace bellhop::agent::floor
