#include "robot_agent/lift/doorway.h"

#include "common/geometry/angles.h"
#include "common/util/statistics.h"

namespace bellhop::agent {
namespace {

constexpr double kMinRecessM = 0.03;
constexpr double kMinNormalCosine = 0.99;  // Of parallel walls.

// Returns whether the beams through the candidate gap end behind the wall plane, and almost none on it. `center` and
// the unit normal `outward`, which points away from the laser, are in the laser frame.
bool IsWallGap(const StampedScan& scan, const Eigen::Vector2d& center, const Eigen::Vector2d& outward, double width_m) {
  constexpr double kJambMarginM = 0.06;  // Beams this close to an edge of the gap are ignored.
  constexpr int kMinRecessedCount = 8;
  constexpr int kMinRecessedPerCoplanar = 10;
  int coplanar_count = 0;
  int recessed_count = 0;
  for (const Eigen::Vector2d& point : scan.points.returns) {
    const Eigen::Vector2d intersection = point * center.dot(outward) / point.dot(outward);
    if (point.dot(outward) <= 0 || (intersection - center).norm() > width_m / 2 - kJambMarginM) continue;
    const double depth_m = (point - center).dot(outward);
    coplanar_count += std::abs(depth_m) <= kMinRecessM ? 1 : 0;
    recessed_count += depth_m > kMinRecessM ? 1 : 0;
  }
  return recessed_count >= kMinRecessedCount && kMinRecessedPerCoplanar * coplanar_count < recessed_count;
}

// `center` and the unit normal `outward` are as for IsWallGap.
std::optional<Doorway> MakeDoorway(const StampedScan& scan, const Eigen::Vector2d& center,
                                   const Eigen::Vector2d& outward, double width_m, Side side) {
  if (!Doorway::IsValidWidth(width_m) || !IsWallGap(scan, center, outward, width_m)) return std::nullopt;
  const Eigen::Vector2d origin =
      scan.TransformToOdom(side == Side::kLobby ? center : center + Doorway::kDepthM * outward);
  const Eigen::Vector2d x_axis =
      (scan.TransformToOdom(center + outward) - scan.TransformToOdom(center)) * (side == Side::kLobby ? 1 : -1);
  return Doorway{Eigen::Translation2d(origin) * Eigen::Rotation2Dd(std::atan2(x_axis.y(), x_axis.x())), width_m};
}

// Returns the doorway between two wall segments, if they are collinear and the gap has a valid width.
std::optional<Doorway> FitDoorway(const StampedScan& scan, const Wall& first, const Wall& second, Side side) {
  constexpr double kMaxWallOffsetM = 0.06;
  std::array endpoints = {first.start, first.end, second.start, second.end};
  const Eigen::Vector2d normal = (first.normal + second.normal).normalized();
  std::ranges::sort(endpoints, {}, [&](const Eigen::Vector2d& point) { return point.dot(normal.unitOrthogonal()); });
  const Eigen::Vector2d gap = endpoints[2] - endpoints[1];
  if (first.normal.dot(second.normal) < kMinNormalCosine || std::abs(gap.dot(normal)) > kMaxWallOffsetM)
    return std::nullopt;
  // The outer endpoints have the longest baseline, and so give the most accurate wall direction.
  const Eigen::Vector2d perpendicular = (endpoints[3] - endpoints[0]).unitOrthogonal();
  const Eigen::Vector2d outward = perpendicular.dot(normal) < 0 ? perpendicular : -perpendicular;
  return MakeDoorway(scan, (endpoints[1] + endpoints[2]) / 2, outward, gap.norm(), side);
}

// Returns the doorway at the `outward` end of two facing walls of a car. In a small car, the front wall on each side of
// the door is too short to be a Wall.
std::optional<Doorway> FitCarDoorway(const StampedScan& scan, const Wall& first, const Wall& second,
                                     const Eigen::Vector2d& outward) {
  constexpr double kStripCenterM = 0.055;  // From a side wall, to where the front wall is sampled.
  constexpr double kStripHalfWidthM = 0.03;
  constexpr double kMaxCornerErrorM = 0.15;  // From the end of the side walls.
  constexpr double kMaxFlushWidthM = 1.05;   // Less than the depth of any car.
  // From here on, x is outward, and y runs from the first wall to the second.
  const Eigen::Vector2d across = (first.normal - second.normal).normalized();
  const double min_y_m = across.dot(first.start + first.end) / 2;
  const double max_y_m = across.dot(second.start + second.end) / 2;
  const double corner_x_m = std::min(std::max(outward.dot(first.start), outward.dot(first.end)),
                                     std::max(outward.dot(second.start), outward.dot(second.end)));
  std::vector<Eigen::Vector2d> points = scan.points.returns;
  for (Eigen::Vector2d& point : points) point = Eigen::Vector2d(outward.dot(point), across.dot(point));
  double front_x_m = INFINITY;
  for (const double strip_y_m : {min_y_m + kStripCenterM, max_y_m - kStripCenterM}) {
    std::vector<double> depths_m;
    for (const Eigen::Vector2d& point : points) {
      if (std::abs(point.y() - strip_y_m) < kStripHalfWidthM && std::abs(point.x() - corner_x_m) < kMaxCornerErrorM)
        depths_m.push_back(point.x());
    }
    if (depths_m.size() >= 2) front_x_m = std::min(front_x_m, ComputeMedian(depths_m));
  }
  if (!std::isfinite(front_x_m) || front_x_m <= 0) return std::nullopt;
  const double middle_y_m = (min_y_m + max_y_m) / 2;
  double lower_edge_m = min_y_m;
  double upper_edge_m = max_y_m;
  for (const Eigen::Vector2d& point : points) {
    if (std::abs(point.x() - front_x_m) > kMinRecessM) continue;
    if (point.y() < middle_y_m) lower_edge_m = std::max(lower_edge_m, point.y());
    if (point.y() >= middle_y_m) upper_edge_m = std::min(upper_edge_m, point.y());
  }
  // Seen along the other axis, a recessed door and the back wall frame a side wall as if it were a wide door that is
  // flush with one wall.
  const bool is_flush = lower_edge_m - min_y_m < kMinRecessM || max_y_m - upper_edge_m < kMinRecessM;
  if (is_flush && upper_edge_m - lower_edge_m > kMaxFlushWidthM) return std::nullopt;
  return MakeDoorway(scan, front_x_m * outward + (lower_edge_m + upper_edge_m) / 2 * across, outward,
                     upper_edge_m - lower_edge_m, Side::kCar);
}

std::vector<Eigen::Vector2d> TransformScanToDoor(const Doorway& doorway, const StampedScan& scan) {
  const Eigen::Isometry2d door_from_odom = doorway.odom_from_door.inverse();
  std::vector<Eigen::Vector2d> points = scan.points.returns;
  for (Eigen::Vector2d& point : points) point = door_from_odom * scan.TransformToOdom(point);
  return points;
}

// Returns the y coordinate at which the line through `laser` and `point` has the x coordinate `x_m`.
double ComputeCrossingY(const Eigen::Vector2d& laser, const Eigen::Vector2d& point, double x_m) {
  return std::lerp(laser.y(), point.y(), (x_m - laser.x()) / (point.x() - laser.x()));
}

}  // namespace

std::vector<Doorway> FindDoorways(const StampedScan& scan, Side side) {
  const std::vector<Wall> walls = FitWalls(scan.points.returns);
  std::vector<Doorway> doorways;
  for (size_t i = 0; i < walls.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (const auto doorway = FitDoorway(scan, walls[i], walls[j], side)) doorways.push_back(*doorway);
      if (side != Side::kCar || walls[i].normal.dot(walls[j].normal) > -kMinNormalCosine) continue;
      const Eigen::Vector2d axis = (walls[i].normal - walls[j].normal).unitOrthogonal();
      for (const double sign : {-1.0, 1.0}) {
        if (const auto doorway = FitCarDoorway(scan, walls[i], walls[j], sign * axis)) doorways.push_back(*doorway);
      }
    }
  }
  return doorways;
}

