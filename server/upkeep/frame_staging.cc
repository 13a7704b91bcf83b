#include "server/upkeep/frame_staging.h"

#include "absl/time/clock.h"
#include "imaging/decode.h"
#include "server/mapping/offered_views.h"
#include "server/mapping/reconstruction.h"
#include "server/mapping/view_importer.h"
#include "server/upkeep/stream_monitor.h"

namespace bellhop::upkeep {
namespace {

bool IsUsableImage(const v1::Image& image) {
  const absl::StatusOr<DecodedImage> decoded = DecodeImage(image, localization::kMinDecodedPixels);
  if (!decoded.ok()) return false;
  const ImageQuality quality = MeasureQuality(decoded->pixels);
  return !quality.IsBlank() && !quality.IsBlurred();
}

// Adds the views to stage to `batch`, with their names, places and coordinate frames. `draft` may be null.
void SelectOfferedViews(const maps::MapSnapshot& map, const maps::MapSnapshot* draft,
                        const v1::StoredPlaceCounts& counts, std::vector<v1::View> views, const StagingLimits& limits,
                        v1::ImportViewsRequest& batch) {
  std::vector<const v1::View*> staged_views;
  for (int i = 0; draft != nullptr && i < draft->index.size(); ++i) staged_views.push_back(&draft->index[i].fields);
  const std::string time = absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone());
  std::map<std::string, std::string> pose_frames;  // By level.
  for (v1::View& view : views) {
    const NearestPlace nearest = FindNearestPlace(map, view.level(), {view.position().x(), view.position().y()});
    if (!nearest.is_certain) continue;
    const db::PlaceRow& place = map.GetPlace(nearest.place_id);
    const auto is_in_place = [&](const v1::View* other) {
      return other->level() == place.level && other->place() == place.name;
    };
    if (!NeedsNewViews(SummarizePlace(counts, place).condition()) ||
        std::ssize(staged_views) >= limits.max_views_per_draft ||
        std::ranges::count_if(staged_views, is_in_place) >= limits.max_views_per_place ||
        std::ranges::any_of(staged_views, [&](const v1::View* other) { return HaveSimilarPoses(*other, view); }) ||
        !IsUsableImage(view.image())) {
      continue;
    }
    view.set_name(absl::StrCat(mapping::kOfferedViewPrefix, time, "-", staged_views.size(), ".jpg"));
    view.set_place(place.name);
    // Any other coordinate frame could become the level's, and so move all its views.
    if (!pose_frames.contains(place.level)) pose_frames[place.level] = mapping::GetLevelPoseFrame(map, place.level);
    view.set_pose_frame(pose_frames[place.level]);
    staged_views.push_back(&(*batch.add_views() = std::move(view)));
  }
}

}  // namespace

absl::Status CheckDraftAcceptsOffers(const maps::MapRegistry& registry, const maps::MapSnapshot& map,
                                     const StagingLimits& limits) {
  const maps::MapSnapshotPtr draft = registry.FindDraft(map.id);
  if (draft == nullptr) return absl::OkStatus();
  if (!std::ranges::all_of(draft->index.views(), [](const auto& view) { return mapping::IsOfferedView(view->fields); }))
    return FailedPrecondition("the draft holds a staged import; publish or discard it");
  if (draft->index.size() >= limits.max_views_per_draft)
    return FailedPrecondition("the draft has its limit of ", limits.max_views_per_draft,
                              " views; publish or discard it");
  return absl::OkStatus();
}

absl::Status StageOfferedViews(maps::MapRepository& repository, const privacy::PeopleMasker& masker, db::Id map_id,
                               const v1::StoredPlaceCounts& counts, std::vector<v1::View> views,
                               const StagingLimits& limits, const mapping::ParallelFor& parallel_for) {
  const maps::MapRegistry& registry = repository.registry();
  const maps::MapSnapshotPtr map = registry.FindMapById(map_id);
  if (map == nullptr) return absl::OkStatus();
  const auto is_allowed = [&] {
    const maps::MapSnapshotPtr current = registry.FindMapById(map_id);
    return current != nullptr && current->name == map->name && current->settings.collect_frames() &&
           CheckDraftAcceptsOffers(registry, *current, limits).ok();
  };
  if (!is_allowed()) return absl::OkStatus();
  v1::ImportViewsRequest batch;
  batch.set_map(map->name);
  batch.set_stage(true);
  SelectOfferedViews(*map, registry.FindDraft(map_id).get(), counts, std::move(views), limits, batch);
  if (batch.views().empty()) return absl::OkStatus();
  mapping::ViewImporter importer(repository, {"upkeep", "robots' frames"}, parallel_for, &masker);
  // Masking takes seconds, in which the consent may be withdrawn.
  importer.set_precondition([&] { return is_allowed() ? absl::OkStatus() : absl::CancelledError(); });
  absl::Status status = importer.ImportBatch(std::move(batch)).status();
  if (status.ok()) status = importer.FinishImport();
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace bellhop::upkeep
