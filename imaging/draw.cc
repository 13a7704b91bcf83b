#include "imaging/draw.h"

#include <opencv2/imgproc.hpp>

#include "absl/strings/str_format.h"
#include "common/geometry/angles.h"
#include "common/geometry/box.h"
#include "common/util/names.h"
#include "imaging/decode.h"

namespace bellhop {
namespace {

cv::Mat ResizeToHeight(const cv::Mat& pixels, int rows) {
  return ResizeImage(pixels, {std::clamp(pixels.cols * rows / pixels.rows, 1, 4 * rows), rows});
}

}  // namespace

void DrawCaption(cv::Mat& canvas, const std::string& text, cv::Point origin, const cv::Scalar& color) {
  int baseline = 0;
  const cv::Size size = cv::getTextSize(text, cv::FONT_HERSHEY_SIMPLEX, 0.5, 1, &baseline);
  cv::rectangle(canvas, origin + cv::Point(0, 2), origin + cv::Point(size.width, -size.height - 1), {0, 0, 0},
                cv::FILLED);
  cv::putText(canvas, text, origin, cv::FONT_HERSHEY_SIMPLEX, 0.5, color, 1, cv::LINE_AA);
}

cv::Mat DrawPanel(const cv::Mat& pixels, const v1::ParsePanelResponse& panel) {
  cv::Mat canvas = ResizeToHeight(pixels, 960);
  const auto to_canvas = [&](double x, double y) {
    return cv::Point(cvRound(x * canvas.cols / pixels.cols), cvRound(y * canvas.rows / pixels.rows));
  };
  const auto draw_box = [&](const Box& box, const std::string& label, const cv::Scalar& color) {
    cv::rectangle(canvas, to_canvas(box.x, box.y), to_canvas(box.x + box.width, box.y + box.height), color, 1);
    if (!label.empty()) DrawCaption(canvas, label, to_canvas(box.x, box.y), color);
  };
  for (const v1::Button& button : panel.buttons()) {
    const cv::Scalar color = !button.pressable()                                  ? cv::Scalar(90, 90, 255)
                             : button.label_source() == v1::LABEL_SOURCE_INFERRED ? cv::Scalar(255, 255, 0)
                                                                                  : cv::Scalar(0, 255, 0);
    draw_box(Box::FromProto(button.box()), button.label() + (button.lit() ? " lit" : ""), color);
    if (button.pressable())
      cv::drawMarker(canvas, to_canvas(button.press_pixel().x(), button.press_pixel().y()), color, cv::MARKER_CROSS, 9);
  }
  for (const v1::Display& display : panel.displays())
    draw_box(Box::FromProto(display.box()), "display " + display.label(), {0, 220, 255});
  return canvas;
}

cv::Mat DrawMatch(const cv::Mat& query, const cv::Mat& match, const v1::LocalizeResponse& response) {
  const cv::Mat left = ResizeToHeight(query, 480);
  cv::Mat canvas;
  cv::hconcat(left, ResizeToHeight(match, 480), canvas);
  const v1::Candidate& best = response.candidates(0);
  const cv::Scalar color =
      response.outcome() == v1::OUTCOME_LOCALIZED ? cv::Scalar(0, 255, 0) : cv::Scalar(90, 90, 255);
  const double scale = 1.0 * left.rows / query.rows;
  for (const v1::Point2& pixel : response.pose().inlier_pixels())
    cv::circle(canvas, cv::Point2d(pixel.x(), pixel.y()) * scale, 3, color, 1, cv::LINE_AA);
  if (response.has_pose()) {
    const v1::Vector3& position = response.pose().map_from_camera().translation();
    DrawCaption(canvas,
                absl::StrFormat("x %.2f  y %.2f  z %.2f m  heading %.1f deg  %d inliers", position.x(), position.y(),
                                position.z(), ToDegrees(best.yaw_rad()), response.pose().inlier_count()),
                {8, 42}, color);
  }
  DrawCaption(canvas, v1::Outcome_Name(response.outcome()), {8, 20}, color);
  DrawCaption(
      canvas,
      absl::StrFormat("%s  %.2f  %s", FormatPlacePath(best.level(), best.place()), best.confidence(), best.view_name()),
      {left.cols + 8, 20}, color);
  return canvas;
}

}  // namespace bellhop
