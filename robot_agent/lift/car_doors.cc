#include "robot_agent/lift/car_doors.h"

#include "common/util/statistics.h"
#include "robot_agent/lift/people.h"

namespace bellhop::agent {
namespace {

// The end of a wall, beside the robot. x is through the doorway, and y across it.
struct Jamb {
  double distance_m = INFINITY;  // From y = 0.
  double min_x_m = INFINITY;
  double max_x_m = -INFINITY;

  double ComputeDepth() const { return max_x_m - min_x_m; }
};

// Fits a jamb to the `points` whose y has `sign`.
Jamb FitJamb(const std::vector<Eigen::Vector2d>& points, double sign) {
  constexpr double kToleranceM = 0.04;
  Jamb jamb;
  for (const Eigen::Vector2d& point : points) {
    if (sign * point.y() >= 0) jamb.distance_m = std::min(jamb.distance_m, sign * point.y());
  }
  for (const Eigen::Vector2d& point : points) {
    if (std::abs(sign * point.y() - jamb.distance_m) > kToleranceM) continue;
    jamb.min_x_m = std::min(jamb.min_x_m, point.x());
    jamb.max_x_m = std::max(jamb.max_x_m, point.x());
  }
  return jamb;
}

// `odom_from_axis` has its origin at the robot, and x in a direction that may lead into the car.
std::optional<Doorway> FitSurroundingDoorway(const StampedScan& scan, const Eigen::Isometry2d& odom_from_axis,
                                             double radius_m) {
  constexpr double kMaxJambDepthM = 0.45;
  constexpr double kMinFreeLengthM = 0.7;  // Beyond the jambs, on both sides.
  constexpr double kAxisHalfWidthM = 0.1;
  std::vector<Eigen::Vector2d> near_points;
  std::vector<double> axis_xs_m;
  std::array<std::vector<double>, 2> ranges_m;  // Behind and ahead.
  for (const Eigen::Vector2d& point_in_laser : scan.points.returns) {
    const Eigen::Vector2d point = odom_from_axis.inverse() * scan.TransformToOdom(point_in_laser);
    if (std::abs(point.x()) < radius_m + Doorway::kDepthM) near_points.push_back(point);
    if (std::abs(point.y()) < kAxisHalfWidthM) axis_xs_m.push_back(point.x());
    if (std::abs(point.x()) > std::abs(point.y())) ranges_m[point.x() > 0 ? 1 : 0].push_back(point.norm());
  }
  const Jamb left = FitJamb(near_points, 1);
  const Jamb right = FitJamb(near_points, -1);
  const Jamb& shorter = left.ComputeDepth() < right.ComputeDepth() ? left : right;  // The other may be a car's wall.
  const double width_m = left.distance_m + right.distance_m;
  // The walls beside a car's doors end at its side wall, and so lead nowhere.
  const bool is_dead_end = std::ranges::any_of(axis_xs_m, [&](double x_m) {
    return x_m > shorter.min_x_m - kMinFreeLengthM && x_m < shorter.max_x_m + kMinFreeLengthM;
  });
  if (is_dead_end || !Doorway::IsValidWidth(width_m) || shorter.ComputeDepth() > kMaxJambDepthM ||
      shorter.min_x_m > radius_m || shorter.max_x_m < -radius_m || ranges_m[0].empty() || ranges_m[1].empty() ||
      ComputeMedian(ranges_m[1]) > ComputeMedian(ranges_m[0]))
    return std::nullopt;
  return Doorway{odom_from_axis * Eigen::Translation2d(shorter.min_x_m, (left.distance_m - right.distance_m) / 2),
                 width_m};
}

}  // namespace

CarDoors::CarDoors(DoorTracker entrance, const v1::Car& car)
    : doors_{std::move(entrance)},
      needs_opposite_detection_(std::ranges::count(car.doors(), v1::DOOR_SIDE_REAR, &v1::CarDoor::side) > 0),
      car_depth_m_(car.has_depth_m() ? std::optional(car.depth_m()) : std::nullopt) {}

void CarDoors::Update(const DoorCrossingController& crossing, const RobotState& state) {
  if (std::exchange(scan_time_s_, state.scan.time_s) == state.scan.time_s) return;
  const auto outside = std::ranges::find_if(
      doors_, [&](const DoorTracker& door) { return door.IsOnSide(Side::kLobby, state.position()); });
  const Side side = outside != doors_.end() ? Side::kLobby : Side::kCar;
  const bool is_inside = IsRobotInside(state.position());
  std::vector<Doorway> detections;
  if (!state.velocity.IsZero() || (is_inside && needs_opposite_detection_)) detections = FindDoorways(state.scan, side);
  if (is_inside && needs_opposite_detection_) FindOppositeDoor(crossing, detections);
  for (DoorTracker& door : doors_) door.AddScan(state, side, detections);
}

// Until a scan shows the door, it is assumed to mirror the entrance at the car's depth.
void CarDoors::FindOppositeDoor(const DoorCrossingController& crossing, const std::vector<Doorway>& detections) {
  constexpr double kMaxYawErrorRad = ToRadians(12);
  constexpr double kMaxDepthErrorM = 0.3;
  constexpr double kMinCarDepthM = 0.9;
  constexpr double kTypicalWallThicknessM = 0.2;
  const Doorway entry = entrance().doorway();
  for (const Doorway& detection : detections) {
    const double depth_m = entry.TransformToDoor(detection.odom_from_door.translation()).x() - 2 * Doorway::kDepthM;
    if (std::abs(WrapAngle(detection.GetInwardYaw() - entry.GetInwardYaw() - kPi)) > kMaxYawErrorRad ||
        depth_m < kMinCarDepthM || std::abs(depth_m - car_depth_m_.value_or(depth_m)) > kMaxDepthErrorM)
      continue;
    doors_.erase(doors_.begin() + 1, doors_.end());
    doors_.push_back(crossing.CreateTracker(detection));
    needs_opposite_detection_ = false;
    return;
  }
  if (doors_.size() > 1 || !car_depth_m_) return;
  const Eigen::Translation2d offset(kTypicalWallThicknessM + *car_depth_m_ + Doorway::kDepthM, 0);
  doors_.push_back(crossing.CreateTracker({entry.odom_from_door * offset * Eigen::Rotation2Dd(kPi), entry.width_m}));
}

void CarDoors::SelectOpenDoor() {
  const auto open = std::ranges::find(doors_, false, &DoorTracker::IsClosed);
  if (open != doors_.end()) exit_index_ = exit().IsClosed() ? open - doors_.begin() : &exit() - doors_.data();
}

std::optional<double> CarDoors::GetOpenTime() const {
  const auto open = std::ranges::find(doors_, false, &DoorTracker::IsClosed);
  return open != doors_.end() ? open->open_time_s() : std::nullopt;
}

bool CarDoors::IsRobotInside(const Eigen::Vector2d& position) const {
  return std::ranges::all_of(doors_, [&](const DoorTracker& door) { return door.IsOnSide(Side::kCar, position); });
}

bool CarDoors::HasPassengers(std::span<const Eigen::Vector2d> legs) const {
  return std::ranges::any_of(legs, [&](const Eigen::Vector2d& leg) {
    return std::ranges::all_of(doors_,
                               [&](const DoorTracker& door) { return door.doorway().TransformToDoor(leg).x() > 0; });
  });
}

bool CarDoors::IsDoorwayOccupied(std::span<const Eigen::Vector2d> legs) const {
  return std::ranges::any_of(doors_,
                             [&](const DoorTracker& door) { return agent::IsDoorwayOccupied(door.doorway(), legs); });
}

absl::StatusOr<Doorway> FindCarDoorway(const RobotState& state) {
  const std::vector<Doorway> doorways = FindDoorways(state.scan, Side::kCar);
  if (doorways.empty()) return FailedPrecondition("the laser detects no door of this car");
  return std::ranges::min(doorways, {},
                          [&](const Doorway& doorway) { return doorway.TransformToDoor(state.position()).norm(); });
}

std::optional<Doorway> FindSurroundingDoorway(const RobotState& state, double radius_m) {
  const std::vector<Wall> walls = FitWalls(state.scan.points.returns);
  if (walls.empty()) return std::nullopt;
  const Wall longest = std::ranges::max(walls, {}, [](const Wall& wall) { return (wall.end - wall.start).norm(); });
  const double wall_yaw_rad =
      ComputeYaw(state.scan.TransformToOdom(longest.end) - state.scan.TransformToOdom(longest.start));
  for (const int quarter_count : {0, 1, 2, 3}) {
    const Eigen::Isometry2d odom_from_axis =
        Eigen::Translation2d(state.position()) * Eigen::Rotation2Dd(wall_yaw_rad + quarter_count * kPi / 2);
    if (std::optional<Doorway> doorway = FitSurroundingDoorway(state.scan, odom_from_axis, radius_m)) return doorway;
  }
  return std::nullopt;
}

}  // namespace bellhop::agent
