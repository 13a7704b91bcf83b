#include "robot_agent/lift/door_approach_controller.h"

#include "robot_agent/control/steering.h"
#include "robot_agent/lift/people.h"

namespace bellhop::agent {
namespace {

constexpr double kSimulationStepS = 0.06;
constexpr double kAlignedYawRad = 0.3;
constexpr double kAlignedOffsetM = 0.05;

double LimitChange(double value, double target, double max_change) {
  return std::clamp(target, value - max_change, value + max_change);
}

// Returns the lateral travel per unit of speed, in seconds, while the base turns from `yaw_rad` to 0.
double IntegrateLateralTravel(const BaseLimits& limits, double yaw_rad, double turn_rad_s) {
  constexpr double kMinYawRad = 0.05;
  constexpr int kMaxStepCount = 200;
  double travel_s = 0;
  for (int step = 0; step < kMaxStepCount && std::abs(yaw_rad) > kMinYawRad; ++step) {
    turn_rad_s = LimitChange(turn_rad_s, ComputeApproachTurnRate(limits, -yaw_rad),
                             limits.max_turn_acceleration_rad_s2 * kSimulationStepS);
    yaw_rad += turn_rad_s * kSimulationStepS;
    travel_s += std::sin(yaw_rad) * kSimulationStepS;
  }
  return travel_s;
}

// Returns the pose of the frame of AxisManeuver, in the odometry frame.
Eigen::Isometry2d GetApproachFrame(const Doorway& doorway, Side side) {
  return doorway.odom_from_door * Eigen::Translation2d(Doorway::GetWallX(side), 0) *
         Eigen::Rotation2Dd(side == Side::kLobby ? 0 : kPi);
}

AxisManeuver::Pose GetApproachPose(const Doorway& doorway, Side side, const RobotState& state) {
  const Eigen::Isometry2d pose = GetApproachFrame(doorway, side).inverse() * state.ComputeOdomFromBase();
  return {pose.translation(), Eigen::Rotation2Dd(pose.linear()).angle()};
}

// Simulates maneuvers from the robot's current pose and velocity.
class ManeuverSimulator {
 public:
  ManeuverSimulator(const RobotModel& model, const Doorway& doorway, Side side, const RobotState& state)
      : limits_(model.options().base_limits),
        footprint_(MakeFootprint(model)),
        start_(GetApproachPose(doorway, side, state)),
        start_velocity_(state.velocity) {
    constexpr double kRangeM = 6;
    constexpr double kMarginM = 0.06;
    constexpr double kRangeNoiseM = 0.01;
    constexpr double kMinSpacingM = 0.03;
    const std::vector<Eigen::Vector2d> points = CollectObstaclePoints(state, kRangeM);
    margin_m_ = footprint_.ComputeClearance(points, kMarginM + kRangeNoiseM) - kRangeNoiseM;
    const Eigen::Isometry2d frame_from_base =
        Eigen::Translation2d(start_.position) * Eigen::Rotation2Dd(start_.yaw_rad);
    for (const Eigen::Vector2d& point_in_base : points) {
      const Eigen::Vector2d point = frame_from_base * point_in_base;
      if (points_.empty() || (point - points_.back()).norm() > kMinSpacingM) points_.push_back(point);
    }
  }

  // Returns the seconds until the footprint reaches the doorway. Returns infinity if that exceeds `max_time_s`, if
  // the footprint comes near an obstacle, or if `maneuver` ends beside the axis.
  double EstimateDuration(AxisManeuver maneuver, double max_time_s) const {
    AxisManeuver::Pose pose = start_;
    BaseVelocity velocity = start_velocity_;
    double& speed_m_s = velocity.linear_m_s.x();
    double time_s = 0;
    while (const std::optional<BaseVelocity> target = maneuver.ComputeVelocity(pose, velocity)) {
      speed_m_s = LimitChange(speed_m_s, target->linear_m_s.x(), limits_.max_acceleration_m_s2 * kSimulationStepS);
      velocity.turn_rad_s =
          LimitChange(velocity.turn_rad_s, target->turn_rad_s, limits_.max_turn_acceleration_rad_s2 * kSimulationStepS);
      pose.yaw_rad = WrapAngle(pose.yaw_rad + velocity.turn_rad_s * kSimulationStepS);
      pose.position += Eigen::Rotation2Dd(pose.yaw_rad) * Eigen::Vector2d(speed_m_s * kSimulationStepS, 0);
      time_s += kSimulationStepS;
      if (time_s + EstimateEntryTime(pose, limits_.max_speed_m_s) > max_time_s || IsColliding(pose)) return INFINITY;
    }
    const double residual_m =
        pose.position.y() + speed_m_s * IntegrateLateralTravel(limits_, pose.yaw_rad, velocity.turn_rad_s);
    return std::abs(residual_m) < kAlignedOffsetM ? time_s + EstimateEntryTime(pose, speed_m_s) : INFINITY;
  }

