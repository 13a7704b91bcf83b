// Generates random lift panels. It shares no code or font with the renderer of the networks' training data.
#pragma once

#include <random>

#include "simulator/panels/panel.h"

namespace bellhop::sim {

// Samples a car panel: its floor numbering, button order, shapes, colors and font. Buttons are 19 to 36 mm wide.
// buttons[i] has the label floor_labels[i], lowest floor first; "open", "close" and "alarm" follow.
// If `floor_labels` is not empty, the panel has exactly those floors, in 2 to 4 columns.
Panel GenerateCarPanel(std::mt19937& random, std::vector<std::string> floor_labels = {});

// Samples a hall call panel, with the buttons "up" and "down", 25 to 40 mm wide.
Panel GenerateHallPanel(std::mt19937& random);

// Samples a steel plate that has no buttons, and a display of `width_m` by `height_m`.
Panel GenerateDisplayPanel(std::mt19937& random, double width_m, double height_m);

}  // namespace bellhop::sim