void RefineDoorway(Doorway& doorway, std::span<const Doorway> detections, Side side) {
  constexpr double kMaxAxialOffsetM = 0.3;
  constexpr double kMaxLateralOffsetM = 0.2;
  constexpr double kMaxWidthErrorM = 0.08;  // An occlusion on one side widens a gap and shifts its center.
  constexpr double kMaxYawErrorRad = ToRadians(12);
  for (const Doorway& detection : detections) {
    const Eigen::Vector2d offset = doorway.TransformToDoor(detection.odom_from_door.translation());
    if (std::abs(offset.x()) > kMaxAxialOffsetM || std::abs(offset.y()) > kMaxLateralOffsetM ||
        std::abs(detection.width_m - doorway.width_m) > kMaxWidthErrorM ||
        std::abs(WrapAngle(detection.GetInwardYaw() - doorway.GetInwardYaw())) > kMaxYawErrorRad)
      continue;
    // The lobby wall is not observable from the car, so the previous x coordinate is kept there.
    doorway.odom_from_door = detection.odom_from_door * Eigen::Translation2d(side == Side::kCar ? -offset.x() : 0, 0);
    return;
  }
}

GapEvidence ClassifyGap(const Doorway& doorway, const StampedScan& scan) {
  constexpr double kJambMarginM = 0.2;  // Allows for the error of the prediction.
  constexpr int kMinBeamCount = 2;
  const Eigen::Vector2d laser = doorway.TransformToDoor(scan.odom_from_laser.translation().head<2>());
  int coplanar_count = 0;
  int recessed_count = 0;
  for (const Eigen::Vector2d& point : TransformScanToDoor(doorway, scan)) {
    if (laser.x() >= 0 || point.x() < -kMinRecessM || point.x() <= laser.x() ||
        std::abs(ComputeCrossingY(laser, point, 0)) > doorway.width_m / 2 - kJambMarginM)
      continue;
    ++(point.x() > kMinRecessM ? recessed_count : coplanar_count);
  }
  if (coplanar_count + recessed_count < kMinBeamCount) return GapEvidence::kUnknown;
  return recessed_count > coplanar_count ? GapEvidence::kGap : GapEvidence::kWall;
}