 private:
  double EstimateEntryTime(const AxisManeuver::Pose& pose, double speed_m_s) const {
    const double distance_m = pose.position.norm() - footprint_.circumscribed_radius_m();
    const double acceleration_loss_m =
        std::pow(limits_.max_speed_m_s - speed_m_s, 2) / (2 * limits_.max_acceleration_m_s2);
    return (distance_m + acceleration_loss_m) / limits_.max_speed_m_s;
  }

  bool IsColliding(const AxisManeuver::Pose& pose) const {
    const double range_m = footprint_.circumscribed_radius_m() + margin_m_;
    const Eigen::Matrix2d rotation = Eigen::Rotation2Dd(-pose.yaw_rad).toRotationMatrix();
    return std::ranges::any_of(points_, [&](const Eigen::Vector2d& point) {
      const Eigen::Vector2d offset = point - pose.position;
      return offset.squaredNorm() < range_m * range_m && footprint_.ComputeDistance(rotation * offset) < margin_m_;
    });
  }

  BaseLimits limits_;
  Footprint footprint_;
  AxisManeuver::Pose start_;
  BaseVelocity start_velocity_;
  std::vector<Eigen::Vector2d> points_;
  double margin_m_;
};

std::optional<AxisManeuver> FindQuickestManeuver(const RobotModel& model, const Doorway& doorway, Side side,
                                                 const RobotState& state) {
  constexpr double kMaxDurationS = 20;
  constexpr int kHeadingCount = 14;
  constexpr double kHeadingStepRad = ToRadians(10);
  constexpr std::array kSpeedFractions = {1.0, 0.65, 0.3};
  constexpr std::array kBlendAnglesRad = {1.1, 0.6, 0.2};
  constexpr double kWallGapM = 0.02;
  const BaseLimits& limits = model.options().base_limits;
  const ManeuverSimulator simulator(model, doorway, side, state);
  const double sign = GetApproachPose(doorway, side, state).position.y() > 0 ? -1 : 1;
  const double wall_distance_m = MakeFootprint(model).ComputeExtent({1, 0}) + kWallGapM;
  std::optional<AxisManeuver> quickest;
  double min_duration_s = kMaxDurationS;
  for (const double speed_fraction : kSpeedFractions) {
    for (const double blend_angle_rad : kBlendAnglesRad) {
      for (int i = 1; i <= kHeadingCount; ++i) {
        const AxisManeuver maneuver(limits, sign * i * kHeadingStepRad, speed_fraction * limits.max_speed_m_s,
                                    blend_angle_rad, wall_distance_m);
        const double duration_s = simulator.EstimateDuration(maneuver, min_duration_s);
        if (duration_s >= min_duration_s) continue;
        min_duration_s = duration_s;
        quickest = maneuver;
      }
    }
  }
  return quickest;
}

}  // namespace

std::optional<BaseVelocity> AxisManeuver::ComputeVelocity(const Pose& pose, const BaseVelocity& velocity) {
  constexpr double kSpeedGainMS = 0.15;  // What the base gains early in a turn that it starts slowly.
  constexpr double kMaxTurnSpanS = 4;    // Bounds IntegrateLateralTravel.
  const double axis_distance_m = -std::copysign(1.0, heading_rad_) * pose.position.y();
  const double travel_s =
      is_turning_ || axis_distance_m < kMaxTurnSpanS * speed_m_s_
          ? std::copysign(1.0, heading_rad_) * IntegrateLateralTravel(limits_, pose.yaw_rad, velocity.turn_rad_s)
          : 0;
  is_turning_ |= axis_distance_m < kAlignedOffsetM / 2 ||
                 axis_distance_m < travel_s * std::min(speed_m_s_, velocity.linear_m_s.x() + kSpeedGainMS);
  if (is_turning_ && std::abs(pose.yaw_rad) < kAlignedYawRad) return std::nullopt;
  const double yaw_error_rad = WrapAngle((is_turning_ ? 0 : heading_rad_) - pose.yaw_rad);
  double speed_m_s = std::abs(yaw_error_rad) < blend_angle_rad_ ? speed_m_s_ : 0;
  // In the turn, the speed is the one at which the base reaches the axis as the turn ends.
  if (is_turning_) speed_m_s = travel_s > 0 ? std::clamp(axis_distance_m / travel_s, 0.0, limits_.max_speed_m_s) : 0;
  if (const double cosine = std::cos(pose.yaw_rad); cosine > 0) {
    const double free_m = std::max(0.0, -pose.position.x() - wall_distance_m_) / cosine;
    speed_m_s = std::min(speed_m_s, ComputeApproachSpeed(limits_, free_m));
  }
  return BaseVelocity{{speed_m_s, 0}, ComputeApproachTurnRate(limits_, yaw_error_rad)};
}

bool DoorApproachController::Step(const RobotModel& model, const DoorCrossingController& crossing,
                                  const DoorTracker& door, bool is_yielding, const RobotState& state,
                                  Commands& commands) {
  constexpr double kBlockedTimeoutS = 0.6;
  constexpr double kBrakingDistanceM = 0.4;
  const AxisManeuver::Pose pose = GetApproachPose(door.doorway(), side_, state);
  const double gap_m = pose.position.norm() - MakeFootprint(model).circumscribed_radius_m();
  if (is_yielding && phase_ != Phase::kFollowingAxis && gap_m < kPassengerGapM + kBrakingDistanceM) {
    phase_ = Phase::kPlanning;
    plan_count_ = 0;
    return false;
  }
  if (state.halt_reason != HaltReason::kObstacle) last_unblocked_time_s_ = state.time_s;
  if (phase_ != Phase::kFollowingRoute && state.time_s - last_unblocked_time_s_ > kBlockedTimeoutS)
    phase_ = Phase::kPlanning;
  if (phase_ == Phase::kPlanning) PlanApproach(model, crossing, door, state);
  if (phase_ == Phase::kFollowingRoute) return route_->Step(model, state, commands);

  if (posture_ && posture_->Step(model, state, commands)) posture_.reset();
  if (!model.IsStowed(state.joints)) return false;
  if (phase_ == Phase::kManeuvering) {
    if (const std::optional<BaseVelocity> velocity = maneuver_->ComputeVelocity(pose, state.velocity)) {
      SetBaseVelocity(*velocity, commands);
      return false;
    }
    phase_ = Phase::kFollowingAxis;
  }
  return FollowAxis(model, crossing, door, is_yielding, state, commands);
}

void DoorApproachController::PlanApproach(const RobotModel& model, const DoorCrossingController& crossing,
                                          const DoorTracker& door, const RobotState& state) {
  constexpr int kMaxManeuverCount = 3;
  constexpr double kViewDistanceM = 1.6;
  BaseGoal goal = crossing.ComputeThresholdGoal(door, side_, state, camera_height_m_);
  goal.look_at = goal.position + Eigen::Rotation2Dd(goal.yaw_rad) * Eigen::Vector2d(kViewDistanceM, 0);
  last_unblocked_time_s_ = state.time_s;
  maneuver_ =
      ++plan_count_ <= kMaxManeuverCount ? FindQuickestManeuver(model, door.doorway(), side_, state) : std::nullopt;
  phase_ = maneuver_ ? Phase::kManeuvering : Phase::kFollowingRoute;
  if (maneuver_) {
    posture_.emplace(ComputeDrivingJoints(model, goal));
  } else {
    route_.emplace(model, state, goal);
  }
}

// The base drives on to the doorway's edge only if the way beyond it is clear, so that it enters at full speed.
bool DoorApproachController::FollowAxis(const RobotModel& model, const DoorCrossingController& crossing,
                                        const DoorTracker& door, bool is_yielding, const RobotState& state,
                                        Commands& commands) {
  constexpr double kEdgeGapM = 0.1;
  constexpr double kToleranceM = 0.03;
  const Side destination = GetOppositeSide(side_);
  const Eigen::Isometry2d frame = GetApproachFrame(door.doorway(), side_);
  const double radius_m = MakeFootprint(model).circumscribed_radius_m();
  const bool is_passable = crossing.IsPassable(door, destination, state);
  double stop_distance_m = crossing.GetThresholdDistance();
  if (is_passable) stop_distance_m = std::min(stop_distance_m, radius_m + kEdgeGapM);
  // A door that is still opening may hide someone who is about to come out.
  if (is_yielding || (side_ == Side::kLobby && !is_passable)) stop_distance_m = radius_m + kPassengerGapM;
  const AxisManeuver::Pose pose = GetApproachPose(door.doorway(), side_, state);
  if (-pose.position.x() > stop_distance_m + kToleranceM) {
    SetBaseVelocity(FollowLine(model, state, frame * Eigen::Vector2d(-stop_distance_m, 0),
                               Eigen::Rotation2Dd(frame.linear()).angle(), 2 * kAlignedYawRad),
                    commands);
    return false;
  }
  if (is_yielding || !state.velocity.IsZero()) return false;
  if (!crossing.IsAligned(door, destination, state)) phase_ = Phase::kPlanning;
  return phase_ == Phase::kFollowingAxis;
}

}  // namespace bellhop::agent
