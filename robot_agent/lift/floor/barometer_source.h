#pragma once

#include "robot_agent/hardware/hardware.h"
#include "robot_agent/lift/floor/evidence.h"

namespace bellhop::agent::floor {

// The error terms are standard deviations. One meter is about 12 Pa.
struct BarometerOptions {
  double min_pressure_pa = 50'000;  // Outside this range, the sensor is faulty or has other units.
  double max_pressure_pa = 115'000;
  double max_sample_age_s = 1;
  double max_constant_duration_s = 2;  // A working sensor has noise, so samples that repeat for longer are frozen.
  double averaging_duration_s = 4;     // At each stop.
  double rest_speed_m_s = 0.4;

  double ventilation_error_m = 0.3;   // Between two lobbies.
  double transient_error_m = 0.7;     // When the door begins to open.
  double transient_duration_s = 1.5;  // The time constant of that error.
  double scale_error = 0.02;          // 6 K in the air's temperature.
  double drift_m_s = 0.005;           // 2 hPa per hour, as in a passing weather front.
  double outlier_probability = 0.03;
};

// Compares the median pressure at a stop with that at the previous one, both with the door open. Only the drift of one
// run enters, and the sensor's offset cancels.
class BarometerSource : public FloorEvidenceSource {
 public:
  explicit BarometerSource(const BarometerOptions& options) : options_(options) {}

  // A sample that is out of range, or not newer than the last, is ignored.
  void AddSample(const Stamped<double>& pressure_pa);

  Evidence GetEvidence(const StopTimes& stop) const override;
  void DiscardBefore(double time_s) override;

  // Returns whether the height changes at `time_s`, or nullopt if the sensor does not work.
  std::optional<bool> IsMoving(double time_s) const;

 private:
  struct Sample {
    double time_s;
    double height_m;  // Above the pressure of the standard atmosphere at sea level.
    bool is_frozen;
  };

  // Returns the median height of a period, and its standard error.
  std::optional<Rise> MeasureHeight(double start_time_s, double end_time_s) const;

  BarometerOptions options_;
  Stamped<double> last_change_pa_{-INFINITY, 0};
  std::vector<Sample> samples_;
};

}  // namespace bellhop::agent::floor
