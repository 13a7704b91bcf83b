#pragma once

#include "server/inference/network.h"
#include "server/panel/reading.h"

namespace bellhop::panel {

// Runs the network of models/training/layout_network.py on all of `readings`, which are in an image of `image_size`.
// Sets each one's context_probabilities, plate_index, and kind, plate, emergency and lit probabilities.
void RunLayoutNetwork(const Network& layout, const Vocabulary& vocabulary, cv::Size image_size,
                      std::vector<ButtonReading>& readings);

// Gives each reading its most probable label in context. A clearly legible name is never replaced.
void DecodeLayoutLabels(const Vocabulary& vocabulary, std::vector<ButtonReading>& readings);

// Gives each button whose own label is not a name the label of its plate. For the methods that label each box alone.
void CopyPlateLabels(std::vector<ButtonReading>& readings);

// Sets each confidence to the layout network's probability that the box is a button with that label, so that it means
// the same whichever method chose the label.
void CalibrateConfidences(const Vocabulary& vocabulary, std::vector<ButtonReading>& readings);

}  // namespace bellhop::panel
