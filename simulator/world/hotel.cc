#include "simulator/world/hotel.h"

#include "simulator/panels/panel_generator.h"

namespace bellhop::sim {
namespace {

constexpr int kHotelCarCount = 3;
constexpr double kCarGapM = 0.4;  // Between the side walls of adjacent cars.
constexpr double kLobbyDepthM = 4;
constexpr double kLobbyEndMarginM = 0.6;  // From the last car to the lobby's end wall.
constexpr double kCorridorWidthM = 1.5;   // A corridor leaves each end of a lobby, along its far wall.
constexpr double kCorridorLengthM = 1.5;
constexpr double kDoorHeightM = 2.1;
constexpr double kAboveDoorHeightM = 2.25;  // Of the center of a display or lantern.

std::vector<Level> GenerateHotelLevels(std::mt19937& random) {
  enum TextureIndex { kGuestA, kGuestB, kReception, kBasement };
  constexpr int kTopFloorNumber = 15;
  constexpr Interval kBasementSpacingM{2.9, 3.8};
  constexpr Interval kReceptionSpacingM{4, 5};
  constexpr Interval kGuestSpacingM{2.9, 3.3};
  constexpr Interval kServiceVoidM{0.5, 1.2};  // Added above some guest levels.
  constexpr double kServiceVoidProbability = 0.2;
  std::vector<Level> levels = {{"B2", 0, kBasement, DoorSide::kRear}};
  const auto add_level = [&](const std::string& name, double spacing_m, int texture_index) {
    levels.push_back({name, levels.back().height_m + spacing_m, texture_index});
  };
  add_level("B1", SampleUniform(random, kBasementSpacingM), kBasement);
  add_level("1", SampleUniform(random, kBasementSpacingM), kReception);
  const double guest_spacing_m = SampleUniform(random, kGuestSpacingM);
  for (int number = 2; number <= kTopFloorNumber; ++number) {
    if (number == 13) continue;
    double spacing_m = number == 2 ? SampleUniform(random, kReceptionSpacingM) : guest_spacing_m;
    if (number > 2 && SampleBernoulli(random, kServiceVoidProbability))
      spacing_m += SampleUniform(random, kServiceVoidM);
    add_level(std::to_string(number), spacing_m, random() % 2 == 0 ? kGuestA : kGuestB);
  }
  return levels;
}

// Adds the walls and doors of the west half of the floor plan, or, for DoorSide::kRear, those of its mirror image.
class HalfPlanBuilder {
 public:
  HalfPlanBuilder(Building& building, DoorSide side, std::mt19937& random)
      : building_(building), side_(side), random_(random) {}

  void AddLobby(const cv::Rect2d& bounds, const cv::Scalar& color) {
    const auto [west, south] = bounds.tl();
    const auto [east, north] = bounds.br();
    const double corridor_x_m = west + kCorridorWidthM;
    const double end_y_m = north + kCorridorLengthM;
    const std::vector<cv::Point2d> corners = {{east, south},         {corridor_x_m, south}, {corridor_x_m, -end_y_m},
                                              {west, -end_y_m},      {west, end_y_m},       {corridor_x_m, end_y_m},
                                              {corridor_x_m, north}, {east, north}};
    for (size_t i = 1; i < corners.size(); ++i) AddWall(corners[i - 1], corners[i], color, /*has_posters=*/true);
    double y_m = north;
    for (int car_index = building_.car_count - 1; car_index >= 0; --car_index) {
      const auto [south_jamb_m, north_jamb_m] = GetJambs(car_index);
      AddWall({east, y_m}, {east, north_jamb_m}, color);
      AddTransom({east, north_jamb_m}, {east, south_jamb_m}, color);
      y_m = south_jamb_m;
    }
    AddWall({east, y_m}, {east, south}, color);
    const cv::Point2d entrance(west + kCorridorWidthM / 2, end_y_m - kCorridorLengthM / 3);
    building_.lobby_entrances.push_back({Mirror(entrance), Mirror({entrance.x, -entrance.y})});
  }

