#include "server/lifts/bank_validation.h"

#include <set>

#include "common/lifts/bank.h"
#include "common/util/labels.h"
#include "common/util/names.h"

namespace bellhop::lifts {
namespace {

constexpr int kMaxCarsPerBank = 16;
constexpr int kMaxHallStationsPerBank = 4 * kMaxButtons;

// The accepted values of a field. The bounds reject a length that was typed in centimeters or millimeters.
struct RangeM {
  double min_m;
  double max_m;
};
constexpr RangeM kCarSizeRange{0.5, 10};
constexpr RangeM kDoorWidthRange{0.5, 5};
constexpr RangeM kFixtureHeightRange{0.1, 5};
constexpr RangeM kLevelHeightRange{-10'000, 10'000};
constexpr RangeM kStopSpacingRange{0.1, 1000};
constexpr RangeM kCoordinateRange{-1e7, 1e7};

absl::Status CheckLength(std::string_view field, bool is_set, double value_m, RangeM range) {
  if (!is_set || (value_m >= range.min_m && value_m <= range.max_m)) return absl::OkStatus();
  return Invalid(field, ": is ", value_m, "; expected ", range.min_m, " to ", range.max_m, " m");
}

absl::Status CheckCount(std::string_view field, int count, int max_count) {
  return count <= max_count ? absl::OkStatus()
                            : Invalid(field, ": has ", count, " entries; expected at most ", max_count);
}

absl::Status CheckFloorPose(const std::string& field, const v1::Pose2& pose) {
  RETURN_IF_ERROR(CheckLength(field + ".x", true, pose.x(), kCoordinateRange));
  RETURN_IF_ERROR(CheckLength(field + ".y", true, pose.y(), kCoordinateRange));
  return std::isfinite(pose.yaw_rad()) ? absl::OkStatus()
                                       : Invalid(field, ".yaw_rad: is ", pose.yaw_rad(), "; expected a finite number");
}

absl::Status CheckIsStop(std::string_view field, const std::string& level, const v1::Lift& bank) {
  RETURN_IF_ERROR(CheckName(field, level));
  if (bank.stops().empty() || FindStop(bank, level) != nullptr) return absl::OkStatus();
  return Invalid(field, ": '", level, "' is not a stop of '", bank.name(), "'");
}

absl::Status NormalizeStops(v1::Lift& bank) {
  RETURN_IF_ERROR(CheckCount("lift.stops", bank.stops_size(), kMaxButtons));
  std::set<std::string> levels;
  std::set<std::string> button_labels;
  const v1::LiftStop* lower_stop = nullptr;  // The last one with a height.
  for (v1::LiftStop& stop : *bank.mutable_stops()) {
    RETURN_IF_ERROR(CheckName("lift.stops.level", stop.level()));
    RETURN_IF_ERROR(CheckOptionalName("lift.stops.button", stop.button()));
    stop.set_button(NormalizeLabel(stop.button().empty() ? stop.level() : stop.button()));
    if (!IsFloor(stop.button()))
      return Invalid("lift.stops.button: '", stop.button(), "' is not a floor label, such as 3, B1 or G");
    if (!levels.insert(stop.level()).second || !button_labels.insert(stop.button()).second)
      return Invalid("lift.stops: the level '", stop.level(), "' or its button '", stop.button(),
                     "' is duplicated; expected each once");
    if (!stop.has_height_m()) continue;
    RETURN_IF_ERROR(CheckLength("lift.stops.height_m", true, stop.height_m(), kLevelHeightRange));
    if (lower_stop != nullptr) {
      RETURN_IF_ERROR(CheckLength(absl::StrCat("lift.stops.height_m: the height of '", stop.level(), "' above '",
                                               lower_stop->level(), "', which is listed below it"),
                                  true, stop.height_m() - lower_stop->height_m(), kStopSpacingRange));
    }
    lower_stop = &stop;
  }
  return absl::OkStatus();
}

absl::Status ValidateDoor(const v1::CarDoor& door, const v1::Car& car, const v1::Lift& bank) {
  RETURN_IF_ERROR(CheckIsStop("doors.level", door.level(), bank));
  if (!ServesLevel(bank, car, door.level()))
    return Invalid("doors.level: '", door.level(), "' is not one of the car's levels");
  if (FindCarDoor(car, door.level()) != &door)
    return Invalid("doors.level: '", door.level(), "' is duplicated; expected each once");
  if (!v1::DoorSide_IsValid(door.side()))
    return Invalid("doors.side: is ", static_cast<int>(door.side()), "; expected DOOR_SIDE_FRONT or DOOR_SIDE_REAR");
  RETURN_IF_ERROR(CheckFloorPose("doors.pose", door.pose()));
  RETURN_IF_ERROR(CheckLength("doors.width_m", door.has_width_m(), door.width_m(), kDoorWidthRange));
  return CheckLength("doors.lantern_height_m", door.has_lantern_height_m(), door.lantern_height_m(),
                     kFixtureHeightRange);
}

absl::Status ValidateCar(const v1::Car& car, const v1::Lift& bank) {
  if (FindCar(bank, car.name()) != &car) return Invalid("name: is duplicated; expected each car once");
  if (car.name() == bank.name() && bank.cars_size() > 1)
    return Invalid("name: equals the bank's, which has several cars; expected another name");
  RETURN_IF_ERROR(CheckLength("width_m", car.has_width_m(), car.width_m(), kCarSizeRange));
  RETURN_IF_ERROR(CheckLength("depth_m", car.has_depth_m(), car.depth_m(), kCarSizeRange));
  RETURN_IF_ERROR(
      CheckLength("display_height_m", car.has_display_height_m(), car.display_height_m(), kFixtureHeightRange));
  RETURN_IF_ERROR(CheckCount("levels", car.levels_size(), kMaxButtons));
  for (const std::string& level : car.levels()) RETURN_IF_ERROR(CheckIsStop("levels", level, bank));
  RETURN_IF_ERROR(CheckCount("doors", car.doors_size(), kMaxButtons));
  for (const v1::CarDoor& door : car.doors()) RETURN_IF_ERROR(ValidateDoor(door, car, bank));
  return absl::OkStatus();
}

// A robot could not tell such doors apart, and would take the lease of the wrong car.
absl::Status CheckDoorsAreApart(const v1::Car& a, const v1::Car& b) {
  constexpr double kMinDoorDistanceM = 0.7;
  for (const v1::CarDoor& door : a.doors()) {
    const v1::CarDoor* other = FindCarDoor(b, door.level());
    if (other == nullptr || !door.has_pose() || !other->has_pose()) continue;
    const double distance_m = std::hypot(door.pose().x() - other->pose().x(), door.pose().y() - other->pose().y());
    if (distance_m < kMinDoorDistanceM) {
      return Invalid("lift.cars: on level '", door.level(), "', the doors of '", a.name(), "' and '", b.name(),
                     "' are ", std::round(100 * distance_m) / 100, " m apart; expected at least ", kMinDoorDistanceM);
    }
  }
  return absl::OkStatus();
}

absl::Status NormalizeCars(v1::Lift& bank) {
  RETURN_IF_ERROR(CheckCount("lift.cars", bank.cars_size(), kMaxCarsPerBank));
  for (int i = 0; i < bank.cars_size(); ++i) {
    v1::Car& car = *bank.mutable_cars(i);
    car.clear_confirmed_labels();
    RETURN_IF_ERROR(CheckName("lift.cars.name", car.name()));
    RETURN_IF_ERROR(PrefixError("lift.cars: '" + car.name() + "'", ValidateCar(car, bank)));
    for (int j = 0; j < i; ++j) RETURN_IF_ERROR(CheckDoorsAreApart(bank.cars(j), car));
  }
  v1::Car implicit_car;
  implicit_car.set_name(bank.name());
  if (bank.cars_size() == 1 && bank.cars(0).SerializeAsString() == implicit_car.SerializeAsString()) bank.clear_cars();
  return absl::OkStatus();
}

std::set<std::string> ListLiftNames(const v1::Lift& bank) {
  std::set<std::string> names = {bank.name()};
  for (const v1::Car& car : bank.cars()) names.insert(car.name());
  return names;
}

}  // namespace

absl::StatusOr<v1::Lift> NormalizeBank(v1::Lift bank) {
  RETURN_IF_ERROR(CheckName("lift.name", bank.name()));
  bank.clear_heights();
  RETURN_IF_ERROR(NormalizeStops(bank));
  RETURN_IF_ERROR(NormalizeCars(bank));
  RETURN_IF_ERROR(CheckCount("lift.hall_stations", bank.hall_stations_size(), kMaxHallStationsPerBank));
  for (const v1::HallStation& station : bank.hall_stations()) {
    RETURN_IF_ERROR(CheckIsStop("lift.hall_stations.level", station.level(), bank));
    if (!station.has_pose()) return Invalid("lift.hall_stations.pose: is not set");
    RETURN_IF_ERROR(CheckFloorPose("lift.hall_stations.pose", station.pose()));
    RETURN_IF_ERROR(
        CheckLength("lift.hall_stations.height_m", station.has_height_m(), station.height_m(), kFixtureHeightRange));
  }
  RETURN_IF_ERROR(CheckCount("lift.rises", bank.rises_size(), kMaxRisesPerBank));
  for (const v1::RiseMeasurement& rise : bank.rises()) RETURN_IF_ERROR(ValidateRise(rise, /*bank=*/{}));
  return bank;
}

absl::Status ValidateRise(const v1::RiseMeasurement& rise, const v1::Lift& bank) {
  constexpr RangeM kSigmaRange{0, 2};
  RETURN_IF_ERROR(CheckIsStop("rises.from_level", rise.from_level(), bank));
  RETURN_IF_ERROR(CheckIsStop("rises.to_level", rise.to_level(), bank));
  if (rise.from_level() == rise.to_level()) return Invalid("rises.to_level: equals from_level");
  RETURN_IF_ERROR(CheckLength("rises.sigma_m", rise.has_sigma_m(), rise.sigma_m(), kSigmaRange));
  const auto find_stop = [&](const std::string& level) {
    return std::ranges::find(bank.stops(), level, &v1::LiftStop::level);
  };
  const bool is_down =
      bank.stops().empty() ? rise.rise_m() < 0 : find_stop(rise.to_level()) < find_stop(rise.from_level());
  return CheckLength(is_down ? "rises.rise_m, negated for a ride down" : "rises.rise_m", true,
                     is_down ? -rise.rise_m() : rise.rise_m(), kStopSpacingRange);
}

absl::Status CheckNamesAreUnique(const v1::Lift& bank, std::span<const v1::Lift> stored_banks) {
  if (!IsConfiguredBank(bank)) return absl::OkStatus();
  const std::set<std::string> names = ListLiftNames(bank);
  for (const v1::Lift& other : stored_banks) {
    if (other.name() == bank.name() || !IsConfiguredBank(other)) continue;
    for (const std::string& name : ListLiftNames(other)) {
      if (!names.contains(name)) continue;
      return FailedPrecondition("lift: '", name, "' is already ",
                                name == other.name() ? "a bank" : "a car of '" + other.name() + "'",
                                "; use another name, or delete that one first");
    }
  }
  return absl::OkStatus();
}

}  // namespace bellhop::lifts
