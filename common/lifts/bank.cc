#include "common/lifts/bank.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/geometry/angles.h"
#include "common/lifts/level_heights.h"
#include "common/util/labels.h"

namespace bellhop {
namespace {

template <typename Range, typename Projection>
auto FindByKey(const Range& elements, std::string_view key, Projection get_key) {
  const auto found = std::ranges::find(elements, key, get_key);
  return found != elements.end() ? &*found : nullptr;
}

std::set<std::string> ListConfirmedLabels(std::span<const v1::Panel> panels, const std::string& car_name) {
  std::set<std::string> labels;
  for (const v1::Panel& panel : panels) {
    if (!panel.confirmed() || panel.lift() != car_name) continue;
    for (const v1::Button& button : panel.buttons()) {
      if (IsFloor(button.label()) && button.refusal() != v1::REFUSAL_PLATE) labels.insert(button.label());
    }
  }
  return labels;
}

std::string DescribeLength(const char* name, bool is_set, double value_m) {
  return is_set ? absl::StrCat(", ", name, " ", value_m, " m") : "";
}

std::string DescribeFloorPose(const v1::Pose2& pose) {
  return absl::StrFormat(" at %.2f %.2f %.1f deg", pose.x(), pose.y(), ToDegrees(pose.yaw_rad()));
}

std::string DescribeCar(const v1::Car& car) {
  std::string text = absl::StrCat("car ", car.name(), " (", car.has_network() ? "online" : "offline",
                                  DescribeLength("width", car.has_width_m(), car.width_m()),
                                  DescribeLength("depth", car.has_depth_m(), car.depth_m()),
                                  DescribeLength("display", car.has_display_height_m(), car.display_height_m()),
                                  car.levels().empty() ? "" : ", serves " + absl::StrJoin(car.levels(), " "), ")");
  for (const v1::CarDoor& door : car.doors()) {
    absl::StrAppend(&text, ", ", door.side() == v1::DOOR_SIDE_REAR ? "rear " : "", "door on ", door.level(),
                    door.has_pose() ? DescribeFloorPose(door.pose()) : "",
                    DescribeLength("width", door.has_width_m(), door.width_m()),
                    DescribeLength("lantern", door.has_lantern_height_m(), door.lantern_height_m()));
  }
  return text;
}

}  // namespace

const v1::LiftStop* FindStop(const v1::Lift& bank, std::string_view level) {
  return FindByKey(bank.stops(), level, &v1::LiftStop::level);
}

const v1::Car* FindCar(const v1::Lift& bank, std::string_view car_name) {
  return FindByKey(bank.cars(), car_name, &v1::Car::name);
}

const v1::CarDoor* FindCarDoor(const v1::Car& car, std::string_view level) {
  return FindByKey(car.doors(), level, &v1::CarDoor::level);
}

bool ServesLevel(const v1::Lift& bank, const v1::Car& car, std::string_view level) {
  if (!car.levels().empty()) return std::ranges::count(car.levels(), level) > 0;
  return bank.stops().empty() || FindStop(bank, level) != nullptr;
}

v1::Lift SelectBank(std::span<const v1::Lift> banks, const std::string& lift_name) {
  v1::Lift selected;
  selected.set_name(lift_name);
  const auto owner = std::ranges::find_if(banks, [&](const v1::Lift& bank) { return FindCar(bank, lift_name); });
  const v1::Lift* named = FindByKey(banks, lift_name, &v1::Lift::name);
  if (owner != banks.end() && &*owner != named) {
    selected = *owner;
    selected.clear_cars();
    *selected.add_cars() = *FindCar(*owner, lift_name);
  } else if (named != nullptr) {
    selected = *named;
  }
  if (selected.cars().empty()) selected.add_cars()->set_name(lift_name);
  return selected;
}

v1::Lift ResolveBank(std::span<const v1::Lift> banks, std::span<const v1::Panel> panels, const std::string& lift_name) {
  v1::Lift bank = SelectBank(banks, lift_name);
  for (v1::Car& car : *bank.mutable_cars()) {
    const std::set<std::string> labels = ListConfirmedLabels(panels, car.name());
    car.mutable_confirmed_labels()->Assign(labels.begin(), labels.end());
  }
  bank.clear_rises();
  const std::vector<v1::LevelHeight> heights = EstimateLevelHeights(banks);
  bank.mutable_heights()->Assign(heights.begin(), heights.end());
  return bank;
}

std::string DescribeBank(const v1::Lift& bank) {
  std::string text = bank.name() + ":";
  for (const v1::LiftStop& stop : bank.stops()) {
    absl::StrAppend(&text, " ", stop.level(), "=", stop.button(),
                    stop.has_height_m() ? absl::StrCat(" (", stop.height_m(), " m)") : "");
  }
  for (const v1::Car& car : bank.cars()) absl::StrAppend(&text, "; ", DescribeCar(car));
  for (const v1::HallStation& station : bank.hall_stations()) {
    absl::StrAppend(&text, "; hall station on ", station.level(), DescribeFloorPose(station.pose()),
                    DescribeLength("height", station.has_height_m(), station.height_m()));
  }
  return text;
}

}  // namespace bellhop
