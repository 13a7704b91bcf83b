#include "server/panel/detector.h"

#include <opencv2/imgproc.hpp>

#include "common/util/limits.h"
#include "common/util/statistics.h"
#include "imaging/decode.h"

namespace bellhop::panel {
namespace {

constexpr int kOutputStridePx = 8;
constexpr int kInputBlockPx = 32;  // Each side of the network's input is a multiple of this.

// Button sides are in pixels of the network's input.
struct DetectorOptions {
  double input_pixel_count = 448 * 448;  // The area to which the full image is scaled.
  double max_upscale = 2;
  int max_input_side_blocks = 48;
  float min_score = 0.15F;
  float confident_score = 0.45F;
  float keyhole_logit_margin = 1;     // A cell whose keyhole logit is higher by this much is discarded.
  double max_overlap_fraction = 0.5;  // Of the smaller box, in non-maximum suppression.
  double retry_zoom = 1.8;            // Of the second pass, if the first has no confident button.
  float min_relative_score = 0.7F;  // Buttons above this fraction of the best score also count toward the median side.
  double min_button_side_px = 15;   // A median side outside this range causes a rescaled pass.
  double max_button_side_px = 90;
  double optimal_button_side_px = 26;
};
constexpr DetectorOptions kDetector;

// The network's output planes, in order.
enum OutputChannel { kButton, kKeyhole, kDisplay, kOffsetX, kOffsetY, kLogWidth, kLogHeight };

// A region of the image, and its scale factor to the network's input.
struct DetectionWindow {
  cv::Rect region;
  double scale;
};

// Sorts `detections` by descending score, and removes each that overlaps one kept before it.
void SuppressNonMaxima(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater{}, &Detection::score);
  std::vector<Detection> kept;
  for (const Detection& candidate : detections) {
    const auto overlaps = [&](const Detection& other) {
      return ComputeIntersectionArea(other.box, candidate.box) >
             kDetector.max_overlap_fraction * std::min(other.box.area(), candidate.box.area());
    };
    if (std::ssize(kept) < kMaxButtons && std::ranges::none_of(kept, overlaps)) kept.push_back(candidate);
  }
  detections = std::move(kept);
}

Detections DetectInWindow(const Network& detector, const cv::Mat& pixels, const DetectionWindow& window) {
  const cv::Rect& region = window.region;
  const auto get_input_side = [&](int length) {
    return std::clamp(cvRound(length * window.scale / kInputBlockPx), 1, kDetector.max_input_side_blocks) *
           kInputBlockPx;
  };
  const cv::Mat input = ResizeImage(pixels(region), {get_input_side(region.width), get_input_side(region.height)});
  const cv::Mat1f output =
      detector.Run({{input.data, {1, input.rows, input.cols, 3}, Network::ElementType::kUint8}})[0];
  const int row_count = input.rows / kOutputStridePx;
  const cv::Size2d cell_size(1.0 * region.width / output.cols, 1.0 * region.height / row_count);
  Detections detections;
  for (int y = 0; y < row_count; ++y) {
    for (int x = 0; x < output.cols; ++x) {
      const auto get_output = [&](OutputChannel channel) { return output(channel * row_count + y, x); };
      const OutputChannel object_class = get_output(kDisplay) > get_output(kButton) ? kDisplay : kButton;
      const auto get_score = [&](OutputChannel channel) { return static_cast<float>(Logistic(get_output(channel))); };
      const float score = get_score(object_class);
      if (score < kDetector.min_score ||
          get_output(kKeyhole) > get_output(object_class) + kDetector.keyhole_logit_margin)
        continue;
      const Box box = Box::FromCenter(region.x + (x + 0.5 + get_output(kOffsetX)) * cell_size.width,
                                      region.y + (y + 0.5 + get_output(kOffsetY)) * cell_size.height,
                                      std::exp(get_output(kLogWidth)) * cell_size.width,
                                      std::exp(get_output(kLogHeight)) * cell_size.height);
      if (box.short_side() < kMinBoxSidePx ||
          !Box{0, 0, 1.0 * pixels.cols, 1.0 * pixels.rows}.Contains(box.center_x(), box.center_y()))
        continue;
      (object_class == kButton ? detections.buttons : detections.displays)
          .push_back({box, score, get_score(kKeyhole), get_score(kDisplay)});
    }
  }
  SuppressNonMaxima(detections.buttons);
  SuppressNonMaxima(detections.displays);
  return detections;
}

double SumSquaredScores(const Detections& detections) {
  double sum = 0;
  for (const Detection& button : detections.buttons) sum += button.score * button.score;
  return sum;
}

bool HasConfidentButton(const Detections& detections) {
  return !detections.buttons.empty() && detections.buttons[0].score >= kDetector.confident_score;
}

// Returns a window that rescales the buttons of `detections`, or nullopt if their median side is within range.
std::optional<DetectionWindow> SelectRescaledWindow(const Detections& detections, const DetectionWindow& full_image) {
  std::vector<double> sides_px;
  cv::Rect panel_region;  // The buttons, with margins of 3 widths and 5 heights.
  for (const Detection& button : detections.buttons) {
    const Box& box = button.box;
    if (button.score < std::min(kDetector.confident_score, kDetector.min_relative_score * detections.buttons[0].score))
      break;
    sides_px.push_back(std::sqrt(box.area()));
    panel_region |= cv::Rect(cv::Rect2d(box.x - 3 * box.width, box.y - 5 * box.height, 7 * box.width, 11 * box.height));
  }
  if (sides_px.empty()) return std::nullopt;
  const double side_px = ComputeMedian(sides_px);
  if (side_px * full_image.scale >= kDetector.max_button_side_px)
    return DetectionWindow{full_image.region, 2 * kDetector.optimal_button_side_px / side_px};
  if (side_px * full_image.scale >= kDetector.min_button_side_px || full_image.scale >= 1) return std::nullopt;
  panel_region &= full_image.region;
  return DetectionWindow{panel_region, std::min(kDetector.optimal_button_side_px / side_px,
                                                std::sqrt(2 * kDetector.input_pixel_count / panel_region.area()))};
}

}  // namespace

Detections DetectButtons(const Network& detector, const cv::Mat& pixels) {
  const DetectionWindow full_image{
      {{}, pixels.size()}, std::min(kDetector.max_upscale, std::sqrt(kDetector.input_pixel_count / pixels.total()))};
  Detections first_pass = DetectInWindow(detector, pixels, full_image);
  if (full_image.scale < 1 &&
      !HasConfidentButton(first_pass)) {  // A distant panel's buttons may be too small to detect.
    Detections zoomed = DetectInWindow(detector, pixels, {full_image.region, kDetector.retry_zoom * full_image.scale});
    if (HasConfidentButton(zoomed)) return zoomed;
  }
  const std::optional<DetectionWindow> rescaled = SelectRescaledWindow(first_pass, full_image);
  if (!rescaled) return first_pass;
  Detections second_pass = DetectInWindow(detector, pixels, *rescaled);
  for (const Detection& button : first_pass.buttons) {  // The window may leave out another panel.
    if (!cv::Rect2d(rescaled->region).contains(GetCenter(button.box))) second_pass.buttons.push_back(button);
  }
  SuppressNonMaxima(second_pass.buttons);
  if (second_pass.displays.empty()) second_pass.displays = first_pass.displays;
  return SumSquaredScores(second_pass) > SumSquaredScores(first_pass) ? second_pass : first_pass;
}

}  // namespace bellhop::panel
