#include "server/panel/panel_kind.h"

#include <opencv2/core.hpp>

#include "common/util/labels.h"

namespace bellhop::panel {
namespace {

struct PanelKindOptions {
  double max_link_distance = 4;  // Between neighbors of one panel, in box sizes.
  double min_label_confidence = 0.5;
  double min_door_confidence = 0.9;  // The reader takes a telephone's * and # for door symbols, with less confidence.
  int min_telephone_relation_count = 2;
  double max_key_row_distance = 2.8;  // In box sizes. Three steps down one column are longer.
  int max_telephone_reading = 19;     // The letters on a key may be read as a leading 1.
  double max_other_device_probability = 0.4;
  double lone_symbol_confidence_scale = 0.7;
};
constexpr PanelKindOptions kKind;

using ButtonGroup = std::vector<ButtonReading*>;

const ButtonReading* FindLabel(const ButtonGroup& group, std::string_view label) {
  const auto found = std::ranges::find_if(group, [&](const ButtonReading* reading) {
    return reading->label == label && !reading->is_plate &&
           std::max<double>(reading->confidence, reading->read_probability) > kKind.min_label_confidence;
  });
  return found == group.end() ? nullptr : *found;
}

bool HasDoorButton(const ButtonGroup& group) {
  return std::ranges::any_of(group, [](const ButtonReading* reading) {
    return (reading->label == "open" || reading->label == "close") && reading->confidence > kKind.min_door_confidence;
  });
}

// Returns whether the digits run from the top down in rows of three. Floors usually run from the bottom up.
bool HasTelephoneLayout(const ButtonGroup& group) {
  int downward_count = 0;
  int upward_count = 0;
  for (int digit = 1; digit < kKind.max_telephone_reading; ++digit) {
    const ButtonReading* key = FindLabel(group, std::to_string(digit));
    const ButtonReading* next = FindLabel(group, std::to_string(digit == 8 ? 0 : digit + 3));
    if (key == nullptr || next == nullptr) continue;
    const cv::Point2d offset = GetRelativeOffset(key->box, next->box);
    if (offset.y > std::abs(offset.x) && offset.y < kKind.max_key_row_distance) ++downward_count;
    if (offset.y < 0 && digit != 8) ++upward_count;
  }
  return downward_count >= kKind.min_telephone_relation_count && downward_count > upward_count;
}

std::vector<ButtonGroup> GroupByDistance(std::vector<ButtonReading>& readings) {
  if (readings.empty()) return {};
  std::vector<int> group_indices;
  const int group_count = cv::partition(readings, group_indices, [](const ButtonReading& a, const ButtonReading& b) {
    return cv::norm(GetRelativeOffset(a.box, b.box)) < kKind.max_link_distance;
  });
  std::vector<ButtonGroup> groups(group_count);
  for (size_t i = 0; i < readings.size(); ++i) groups[group_indices[i]].push_back(&readings[i]);
  return groups;
}

v1::PanelKind ClassifyGroup(const ButtonGroup& group) {
  constexpr float kMinWeight = 0.01F;  // Of a box that the detector did not find.
  KindProbabilities sums{};
  for (const ButtonReading* reading : group) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += (reading->score + kMinWeight) * reading->kind_probabilities[i];
  }
  const auto [car, hall, destination, not_lift] = sums;
  const bool is_confirmed = std::ranges::any_of(group, &ButtonReading::confirmed);
  if (!HasDoorButton(group) && HasTelephoneLayout(group))
    return is_confirmed || destination > not_lift ? v1::PANEL_KIND_DESTINATION_KEYPAD : v1::PANEL_KIND_NOT_LIFT;
  if (!is_confirmed && not_lift > kKind.max_other_device_probability * (car + hall + destination + not_lift))
    return v1::PANEL_KIND_NOT_LIFT;
  return hall > car + destination ? v1::PANEL_KIND_HALL_CALL : v1::PANEL_KIND_CAR;
}

}  // namespace

v1::PanelKind ClassifyPanelKinds(std::vector<ButtonReading>& readings) {
  std::tuple<bool, double, v1::PanelKind> best{false, -1, v1::PANEL_KIND_UNSPECIFIED};
  for (const ButtonGroup& group : GroupByDistance(readings)) {
    const v1::PanelKind kind = ClassifyGroup(group);
    // Some hall stations have a strip of floor lamps, which makes them look like car panels.
    const bool may_hold_hall_buttons = kind == v1::PANEL_KIND_CAR && !HasDoorButton(group);
    double named_weight = 0;
    for (ButtonReading* reading : group) {
      reading->panel_kind = may_hold_hall_buttons && IsHallDirection(reading->label) ? v1::PANEL_KIND_HALL_CALL : kind;
      if (IsNamed(reading->label)) named_weight += reading->confidence;
    }
    // One symbol alone is as likely to be a handle or an ornament in a room.
    for (ButtonReading* reading : group) {
      const bool is_door = reading->label == "open" || reading->label == "close";
      if (is_door && !reading->confirmed && named_weight <= reading->confidence)
        reading->confidence *= kKind.lone_symbol_confidence_scale;
    }
    const bool is_lift = kind == v1::PANEL_KIND_CAR || kind == v1::PANEL_KIND_HALL_CALL;
    best = std::max(best, std::tuple(is_lift && named_weight > kKind.min_label_confidence, named_weight, kind));
  }
  return std::get<v1::PanelKind>(best);
}

}  // namespace bellhop::panel
