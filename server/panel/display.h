#pragma once

#include "server/inference/network.h"
#include "server/panel/reading.h"

namespace bellhop::panel {

// Appends to `displays` those of the labeled `readings` that the detector took for buttons, and that are displays or
// lit arrows with no button near them, as hall lanterns are. Keeps `displays` in descending order of score.
void AddMisclassifiedDisplays(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary,
                              std::vector<Detection>& displays);

// Reads the best of `displays`, which are in descending order of score, in the 8-bit BGR image `pixels`. Returns those
// that show a legible floor or a lit arrow.
std::vector<v1::Display> ReadDisplays(const Network& reader, const Vocabulary& vocabulary, const cv::Mat& pixels,
                                      const std::vector<Detection>& displays);

// Returns the first of `displays` that shows a floor. Returns null if none does, or if two show different floors, as
// those of neighboring lifts do.
const v1::Display* SelectFloorDisplay(const std::vector<v1::Display>& displays);

}  // namespace bellhop::panel
