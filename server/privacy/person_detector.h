// Finds people in an image, with DETR (Carion et al., "End-to-end object detection with transformers", 2020).
#pragma once

#include "imaging/masks.h"
#include "server/inference/network.h"

namespace bellhop::privacy {

struct PersonDetectorOptions {
  int input_pixel_count = 448 * 256;  // Each image is resized to this area. Time is about proportional to it.
  // An image has people if one box has the first probability. Every box with the second is then masked, since the
  // members of a group hide each other.
  double min_image_probability = 0.8;
  double min_box_probability = 0.3;
  double relative_margin = 0.1;  // Added to each side of a box, as a fraction of its size.
  double margin = 0.03;          // Added too, as a fraction of the image's size.
};

// Thread-safe.
class PersonDetector {
 public:
  static constexpr const char* kFileName = "people.int8.onnx";

  // Loads kFileName from `model_directory`, or fails with FAILED_PRECONDITION.
  static absl::StatusOr<PersonDetector> Load(const std::filesystem::path& model_directory,
                                             const PersonDetectorOptions& options = {});

  // Returns masks that cover the people in the 8-bit BGR image `pixels`.
  Masks DetectPeople(const cv::Mat& pixels) const;

 private:
  PersonDetector(Network network, const PersonDetectorOptions& options)
      : network_(std::move(network)), options_(options) {}

  Network network_;
  PersonDetectorOptions options_;
};

}  // namespace bellhop::privacy
