#include "simulator/world/doorway_monitor.h"

#include <opencv2/imgproc.hpp>

#include "common/geometry/angles.h"

namespace bellhop::sim {
namespace {

// Returns whether `body` can move by `shift_m` along x.
bool IsWayFree(const Site& site, const void* robot_id, const RobotBody& body, double shift_m) {
  constexpr double kClearanceM = 0.1;
  Outline points = body.outline;
  for (const cv::Point2f& point : body.outline) points.emplace_back(point.x + shift_m, point.y);
  std::array<Outline, 1> swept;
  cv::convexHull(points, swept[0]);
  const auto is_near = [&](cv::Point2d point, double radius_m) {
    const bool is_ahead = (point.x - body.pose.x()) * shift_m > 0;
    return is_ahead && ComputeOutlineDistance(swept, point) < radius_m + kClearanceM;
  };
  return std::ranges::none_of(site.passengers().ListPeople(body.location),
                              [&](const Person& person) { return is_near(person.position, kPersonRadiusM); }) &&
         std::ranges::none_of(site.ListRobots(body.location, robot_id), [&](const RobotBody* other) {
           return std::ranges::any_of(other->outline, [&](cv::Point2f point) { return is_near(point, 0); });
         });
}

}  // namespace

void DoorwayMonitor::Step(const Site& site, const void* robot_id, const RobotBody& body, int door_index,
                          double duration_s) {
  constexpr double kMaxRestDistanceM = 0.05;
  constexpr double kMaxRestAngleRad = ToRadians(10);
  const cv::Rect2d doorway = site.building().GetDoorwayBounds(door_index);
  const auto [west, east] = std::ranges::minmax(body.outline, {}, &cv::Point2f::x);
  const bool is_resting = (body.pose - rest_pose_).head<2>().norm() < kMaxRestDistanceM &&
                          std::abs(WrapAngle(body.pose.z() - rest_pose_.z())) < kMaxRestAngleRad;
  if (is_resting && Overlaps(body.outline, doorway) &&
      (IsWayFree(site, robot_id, body, doorway.br().x - west.x) ||
       IsWayFree(site, robot_id, body, doorway.x - east.x))) {
    max_rest_s_ = std::max(max_rest_s_, rest_s_ += duration_s);
  } else {
    rest_pose_ = body.pose;
    rest_s_ = 0;
  }
}

}  // namespace bellhop::sim
