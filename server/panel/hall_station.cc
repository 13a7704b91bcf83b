#include "server/panel/hall_station.h"

#include "common/util/labels.h"

namespace bellhop::panel {
namespace {

struct HallOptions {
  float min_score = 0.3F;
  float min_blank_score = 0.55F;  // Without an arrow, only the detector says that it is a button.
  size_t max_box_count = 6;
  double min_other_label_confidence = 0.8;  // At which a floor or door button rules out a hall station.
  // Of a pair, in box sizes.
  double max_horizontal_offset = 0.6;
  double max_vertical_offset = 4.5;
  double max_size_ratio = 1.7;
  double max_plate_distance = 1.7;
  double max_single_plate_distance = 1.3;  // A pair of buttons lies farther apart.
  float min_arrow_probability = 0.5F;
  float min_blank_probability = 0.4F;
  float max_conflict_probability = 0.3F;  // Of either arrow, on the button of an arrow's plate.
  double arrangement_confidence = 0.95;
  double min_partner_margin = 2.5;  // The image must extend this many box heights toward an absent hall button.
  double max_partner_distance = 6;
};
constexpr HallOptions kHall;

class HallStation {
 public:
  HallStation(const Vocabulary& vocabulary, std::vector<ButtonReading*> buttons)
      : vocabulary_(vocabulary), buttons_(std::move(buttons)) {
    std::ranges::sort(buttons_, {}, [](const ButtonReading* button) { return button->box.center_y(); });
  }

  // An arrow beside a box without one may be that button's plate: above it, below it or to its left.
  void AssignArrowPlates() {
    const auto has_arrow = [&](const ButtonReading* box) {
      return GetArrowProbability(*box, vocabulary_) > kHall.max_conflict_probability;
    };
    if (2 * std::ranges::count_if(buttons_, has_arrow) != std::ssize(buttons_)) return;
    for (size_t i = 0; i + 1 < buttons_.size(); i += 2) {
      ButtonReading* plate = buttons_[i];
      ButtonReading* button = buttons_[i + 1];
      if (!has_arrow(plate)) std::swap(plate, button);
      const double max_distance = buttons_.size() == 2 ? kHall.max_single_plate_distance : kHall.max_plate_distance;
      if (has_arrow(button) || !IsHallDirection(plate->label) ||
          cv::norm(GetRelativeOffset(plate->box, button->box)) > max_distance)
        continue;
      plate->is_plate = true;
      if (button->label == kKeyholeLabel && button->score < kHall.min_blank_score) continue;
      button->label = plate->label;
      button->confidence = plate->confidence;
      button->read_probability = plate->read_probability;
      button->press_pixel = GetCenter(button->box);
    }
    std::erase_if(buttons_, [](const ButtonReading* button) { return button->is_plate; });
  }

  void LabelByPosition() {
    if (buttons_.size() == 1 && !IsEmergency(buttons_[0]->label) && buttons_[0]->plate_index < 0 &&
        IsBlank(*buttons_[0]) && buttons_[0]->score >= kHall.min_blank_score)
      SetLabel(*buttons_[0], kEitherDirectionLabel);
    if (buttons_.size() == 2 && IsPair(*buttons_[0], *buttons_[1])) {
      SetLabel(*buttons_[0], "up");
      SetLabel(*buttons_[1], "down");
    }
  }

 private:
  float GetProbability(const ButtonReading& button, std::string_view label) const {
    return button.label_probabilities[vocabulary_.GetIndex(label)];
  }

  bool IsBlank(const ButtonReading& button) const {
    return GetProbability(button, kBlankLabel) >= kHall.min_blank_probability;
  }

  bool IsPair(const ButtonReading& upper, const ButtonReading& lower) const {
    const cv::Point2d offset = GetRelativeOffset(upper.box, lower.box);
    if (std::abs(offset.x) > kHall.max_horizontal_offset || offset.y > kHall.max_vertical_offset ||
        std::abs(std::log(upper.box.area() / lower.box.area())) > 2 * std::log(kHall.max_size_ratio))
      return false;
    const auto has_conflict = [&](const ButtonReading& button, std::string_view opposite) {
      return GetProbability(button, opposite) > kHall.min_arrow_probability;
    };
    if (has_conflict(upper, "down") || has_conflict(lower, "up")) return false;
    return GetProbability(upper, "up") + GetProbability(lower, "down") > kHall.min_arrow_probability ||
           std::min(upper.score, lower.score) >= kHall.min_blank_score;
  }

  void SetLabel(ButtonReading& button, std::string_view label) const {
    button.confidence = std::max(button.label == label ? button.confidence : 0, kHall.arrangement_confidence);
    if (button.label != label) button.read_probability = GetProbability(button, label);
    button.label = label;
    // The arrangement explains a blank button's position, so only its color and symbol can still veto it.
    if (IsBlank(button)) button.emergency_probability = 0;
  }

  const Vocabulary& vocabulary_;
  std::vector<ButtonReading*> buttons_;  // From the top down.
};

}  // namespace

void LabelHallStation(const Vocabulary& vocabulary, std::vector<ButtonReading>& readings) {
  std::vector<ButtonReading*> buttons;
  for (ButtonReading& reading : readings) {
    const bool is_other_name = IsNamed(reading.label) && !IsHallDirection(reading.label);
    if (is_other_name && reading.confidence > kHall.min_other_label_confidence) {
      if (!IsEmergency(reading.label)) return;
    } else if (reading.score >= kHall.min_score && !reading.is_plate && reading.details[kDisplayLogit] < 0 &&
               !(reading.label == kKeyholeLabel && reading.confidence > kHall.min_other_label_confidence)) {
      buttons.push_back(&reading);
    }
  }
  if (buttons.size() > kHall.max_box_count) return;
  HallStation station(vocabulary, std::move(buttons));
  station.AssignArrowPlates();
  station.LabelByPosition();
}

void MarkSingleHallButton(cv::Size image_size, std::vector<ButtonReading>& readings) {
  for (ButtonReading& reading : readings) {
    const Box& box = reading.box;
    const bool has_partner = std::ranges::any_of(readings, [&](const ButtonReading& other) {
      const bool is_other_button = &other != &reading && !other.is_plate && !IsEmergency(other.label);
      return is_other_button && cv::norm(GetRelativeOffset(box, other.box)) < kHall.max_partner_distance;
    });
    const double margin_px = reading.label == "up" ? image_size.height - box.y - box.height : box.y;
    reading.any_direction =
        reading.panel_kind == v1::PANEL_KIND_HALL_CALL && IsHallDirection(reading.label) && !reading.is_plate &&
        !has_partner && (reading.label == kEitherDirectionLabel || margin_px > kHall.min_partner_margin * box.height);
    if (reading.label == kEitherDirectionLabel) reading.label = reading.any_direction ? "up" : kBlankLabel;
  }
}

}  // namespace bellhop::panel
