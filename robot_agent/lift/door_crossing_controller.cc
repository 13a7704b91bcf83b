#include "robot_agent/lift/door_crossing_controller.h"

#include "absl/strings/str_format.h"
#include "common/geometry/conversions.h"
#include "robot_agent/control/steering.h"
#include "robot_agent/safety/base_safety.h"

namespace bellhop::agent {
namespace {

// Returns the yaw of the direction that leads to `side`, in the odometry frame.
double GetYawToward(const DoorTracker& door, Side side) {
  return door.doorway().GetInwardYaw() + (side == Side::kCar ? 0 : kPi);
}

// Returns the distance ahead of the base center at which the floor sensor's beam intersects a level floor, in meters.
double ComputeFloorSensorReach(const RobotModel& model) {
  const Eigen::Isometry3d& sensor = *model.base_from_floor_sensor();
  const Eigen::Vector3d beam = sensor.linear().col(0);
  return beam.z() < 0 ? (sensor.translation() - beam * sensor.translation().z() / beam.z()).x() : 0;
}

}  // namespace

std::string DescribeBlocker(CrossingBlocker blocker, const RobotState& state) {
  switch (blocker) {
    case CrossingBlocker::kNone:
      break;
    case CrossingBlocker::kSensorFault:
      return ToString(state.sensor_fault);
    case CrossingBlocker::kDoorClosed:
      return "the door is closed";
    case CrossingBlocker::kDoorwayBlocked:
      return "the doorway is blocked";
    case CrossingBlocker::kNoRoom:
      return "there is no room beyond the door";
    case CrossingBlocker::kNoFloor:
      return "the floor sensor shows no level floor beyond the door";
  }
  return "";
}

absl::Status DoorCrossingController::CheckFloorSensor() const {
  const double min_reach_m = footprint_.circumscribed_radius_m() + Doorway::kDepthM + 4 * options_.sill_margin_m;
  if (model_.base_from_floor_sensor() && ComputeFloorSensorReach(model_) >= min_reach_m) return absl::OkStatus();
  return FailedPrecondition("a ride needs a floor sensor whose beam meets the floor at least ", min_reach_m,
                            " m ahead, since a laser cannot distinguish an open shaft from a car");
}

absl::Status DoorCrossingController::CheckDoorWidth(const Doorway& doorway) const {
  if (doorway.width_m >= 2 * GetCorridorHalfWidth()) return absl::OkStatus();
  return FailedPrecondition(absl::StrFormat("the door is %.2f m wide; this robot needs at least %.2f m",
                                            doorway.width_m, 2 * GetCorridorHalfWidth()));
}

DoorTracker DoorCrossingController::CreateTracker(const Doorway& doorway) const {
  return {doorway, std::max(footprint_.ComputeHalfWidth(),
                            footprint_.circumscribed_radius_m() - options_.max_corner_overhang_m)};
}

double DoorCrossingController::GetThresholdDistance() const {
  return std::min(options_.max_threshold_distance_m,
                  ComputeFloorSensorReach(model_) - Doorway::kDepthM - 3 * options_.sill_margin_m);
}

Eigen::Vector2d DoorCrossingController::ComputeAxisPoint(const DoorTracker& door, Side side, const RobotState& state,
                                                         double distance_m) const {
  const double radius_m = footprint_.circumscribed_radius_m();
  const double wall_x_m = Doorway::GetWallX(side);
  const double length_m = MeasureCorridorLength(door.doorway(), state, wall_x_m, side, GetCorridorHalfWidth());
  distance_m = std::min(distance_m, std::max(radius_m + options_.rotation_clearance_m,
                                             length_m - radius_m - 2 * options_.rotation_clearance_m));
  return door.doorway().odom_from_door * Eigen::Vector2d(wall_x_m + Doorway::GetDirection(side) * distance_m, 0);
}

BaseGoal DoorCrossingController::ComputeThresholdGoal(const DoorTracker& door, Side side, const RobotState& state,
                                                      double camera_height_m) const {
  return {ComputeAxisPoint(door, side, state, GetThresholdDistance()), GetYawToward(door, GetOppositeSide(side)),
          camera_height_m};
}

bool DoorCrossingController::IsAligned(const DoorTracker& door, Side destination, const RobotState& state) const {
  const double max_offset_m = door.doorway().width_m / 2 - GetCorridorHalfWidth();
  return std::abs(door.doorway().TransformToDoor(state.position()).y()) < max_offset_m &&
         std::abs(WrapAngle(GetYawToward(door, destination) - state.odometry.yaw_rad())) <
             options_.max_heading_error_rad;
}

bool DoorCrossingController::IsCorridorClear(const DoorTracker& door, double start_x_m, Side destination,
                                             const RobotState& state) const {
  const double to_wall_m = Doorway::GetDirection(destination) * (Doorway::GetWallX(destination) - start_x_m);
  return MeasureCorridorLength(door.doorway(), state, start_x_m, destination, GetCorridorHalfWidth()) >
         to_wall_m + 2 * (footprint_.circumscribed_radius_m() + options_.rotation_clearance_m);
}

bool DoorCrossingController::IsPassable(const DoorTracker& door, Side destination, const RobotState& state) const {
  return door.opening_width_m() >= 2 * GetCorridorHalfWidth() && !door.IsClosing() &&
         IsCorridorClear(door, Doorway::GetWallX(GetOppositeSide(destination)), destination, state);
}

CrossingBlocker DoorCrossingController::CheckCrossing(const DoorTracker& door, Side destination,
                                                      const RobotState& state) const {
  if (state.HasSensorFault()) return CrossingBlocker::kSensorFault;
  if (door.IsClosed()) return CrossingBlocker::kDoorClosed;
  if (door.opening_width_m() < 2 * GetCorridorHalfWidth() || door.IsClosing()) return CrossingBlocker::kDoorwayBlocked;
  if (!IsPassable(door, destination, state)) return CrossingBlocker::kNoRoom;
  return IsFloorMissing(door, destination, state) ? CrossingBlocker::kNoFloor : CrossingBlocker::kNone;
}

bool DoorCrossingController::IsFloorMissing(const DoorTracker& door, Side destination, const RobotState& state) const {
  const Eigen::Vector3d point = FromProto(state.odometry) * state.floor_point.value_or(Eigen::Vector3d(0, 0, -1));
  const bool is_beyond_sill = door.doorway().ComputeWallDistance(destination, point.head<2>()) > options_.sill_margin_m;
  return !state.HasSensorFault() && IsPassable(door, destination, state) &&
         (std::abs(point.z()) > kMaxFloorStepM || !is_beyond_sill);
}

DoorCrossingController::Progress DoorCrossingController::StepCrossing(const DoorTracker& door, Side destination,
                                                                      const RobotState& state,
                                                                      Commands& commands) const {
  const Doorway& doorway = door.doorway();
  const Eigen::Vector2d exit = ComputeExitPoint(door, destination, state);
  const double remaining_m =
      doorway.ComputeWallDistance(destination, exit) - doorway.ComputeWallDistance(destination, state.position());
  const bool is_halted_beyond = state.IsHalted() && door.IsOnSide(destination, state.position());
  if (remaining_m < options_.goal_tolerance_m || is_halted_beyond) return Progress::kComplete;
  const Eigen::Vector2d& velocity_m_s = state.velocity.linear_m_s;
  const Eigen::Vector2d stop_position =
      state.ComputeOdomFromBase() *
      Eigen::Vector2d(velocity_m_s * velocity_m_s.norm() / (2 * model_.options().base_limits.max_acceleration_m_s2));
  if (door.IsOnSide(GetOppositeSide(destination), stop_position) && !IsPassable(door, destination, state))
    return Progress::kBlocked;
  SetBaseVelocity(FollowLine(model_, state, exit, GetYawToward(door, destination), options_.max_heading_error_rad),
                  commands);
  return Progress::kInProgress;
}

DoorCrossingController::Progress DoorCrossingController::StepRetreat(const DoorTracker& door, Side origin,
                                                                     const RobotState& state,
                                                                     std::optional<BaseController>& half_turn,
                                                                     Commands& commands) const {
  const Doorway& doorway = door.doorway();
  const Eigen::Vector2d exit = ComputeExitPoint(door, origin, state);
  const double remaining_m =
      doorway.ComputeWallDistance(origin, exit) - doorway.ComputeWallDistance(origin, state.position());
  const bool is_outside_doorway = door.IsOnSide(origin, state.position());
  const bool is_stuck = state.IsHalted() && !state.HasSensorFault();
  if (remaining_m < options_.retreat_tolerance_m || (is_outside_doorway && is_stuck)) return Progress::kComplete;
  if (is_stuck && IsCorridorClear(door, doorway.TransformToDoor(state.position()).x(), GetOppositeSide(origin), state))
    return Progress::kBlocked;
  if (!half_turn && !state.HasRearCoverage()) half_turn.emplace(model_, exit, GetYawToward(door, origin));
  if (half_turn) return half_turn->Step(state, commands) ? Progress::kComplete : Progress::kInProgress;
  BaseVelocity velocity =
      FollowLine(model_, state, exit, GetYawToward(door, GetOppositeSide(origin)), options_.max_heading_error_rad);
  velocity.linear_m_s.x() = std::max(velocity.linear_m_s.x(), -options_.retreat_speed_m_s);
  SetBaseVelocity(velocity, commands);
  return Progress::kInProgress;
}

}  // namespace bellhop::agent
