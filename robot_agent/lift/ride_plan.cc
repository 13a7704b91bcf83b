#include "robot_agent/lift/ride_plan.h"

#include "common/lifts/bank.h"
#include "common/util/labels.h"

namespace bellhop::agent {
namespace {

// Returns a number that increases with the height of `level`, if one is known.
std::optional<int> FindStopIndex(const v1::Lift& bank, const std::string& level) {
  if (bank.stops().empty()) return ParseFloorNumber(NormalizeLabel(level));
  const auto stop = std::ranges::find(bank.stops(), level, &v1::LiftStop::level);
  return stop != bank.stops().end() ? std::optional<int>(stop - bank.stops().begin()) : std::nullopt;
}

// Returns the levels of `car` from the bottom up. Of a bank without stops, only the ride's own levels are known.
std::vector<std::string> ListKnownLevels(const v1::Lift& bank, const v1::Car& car, const std::string& origin,
                                         const std::string& destination) {
  std::vector<std::string> levels;
  for (const v1::LiftStop& stop : bank.stops()) {
    if (ServesLevel(bank, car, stop.level())) levels.push_back(stop.level());
  }
  if (!bank.stops().empty()) return levels;
  if (origin.empty() || origin == destination) return {destination};
  if (FindTravelDirection(bank, origin, destination) == v1::TRAVEL_DIRECTION_DOWN) return {destination, origin};
  return {origin, destination};
}

}  // namespace

absl::StatusOr<std::string> FindButtonLabel(const v1::Lift& bank, const std::string& level) {
  constexpr size_t kMaxInferredLabelLength = 3;
  const v1::LiftStop* stop = FindStop(bank, level);
  if (stop == nullptr && !bank.stops().empty()) return NotFound("the lift does not serve level '", level, "'");
  std::string label = stop != nullptr ? stop->button() : NormalizeLabel(level);
  if (!IsFloor(label) || (stop == nullptr && label.size() > kMaxInferredLabelLength))
    return NotFound("no button is known for level '", level, "'; name it with `bellhop lift stops`");
  return label;
}

v1::TravelDirection FindTravelDirection(const v1::Lift& bank, const std::string& origin,
                                        const std::string& destination) {
  const std::optional<int> origin_index = FindStopIndex(bank, origin);
  const std::optional<int> destination_index = FindStopIndex(bank, destination);
  if (!origin_index || !destination_index) return v1::TRAVEL_DIRECTION_UNSPECIFIED;
  return *destination_index < *origin_index ? v1::TRAVEL_DIRECTION_DOWN : v1::TRAVEL_DIRECTION_UP;
}

absl::Status CheckCarServesRide(const v1::Lift& bank, const v1::Car& car, const std::string& origin,
                                const std::string& destination) {
  ASSIGN_OR_RETURN(const std::string label, FindButtonLabel(bank, destination));
  for (const std::string& level : {origin, destination}) {
    if (!level.empty() && !ServesLevel(bank, car, level))
      return NotFound("car '", car.name(), "' does not serve level '", level, "'");
  }
  const std::vector<std::string> synonyms = ListSynonyms(label);
  const auto& labels = car.confirmed_labels();
  if (!labels.empty() && std::ranges::find_first_of(labels, synonyms) == labels.end())
    return NotFound("the confirmed panel of car '", car.name(), "' has no button '", label, "' for level '",
                    destination, "'");
  return absl::OkStatus();
}

absl::Status CheckCarHasPerception(const v1::Car& car, const absl::Status& replica_status) {
  if (car.has_network() || replica_status.ok()) return absl::OkStatus();
  return FailedPrecondition("car '", car.name(), "' is not known to have a network, and ", replica_status.message());
}

v1::DoorSide GetDoorSide(const v1::Car& car, const std::string& level) {
  const v1::CarDoor* door = FindCarDoor(car, level);
  return door != nullptr && door->side() == v1::DOOR_SIDE_REAR ? v1::DOOR_SIDE_REAR : v1::DOOR_SIDE_FRONT;
}

floor::FloorEstimator CreateFloorEstimator(const v1::Lift& bank, const v1::Car& car, const std::string& origin,
                                           const std::string& destination) {
  std::vector<floor::Level> levels;
  for (const std::string& name : ListKnownLevels(bank, car, origin, destination)) {
    floor::Level& level = levels.emplace_back();
    level.name = name;
    level.button_label = FindButtonLabel(bank, name).value_or("");
    const auto height = std::ranges::find(bank.heights(), name, &v1::LevelHeight::level);
    if (height == bank.heights().end()) continue;
    level.datum_level = height->datum_level();
    level.height_m = height->height_m();
    level.height_stddev_m = height->sigma_m();
  }
  floor::FloorEstimatorOptions options;
  options.has_unlisted_levels = bank.stops().empty();
  return {std::move(levels), origin, options};
}

std::vector<std::string> ListFallbackLevels(const v1::Lift& bank, const v1::Car& car, const std::string& origin,
                                            const std::string& destination) {
  std::vector<std::string> levels = ListKnownLevels(bank, car, origin, destination);
  std::erase_if(levels, [&](const std::string& level) {
    return level == destination || !CheckCarServesRide(bank, car, "", level).ok();
  });
  const int destination_index = FindStopIndex(bank, destination).value_or(0);
  std::ranges::stable_sort(levels, {}, [&](const std::string& level) {
    return level == origin ? 0 : std::abs(FindStopIndex(bank, level).value_or(0) - destination_index);
  });
  return levels;
}

}  // namespace bellhop::agent
