#include "robot_agent/planning/trajectory.h"

#include <algorithm>

namespace bellhop::agent {
namespace {

constexpr double kResampleStepS = 0.02;
constexpr double kVelocityFraction = 0.9;            // Of the URDF's limits, so that a servo can catch up.
constexpr double kCornerAccelerationFraction = 0.7;  // The most that a change of direction may take of the limit.
constexpr double kMaxCornerDurationS = 0.08;         // A corner's step in velocity is what that gives in this time.

double ComputeNominalDuration(const RobotModel& model, const Joints& from, const Joints& to,
                              double max_link_speed_m_s) {
  const Kinematics::Poses before = model.kinematics().ComputePoses(from);
  const Kinematics::Poses after = model.kinematics().ComputePoses(to);
  const auto& [tip_segment, segment_from_tip] = model.fingertip_frame();
  double distance_m =
      (after[tip_segment] * segment_from_tip.translation() - before[tip_segment] * segment_from_tip.translation())
          .norm();
  for (size_t i = 0; i < before.size(); ++i)
    distance_m = std::max(distance_m, (after[i].translation() - before[i].translation()).norm());
  double duration_s = distance_m / max_link_speed_m_s;
  for (size_t i = 0; i < from.size(); ++i)
    duration_s = std::max(duration_s, std::abs(to[i] - from[i]) / (kVelocityFraction * model.joints()[i].max_speed));
  return duration_s;
}

}  // namespace

JointTrajectory::JointTrajectory(const RobotModel& model, const JointPath& path, double max_link_speed_m_s) {
  Resample(model, path, max_link_speed_m_s);
  LimitAcceleration(model);
  for (size_t i = 1; i < waypoints_.size(); ++i) {
    const double mean_fraction = (waypoints_[i - 1].speed_fraction + waypoints_[i].speed_fraction) / 2;
    waypoints_[i].time_s = waypoints_[i - 1].time_s + waypoints_[i].nominal_duration_s / mean_fraction;
  }
}

// A path that moves gets at least one inner waypoint, at which its speed is not 0.
void JointTrajectory::Resample(const RobotModel& model, const JointPath& path, double max_link_speed_m_s) {
  constexpr double kNegligibleDurationS = 1e-6;
  waypoints_ = {{path.front()}};
  for (const Joints& to : path) {
    const Joints from = waypoints_.back().positions;
    const double duration_s = ComputeNominalDuration(model, from, to, max_link_speed_m_s);
    if (duration_s < kNegligibleDurationS) continue;
    const int step_count = std::max(waypoints_.size() == 1 ? 2 : 1, static_cast<int>(duration_s / kResampleStepS));
    for (int step = 1; step <= step_count; ++step) {
      Joints next = InterpolateJoints(from, to, 1.0 * step / step_count);
      const double step_s = ComputeNominalDuration(model, waypoints_.back().positions, next, max_link_speed_m_s);
      waypoints_.push_back({std::move(next), step_s});
    }
  }
}

// Caps the speed at each change of direction, and then limits the acceleration along the path, forwards and backwards.
void JointTrajectory::LimitAcceleration(const RobotModel& model) {
  const int last = std::ssize(waypoints_) - 1;
  const auto get_velocity = [&](int step, size_t joint) {
    return (waypoints_[step].positions[joint] - waypoints_[step - 1].positions[joint]) /
           waypoints_[step].nominal_duration_s;
  };
  // For each step, the limit on the rate of change of the speed fraction, per second.
  std::vector<double> max_rates(waypoints_.size(), INFINITY);
  for (int i = 1; i < last; ++i) {
    const double span_s = (waypoints_[i].nominal_duration_s + waypoints_[i + 1].nominal_duration_s) / 2;
    // The largest fraction of a joint's limit that the change of direction takes at full speed.
    double load = 0;
    for (size_t joint = 0; joint < model.joints().size(); ++joint) {
      load = std::max(load, std::abs(get_velocity(i + 1, joint) - get_velocity(i, joint)) / span_s /
                                model.GetAccelerationLimit(joint));
    }
    waypoints_[i].speed_fraction = std::min({1.0, std::sqrt(kCornerAccelerationFraction / load),
                                             kCornerAccelerationFraction * kMaxCornerDurationS / (load * span_s)});
    const double spare_fraction = 1 - std::min(load, kCornerAccelerationFraction);
    for (const int step : {i, i + 1}) {
      for (size_t joint = 0; joint < model.joints().size(); ++joint) {
        max_rates[step] = std::min(
            max_rates[step], spare_fraction * model.GetAccelerationLimit(joint) / std::abs(get_velocity(step, joint)));
      }
    }
  }
  const auto limit_speed = [&](int index, int neighbor) {
    const int step = std::max(index, neighbor);
    const double reachable = std::sqrt(std::pow(waypoints_[neighbor].speed_fraction, 2) +
                                       2 * max_rates[step] * waypoints_[step].nominal_duration_s);
    waypoints_[index].speed_fraction = std::min(waypoints_[index].speed_fraction, reachable);
  };
  for (int i = 1; i < last; ++i) limit_speed(i, i - 1);
  for (int i = last - 1; i > 0; --i) limit_speed(i, i + 1);
}

Joints JointTrajectory::Sample(double time_s) const {
  const auto next = std::ranges::upper_bound(waypoints_, std::max(0.0, time_s), {}, &Waypoint::time_s);
  if (next == waypoints_.end()) return waypoints_.back().positions;
  const Waypoint& previous = *std::prev(next);
  const double elapsed_s = std::max(0.0, time_s) - previous.time_s;
  const double speed_fraction =
      std::lerp(previous.speed_fraction, next->speed_fraction, elapsed_s / (next->time_s - previous.time_s));
  return InterpolateJoints(previous.positions, next->positions,
                           elapsed_s * (previous.speed_fraction + speed_fraction) / 2 / next->nominal_duration_s);
}

JointPath JointTrajectory::GetReturnPath(double time_s) const {
  JointPath path = {Sample(time_s)};
  for (auto waypoint = waypoints_.rbegin(); waypoint != waypoints_.rend(); ++waypoint) {
    if (waypoint->time_s < time_s) path.push_back(waypoint->positions);
  }
  return path;
}

}  // namespace bellhop::agent
