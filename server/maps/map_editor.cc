#include "server/maps/map_editor.h"

#include <google/protobuf/util/time_util.h>

#include "server/localization/serialization.h"
#include "server/maps/map_records.h"

namespace bellhop::maps {
namespace {

v1::Change MakeHistoryEntry(const AuditInfo& audit) {
  v1::Change entry;
  *entry.mutable_change_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  entry.set_who(audit.author);
  entry.set_what(audit.description);
  return entry;
}

// Stores the version `map.version_id` as the current state of `map`.
void PutVersion(db::MapWriter& writer, const MapSnapshot& map, const v1::Change& entry, db::Id change_id) {
  db::VersionRow row{.revision = map.revision, .change_id = change_id};
  row.version.set_id(map.version_id);
  *row.version.mutable_create_time() = entry.change_time();
  row.version.set_who(entry.who());
  row.version.set_what(entry.what());
  row.version.set_view_count(map.index.size());
  writer.mutable_versions().PutVersion(map.id, row);
}

// Records the edit from `previous` (null for a new or undeleted map) to `next` in the history, the versions and the
// undo log, and drops the versions past the map's retention. Sets `next.version_id`.
void RecordVersion(db::MapWriter& writer, const AuditInfo& audit, ChangeKind change, const MapSnapshot* previous,
                   MapSnapshot& next) {
  const db::RecordStates previous_states =
      previous != nullptr ? FindChangedRecords(*previous, next, IsAppendOnly(change)) : db::RecordStates();
  OpenVersion* const open_version = audit.open_version;
  const bool is_extension =
      open_version != nullptr && open_version->map_id == next.id && open_version->version_id == next.version_id;
  if (open_version != nullptr && !is_extension && previous != nullptr && previous_states.empty()) return;

  const v1::Change entry = MakeHistoryEntry(audit);
  db::VersionStore& versions = writer.mutable_versions();
  if (is_extension) {
    const db::Id change_id = versions.ListVersions(next.id, next.version_id).at(0).change_id;
    writer.UpdateChange(change_id, entry);
    PutVersion(writer, next, entry, change_id);
  } else {
    ++next.version_id;
    PutVersion(writer, next, entry, writer.RecordChange(next.id, entry));
  }
  if (open_version != nullptr) *open_version = {next.id, next.version_id};
  if (IsDraftName(next.name)) return;
  if (next.version_id > 1) versions.AppendToUndoLog(next.id, next.revision, previous_states);
  if (const int first_kept_id = next.version_id - next.max_versions + 1; first_kept_id > 1) {
    versions.DropOldVersions(next.id, first_kept_id);
    writer.PurgeExpiredDeletions(next.id, first_kept_id);
  }
}

// Gives a map from an older store format its first version.
void RecordFirstVersion(db::MapWriter& writer, MapSnapshot& map) {
  if (map.version_id != 0) return;
  map.version_id = 1;
  PutVersion(writer, map, MakeHistoryEntry({.description = "as stored by an earlier release"}), /*change_id=*/0);
}

}  // namespace

absl::StatusOr<MapSnapshot> MapEditor::BuildNextSnapshot(db::MapWriter& writer, const db::MapRow& map,
                                                         ChangeKind change) const {
  const MapSnapshotPtr previous = registry_.FindMapById(map.id);
  if (previous == nullptr || change == ChangeKind::kUndeleted) {
    ASSIGN_OR_RETURN(const size_t updated_view_count, extractor_.UpdateStaleDescriptors(writer, map));
    if (updated_view_count > 0) change = ChangeKind::kViewsEdited;
  }
  ASSIGN_OR_RETURN(MapSnapshot next,
                   LoadSnapshot(writer, map, extractor_.descriptor_version(), previous.get(), change));
  if (next.model_was_trained) writer.PutModel(map.id, localization::Serialize(*next.index.model()));
  if (change != ChangeKind::kNone || next.model_was_trained)
    next.revision = writer.IncrementRevision(map.id, /*is_rewrite=*/next.model_was_trained || !IsAppendOnly(change));
  return next;
}

absl::Status MapEditor::LoadAllMaps() {
  MapRegistry::Updater updater(registry_);
  return store_.RunWriteTransaction([&](db::MapWriter& writer) -> absl::Status {
    RETURN_IF_ERROR(extractor_.CheckIsNoDowngrade(writer));
    writer.SetDescriptorVersion(extractor_.descriptor_version());
    writer.FillMissingChecksums();
    for (const db::MapRow& row : writer.ListMaps()) {
      ASSIGN_OR_RETURN(MapSnapshot snapshot,
                       PrefixError("map '" + row.name + "'", BuildNextSnapshot(writer, row, ChangeKind::kNone)));
      RecordFirstVersion(writer, snapshot);
      updater.PublishSnapshot(row.id, std::make_shared<MapSnapshot>(std::move(snapshot)));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<MapSnapshotPtr> MapEditor::EditStore(const AuditInfo& audit, ChangeKind change, StoreEdit edit) {
  MapRegistry::Updater updater(registry_);
  db::Id map_id = 0;
  MapSnapshotPtr next;
  std::vector<db::MapRow> rows;
  RETURN_IF_ERROR(store_.RunWriteTransaction([&](db::MapWriter& writer) -> absl::Status {
    // The store may be ahead of the registry: another server may have written, or a commit that returned an error may
    // have succeeded.
    RETURN_IF_ERROR(updater.SyncSnapshots(writer));
    ASSIGN_OR_RETURN(map_id, edit(writer));
    rows = writer.ListMaps();
    const auto row = std::ranges::find(rows, map_id, &db::MapRow::id);
    if (row == rows.end()) {
      writer.RecordChange(map_id, MakeHistoryEntry(audit));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(MapSnapshot snapshot, BuildNextSnapshot(writer, *row, change));
    if (change != ChangeKind::kGeometry && change != ChangeKind::kImagesReplaced)
      RecordVersion(writer, audit, change, registry_.FindMapById(map_id).get(), snapshot);
    next = std::make_shared<MapSnapshot>(std::move(snapshot));
    return absl::OkStatus();
  }));
  updater.PublishSnapshot(map_id, next);
  updater.RemoveDeletedMaps(rows);
  return next;
}

absl::StatusOr<MapSnapshotPtr> MapEditor::EditMap(const AuditInfo& audit, const std::string& map_name,
                                                  ChangeKind change, MapEdit edit) {
  return EditStore(audit, change, [&](db::MapWriter& writer) -> absl::StatusOr<db::Id> {
    ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry_.FindMap(map_name));
    RETURN_IF_ERROR(edit(writer, *map));
    return map->id;
  });
}

absl::StatusOr<db::Id> MapEditor::CreateAndEditMap(db::MapWriter& writer, const std::string& name, MapEdit edit) const {
  const db::MapRow row{.id = writer.CreateMap(name), .name = name};
  ASSIGN_OR_RETURN(const MapSnapshot empty_map,
                   LoadSnapshot(writer, row, extractor_.descriptor_version(), nullptr, ChangeKind::kNone));
  RETURN_IF_ERROR(edit(writer, empty_map));
  return row.id;
}

absl::StatusOr<MapSnapshotPtr> MapEditor::CreateOrEditMap(const AuditInfo& audit, const std::string& map_name,
                                                          ChangeKind change, MapEdit edit) {
  return EditStore(audit, change, [&](db::MapWriter& writer) -> absl::StatusOr<db::Id> {
    const absl::StatusOr<MapSnapshotPtr> map = registry_.FindMap(map_name);
    if (absl::IsNotFound(map.status())) return CreateAndEditMap(writer, map_name, edit);
    RETURN_IF_ERROR(map.status());
    RETURN_IF_ERROR(edit(writer, **map));
    return (*map)->id;
  });
}

absl::StatusOr<MapSnapshotPtr> MapEditor::EditOrCreateFirstMap(const AuditInfo& audit, const std::string& map_name,
                                                               ChangeKind change, MapEdit edit) {
  return CreateOrEditMap(audit, map_name, change, [&](db::MapWriter& writer, const MapSnapshot& map) {
    if (!registry_.ListMaps().empty()) RETURN_IF_ERROR(registry_.FindMap(map_name).status());
    return edit(writer, map);
  });
}

absl::StatusOr<MapSnapshotPtr> MapEditor::EditDraft(const AuditInfo& audit, const std::string& map_name,
                                                    ChangeKind change, MapEdit edit) {
  return EditStore(audit, change, [&](db::MapWriter& writer) -> absl::StatusOr<db::Id> {
    ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry_.FindMap(map_name));
    const MapSnapshotPtr draft = registry_.FindDraft(map->id);
    if (draft == nullptr) return CreateAndEditMap(writer, MakeDraftName(map->id), edit);
    RETURN_IF_ERROR(edit(writer, *draft));
    return draft->id;
  });
}

absl::StatusOr<MapSnapshotPtr> MapEditor::PreviewEdit(const std::string& map_name, ChangeKind change, MapEdit edit) {
  MapSnapshotPtr preview;
  const auto edit_and_abort = [&](db::MapWriter& writer, const MapSnapshot& map) -> absl::Status {
    RETURN_IF_ERROR(edit(writer, map));
    ASSIGN_OR_RETURN(MapSnapshot snapshot, LoadPendingSnapshot(writer, map, change));
    preview = std::make_shared<MapSnapshot>(std::move(snapshot));
    return absl::CancelledError();
  };
  absl::Status status = EditMap({}, map_name, change, edit_and_abort).status();
  if (preview == nullptr) return status;
  return preview;
}

absl::StatusOr<MapSnapshot> MapEditor::LoadPendingSnapshot(db::MapWriter& writer, const MapSnapshot& map,
                                                           ChangeKind change) const {
  const db::MapRow row{.id = map.id, .name = map.name, .image_revision = map.image_revision};
  if (change == ChangeKind::kUndeleted) RETURN_IF_ERROR(extractor_.UpdateStaleDescriptors(writer, row).status());
  return LoadSnapshot(writer, row, extractor_.descriptor_version(), &map, change);
}

}  // namespace bellhop::maps
