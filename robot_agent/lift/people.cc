#include "robot_agent/lift/people.h"

#include "robot_agent/state/base_motion.h"

namespace bellhop::agent {
namespace {

// Returns whether `point` (odometry frame) is in the wall beside `doorway`, or at the edge of an open leaf.
bool IsAtJamb(const Doorway& doorway, const Eigen::Vector2d& point) {
  constexpr double kMarginM = 0.1;
  const Eigen::Vector2d in_door = doorway.TransformToDoor(point);
  return in_door.x() > -kMarginM && in_door.x() < Doorway::kDepthM + kMarginM / 2 &&
         std::abs(in_door.y()) > doorway.width_m / 2 - kMarginM;
}

}  // namespace

std::vector<Eigen::Vector2d> FindLegs(const StampedScan& scan, std::span<const Doorway> doorways) {
  constexpr double kMaxPointGapM = 0.09;  // Within one object.
  constexpr double kMinWidthM = 0.04;
  constexpr double kMaxWidthM = 0.45;  // Two legs together.
  const std::vector<Eigen::Vector2d>& points = scan.points.returns;
  const size_t count = points.size();
  const auto get_point = [&](size_t index) { return points[index % count]; };
  std::vector<size_t> starts;  // Of the runs of adjacent returns.
  for (size_t i = 0; i < count; ++i) {
    if ((points[i] - get_point(i + count - 1)).norm() > kMaxPointGapM) starts.push_back(i);
  }
  std::vector<Eigen::Vector2d> legs;
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t end = i + 1 < starts.size() ? starts[i + 1] : starts[0] + count;
    const Eigen::Vector2d& first = points[starts[i]];
    const Eigen::Vector2d last = get_point(end - 1);
    const double width_m = (last - first).norm();
    const bool is_foreground = get_point(starts[i] + count - 1).norm() > first.norm() + kMaxPointGapM / 2 &&
                               get_point(end).norm() > last.norm() + kMaxPointGapM / 2;
    if (is_foreground && width_m > kMinWidthM && width_m < kMaxWidthM)
      legs.push_back(scan.TransformToOdom((first + last) / 2));
  }
  std::erase_if(legs, [&](const Eigen::Vector2d& leg) {
    return std::ranges::any_of(doorways, [&](const Doorway& doorway) { return IsAtJamb(doorway, leg); });
  });
  return legs;
}

void SetBodyOutlines(const Footprint& footprint, std::span<const Eigen::Vector2d> legs, RobotState& state) {
  constexpr double kMaxRangeM = 4;
  constexpr double kMaxStanceM = 0.35;
  constexpr double kBodyRadiusM = 0.23;
  constexpr int kOutlinePointCount = 16;
  constexpr double kExpiredTimeS = -INFINITY;  // ReplaceScan discards such points.
  std::erase_if(state.remembered_returns, [](const auto& point) { return point.time_s == kExpiredTimeS; });
  const Eigen::Isometry2d base_from_odom = state.ComputeOdomFromBase().inverse();
  for (size_t i = 0; i < legs.size(); ++i) {
    Eigen::Vector2d center = legs[i];
    if (i + 1 < legs.size() && (legs[i + 1] - center).norm() < kMaxStanceM) center = (center + legs[++i]) / 2;
    if ((center - state.position()).norm() > kMaxRangeM) continue;
    for (int j = 0; j < kOutlinePointCount; ++j) {
      const Eigen::Vector2d point =
          center + Eigen::Rotation2Dd(2 * kPi * j / kOutlinePointCount) * Eigen::Vector2d(kBodyRadiusM, 0);
      if (footprint.ComputeDistance(base_from_odom * point) > 0)
        state.remembered_returns.push_back({kExpiredTimeS, point});
    }
  }
}

bool IsDoorwayOccupied(const Doorway& doorway, std::span<const Eigen::Vector2d> legs) {
  constexpr double kLobbyMarginM = 0.6;
  constexpr double kCarMarginM = 0.1;
  return std::ranges::any_of(legs, [&](const Eigen::Vector2d& leg) {
    const Eigen::Vector2d point = doorway.TransformToDoor(leg);
    return point.x() > -kLobbyMarginM && point.x() < Doorway::kDepthM + kCarMarginM &&
           std::abs(point.y()) < doorway.width_m / 2;
  });
}

bool IsPersonBehindDoor(const Doorway& doorway, std::span<const Eigen::Vector2d> legs) {
  constexpr double kMaxDistanceM = 0.7;  // From the car's wall.
  constexpr double kMaxAxisDistanceM = 0.3;
  return std::ranges::any_of(legs, [&](const Eigen::Vector2d& leg) {
    const Eigen::Vector2d point = doorway.TransformToDoor(leg);
    return point.x() > 0 && point.x() < Doorway::kDepthM + kMaxDistanceM && std::abs(point.y()) < kMaxAxisDistanceM;
  });
}

bool IsInPassengersWay(const RobotModel& model, const Doorway& doorway, const RobotState& state) {
  constexpr double kToleranceM = 0.15;
  return doorway.TransformToDoor(state.position()).norm() <
         MakeFootprint(model).circumscribed_radius_m() + kPassengerGapM - kToleranceM;
}

}  // namespace bellhop::agent
