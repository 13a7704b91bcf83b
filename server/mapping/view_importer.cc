#include "server/mapping/view_importer.h"

#include "absl/strings/escaping.h"
#include "common/util/names.h"
#include "imaging/decode.h"
#include "server/lifts/lift_requests.h"
#include "server/mapping/draft_requests.h"
#include "server/mapping/level_check.h"
#include "server/mapping/reconstruction.h"
#include "server/mapping/settings_requests.h"
#include "server/mapping/tour_requests.h"
#include "server/mapping/view_normalization.h"

namespace bellhop::mapping {
namespace {

// Creates the places that `batch` lists. A link is stored only if its target precedes it in that list. Returns the ids
// of those that have views in the source but are not in `live_map`, which may be null.
std::vector<db::Id> StorePlaces(const v1::ImportViewsRequest& batch, const maps::MapSnapshot* live_map, db::Id map_id,
                                db::MapWriter& writer) {
  std::map<std::pair<std::string, std::string>, db::Id> place_ids;
  std::vector<db::Id> new_place_ids;
  for (const v1::Place& place : batch.places()) {
    const v1::PlaceKey& key = place.key();
    const bool is_new = live_map != nullptr && !writer.FindPlaceId(live_map->id, key.level(), key.name());
    const db::Id place_id = writer.GetOrCreatePlace(
        map_id, key.level(), key.name(), place.automatic() ? db::Origin::kTourSegment : db::Origin::kUserNamed);
    if (is_new && place.view_count() > 0) new_place_ids.push_back(place_id);
    place_ids[{key.level(), key.name()}] = place_id;
    for (const v1::PlaceKey& link : place.links()) {
      if (const auto it = place_ids.find({link.level(), link.name()}); it != place_ids.end())
        writer.LinkPlaces(place_id, it->second);
    }
  }
  return new_place_ids;
}

}  // namespace

absl::Status ViewImporter::AcceptBatch(const v1::ImportViewsRequest& batch) {
  RETURN_IF_ERROR(CheckName("map", batch.map()));
  if (has_ended_) return Invalid("last_batch: was set in an earlier batch; expected the end of the stream");
  if (batch.views_size() > kMaxViewsPerBatch)
    return Invalid("views: has ", batch.views_size(), " entries, over ", kMaxViewsPerBatch, ", the limit per batch");
  for (const v1::Place& place : batch.places()) {
    RETURN_IF_ERROR(CheckOptionalName("places.key.level", place.key().level()));
    RETURN_IF_ERROR(CheckName("places.key.name", place.key().name()));
  }
  if (!map_name().empty()) {
    if (batch.map() == map_name()) return absl::OkStatus();
    return Invalid("map: is '", batch.map(), "'; expected '", map_name(), "', as earlier in this stream");
  }
  RETURN_IF_ERROR(CheckOptionalName("source", batch.source(), kMaxViewNameBytes));
  const absl::StatusOr<maps::MapSnapshotPtr> map = repository_.registry().FindMap(batch.map());
  if (!batch.replace_tour().empty()) {
    if (batch.stage()) return Invalid("replace_tour: is set with `stage`; expected at most one of them");
    RETURN_IF_ERROR(map.status());
    RETURN_IF_ERROR(FindTourViews(**map, "replace_tour", batch.replace_tour()).status());
  }
  original_map_ = map.value_or(nullptr);
  settings_.set_map(batch.map());
  settings_.set_validate_only(batch.validate_only());
  settings_.set_source(batch.source());
  settings_.set_stage(batch.stage());
  settings_.set_replace_tour(batch.replace_tour());
  return absl::OkStatus();
}

absl::Status ViewImporter::ForEachView(std::vector<PendingView>& views,
                                       const std::function<absl::Status(PendingView&)>& task) const {
  return parallel_for_(views.size(), [&](size_t i) {
    const std::string name = absl::Utf8SafeCHexEscape(views[i].view->name().substr(0, kMaxViewNameBytes));
    return PrefixError(absl::StrCat("view '", name, "'"), task(views[i]));
  });
}

// Keeps only thumbnails, so that memory does not grow with the batch's pixels. PrepareView decodes each retained image
// again.
absl::Status ViewImporter::RemoveNearDuplicates(std::vector<PendingView>& views) {
  RETURN_IF_ERROR(ForEachView(views, [](PendingView& pending) -> absl::Status {
    ASSIGN_OR_RETURN(const DecodedImage image, NormalizeAndDecodeView(*pending.view));
    pending.thumbnail = MakeThumbnail(image.pixels);
    return absl::OkStatus();
  }));
  std::vector<PendingView> retained_views;
  for (PendingView& pending : views) {
    const v1::View& view = *pending.view;
    cv::Mat1f& last_thumbnail = last_thumbnails_[absl::StrCat(view.tour(), "\n", view.level(), "\n", view.place())];
    if (AreNearDuplicates(last_thumbnail, pending.thumbnail)) continue;
    last_thumbnail = pending.thumbnail;
    retained_views.push_back(std::move(pending));
  }
  views = std::move(retained_views);
  return absl::OkStatus();
}

absl::Status ViewImporter::MaskView(PendingView& pending) const {
  if (!must_mask_ || std::exchange(pending.was_examined, true)) return absl::OkStatus();
  ASSIGN_OR_RETURN(pending.was_masked, masker_->MaskView(*pending.view));
  return absl::OkStatus();
}

// An image that the map stores masked is recognized by its digest or, if its fields have changed, by masking it again.
absl::Status ViewImporter::PrepareView(const maps::MapSnapshot* map, const maps::MapSnapshot* draft,
                                       PendingView& pending) const {
  ASSIGN_OR_RETURN(const DecodedImage image, NormalizeAndDecodeView(*pending.view));
  pending.digest = ComputeViewDigest(*pending.view);
  const std::string& file = pending.view->image().data();
  bool is_stored = false;
  RETURN_IF_ERROR(repository_.registry().ReadFromStore([&](const db::MapReader& reader) {
    const std::vector<db::Id> view_ids = reader.ListViewsByImageChecksum(file);
    for (const maps::MapSnapshot* owner : {map, draft}) {
      is_stored |= owner != nullptr && (reader.FindViewByDigest(owner->id, pending.digest) ||
                                        std::ranges::any_of(view_ids, [&](db::Id view_id) {
                                          return owner->index.FindViewIndex(view_id).has_value();
                                        }));
    }
    return absl::OkStatus();
  }));
  if (is_stored || (settings_.validate_only() && original_map_ == nullptr)) return absl::OkStatus();
  RETURN_IF_ERROR(MaskView(pending));
  if (!settings_.validate_only() && !pending.was_masked)
    pending.derived = repository_.extractor().ExtractDescriptors(image.pixels, ReadMasks(file).value_or(Masks()));
  return absl::OkStatus();
}

std::pair<maps::MapSnapshotPtr, maps::MapSnapshotPtr> ViewImporter::FindMapAndDraft() const {
  const maps::MapSnapshotPtr map = repository_.registry().FindMap(map_name()).value_or(nullptr);
  return {map, map != nullptr && settings_.stage() ? repository_.registry().FindDraft(map->id) : nullptr};
}

absl::Status ViewImporter::ClassifyView(const db::MapReader& reader, const maps::MapSnapshot* map,
                                        const maps::MapSnapshot* draft, PendingView& pending,
                                        v1::ImportViewsResponse& counts) {
  v1::View& view = *pending.view;
  ViewMatch match;
  if (!seen_digests_.insert(pending.digest).second) match.kind = MatchKind::kKnown;
  bool updates_draft = false;
  if (match.kind == MatchKind::kNew && draft != nullptr) {
    ASSIGN_OR_RETURN(match, matcher_.MatchView(reader, *draft, view, pending.digest));
    // A draft has no versions, so its view is simply staged again.
    updates_draft = match.kind == MatchKind::kUpdated || match.kind == MatchKind::kReplaced;
    if (updates_draft) changes_.replaced_view_ids.push_back(std::exchange(match, {}).view_id);
  }
  if (match.kind == MatchKind::kNew && map != nullptr) {
    ASSIGN_OR_RETURN(match, matcher_.MatchView(reader, *map, view, pending.digest));
  }
  if (match.view_id != 0) last_view_id_ = match.view_id;
  renamed_twin_count_ += match.has_renamed_twin ? 1 : 0;
  pending.must_store = match.kind != MatchKind::kKnown && (match.kind != MatchKind::kUpdated || settings_.stage());
  if (match.kind == MatchKind::kKnown && !updates_draft) {
    counts.set_known(counts.known() + 1);
  } else if (match.kind == MatchKind::kNew && !updates_draft) {
    counts.set_added(counts.added() + 1);
  } else {
    counts.set_updated(counts.updated() + 1);
  }
  if (match.kind != MatchKind::kUpdated && match.kind != MatchKind::kReplaced) return absl::OkStatus();
  if (settings_.stage()) {
    pending.live_view_id = match.view_id;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const localization::View* stored_view, map->FindView("view", match.view_id));
  v1::View fields = MergeViewFields(stored_view->fields, view);
  if (match.kind == MatchKind::kReplaced) {
    view.set_place(fields.place());
    changes_.replaced_view_ids.push_back(match.view_id);
  } else {
    changes_.updated_views.push_back({.id = match.view_id, .fields = std::move(fields), .digest = pending.digest});
    changed_view_ids_.insert(match.view_id);
  }
  return absl::OkStatus();
}

absl::StatusOr<maps::MapSnapshotPtr> ViewImporter::CommitEdit(maps::ChangeKind change, maps::MapEditor::MapEdit edit) {
  maps::AuditInfo audit = audit_;
  absl::StrAppend(&audit.description, settings_.source().empty() ? "" : " ", settings_.source(), ": ", totals_.added(),
                  " views added");
  if (totals_.updated() > 0) absl::StrAppend(&audit.description, ", ", totals_.updated(), " updated");
  if (totals_.removed() > 0) absl::StrAppend(&audit.description, ", ", totals_.removed(), " removed");
  if (change != maps::ChangeKind::kImportFinished) audit.description += " (unfinished)";
  audit.open_version = &open_version_;
  maps::MapEditor& editor = repository_.editor();
  const auto check_and_edit = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    RETURN_IF_ERROR(precondition_());
    return edit(writer, map);
  };
  if (!settings_.stage()) return editor.CreateOrEditMap(audit, map_name(), change, check_and_edit);
  if (!repository_.registry().FindMap(map_name()).ok()) {
    RETURN_IF_ERROR(editor
                        .CreateOrEditMap({audit_.author, "created for a draft"}, map_name(),
                                         maps::ChangeKind::kMetadata,
                                         [&](db::MapWriter&, const maps::MapSnapshot&) { return precondition_(); })
                        .status());
  }
  return editor.EditDraft(audit, map_name(), change, check_and_edit);
}

