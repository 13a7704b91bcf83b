#include "simulator/world/start_pose.h"

#include "absl/strings/str_format.h"
#include "common/geometry/angles.h"

namespace bellhop::sim {
namespace {

Eigen::AlignedBox2d ComputeOutlineBounds(const SimulatedRobot& robot, const v1::Pose2& pose = {}) {
  Eigen::AlignedBox2d bounds;
  for (const cv::Point2f& point : robot.ComputeOutline(pose)) bounds.extend(Eigen::Vector2d(point.x, point.y));
  return bounds;
}

// Returns whether the robot stays clear of the car's walls as it turns from yaw 0 to `pose`.
bool CanTurnInCar(const SimulatedRobot& robot, const cv::Rect2d& car, v1::Pose2 pose) {
  constexpr double kWallClearanceM = 0.06;
  constexpr int kStepCount = 24;
  const Eigen::AlignedBox2d free_space(Eigen::Vector2d(car.x + kWallClearanceM, car.y + kWallClearanceM),
                                       Eigen::Vector2d(car.br().x - kWallClearanceM, car.br().y - kWallClearanceM));
  const double final_yaw_rad = pose.yaw_rad();
  for (int step = 0; step <= kStepCount; ++step) {
    pose.set_yaw_rad(final_yaw_rad * step / kStepCount);
    if (!free_space.contains(ComputeOutlineBounds(robot, pose))) return false;
  }
  return true;
}

}  // namespace

absl::Status CheckRobotFitsLift(const SimulatedRobot& robot, const LiftDimensions& lift) {
  if (lift.door_width_m > lift.car_width_m)
    return Invalid("--door-width-m is ", lift.door_width_m, "; expected at most --car-width-m, ", lift.car_width_m);
  const Eigen::Vector2d size_m = ComputeOutlineBounds(robot).sizes();
  if (size_m.x() < lift.car_depth_m && size_m.y() < lift.door_width_m) return absl::OkStatus();
  return FailedPrecondition(
      absl::StrFormat("the stowed robot is %.2f m wide and %.2f m long, so it does not fit a lift with a door %g m "
                      "wide and a car %g m deep; see --door-width-m, --car-width-m and --car-depth-m",
                      size_m.y(), size_m.x(), lift.door_width_m, lift.car_depth_m));
}

v1::Pose2 SampleStartPoseInCar(const SimulatedRobot& robot, const cv::Rect2d& car, cv::Point2d target,
                               std::mt19937& random) {
  constexpr double kMaxLateralOffsetM = 0.15;
  constexpr double kMaxYawErrorDeg = 25;
  constexpr int kMaxAttemptCount = 1000;
  v1::Pose2 pose;
  for (int attempt = 0; attempt < kMaxAttemptCount; ++attempt) {
    pose.set_x(car.x + SampleUniform(random, 0, car.width));
    pose.set_y(SampleSymmetric(random, kMaxLateralOffsetM));
    pose.set_yaw_rad(std::atan2(target.y - pose.y(), target.x - pose.x()) +
                     ToRadians(SampleSymmetric(random, kMaxYawErrorDeg)));
    if (CanTurnInCar(robot, car, pose)) return pose;
  }
  const Eigen::Vector2d center = ComputeOutlineBounds(robot).center();
  pose.set_x(car.x + car.width / 2 - center.x());
  pose.set_y(-center.y());
  pose.set_yaw_rad(0);
  return pose;
}

std::optional<v1::Pose2> SampleStartPoseInLobby(const SimulatedRobot& robot, const Site& site, const void* robot_id,
                                                int level_index, std::mt19937& random) {
  constexpr Interval kDoorDistanceM{1, 1.8};
  constexpr double kMaxLateralOffsetM = 0.3;
  constexpr double kMaxYawErrorDeg = 15;
  constexpr double kMinPersonDistanceM = 0.5;  // From the person's center to the robot's outline.
  constexpr double kMinRobotDistanceM = 1.2;   // From the other robot's center.
  constexpr int kMaxAttemptCount = 30;
  const Building& building = site.building();
  for (int attempt = 0; attempt < kMaxAttemptCount; ++attempt) {
    const LiftDoor& door = building.doors[building.GetDoorIndex(random() % building.car_count, level_index)];
    const cv::Point2d position = door.GetLobbyPoint(SampleUniform(random, kDoorDistanceM));
    v1::Pose2 pose;
    pose.set_x(position.x);
    pose.set_y(position.y + SampleSymmetric(random, kMaxLateralOffsetM));
    pose.set_yaw_rad(door.GetInwardYaw() + ToRadians(SampleSymmetric(random, kMaxYawErrorDeg)));
    const std::array outline = {robot.ComputeOutline(pose)};
    const auto is_near_person = [&](const Person& person) {
      return ComputeOutlineDistance(outline, person.position) < kMinPersonDistanceM;
    };
    const auto is_near_robot = [&](const RobotBody* other) {
      return ComputeOutlineDistance(outline, {other->pose.x(), other->pose.y()}) < kMinRobotDistanceM;
    };
    if (std::ranges::none_of(site.passengers().ListPeople({level_index}), is_near_person) &&
        std::ranges::none_of(site.ListRobots({level_index}, robot_id), is_near_robot))
      return pose;
  }
  return std::nullopt;
}

}  // namespace bellhop::sim
