// The data that the stages of the panel pipeline exchange.
#pragma once

#include <algorithm>
#include <array>
#include <opencv2/core/types.hpp>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bellhop/v1/panel.pb.h"
#include "common/geometry/box.h"

namespace bellhop::panel {

// The reader's classes that name no function.
inline constexpr std::string_view kBlankLabel = "";
inline constexpr std::string_view kBackgroundLabel = "none";
inline constexpr std::string_view kKeyholeLabel = "key";
inline constexpr std::string_view kOtherLabel = "other";
// The layout network's class for a hall station's only button, if it has no arrow.
inline constexpr std::string_view kEitherDirectionLabel = "either";

// A box with a shorter side is discarded.
inline constexpr double kMinBoxSidePx = 4;

// The panel kinds, in the order of the networks' outputs.
inline constexpr std::array kPanelKinds = {v1::PANEL_KIND_CAR, v1::PANEL_KIND_HALL_CALL,
                                           v1::PANEL_KIND_DESTINATION_KEYPAD, v1::PANEL_KIND_NOT_LIFT};
using KindProbabilities = std::array<float, kPanelKinds.size()>;

// The layout of the reader's second output, as in models/training/reader_head.py. The press point's offsets are from
// the box center, in box sizes.
enum Detail {
  kPressOffsetX,
  kPressOffsetY,
  kLitLogit,
  kPlateLogit,
  kEmergencyLogit,
  kDisplayLogit,
  kFirstDirectionLogit,        // No arrow, up, down.
  kFirstOrientationLogit = 9,  // 0 to 3 clockwise quarter turns, then the same of the mirrored image.
  kDetailCount = 26,
};

// The reader's classes, in the order of its outputs.
class Vocabulary {
 public:
  // `labels` must include kOtherLabel.
  explicit Vocabulary(std::vector<std::string> labels) : labels_(std::move(labels)) {
    for (int i = 0; i < size(); ++i) index_by_label_[labels_[i]] = i;
  }

  int size() const { return static_cast<int>(labels_.size()); }
  const std::string& operator[](int index) const { return labels_[index]; }

  // Returns the index of `label`, or that of kOtherLabel if it is not a class.
  int GetIndex(std::string_view label) const {
    const auto entry = index_by_label_.find(label);
    return entry != index_by_label_.end() ? entry->second : index_by_label_.at(kOtherLabel);
  }

 private:
  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, int> index_by_label_;
};

struct Detection {
  Box box;          // In image pixels.
  float score = 0;  // The detector's probability; 0 for a box predicted by a grid or a stored panel.
  float keyhole_score = 0;
  float display_score = 0;
};

// The estimated state of one button.
struct ButtonReading : Detection {
  // From this button's crop alone.
  std::vector<float> label_probabilities;  // By Vocabulary index.
  cv::Point2d press_pixel;
  std::array<float, kDetailCount> details{};
  float contrast = 0;        // The standard deviation of the crop's center, in gray levels.
  float green_fraction = 0;  // Of the crop's pixels.

  // From the layout network, whichever method decodes the labels.
  std::vector<float> context_probabilities;  // By Vocabulary index. A blank button has those of its plate.
  KindProbabilities kind_probabilities{};
  float plate_probability = 0;      // That it is a label plate, separate from its button.
  float emergency_probability = 0;  // From the color, symbol and position of the button or its plate.
  float lit_probability = 0;
  int plate_index = -1;  // Of the reading from which it has its label, or -1. Valid until readings are removed.

  // Updated by the stages after the reader.
  std::string label;
  double confidence = 0;       // The probability of `label`.
  float read_probability = 0;  // The reader's for `label`, from the button's crop or its plate's.
  v1::PanelKind panel_kind = v1::PANEL_KIND_UNSPECIFIED;
  v1::LampChange lamp_change = v1::LAMP_CHANGE_UNSPECIFIED;
  int grid_index = -1;     // -1 if it is in no grid.
  bool confirmed = false;  // The label comes from a stored panel that an operator confirmed.
  bool is_plate = false;
  bool any_direction = false;  // It is a hall station's only button.
};

// Returns whether the reader is so confident, from the crop alone, that context must not replace the label.
inline bool IsClearlyLegible(const ButtonReading& reading) {
  constexpr double kMinProbability = 0.93;
  return std::ranges::max(reading.label_probabilities) > kMinProbability;
}

// Returns the probability of the label `index` from the crop or from its context, whichever is higher.
inline float GetLabelSupport(const ButtonReading& reading, int index) {
  return std::max(reading.label_probabilities[index], reading.context_probabilities[index]);
}

// Returns the probability of "up" or "down", from the crop alone.
inline float GetArrowProbability(const ButtonReading& reading, const Vocabulary& vocabulary) {
  return reading.label_probabilities[vocabulary.GetIndex("up")] +
         reading.label_probabilities[vocabulary.GetIndex("down")];
}

inline bool IsHallDirection(std::string_view label) {
  return label == "up" || label == "down" || label == kEitherDirectionLabel;
}

inline cv::Point2d GetCenter(const Box& box) { return {box.center_x(), box.center_y()}; }

// Returns the center of `to` relative to that of `from`, in their mean width and height.
inline cv::Point2d GetRelativeOffset(const Box& from, const Box& to) {
  return {2 * (to.center_x() - from.center_x()) / (from.width + to.width),
          2 * (to.center_y() - from.center_y()) / (from.height + to.height)};
}

}  // namespace bellhop::panel
