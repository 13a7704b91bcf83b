#include "server/mapping/redaction.h"

#include <google/protobuf/util/time_util.h>

#include "db/records.h"
#include "db/scrub.h"
#include "server/mapping/reconstruction.h"

namespace bellhop::mapping {
namespace {

constexpr size_t kRedactionPageSize = 128;

struct MaskedView {
  v1::View view;  // Only its id, image and depth.
  db::DerivedData derived;
};

// The images to replace. Panels have no ids, so they are keyed by their old image.
struct Replacements {
  std::vector<MaskedView> views;
  std::map<std::string, v1::Image> panel_images;
};

std::vector<db::Id> ListMapAndDraftIds(const maps::MapRegistry& registry, db::Id map_id) {
  const maps::MapSnapshotPtr draft = registry.FindDraft(map_id);
  return draft != nullptr ? std::vector{map_id, draft->id} : std::vector{map_id};
}

// Returns the sorted ids above `after_id` of the views of `map_id`, of its draft and of its deletions, which include
// those that only older versions have.
absl::StatusOr<std::vector<db::Id>> ListAllViewIds(const maps::MapRegistry& registry, db::Id map_id, db::Id after_id) {
  std::vector<db::Id> view_ids;
  RETURN_IF_ERROR(registry.ReadFromStore([&](const db::MapReader& reader) {
    std::vector<db::Id> owner_ids = {map_id};
    for (const db::MapRow& row : reader.ListMaps()) {
      if (row.name == maps::MakeDraftName(map_id)) owner_ids.push_back(row.id);
    }
    for (const v1::Deletion& deletion : reader.ListDeletions()) {
      if (deletion.map_id() == map_id) owner_ids.push_back(deletion.id());
    }
    for (const db::Id owner_id : owner_ids) {
      reader.ForEachView({.map_id = owner_id, .after_id = after_id, .descriptors_after_id = db::kMaxId},
                         [&](db::ViewRow& row) { view_ids.push_back(row.id); });
    }
    return absl::OkStatus();
  }));
  std::ranges::sort(view_ids);
  return view_ids;
}

// Returns nullopt if the view has no people to mask, or has been purged.
absl::StatusOr<std::optional<MaskedView>> MaskStoredView(const maps::MapRepository& repository,
                                                         const privacy::PeopleMasker& masker, db::Id view_id) {
  MaskedView masked;
  masked.view.set_id(view_id);
  const absl::Status status = repository.registry().ReadFromStore(
      [&](const db::MapReader& reader) { return reader.ReadImageAndDepth(masked.view); });
  if (absl::IsNotFound(status)) return std::nullopt;
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(const bool has_people, PrefixError(absl::StrCat("view ", view_id), masker.MaskView(masked.view)));
  if (!has_people) return std::nullopt;
  ASSIGN_OR_RETURN(masked.derived, repository.extractor().ExtractDescriptorsFromFile(masked.view.image().data()));
  return masked;
}

absl::StatusOr<std::vector<MaskedView>> MaskStoredViews(const maps::MapRepository& repository,
                                                        const privacy::PeopleMasker& masker,
                                                        std::span<const db::Id> view_ids,
                                                        const ParallelFor& parallel_for) {
  std::vector<std::optional<MaskedView>> results(view_ids.size());
  RETURN_IF_ERROR(parallel_for(view_ids.size(), [&](size_t i) -> absl::Status {
    ASSIGN_OR_RETURN(results[i], MaskStoredView(repository, masker, view_ids[i]));
    return absl::OkStatus();
  }));
  std::vector<MaskedView> views;
  for (std::optional<MaskedView>& result : results) {
    if (result) views.push_back(*std::move(result));
  }
  return views;
}

// Masks each distinct image of the panels of `map_id`, of its draft and of its older versions.
absl::StatusOr<std::map<std::string, v1::Image>> MaskStoredPanels(const maps::MapRegistry& registry,
                                                                  const privacy::PeopleMasker& masker, db::Id map_id) {
  std::map<std::string, v1::Panel> panels;
  RETURN_IF_ERROR(registry.ReadFromStore([&](const db::MapReader& reader) {
    for (const db::Id owner_id : ListMapAndDraftIds(registry, map_id)) {
      for (const v1::Panel& panel : reader.ListPanels(owner_id)) panels.try_emplace(panel.image().data(), panel);
    }
    for (const std::string& state : reader.versions().ListLoggedStates(map_id, v1::RECORD_KIND_PANEL)) {
      const auto panel = db::ParseRecord<v1::Panel>(state);
      panels.try_emplace(panel.image().data(), panel);
    }
    return absl::OkStatus();
  }));
  std::map<std::string, v1::Image> images;
  for (auto& [old_image, panel] : panels) {
    ASSIGN_OR_RETURN(const bool has_people, masker.MaskPanel(panel));
    if (has_people) images[old_image] = panel.image();
  }
  return images;
}

void ReplacePanelImages(const std::map<std::string, v1::Image>& images, db::Id map_id, db::MapWriter& writer) {
  const auto replace_image = [&](v1::Panel& panel) {
    const auto it = images.find(panel.image().data());
    if (it != images.end()) *panel.mutable_image() = it->second;
    return it != images.end();
  };
  for (v1::Panel& panel : writer.ListPanels(map_id)) {
    if (replace_image(panel)) writer.PutPanel(map_id, panel);
  }
  for (const std::string& state : writer.versions().ListLoggedStates(map_id, v1::RECORD_KIND_PANEL)) {
    if (auto panel = db::ParseRecord<v1::Panel>(state); replace_image(panel))
      writer.mutable_versions().ReplaceLoggedState(map_id, v1::RECORD_KIND_PANEL, state, panel.SerializeAsString());
  }
}

absl::Status StoreReplacements(maps::MapRepository& repository, const maps::AuditInfo& audit,
                               const std::string& map_name, const Replacements& replacements) {
  if (replacements.views.empty() && replacements.panel_images.empty()) return absl::OkStatus();
  v1::Change entry;
  *entry.mutable_change_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  entry.set_who(audit.author);
  entry.set_what(absl::StrCat("RedactMap: people masked in ", replacements.views.size(), " views and ",
                              replacements.panel_images.size(), " panel images"));
  const auto apply_edit = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    for (const auto& [view, derived] : replacements.views) writer.ReplaceImage(view, derived);
    for (const db::Id owner_id : ListMapAndDraftIds(repository.registry(), map.id)) {
      ReplacePanelImages(replacements.panel_images, owner_id, writer);
      writer.IncrementImageRevision(owner_id);
      if (owner_id != map.id) writer.IncrementRevision(owner_id, /*is_rewrite=*/true);
    }
    writer.RecordChange(map.id, entry);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(repository.editor().EditMap(audit, map_name, maps::ChangeKind::kImagesReplaced, apply_edit).status());
  return repository.registry().SyncFromStore();  // Loads the draft again.
}

}  // namespace

absl::StatusOr<v1::RedactMapResponse> RedactMap(maps::MapRepository& repository, const privacy::PeopleMasker& masker,
                                                const maps::AuditInfo& audit, const v1::RedactMapRequest& request,
                                                const ParallelFor& parallel_for) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, repository.registry().FindMap(request.map()));
  db::Id after_id = 0;
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &after_id))
    return Invalid("page_token: is not an integer; expected the next_page_token of a previous response");
  if (!request.validate_only()) RETURN_IF_ERROR(repository.database().CheckIsWritable());
  RETURN_IF_ERROR(masker.CheckHasDetector());
  ASSIGN_OR_RETURN(const std::vector<db::Id> view_ids, ListAllViewIds(repository.registry(), map->id, after_id));
  const auto page = std::span(view_ids).first(std::min(view_ids.size(), kRedactionPageSize));
  const bool is_last_page = page.size() == view_ids.size();

  Replacements replacements;
  ASSIGN_OR_RETURN(replacements.views, MaskStoredViews(repository, masker, page, parallel_for));
  if (is_last_page) {
    ASSIGN_OR_RETURN(replacements.panel_images, MaskStoredPanels(repository.registry(), masker, map->id));
  }
  v1::RedactMapResponse response;
  response.set_examined_view_count(std::ssize(page));
  response.set_masked_view_count(std::ssize(replacements.views));
  response.set_masked_panel_count(std::ssize(replacements.panel_images));
  response.set_remaining_view_count(std::ssize(view_ids) - std::ssize(page));
  if (!is_last_page) response.set_next_page_token(absl::StrCat(page.back()));
  if (request.validate_only()) return response;

  RETURN_IF_ERROR(StoreReplacements(repository, audit, request.map(), replacements));
  RETURN_IF_ERROR(UpdateReconstruction(repository, request.map(), parallel_for));
  if (is_last_page) RETURN_IF_ERROR(db::ScrubReplacedImages(repository.database()));
  return response;
}

}  // namespace bellhop::mapping
