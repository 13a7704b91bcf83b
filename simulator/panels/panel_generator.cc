#include "simulator/panels/panel_generator.h"

#include <opencv2/imgproc.hpp>

#include "simulator/panels/drawing.h"
#include "simulator/random.h"

namespace bellhop::sim {
namespace {

constexpr double kPanelMetersPerPixel = 0.0006;
constexpr Interval kCarButtonWidthM{0.019, 0.036};
constexpr Interval kHallButtonWidthM{0.025, 0.04};
constexpr Interval kFaceplateGrayLevel{110, 175};

// Returns `count` floor labels, lowest first.
std::vector<std::string> SampleFloorLabels(std::mt19937& random, size_t count) {
  static const std::vector<std::vector<std::string>> kLabelsBelowOne = {
      {}, {}, {"G"}, {"B1"}, {"B2", "B1", "G"}, {"-1", "0"}, {"LG", "G"}};
  std::vector<std::string> labels = kLabelsBelowOne[random() % kLabelsBelowOne.size()];
  const bool skips_13 = random() % 3 == 0;
  for (int number = 1; labels.size() < count; ++number) {
    if (number != 13 || !skips_13) labels.push_back(std::to_string(number));
  }
  return labels;
}

// Returns a BGR texture of horizontally brushed steel.
cv::Mat GenerateBrushedSteel(std::mt19937& random, cv::Size size) {
  cv::Mat1f noise(size.height, 4);
  cv::RNG noise_random(random());
  noise_random.fill(noise, cv::RNG::NORMAL, SampleUniform(random, kFaceplateGrayLevel), 4);
  cv::resize(noise, noise, size);
  cv::Mat texture;
  cv::cvtColor(cv::Mat1b(noise), texture, cv::COLOR_GRAY2BGR);
  return texture;
}

}  // namespace

Panel GenerateCarPanel(std::mt19937& random, std::vector<std::string> floor_labels) {
  const auto sample_gray = [&](double min, double max) { return cv::Scalar::all(SampleUniform(random, min, max)); };
  const int column_count = (floor_labels.empty() ? 1 : 2) + random() % 3;
  const int row_count =
      floor_labels.empty() ? 4 + random() % 4 : (floor_labels.size() + column_count - 1) / column_count;
  const bool is_row_major = random() % 3 > 0;
  const bool is_round = random() % 3 > 0;
  const bool has_plates = random() % 4 == 0;
  const bool is_dark = random() % 2 == 0;
  const int font = random() % 2 == 0 ? cv::FONT_HERSHEY_SIMPLEX : cv::FONT_HERSHEY_DUPLEX;
  const double width_px = SampleUniform(random, kCarButtonWidthM) / kPanelMetersPerPixel;
  const double pitch_x_px = width_px * ((has_plates ? 1 : 0) + SampleUniform(random, 1.4, 1.9));
  const double pitch_y_px = width_px * SampleUniform(random, 1.35, 1.7);
  const cv::Scalar face_color = is_dark ? sample_gray(25, 70) : sample_gray(195, 240);
  const cv::Scalar text_color = is_dark ? sample_gray(210, 250) : sample_gray(10, 50);

  if (floor_labels.empty()) floor_labels = SampleFloorLabels(random, static_cast<size_t>(row_count) * column_count);
  Panel panel{.meters_per_pixel = kPanelMetersPerPixel, .floor_labels = std::move(floor_labels)};
  panel.image = GenerateBrushedSteel(
      random, {cvRound(column_count * pitch_x_px + 2 * width_px), cvRound((row_count + 5) * pitch_y_px)});
  const auto add_button = [&](const std::string& label, int row, int column) {
    const Box box = Box::FromCenter(width_px + (column + 0.5) * pitch_x_px + (has_plates ? width_px / 2 : 0),
                                    (row + 1.5) * pitch_y_px, width_px, width_px);
    const Box label_box = has_plates ? Box{box.x - width_px, box.y, width_px, width_px} : box;
    if (has_plates) DrawButtonShape(panel.image, label_box, /*is_round=*/false, face_color, cv::FILLED);
    DrawButtonShape(panel.image, box, is_round, has_plates ? cv::Scalar::all(215) : face_color, cv::FILLED);
    DrawButtonShape(panel.image, box, is_round, cv::Scalar::all(is_dark && !has_plates ? 200 : 70), 2);
    DrawButtonLabel(panel.image, label_box, label, font, text_color);
    panel.buttons.push_back({box, label, is_round});
  };
  for (int i = 0; i < std::ssize(panel.floor_labels); ++i) {
    add_button(panel.floor_labels[i], row_count - 1 - (is_row_major ? i / column_count : i % row_count),
               is_row_major ? i % column_count : i / row_count);
  }
  for (int i = 0; const char* label : {"open", "close", "alarm"}) {
    add_button(label, row_count + i / column_count, i % column_count);
    ++i;
  }
  return panel;
}

Panel GenerateHallPanel(std::mt19937& random) {
  const double width_px = SampleUniform(random, kHallButtonWidthM) / kPanelMetersPerPixel;
  const bool is_round = random() % 2 == 0;
  const bool is_dark = random() % 2 == 0;
  Panel panel{.image = cv::Mat(cvRound(6 * width_px), cvRound(2.6 * width_px), CV_8UC3,
                               cv::Scalar::all(SampleUniform(random, kFaceplateGrayLevel))),
              .meters_per_pixel = kPanelMetersPerPixel};
  for (const auto& [label, y_in_widths] : {std::pair("up", 2.1), {"down", 3.9}}) {
    const Box box = Box::FromCenter(1.3 * width_px, y_in_widths * width_px, width_px, width_px);
    DrawButtonShape(panel.image, box, is_round, cv::Scalar::all(is_dark ? 45 : 220), cv::FILLED);
    DrawButtonShape(panel.image, box, is_round, cv::Scalar::all(is_dark ? 200 : 70), 2);
    DrawButtonLabel(panel.image, box, label, cv::FONT_HERSHEY_SIMPLEX, cv::Scalar::all(is_dark ? 230 : 30));
    panel.buttons.push_back({box, label, is_round});
  }
  return panel;
}

Panel GenerateDisplayPanel(std::mt19937& random, double width_m, double height_m) {
  constexpr double kMetersPerPixel = 0.001;
  constexpr double kFrameWidthPx = 20;
  const Box display{kFrameWidthPx, kFrameWidthPx, width_m / kMetersPerPixel, height_m / kMetersPerPixel};
  const cv::Size size(cvRound(display.width + 2 * kFrameWidthPx), cvRound(display.height + 2 * kFrameWidthPx));
  return {.image = GenerateBrushedSteel(random, size), .meters_per_pixel = kMetersPerPixel, .display = display};
}

}  // namespace bellhop::sim