absl::Status ViewImporter::StoreBatch(const v1::ImportViewsRequest& batch, const v1::MapArchive& archive,
                                      std::vector<PendingView>& views) {
  std::erase_if(views, [](const PendingView& pending) { return !pending.must_store; });
  if (views.empty() && batch.places().empty() && archive.ByteSizeLong() == 0) return absl::OkStatus();
  RETURN_IF_ERROR(ForEachView(views, [&](PendingView& pending) -> absl::Status {
    if (!pending.derived.descriptor_version.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(MaskView(pending));
    ASSIGN_OR_RETURN(pending.derived, repository_.extractor().ExtractDescriptorsFromFile(pending.view->image().data()));
    return absl::OkStatus();
  }));
  const auto store_batch = [&](db::MapWriter& writer, const maps::MapSnapshot& map) -> absl::Status {
    const maps::MapSnapshotPtr live_map = repository_.registry().FindMap(map_name()).value_or(nullptr);
    RETURN_IF_ERROR(lifts::AddMissingPanelsAndLifts(archive, live_map.get(), &writer, map.id).status());
    std::ranges::copy(StorePlaces(batch, live_map.get(), map.id, writer), std::back_inserter(provisional_place_ids_));
    for (const PendingView& pending : views) {
      // A concurrent import may have stored the view.
      last_view_id_ = writer.FindViewByDigest(map.id, pending.digest).value_or(0);
      if (last_view_id_ == 0) {
        last_view_id_ = writer.AddView(map.id, GetOrCreateViewPlace(writer, map.id, *pending.view), pending.digest,
                                       *pending.view, pending.derived);
      }
      if (pending.live_view_id != 0) writer.SetReplacedViewId(last_view_id_, pending.live_view_id);
      matcher_.MarkAsMatched(last_view_id_);
      changed_view_ids_.insert({last_view_id_, pending.live_view_id});
    }
    return absl::OkStatus();
  };
  return CommitEdit(maps::ChangeKind::kViewsAppended, store_batch).status();
}

absl::StatusOr<v1::ImportViewsResponse> ViewImporter::ImportBatch(v1::ImportViewsRequest batch) {
  RETURN_IF_ERROR(AcceptBatch(batch));
  if (repository_.database().IsShared()) RETURN_IF_ERROR(repository_.registry().SyncFromStore());
  must_mask_ = masker_ != nullptr && IsMaskingEnabled(repository_.registry(), *masker_, map_name());
  if (must_mask_) RETURN_IF_ERROR(masker_->CheckHasDetector());
  v1::ImportViewsResponse response;
  std::vector<PendingView> views;
  for (v1::View& view : *batch.mutable_views()) views.push_back({&view});
  if (batch.thin()) RETURN_IF_ERROR(RemoveNearDuplicates(views));
  response.set_thinned(batch.views_size() - std::ssize(views));
  auto [map, draft] = FindMapAndDraft();
  RETURN_IF_ERROR(ForEachView(views, std::bind_front(&ViewImporter::PrepareView, this, map.get(), draft.get())));

  if (repository_.database().IsShared()) RETURN_IF_ERROR(repository_.registry().SyncFromStore());
  std::tie(map, draft) = FindMapAndDraft();
  RETURN_IF_ERROR(repository_.registry().ReadFromStore([&](const db::MapReader& reader) {
    for (PendingView& pending : views) RETURN_IF_ERROR(ClassifyView(reader, map.get(), draft.get(), pending, response));
    return absl::OkStatus();
  }));
  totals_.set_added(totals_.added() + response.added());
  totals_.set_updated(totals_.updated() + response.updated());
  for (const v1::View& view : batch.views()) changes_.tour_names.insert(view.tour());

  v1::MapArchive archive;
  archive.mutable_panels()->Swap(batch.mutable_panels());
  archive.mutable_lifts()->Swap(batch.mutable_lifts());
  for (int i = 0; must_mask_ && i < archive.panels_size(); ++i)
    RETURN_IF_ERROR(masker_->MaskPanel(*archive.mutable_panels(i)).status());
  ASSIGN_OR_RETURN(const std::vector<std::string> warnings,
                   lifts::AddMissingPanelsAndLifts(archive, map.get(), /*writer=*/nullptr, /*destination_id=*/0));
  response.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  needs_finishing_ |= !views.empty() || !batch.places().empty() || archive.ByteSizeLong() > 0;
  if (!settings_.validate_only()) RETURN_IF_ERROR(StoreBatch(batch, archive, views));
  response.set_masked(settings_.validate_only() ? 0 : std::ranges::count_if(views, &PendingView::was_masked));
  if (batch.last_batch()) {
    RETURN_IF_ERROR(FinishImport());
    RETURN_IF_ERROR(AddFinalResults(response));
  }
  return response;
}

absl::Status ViewImporter::FinishEdit(db::MapWriter& writer, const maps::MapSnapshot& map) {
  if (settings_.stage()) {
    for (const db::Id view_id : changes_.replaced_view_ids) {
      const std::optional<int> view_index = map.index.FindViewIndex(view_id);
      if (!view_index) continue;
      writer.PurgeView(view_id);
      provisional_place_ids_.push_back(map.index[*view_index].place);
    }
  } else {
    std::erase_if(changes_.updated_views, [&](const db::ViewRow& view) { return !map.index.FindViewIndex(view.id); });
    RETURN_IF_ERROR(ApplyViewChanges(repository_, writer, map, original_map_ != nullptr ? *original_map_ : map, audit_,
                                     std::move(changes_)));
  }
  for (const db::Id place_id : provisional_place_ids_) writer.DeletePlaceIfEmpty(place_id);
  return absl::OkStatus();
}

absl::Status ViewImporter::FinishImport() {
  if (std::exchange(has_ended_, true) || !needs_finishing_) return absl::OkStatus();
  if (!settings_.replace_tour().empty()) {
    ASSIGN_OR_RETURN(const localization::Views tour,
                     FindTourViews(*original_map_, "replace_tour", settings_.replace_tour()));
    for (const auto& view : tour) {
      if (matcher_.IsMatched(view->fields.id())) continue;
      changes_.replaced_view_ids.push_back(view->fields.id());
      totals_.set_removed(totals_.removed() + 1);
    }
  }
  const bool has_staged_nothing =
      settings_.stage() && open_version_.version_id == 0 && changes_.replaced_view_ids.empty();
  if (settings_.validate_only() || has_staged_nothing) return absl::OkStatus();
  RETURN_IF_ERROR(
      CommitEdit(maps::ChangeKind::kImportFinished, std::bind_front(&ViewImporter::FinishEdit, this)).status());
  return is_live() ? UpdateReconstruction(repository_, map_name(), parallel_for_) : absl::OkStatus();
}

absl::Status ViewImporter::AddFinalResults(v1::ImportViewsResponse& response) {
  response.set_removed(totals_.removed());
  if (renamed_twin_count_ > 0) {
    response.add_warnings(absl::StrCat(renamed_twin_count_,
                                       " of the added views have the same image as an older view "
                                       "with another file name; `bellhop map rollback` undoes the import"));
  }
  if (changed_view_ids_.empty() || settings_.validate_only()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, settings_.stage() ? PreviewDraft(repository_, map_name())
                                                                     : repository_.registry().FindMap(map_name()));
  const auto is_changed = [&](const localization::View& view) { return changed_view_ids_.contains(view.fields.id()); };
  ASSIGN_OR_RETURN(const std::vector<std::string> warnings,
                   FindWrongLevels(repository_, *map, is_changed, parallel_for_));
  response.mutable_warnings()->Add(warnings.begin(), warnings.end());
  return absl::OkStatus();
}

absl::StatusOr<v1::View> CreateView(maps::MapRepository& repository, const privacy::PeopleMasker& masker,
                                    const maps::AuditInfo& audit, const v1::CreateViewRequest& request) {
  RETURN_IF_ERROR(repository.registry().FindMap(request.map()).status());
  RETURN_IF_ERROR(CheckName("view.place", request.view().place()));
  v1::ImportViewsRequest batch;
  batch.set_map(request.map());
  *batch.add_views() = request.view();
  ViewImporter importer(repository, audit, RunSequentially, &masker);
  RETURN_IF_ERROR(importer.ImportBatch(std::move(batch)).status());
  RETURN_IF_ERROR(importer.FinishImport());
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, repository.registry().FindMap(request.map()));
  ASSIGN_OR_RETURN(const localization::View* view, map->FindView("view_id", importer.last_view_id()));
  return view->fields;
}

}  // namespace bellhop::mapping
