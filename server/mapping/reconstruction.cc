#include "server/mapping/reconstruction.h"

#include "absl/log/log.h"
#include "common/geometry/conversions.h"
#include "server/localization/cascade.h"
#include "server/localization/serialization.h"
#include "server/mapping/frame_alignment.h"
#include "server/mapping/offered_views.h"
#include "server/mapping/scene_builder.h"
#include "server/mapping/scene_reconstruction.h"
#include "server/maps/store_error_scope.h"

namespace bellhop::mapping {
namespace {

using localization::PoseKind;
using ViewPointer = std::shared_ptr<const localization::View>;

// The views with poses that share a level and a coordinate frame, in the order in which they were taken.
struct Recording {
  std::string pose_frame;
  std::vector<ViewPointer> views;
};

// Returns the recordings of each level, starting with that whose frame the level uses.
std::map<std::string, std::vector<Recording>> ListRecordings(const localization::ViewIndex& index) {
  std::map<std::string, std::vector<Recording>> levels;
  for (const ViewPointer& view : index.views()) {
    if (!GetGivenPose(view->fields)) continue;
    std::vector<Recording>& recordings = levels[view->fields.level()];
    auto it = std::ranges::find(recordings, view->fields.pose_frame(), &Recording::pose_frame);
    if (it == recordings.end())
      it = recordings.insert(view->fields.pose_frame().empty() ? recordings.begin() : it, {view->fields.pose_frame()});
    it->views.push_back(view);
  }
  for (auto& [level, recordings] : levels) {
    for (Recording& recording : recordings) {
      std::ranges::stable_sort(recording.views, {}, [](const ViewPointer& view) {
        return std::pair<std::string_view, int64_t>(view->fields.tour(), view->fields.frame());
      });
    }
  }
  return levels;
}

struct GeometryRow {
  db::Id view_id;
  std::string summary;
  std::string landmarks;
};

class LevelReconstructor {
 public:
  LevelReconstructor(maps::MapRepository& repository, maps::MapSnapshotPtr map, std::string level,
                     const std::string& reference_frame, const ParallelFor& parallel_for)
      : repository_(repository),
        map_(std::move(map)),
        level_(std::move(level)),
        reference_frame_(reference_frame),
        reference_frame_hash_(db::ComputeChecksum(reference_frame)),
        parallel_for_(parallel_for) {}

  absl::Status UpdateRecordings(std::span<const Recording> recordings) {
    const auto is_complete = [&](const Recording& recording) {
      return std::ranges::all_of(recording.views, [&](const ViewPointer& view) { return IsCurrent(*view); });
    };
    if (std::ranges::all_of(recordings, is_complete)) return absl::OkStatus();
    // A recording may overlap only one that is aligned after it, so the failed ones are retried after each success.
    std::vector<const Recording*> remaining;
    for (const Recording& recording : recordings) remaining.push_back(&recording);
    for (size_t i = 0; i < remaining.size();) {
      ASSIGN_OR_RETURN(const bool is_aligned, UpdateRecording(*remaining[i]));
      if (is_aligned) remaining.erase(remaining.begin() + i);
      i = is_aligned ? 0 : i + 1;
    }
    for (const Recording* recording : remaining) RETURN_IF_ERROR(MarkUnaligned(*recording));
    return absl::OkStatus();
  }

 private:
  bool IsCurrent(const localization::View& view) const {
    return view.geometry && view.geometry->reference_frame_hash == reference_frame_hash_;
  }
  bool IsReconstructed(const localization::View& view) const {
    return view.IsAligned() && IsCurrent(view) && view.fields.level() == level_;
  }

  // Returns whether a concurrent edit has changed the pose of `view`. That edit starts a reconstruction of its own.
  bool WasEdited(const ViewPointer& view) const {
    const std::optional<int> view_index = map_->index.FindViewIndex(view->fields.id());
    return view_index && localization::HashGeometryInputs(map_->index[*view_index].fields) !=
                             localization::HashGeometryInputs(view->fields);
  }

