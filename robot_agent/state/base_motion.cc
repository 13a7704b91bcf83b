#include "robot_agent/state/base_motion.h"

#include "common/geometry/conversions.h"

namespace bellhop::agent {

BaseVelocity AdvanceVelocity(const BaseLimits& limits, const BaseVelocity& velocity, const BaseVelocity& target) {
  const double max_change_m_s = limits.max_acceleration_m_s2 * Hardware::kPeriodS;
  const double max_change_rad_s = limits.max_turn_acceleration_rad_s2 * Hardware::kPeriodS;
  const Eigen::Vector2d change_m_s = target.linear_m_s - velocity.linear_m_s;
  return {
      change_m_s.norm() <= max_change_m_s
          ? target.linear_m_s
          : Eigen::Vector2d(velocity.linear_m_s + max_change_m_s * change_m_s.normalized()),
      std::clamp(target.turn_rad_s, velocity.turn_rad_s - max_change_rad_s, velocity.turn_rad_s + max_change_rad_s)};
}

std::vector<Eigen::Vector2d> CollectObstaclePoints(const RobotState& state, double range_m) {
  std::vector<Eigen::Vector2d> points;
  const auto add_point = [&](const Eigen::Vector2d& point) {
    if (point.squaredNorm() < range_m * range_m) points.push_back(point);
  };
  const Eigen::Isometry3d base_from_laser = state.ComputeBaseFromLaser();
  for (const Eigen::Vector2d& point : state.scan.points.returns)
    add_point((base_from_laser * Eigen::Vector3d(point.x(), point.y(), 0)).head<2>());
  const Eigen::Isometry2d base_from_odom = state.ComputeOdomFromBase().inverse();
  for (const Stamped<Eigen::Vector2d>& point : state.remembered_returns) add_point(base_from_odom * point.value);
  return points;
}

void ReplaceScan(const Footprint& footprint, StampedScan scan, RobotState& state) {
  constexpr double kRangeM = 1.5;  // Beyond the footprint.
  constexpr double kMaxAgeS = 180;
  constexpr double kStillTolerance = 1e-5;  // Relative.
  const Eigen::Isometry2d base_from_odom = state.ComputeOdomFromBase().inverse();
  const Eigen::Isometry3d laser_from_odom = scan.odom_from_laser.inverse();
  const double laser_height_m = scan.odom_from_laser.translation().z();
  const auto is_obsolete = [&](const Stamped<Eigen::Vector2d>& point) {
    const Eigen::Vector3d in_laser =
        laser_from_odom * Eigen::Vector3d(point.value.x(), point.value.y(), laser_height_m);
    if (scan.IsInFieldOfView(in_laser.head<2>()) || scan.time_s - point.time_s > kMaxAgeS) return true;
    const double distance_m = footprint.ComputeDistance(base_from_odom * point.value);
    return distance_m < 0 || distance_m > kRangeM;
  };
  // A robot at rest loses sight of nothing. Its field of view may still vary with range noise.
  if (scan.half_field_of_view_rad < kPi &&
      !scan.odom_from_laser.isApprox(state.scan.odom_from_laser, kStillTolerance)) {
    for (const Eigen::Vector2d& point : state.scan.points.returns)
      state.remembered_returns.push_back({state.scan.time_s, state.scan.TransformToOdom(point)});
  }
  std::erase_if(state.remembered_returns, is_obsolete);
  state.scan = std::move(scan);
}

}  // namespace bellhop::agent