  void AddCarDoor(int car_index, const cv::Scalar& color) {
    const cv::Rect2d& car = building_.car(car_index).bounds;
    const auto [south_jamb_m, north_jamb_m] = GetJambs(car_index);
    AddWall({car.x, car.y}, {car.x, south_jamb_m}, color);
    AddTransom({car.x, south_jamb_m}, {car.x, north_jamb_m}, color);
    AddWall({car.x, north_jamb_m}, {car.x, car.br().y}, color);
    AddWall({car.x - kWallThicknessM, north_jamb_m}, {car.x, north_jamb_m}, color);
    AddWall({car.x, south_jamb_m}, {car.x - kWallThicknessM, south_jamb_m}, color);
    building_.doors.push_back({car_index, side_, Mirror({kLiftDoorXM, car.y + car.height / 2})});
  }

  // For kRear, this adds the south wall, and for kFront the north wall.
  void AddCarSideWall(int car_index, const cv::Scalar& color) {
    const cv::Rect2d& car = building_.car(car_index).bounds;
    const cv::Point2d along(car.width, 0);
    const cv::Point2d start = side_ == DoorSide::kFront ? car.br() - along : car.tl() + along;
    building_.walls.push_back({start,
                               start + GetInwardSign(side_) * along,
                               {GenerateWallTexture(car.width, color, /*has_posters=*/false, random_)}});
  }

  cv::Point2d Mirror(cv::Point2d point) const {
    const cv::Rect2d& car = building_.car().bounds;
    return {side_ == DoorSide::kFront ? point.x : car.x + car.br().x - point.x, point.y};
  }

 private:
  Interval GetJambs(int car_index) const {
    const cv::Rect2d& car = building_.car(car_index).bounds;
    const double center_m = car.y + car.height / 2;
    return {center_m - building_.door_half_width_m(), center_m + building_.door_half_width_m()};
  }

  void AddWall(cv::Point2d start, cv::Point2d end, const cv::Scalar& color, bool has_posters = false) {
    constexpr double kMinLengthM = 0.01;  // A shorter wall lies beside a door that is as wide as its car.
    if (cv::norm(end - start) < kMinLengthM) return;
    if (side_ == DoorSide::kRear) std::swap(start, end);
    WallFace& wall = building_.walls.emplace_back(Mirror(start), Mirror(end));
    const bool varies_by_level = has_posters && side_ == DoorSide::kFront;
    for (int i = 0; i < (varies_by_level ? kLobbyTextureCount : 1); ++i)
      wall.textures.push_back(GenerateWallTexture(cv::norm(end - start), color, has_posters, random_));
  }

  void AddTransom(cv::Point2d start, cv::Point2d end, const cv::Scalar& color) {
    if (side_ == DoorSide::kRear) std::swap(start, end);
    building_.walls.push_back({Mirror(start), Mirror(end), {cv::Mat(1, 1, CV_8UC3, color)}, kDoorHeightM});
  }