  // Returns map_from_frame for `view`, whose given pose is `given`, if it is reconstructed or localizes precisely.
  std::optional<Eigen::Isometry3d> FindAnchor(const localization::View& view, const Eigen::Isometry3d& given) const {
    constexpr double kMaxVarianceM2 = 0.15 * 0.15;
    if (IsReconstructed(view)) return view.geometry->GetMapFromCamera() * given.inverse();
    const localization::CascadeLocalizer localizer(repository_.extractor().embedder(),
                                                   repository_.registry().GetFeatureSource());
    const v1::LocalizeResponse response = localizer.LocalizeStoredView(
        view, {.index = map_->index, .filter = std::bind_front(&LevelReconstructor::IsReconstructed, this)});
    if (response.outcome() != v1::OUTCOME_LOCALIZED) return std::nullopt;
    if (response.has_pose() && view.fields.has_map_from_camera())
      return FromProto(response.pose().map_from_camera()).value_or(given) * given.inverse();
    const v1::Candidate& best = response.candidates(0);
    if (!best.has_position() || best.position_covariance(0) + best.position_covariance(3) > kMaxVarianceM2)
      return std::nullopt;
    return localization::MakeLevelCameraPose(best.position().x(), best.position().y(), best.yaw_rad()) *
           localization::MakeLevelCameraPose(given(0, 3), given(1, 3), localization::GetYaw(given)).inverse();
  }

  // Returns the given poses of `recording` in the level's frame, or nothing if it cannot be aligned.
  absl::StatusOr<std::vector<Eigen::Isometry3d>> AlignRecording(const Recording& recording) const {
    std::vector<Eigen::Isometry3d> poses;
    poses.reserve(recording.views.size());
    for (const ViewPointer& view : recording.views) poses.push_back(*GetGivenPose(view->fields));
    if (recording.pose_frame == reference_frame_) return poses;
    std::vector<std::optional<Eigen::Isometry3d>> found(poses.size());
    RETURN_IF_ERROR(parallel_for_(poses.size(), [&](size_t i) {
      const maps::StoreErrorScope store_errors;
      found[i] = FindAnchor(*recording.views[i], poses[i]);
      return store_errors.status();
    }));
    std::vector<Anchor> anchors;
    for (int i = 0; i < std::ssize(found); ++i) {
      if (found[i]) anchors.push_back({i, *found[i]});
    }
    std::vector<Eigen::Isometry3d> aligned = InterpolateAnchors(poses, anchors);
    for (size_t i = 0; i < aligned.size(); ++i) aligned[i] = aligned[i] * poses[i];
    return aligned;
  }

  // Returns whether `recording` is aligned.
  absl::StatusOr<bool> UpdateRecording(const Recording& recording) {
    constexpr size_t kViewsPerScene = 250;  // It bounds the time and memory of a bundle adjustment.
    constexpr int kMinLandmarkCount = 30;   // A view with fewer is redone if it is next to a new one.
    const std::vector<ViewPointer>& views = recording.views;
    if (std::ranges::all_of(views, [&](const ViewPointer& view) { return IsReconstructed(*view); })) return true;
    ASSIGN_OR_RETURN(const std::vector<Eigen::Isometry3d> poses, AlignRecording(recording));
    if (poses.empty()) return false;
    std::vector<db::Id> pending_ids;
    absl::flat_hash_map<db::Id, Eigen::Isometry3d> pending_poses;
    for (size_t i = 0; i < views.size(); ++i) {
      constexpr size_t kNearbyViewCount = 5;
      const auto nearby = std::span(views)
                              .first(std::min(views.size(), i + kNearbyViewCount + 1))
                              .subspan(i - std::min(i, kNearbyViewCount));
      const auto may_move_view = [&](const ViewPointer& view) {
        return !IsReconstructed(*view) && (!IsOfferedView(view->fields) || IsOfferedView(views[i]->fields));
      };
      const bool is_final = IsReconstructed(*views[i]) && (views[i]->geometry->landmark_count >= kMinLandmarkCount ||
                                                           std::ranges::none_of(nearby, may_move_view));
      if (is_final) continue;
      pending_ids.push_back(views[i]->fields.id());
      pending_poses.emplace(pending_ids.back(), poses[i]);
    }
    const size_t scene_count = (pending_ids.size() + kViewsPerScene - 1) / kViewsPerScene;
    for (size_t scene = 0; scene < scene_count; ++scene) {
      const auto ids = std::span(pending_ids)
                           .first((scene + 1) * pending_ids.size() / scene_count)
                           .subspan(scene * pending_ids.size() / scene_count);
      if (std::ranges::any_of(views, std::bind_front(&LevelReconstructor::WasEdited, this))) break;
      RETURN_IF_ERROR(ReconstructViews(ids, pending_poses));
      for (const db::Id id : ids) pending_poses.erase(id);
    }
    return true;
  }

