#include "server/localization/pose/bearing_intersection.h"

#include "common/geometry/angles.h"
#include "common/util/statistics.h"

namespace bellhop::localization {
namespace {

constexpr size_t kMinRelativeInlierCount = 8;
constexpr double kDefaultRangeM = 5;          // Of a feature indoors, if no nearby view has landmarks.
constexpr double kFeatureRangeSigma = 0.5;    // Of one feature about its view's typical range, as a fraction.
constexpr double kTypicalRangeSigma = 0.7;    // Of that typical range, likewise.
constexpr double kRoughPositionSigmaM = 0.4;  // Of a view's given pose, which no images have confirmed.
constexpr double kRoughYawSigmaRad = ToRadians(3);
constexpr double kAssumedFocalSigma = 0.2;  // Of an unknown focal length about the other image's, as a fraction.

double GetAzimuth(const Eigen::Vector3d& direction) { return std::atan2(direction.y(), direction.x()); }

// Solves for the query's pose from one view, with each matched feature at `range_m`, and very uncertain along its ray.
// That leaves the epipolar constraints, and a weak one on the distance.
std::optional<PlanarPose> EstimateFromView(const PoseQuery& query, const RetrievalCandidate& candidate,
                                           double range_m) {
  if (candidate.matches.pairs.size() < kMinRelativeInlierCount) return std::nullopt;
  const ViewGeometry& geometry = *candidate.view->geometry;
  const Eigen::Isometry3d map_from_view = geometry.GetMapFromCamera();
  // A view without a lens was most likely recorded by a camera like the query's.
  v1::Camera view_camera = candidate.view->fields.camera();
  const bool has_view_lens = HasLens(view_camera, candidate.features->image_size);
  if (!has_view_lens) view_camera = MakePinholeCamera(query.focal_length);
  const std::vector<Bearing> view_bearings = ComputeBearings(*candidate.features, view_camera);
  std::vector<Correspondence> correspondences;
  std::vector<double> turns_rad;
  for (const auto& [query_feature, view_feature] : candidate.matches.pairs) {
    if (!view_bearings[view_feature].IsValid()) continue;
    const Eigen::Vector3d direction = map_from_view.linear() * view_bearings[view_feature].direction;
    const Eigen::Vector3d ray = range_m * direction;
    constexpr double kModelSigmaRad = 0.003;  // Lenses of such maps are seldom calibrated.
    correspondences.push_back({query_feature, candidate.view_index, map_from_view.translation() + ray,
                               std::pow(kFeatureRangeSigma, 2) * ray * ray.transpose() +
                                   std::pow(kModelSigmaRad * range_m, 2) * Eigen::Matrix3d::Identity()});
    turns_rad.push_back(WrapAngle(GetAzimuth(direction) -
                                  GetAzimuth(map_from_view.linear() * query.bearings[query_feature].direction)));
  }
  // Cameras of one building are at about one height and tilt, which settles what matches on one wall leave open.
  constexpr double kHeightSigmaPerRange = 0.05;
  constexpr double kTiltSigmaRad = ToRadians(6);
  const Vector6d prior_sigmas{range_m, range_m, kHeightSigmaPerRange * range_m, kTiltSigmaRad, kTiltSigmaRad, 1};
  const CameraPose prior{ApplyStep(map_from_view, {0, 0, 0, 0, 0, ComputeMedian(turns_rad)}),
                         prior_sigmas.cwiseAbs2().asDiagonal()};
  PoseSolution solution{prior};
  for (const double initial_sigma_rad : {0.2, 0.03}) {
    solution = RefinePose(correspondences, query.bearings, solution,
                          {.prior = prior, .initial_sigma_rad = initial_sigma_rad, .iteration_count = 6});
  }
  if (solution.inliers.size() < std::max(kMinRelativeInlierCount, correspondences.size() / 2)) return std::nullopt;

  constexpr double kCovarianceScale = 4;  // The ranges of neighboring features are not independent.
  ViewGeometry rough = geometry;
  rough.position_sigma_m = std::hypot(geometry.position_sigma_m, kRoughPositionSigmaM);
  rough.rotation_sigma_rad = std::hypot(geometry.rotation_sigma_rad, kRoughYawSigmaRad);
  rough.relative_scale_sigma = kTypicalRangeSigma;
  solution.pose.covariance = kCovarianceScale * solution.pose.covariance +
                             ComputeMapCovariance(rough, solution.pose.map_from_camera.translation());
  if (!has_view_lens || !query.is_lens_known) {
    // A zoom looks like a step along the optical axis.
    const Eigen::Vector3d step = kAssumedFocalSigma * range_m * map_from_view.linear().col(2);
    solution.pose.covariance.topLeftCorner<3, 3>() += step * step.transpose();
  }
  return ProjectToPlane(solution.pose);
}

Eigen::Vector3d SubtractPlanarPoses(const PlanarPose& a, const PlanarPose& b) {
  Eigen::Vector3d difference = a.xy_yaw - b.xy_yaw;
  difference.z() = WrapAngle(difference.z());
  return difference;
}

}  // namespace

std::optional<PlanarEstimate> IntersectBearings(const PoseQuery& query, const CandidatePointers& views) {
  constexpr double kMaxChiSquare = 9;  // 97% at three degrees of freedom.
  constexpr int kMinRangeLandmarkCount = 20;
  constexpr double kSamePositionM = 1;  // Views this close share their errors, so they count as one.
  std::vector<double> ranges_m;
  for (const RetrievalCandidate* view : views) {
    const ViewGeometry& geometry = *view->view->geometry;
    if (geometry.landmark_count >= kMinRangeLandmarkCount) ranges_m.push_back(geometry.median_range_m);
  }
  const double range_m = ranges_m.empty() ? kDefaultRangeM : ComputeMedian(ranges_m);

  std::vector<std::pair<const RetrievalCandidate*, PlanarPose>> estimates;
  for (const RetrievalCandidate* view : views) {
    const std::optional<PlanarPose> pose = EstimateFromView(query, *view, range_m);
    if (!pose && estimates.empty()) return std::nullopt;
    if (!pose) continue;
    const PlanarPose& first = estimates.empty() ? *pose : estimates[0].second;
    const Eigen::Vector3d difference = SubtractPlanarPoses(*pose, first);
    if (difference.dot((pose->covariance + first.covariance).inverse() * difference) < kMaxChiSquare)
      estimates.emplace_back(view, *pose);
  }
  if (estimates.empty()) return std::nullopt;

  PlanarEstimate result{estimates[0].second};
  Eigen::Matrix3d information = Eigen::Matrix3d::Zero();
  Eigen::Vector3d weighted_sum = Eigen::Vector3d::Zero();
  for (const auto& [view, pose] : estimates) {
    const auto duplicate_count = std::ranges::count_if(estimates, [&](const auto& other) {
      return (*other.first->view->GetPosition() - *view->view->GetPosition()).norm() < kSamePositionM;
    });
    const Eigen::Matrix3d weight = pose.covariance.inverse() / duplicate_count;
    information += weight;
    weighted_sum += weight * SubtractPlanarPoses(pose, result.pose);
    result.supporting_views.push_back(view->view_index);
  }
  result.pose.covariance = information.inverse();
  result.pose.xy_yaw += result.pose.covariance * weighted_sum;
  // The guess of the range is common to all views, so more of them shrink the error less than this sum suggests.
  result.pose.covariance *= std::sqrt(estimates.size());
  return result;
}

}  // namespace bellhop::localization
