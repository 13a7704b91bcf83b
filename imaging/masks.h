// Erases rectangles of an image. A masked file lists its own masks, so they survive an export and a rebuild.
#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace bellhop {

// Rectangles, as fractions of the upright image's width and height.
using Masks = std::vector<cv::Rect2d>;

// Returns the pixels of an image of `size` that `mask` touches.
cv::Rect ConvertMaskToPixels(const cv::Rect2d& mask, cv::Size size);

// Sets the pixels of `masks` to `value`.
void FillMasks(const Masks& masks, const cv::Scalar& value, cv::Mat& pixels);

// Encodes `pixels`, whose `masks` are filled, as a JPEG file of at most `max_bytes` that lists them in a comment. Fails
// with INVALID_ARGUMENT if no quality allows that.
absl::StatusOr<std::string> EncodeMaskedJpeg(const cv::Mat& pixels, const Masks& masks, size_t max_bytes);

// Returns the masks of `file`, or nullopt unless it is an unmodified result of EncodeMaskedJpeg.
std::optional<Masks> ReadMasks(std::string_view file);

}  // namespace bellhop
