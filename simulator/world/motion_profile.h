#pragma once

#include <array>

namespace bellhop::sim {

struct MotionLimits {
  double speed_m_s;
  double acceleration_m_s2;
  double jerk_m_s3;
};

struct MotionState {
  double position_m = 0;
  double speed_m_s = 0;
  double acceleration_m_s2 = 0;
};

// The fastest motion from rest to rest within limits on speed, acceleration and jerk: seven segments of constant jerk.
class MotionProfile {
 public:
  MotionProfile() = default;
  MotionProfile(double start_m, double end_m, const MotionLimits& limits);

  // Returns the state `time_s` after the start. From duration_s() on, it is at rest at the end.
  MotionState Evaluate(double time_s) const;

  double duration_s() const { return 2 * ramp_s_ + cruise_s_; }
  double deceleration_start_s() const { return ramp_s_ + cruise_s_; }
  // Until this time, the motion equals that of any longer profile with the same start, direction and limits.
  double divergence_time_s() const { return divergence_time_s_; }

 private:
  double start_m_ = 0;
  double end_m_ = 0;
  double jerk_m_s3_ = 0;  // Of the first segment, with the sign of the motion.
  double jerk_s_ = 0;     // The duration of each segment with nonzero jerk.
  double ramp_s_ = 0;     // From rest to the peak speed.
  double cruise_s_ = 0;
  double divergence_time_s_ = 0;
};

}  // namespace bellhop::sim
