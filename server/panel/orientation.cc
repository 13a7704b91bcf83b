#include "server/panel/orientation.h"

#include <map>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "common/util/labels.h"
#include "common/util/statistics.h"

namespace bellhop::panel {
namespace {

constexpr double kQuarterTurnRad = std::numbers::pi / 2;
constexpr int kTurnCount = 4;

struct OrientationOptions {
  double max_uncorrected_roll_rad = 0.14;   // The networks tolerate this much, and resampling would blur the image.
  double min_gravity_in_image_plane = 0.2;  // As a fraction of its length.
  double outlier_likelihood = 0.01;         // Limits the weight of one button, such as one seen in a mirror.
  size_t max_candidate_count = 2;           // Of the quarter turns, and again of the mirrored orientations.

  // The terms of ScoreUprightLettering.
  float min_floor_detection_score = 0.3F;
  double floor_weight = 0.5;
  double log_odds_weight = 0.2;
  double max_log_odds = 4;

  // Limits on that score.
  double plainly_upright_score = 4;
  double final_score = 5;  // At which no further candidate is read.
  double min_turned_gain = 1.5;
  double min_mirrored_gain = 2;
};
constexpr OrientationOptions kOrientation;

// Returns the reader's log odds against upright, by quarter_turn_count, plus kTurnCount if mirrored.
std::vector<double> ComputeOrientationLogOdds(const std::vector<ButtonReading>& readings,
                                              const Vocabulary& vocabulary) {
  std::vector<double> log_odds(size_t{2} * kTurnCount);
  for (const ButtonReading& reading : readings) {
    const auto* logits = reading.details.begin() + kFirstOrientationLogit;
    const std::vector<float> likelihoods = Softmax(std::vector(logits, logits + log_odds.size()));
    const double weight = reading.score * (1 - GetArrowProbability(reading, vocabulary));
    for (size_t i = 0; i < log_odds.size(); ++i) {
      log_odds[i] += weight * std::log((likelihoods[i] + kOrientation.outlier_likelihood) /
                                       (likelihoods[0] + kOrientation.outlier_likelihood));
    }
  }
  return log_odds;
}

}  // namespace

UprightImage::UprightImage(const cv::Mat& sent_pixels, double roll_rad)
    : roll_rad_(std::remainder(roll_rad, 4 * kQuarterTurnRad)) {
  const double cos = std::cos(roll_rad_);
  const double sin = std::sin(roll_rad_);
  const cv::Size size(cvRound(std::abs(cos) * sent_pixels.cols + std::abs(sin) * sent_pixels.rows),
                      cvRound(std::abs(sin) * sent_pixels.cols + std::abs(cos) * sent_pixels.rows));
  sent_from_upright_ = {cos, -sin, (sent_pixels.cols - cos * size.width + sin * size.height) / 2,
                        sin, cos,  (sent_pixels.rows - sin * size.width - cos * size.height) / 2};
  const int turn_count = cvRound(roll_rad_ / kQuarterTurnRad);
  if (std::abs(roll_rad_ - turn_count * kQuarterTurnRad) > 1e-9) {
    cv::Matx23d warp = sent_from_upright_;  // OpenCV's coordinates are those of pixel centers.
    warp(0, 2) += (cos - sin - 1) / 2;
    warp(1, 2) += (sin + cos - 1) / 2;
    cv::warpAffine(sent_pixels, pixels_, warp, size, cv::INTER_CUBIC | cv::WARP_INVERSE_MAP, cv::BORDER_CONSTANT,
                   cv::mean(sent_pixels));
  } else if (turn_count == 0) {
    pixels_ = sent_pixels;
  } else {
    cv::rotate(sent_pixels, pixels_,
               turn_count == 1    ? cv::ROTATE_90_COUNTERCLOCKWISE
               : turn_count == -1 ? cv::ROTATE_90_CLOCKWISE
                                  : cv::ROTATE_180);
  }
}

cv::Point2d UprightImage::ToSentPoint(const cv::Point2d& point) const {
  return sent_from_upright_ * cv::Vec3d(point.x, point.y, 1);
}

Box UprightImage::ToSentBox(const Box& box) const {
  // The bounds of the inscribed ellipse.
  const cv::Point2d center = ToSentPoint(GetCenter(box));
  const cv::Matx23d& m = sent_from_upright_;
  return Box::FromCenter(center.x, center.y, std::hypot(m(0, 0) * box.width, m(0, 1) * box.height),
                         std::hypot(m(1, 0) * box.width, m(1, 1) * box.height));
}

absl::StatusOr<std::optional<double>> ComputeRollFromGravity(const v1::Vector3& gravity) {
  const double length = std::hypot(gravity.x(), gravity.y(), gravity.z());
  if (!std::isfinite(length) || length == 0) {
    return Invalid("gravity: got (", gravity.x(), ", ", gravity.y(), ", ", gravity.z(),
                   "); expected a finite, nonzero vector");
  }
  if (std::hypot(gravity.x(), gravity.y()) < kOrientation.min_gravity_in_image_plane * length) return std::nullopt;
  const double roll_rad = std::atan2(-gravity.x(), gravity.y());
  const double rounded_rad = std::round(roll_rad / kQuarterTurnRad) * kQuarterTurnRad;
  return std::abs(roll_rad - rounded_rad) <= kOrientation.max_uncorrected_roll_rad ? rounded_rad : roll_rad;
}

double ScoreUprightLettering(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary) {
  std::map<std::string, double> evidence_by_label;
  for (const ButtonReading& reading : readings) {
    if (!IsFloor(reading.label) || reading.score <= kOrientation.min_floor_detection_score) continue;
    double& evidence = evidence_by_label[reading.label == "G" ? "0" : reading.label];
    evidence = std::max(evidence, reading.confidence * reading.confidence);
  }
  const std::vector<double> log_odds = ComputeOrientationLogOdds(readings, vocabulary);
  double score = -kOrientation.log_odds_weight * std::clamp(*std::max_element(log_odds.begin() + 1, log_odds.end()),
                                                            -kOrientation.max_log_odds, kOrientation.max_log_odds);
  for (const auto& [label, evidence] : evidence_by_label) {
    score += kOrientation.floor_weight * evidence;
    const std::optional<int> floor = ParseFloorNumber(label);
    const auto next = floor ? evidence_by_label.find(std::to_string(*floor + 1)) : evidence_by_label.end();
    if (next != evidence_by_label.end()) score += std::min(evidence, next->second);
  }
  return score;
}

LetteringOrientation FindLetteringOrientation(const std::vector<ButtonReading>& readings, const Vocabulary& vocabulary,
                                              const std::function<double(LetteringOrientation)>& score_corrected) {
  LetteringOrientation best;
  double best_score = ScoreUprightLettering(readings, vocabulary);
  if (readings.size() < 2 || best_score >= kOrientation.plainly_upright_score) return best;
  const std::vector<double> log_odds = ComputeOrientationLogOdds(readings, vocabulary);
  std::array<size_t, 2> candidate_counts{};  // Unmirrored and mirrored.
  for (const int index : FindTopIndices(log_odds, log_odds.size())) {
    if (log_odds[index] <= 0) break;
    if (++candidate_counts[index / kTurnCount] > kOrientation.max_candidate_count) continue;
    const LetteringOrientation candidate{index % kTurnCount, index >= kTurnCount};
    const double score = score_corrected(candidate);
    const double min_gain = candidate.mirrored ? kOrientation.min_mirrored_gain : kOrientation.min_turned_gain;
    if (score - min_gain > best_score) {
      best = candidate;
      best_score = score - min_gain;
    }
    if (score > kOrientation.final_score) break;
  }
  return best;
}

}  // namespace bellhop::panel
