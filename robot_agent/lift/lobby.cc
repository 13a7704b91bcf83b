#include "robot_agent/lift/lobby.h"

#include "common/lifts/bank.h"
#include "common/sensors/camera_model.h"
#include "robot_agent/lift/ride_viewpoints.h"
#include "robot_agent/planning/camera_pointing.h"
#include "robot_agent/planning/travel_planner.h"

namespace bellhop::agent {
namespace {

constexpr double kDefaultLanternHeightM = 2.1;  // ADA 407.2.2.2 requires at least 1.83 m.

// Returns whether the center of `box` may show the wall at `doorway`. Without intrinsics, every box may.
bool IsAtDoorway(const RobotModel& model, const v1::Box& box, const Doorway& doorway, const Observation& observation) {
  constexpr double kMaxJambDistanceM = 0.45;
  const v1::Intrinsics& lens = model.camera().intrinsics();
  if (lens.width() == 0) return true;
  const auto camera = CameraModel::Create(model.camera(), lens.width(), lens.height());
  const std::optional<Eigen::Vector3d> ray =
      camera.ok() && *camera ? (*camera)->Unproject({box.x() + box.width() / 2, box.y() + box.height() / 2})
                             : std::nullopt;
  if (!ray) return false;
  const Eigen::Vector2d origin = doorway.TransformToDoor(observation.odom_from_camera.translation().head<2>());
  const Eigen::Vector2d direction = doorway.TransformToDoor((observation.odom_from_camera * *ray).head<2>()) - origin;
  return direction.x() > 0 &&
         std::abs(origin.y() - origin.x() * direction.y() / direction.x()) < doorway.width_m / 2 + kMaxJambDistanceM;
}

}  // namespace

Lobby::Lobby(const RobotModel& model, const DoorCrossingController& crossing, const v1::Lift& bank,
             const std::string& level, BankLayout layout)
    : model_(&model), hall_stations_(std::move(layout.hall_stations)) {
  for (const auto& [car_index, doorway] : layout.doors) {
    const v1::CarDoor* door = FindCarDoor(bank.cars(car_index), level);
    doors_.push_back(
        {car_index, crossing.CreateTracker(doorway),
         door != nullptr && door->has_lantern_height_m() ? door->lantern_height_m() : kDefaultLanternHeightM});
  }
}

void Lobby::Update(const RobotState& state) {
  if (std::exchange(scan_time_s_, state.scan.time_s) == state.scan.time_s) return;
  std::vector<Doorway> detections;
  if (!state.velocity.IsZero()) detections = FindDoorways(state.scan, Side::kLobby);
  for (Door& door : doors_) door.tracker.AddScan(state, Side::kLobby, detections);
}

const Lobby::Door& Lobby::FindNearestDoor(const Eigen::Vector2d& position) const {
  return *std::ranges::min_element(
      doors_, {}, [&](const Door& door) { return door.tracker.doorway().TransformToDoor(position).norm(); });
}

PanelSearchOptions Lobby::PlanHallCallSearch(const Eigen::Vector2d& position, int failure_count,
                                             const RobotState& state) const {
  std::vector<PressTarget> stations = hall_stations_;
  std::ranges::stable_sort(stations, {},
                           [&](const PressTarget& station) { return (station.point.head<2>() - position).norm(); });
  const PressTarget* station = stations.empty() ? nullptr : &stations[failure_count % stations.size()];
  const Door& nearest = FindNearestDoor(station != nullptr ? station->point.head<2>() : position);
  const DoorTracker& door =
      doors_[(&nearest - doors_.data() + (station != nullptr ? 0 : failure_count)) % doors_.size()].tracker;
  PanelSearchOptions search{
      .viewpoints = PlanHallCallViewpoints(door.doorway(), state.position()),
      .is_position_allowed = [door](const Eigen::Vector2d& point) { return door.IsOnSide(Side::kLobby, point); },
      .heading_count = 1};
  for (BaseGoal& viewpoint : search.viewpoints) viewpoint.yaw_rad -= ComputeCameraYaw(*model_);
  if (station != nullptr) search.viewpoints[0] = ComputePressGoal(*model_, *station);
  return search;
}

void Lobby::AddHallButton(const PressTarget& button) {
  constexpr double kMinStationSpacingM = 0.6;
  std::erase_if(hall_stations_, [&](const PressTarget& station) {
    return (station.point - button.point).norm() < kMinStationSpacingM;
  });
  hall_stations_.push_back(button);
}

BaseGoal Lobby::PlanWaitingGoal(std::span<const int> door_indices, const RobotState& state) const {
  constexpr double kExitLaneLengthM = 1.15;  // From the wall to the footprint.
  constexpr double kGridStepM = 0.2;
  constexpr int kRowCount = 8;
  constexpr int kColumnRadius = 8;
  constexpr double kMinWallGapM = 0.75;
  constexpr double kLateralCostWeight = 0.1;  // Prefers the middle among equally distant poses.
  const double radius_m = MakeFootprint(*model_).circumscribed_radius_m();
  Eigen::Vector2d center = Eigen::Vector2d::Zero();
  for (const int index : door_indices)
    center += doors_[index].tracker.doorway().odom_from_door.translation() / door_indices.size();
  const Door& facing = FindNearestDoor(center);
  const Doorway& frame = facing.tracker.doorway();

  const auto is_in_exit_lane = [&](const Eigen::Vector2d& position) {
    return std::ranges::any_of(doors_, [&](const Door& door) {
      const Doorway& doorway = door.tracker.doorway();
      const Eigen::Vector2d point = doorway.TransformToDoor(position);
      return point.x() > -kExitLaneLengthM - radius_m && std::abs(point.y()) < doorway.width_m / 2 + radius_m;
    });
  };
  std::multimap<double, Eigen::Vector2d> positions_by_cost;
  for (int row = 0; row < kRowCount; ++row) {
    for (int column = -kColumnRadius; column <= kColumnRadius; ++column) {
      const Eigen::Vector2d position =
          frame.odom_from_door * Eigen::Vector2d(-radius_m - kMinWallGapM - row * kGridStepM,
                                                 frame.TransformToDoor(center).y() + column * kGridStepM);
      double cost_m = 0;
      for (const int index : door_indices) {
        // A lateral offset takes two turns, and so counts for more than its length.
        const Eigen::Vector2d offset = doors_[index].tracker.doorway().TransformToDoor(position);
        cost_m = std::max(cost_m, offset.lpNorm<1>());
      }
      if (!is_in_exit_lane(position))
        positions_by_cost.emplace(cost_m + kLateralCostWeight * std::abs(column) * kGridStepM, position);
    }
  }
  BaseGoal goal{state.position(), frame.GetInwardYaw(), facing.lantern_height_m};
  const TravelPlanner planner(*model_, state);
  const auto best = std::ranges::find_if(positions_by_cost, [&](const auto& candidate) {
    return planner.CanRotateAt(candidate.second) && planner.PlanRoute(candidate.second, goal.yaw_rad);
  });
  if (best != positions_by_cost.end()) goal.position = best->second;
  goal.look_at = frame.odom_from_door * Eigen::Vector2d(0, frame.TransformToDoor(goal.position).y());
  return goal;
}

Eigen::Vector3d GetLanternPoint(const Lobby::Door& door) {
  const Eigen::Vector2d center = door.tracker.doorway().odom_from_door.translation();
  return {center.x(), center.y(), door.lantern_height_m};
}

v1::TravelDirection ReadLantern(const RobotModel& model, const Lobby::Door& door, const Observation& observation) {
  v1::TravelDirection direction = v1::TRAVEL_DIRECTION_UNSPECIFIED;
  for (const v1::Display& display : observation.response.parse_panel().displays()) {
    if (display.direction() == v1::TRAVEL_DIRECTION_UNSPECIFIED ||
        !IsAtDoorway(model, display.box(), door.tracker.doorway(), observation))
      continue;
    if (direction != v1::TRAVEL_DIRECTION_UNSPECIFIED && direction != display.direction())
      return v1::TRAVEL_DIRECTION_UNSPECIFIED;
    direction = display.direction();
  }
  return direction;
}

}  // namespace bellhop::agent