  Building& building_;
  DoorSide side_;
  std::mt19937& random_;
};

Building GenerateHotelBuilding(const LiftDimensions& dimensions, std::mt19937& random) {
  const double pitch_m = dimensions.car_width_m + kCarGapM;
  const double half_width_m = kHotelCarCount * pitch_m / 2 + kLobbyEndMarginM;
  const double car_x_m = kLiftDoorXM + kWallThicknessM / 2;
  const cv::Rect2d lobby(car_x_m - kWallThicknessM - kLobbyDepthM, -half_width_m, kLobbyDepthM, 2 * half_width_m);
  const cv::Rect2d front_room(lobby.x, lobby.y - kCorridorLengthM, lobby.width, lobby.height + 2 * kCorridorLengthM);
  const cv::Point2d rear_offset_m(kLobbyDepthM + dimensions.car_depth_m + 2 * kWallThicknessM, 0);
  Building building{.dimensions = dimensions,
                    .rooms = {{"lobby", front_room}, {"lobby", front_room + rear_offset_m}},
                    .car_count = kHotelCarCount,
                    .levels = GenerateHotelLevels(random),
                    .main_level_index = 2};
  for (int car_index = 0; car_index < kHotelCarCount; ++car_index) {
    const double south_m = (car_index - kHotelCarCount / 2.0) * pitch_m + kCarGapM / 2;
    building.rooms.push_back({kCarRoomName, {car_x_m, south_m, dimensions.car_depth_m, dimensions.car_width_m}});
  }
  const cv::Scalar car_color = cv::Scalar::all(SampleUniform(random, 120, 190));
  for (const DoorSide side : {DoorSide::kFront, DoorSide::kRear}) {
    HalfPlanBuilder builder(building, side, random);
    builder.AddLobby(lobby, SampleColor(random, 150, 245));
    for (int car_index = 0; car_index < kHotelCarCount; ++car_index) {
      builder.AddCarDoor(car_index, car_color);
      builder.AddCarSideWall(car_index, car_color);
    }
  }
  return building;
}

// Returns, for each car, whether it has some feature. At least one has it, and at least one does not.
std::array<bool, kHotelCarCount> SampleCarFeatures(std::mt19937& random) {
  std::array<bool, kHotelCarCount> features = {true, false, random() % 2 == 0};
  std::rotate(features.begin(), features.begin() + random() % kHotelCarCount, features.end());
  return features;
}

}  // namespace

SiteLayout GenerateHotel(uint32_t seed, const LiftDimensions& dimensions) {
  constexpr double kCarDisplayHeightM = 0.09;
  constexpr double kLanternSizeM = 0.1;          // Its arrow is 66 mm high; ADA 407.2.2.2 requires 64 mm.
  constexpr double kBesideDoorHeightM = 1.9;     // ADA 407.2.2.2 requires 1.83 m.
  constexpr double kBesideDoorDistanceM = 0.18;  // From the jamb to the lantern's center.
  std::mt19937 random(seed);
  SiteLayout layout{BuildingLayout::kHotel, GenerateHotelBuilding(dimensions, random)};
  Building& building = layout.building;
  std::vector<std::string> labels;
  labels.reserve(building.levels.size());
  for (const Level& level : building.levels) labels.push_back(level.name);
  Panel car_panel = GenerateCarPanel(random, labels);
  Panel hall_panel = GenerateHallPanel(random);
  Panel display = GenerateDisplayPanel(random, (kDisplayLabelAspect + kDisplayArrowAspect) * kCarDisplayHeightM,
                                       kCarDisplayHeightM);
  Panel lantern = GenerateDisplayPanel(random, kLanternSizeM, kLanternSizeM);
  ApplyRandomLighting(building, {&car_panel, &hall_panel, &display, &lantern}, random);

  const auto is_display_above_door = SampleCarFeatures(random);
  const auto is_lantern_above_door = SampleCarFeatures(random);
  for (int car_index = 0; car_index < kHotelCarCount; ++car_index) {
    Panel panel = car_panel;
    if (!is_display_above_door[car_index]) panel.AddDisplay(/*has_arrow=*/true);
    layout.panels.push_back(MountedPanel::MountInCar(std::move(panel), building, car_index, "", random));
  }
  for (const LiftDoor& door : building.doors) {
    const cv::Point2d right(0, -GetInwardSign(door.side));  // As seen from the lobby.
    const auto mount = [&](const Panel& panel, PanelRole role, cv::Point2d anchor, const Interval& height_m) {
      layout.panels.emplace_back(panel, PanelWiring{role, door.car_index, door.side}, anchor,
                                 role == PanelRole::kCarDisplay ? -right : right, height_m, "", random);
    };
    const cv::Point2d lobby_point = door.GetLobbyPoint(0);
    if (door.car_index > 0) {
      mount(hall_panel, PanelRole::kHallStation, lobby_point - cv::Point2d(0, (dimensions.car_width_m + kCarGapM) / 2),
            dimensions.button_height_m);
    }
    if (is_lantern_above_door[door.car_index]) {
      mount(lantern, PanelRole::kHallLantern, lobby_point, {kAboveDoorHeightM, kAboveDoorHeightM});
    } else {
      mount(lantern, PanelRole::kHallLantern,
            lobby_point + (building.door_half_width_m() + kBesideDoorDistanceM) * right,
            {kBesideDoorHeightM, kBesideDoorHeightM});
    }
    if (is_display_above_door[door.car_index]) {
      mount(display, PanelRole::kCarDisplay, door.GetLobbyPoint(-kWallThicknessM),
            {kAboveDoorHeightM, kAboveDoorHeightM});
    }
  }
  return layout;
}

}  // namespace bellhop::sim
