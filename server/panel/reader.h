#pragma once

#include "server/inference/network.h"
#include "server/panel/reading.h"

namespace bellhop::panel {

// Fills `crop`, which is square, with `box` of `pixels` enlarged by `margin_scale`. The box's center is in the image.
void ExtractCrop(const cv::Mat& pixels, const Box& box, double margin_scale, cv::Mat crop);

// Returns one reading, with its most probable label, per element of `detections`, cropped from the full-resolution
// 8-bit BGR image `pixels`. `reader` is the network of models/training/train_reader.py, which replaces the binarization
// and LeNet-5 of Klingbeil et al. (section III-C).
std::vector<ButtonReading> ReadButtons(const Network& reader, const Vocabulary& vocabulary, const cv::Mat& pixels,
                                       const std::vector<Detection>& detections);

// Returns the index of the element of `readings` that covers `predicted_box`. Without one, reads that box, and appends
// it if the reader finds a named button there. Returns -1 if it does not.
int FindOrReadButton(const Network& reader, const Vocabulary& vocabulary, const cv::Mat& pixels,
                     const Box& predicted_box, std::vector<ButtonReading>& readings);

}  // namespace bellhop::panel
