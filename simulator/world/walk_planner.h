#pragma once

#include <span>

#include "simulator/world/building.h"

namespace bellhop::sim {

inline constexpr double kPersonRadiusM = 0.2;  // Of the torso.
inline constexpr double kPersonHeightM = 1.7;

// A convex polygon on the floor, in meters.
using Outline = std::vector<cv::Point2f>;

// Returns the distance in meters from `point` to the nearest of `outlines`: negative inside one, and infinite if there
// are none.
double ComputeOutlineDistance(std::span<const Outline> outlines, cv::Point2d point);

// What a walking person avoids, besides the walls.
struct WalkObstacles {
  std::vector<Outline> robots;         // Never approached more closely than kRobotClearanceM.
  std::vector<cv::Point2d> people;     // Avoided where that is possible, and otherwise squeezed past.
  std::optional<int> open_door_index;  // The one lift door that may be crossed.
};

// Plans people's routes through a building, by A* on a grid.
class WalkPlanner {
 public:
  static constexpr double kRobotClearanceM = kPersonRadiusM + 0.07;  // From a person's center.

  // `building` must outlive the planner.
  explicit WalkPlanner(const Building& building);

  // Returns the points of a route from `start` to `goal`, last point first and about 5 cm apart. Returns no points if
  // there is no route. If `start` is closer to a robot than kRobotClearanceM, the route comes no closer.
  std::vector<cv::Point2d> PlanRoute(cv::Point2d start, cv::Point2d goal, const WalkObstacles& obstacles) const;

  // Returns the distance in meters from `point` to the nearest wall.
  double GetWallDistance(cv::Point2d point) const { return wall_distance_m_(ToCell(point)); }

 private:
  cv::Point ToCell(cv::Point2d point) const;
  cv::Point2d ToPoint(cv::Point cell) const;

  const Building& building_;
  cv::Point2d origin_;
  cv::Mat1f wall_distance_m_;
};

}  // namespace bellhop::sim
