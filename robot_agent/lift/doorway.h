// Detection and measurement of a lift doorway in laser scans.
#pragma once

#include <span>

#include "robot_agent/state/robot_state.h"

namespace bellhop::agent {

enum class Side { kLobby, kCar };

inline Side GetOppositeSide(Side side) { return side == Side::kLobby ? Side::kCar : Side::kLobby; }

// The door frame has its origin at the center of the gap in the lobby wall, x into the car, and y to the left.
struct Doorway {
  // From the lobby wall to the car wall. An assumed value, since a scan contains only one of the two.
  static constexpr double kDepthM = 0.3;

  // Returns whether a gap of `width_m` may be a lift's door.
  static bool IsValidWidth(double width_m) { return width_m >= 0.7 && width_m <= 1.8; }
  // Returns the x coordinate of the wall on `side`, in meters.
  static double GetWallX(Side side) { return side == Side::kLobby ? 0 : kDepthM; }
  // Returns the sign of the x direction that leads to `side`.
  static double GetDirection(Side side) { return side == Side::kLobby ? -1 : 1; }

  Eigen::Vector2d TransformToDoor(const Eigen::Vector2d& point_in_odom) const {
    return odom_from_door.inverse() * point_in_odom;
  }
  // Returns the yaw of the direction into the car, in radians in the odometry frame.
  double GetInwardYaw() const { return Eigen::Rotation2Dd(odom_from_door.linear()).angle(); }
  // Returns how far `point_in_odom` is beyond the wall on `side`, in meters. Negative if it is not on that side.
  double ComputeWallDistance(Side side, const Eigen::Vector2d& point_in_odom) const {
    return GetDirection(side) * (TransformToDoor(point_in_odom).x() - GetWallX(side));
  }

  Eigen::Isometry2d odom_from_door;
  double width_m;
};

// Returns the gaps of 0.7 to 1.8 m in straight walls, for a robot on `side`. A closed door must be recessed by at
// least 3 cm.
std::vector<Doorway> FindDoorways(const StampedScan& scan, Side side);

// Corrects `doorway` for odometry drift, if one of `detections`, made from `side`, has a similar pose and width.
void RefineDoorway(Doorway& doorway, std::span<const Doorway> detections, Side side);

// What the beams that are aimed at a predicted doorway end on. kUnknown if they are too few, or end before it.
enum class GapEvidence { kUnknown, kGap, kWall };
// The laser must be in the lobby.
GapEvidence ClassifyGap(const Doorway& doorway, const StampedScan& scan);

struct DoorOpening {
  int beam_count = 0;        // Beams that pass through the doorway.
  bool is_occluded = false;  // Many beams that are aimed at the doorway end before it.
  // Of the centered interval in which beams pass and none ends. 0 for a door that reflects no beams.
  double width_m = 0;
};
DoorOpening MeasureOpening(const Doorway& doorway, const StampedScan& scan);

// Returns the distance from `start_x_m`, along the door frame's x axis toward `destination`, to the first obstacle
// within `half_width_m` of that axis. Returns infinity if there is none.
double MeasureCorridorLength(const Doorway& doorway, const RobotState& state, double start_x_m, Side destination,
                             double half_width_m);

}  // namespace bellhop::agent
