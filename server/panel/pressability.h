// Decides which buttons are safe to press.
#pragma once

#include "bellhop/v1/panel.pb.h"
#include "server/panel/reading.h"

namespace bellhop::panel {

// For how the probabilities were chosen, see docs/benchmarks.md.
struct PressabilityOptions {
  double min_confidence = 0.93;
  // The emergency veto. Each limit applies alone, whatever the confidence.
  double max_emergency_label_probability = 0.3;       // Symbol: the reader's, summed over the emergency labels.
  double max_emergency_appearance_probability = 0.4;  // Color and symbol: the reader's.
  double max_emergency_context_probability = 0.025;   // With the position: the layout network's.
  double min_paired_arrow_probability = 0.5;  // At which only the last limit applies to one of a hall station's pair.
  double max_vertical_cut = 0.15;             // The fraction of a box's height that may lie outside the image.
  double min_side_px = 7;

  // Another button with the same label is a duplicate unless its confidence is lower by this much.
  double duplicate_confidence_margin = 0.3;
  double min_duplicate_probability = 0.8;  // The reader's probability at which a button may have one duplicate.

  // These select the refusal of a button whose confidence is too low.
  double min_legible_side_px = 20;
  double min_contrast = 8;  // Gray levels.
};

// What applies to all buttons of one image.
struct ImageContext {
  cv::Size size;           // In pixels.
  bool is_upright = true;  // False if the lettering is mirrored or turned.
  v1::PanelKind requested_kind = v1::PANEL_KIND_UNSPECIFIED;
};

// Returns one button per element of `readings`, in order, each either pressable or with its refusal.
std::vector<v1::Button> ClassifyPressability(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary,
                                             const ImageContext& image, const PressabilityOptions& options = {});

// Returns the best of `buttons` for `requested_label` or a synonym. A button with any_direction answers both up and
// down. If there is none, returns a button with only a label and a refusal.
v1::Button SelectButton(const std::vector<v1::Button>& buttons, std::string_view requested_label);

}  // namespace bellhop::panel
