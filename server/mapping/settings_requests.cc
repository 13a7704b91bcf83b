#include "server/mapping/settings_requests.h"

namespace bellhop::mapping {
namespace {

v1::MapSettings ResolveSettings(const privacy::PeopleMasker& masker, const maps::MapSnapshot& map) {
  v1::MapSettings settings;
  settings.set_mask_people(masker.IsEnabled(map.settings));
  settings.set_collect_frames(map.settings.collect_frames());
  return settings;
}

}  // namespace

absl::StatusOr<v1::MapSettings> GetMapSettings(const maps::MapRegistry& registry, const privacy::PeopleMasker& masker,
                                               const v1::GetMapSettingsRequest& request) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, registry.FindMap(request.map()));
  return ResolveSettings(masker, *map);
}

absl::StatusOr<v1::MapSettings> UpdateMapSettings(maps::MapEditor& editor, const privacy::PeopleMasker& masker,
                                                  const maps::AuditInfo& audit,
                                                  const v1::UpdateMapSettingsRequest& request) {
  const auto apply_edit = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    v1::MapSettings settings = map.settings;
    settings.MergeFrom(request.settings());
    writer.SetMapSettings(map.id, settings);
    return absl::OkStatus();
  };
  const auto edit_map = request.allow_missing() ? &maps::MapEditor::CreateOrEditMap : &maps::MapEditor::EditMap;
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map,
                   (editor.*edit_map)(audit, request.map(), maps::ChangeKind::kMetadata, apply_edit));
  return ResolveSettings(masker, *map);
}

bool IsMaskingEnabled(const maps::MapRegistry& registry, const privacy::PeopleMasker& masker,
                      const std::string& map_name) {
  const absl::StatusOr<maps::MapSnapshotPtr> map = registry.FindMap(map_name);
  return masker.IsEnabled(map.ok() ? (*map)->settings : v1::MapSettings());
}

}  // namespace bellhop::mapping
