#include "server/localization/pose/pose_estimator.h"

#include <bitset>

#include "absl/container/flat_hash_set.h"

namespace bellhop::localization {
namespace {

Correspondence MakeCorrespondence(int feature_index, const RetrievalCandidate& view,
                                  const Eigen::Isometry3d& map_from_view, const Landmark& landmark) {
  const Eigen::Matrix3d rotation = map_from_view.linear();
  return {feature_index, view.view_index, map_from_view * landmark.GetPosition(),
          rotation * landmark.GetCovariance() * rotation.transpose()};
}

std::vector<Correspondence> CollectCorrespondences(const CandidatePointers& views) {
  std::vector<Correspondence> correspondences;
  absl::flat_hash_set<std::pair<int, int64_t>> seen;
  for (const RetrievalCandidate* view : views) {
    const Eigen::Isometry3d map_from_view = view->view->geometry->GetMapFromCamera();
    for (const auto& [query_feature, view_feature] : view->matches.pairs) {
      const Landmark* const landmark = view->features->landmarks.FindLandmark(view_feature);
      if (landmark != nullptr && seen.emplace(query_feature, landmark->track_id).second)
        correspondences.push_back(MakeCorrespondence(query_feature, *view, map_from_view, *landmark));
    }
  }
  return correspondences;
}

bool AgreesWithPose(const PoseQuery& query, const PoseSolution& solution, int feature_index,
                    const Eigen::Vector3d& point) {
  constexpr double kToleranceRad = 0.02;
  const Eigen::Isometry3d& map_from_camera = solution.pose.map_from_camera;
  return ((point - map_from_camera.translation()).normalized() -
          map_from_camera.linear() * solution.lens.CorrectDirection(query.bearings[feature_index].direction))
             .norm() < kToleranceRad;
}

// Returns the number of matches of each of `views` that agree with `solution`.
std::vector<int> CountAgreeingMatches(const PoseQuery& query, const CandidatePointers& views,
                                      const PoseSolution& solution) {
  std::vector<int> counts;
  for (const RetrievalCandidate* view : views) {
    const Eigen::Isometry3d map_from_view = view->view->geometry->GetMapFromCamera();
    counts.push_back(std::ranges::count_if(view->matches.pairs, [&](const auto& pair) {
      const Landmark* const landmark = view->features->landmarks.FindLandmark(pair.second);
      return landmark != nullptr &&
             AgreesWithPose(query, solution, pair.first, map_from_view * landmark->GetPosition());
    }));
  }
  return counts;
}

// Sets the supporting views of `estimate`, and the map's covariance as the mean of theirs.
void AddSupport(const PoseQuery& query, const CandidatePointers& views, const PoseSolution& solution,
                PoseEstimate& estimate) {
  constexpr int kMinSupportingMatchCount = 4;
  const std::vector<int> counts = CountAgreeingMatches(query, views, solution);
  double total_weight = 0;
  estimate.map_covariance.setZero();
  for (size_t i = 0; i < views.size(); ++i) {
    if (counts[i] < std::min(kMinSupportingMatchCount, std::ranges::max(counts))) continue;
    estimate.supporting_views.push_back(views[i]->view_index);
    const double weight = 1 + counts[i];
    estimate.map_covariance +=
        weight * ComputeMapCovariance(*views[i]->view->geometry, solution.pose.map_from_camera.translation());
    total_weight += weight;
  }
  estimate.map_covariance /= total_weight;
}

}  // namespace

PoseQuery::PoseQuery(const Features& features, const v1::Camera& camera, const View& similar_view)
    : features(features), is_lens_known(HasLens(camera, features.image_size)) {
  v1::Camera assumed = is_lens_known ? camera : similar_view.fields.camera();
  focal_length = GetNormalizedFocalLength(assumed).value_or(kDefaultFocalLength);
  if (!is_lens_known) {
    is_lens_borrowed = HasLens(assumed, features.image_size);
    if (!is_lens_borrowed) assumed = MakePinholeCamera(focal_length);
  }
  bearings = ComputeBearings(features, assumed);
}

Matrix6d ComputeMapCovariance(const ViewGeometry& geometry, const Eigen::Vector3d& position) {
  const Eigen::Vector3d offset = position - geometry.GetMapFromCamera().translation();
  const Matrix6d lever = ComputeLeverJacobian(offset);
  Matrix6d covariance =
      lever * MakeIsotropicCovariance(geometry.position_sigma_m, geometry.rotation_sigma_rad) * lever.transpose();
  covariance.topLeftCorner<3, 3>() += std::pow(geometry.relative_scale_sigma, 2) * offset * offset.transpose();
  return covariance;
}

std::optional<PoseSolution> PoseEstimator::SolveFromMatches(const PoseQuery& query,
                                                            std::span<const Correspondence> matched) const {
  constexpr std::array kLogFocalScales = {0.0, -0.35, 0.35, -0.7, 0.7};  // Tried in order, for an unknown lens.
  constexpr double kSufficientInlierFraction = 0.5;
  constexpr int kLensIterationCount = 12;
  std::optional<PoseSolution> best;
  for (const double log_focal_scale : kLogFocalScales) {
    if (const auto initial = FindInitialPose(matched, query.bearings, {log_focal_scale})) {
      PoseRefinementOptions refinement{.estimate_lens = !query.is_lens_known, .iteration_count = 4};
      if (refinement.estimate_lens) refinement = {true, {}, 3 * refinement.initial_sigma_rad, kLensIterationCount};
      PoseSolution solution = RefinePose(matched, query.bearings, *initial, refinement);
      if (!best || solution.inliers.size() > best->inliers.size()) best = std::move(solution);
    }
    if (query.is_lens_known || (best && best->inliers.size() > kSufficientInlierFraction * matched.size())) break;
  }
  return best && best->inliers.size() >= options_.min_initial_inlier_count ? best : std::nullopt;
}

void PoseEstimator::AddGuidedMatches(const PoseQuery& query, const CandidatePointers& views,
                                     const PoseSolution& solution, double radius_rad,
                                     std::vector<Correspondence>& correspondences) const {
  struct Direction {
    Eigen::Vector3f vector;
    int feature_index;
  };
  const auto get_x = [](const Direction& direction) { return direction.vector.x(); };
  std::vector<Direction> directions;
  for (int i = 0; i < query.features.size(); ++i) {
    if (query.bearings[i].IsValid())
      directions.push_back({solution.lens.CorrectDirection(query.bearings[i].direction).cast<float>(), i});
  }
  std::ranges::sort(directions, {}, get_x);
  absl::flat_hash_set<int64_t> matched_tracks;
  for (const RetrievalCandidate* view : views) {
    const Eigen::Isometry3d map_from_view = view->view->geometry->GetMapFromCamera();
    const Eigen::Isometry3d camera_from_view = solution.pose.map_from_camera.inverse() * map_from_view;
    for (const Landmark& landmark : view->features->landmarks.landmarks) {
      if (matched_tracks.contains(landmark.track_id)) continue;
      const Eigen::Vector3f predicted = (camera_from_view * landmark.GetPosition()).normalized().cast<float>();
      float best_distance = options_.max_guided_distance;
      int best_feature = -1;
      for (auto it = std::ranges::lower_bound(directions, predicted.x() - radius_rad, {}, get_x);
           it != directions.end() && it->vector.x() < predicted.x() + radius_rad; ++it) {
        if ((it->vector - predicted).squaredNorm() > radius_rad * radius_rad) continue;
        const float distance = ComputeDescriptorDistance(query.features.descriptors[it->feature_index],
                                                         view->features->descriptors[landmark.feature_index]);
        if (distance < best_distance) std::tie(best_distance, best_feature) = std::pair(distance, it->feature_index);
      }
      if (best_feature < 0) continue;
      matched_tracks.insert(landmark.track_id);
      correspondences.push_back(MakeCorrespondence(best_feature, *view, map_from_view, landmark));
    }
  }
}

bool PoseEstimator::HasRival(const PoseQuery& query, std::span<const Correspondence> matched,
                             const PoseSolution& solution) const {
  std::vector<Correspondence> outliers;
  absl::flat_hash_set<int> agreeing_features;
  for (const Correspondence& correspondence : matched) {
    if (AgreesWithPose(query, solution, correspondence.feature_index, correspondence.point)) {
      agreeing_features.insert(correspondence.feature_index);
    } else {
      outliers.push_back(correspondence);
    }
  }
  const double max_rival_count = options_.max_rival_support * agreeing_features.size();
  if (outliers.size() <= max_rival_count) return false;
  const std::optional<PoseSolution> initial = FindInitialPose(outliers, query.bearings, solution.lens);
  if (!initial) return false;
  const PoseSolution rival = RefinePose(outliers, query.bearings, *initial, {});
  return rival.inliers.size() > max_rival_count &&
         ComputeStep(solution.pose.map_from_camera, rival.pose.map_from_camera).norm() > options_.min_rival_distance_m;
}

bool PoseEstimator::IsVerified(const PoseQuery& query, const PoseEstimate& estimate) const {
  constexpr int kGridSide = 6;
  const auto get_cell = [](double fraction) { return std::clamp<int>((fraction + 0.5) * kGridSide, 0, kGridSide - 1); };
  std::bitset<kGridSide * kGridSide> occupied;
  for (const int feature_index : estimate.inlier_features) {
    const cv::Point2f& point = query.features.keypoints[feature_index].point;
    occupied.set(get_cell(point.x) * kGridSide + get_cell(point.y * query.features.image_size.aspectRatio()));
  }
  // A planar pose is only reported as a position with its covariance, so a rough map does not disqualify it.
  const Matrix6d covariance =
      estimate.kind == PoseKind::kSpatial ? estimate.GetPoseInMap().covariance : estimate.pose.covariance;
  return estimate.inlier_features.size() >= options_.min_inlier_count &&
         static_cast<int>(occupied.count()) >= options_.min_occupied_cell_count &&
         std::sqrt(covariance.topLeftCorner<3, 3>().trace()) < options_.max_position_sigma_m &&
         std::sqrt(covariance.bottomRightCorner<3, 3>().trace()) < options_.max_rotation_sigma_rad;
}

std::optional<PoseEstimate> PoseEstimator::EstimatePose(const PoseQuery& query, CandidatePointers views,
                                                        const std::optional<CameraPose>& prediction) const {
  constexpr size_t kMaxGuidingViewCount = 6;
  constexpr double kPredictedRadiusScale = 5;
  constexpr double kMaxBorrowedLensDeviation = 2.5;  // Standard deviations of the focal length.
  constexpr double kFocalTolerance = 0.08;           // As a fraction. A smaller difference is always accepted.
  constexpr double kUnknownLensCovarianceScale = 3;  // The focal length absorbs systematic errors of the landmarks.
  std::erase_if(views, [](const RetrievalCandidate* view) { return view->features->landmarks.landmarks.empty(); });
  if (views.empty()) return std::nullopt;
  std::ranges::stable_sort(views, std::greater{}, &RetrievalCandidate::match_count);
  // Planar views are at an arbitrary height, so they cannot be mixed with the others.
  const PoseKind kind = views[0]->view->geometry->kind;
  std::erase_if(views, [&](const RetrievalCandidate* view) { return view->view->geometry->kind != kind; });

  const std::vector<Correspondence> matched = CollectCorrespondences(views);
  const CandidatePointers guiding_views(views.begin(), views.begin() + std::min(views.size(), kMaxGuidingViewCount));
  std::optional<PoseSolution> solution = SolveFromMatches(query, matched);
  if (!solution && prediction) {
    std::vector<Correspondence> predicted = matched;
    AddGuidedMatches(query, guiding_views, {*prediction}, kPredictedRadiusScale * options_.search_radius_rad,
                     predicted);
    solution = SolveFromMatches(query, predicted);
  }
  if (!solution || HasRival(query, matched, *solution)) return std::nullopt;

  std::vector<Correspondence> correspondences = matched;
  AddGuidedMatches(query, guiding_views, *solution, options_.search_radius_rad, correspondences);
  const PoseRefinementOptions refinement{!query.is_lens_known, {}, options_.search_radius_rad / 4, 4};
  solution = RefinePose(correspondences, query.bearings, *solution, refinement);
  PoseEstimate estimate{.pose = solution->pose, .kind = kind};
  const double covariance_scale = options_.covariance_scale * (query.is_lens_known ? 1 : kUnknownLensCovarianceScale);
  estimate.pose.covariance *= covariance_scale;
  if (!query.is_lens_known) {
    // If the image is consistent with the map's own lens, that is the better estimate. The covariance stays that of a
    // free lens.
    const double max_deviation = kMaxBorrowedLensDeviation * std::sqrt(covariance_scale) * solution->log_focal_sigma;
    if (query.is_lens_borrowed && std::abs(solution->lens.log_focal_scale) < std::max(kFocalTolerance, max_deviation)) {
      constexpr double kMinKeptInlierFraction = 0.9;
      PoseSolution borrowed =
          RefinePose(correspondences, query.bearings, {solution->pose}, {.initial_sigma_rad = 0.05});
      if (borrowed.inliers.size() > kMinKeptInlierFraction * solution->inliers.size()) {
        estimate.pose = {borrowed.pose.map_from_camera, options_.covariance_scale * solution->pose.covariance};
        solution = std::move(borrowed);
      }
    }
    estimate.focal_length = query.focal_length * std::exp(solution->lens.log_focal_scale);
  }
  for (const int inlier : solution->inliers) estimate.inlier_features.push_back(correspondences[inlier].feature_index);
  AddSupport(query, views, *solution, estimate);
  return IsVerified(query, estimate) ? std::optional(std::move(estimate)) : std::nullopt;
}

}  // namespace bellhop::localization
