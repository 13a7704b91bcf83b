#include "server/maps/map_registry.h"

#include "common/util/names.h"

namespace bellhop::maps {

void MapRegistry::Updater::RemoveDeletedMaps(const std::vector<db::MapRow>& rows) {
  for (const MapSnapshotPtr& map : registry_.ListMapsAndDrafts()) {
    if (std::ranges::count(rows, map->id, &db::MapRow::id) == 0) PublishSnapshot(map->id, nullptr);
  }
}

absl::Status MapRegistry::Updater::SyncSnapshots(const db::MapReader& reader) {
  if (const std::string version = reader.ReadDescriptorVersion(); version != registry_.descriptor_version_) {
    return FailedPrecondition("another server has changed the store's descriptors to version ", version, "; expected ",
                              registry_.descriptor_version_, ". Restart this server with the same release and weights");
  }
  const std::vector<db::MapRow> rows = reader.ListMaps();
  RemoveDeletedMaps(rows);
  for (const db::MapRow& row : rows) {
    const MapSnapshotPtr previous = registry_.FindMapById(row.id);
    if (previous != nullptr && previous->revision == row.revision) continue;
    const bool is_append = previous != nullptr && previous->revision >= row.last_rewrite_revision;
    ASSIGN_OR_RETURN(
        MapSnapshot snapshot,
        PrefixError("map '" + row.name + "'", LoadSnapshot(reader, row, registry_.descriptor_version_, previous.get(),
                                                           is_append ? ChangeKind::kNone : ChangeKind::kExternal)));
    PublishSnapshot(row.id, std::make_shared<MapSnapshot>(std::move(snapshot)));
  }
  return absl::OkStatus();
}

void MapRegistry::Updater::PublishSnapshot(db::Id map_id, const MapSnapshotPtr& snapshot) {
  // Declared before `lock`, so that the previous snapshot is destroyed after the mutex is released.
  const MapSnapshotPtr previous = registry_.FindMapById(map_id);
  if (previous != nullptr && snapshot != nullptr && previous->image_revision != snapshot->image_revision)
    registry_.feature_cache_.Clear();
  const std::scoped_lock lock(registry_.snapshots_mutex_);
  if (previous != nullptr) registry_.snapshots_by_name_.erase(previous->name);
  if (snapshot != nullptr) registry_.snapshots_by_name_[snapshot->name] = snapshot;
}

void MapRegistry::Updater::ReplaceAllSnapshots(const std::vector<MapSnapshotPtr>& snapshots) {
  std::map<std::string, MapSnapshotPtr> snapshots_by_name;
  for (const MapSnapshotPtr& snapshot : snapshots) snapshots_by_name[snapshot->name] = snapshot;
  registry_.feature_cache_.Clear();
  const std::scoped_lock lock(registry_.snapshots_mutex_);
  registry_.snapshots_by_name_.swap(snapshots_by_name);
}

absl::StatusOr<MapSnapshotPtr> MapRegistry::FindMap(const std::string& name) const {
  RETURN_IF_ERROR(CheckName("map", name));
  const std::scoped_lock lock(snapshots_mutex_);
  const auto it = snapshots_by_name_.find(name);
  if (it == snapshots_by_name_.end()) return NotFound("map: there is no map '", name, "'");
  return it->second;
}

MapSnapshotPtr MapRegistry::FindMapById(db::Id map_id) const {
  const std::vector<MapSnapshotPtr> snapshots = ListMapsAndDrafts();
  const auto it = std::ranges::find(snapshots, map_id, &MapSnapshot::id);
  return it != snapshots.end() ? *it : nullptr;
}

MapSnapshotPtr MapRegistry::FindDraft(db::Id map_id) const {
  const std::scoped_lock lock(snapshots_mutex_);
  const auto it = snapshots_by_name_.find(MakeDraftName(map_id));
  return it != snapshots_by_name_.end() ? it->second : nullptr;
}

std::vector<MapSnapshotPtr> MapRegistry::ListMaps() const {
  std::vector<MapSnapshotPtr> snapshots = ListMapsAndDrafts();
  std::erase_if(snapshots, [](const MapSnapshotPtr& map) { return IsDraftName(map->name); });
  return snapshots;
}

std::vector<MapSnapshotPtr> MapRegistry::ListMapsAndDrafts() const {
  const std::scoped_lock lock(snapshots_mutex_);
  std::vector<MapSnapshotPtr> snapshots;
  snapshots.reserve(snapshots_by_name_.size());
  for (const auto& [name, snapshot] : snapshots_by_name_) snapshots.push_back(snapshot);
  return snapshots;
}

absl::Status MapRegistry::SyncFromStore() {
  // A local writer that holds the lock syncs by itself. The transaction then only shows that the store responds.
  Updater updater(*this, std::try_to_lock);
  return ReadFromStore([&](const db::MapReader& reader) {
    return updater.owns_lock() ? updater.SyncSnapshots(reader) : absl::OkStatus();
  });
}

absl::StatusOr<v1::View> MapRegistry::ReadFullView(const localization::View& view) const {
  v1::View full_view = view.fields;
  RETURN_IF_ERROR(ReadFromStore([&](const db::MapReader& reader) { return reader.ReadImageAndDepth(full_view); }));
  return full_view;
}

}  // namespace bellhop::maps
