#include "server/panel/display.h"

#include <opencv2/imgproc.hpp>

#include "common/util/labels.h"
#include "common/util/statistics.h"
#include "imaging/decode.h"
#include "server/panel/reader.h"

namespace bellhop::panel {
namespace {

struct DisplayOptions {
  float min_score = 0.2F;
  size_t max_count = 4;
  double min_label_confidence = 0.85;
  float min_direction_probability = 0.8F;
  float min_glyph_arrow_probability = 0.5F;
  float min_arrow_or_blank_probability = 0.8F;  // At which a window is not searched for a floor.
  // The reader's probability that a box is a display: for any button detection, and for all other candidates.
  float min_display_probability = 0.7F;
  float min_candidate_probability = 0.02F;
  double min_lantern_isolation = 4;  // The distance to the nearest button, in box sizes.

  double window_side_px = 96;             // The longer side, to which a display is resized for segmentation.
  double window_scale = 0.92;             // Leaves out the frame.
  int dot_spacing_px = 3;                 // Gaps up to this size, as between the dots of a matrix, are closed.
  double min_glyph_height = 0.12;         // Of the window.
  double min_relative_glyph_area = 0.04;  // Of the largest glyph's box.
  size_t max_glyph_count = 5;
  double lower_part_top = 0.4;      // Of the window's height.
  double box_per_glyph_side = 1.9;  // As on a button.
};
constexpr DisplayOptions kDisplayOptions;

// A display's window, resized, with the bounds of its bright or dark glyphs from the largest down.
struct SegmentedDisplay {
  cv::Mat3b pixels;
  cv::Scalar background;
  std::vector<cv::Rect> glyphs;
};

SegmentedDisplay SegmentDisplay(const cv::Mat& pixels, const Box& box) {
  const int side = cvRound(kDisplayOptions.window_side_px);
  cv::Mat3b square(side, side);
  ExtractCrop(pixels, box, kDisplayOptions.window_scale, square);
  const double scale = side / std::max(box.width, box.height);
  SegmentedDisplay display{ResizeImage(square, {cvCeil(scale * box.width), cvCeil(scale * box.height)})};
  std::array<cv::Mat1b, 3> channels;
  cv::split(display.pixels, channels.data());
  for (int i = 0; i < 3; ++i)
    display.background[i] = ComputeMedian(std::vector<uchar>(channels[i].begin(), channels[i].end()));
  cv::Mat3b differences;
  cv::absdiff(display.pixels, display.background, differences);
  cv::split(differences, channels.data());
  cv::Mat1b mask = cv::max(cv::Mat(channels[0]), cv::Mat(cv::max(cv::Mat(channels[1]), cv::Mat(channels[2]))));
  cv::threshold(mask, mask, 0, 255, cv::THRESH_OTSU);
  cv::morphologyEx(mask, mask, cv::MORPH_CLOSE,
                   cv::Mat1b::ones(kDisplayOptions.dot_spacing_px, kDisplayOptions.dot_spacing_px));
  std::vector<std::vector<cv::Point>> contours;
  cv::findContours(mask, contours, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);
  for (const std::vector<cv::Point>& contour : contours) {
    const cv::Rect bounds = cv::boundingRect(contour);
    const int touched_edge_count = (bounds.x == 0 ? 1 : 0) + (bounds.y == 0 ? 1 : 0) +
                                   (bounds.br().x == mask.cols ? 1 : 0) + (bounds.br().y == mask.rows ? 1 : 0);
    const bool is_hole = cv::contourArea(contour, /*oriented=*/true) > 0;
    if (!is_hole && touched_edge_count < 2 && bounds.height >= kDisplayOptions.min_glyph_height * mask.rows)
      display.glyphs.push_back(bounds);
  }
  std::ranges::sort(display.glyphs, std::greater{}, [](const cv::Rect& glyph) { return glyph.area(); });
  display.glyphs.resize(std::min(display.glyphs.size(), kDisplayOptions.max_glyph_count));
  const int max_area = display.glyphs.empty() ? 0 : display.glyphs[0].area();
  std::erase_if(display.glyphs, [&](const cv::Rect& glyph) {
    return glyph.area() < kDisplayOptions.min_relative_glyph_area * max_area;
  });
  return display;
}

// Reads `bounds` of `display` alone, centered on its background as a label is on a button.
ButtonReading ReadGlyphs(const Network& reader, const Vocabulary& vocabulary, const SegmentedDisplay& display,
                         cv::Rect bounds) {
  bounds = (bounds - cv::Point(2, 2) + cv::Size(4, 4)) & cv::Rect({}, display.pixels.size());
  const int side = cvCeil(std::max(kDisplayOptions.box_per_glyph_side * bounds.height, 1.4 * bounds.width));
  cv::Mat3b canvas(side, side);
  canvas.setTo(display.background);
  display.pixels(bounds).copyTo(
      canvas(cv::Rect({(side - bounds.width) / 2, (side - bounds.height) / 2}, bounds.size())));
  return ReadButtons(reader, vocabulary, canvas, {{{0, 0, 1.0 * side, 1.0 * side}}})[0];
}

bool IsLegibleFloor(const ButtonReading& reading) {
  return IsFloor(reading.label) && reading.confidence >= kDisplayOptions.min_label_confidence;
}

double GetDisplayProbability(const ButtonReading& reading) { return Logistic(reading.details[kDisplayLogit]); }

bool ShowsNoFloor(const ButtonReading& reading, const Vocabulary& vocabulary) {
  return GetArrowProbability(reading, vocabulary) + reading.label_probabilities[vocabulary.GetIndex(kBlankLabel)] >=
         kDisplayOptions.min_arrow_or_blank_probability;
}

// The reader knows floors best as they are on buttons. So the glyphs other than the arrow are also read alone. Returns
// nullopt if no floor is legible, or if that reading contradicts the one of the whole `window`.
std::optional<ButtonReading> ReadFloor(const Network& reader, const Vocabulary& vocabulary, const cv::Mat& pixels,
                                       const ButtonReading& window) {
  if (ShowsNoFloor(window, vocabulary)) return std::nullopt;
  const SegmentedDisplay segmented = SegmentDisplay(pixels, window.box);
  cv::Rect floor_bounds;
  bool has_second_row = false;
  for (const cv::Rect& glyph : segmented.glyphs) {
    const ButtonReading reading = ReadGlyphs(reader, vocabulary, segmented, glyph);
    if (IsHallDirection(reading.label) && reading.confidence >= kDisplayOptions.min_glyph_arrow_probability) continue;
    if (floor_bounds.empty() || (glyph.y < floor_bounds.br().y && floor_bounds.y < glyph.br().y)) {
      floor_bounds |= glyph;
    } else {
      has_second_row = true;
    }
  }
  if (!floor_bounds.empty() && !has_second_row) {
    const ButtonReading glyphs = ReadGlyphs(reader, vocabulary, segmented, floor_bounds);
    if (IsLegibleFloor(glyphs))
      return IsLegibleFloor(window) && glyphs.label != window.label ? std::nullopt : std::optional(glyphs);
  }
  if (IsLegibleFloor(window)) return window;
  const Box& box = window.box;  // A tall window usually has its floor below its arrow.
  const Box lower_part{box.x, box.y + kDisplayOptions.lower_part_top * box.height, box.width,
                       (1 - kDisplayOptions.lower_part_top) * box.height};
  if (box.height <= box.width || lower_part.center_y() >= pixels.rows) return std::nullopt;
  const ButtonReading lower = ReadButtons(reader, vocabulary, pixels, {{lower_part}})[0];
  return IsLegibleFloor(lower) ? std::optional(lower) : std::nullopt;
}

// Sets the direction of `display`, and its confidence, if `window` clearly shows a lit arrow.
void DecodeDirection(const ButtonReading& window, v1::Display& display) {
  constexpr std::array kDirections = {v1::TRAVEL_DIRECTION_UNSPECIFIED, v1::TRAVEL_DIRECTION_UP,
                                      v1::TRAVEL_DIRECTION_DOWN};
  const auto* logits = window.details.begin() + kFirstDirectionLogit;
  const std::vector<float> probabilities = Softmax(std::vector(logits, logits + kDirections.size()));
  const int best = ArgMax(probabilities);
  if (probabilities[best] < kDisplayOptions.min_direction_probability) return;
  display.set_direction(kDirections[best]);
  display.set_confidence(probabilities[best]);
}

}  // namespace

void AddMisclassifiedDisplays(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary,
                              std::vector<Detection>& displays) {
  for (const ButtonReading& reading : readings) {
    const auto is_neighbor = [&](const ButtonReading& other) {
      return &other != &reading && other.label != kBackgroundLabel &&
             cv::norm(GetRelativeOffset(reading.box, other.box)) < kDisplayOptions.min_lantern_isolation;
    };
    const auto overlaps = [&](const Detection& other) { return ComputeIntersectionArea(other.box, reading.box) > 0; };
    const bool may_be_lantern = ShowsNoFloor(reading, vocabulary) && reading.details[kLitLogit] > 0 &&
                                std::ranges::none_of(readings, is_neighbor);
    const bool is_display =
        GetDisplayProbability(reading) >= kDisplayOptions.min_display_probability && reading.label == kBackgroundLabel;
    if ((may_be_lantern || is_display) && std::ranges::none_of(displays, overlaps)) displays.push_back(reading);
  }
  std::ranges::stable_sort(displays, std::greater{}, &Detection::score);
}

std::vector<v1::Display> ReadDisplays(const Network& reader, const Vocabulary& vocabulary, const cv::Mat& pixels,
                                      const std::vector<Detection>& displays) {
  std::vector<Detection> candidates = displays;
  std::erase_if(candidates, [](const Detection& display) { return display.score < kDisplayOptions.min_score; });
  candidates.resize(std::min(candidates.size(), kDisplayOptions.max_count));
  std::vector<v1::Display> results;
  for (const ButtonReading& window : ReadButtons(reader, vocabulary, pixels, candidates)) {
    if (GetDisplayProbability(window) < kDisplayOptions.min_candidate_probability) continue;
    v1::Display display;
    window.box.CopyTo(display.mutable_box());
    DecodeDirection(window, display);
    if (const std::optional<ButtonReading> floor = ReadFloor(reader, vocabulary, pixels, window)) {
      display.set_label(floor->label);
      display.set_confidence(floor->confidence);
    }
    if (!display.label().empty() || display.direction() != v1::TRAVEL_DIRECTION_UNSPECIFIED) results.push_back(display);
  }
  return results;
}

const v1::Display* SelectFloorDisplay(const std::vector<v1::Display>& displays) {
  const v1::Display* selected = nullptr;
  for (const v1::Display& display : displays) {
    if (display.label().empty()) continue;
    if (selected == nullptr) selected = &display;
    if (selected->label() != display.label()) return nullptr;
  }
  return selected;
}

}  // namespace bellhop::panel
