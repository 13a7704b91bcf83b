#include "server/panel/pressability.h"

#include "common/util/labels.h"
#include "common/util/statistics.h"

namespace bellhop::panel {
namespace {

bool IsVetoedAsEmergency(const ButtonReading& reading, const Vocabulary& vocabulary,
                         const PressabilityOptions& options) {
  if (reading.emergency_probability > options.max_emergency_context_probability) return true;
  // A blurred arrow looks like a bell, but no hall station has a pair of alarm buttons.
  if (reading.panel_kind == v1::PANEL_KIND_HALL_CALL && !reading.any_direction &&
      GetArrowProbability(reading, vocabulary) > options.min_paired_arrow_probability)
    return false;
  double label_probability = 0;
  for (const std::string_view label : kEmergencyLabels)
    label_probability += reading.label_probabilities[vocabulary.GetIndex(label)];
  return label_probability > options.max_emergency_label_probability ||
         Logistic(reading.details[kEmergencyLogit]) > options.max_emergency_appearance_probability;
}

v1::Refusal ClassifyKindRefusal(const ButtonReading& reading, v1::PanelKind requested_kind) {
  const v1::PanelKind kind = reading.panel_kind;
  if (kind == v1::PANEL_KIND_NOT_LIFT) return v1::REFUSAL_NOT_LIFT;
  if (kind == v1::PANEL_KIND_DESTINATION_KEYPAD && !reading.confirmed) return v1::REFUSAL_UNCONFIRMED_KEYPAD;
  const bool selects_floor = kind == v1::PANEL_KIND_DESTINATION_KEYPAD && requested_kind == v1::PANEL_KIND_CAR;
  const bool is_requested = requested_kind == v1::PANEL_KIND_UNSPECIFIED || requested_kind == kind || selects_floor;
  return is_requested ? v1::REFUSAL_UNSPECIFIED : v1::REFUSAL_OTHER_PANEL_KIND;
}

// Returns the refusal that follows from `reading` alone, or REFUSAL_UNSPECIFIED if there is none.
v1::Refusal ClassifyRefusal(const ButtonReading& reading, const Vocabulary& vocabulary, const ImageContext& image,
                            const PressabilityOptions& options) {
  const Box& box = reading.box;
  if (!image.is_upright) return v1::REFUSAL_ORIENTATION;
  if (IsEmergency(reading.label)) return v1::REFUSAL_EMERGENCY;
  if (reading.is_plate) return v1::REFUSAL_PLATE;
  if (const v1::Refusal refusal = ClassifyKindRefusal(reading, image.requested_kind)) return refusal;
  if (!IsNamed(reading.label)) return v1::REFUSAL_UNNAMED;
  // A cut at the side may hide a digit. One at the top or the bottom only makes the label less legible.
  if (std::min(box.x, image.size.width - box.x - box.width) < 0 ||
      std::min(box.y, image.size.height - box.y - box.height) < -options.max_vertical_cut * box.height)
    return v1::REFUSAL_CUT_OFF;
  if (box.short_side() < options.min_side_px) return v1::REFUSAL_TOO_SMALL;
  if (reading.confirmed) return v1::REFUSAL_UNSPECIFIED;
  if (IsVetoedAsEmergency(reading, vocabulary, options)) return v1::REFUSAL_POSSIBLE_EMERGENCY;
  if (reading.confidence >= options.min_confidence) return v1::REFUSAL_UNSPECIFIED;
  if (box.short_side() < options.min_legible_side_px) return v1::REFUSAL_TOO_SMALL;
  return reading.contrast < options.min_contrast ? v1::REFUSAL_BLURRED : v1::REFUSAL_AMBIGUOUS;
}

v1::LabelSource ClassifyLabelSource(const ButtonReading& reading) {
  constexpr double kMinReadProbability = 0.5;
  if (reading.confirmed) return v1::LABEL_SOURCE_CONFIRMED;
  if (!IsNamed(reading.label)) return v1::LABEL_SOURCE_UNSPECIFIED;
  return reading.read_probability > kMinReadProbability ? v1::LABEL_SOURCE_READ : v1::LABEL_SOURCE_INFERRED;
}

// Returns whether too many `readings` have the label of `reading`. On twin panels two buttons may have one floor label,
// but then each must be legible without context. Three never do.
bool HasExcessDuplicates(const ButtonReading& reading, const std::vector<ButtonReading>& readings,
                         const PressabilityOptions& options) {
  const auto is_duplicate = [&](const ButtonReading& other) {
    return &other != &reading && other.label == reading.label && !other.is_plate &&
           other.confidence > reading.confidence - options.duplicate_confidence_margin;
  };
  const int max_duplicate_count = reading.read_probability < options.min_duplicate_probability ? 0 : 1;
  return std::ranges::count_if(readings, is_duplicate) > max_duplicate_count;
}

}  // namespace

std::vector<v1::Button> ClassifyPressability(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary,
                                             const ImageContext& image, const PressabilityOptions& options) {
  constexpr double kMinLampMargin = 0.3;  // `lit` is unset if lit_probability is within this of 0.5.
  std::vector<v1::Button> buttons;
  for (const ButtonReading& reading : readings) {
    v1::Button& button = buttons.emplace_back();
    reading.box.CopyTo(button.mutable_box());
    button.mutable_press_pixel()->set_x(reading.press_pixel.x);
    button.mutable_press_pixel()->set_y(reading.press_pixel.y);
    button.set_label(reading.label);
    button.set_confidence(reading.confidence);
    button.set_label_source(ClassifyLabelSource(reading));
    button.set_panel_kind(reading.panel_kind);
    button.set_any_direction(reading.any_direction);
    button.set_lamp_change(reading.lamp_change);
    if (reading.grid_index >= 0) button.set_grid(reading.grid_index);
    if (!reading.is_plate && std::abs(reading.lit_probability - 0.5) > kMinLampMargin)
      button.set_lit(reading.lit_probability > 0.5);
    button.set_refusal(ClassifyRefusal(reading, vocabulary, image, options));
    if (button.refusal() == v1::REFUSAL_UNSPECIFIED && IsFloor(reading.label) && !reading.confirmed &&
        HasExcessDuplicates(reading, readings, options)) {
      button.set_refusal(v1::REFUSAL_AMBIGUOUS);
    }
    button.set_pressable(button.refusal() == v1::REFUSAL_UNSPECIFIED);
  }
  return buttons;
}

v1::Button SelectButton(const std::vector<v1::Button>& buttons, std::string_view requested_label) {
  const auto get_priority = [](const v1::Button& button) {
    return std::tuple(button.pressable(), button.refusal() != v1::REFUSAL_PLATE, button.confidence());
  };
  const std::vector<std::string> labels = ListSynonyms(requested_label);
  for (const std::string& label : labels) {
    const v1::Button* best = nullptr;
    for (const v1::Button& button : buttons) {
      const bool matches = button.label() == label || (button.any_direction() && (label == "up" || label == "down"));
      if (matches && (best == nullptr || get_priority(button) > get_priority(*best))) best = &button;
    }
    if (best == nullptr) continue;
    v1::Button selected = *best;
    selected.set_label(label);
    return selected;
  }
  v1::Button missing;
  missing.set_label(labels[0]);
  missing.set_refusal(IsEmergency(labels[0]) ? v1::REFUSAL_EMERGENCY : v1::REFUSAL_NOT_FOUND);
  return missing;
}

}  // namespace bellhop::panel
