// Turns an image upright, from gravity or from its lettering.
#pragma once

#include <functional>
#include <opencv2/core/mat.hpp>

#include "common/status.h"
#include "server/inference/network.h"
#include "server/panel/reading.h"

namespace bellhop::panel {

// A sent image, rotated so that the scene is upright.
class UprightImage {
 public:
  // `roll_rad` is the clockwise angle by which the scene is turned in `sent_pixels`. Quarter turns are lossless.
  UprightImage(const cv::Mat& sent_pixels, double roll_rad);

  const cv::Mat& pixels() const { return pixels_; }
  double roll_rad() const { return roll_rad_; }

  // Each maps from this image's pixels to the sent image's.
  cv::Point2d ToSentPoint(const cv::Point2d& point) const;
  Box ToSentBox(const Box& box) const;

 private:
  cv::Mat pixels_;
  double roll_rad_;
  cv::Matx23d sent_from_upright_;
};

// Returns the roll of the scene in an image in whose optical frame gravity has the direction `gravity`. An angle near a
// quarter turn is rounded to it. Returns nullopt if the camera looks almost straight up or down. Fails with
// INVALID_ARGUMENT if `gravity` is zero or not finite.
absl::StatusOr<std::optional<double>> ComputeRollFromGravity(const v1::Vector3& gravity);

struct LetteringOrientation {
  int quarter_turn_count = 0;  // Clockwise.
  bool mirrored = false;       // Left to right, before the turn.

  bool is_upright() const { return quarter_turn_count == 0 && !mirrored; }
};

// Returns the reader's evidence that the lettering of `readings` is upright: about 1.5 for each legible floor that has
// a consecutive one. Blurred symbols read as stray digits when they are turned, and those count for less.
double ScoreUprightLettering(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary);

// Returns the orientation of an image with `readings`. It calls `score_corrected` for each of up to four others that
// the reader finds more probable than upright; that returns ScoreUprightLettering of the image with the orientation
// undone. Without clear evidence, as from arrows and blank buttons, the result is upright.
LetteringOrientation FindLetteringOrientation(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary,
                                              const std::function<double(LetteringOrientation)>& score_corrected);

}  // namespace bellhop::panel
