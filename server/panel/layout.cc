#include "server/panel/layout.h"

#include "common/util/labels.h"
#include "common/util/statistics.h"

namespace bellhop::panel {
namespace {

// The columns of the network's third output.
enum LayoutFlag { kPlateFlag, kEmergencyFlag, kLitFlag, kFirstKindFlag };

struct LayoutOptions {
  float min_plate_probability = 0.5F;
  float min_link_probability = 0.4F;
  float min_background_probability = 0.5F;
  float min_legible_button_score = 0.6F;      // A clearly legible box with this detector score is never background.
  double max_rival_distance_ratio = 1.18;     // To the distance of the button's own plate.
  double rival_plate_confidence_scale = 0.8;  // Makes the button ambiguous.
  float min_green_ring_fraction = 0.04F;
};
constexpr LayoutOptions kLayout;

// EN 81-70 gives the exit floor's button a green collar, which looks like a lamp.
bool HasGreenCollar(const ButtonReading& reading, const Vocabulary& vocabulary) {
  const std::string& label = vocabulary[ArgMax(reading.context_probabilities)];
  return reading.green_fraction > kLayout.min_green_ring_fraction &&
         (label == "G" || label == "GF" || label == "0" || label == "1" || label == "L" || label == "E" ||
          label == "EG");
}

// Returns whether another plate is about as near to `button` as the one from which it has its label. The network
// expects a plate on the left, as ADA 407.4.7.1 does, and nothing else then shows that this panel complies.
bool HasRivalPlate(const ButtonReading& button, const std::vector<ButtonReading>& readings) {
  if (button.plate_index < 0) return false;
  const auto get_distance = [&](const ButtonReading& plate) {
    return cv::norm(GetCenter(plate.box) - GetCenter(button.box));
  };
  return std::ranges::any_of(readings, [&](const ButtonReading& other) {
    return other.is_plate && &other != &button && &other != &readings[button.plate_index] &&
           get_distance(other) < kLayout.max_rival_distance_ratio * get_distance(readings[button.plate_index]);
  });
}

}  // namespace

void RunLayoutNetwork(const Network& layout, const Vocabulary& vocabulary, cv::Size image_size,
                      std::vector<ButtonReading>& readings) {
  if (readings.empty()) return;
  std::vector<float> boxes;
  std::vector<float> probabilities;
  std::vector<float> details;
  const auto append = [](std::vector<float>& row, const auto& values) {
    row.insert(row.end(), values.begin(), values.end());
  };
  for (const ButtonReading& reading : readings) {
    const Box& box = reading.box;
    append(boxes, std::array<double, 7>{box.center_x(), box.center_y(), box.width, box.height, reading.score,
                                        reading.keyhole_score, reading.display_score});
    append(boxes,
           std::array{box.x, box.y, image_size.width - box.x - box.width, image_size.height - box.y - box.height});
    append(probabilities, reading.label_probabilities);
    append(details, reading.details);
  }
  const int count = std::ssize(readings);
  const std::vector<cv::Mat1f> outputs = layout.Run({{boxes.data(), {count, std::ssize(boxes) / count}},
                                                     {probabilities.data(), {count, vocabulary.size()}},
                                                     {details.data(), {count, kDetailCount}}});
  const cv::Mat1f& flags = outputs[2];
  for (int i = 0; i < count; ++i) {
    ButtonReading& reading = readings[i];
    reading.context_probabilities = outputs[0].row(i);
    const std::vector<float> links = outputs[1].row(i);
    const int plate_index = ArgMax(links);
    reading.plate_index = links[plate_index] > kLayout.min_link_probability ? plate_index : -1;
    reading.plate_probability = flags(i, kPlateFlag);
    reading.is_plate = reading.plate_probability > kLayout.min_plate_probability;
    reading.emergency_probability =
        std::max(flags(i, kEmergencyFlag), links[plate_index] * flags(plate_index, kEmergencyFlag));
    reading.lit_probability = HasGreenCollar(reading, vocabulary) ? 0 : flags(i, kLitFlag);
    std::copy_n(&flags(i, kFirstKindFlag), kPanelKinds.size(), reading.kind_probabilities.begin());
  }
}

void DecodeLayoutLabels(const Vocabulary& vocabulary, std::vector<ButtonReading>& readings) {
  const int background_index = vocabulary.GetIndex(kBackgroundLabel);
  for (ButtonReading& reading : readings) {
    const std::string& own_label = vocabulary[ArgMax(reading.label_probabilities)];
    const bool is_legible = IsClearlyLegible(reading) && IsNamed(own_label) && reading.plate_index < 0;
    std::vector<float> probabilities = reading.context_probabilities;
    if (probabilities[background_index] > kLayout.min_background_probability &&
        !(is_legible && reading.score > kLayout.min_legible_button_score)) {
      reading.label = kBackgroundLabel;
      continue;
    }
    probabilities[background_index] = 0;
    reading.label = is_legible ? own_label : vocabulary[ArgMax(probabilities)];
  }
}

void CopyPlateLabels(std::vector<ButtonReading>& readings) {
  for (ButtonReading& reading : readings) {
    if (reading.plate_index >= 0 && !IsNamed(reading.label)) reading.label = readings[reading.plate_index].label;
  }
}

void CalibrateConfidences(const Vocabulary& vocabulary, std::vector<ButtonReading>& readings) {
  for (ButtonReading& reading : readings) {
    const int label_index = vocabulary.GetIndex(reading.label);
    const ButtonReading& plate = reading.plate_index >= 0 ? readings[reading.plate_index] : reading;
    reading.read_probability =
        std::max(reading.label_probabilities[label_index], plate.label_probabilities[label_index]);
    reading.confidence =
        reading.context_probabilities[label_index] * (reading.is_plate ? 1 : 1 - reading.plate_probability);
    if (HasRivalPlate(reading, readings)) reading.confidence *= kLayout.rival_plate_confidence_scale;
  }
}

}  // namespace bellhop::panel
