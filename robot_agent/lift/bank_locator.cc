#include "robot_agent/lift/bank_locator.h"

#include "common/lifts/bank.h"
#include "robot_agent/planning/base_goal.h"

namespace bellhop::agent {
namespace {

// A door whose pose is stored.
struct MappedDoor {
  int car_index;
  Eigen::Isometry2d map_from_door;
  std::optional<double> width_m;
};

// The result of assuming that one detected doorway is one mapped door.
struct BankMatch {
  Eigen::Isometry2d odom_from_map;
  std::vector<BankLayout::Door> doors;
  int score = 0;  // The doors that the scan confirms, less those at or before which it shows a wall.
};

std::vector<MappedDoor> ListMappedDoors(const v1::Lift& bank, const std::string& level) {
  std::vector<MappedDoor> doors;
  for (int i = 0; i < bank.cars_size(); ++i) {
    const v1::CarDoor* door = FindCarDoor(bank.cars(i), level);
    if (door == nullptr || !door->has_pose()) continue;
    doors.push_back(
        {i, ToIsometry2d(door->pose()), door->has_width_m() ? std::optional(door->width_m()) : std::nullopt});
  }
  return doors;
}

// Returns whether one of `walls`, which are in the laser's frame, is between the laser and `doorway`.
bool IsBehindWall(const Doorway& doorway, const std::vector<Wall>& walls, const StampedScan& scan) {
  constexpr double kMinDistanceM = 0.1;  // Before the plane of the doorway.
  Eigen::Vector3d center = scan.odom_from_laser.translation();
  center.head<2>() = doorway.odom_from_door.translation();
  const auto hit = IntersectRayWithWalls(walls, Eigen::Vector3d::Zero(), scan.odom_from_laser.inverse() * center);
  return hit && doorway.ComputeWallDistance(Side::kLobby, scan.TransformToOdom(hit->point.head<2>())) > kMinDistanceM;
}

BankMatch MatchDoor(const Doorway& detection, const MappedDoor& anchor, const std::vector<MappedDoor>& mapped_doors,
                    const std::vector<Doorway>& detections, const std::vector<Wall>& walls, const StampedScan& scan) {
  constexpr double kMaxPoseErrorM = 0.4;  // Of a stored door, relative to the others.
  constexpr double kMaxYawErrorRad = ToRadians(12);
  BankMatch match{detection.odom_from_door * anchor.map_from_door.inverse()};
  for (const MappedDoor& door : mapped_doors) {
    const Doorway predicted{match.odom_from_map * door.map_from_door, door.width_m.value_or(detection.width_m)};
    const auto detected = std::ranges::find_if(detections, [&](const Doorway& other) {
      return predicted.TransformToDoor(other.odom_from_door.translation()).norm() < kMaxPoseErrorM &&
             std::abs(WrapAngle(predicted.GetInwardYaw() - other.GetInwardYaw())) < kMaxYawErrorRad;
    });
    match.doors.push_back({door.car_index, detected != detections.end() ? *detected : predicted});
    const GapEvidence evidence = detected != detections.end() ? GapEvidence::kGap : ClassifyGap(predicted, scan);
    match.score += (evidence == GapEvidence::kGap ? 1 : 0) - (evidence == GapEvidence::kWall ? 1 : 0);
    if (evidence == GapEvidence::kUnknown && IsBehindWall(predicted, walls, scan)) --match.score;
  }
  return match;
}

// Returns whether two transforms put the robot at about the same pose on the map.
bool AreConsistent(const Eigen::Isometry2d& first, const Eigen::Isometry2d& second, const RobotState& state) {
  constexpr double kMaxDistanceM = 0.8;  // Half of the least spacing of two cars.
  constexpr double kMaxAngleRad = ToRadians(40);
  const Eigen::Isometry2d difference = first * second.inverse();
  return (difference * state.position() - state.position()).norm() < kMaxDistanceM &&
         std::abs(Eigen::Rotation2Dd(difference.linear()).angle()) < kMaxAngleRad;
}

std::vector<PressTarget> ListHallStations(const v1::Lift& bank, const std::string& level,
                                          const Eigen::Isometry2d& odom_from_map) {
  std::vector<PressTarget> stations;
  for (const v1::HallStation& station : bank.hall_stations()) {
    if (station.level() != level || !station.has_pose()) continue;
    const Eigen::Isometry2d pose = odom_from_map * ToIsometry2d(station.pose());
    const double height_m = station.has_height_m() ? station.height_m() : kDefaultCameraHeightM;
    stations.push_back({{pose(0, 2), pose(1, 2), height_m}, {-pose(0, 0), -pose(1, 0), 0}});
  }
  return stations;
}

absl::StatusOr<BankLayout> LocateFacedDoor(const std::vector<Doorway>& detections, const RobotState& state) {
  constexpr double kMaxDistanceM = 2.6;
  constexpr double kMaxLateralOffsetM = 0.6;
  constexpr double kMaxYawOffsetRad = ToRadians(35);
  std::optional<Doorway> nearest;
  double min_distance_m = INFINITY;
  for (const Doorway& doorway : detections) {
    const Eigen::Vector2d robot = doorway.TransformToDoor(state.position());
    const bool is_facing = robot.x() > -kMaxDistanceM && std::abs(robot.y()) < kMaxLateralOffsetM &&
                           std::abs(WrapAngle(doorway.GetInwardYaw() - state.odometry.yaw_rad())) < kMaxYawOffsetRad;
    if (!is_facing || robot.norm() >= min_distance_m) continue;
    nearest = doorway;
    min_distance_m = robot.norm();
  }
  if (!nearest) return NotFound("the laser detects no lift door ahead");
  return BankLayout{.doors = {{0, *nearest}}};
}

}  // namespace

absl::StatusOr<BankLayout> LocateBank(const v1::Lift& bank, const std::string& level, const RobotState& state,
                                      const std::optional<Eigen::Isometry2d>& odom_from_map) {
  std::vector<Doorway> detections = FindDoorways(state.scan, Side::kLobby);
  const std::vector<MappedDoor> mapped_doors = ListMappedDoors(bank, level);
  if (mapped_doors.empty()) {
    if (bank.cars_size() == 1) return LocateFacedDoor(detections, state);
    if (level.empty()) return absl::UnavailableError("the robot's level is unknown; set from_level");
    return FailedPrecondition("bank '", bank.name(), "' has ", bank.cars_size(), " cars, and no door poses on level '",
                              level, "'; set them with `bellhop lift door`, or name one car");
  }
  // One door has no pattern to match. It is the one ahead, unless its car has neighbors.
  if (bank.cars_size() == 1 && bank.cars(0).name() == bank.name()) {
    ASSIGN_OR_RETURN(const BankLayout faced, LocateFacedDoor(detections, state));
    detections = {faced.doors[0].doorway};
  } else if (mapped_doors.size() == 1 && !odom_from_map) {
    return absl::UnavailableError(absl::StrCat("the robot is not localized, so it cannot identify the door of car '",
                                               bank.cars(mapped_doors[0].car_index).name(), "'"));
  }
  const std::vector<Wall> walls = FitWalls(state.scan.points.returns);
  std::vector<BankMatch> matches;
  for (const Doorway& detection : detections) {
    for (const MappedDoor& door : mapped_doors)
      matches.push_back(MatchDoor(detection, door, mapped_doors, detections, walls, state.scan));
  }
  const int max_score = matches.empty() ? 0 : std::ranges::max(matches, {}, &BankMatch::score).score;
  // Without a localization, a second door must agree: a single doorway may be a corridor's.
  if (max_score < (odom_from_map || mapped_doors.size() == 1 ? 1 : 2)) {
    const std::string message = absl::StrCat("the laser does not detect the doors of '", bank.name(), "'");
    return max_score > 0 ? absl::UnavailableError(message) : absl::NotFoundError(message);
  }
  std::erase_if(matches, [&](const BankMatch& match) {
    return match.score < max_score || (odom_from_map && !AreConsistent(match.odom_from_map, *odom_from_map, state));
  });
  const auto agrees_with_first = [&](const BankMatch& match) {
    return AreConsistent(match.odom_from_map, matches[0].odom_from_map, state);
  };
  if (matches.empty() || !std::ranges::all_of(matches, agrees_with_first))
    return absl::UnavailableError(absl::StrCat("the robot is not localized well enough to identify the doors of '",
                                               bank.name(), "' among the doorways that its laser detects"));
  // The remaining matches differ in their anchor. The best predicts the detected doorways with the least error.
  const BankMatch& best = *std::ranges::min_element(matches, {}, [&](const BankMatch& match) {
    double error_m = 0;
    for (size_t i = 0; i < mapped_doors.size(); ++i) {
      const Eigen::Vector2d predicted = match.odom_from_map * mapped_doors[i].map_from_door.translation();
      error_m += match.doors[i].doorway.TransformToDoor(predicted).norm();
    }
    return error_m;
  });
  return BankLayout{best.doors, ListHallStations(bank, level, best.odom_from_map)};
}

}  // namespace bellhop::agent
