#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/geometry/box.h"

namespace bellhop::sim {

// The width of a display's floor label and of its arrow, relative to the display's height.
inline constexpr double kDisplayLabelAspect = 1.2;
inline constexpr double kDisplayArrowAspect = 0.7;

// The texture and ground truth of a simulated lift panel. Boxes are in pixels of `image`.
struct Panel {
  struct Button {
    Box box;  // The moving part, without its label plate.
    std::string label;
    bool is_round = false;
  };

  // Draws the lit lamp ring of buttons[button_index].
  void DrawLitLamp(int button_index);
  // Extends `image` upward to make room for a floor display, and sets `display`. If `has_arrow`, it is wide enough for
  // an arrow beside the floor.
  void AddDisplay(bool has_arrow = false);
  // Draws `floor_label`, which may be empty, on the display. If the display has room for an arrow, it draws one for a
  // `direction` of 1 (up) or -1 (down). Does nothing if the panel has no display.
  void DrawDisplay(const std::string& floor_label, int direction = 0);

  cv::Mat image;  // BGR.
  double meters_per_pixel = 0;
  std::vector<Button> buttons;
  std::vector<std::string> floor_labels;  // The labels that a trial may request.
  std::optional<Box> display;
};

}  // namespace bellhop::sim