DoorOpening MeasureOpening(const Doorway& doorway, const StampedScan& scan) {
  constexpr double kMaxOccludedFraction = 0.6;
  constexpr double kMarginM = 0.1;
  constexpr double kMinXM = -kMarginM;
  constexpr double kMaxXM = Doorway::kDepthM + kMarginM;
  const Eigen::Vector2d laser = doorway.TransformToDoor(scan.odom_from_laser.translation().head<2>());
  const bool is_in_lobby = laser.x() < Doorway::kDepthM / 2;
  const double direction = is_in_lobby ? 1 : -1;
  const double far_wall_x_m = Doorway::GetWallX(is_in_lobby ? Side::kCar : Side::kLobby);
  double nearest_return_m = doorway.width_m / 2;
  int aimed_count = 0;
  int occluded_count = 0;
  int beam_count = 0;
  double left_extent_m = 0;
  double right_extent_m = 0;
  for (const Eigen::Vector2d& point : TransformScanToDoor(doorway, scan)) {
    const bool is_in_doorway = point.x() > kMinXM && point.x() < kMaxXM;
    if (is_in_doorway) nearest_return_m = std::min(nearest_return_m, std::abs(point.y()));
    // The second condition excludes the beams that pass through an adjacent door.
    if (direction * (point.x() - laser.x()) <= 0 ||
        std::abs(ComputeCrossingY(laser, point, Doorway::kDepthM / 2)) > doorway.width_m / 2 + kMarginM)
      continue;
    ++aimed_count;
    if (is_in_doorway) continue;
    if (direction * (point.x() - far_wall_x_m) < 0) {
      ++occluded_count;
      continue;
    }
    ++beam_count;
    left_extent_m = std::max(left_extent_m, ComputeCrossingY(laser, point, far_wall_x_m));
    right_extent_m = std::max(right_extent_m, -ComputeCrossingY(laser, point, far_wall_x_m));
  }
  return {beam_count, occluded_count > kMaxOccludedFraction * aimed_count,
          2 * std::min({nearest_return_m, left_extent_m, right_extent_m})};
}

double MeasureCorridorLength(const Doorway& doorway, const RobotState& state, double start_x_m, Side destination,
                             double half_width_m) {
  std::vector<Eigen::Vector2d> points = TransformScanToDoor(doorway, state.scan);
  for (const Stamped<Eigen::Vector2d>& point : state.remembered_returns)
    points.push_back(doorway.TransformToDoor(point.value));
  double length_m = INFINITY;
  for (const Eigen::Vector2d& point : points) {
    const double distance_m = Doorway::GetDirection(destination) * (point.x() - start_x_m);
    if (distance_m > 0 && std::abs(point.y()) < half_width_m) length_m = std::min(length_m, distance_m);
  }
  return length_m;
}

}  // namespace bellhop::agent
