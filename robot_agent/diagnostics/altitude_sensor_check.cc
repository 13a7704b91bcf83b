#include "robot_agent/diagnostics/altitude_sensor_check.h"

#include "absl/strings/str_format.h"
#include "common/util/statistics.h"
#include "robot_agent/lift/floor/accelerometer_source.h"
#include "robot_agent/lift/floor/barometer_source.h"

namespace bellhop::agent {
namespace {

// Returns the finding for a sensor that has too few `samples`, or only equal ones. `key` configures its `topic`.
template <typename Sample>
std::optional<Finding> CheckSampleStream(const char* key, const std::string& topic, const std::vector<Sample>& samples,
                                         double duration_s, double min_rate_hz) {
  constexpr double kRateTolerance = 0.8;
  if (samples.empty() && topic.empty())
    return Finding{Finding::Severity::kNote, key,
                   absl::StrCat("there is none; set `", key, "` to help a ride tell its level")};
  Finding finding{Finding::Severity::kFault, key};
  const double rate_hz = samples.size() / duration_s;
  if (samples.empty()) {
    finding.text =
        absl::StrCat("no usable message was received on ", topic, "; check its name and type, or set it to \"\"");
  } else if (rate_hz < kRateTolerance * min_rate_hz) {
    finding.text = absl::StrFormat("%.0f Hz; publish it at %.0f Hz or more", rate_hz, min_rate_hz);
  } else if (std::ranges::count(samples, samples.front()) == std::ssize(samples)) {
    finding.text = "its samples are all equal, so it counts as frozen; a simulated one needs noise";
  }
  return finding.text.empty() ? std::nullopt : std::optional(finding);
}

}  // namespace

void AltitudeSensorCheck::AddSamples(const RobotState& state) {
  for (const auto& sample : state.accelerations_m_s2) accelerations_m_s2_.push_back(sample.value);
  if (state.pressure_pa) pressures_pa_.push_back(state.pressure_pa->value);
}

std::vector<Finding> AltitudeSensorCheck::ListFindings(const Config& config, double duration_s) const {
  return {CheckAccelerometer(config.ros2 ? config.ros2->imu : "", duration_s),
          CheckBarometer(config.ros2 ? config.ros2->pressure : "", duration_s)};
}

Finding AltitudeSensorCheck::CheckAccelerometer(const std::string& topic, double duration_s) const {
  constexpr double kMinRateHz = 20;
  constexpr double kMaxTiltDeg = 15;
  if (auto finding = CheckSampleStream("imu", topic, accelerations_m_s2_, duration_s, kMinRateHz))
    return *std::move(finding);
  Eigen::Vector3d mean_m_s2 = Eigen::Vector3d::Zero();
  for (const Eigen::Vector3d& sample : accelerations_m_s2_)
    mean_m_s2 += sample / static_cast<double>(accelerations_m_s2_.size());
  const std::string summary =
      absl::StrFormat("%.0f Hz, %.2f m/s^2", accelerations_m_s2_.size() / duration_s, mean_m_s2.norm());
  if (std::abs(mean_m_s2.norm() - floor::kGravityMS2) >= floor::AccelerometerOptions().max_gravity_error_m_s2)
    return {Finding::Severity::kFault, "imu",
            summary + "; expected 9.81 at rest: use a topic in m/s^2 that includes gravity"};
  const double tilt_deg = ToDegrees(std::atan2(mean_m_s2.head<2>().norm(), mean_m_s2.z()));
  if (tilt_deg > kMaxTiltDeg)
    return {Finding::Severity::kNote, "imu",
            absl::StrFormat(
                "%s, but %.0f degrees from the base's z axis; check its transform. Rides use the measured direction",
                summary, tilt_deg)};
  return {Finding::Severity::kOk, "imu", summary};
}

Finding AltitudeSensorCheck::CheckBarometer(const std::string& topic, double duration_s) const {
  constexpr double kMinRateHz = 2;
  if (auto finding = CheckSampleStream("pressure", topic, pressures_pa_, duration_s, kMinRateHz))
    return *std::move(finding);
  const floor::BarometerOptions limits;
  const double pressure_pa = ComputeMedian(pressures_pa_);
  const std::string summary = absl::StrFormat("%.0f Hz, %.0f Pa", pressures_pa_.size() / duration_s, pressure_pa);
  if (pressure_pa < limits.min_pressure_pa || pressure_pa > limits.max_pressure_pa)
    return {Finding::Severity::kFault, "pressure",
            summary + "; expected the absolute pressure in pascals, about 101000"};
  return {Finding::Severity::kOk, "pressure", summary};
}

}  // namespace bellhop::agent
