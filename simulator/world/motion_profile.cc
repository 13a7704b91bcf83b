#include "simulator/world/motion_profile.h"

#include <algorithm>
#include <cmath>

namespace bellhop::sim {

MotionProfile::MotionProfile(double start_m, double end_m, const MotionLimits& limits)
    : start_m_(start_m), end_m_(end_m), jerk_m_s3_(std::copysign(limits.jerk_m_s3, end_m - start_m)) {
  const double distance_m = std::abs(end_m - start_m);
  if (distance_m == 0) return;
  // The two ramps together cover peak speed * ramp_s_. These are the peak speeds at which that is `distance_m`.
  const double acceleration = limits.acceleration_m_s2;
  const double full_jerk_s = acceleration / limits.jerk_m_s3;
  const double peak_with_full_acceleration =
      acceleration * (std::sqrt(full_jerk_s * full_jerk_s + 4 * distance_m / acceleration) - full_jerk_s) / 2;
  const double peak_without = std::cbrt(distance_m * distance_m * limits.jerk_m_s3 / 4);
  const double peak_m_s =
      std::min(limits.speed_m_s,
               peak_with_full_acceleration >= acceleration * full_jerk_s ? peak_with_full_acceleration : peak_without);
  jerk_s_ = std::min(full_jerk_s, std::sqrt(peak_m_s / limits.jerk_m_s3));
  ramp_s_ = jerk_s_ + peak_m_s / (limits.jerk_m_s3 * jerk_s_);
  cruise_s_ = std::max(0.0, distance_m / peak_m_s - ramp_s_);
  divergence_time_s_ = peak_m_s == limits.speed_m_s ? deceleration_start_s() : ramp_s_ - jerk_s_;
}

MotionState MotionProfile::Evaluate(double time_s) const {
  if (time_s >= duration_s()) return {end_m_};
  const double constant_s = ramp_s_ - 2 * jerk_s_;
  const std::array<std::pair<double, int>, 7> segments = {
      {{jerk_s_, 1}, {constant_s, 0}, {jerk_s_, -1}, {cruise_s_, 0}, {jerk_s_, -1}, {constant_s, 0}, {jerk_s_, 1}}};
  MotionState state{start_m_};
  for (const auto& [segment_s, jerk_sign] : segments) {
    const double t = std::max(0.0, std::min(time_s, segment_s));
    const double jerk = jerk_sign * jerk_m_s3_;
    state.position_m += t * (state.speed_m_s + t * (state.acceleration_m_s2 / 2 + t * jerk / 6));
    state.speed_m_s += t * (state.acceleration_m_s2 + t * jerk / 2);
    state.acceleration_m_s2 += t * jerk;
    time_s -= segment_s;
  }
  return state;
}

}  // namespace bellhop::sim