  absl::Status ReconstructViews(std::span<const db::Id> view_ids,
                                const absl::flat_hash_map<db::Id, Eigen::Isometry3d>& pending_poses) {
    std::vector<int> view_indices;
    for (const db::Id id : view_ids) {
      if (const auto view_index = map_->index.FindViewIndex(id)) view_indices.push_back(*view_index);
    }
    const SceneSources sources{repository_.registry(), map_->index,
                               std::bind_front(&LevelReconstructor::IsReconstructed, this), pending_poses};
    const ParallelFor checked_parallel_for = [&](size_t count, const IndexedTask& task) {
      return parallel_for_(count, [&](size_t i) {
        const maps::StoreErrorScope store_errors;
        RETURN_IF_ERROR(task(i));
        return store_errors.status();
      });
    };
    ASSIGN_OR_RETURN(MatchedScene matched, BuildScene(sources, view_indices, checked_parallel_for));
    ReconstructScene(std::move(matched.pairs), matched.scene);
    std::vector<ReconstructedView> results = SummarizeScene(matched.scene);
    std::vector<GeometryRow> rows;
    for (size_t i = 0; i < view_indices.size(); ++i) {
      const v1::View& fields = map_->index[view_indices[i]].fields;
      results[i].geometry.kind = fields.has_map_from_camera() ? PoseKind::kSpatial : PoseKind::kPlanar;
      rows.push_back(MakeRow(fields, std::move(results[i])));
    }
    return StoreRows(rows);
  }

  absl::Status MarkUnaligned(const Recording& recording) {
    std::vector<GeometryRow> rows;
    for (const ViewPointer& view : recording.views) {
      if (!IsCurrent(*view)) rows.push_back(MakeRow(view->fields, {}));
    }
    if (rows.empty()) return absl::OkStatus();
    LOG(WARNING) << "map '" << map_->name << "': " << rows.size() << " views in the coordinate frame '"
                 << recording.pose_frame << "' do not overlap the rest of their level, so they give no position";
    return StoreRows(rows);
  }

  GeometryRow MakeRow(const v1::View& fields, ReconstructedView result) const {
    std::string landmarks = localization::Serialize(result.landmarks);
    result.geometry.input_hash = localization::HashGeometryInputs(fields);
    result.geometry.reference_frame_hash = reference_frame_hash_;
    result.geometry.revision = 1 + db::ComputeChecksum(landmarks);
    return {fields.id(), localization::Serialize(result.geometry), std::move(landmarks)};
  }

  absl::Status StoreRows(std::span<const GeometryRow> rows) {
    const auto put_rows = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
      // The rows may index features that a redaction has replaced. It starts a reconstruction of its own.
      if (map.image_revision != map_->image_revision) return absl::OkStatus();
      for (const auto& [view_id, summary, landmarks] : rows) writer.PutGeometry(view_id, summary, landmarks);
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(map_, repository_.editor().EditMap({}, map_->name, maps::ChangeKind::kGeometry, put_rows));
    return absl::OkStatus();
  }

  maps::MapRepository& repository_;
  maps::MapSnapshotPtr map_;  // Replaced after each write.
  const std::string level_;
  const std::string reference_frame_;
  const uint64_t reference_frame_hash_;
  const ParallelFor& parallel_for_;
};

}  // namespace

absl::Status UpdateReconstruction(maps::MapRepository& repository, const std::string& map_name,
                                  const ParallelFor& parallel_for) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, repository.registry().FindMap(map_name));
  for (const auto& [level, recordings] : ListRecordings(map->index))
    RETURN_IF_ERROR(LevelReconstructor(repository, map, level, recordings[0].pose_frame, parallel_for)
                        .UpdateRecordings(recordings));
  return absl::OkStatus();
}

std::string GetLevelPoseFrame(const maps::MapSnapshot& map, const std::string& level) {
  const std::vector<Recording> recordings = std::move(ListRecordings(map.index)[level]);
  return recordings.empty() ? "" : recordings[0].pose_frame;
}

absl::Status UpdateAllReconstructions(maps::MapRepository& repository) {
  for (const maps::MapSnapshotPtr& map : repository.registry().ListMaps()) {
    const absl::Status status = UpdateReconstruction(repository, map->name);
    if (!absl::IsDataLoss(status)) RETURN_IF_ERROR(status);
    LOG_IF(ERROR, !status.ok()) << "map '" << map->name << "' has incomplete landmarks: " << status.message();
  }
  return absl::OkStatus();
}

}  // namespace bellhop::mapping
