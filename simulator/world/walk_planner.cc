#include "simulator/world/walk_planner.h"

#include <opencv2/imgproc.hpp>
#include <queue>

namespace bellhop::sim {
namespace {

constexpr double kWalkCellSizeM = 0.05;

}  // namespace

double ComputeOutlineDistance(std::span<const Outline> outlines, cv::Point2d point) {
  double distance_m = INFINITY;
  for (const Outline& outline : outlines)
    distance_m = std::min(distance_m, -cv::pointPolygonTest(outline, point, /*measureDist=*/true));
  return distance_m;
}

WalkPlanner::WalkPlanner(const Building& building) : building_(building) {
  const cv::Point2d margin_m(kWallThicknessM, kWallThicknessM);
  cv::Rect2d bounds;
  for (const Room& room : building.rooms) bounds |= room.bounds;
  origin_ = bounds.tl() - margin_m;
  cv::Mat1b is_free(cv::Size(ToCell(bounds.br() + margin_m)), 1);
  for (const WallFace& wall : building.walls) {
    if (wall.bottom_m == 0) cv::line(is_free, ToCell(wall.start), ToCell(wall.end), 0);
  }
  cv::distanceTransform(is_free, wall_distance_m_, cv::DIST_L2, cv::DIST_MASK_5);
  wall_distance_m_ *= kWalkCellSizeM;
}

cv::Point WalkPlanner::ToCell(cv::Point2d point) const { return (point - origin_) / kWalkCellSizeM; }

cv::Point2d WalkPlanner::ToPoint(cv::Point cell) const { return origin_ + kWalkCellSizeM * cv::Point2d(cell); }

std::vector<cv::Point2d> WalkPlanner::PlanRoute(cv::Point2d start, cv::Point2d goal,
                                                const WalkObstacles& obstacles) const {
  constexpr double kMinWallDistanceM = kPersonRadiusM - 0.01;
  constexpr float kSqueezeCostFactor = 8;
  constexpr float kHeuristicWeight = 1.3F;  // Trades a slightly longer route for a much smaller search.
  const double min_robot_distance_m = std::min(kRobotClearanceM, ComputeOutlineDistance(obstacles.robots, start));

  // The factor on the cost of entering each cell. 0 marks a blocked cell.
  cv::Mat1b cost_factors = (wall_distance_m_ >= kMinWallDistanceM) & 1;
  const cv::Rect grid({}, cost_factors.size());
  const auto update_cells = [&](const cv::Rect2d& area, double margin_m, const auto& update_cell) {
    const cv::Point2d margin(margin_m, margin_m);
    const cv::Rect cells = cv::Rect(ToCell(area.tl() - margin), ToCell(area.br() + margin) + cv::Point(1, 1)) & grid;
    for (int y = cells.y; y < cells.br().y; ++y) {
      for (int x = cells.x; x < cells.br().x; ++x) {
        if (cost_factors(y, x) != 0) update_cell(ToPoint({x, y}), cost_factors(y, x));
      }
    }
  };
  for (const cv::Point2d& person : obstacles.people) {
    update_cells({person, person}, 2 * kPersonRadiusM, [&](cv::Point2d point, uchar& factor) {
      if (cv::norm(point - person) < 2 * kPersonRadiusM) factor = kSqueezeCostFactor;
    });
  }
  for (int door_index = 0; door_index < std::ssize(building_.doors); ++door_index) {
    if (door_index != obstacles.open_door_index)
      update_cells(building_.GetDoorwayBounds(door_index), 0, [](cv::Point2d /*point*/, uchar& factor) { factor = 0; });
  }
  for (const Outline& robot : obstacles.robots) {
    const auto [west, east] = std::ranges::minmax(robot, {}, &cv::Point2f::x);
    const auto [south, north] = std::ranges::minmax(robot, {}, &cv::Point2f::y);
    update_cells({cv::Point2d(west.x, south.y), cv::Point2d(east.x, north.y)}, kRobotClearanceM,
                 [&](cv::Point2d point, uchar& factor) {
                   if (ComputeOutlineDistance({&robot, 1}, point) < min_robot_distance_m) factor = 0;
                 });
  }

  const cv::Point start_cell = ToCell(start);
  const cv::Point goal_cell = ToCell(goal);
  if (cost_factors(goal_cell) == 0) return {};
  cv::Mat1f costs(grid.size(), INFINITY);
  cv::Mat_<cv::Point> parents(grid.size());
  cv::Mat1b is_closed(grid.size(), 0);
  using Entry = std::tuple<float, int, int>;  // The estimated total cost, x and y.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier;
  costs(start_cell) = 0;
  for (frontier.emplace(0, start_cell.x, start_cell.y); !frontier.empty() && is_closed(goal_cell) == 0;) {
    const cv::Point cell(std::get<1>(frontier.top()), std::get<2>(frontier.top()));
    frontier.pop();
    if (std::exchange(is_closed(cell), 1) != 0) continue;
    for (const cv::Point offset : {cv::Point(1, 0), {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}}) {
      const cv::Point next = cell + offset;
      if (!grid.contains(next) || cost_factors(next) == 0 || is_closed(next) != 0) continue;
      const float cost = costs(cell) + cost_factors(next) * cv::norm(offset);
      if (cost >= costs(next)) continue;
      costs(next) = cost;
      parents(next) = cell;
      frontier.emplace(cost + kHeuristicWeight * cv::norm(goal_cell - next), next.x, next.y);
    }
  }
  if (is_closed(goal_cell) == 0) return {};
  std::vector<cv::Point2d> route = {ToPoint(goal_cell)};
  for (cv::Point cell = goal_cell; cell != start_cell; cell = parents(cell)) route.push_back(ToPoint(cell));
  return route;
}

}  // namespace bellhop::sim
