#include "robot_agent/lift/ride_viewpoints.h"

#include "robot_agent/planning/camera_pointing.h"
#include "robot_agent/planning/travel_planner.h"

namespace bellhop::agent {
namespace {

constexpr double kViewpointSpacingM = 0.1;

// Returns the points of a square grid with `radius` points on each side of the origin, the nearest first.
std::vector<Eigen::Vector2d> ListGridOffsets(int radius) {
  std::vector<Eigen::Vector2d> offsets;
  for (int row = -radius; row <= radius; ++row) {
    for (int column = -radius; column <= radius; ++column)
      offsets.emplace_back(row * kViewpointSpacingM, column * kViewpointSpacingM);
  }
  std::ranges::stable_sort(offsets, {}, [](const Eigen::Vector2d& offset) { return offset.norm(); });
  return offsets;
}

// Returns the transform from the odometry frame to that of a base at `goal`.
Eigen::Isometry3d ComputeGoalFromOdom(const BaseGoal& goal) {
  return Eigen::AngleAxisd(-goal.yaw_rad, Eigen::Vector3d::UnitZ()) *
         Eigen::Translation3d(-goal.position.x(), -goal.position.y(), 0);
}

// Returns the seconds that the base needs from `start` to `end`, in free space.
double EstimateExitTime(const RobotModel& model, const BaseGoal& start, const BaseGoal& end, bool can_reverse) {
  const auto estimate_time = [&](const Eigen::Vector2d& from, double from_yaw_rad, const Eigen::Vector2d& to,
                                 double to_yaw_rad) {
    RobotState state;
    state.odometry.set_x(from.x());
    state.odometry.set_y(from.y());
    state.odometry.set_yaw_rad(from_yaw_rad);
    return EstimateFreeTravelTime(model, state, to, to_yaw_rad);
  };
  if (can_reverse || start.position == end.position)
    return estimate_time(start.position, start.yaw_rad, end.position, end.yaw_rad);
  const double heading_rad = ComputeYaw(end.position - start.position);
  return estimate_time(start.position, start.yaw_rad, start.position, heading_rad) +
         estimate_time(start.position, heading_rad, end.position, heading_rad) +
         estimate_time(end.position, heading_rad, end.position, end.yaw_rad);
}

// Returns a penalty, in seconds of travel, for a poor view of `button` and of the point at which `goal` looks.
double ComputeMonitoringViewCost(const RobotModel& model, const BaseGoal& goal, const PressTarget& button) {
  constexpr double kMinDistanceM = 0.55;  // From nearer, the display may be out of view.
  constexpr double kMaxDistanceM = 0.8;   // From farther, it may be illegible.
  constexpr double kDistanceCostSPerM = 15;
  constexpr double kMaxObliquenessRad = ToRadians(30);
  constexpr double kObliquenessCostSPerRad = 10;
  constexpr double kMaxCenterOffset = 0.4;  // In units of ComputeImageOffset.
  constexpr double kMaxButtonOffset = 0.8;
  constexpr double kOffsetCostS = 40;
  constexpr double kOcclusionCostS = 20;
  const Joints joints = ComputeDrivingJoints(model, goal);
  const Eigen::Isometry3d camera = model.ComputeCameraPose(joints);
  const Eigen::Isometry3d base_from_odom = ComputeGoalFromOdom(goal);
  const Eigen::Vector3d target = base_from_odom * button.point;
  const Eigen::Vector3d center(target.x(), target.y(), goal.camera_height_m);
  const Eigen::Vector3d ray = camera.translation() - center;
  const double obliqueness_rad =
      std::acos(std::clamp(ray.normalized().dot(base_from_odom.linear() * button.normal), -1.0, 1.0));
  return kDistanceCostSPerM * std::max({0.0, kMinDistanceM - ray.norm(), ray.norm() - kMaxDistanceM}) +
         kObliquenessCostSPerRad * std::max(0.0, obliqueness_rad - kMaxObliquenessRad) +
         kOffsetCostS * std::max({0.0, ComputeImageOffset(model, camera, center) - kMaxCenterOffset,
                                  ComputeImageOffset(model, camera, target) - kMaxButtonOffset}) +
         (model.collision_status().ok() && IsOccluded(model, joints, target) ? kOcclusionCostS : 0);
}

}  // namespace

// The first viewpoint covers both sides of the door. The others are progressively closer, to resolve small buttons.
std::vector<BaseGoal> PlanHallCallViewpoints(const Doorway& doorway, const Eigen::Vector2d& position) {
  constexpr double kJambOffsetM = 0.25;
  constexpr double kFarDistanceM = 0.85;
  constexpr double kNearDistanceM = 0.55;
  const double lateral_m = doorway.width_m / 2 + kJambOffsetM;
  std::vector<BaseGoal> viewpoints = {{position, doorway.GetInwardYaw(), kDefaultCameraHeightM}};
  for (const Eigen::Vector2d& point :
       {Eigen::Vector2d(-kFarDistanceM, lateral_m), Eigen::Vector2d(-kFarDistanceM, -lateral_m),
        Eigen::Vector2d(-kNearDistanceM, -lateral_m), Eigen::Vector2d(-kNearDistanceM, lateral_m)})
    viewpoints.push_back({doorway.odom_from_door * point, doorway.GetInwardYaw(), kDefaultCameraHeightM});
  return viewpoints;
}

std::vector<BaseGoal> PlanCarPanelViewpoints(const RobotModel& model, const RobotState& state,
                                             const Doorway& entrance) {
  if (!model.head_joints().empty()) return {};
  const double yaw_rad = entrance.GetInwardYaw() - ComputeCameraYaw(model);
  return {{state.position(), yaw_rad - kPi / 2, kDefaultCameraHeightM},
          {state.position(), yaw_rad + kPi / 2, kDefaultCameraHeightM}};
}

BaseGoal PlanPanelMonitoringGoal(const RobotModel& model, const RobotState& state, const CarDoors& doors,
                                 const BaseGoal& threshold, const PressTarget& button, double height_m) {
  constexpr int kGridRadius = 7;
  constexpr int kYawCount = 24;
  const bool can_reverse = state.HasRearCoverage();
  const TravelPlanner planner(model, state);
  const double facing_yaw_rad = ComputeYaw(button.point.head<2>() - state.position()) - ComputeCameraYaw(model);
  BaseGoal best{state.position(), facing_yaw_rad, height_m, button.point.head<2>()};
  double best_cost_s = INFINITY;
  // The nearest positions come first, so that their costs prune the others.
  for (const Eigen::Vector2d& offset : ListGridOffsets(kGridRadius)) {
    const Eigen::Vector2d position = threshold.position + Eigen::Rotation2Dd(threshold.yaw_rad) * offset;
    for (int i = 0; i < kYawCount && doors.IsRobotInside(position); ++i) {
      const BaseGoal goal{position, threshold.yaw_rad + 2 * kPi * i / kYawCount, height_m, button.point.head<2>()};
      double cost_s = EstimateExitTime(model, goal, threshold, can_reverse);
      if (cost_s < best_cost_s) cost_s += ComputeMonitoringViewCost(model, goal, button);
      if (cost_s >= best_cost_s || !planner.EstimateTravelTime(position, goal.yaw_rad)) continue;
      best = goal;
      best_cost_s = cost_s;
    }
  }
  return best;
}

// A camera that cannot tilt sees the display only from far away, which may be from a corner.
BaseGoal PlanDoorDisplayGoal(const RobotModel& model, const RobotState& state, const CarDoors& doors,
                             const BaseGoal& threshold, double display_height_m) {
  constexpr int kGridRadius = 8;
  constexpr double kMaxImageOffset = 0.8;  // In units of ComputeImageOffset.
  constexpr double kOffsetCostS = 60;
  const Eigen::Vector2d wall = doors.exit().doorway().odom_from_door * Eigen::Vector2d(Doorway::kDepthM, 0);
  const Eigen::Vector3d display(wall.x(), wall.y(), display_height_m);
  const double camera_yaw_rad = model.head_joints().empty() ? ComputeCameraYaw(model) : 0;
  const TravelPlanner planner(model, state);
  BaseGoal best{state.position(), threshold.yaw_rad, display_height_m, wall};
  double best_cost_s = INFINITY;
  for (const Eigen::Vector2d& offset : ListGridOffsets(kGridRadius)) {
    const Eigen::Vector2d position = threshold.position + Eigen::Rotation2Dd(threshold.yaw_rad) * offset;
    const BaseGoal goal{position, ComputeYaw(wall - position) - camera_yaw_rad, display_height_m, wall};
    double cost_s = EstimateExitTime(model, goal, threshold, /*can_reverse=*/false);
    if (cost_s >= best_cost_s || !doors.IsRobotInside(position) || !planner.CanRotateAt(position)) continue;
    const Eigen::Isometry3d camera = model.ComputeCameraPose(ComputeDrivingJoints(model, goal));
    cost_s += kOffsetCostS *
              std::max(0.0, ComputeImageOffset(model, camera, ComputeGoalFromOdom(goal) * display) - kMaxImageOffset);
    if (cost_s >= best_cost_s || !planner.EstimateTravelTime(position, goal.yaw_rad)) continue;
    best = goal;
    best_cost_s = cost_s;
  }
  return best;
}

BaseGoal PlanYieldingGoal(const RobotModel& model, const RobotState& state, const CarDoors& doors) {
  constexpr int kGridRadius = 8;
  constexpr double kDepthWeight = 0.3;  // Of the distance from the door, relative to that from its axis.
  const Doorway& doorway = doors.exit().doorway();
  const auto compute_score = [&](const Eigen::Vector2d& position) {
    const Eigen::Vector2d point = doorway.TransformToDoor(position);
    return std::abs(point.y()) + kDepthWeight * point.x();
  };
  const TravelPlanner planner(model, state);
  BaseGoal best{state.position(), state.odometry.yaw_rad(), model.ComputeCameraHeight(state.joints)};
  for (const Eigen::Vector2d& offset : ListGridOffsets(kGridRadius)) {
    const Eigen::Vector2d position = state.position() + offset;
    if (compute_score(position) <= compute_score(best.position) || !doors.IsRobotInside(position) ||
        !planner.CanRotateAt(position) || !planner.PlanRoute(position, ComputeYaw(offset)))
      continue;
    best.position = position;
    best.yaw_rad = ComputeYaw(offset);
  }
  return best;
}

BaseGoal PlanLobbyExitGoal(const RobotModel& model, const RobotState& state, const Doorway& doorway) {
  // From the door's center to the footprint, in the door frame and in the order of preference.
  constexpr auto kOffsetsM = std::to_array<std::array<double, 2>>(
      {{-1.1, 0}, {-1.1, 0.5}, {-1.1, -0.5}, {-0.8, 0}, {-0.5, 1}, {-0.5, -1}, {-0.5, 0}});
  const double radius_m = MakeFootprint(model).circumscribed_radius_m();
  const double yaw_rad = doorway.GetInwardYaw() + kPi;
  const TravelPlanner planner(model, state);
  for (const auto& [x_m, y_m] : kOffsetsM) {
    const Eigen::Vector2d position = doorway.odom_from_door * Eigen::Vector2d(x_m - radius_m, y_m);
    if (planner.CanRotateAt(position) && planner.PlanRoute(position, yaw_rad))
      return {position, yaw_rad, kDefaultCameraHeightM};
  }
  return {state.position(), state.odometry.yaw_rad(), kDefaultCameraHeightM};
}

}  // namespace bellhop::agent
