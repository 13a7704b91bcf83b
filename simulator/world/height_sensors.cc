#include "simulator/world/height_sensors.h"

namespace bellhop::sim {
namespace {

// Advances a first-order Gauss-Markov process by `duration_s`.
void StepGaussMarkov(double& value, double standard_deviation, double time_constant_s, double duration_s,
                     std::mt19937& random) {
  const double decay = std::exp(-duration_s / time_constant_s);
  value = decay * value + SampleNormal(random, standard_deviation * std::sqrt(1 - decay * decay));
}

}  // namespace

HeightSensors::HeightSensors(uint32_t seed, int level_count, const HeightSensorOptions& options)
    : options_(options), random_(seed) {
  constexpr double kAirGasConstantJKgK = 287.05;
  const AccelerometerOptions& accelerometer = options.accelerometer;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      accelerometer_gain_(row, column) = row == column
                                             ? 1 + SampleSymmetric(random_, accelerometer.max_scale_error)
                                             : SampleSymmetric(random_, accelerometer.max_cross_axis_sensitivity);
    }
    accelerometer_offset_m_s2_[row] = kGravityMS2 * SampleSymmetric(random_, accelerometer.max_offset_g[row]);
    accelerometer_drift_m_s2_per_k_[row] =
        kGravityMS2 * SampleSymmetric(random_, accelerometer.max_offset_drift_g_per_k[row]);
  }
  const BarometerOptions& barometer = options.barometer;
  ground_pressure_pa_ = SampleUniform(random_, barometer.ground_pressure_pa);
  scale_height_m_ = kAirGasConstantJKgK * SampleUniform(random_, barometer.air_temperature_k) / kGravityMS2;
  weather_drift_pa_s_ = SampleSymmetric(random_, barometer.max_weather_drift_pa_s);
  door_transient_pa_ = SampleSymmetric(random_, barometer.max_door_transient_pa);
  piston_pa_s2_m2_ = SampleSymmetric(random_, barometer.max_piston_pa_s2_m2);
  barometer_offset_pa_ = SampleSymmetric(random_, barometer.max_offset_pa);
  barometer_scale_ = 1 + SampleSymmetric(random_, barometer.max_scale_error);
  barometer_drift_pa_per_k_ = SampleSymmetric(random_, barometer.max_offset_drift_pa_per_k);
  for (int i = 0; i < level_count; ++i)
    lobby_offsets_pa_.push_back(SampleSymmetric(random_, barometer.max_lobby_offset_pa));
}

Eigen::Vector3d HeightSensors::MeasureSpecificForce(const HeightSensorInput& input, double duration_s) {
  const AccelerometerOptions& options = options_.accelerometer;
  const double sensor_noise_g = options.noise_density_g_per_sqrt_hz / std::sqrt(2 * duration_s);
  const double noise_g = std::hypot(
      sensor_noise_g, options.car_vibration_g * input.vertical.speed_m_s,
      (options.driving_vibration_g + (input.is_on_sill ? options.sill_vibration_g : 0)) * input.driving_speed_m_s);
  const Eigen::Vector3d true_m_s2(input.acceleration_m_s2.x(), input.acceleration_m_s2.y(),
                                  kGravityMS2 + input.vertical.acceleration_m_s2);
  Eigen::Vector3d measured_m_s2 = accelerometer_gain_ * true_m_s2 + accelerometer_offset_m_s2_ +
                                  temperature_offset_k_ * accelerometer_drift_m_s2_per_k_;
  for (double& component : measured_m_s2) component += SampleNormal(random_, kGravityMS2 * noise_g);
  return measured_m_s2;
}

double HeightSensors::ComputeAirPressure(const HeightSensorInput& input) const {
  const double speed_m_s = input.vertical.speed_m_s;
  return ground_pressure_pa_ * std::exp(-input.vertical.position_m / scale_height_m_) + weather_pa_ + ventilation_pa_ +
         input.door_open_fraction * lobby_offsets_pa_[input.level_index] +
         door_transient_pa_ * std::sin(std::numbers::pi * input.door_open_fraction) +
         piston_pa_s2_m2_ * speed_m_s * std::abs(speed_m_s);
}

HeightSensors::Sample HeightSensors::Step(const HeightSensorInput& input, double duration_s) {
  const BarometerOptions& barometer = options_.barometer;
  StepGaussMarkov(temperature_offset_k_, options_.temperature_noise_k, options_.temperature_time_constant_s, duration_s,
                  random_);
  StepGaussMarkov(ventilation_pa_, barometer.ventilation_noise_pa, barometer.ventilation_time_constant_s, duration_s,
                  random_);
  weather_pa_ += weather_drift_pa_s_ * duration_s;
  Sample sample{MeasureSpecificForce(input, duration_s)};
  if (period_count_++ % barometer.periods_per_sample != 0) return sample;
  const double raw_pa = ground_pressure_pa_ + barometer_scale_ * (ComputeAirPressure(input) - ground_pressure_pa_) +
                        barometer_offset_pa_ + barometer_drift_pa_per_k_ * temperature_offset_k_ +
                        SampleNormal(random_, barometer.raw_noise_pa);
  sample.pressure_pa = filtered_pressure_pa_ =
      std::lerp(filtered_pressure_pa_.value_or(raw_pa), raw_pa, 1 / barometer.filter_coefficient);
  return sample;
}

}  // namespace bellhop::sim
