#include "server/panel/alignment.h"

#include <opencv2/core.hpp>

#include "common/util/labels.h"
#include "common/util/statistics.h"

namespace bellhop::panel {
namespace {

// A least-squares homography with a prior that maps one reference box to one image box. It is solved in coordinates
// normalized by those two boxes, in which the prior is the identity.
class IncrementalHomography {
 public:
  IncrementalHomography(const Box& reference_box, const Box& image_box)
      : unit_from_reference_(GetNormalizingTransform(reference_box)),
        unit_from_image_(GetNormalizingTransform(image_box)) {
    normal_matrix_ = NormalMatrix::diag({1, 1, 1, 1, 1, 1, kPerspectivePriorWeight, kPerspectivePriorWeight});
    right_hand_side_ = {1, 0, 0, 0, 1, 0, 0, 0};
  }

  void AddCorrespondence(const Box& reference_box, const Box& image_box) {
    const cv::Vec3d source = unit_from_reference_ * cv::Vec3d(reference_box.center_x(), reference_box.center_y(), 1);
    const cv::Vec3d target = unit_from_image_ * cv::Vec3d(image_box.center_x(), image_box.center_y(), 1);
    const Row x_equation(source[0], source[1], 1, 0, 0, 0, -source[0] * target[0], -source[1] * target[0]);
    const Row y_equation(0, 0, 0, source[0], source[1], 1, -source[0] * target[1], -source[1] * target[1]);
    normal_matrix_ += kCorrespondenceWeight * (x_equation * x_equation.t() + y_equation * y_equation.t());
    right_hand_side_ += kCorrespondenceWeight * (x_equation * target[0] + y_equation * target[1]);
  }

  cv::Matx33d Solve() const {
    const Row h = normal_matrix_.solve(right_hand_side_, cv::DECOMP_CHOLESKY);
    return unit_from_image_.inv() * cv::Matx33d(h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7], 1) *
           unit_from_reference_;
  }

 private:
  // Relative to the prior's weight on the affine terms.
  static constexpr double kPerspectivePriorWeight = 300;
  static constexpr int kCorrespondenceWeight = 4;

  using Row = cv::Vec<double, 8>;
  using NormalMatrix = cv::Matx<double, 8, 8>;
  static cv::Matx33d GetNormalizingTransform(const Box& box) {
    return {1 / box.width, 0, -box.center_x() / box.width, 0, 1 / box.height, -box.center_y() / box.height, 0, 0, 1};
  }

  cv::Matx33d unit_from_reference_;
  cv::Matx33d unit_from_image_;
  NormalMatrix normal_matrix_;
  Row right_hand_side_;
};

// Pairs each reference button, in order of distance from `seed`, with the reading nearest to its predicted center.
Alignment GrowAlignment(const Assignment& seed, const std::vector<ReferenceButton>& reference,
                        const std::vector<ButtonReading>& readings) {
  constexpr double kMaxPairDistance = 0.55;  // In box sizes.
  std::vector<double> negated_distances;
  negated_distances.reserve(reference.size());
  for (const ReferenceButton& button : reference)
    negated_distances.push_back(-cv::norm(GetCenter(button.box) - GetCenter(reference[seed.a].box)));
  IncrementalHomography homography(reference[seed.a].box, readings[seed.b].box);
  Alignment alignment;
  alignment.image_from_reference = homography.Solve();
  std::vector<bool> is_paired(readings.size());
  for (const int reference_index : FindTopIndices(negated_distances, reference.size())) {
    const cv::Point2d predicted_center = alignment.TransformPoint(GetCenter(reference[reference_index].box));
    Assignment best{reference_index, -1, kMaxPairDistance};
    for (int i = 0; i < std::ssize(readings); ++i) {
      const Box& box = readings[i].box;
      const double distance = std::hypot((box.center_x() - predicted_center.x) / box.width,
                                         (box.center_y() - predicted_center.y) / box.height);
      if (!is_paired[i] && distance < best.cost) best = {reference_index, i, distance};
    }
    if (best.b < 0) continue;
    is_paired[best.b] = true;
    alignment.pairs.push_back(best);
    homography.AddCorrespondence(reference[reference_index].box, readings[best.b].box);
    alignment.image_from_reference = homography.Solve();
  }
  return alignment;
}

}  // namespace

