// The sensors from which a robot can infer its height. docs/simulator.md lists the source of each default.
#pragma once

#include <Eigen/Core>
#include <optional>

#include "simulator/random.h"
#include "simulator/world/motion_profile.h"

namespace bellhop::sim {

inline constexpr double kGravityMS2 = 9.80665;

// An uncalibrated InvenSense MPU-6050, by section 6.2 of its product specification, revision 3.4. Each error with a
// maximum is uniform, and is sampled once.
struct AccelerometerOptions {
  double max_scale_error = 0.03;
  double max_cross_axis_sensitivity = 0.02;
  Eigen::Vector3d max_offset_g{0.05, 0.05, 0.08};
  Eigen::Vector3d max_offset_drift_g_per_k = Eigen::Vector3d(0.035, 0.035, 0.06) / 70;
  double noise_density_g_per_sqrt_hz = 400e-6;
  // The vibrations are assumptions. Each is a standard deviation for each m/s of speed.
  double car_vibration_g = 0.003;
  double driving_vibration_g = 0.02;
  double sill_vibration_g = 0.3;  // Added while the base's center crosses a sill.
};

// A Bosch BMP280 in the setting that its data sheet recommends for floor change detection: 4x oversampling and an IIR
// coefficient of 4, at about 7 Hz.
struct BarometerOptions {
  int periods_per_sample = 7;
  double filter_coefficient = 4;
  double raw_noise_pa = 2.03;  // The filter reduces it to the data sheet's 6.4 cm.
  double max_offset_pa = 100;
  double max_scale_error = 12.0 / 10'000;  // The relative accuracy is 12 Pa over 100 hPa.
  double max_offset_drift_pa_per_k = 1.5;
  // The properties of the air are assumptions.
  Interval ground_pressure_pa{99'000, 102'500};
  Interval air_temperature_k{288, 301};  // With the pressure, it gives 11.2 to 12.2 Pa per meter.
  double max_weather_drift_pa_s = 100.0 / 3600;
  double ventilation_noise_pa = 2;
  double ventilation_time_constant_s = 30;
  double max_lobby_offset_pa = 4;    // Of each lobby from the shaft, by the stack effect.
  double max_door_transient_pa = 8;  // At the middle of the door's travel.
  double max_piston_pa_s2_m2 = 1;    // Times the square of the car's speed, with its sign.
};

struct HeightSensorOptions {
  AccelerometerOptions accelerometer;
  BarometerOptions barometer;
  double temperature_noise_k = 1;  // The standard deviation of the sensors' temperature.
  double temperature_time_constant_s = 300;
};

// The true state of a robot, as far as it affects these sensors.
struct HeightSensorInput {
  MotionState vertical;  // Its position is the height above the lowest level.
  int level_index = 0;
  double door_open_fraction = 1;                                // Of the robot's car, and 1 outside a car.
  Eigen::Vector2d acceleration_m_s2 = Eigen::Vector2d::Zero();  // Horizontal, in the base frame.
  double driving_speed_m_s = 0;
  bool is_on_sill = false;
};

class HeightSensors {
 public:
  struct Sample {
    Eigen::Vector3d specific_force_m_s2;  // In the base frame.
    std::optional<double> pressure_pa;
  };

  HeightSensors(uint32_t seed, int level_count, const HeightSensorOptions& options = {});

  // Advances by one control period of `duration_s`, and returns the measurements at its end.
  Sample Step(const HeightSensorInput& input, double duration_s);
  // Clears the barometer's filter, after a teleport.
  void ResetFilter() { filtered_pressure_pa_.reset(); }

 private:
  Eigen::Vector3d MeasureSpecificForce(const HeightSensorInput& input, double duration_s);
  double ComputeAirPressure(const HeightSensorInput& input) const;

  HeightSensorOptions options_;
  std::mt19937 random_;
  Eigen::Matrix3d accelerometer_gain_;
  Eigen::Vector3d accelerometer_offset_m_s2_;
  Eigen::Vector3d accelerometer_drift_m_s2_per_k_;
  double ground_pressure_pa_;
  double scale_height_m_;
  double weather_drift_pa_s_;
  double door_transient_pa_;
  double piston_pa_s2_m2_;
  double barometer_offset_pa_;
  double barometer_scale_;
  double barometer_drift_pa_per_k_;
  std::vector<double> lobby_offsets_pa_;

  int period_count_ = 0;
  double temperature_offset_k_ = 0;
  double weather_pa_ = 0;
  double ventilation_pa_ = 0;
  std::optional<double> filtered_pressure_pa_;
};

}  // namespace bellhop::sim
