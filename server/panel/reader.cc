#include "server/panel/reader.h"

#include <opencv2/imgproc.hpp>

#include "common/util/labels.h"
#include "common/util/limits.h"
#include "common/util/statistics.h"
#include "imaging/decode.h"

namespace bellhop::panel {
namespace {

// These two must equal the values in models/training/train_reader.py.
constexpr int kCropSidePx = 48;
constexpr double kCropMarginScale = 1.12;

constexpr int kBatchSize = 8;             // Keeps the activations in cache.
constexpr float kMaxPressOffset = 0.35F;  // In box sizes.
// An uncertain label is read again from a smaller box. Large panels have context instead, and time limits the count.
constexpr double kSecondCropScale = 0.85;
constexpr int kMaxSecondCropCount = 8;

float ComputeContrast(const cv::Mat& crop) {
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(crop(cv::Rect(kCropSidePx / 4, kCropSidePx / 4, kCropSidePx / 2, kCropSidePx / 2)), mean, deviation);
  return static_cast<float>(deviation[1]);
}

float ComputeGreenFraction(const cv::Mat3b& crop) {
  const auto is_green = [](const cv::Vec3b& pixel) {
    return pixel[1] > 1.15 * pixel[2] + 8 && pixel[1] > pixel[0] + 4;
  };
  return static_cast<float>(std::count_if(crop[0], crop[0] + crop.total(), is_green)) /
         static_cast<float>(crop.total());
}

// Runs `reader` on `count` crops. Calls `fill` with each one's index and matrix, and then `consume` with its index,
// matrix, label logits and details.
template <typename Fill, typename Consume>
void RunReader(const Network& reader, int count, Fill fill, Consume consume) {
  const cv::Mat crops(kBatchSize * kCropSidePx, kCropSidePx, CV_8UC3);
  const auto get_crop = [&](int i) { return crops.rowRange(i * kCropSidePx, (i + 1) * kCropSidePx); };
  for (int first = 0; first < count; first += kBatchSize) {
    const int batch_size = std::min(kBatchSize, count - first);
    for (int i = 0; i < batch_size; ++i) fill(first + i, get_crop(i));
    const std::vector<cv::Mat1f> outputs =
        reader.Run({{crops.data, {batch_size, kCropSidePx, kCropSidePx, 3}, Network::ElementType::kUint8}});
    for (int i = 0; i < batch_size; ++i) consume(first + i, get_crop(i), outputs[0].row(i), outputs[1][i]);
  }
}

ButtonReading DecodeReaderOutputs(const Detection& detection, const cv::Mat& crop, const cv::Mat1f& logits,
                                  const float* details) {
  ButtonReading reading{detection, Softmax<float>(logits)};
  const Box& box = detection.box;
  reading.press_pixel =
      GetCenter(box) + cv::Point2d(std::clamp(details[kPressOffsetX], -kMaxPressOffset, kMaxPressOffset) * box.width,
                                   std::clamp(details[kPressOffsetY], -kMaxPressOffset, kMaxPressOffset) * box.height);
  std::copy_n(details, kDetailCount, reading.details.begin());
  reading.contrast = ComputeContrast(crop);
  reading.green_fraction = ComputeGreenFraction(crop);
  return reading;
}

}  // namespace

void ExtractCrop(const cv::Mat& pixels, const Box& box, double margin_scale, cv::Mat crop) {
  constexpr double kMaxSamplingStepPx = 1.3;  // A larger box is first reduced, with antialiasing.
  const Box crop_box =
      Box::FromCenter(box.center_x(), box.center_y(), box.width * margin_scale, box.height * margin_scale);
  const cv::Rect region =
      cv::Rect(cv::Rect2d(crop_box.x - 2, crop_box.y - 2, crop_box.width + 4, crop_box.height + 4)) &
      cv::Rect({}, pixels.size());
  const auto get_reduced_length = [&](int length, double side) {
    return std::max(1, cvRound(length * std::min(1.0, kMaxSamplingStepPx * crop.cols / side)));
  };
  const cv::Mat patch = ResizeImage(pixels(region), {get_reduced_length(region.width, crop_box.width),
                                                     get_reduced_length(region.height, crop_box.height)});
  const double scale_x = 1.0 * patch.cols / region.width;
  const double scale_y = 1.0 * patch.rows / region.height;
  const double step_x = scale_x * crop_box.width / crop.cols;
  const double step_y = scale_y * crop_box.height / crop.rows;
  const cv::Matx23d patch_from_crop(step_x, 0, scale_x * (crop_box.x - region.x) + (step_x - 1) / 2,  //
                                    0, step_y, scale_y * (crop_box.y - region.y) + (step_y - 1) / 2);
  cv::warpAffine(patch, crop, patch_from_crop, crop.size(), cv::INTER_LINEAR | cv::WARP_INVERSE_MAP,
                 cv::BORDER_REPLICATE);
}

std::vector<ButtonReading> ReadButtons(const Network& reader, const Vocabulary& vocabulary, const cv::Mat& pixels,
                                       const std::vector<Detection>& detections) {
  std::vector<ButtonReading> readings;
  cv::Mat1f logits;
  std::vector<int> uncertain_indices;
  RunReader(
      reader, std::ssize(detections),
      [&](int i, const cv::Mat& crop) { ExtractCrop(pixels, detections[i].box, kCropMarginScale, crop); },
      [&](int i, const cv::Mat& crop, const cv::Mat1f& first_logits, const float* details) {
        readings.push_back(DecodeReaderOutputs(detections[i], crop, first_logits, details));
        logits.push_back(first_logits);
        if (!IsClearlyLegible(readings.back())) uncertain_indices.push_back(i);
      });
  RunReader(
      reader, std::min<int>(kMaxSecondCropCount, std::ssize(uncertain_indices)),
      [&](int k, const cv::Mat& crop) {
        ExtractCrop(pixels, detections[uncertain_indices[k]].box, kSecondCropScale * kCropMarginScale, crop);
      },
      [&](int k, const cv::Mat&, const cv::Mat1f& second_logits, const float*) {
        readings[uncertain_indices[k]].label_probabilities =
            Softmax<float>(cv::Mat1f((logits.row(uncertain_indices[k]) + second_logits) / 2));
      });
  for (ButtonReading& reading : readings) {
    reading.context_probabilities = reading.label_probabilities;
    reading.label = vocabulary[ArgMax(reading.label_probabilities)];
    reading.confidence = reading.read_probability = std::ranges::max(reading.label_probabilities);
  }
  return readings;
}

int FindOrReadButton(const Network& reader, const Vocabulary& vocabulary, const cv::Mat& pixels,
                     const Box& predicted_box, std::vector<ButtonReading>& readings) {
  constexpr double kMinOverlapFraction = 0.3;  // Of the predicted box.
  constexpr double kMaxBackgroundProbability = 0.02;
  const auto covering = std::ranges::find_if(readings, [&](const ButtonReading& reading) {
    return ComputeIntersectionArea(reading.box, predicted_box) > kMinOverlapFraction * predicted_box.area();
  });
  if (covering != readings.end()) return static_cast<int>(covering - readings.begin());
  if (std::ssize(readings) >= kMaxButtons || !(predicted_box.short_side() >= kMinBoxSidePx) ||
      !cv::Rect2d({}, cv::Size2d(pixels.size())).contains(GetCenter(predicted_box)))
    return -1;
  ButtonReading reading = ReadButtons(reader, vocabulary, pixels, {{predicted_box}})[0];
  if (!IsNamed(reading.label) ||
      reading.label_probabilities[vocabulary.GetIndex(kBackgroundLabel)] >= kMaxBackgroundProbability)
    return -1;
  readings.push_back(std::move(reading));
  return static_cast<int>(readings.size()) - 1;
}

}  // namespace bellhop::panel