void CompareLabels(const std::vector<ReferenceButton>& reference, const std::vector<ButtonReading>& readings,
                   const Vocabulary& vocabulary, Alignment& alignment) {
  constexpr double kMinPairOdds = 0.05;
  constexpr float kOddsPerProbability = 30;  // The reciprocal of a label's probability under random pairing.
  // Each kind of conflict needs another label above its first probability, and the reference label below its second.
  constexpr std::pair kDisagreementProbabilities{0.4, 0.1};
  constexpr std::pair kContradictionProbabilities{0.85, 0.01};
  alignment = {alignment.pairs, alignment.image_from_reference};
  for (const Assignment& pair : alignment.pairs) {
    const ButtonReading& reading = readings[pair.b];
    const int label_index = reference[pair.a].label_index;
    if (!IsNamed(vocabulary[label_index])) continue;
    const float support = GetLabelSupport(reading, label_index);
    const auto has_conflict = [&](const std::vector<float>& probabilities, float reference_probability,
                                  const std::pair<double, double>& limits) {
      const int best_index = ArgMax(probabilities);
      return IsNamed(vocabulary[best_index]) && probabilities[best_index] > limits.first &&
             reference_probability < limits.second;
    };
    alignment.log_odds += std::log(kMinPairOdds + kOddsPerProbability * support);
    if (ArgMax(reading.context_probabilities) == label_index) ++alignment.agreement_count;
    if (has_conflict(reading.context_probabilities, support, kDisagreementProbabilities))
      ++alignment.disagreement_count;
    // The context favors the usual numbering, so it must not outweigh a crop that plainly shows another label.
    if (has_conflict(reading.context_probabilities, support, kContradictionProbabilities) ||
        has_conflict(reading.label_probabilities, reading.label_probabilities[label_index],
                     kContradictionProbabilities))
      ++alignment.contradiction_count;
  }
}

bool Alignment::IsSamePanel(size_t reading_count) const {
  constexpr int kMinAgreementCount = 2;
  constexpr double kMinLogOdds = 5;
  constexpr size_t kMaxReadingsPerPair = 3;
  return contradiction_count == 0 && agreement_count >= kMinAgreementCount && log_odds > kMinLogOdds &&
         kMaxReadingsPerPair * pairs.size() >= reading_count;
}

cv::Point2d Alignment::TransformPoint(const cv::Point2d& point) const {
  const cv::Vec3d transformed = image_from_reference * cv::Vec3d(point.x, point.y, 1);
  return {transformed[0] / transformed[2], transformed[1] / transformed[2]};
}

Box Alignment::TransformBox(const Box& box) const {
  const cv::Point2d center = GetCenter(box);
  const cv::Point2d transformed_center = TransformPoint(center);
  return Box::FromCenter(transformed_center.x, transformed_center.y,
                         2 * cv::norm(TransformPoint(center + cv::Point2d(box.width / 2, 0)) - transformed_center),
                         2 * cv::norm(TransformPoint(center + cv::Point2d(0, box.height / 2)) - transformed_center));
}

Alignment AlignButtons(const std::vector<ReferenceButton>& reference, const std::vector<ButtonReading>& readings,
                       const Vocabulary& vocabulary) {
  constexpr int kMaxHypothesisCount = 6;
  constexpr double kMinSeedProbability = 0.2;
  std::vector<Assignment> seeds;
  for (int reference_index = 0; reference_index < std::ssize(reference); ++reference_index) {
    if (!IsNamed(vocabulary[reference[reference_index].label_index])) continue;
    for (int i = 0; i < std::ssize(readings); ++i) {
      if (const double probability = GetLabelSupport(readings[i], reference[reference_index].label_index);
          probability > kMinSeedProbability)
        seeds.push_back({reference_index, i, -probability});
    }
  }
  std::ranges::stable_sort(seeds, {}, &Assignment::cost);
  seeds.resize(std::min<size_t>(seeds.size(), kMaxHypothesisCount));
  Alignment best;
  for (const Assignment& seed : seeds) {
    Alignment hypothesis = GrowAlignment(seed, reference, readings);
    CompareLabels(reference, readings, vocabulary, hypothesis);
    if (hypothesis.log_odds > best.log_odds) best = std::move(hypothesis);
  }
  return best;
}

}  // namespace bellhop::panel
