#pragma once

#include "robot_agent/hardware/hardware.h"
#include "robot_agent/lift/floor/evidence.h"

namespace bellhop::agent::floor {

// The error terms are standard deviations, and suit an uncalibrated consumer MEMS sensor.
struct AccelerometerOptions {
  double max_sample_interval_s = 0.25;
  double max_constant_duration_s = 1;   // A working sensor has noise, so samples that repeat for longer are frozen.
  double max_gravity_error_m_s2 = 1.5;  // Above it, the sensor has other units, or its driver removes gravity.
  double door_latency_s = 3;            // The door may have closed this long before that was observed.
  double pulse_threshold_m_s2 = 0.12;   // Above it, the car starts or stops.
  double pulse_margin_s = 1.5;          // Integrated before the first pulse and after the last.
  double rest_speed_m_s = 0.15;
  double bias_error_m_s2 = 0.004;  // Of the bias that is measured while the car does not accelerate.

  double min_noise_density_m_s_sqrt_s = 0.003;  // 300 micro-g per root hertz. A higher one is measured.
  double bias_random_walk_m_s2_sqrt_s = 3e-4;
  double scale_error = 0.015;
  double initial_speed_error_m_s = 0.015;  // The robot's own motion, through a misaligned axis.
  double leveling_error_m = 0.05;
  double outlier_probability = 0.02;
};

// Integrates the vertical acceleration of each run twice. The speed is 0 at both stops, which removes a constant bias.
// The vertical is the direction of the mean specific force, so an error in the sensor's mounting has no effect.
class AccelerometerSource : public FloorEvidenceSource {
 public:
  // The car's state during a run.
  struct Motion {
    Rise rise;  // So far.
    bool is_moving = false;
    std::optional<double> stopping_rise_m;  // From here to where it comes to rest. Unset unless it slows or is at rest.
  };

  explicit AccelerometerSource(const AccelerometerOptions& options) : options_(options) {}

  // `sample` is a specific force in the base frame. One that is not newer than the last is ignored.
  void AddSample(const Stamped<Eigen::Vector3d>& sample);

  Evidence GetEvidence(const StopTimes& stop) const override;
  void DiscardBefore(double time_s) override;

  // Returns when the car came to rest before `stop`, or nullopt if that was not measured.
  std::optional<double> FindArrivalTime(const StopTimes& stop) const;

  // Returns the motion at `time_s` since `last_stop`, or nullopt if the sensor failed since then.
  std::optional<Motion> EstimateMotion(const DoorInterval& last_stop, double time_s) const;

 private:
  struct Knot {
    double time_s = 0;
    Eigen::Vector3d integral_m_s = Eigen::Vector3d::Zero();  // Of the specific force.
    bool is_faulty = false;                                  // The sensor failed since the previous knot.
  };
  struct Profile;
  struct Run {
    Rise rise;
    std::optional<double> arrival_time_s;
  };

  std::optional<Profile> ExtractProfile(double start_time_s, double end_time_s) const;
  std::optional<Run> MeasureRun(const StopTimes& stop) const;
  Rise MakeRise(double mean_m, double duration_s, double noise_density) const;

  AccelerometerOptions options_;
  std::optional<Stamped<Eigen::Vector3d>> last_sample_;
  double last_change_time_s_ = 0;
  Knot next_knot_;
  std::vector<Knot> knots_;
};

}  // namespace bellhop::agent::floor
