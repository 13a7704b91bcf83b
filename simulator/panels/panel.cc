#include "simulator/panels/panel.h"

#include <opencv2/imgproc.hpp>

#include "simulator/panels/drawing.h"

namespace bellhop::sim {

void Panel::DrawLitLamp(int button_index) {
  constexpr double kRingScale = 0.92;  // Relative to the button.
  const cv::Scalar amber(50, 160, 255);
  const Box& box = buttons[button_index].box;
  DrawButtonShape(image,
                  Box::FromCenter(box.center_x(), box.center_y(), kRingScale * box.width, kRingScale * box.height),
                  buttons[button_index].is_round, amber, std::max(2, cvRound(box.short_side() / 8)));
}

void Panel::AddDisplay(bool has_arrow) {
  constexpr double kDisplayHeightM = 0.06;
  const double height_px = kDisplayHeightM / meters_per_pixel;
  const int added_rows = cvRound(1.5 * height_px);
  cv::copyMakeBorder(cv::Mat(image), image, added_rows, 0, 0, 0, cv::BORDER_REPLICATE);
  for (Button& button : buttons) button.box.y += added_rows;
  const double aspect = kDisplayLabelAspect + (has_arrow ? kDisplayArrowAspect : 0);
  display =
      Box::FromCenter(image.cols / 2.0, 0.9 * height_px, std::min(aspect * height_px, 0.9 * image.cols), height_px);
}

void Panel::DrawDisplay(const std::string& floor_label, int direction) {
  if (!display) return;
  const cv::Scalar red(40, 90, 255);
  DrawButtonShape(image, *display, /*is_round=*/false, cv::Scalar::all(12), cv::FILLED);
  const double label_width_px =
      floor_label.empty() ? 0 : std::min(display->width, kDisplayLabelAspect * display->height);
  const double arrow_width_px = display->width - label_width_px;
  DrawButtonLabel(image,
                  Box::FromCenter(display->x + arrow_width_px + label_width_px / 2, display->center_y(),
                                  1.15 * label_width_px, 1.3 * display->height),
                  floor_label, cv::FONT_HERSHEY_SIMPLEX, red);
  if (direction == 0 || arrow_width_px < kDisplayArrowAspect * display->height / 2) return;
  const double arrow_size_px = 1.4 * std::min(arrow_width_px, display->height);
  DrawButtonLabel(image,
                  Box::FromCenter(display->x + arrow_width_px / 2, display->center_y(), arrow_size_px, arrow_size_px),
                  direction > 0 ? "up" : "down", cv::FONT_HERSHEY_SIMPLEX, red);
}

}  // namespace bellhop::sim
