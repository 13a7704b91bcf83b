#include "server/upkeep/stream_monitor.h"

#include "common/geometry/conversions.h"
#include "common/sensors/raw_image.h"
#include "server/mapping/offered_views.h"

namespace bellhop::upkeep {
namespace {

void SetViewPose(const Eigen::Isometry3d& map_from_camera, bool is_planar, v1::View& view) {
  view.mutable_position()->set_x(map_from_camera(0, 3));
  view.mutable_position()->set_y(map_from_camera(1, 3));
  view.set_yaw_rad(localization::GetYaw(map_from_camera));
  if (!is_planar) *view.mutable_map_from_camera() = ToProto(map_from_camera);
}

std::optional<Eigen::Isometry3d> GetOdomFromCamera(const v1::StreamFramesRequest& frame) {
  if (!frame.has_odometry() || !frame.has_base_from_camera()) return std::nullopt;
  const absl::StatusOr<Eigen::Isometry3d> base_from_camera = FromProto(frame.base_from_camera());
  return base_from_camera.ok() ? std::optional(FromProto(frame.odometry()) * *base_from_camera) : std::nullopt;
}

// Returns null unless `response` is localized.
const localization::View* FindLocalizedView(const maps::MapSnapshot& map, const v1::LocalizeResponse& response) {
  if (response.outcome() != v1::OUTCOME_LOCALIZED || response.candidates().empty()) return nullptr;
  const std::optional<int> view_index = map.index.FindViewIndex(response.candidates(0).view_id());
  return view_index ? &map.index[*view_index] : nullptr;
}

}  // namespace

bool HaveSimilarPoses(const v1::View& first, const v1::View& second) {
  constexpr double kMaxDistanceM = 0.6;
  constexpr double kMaxAngleRad = ToRadians(25);
  return first.level() == second.level() &&
         std::hypot(first.position().x() - second.position().x(), first.position().y() - second.position().y()) <
             kMaxDistanceM &&
         std::abs(WrapAngle(first.yaw_rad() - second.yaw_rad())) < kMaxAngleRad;
}

// Offered views are ignored, so that a place's extent cannot drift from one publication to the next.
NearestPlace FindNearestPlace(const maps::MapSnapshot& map, const std::string& level, const Eigen::Vector2d& position) {
  constexpr double kMaxDistanceM = 2.5;
  constexpr double kMinRivalDistanceRatio = 1.5;
  NearestPlace nearest;
  double nearest_distance_m = INFINITY;
  double rival_distance_m = INFINITY;
  for (const auto& view : map.index.views()) {
    if (view->fields.level() != level || mapping::IsOfferedView(view->fields)) continue;
    const std::optional<Eigen::Vector2d> view_position = view->GetPosition();
    if (!view_position) continue;
    const double distance_m = (*view_position - position).norm();
    if (view->place != nearest.place_id)
      rival_distance_m = std::min(rival_distance_m, std::max(distance_m, nearest_distance_m));
    if (distance_m >= nearest_distance_m) continue;
    nearest_distance_m = distance_m;
    nearest.place_id = view->place;
  }
  nearest.is_certain = rival_distance_m > kMinRivalDistanceRatio * nearest_distance_m;
  return nearest_distance_m <= kMaxDistanceM ? nearest : NearestPlace();
}

void StreamMonitor::Reset() {
  segment_.reset();
  last_place_id_ = 0;
}

bool StreamMonitor::AdvanceToFrame(const v1::StreamFramesRequest& frame, const v1::LocalizeResponse& response) {
  const double time_s = frame.capture_time_s();
  if (frame.forget_place() || (frame.has_odometry() && time_s - last_progress_time_s_ > options_.max_standstill_s))
    Reset();
  // Without a running clock, a standstill would go unnoticed.
  if (!(time_s > std::exchange(last_frame_time_s_, time_s))) segment_.reset();
  if (!frame.has_odometry()) {
    const std::pair result(response.outcome(), response.candidates().empty() ? 0 : response.candidates(0).view_id());
    return std::exchange(last_result_, result) != result;
  }
  const Eigen::Isometry3d odom_from_base = FromProto(frame.odometry());
  if (keyframe_odom_from_base_) {
    const localization::Vector6d step = localization::ComputeStep(*keyframe_odom_from_base_, odom_from_base);
    const double distance_m = step.head<3>().norm();
    const double angle_rad = step.tail<3>().norm();
    if (distance_m < options_.keyframe_distance_m && angle_rad < ToRadians(options_.keyframe_angle_deg)) return false;
    if (segment_) segment_->path_m += distance_m + options_.path_m_per_rad * angle_rad;
    if (segment_ && segment_->path_m > options_.max_path_m) Reset();
  }
  keyframe_odom_from_base_ = odom_from_base;
  last_progress_time_s_ = time_s;
  return true;
}

std::optional<StreamMonitor::Anchor> StreamMonitor::MakeAnchor(const localization::View& best_view,
                                                               const v1::LocalizeResponse& response,
                                                               const Eigen::Isometry3d& odom_from_camera) const {
  const v1::Candidate& best = response.candidates(0);
  const bool is_precise =
      best.position_covariance_size() == 4 && best.has_yaw_stddev_rad() &&
      std::sqrt(best.position_covariance(0) + best.position_covariance(3)) < options_.max_anchor_stddev_m &&
      best.yaw_stddev_rad() < ToRadians(options_.max_anchor_stddev_deg);
  if (!is_precise) return std::nullopt;
  if (const auto map_from_camera = FromProto(response.pose().map_from_camera());
      response.has_pose() && map_from_camera.ok()) {
    return Anchor{best.level(), *map_from_camera * odom_from_camera.inverse()};
  }
  if (!best_view.geometry || best_view.geometry->kind != localization::PoseKind::kPlanar) return std::nullopt;
  const Eigen::Isometry3d odom_from_level_camera = localization::MakeLevelCameraPose(
      odom_from_camera(0, 3), odom_from_camera(1, 3), localization::GetYaw(odom_from_camera));
  return Anchor{best.level(),
                localization::MakeLevelCameraPose(best.position().x(), best.position().y(), best.yaw_rad()) *
                    odom_from_level_camera.inverse(),
                /*is_planar=*/true};
}

void StreamMonitor::HoldFrame(Segment& segment, const v1::StreamFramesRequest& frame,
                              const Eigen::Isometry3d& odom_from_camera,
                              std::counting_semaphore<>& holding_permits) const {
  constexpr int kRawFrameJpegQuality = 90;
  v1::View view;
  view.set_level(segment.anchor.level);
  SetViewPose(segment.anchor.map_from_odom * odom_from_camera, /*is_planar=*/true, view);
  const auto is_similar = [&](const HeldFrame& held) { return HaveSimilarPoses(held.view, view); };
  if (segment.frames.size() >= options_.max_held_frame_count || std::ranges::any_of(segment.frames, is_similar)) return;
  if (segment.permit == nullptr && holding_permits.try_acquire()) segment.permit.reset(&holding_permits);
  if (segment.permit == nullptr) return;
  absl::StatusOr<v1::Image> image = CompressImage(frame.image(), kRawFrameJpegQuality);
  if (!image.ok() || segment.held_bytes + image->data().size() > options_.max_held_bytes) return;
  segment.held_bytes += image->data().size();
  *view.mutable_image() = *std::move(image);
  *view.mutable_camera() = frame.camera();
  segment.frames.push_back({std::move(view), odom_from_camera, segment.path_m});
}

std::vector<v1::View> StreamMonitor::CloseSegment(Segment segment, const Anchor& end,
                                                  const Eigen::Isometry3d& odom_from_camera) const {
  const Anchor& start = segment.anchor;
  const localization::Vector6d error =
      localization::ComputeStep(start.map_from_odom * odom_from_camera, end.map_from_odom * odom_from_camera);
  const double max_error_m =
      std::min(options_.max_closure_error_m, options_.base_closure_error_m + options_.drift_m_per_m * segment.path_m);
  const double max_error_deg = std::min(options_.max_closure_error_deg,
                                        options_.base_closure_error_deg + options_.drift_deg_per_m * segment.path_m);
  const bool is_closed = error.head<3>().norm() <= max_error_m && error.tail<3>().norm() <= ToRadians(max_error_deg);
  if (!is_closed) return {};
  std::vector<v1::View> views;
  for (HeldFrame& held : segment.frames) {
    const Eigen::Isometry3d from_start = start.map_from_odom * held.odom_from_camera;
    const localization::Vector6d step =
        localization::ComputeStep(from_start, end.map_from_odom * held.odom_from_camera);
    SetViewPose(localization::ApplyStep(from_start, held.path_m / segment.path_m * step),
                start.is_planar || end.is_planar, held.view);
    views.push_back(std::move(held.view));
  }
  return views;
}

StreamMonitor::Result StreamMonitor::AddFrame(const maps::MapSnapshot& map, const v1::StreamFramesRequest& frame,
                                              const v1::LocalizeResponse& response,
                                              std::counting_semaphore<>& holding_permits) {
  if (std::exchange(map_id_, map.id) != map.id) Reset();
  const bool is_keyframe = AdvanceToFrame(frame, response);
  const localization::View* const best_view = FindLocalizedView(map, response);
  const std::optional<Eigen::Isometry3d> odom_from_camera = GetOdomFromCamera(frame);
  const std::string& known_level = best_view != nullptr ? best_view->fields.level() : frame.localize().level();
  if (segment_ && !known_level.empty() && known_level != segment_->anchor.level) Reset();
  if (!odom_from_camera) segment_.reset();
  if (segment_ && !map.settings.collect_frames()) segment_ = Segment{segment_->anchor, segment_->path_m};

  Result result;
  if (best_view != nullptr) {
    last_place_id_ = best_view->place;
    miss_count_ = 0;
    if (is_keyframe) result.outcome = {best_view->place, /*is_localized=*/true};
  } else if (is_keyframe) {
    db::Id place_id = ++miss_count_ <= options_.max_unposed_miss_count ? last_place_id_ : 0;
    if (segment_ && odom_from_camera) {
      const Eigen::Vector3d position = segment_->anchor.map_from_odom * odom_from_camera->translation();
      place_id = FindNearestPlace(map, segment_->anchor.level, position.head<2>()).place_id;
    }
    if (place_id != 0) result.outcome = {place_id, /*is_localized=*/false};
  }
  if (!odom_from_camera) return result;

  if (const auto anchor = best_view != nullptr ? MakeAnchor(*best_view, response, *odom_from_camera) : std::nullopt) {
    if (segment_) result.offered_views = CloseSegment(*std::move(segment_), *anchor, *odom_from_camera);
    segment_ = Segment{*anchor};
    last_progress_time_s_ = frame.capture_time_s();
  } else if (segment_ && is_keyframe && map.settings.collect_frames()) {
    HoldFrame(*segment_, frame, *odom_from_camera, holding_permits);
  }
  return result;
}

}  // namespace bellhop::upkeep
