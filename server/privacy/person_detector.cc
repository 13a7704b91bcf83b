#include "server/privacy/person_detector.h"

#include "imaging/decode.h"

namespace bellhop::privacy {
namespace {

// The columns of the network's output. Lengths are fractions of the image.
enum DetectionColumn { kProbability, kCenterX, kCenterY, kWidth, kHeight };

cv::Size ComputeInputSize(cv::Size image_size, int pixel_count) {
  constexpr int kStridePx = 32;  // Of the backbone, whose cost is the same up to the next multiple.
  constexpr int kMaxCellCount = 32;
  const double scale = std::sqrt(1.0 * pixel_count / image_size.area());
  const auto scale_side = [&](int side_px) {
    return kStridePx * std::clamp(cvRound(scale * side_px / kStridePx), 1, kMaxCellCount);
  };
  return {scale_side(image_size.width), scale_side(image_size.height)};
}

}  // namespace

absl::StatusOr<PersonDetector> PersonDetector::Load(const std::filesystem::path& model_directory,
                                                    const PersonDetectorOptions& options) {
  const std::filesystem::path path = model_directory / kFileName;
  if (std::error_code error; !std::filesystem::exists(path, error))
    return FailedPrecondition("the person detector, ", path.string(), ", is missing");
  ASSIGN_OR_RETURN(Network network, Network::Load(path));
  return PersonDetector(std::move(network), options);
}

Masks PersonDetector::DetectPeople(const cv::Mat& pixels) const {
  const cv::Mat input = ResizeImage(pixels, ComputeInputSize(pixels.size(), options_.input_pixel_count));
  const cv::Mat1f detections =
      network_.Run({{input.data, {1, input.rows, input.cols, 3}, Network::ElementType::kUint8}})[0];
  Masks masks;
  bool has_person = false;
  for (int i = 0; i < detections.rows; ++i) {
    const float* detection = detections[i];
    has_person |= detection[kProbability] >= options_.min_image_probability;
    if (detection[kProbability] < options_.min_box_probability) continue;
    const double width = detection[kWidth] * (1 + 2 * options_.relative_margin) + 2 * options_.margin;
    const double height = detection[kHeight] * (1 + 2 * options_.relative_margin) + 2 * options_.margin;
    masks.push_back(cv::Rect2d(detection[kCenterX] - width / 2, detection[kCenterY] - height / 2, width, height) &
                    cv::Rect2d(0, 0, 1, 1));
  }
  return has_person ? masks : Masks();
}

}  // namespace bellhop::privacy
