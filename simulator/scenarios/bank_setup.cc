#include "simulator/scenarios/bank_setup.h"

#include "common/geometry/angles.h"
#include "imaging/decode.h"

namespace bellhop::sim {
namespace {

// Adds the errors of a tape measure to true values.
class Surveyor {
 public:
  double MeasureLength(double length_m) { return length_m + SampleSymmetric(random_, kMaxLengthErrorM); }

  v1::Pose2 MeasurePose(cv::Point2d position, double yaw_rad) {
    v1::Pose2 pose;
    pose.set_x(MeasureLength(position.x));
    pose.set_y(MeasureLength(position.y));
    pose.set_yaw_rad(WrapAngle(yaw_rad + SampleSymmetric(random_, kMaxYawErrorRad)));
    return pose;
  }

 private:
  static constexpr double kMaxLengthErrorM = 0.03;
  static constexpr double kMaxYawErrorRad = ToRadians(1);

  std::mt19937 random_;
};

std::string GetCarName(int car_index) { return std::string(1, 'A' + car_index); }

// Returns the height of the center of the display of `mounted`.
double GetDisplayHeight(const MountedPanel& mounted) {
  return mounted.ProjectPixel(mounted.panel().display->center_x(), mounted.panel().display->center_y()).z();
}

v1::Car DescribeCar(const Site& site, int car_index, Surveyor& surveyor) {
  const Building& building = site.building();
  v1::Car car;
  car.set_name(GetCarName(car_index));
  car.set_width_m(building.dimensions.car_width_m);
  car.set_depth_m(building.dimensions.car_depth_m);
  car.set_has_network(site.options().cars_have_network);
  double lantern_height_m = 0;
  for (const MountedPanel& mounted : site.layout().panels) {
    if (mounted.wiring().car_index != car_index || !mounted.panel().display) continue;
    if (mounted.wiring().role == PanelRole::kHallLantern) {
      lantern_height_m = GetDisplayHeight(mounted);
    } else {
      car.set_display_height_m(surveyor.MeasureLength(GetDisplayHeight(mounted)));
    }
  }
  for (int level_index = 0; level_index < std::ssize(building.levels); ++level_index) {
    const LiftDoor& true_door = building.doors[building.GetDoorIndex(car_index, level_index)];
    v1::CarDoor& door = *car.add_doors();
    door.set_level(building.levels[level_index].name);
    door.set_side(true_door.side == DoorSide::kFront ? v1::DOOR_SIDE_FRONT : v1::DOOR_SIDE_REAR);
    *door.mutable_pose() = surveyor.MeasurePose(true_door.GetLobbyPoint(0), true_door.GetInwardYaw());
    door.set_width_m(building.dimensions.door_width_m);
    door.set_lantern_height_m(surveyor.MeasureLength(lantern_height_m));
  }
  return car;
}

void AddHallStations(const Site& site, const Level& level, Surveyor& surveyor, v1::Lift& bank) {
  for (const MountedPanel& mounted : site.layout().panels) {
    if (mounted.wiring().role != PanelRole::kHallStation || mounted.wiring().side != level.door_side) continue;
    const Eigen::Vector3d center = mounted.world_from_panel().translation();
    v1::HallStation& station = *bank.add_hall_stations();
    station.set_level(level.name);
    *station.mutable_pose() =
        surveyor.MeasurePose({center.x(), center.y()}, level.door_side == DoorSide::kFront ? 0 : kPi);
    station.set_height_m(surveyor.MeasureLength(center.z()));
  }
}

// Returns the panel of a car as confirmed on a frontal photo, with no lamp lit.
v1::Panel DescribeConfirmedPanel(const MountedPanel& mounted) {
  v1::Panel panel;
  panel.set_lift(GetCarName(mounted.wiring().car_index));
  panel.set_confirmed(true);
  for (const auto& [box, label, is_round] : mounted.panel().buttons) {
    v1::Button& button = *panel.add_buttons();
    box.CopyTo(button.mutable_box());
    button.mutable_press_pixel()->set_x(box.center_x());
    button.mutable_press_pixel()->set_y(box.center_y());
    button.set_label(label);
  }
  panel.mutable_image()->set_data(EncodeJpeg(mounted.DrawTexture({std::vector<bool>(mounted.button_count())})));
  return panel;
}

}  // namespace

absl::Status StoreBank(const Site& site, const Client& client, const std::string& map) {
  const bool is_hotel = site.layout().type == BuildingLayout::kHotel;
  Surveyor surveyor;
  v1::PutLiftRequest request;
  request.set_map(map);
  v1::Lift& bank = *request.mutable_lift();
  bank.set_name(kLiftName);
  for (const Level& level : site.building().levels) {
    v1::LiftStop& stop = *bank.add_stops();
    stop.set_level(level.name);
    if (!is_hotel) continue;
    stop.set_height_m(surveyor.MeasureLength(level.height_m));
    AddHallStations(site, level, surveyor, bank);
  }
  if (!is_hotel) {
    v1::Car& car = *bank.add_cars();
    car.set_name(kLiftName);
    car.set_has_network(site.options().cars_have_network);
  }
  for (int car_index = 0; is_hotel && car_index < site.building().car_count; ++car_index) {
    *bank.add_cars() = DescribeCar(site, car_index, surveyor);
    v1::PutPanelRequest panel_request;
    panel_request.set_map(map);
    *panel_request.mutable_panel() = DescribeConfirmedPanel(site.layout().panels[car_index]);
    RETURN_IF_ERROR(client.EditMap(&Client::Maps::PutPanel, panel_request).status());
  }
  return client.EditMap(&Client::Maps::PutLift, request).status();
}

}  // namespace bellhop::sim
