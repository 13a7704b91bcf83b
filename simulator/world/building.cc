#include "simulator/world/building.h"

#include <opencv2/imgproc.hpp>

namespace bellhop::sim {
namespace {

constexpr double kWallPixelsPerMeter = 110;

// Fills `region` with random polygons inside a dark border.
void DrawPoster(cv::Mat region, std::mt19937& random) {
  constexpr int kPolygonCount = 9;
  region.setTo(SampleColor(random, 30, 250));
  for (int i = 0; i < kPolygonCount; ++i) {
    std::vector<cv::Point> corners(3 + random() % 2);
    for (cv::Point& corner : corners)
      corner = {static_cast<int>(random() % region.cols), static_cast<int>(random() % region.rows)};
    cv::fillPoly(region, corners, SampleColor(random, 0, 255), cv::LINE_AA);
  }
  cv::rectangle(region, cv::Rect({}, region.size()), cv::Scalar::all(30), 4);
}

}  // namespace

cv::Rect2d Building::GetDoorwayBounds(int door_index) const {
  const cv::Point2d half_size_m(kWallThicknessM / 2, door_half_width_m());
  return {doors[door_index].center - half_size_m, doors[door_index].center + half_size_m};
}

const Room* Building::FindRoom(cv::Point2d point) const {
  const cv::Point2d margin_m(kWallThicknessM / 2, kWallThicknessM / 2);
  const auto room = std::find_if(rooms.rbegin(), rooms.rend(), [&](const Room& candidate) {
    return cv::Rect2d(candidate.bounds.tl() - margin_m, candidate.bounds.br() + margin_m).contains(point);
  });
  return room != rooms.rend() ? &*room : nullptr;
}

std::optional<int> Building::FindCar(cv::Point2d point) const {
  const Room* room = FindRoom(point);
  return room != nullptr && room >= &car() ? std::optional<int>(room - &car()) : std::nullopt;
}

cv::Scalar SampleColor(std::mt19937& random, double min, double max) {
  return {SampleUniform(random, min, max), SampleUniform(random, min, max), SampleUniform(random, min, max)};
}

cv::Mat GenerateWallTexture(double length_m, const cv::Scalar& color, bool has_posters, std::mt19937& random) {
  constexpr double kBaseboardHeightM = 0.12;
  constexpr Interval kFirstPosterOffsetM{0.1, 0.3};
  constexpr Interval kPosterWidthM{0.45, 0.9};
  constexpr Interval kPosterHeightM{0.5, 0.9};
  constexpr Interval kPosterCeilingGapM{0.6, 1.1};
  constexpr Interval kPosterSpacingM{0.15, 0.45};
  constexpr double kMinPosterSpaceM = 0.5;
  constexpr double kEndMarginM = 0.05;
  const auto to_pixels = [](double meters) { return cvRound(meters * kWallPixelsPerMeter); };
  cv::Mat texture(to_pixels(kCeilingHeightM), to_pixels(length_m), CV_8UC3, color);
  texture.rowRange(texture.rows - to_pixels(kBaseboardHeightM), texture.rows).setTo(color * 0.4);
  for (double left_m = SampleUniform(random, kFirstPosterOffsetM);
       has_posters && left_m + kMinPosterSpaceM < length_m;) {
    const double width_m = std::min(SampleUniform(random, kPosterWidthM), length_m - left_m - kEndMarginM);
    const double top_m = SampleUniform(random, kPosterCeilingGapM);
    const double height_m = SampleUniform(random, kPosterHeightM);
    DrawPoster(texture(cv::Rect(to_pixels(left_m), to_pixels(top_m), to_pixels(width_m), to_pixels(height_m))), random);
    left_m += width_m + SampleUniform(random, kPosterSpacingM);
  }
  return texture;
}

Building GenerateBuilding(BuildingLayout layout, const LiftDimensions& dimensions, std::mt19937& random) {
  const cv::Rect2d car_bounds(4.2, -dimensions.car_width_m / 2, dimensions.car_depth_m, dimensions.car_width_m);
  Building building{.dimensions = dimensions,
                    .rooms = {{"office", {-8.4, -2, 4, 4}},
                              {"kitchen", {-4.2, -2, 4, 4}},
                              {"lobby", {0, -2, 4, 4}},
                              {kCarRoomName, car_bounds}},
                    .doors = {{0, DoorSide::kFront, {kLiftDoorXM, 0}}},
                    .levels = {{"G"}}};
  const double jamb_y_m = building.door_half_width_m();
  if (layout == BuildingLayout::kOpenHall) building.rooms[0] = {"hall", {-24.4, -8, 20, 16}};
  for (const Room& room : building.rooms) {
    const bool is_car = &room == &building.car();
    const bool varies_by_level = layout == BuildingLayout::kMultiLevel && &room == &building.rooms[kLobbyRoomIndex];
    const cv::Scalar color = is_car ? cv::Scalar::all(SampleUniform(random, 120, 190)) : SampleColor(random, 150, 245);
    const auto add_wall = [&](cv::Point2d start, cv::Point2d end, bool has_posters) {
      if (cv::norm(end - start) * kWallPixelsPerMeter < 1) return;  // The door is as wide as the car.
      WallFace& wall = building.walls.emplace_back(start, end);
      const int texture_count = varies_by_level && has_posters ? kLobbyTextureCount : 1;
      for (int i = 0; i < texture_count; ++i)
        wall.textures.push_back(GenerateWallTexture(cv::norm(end - start), color, has_posters, random));
    };
    const auto add_end_wall = [&](double x, double start_y, double end_y, bool has_doorway) {
      const bool has_posters = x < kLiftDoorXM - kWallThicknessM;  // Keeps posters clear of the hall call panel.
      if (!has_doorway) return add_wall({x, start_y}, {x, end_y}, has_posters);
      add_wall({x, start_y}, {x, std::copysign(jamb_y_m, start_y)}, has_posters);
      add_wall({x, std::copysign(jamb_y_m, end_y)}, {x, end_y}, has_posters);
    };
    const auto [west, south] = room.bounds.tl();
    const auto [east, north] = room.bounds.br();
    add_wall({west, north}, {east, north}, !is_car);
    add_wall({east, south}, {west, south}, !is_car);
    add_end_wall(west, south, north, &room != &building.rooms.front());
    add_end_wall(east, north, south, !is_car);
    if (is_car) continue;
    // The jambs of the east doorway.
    add_wall({east, jamb_y_m}, {east + kWallThicknessM, jamb_y_m}, false);
    add_wall({east + kWallThicknessM, -jamb_y_m}, {east, -jamb_y_m}, false);
  }
  return building;
}

std::vector<Level> GenerateLevels(const std::vector<std::string>& names, std::mt19937& random) {
  constexpr Interval kLevelSpacingM{3, 4};
  std::vector<Level> levels;
  levels.reserve(names.size());
  for (int i = 0; i < std::ssize(names); ++i) {
    levels.push_back({.name = names[i],
                      .height_m = i == 0 ? 0 : levels.back().height_m + SampleUniform(random, kLevelSpacingM),
                      .texture_index = i % 2 == 0 ? 0 : 1 + i / 2 % (kLobbyTextureCount - 1)});
  }
  return levels;
}

}  // namespace bellhop::sim
