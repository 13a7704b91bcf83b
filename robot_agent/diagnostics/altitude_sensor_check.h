#pragma once

#include "robot_agent/config/config.h"
#include "robot_agent/state/robot_state.h"

namespace bellhop::agent {

// Checks, for `doctor`, that the accelerometer and the barometer of a robot at rest can tell FloorEstimator how far a
// lift's car travels.
class AltitudeSensorCheck {
 public:
  // Takes the samples of one control period.
  void AddSamples(const RobotState& state);

  // Returns one finding per sensor, for the samples of `duration_s` seconds.
  std::vector<Finding> ListFindings(const Config& config, double duration_s) const;

 private:
  Finding CheckAccelerometer(const std::string& topic, double duration_s) const;
  Finding CheckBarometer(const std::string& topic, double duration_s) const;

  std::vector<Eigen::Vector3d> accelerations_m_s2_;
  std::vector<double> pressures_pa_;
};

}  // namespace bellhop::agent
