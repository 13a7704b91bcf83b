#include "server/replication/replica_maps.h"

#include <ranges>

#include "db/records.h"
#include "server/localization/serialization.h"
#include "server/maps/feature_codec.h"
#include "server/maps/map_records.h"

namespace bellhop::replication {
namespace {

constexpr const char* kCompactSetting = "replica_is_compact";

db::RecordKey GetRecordKey(const v1::MapRecord& record) { return {record.kind(), record.id(), record.name()}; }

// Which parts of the data that a view's record names are in the store.
struct ViewDataPresence {
  bool has_features;
  bool has_geometry;
};

// The parts of `pending` take precedence over the view's rows.
ViewDataPresence CheckViewData(const db::MapReader& reader, const v1::MapRecord& record,
                               const std::optional<v1::ViewData>& pending, const std::string& descriptor_version) {
  const std::string descriptors = pending && !pending->descriptors().empty()
                                      ? pending->descriptors()
                                      : reader.ReadDescriptors(record.id(), descriptor_version);
  return {!descriptors.empty() && db::ComputeChecksum(descriptors) == record.descriptors_checksum(),
          (pending ? pending->geometry() : reader.ReadGeometrySummary(record.id())) == record.geometry()};
}

std::optional<v1::ViewData> ReadPendingViewData(const db::ReplicaWriter& writer, db::Id view_id) {
  const std::string bytes = writer.ReadPendingData(view_id);
  return bytes.empty() ? std::nullopt : std::optional(db::ParseRecord<v1::ViewData>(bytes));
}

void WriteViewData(db::MapWriter& writer, const v1::ViewData& data, const std::string& descriptor_version) {
  if (!data.descriptors().empty())
    writer.PutDerivedData(data.view_id(), {descriptor_version, data.descriptors(), data.features()});
  writer.PutGeometry(data.view_id(), data.geometry(), data.landmarks());
}

}  // namespace

// The records of one map that an update changes, in the order of their keys.
struct ReplicaMaps::RecordChanges {
  std::vector<db::RecordKey> removed_keys;
  std::vector<const v1::MapRecord*> written_records;
  bool replaces_descriptors = false;  // Of a view that the map already has.
  bool changes_places = false;        // The set of views, or the place of one.

  // Views go to the staging map, and so do those that are rewritten, since their places may be deleted.
  void RemoveRecords(db::ReplicaWriter& writer, db::Id map_id) const {
    for (const v1::MapRecord* record : written_records) {
      if (record->kind() == v1::RECORD_KIND_VIEW) writer.MoveViewToStaging(record->id());
    }
    for (const db::RecordKey& key : removed_keys | std::views::reverse) {
      if (key.kind == v1::RECORD_KIND_VIEW) {
        writer.MoveViewToStaging(key.id);
      } else if (key.kind == v1::RECORD_KIND_LINK) {
        writer.UnlinkPlaces(key.id, maps::ParseLinkKey(key).second);
      } else if (key.kind == v1::RECORD_KIND_PLACE) {
        writer.DeletePlaceIfEmpty(key.id);
      } else if (key.kind == v1::RECORD_KIND_PANEL || key.kind == v1::RECORD_KIND_LIFT) {
        maps::WritePanelOrLift(writer, map_id, key, std::nullopt);
      }
    }
  }

  // Skips the kinds of record that only a newer release knows.
  absl::Status WriteRecords(db::ReplicaWriter& writer, db::Id map_id, const std::string& descriptor_version) const {
    std::vector<db::PlaceRow> places;
    for (const v1::MapRecord* record : written_records) {
      if (record->kind() == v1::RECORD_KIND_PLACE)
        places.push_back(maps::ParsePlaceRecord(record->id(), record->state()));
    }
    writer.RestorePlaces(map_id, places, {});
    std::vector<db::ViewRow> views;
    for (const v1::MapRecord* record : written_records) {
      const db::RecordKey key = GetRecordKey(*record);
      if (key.kind == v1::RECORD_KIND_LINK) writer.LinkPlaces(key.id, maps::ParseLinkKey(key).second);
      if (key.kind == v1::RECORD_KIND_PANEL || key.kind == v1::RECORD_KIND_LIFT)
        maps::WritePanelOrLift(writer, map_id, key, record->state());
      if (key.kind != v1::RECORD_KIND_VIEW) continue;
      if (const auto pending = ReadPendingViewData(writer, key.id)) WriteViewData(writer, *pending, descriptor_version);
      const ViewDataPresence presence = CheckViewData(writer, *record, std::nullopt, descriptor_version);
      if (!presence.has_features || !presence.has_geometry)
        return absl::AbortedError(absl::StrCat("view ", key.id, " changed during the download"));
      views.push_back(maps::ParseViewRecord(key.id, record->state()));
    }
    writer.PutViews(map_id, views);
    return absl::OkStatus();
  }
};

// A null `update` removes the map.
ReplicaMaps::RecordChanges ReplicaMaps::FindRecordChanges(db::Id map_id, const MapUpdate* update) const {
  std::map<db::RecordKey, v1::MapRecord> old_records;
  if (const auto local = maps_.find(map_id); local != maps_.end()) {
    for (const auto& [hash, bucket_key] : local->second.manifest->bucket_keys()) {
      if (update != nullptr && !update->obsolete_hashes.contains(hash)) continue;
      const v1::RecordBucket bucket = local->second.manifest->BuildBucket(*local->second.snapshot, hash);
      for (const v1::MapRecord& record : bucket.records()) old_records[GetRecordKey(record)] = record;
    }
  }
  std::map<db::RecordKey, const v1::MapRecord*> new_records;
  if (update != nullptr) {
    for (const auto& [hash, bucket] : update->buckets) {
      for (const v1::MapRecord& record : bucket.records()) new_records[GetRecordKey(record)] = &record;
    }
  }
  RecordChanges changes;
  for (const auto& [key, record] : new_records) {
    const auto old_record = old_records.extract(key);
    if (old_record && old_record.mapped().SerializeAsString() == record->SerializeAsString()) continue;
    changes.written_records.push_back(record);
    if (key.kind != v1::RECORD_KIND_VIEW) continue;
    changes.replaces_descriptors |=
        old_record && old_record.mapped().descriptors_checksum() != record->descriptors_checksum();
    changes.changes_places |= !old_record || maps::ParseViewRecord(key.id, old_record.mapped().state()).place_id !=
                                                 maps::ParseViewRecord(key.id, record->state()).place_id;
  }
  for (const auto& [key, record] : old_records) {
    changes.removed_keys.push_back(key);
    changes.changes_places |= key.kind == v1::RECORD_KIND_VIEW;
  }
  return changes;
}

// The replica trains its own model, by the primary's rules. A model is larger than the change that makes it stale.
absl::StatusOr<ReplicaMaps::LocalMap> ReplicaMaps::LoadLocalMap(db::ReplicaWriter& writer, const db::MapRow& row,
                                                                const LocalMap* previous,
                                                                maps::ChangeKind change) const {
  ASSIGN_OR_RETURN(maps::MapSnapshot snapshot,
                   maps::LoadSnapshot(writer, row, repository_.extractor().descriptor_version(),
                                      previous != nullptr ? previous->snapshot.get() : nullptr, change));
  if (snapshot.model_was_trained) writer.PutModel(row.id, localization::Serialize(*snapshot.index.model()));
  auto manifest =
      std::make_shared<const MapManifest>(snapshot, previous != nullptr ? previous->manifest.get() : nullptr);
  return LocalMap{std::make_shared<maps::MapSnapshot>(std::move(snapshot)), manifest, manifest->head()};
}

void ReplicaMaps::PublishMaps(LocalMaps next_maps) {
  std::vector<maps::MapSnapshotPtr> snapshots;
  for (const auto& [map_id, map] : next_maps) snapshots.push_back(map.snapshot);
  for (const auto& [map_id, map] : maps_) {
    if (std::ranges::count(snapshots, map.snapshot) == 0) retired_snapshots_.push_back(map.snapshot);
  }
  maps::MapRegistry::Updater(repository_.registry()).ReplaceAllSnapshots(snapshots);
  maps_ = std::move(next_maps);
}

absl::Status ReplicaMaps::LoadMaps() {
  LocalMaps loaded_maps;
  RETURN_IF_ERROR(store_.RunWriteTransaction([&](db::ReplicaWriter& writer) -> absl::Status {
    const std::string& version = repository_.extractor().descriptor_version();
    if (const std::string stored_version = writer.ReadDescriptorVersion();
        !stored_version.empty() && stored_version != version)
      return FailedPrecondition("the stored descriptors have version ", stored_version, "; expected ", version);
    writer.SetDescriptorVersion(version);
    for (const db::MapRow& row : writer.ListMaps()) {
      ASSIGN_OR_RETURN(loaded_maps[row.id], LoadLocalMap(writer, row, nullptr, maps::ChangeKind::kNone));
    }
    is_compact_ = !writer.ReadSetting(kCompactSetting).empty();
    return absl::OkStatus();
  }));
  PublishMaps(std::move(loaded_maps));
  is_store_loaded_ = true;
  return absl::OkStatus();
}

std::vector<v1::MapHead> ReplicaMaps::ListHeads() const {
  std::vector<v1::MapHead> heads;
  for (const auto& [map_id, map] : maps_) heads.push_back(map.head);
  std::ranges::sort(heads, {}, [](const v1::MapHead& head) { return std::string_view(head.name()); });
  return heads;
}

std::vector<uint64_t> ReplicaMaps::ListBucketHashes(db::Id map_id) const {
  if (!maps_.contains(map_id)) return {};
  const auto hashes = maps_.at(map_id).manifest->bucket_keys() | std::views::keys;
  return {hashes.begin(), hashes.end()};
}

absl::Status ReplicaMaps::PrepareDownload(bool compact) {
  if (!is_store_loaded_) {
    const auto erase_store = [&](db::ReplicaWriter& writer) {
      for (const db::MapRow& row : writer.ListMaps()) writer.PurgeMap(row.id);
      writer.ClearStaging();
      writer.SetDescriptorVersion(repository_.extractor().descriptor_version());
      writer.PutSetting(kCompactSetting, "");
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(store_.RunWriteTransaction(erase_store, /*scrub=*/true));
    is_store_loaded_ = true;
  }
  may_have_unused_views_ = true;
  return compact && !is_compact_ ? CompactStoredViews() : absl::OkStatus();
}

absl::Status ReplicaMaps::CompactStoredViews() {
  constexpr size_t kViewsPerTransaction = 64;
  std::vector<db::Id> view_ids;
  RETURN_IF_ERROR(store_.RunWriteTransaction([&](db::ReplicaWriter& writer) {
    view_ids = writer.ListAllViewIds();
    return absl::OkStatus();
  }));
  while (!is_compact_) {
    RETURN_IF_ERROR(store_.RunWriteTransaction([&](db::ReplicaWriter& writer) -> absl::Status {
      for (size_t i = 0; i < kViewsPerTransaction && !view_ids.empty(); ++i, view_ids.pop_back()) {
        ASSIGN_OR_RETURN(const std::string features, maps::CompactFeatures(writer.ReadFeatures(view_ids.back())));
        ASSIGN_OR_RETURN(const std::string landmarks, maps::CompactLandmarks(writer.ReadLandmarks(view_ids.back())));
        writer.ReplaceFeaturesAndLandmarks(view_ids.back(), features, landmarks);
      }
      if (view_ids.empty()) writer.PutSetting(kCompactSetting, "true");
      return absl::OkStatus();
    }));
    is_compact_ = view_ids.empty();
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::ReadViewDataRequest::Item>> ReplicaMaps::ListMissingViewData(
    const MapUpdate& update) const {
  std::vector<v1::ReadViewDataRequest::Item> items;
  RETURN_IF_ERROR(store_.RunWriteTransaction([&](db::ReplicaWriter& writer) {
    for (const v1::MapRecord* record : FindRecordChanges(update.head.id(), &update).written_records) {
      if (record->kind() != v1::RECORD_KIND_VIEW) continue;
      const ViewDataPresence presence = CheckViewData(writer, *record, ReadPendingViewData(writer, record->id()),
                                                      repository_.extractor().descriptor_version());
      if (presence.has_features && presence.has_geometry) continue;
      items.emplace_back().set_view_id(record->id());
      items.back().set_geometry_only(presence.has_features);
    }
    return absl::OkStatus();
  }));
  return items;
}

absl::Status ReplicaMaps::StageViewData(const v1::ReadViewDataResponse& response) {
  return store_.RunWriteTransaction([&](db::ReplicaWriter& writer) {
    for (const v1::ViewData& data : response.views()) {
      if (writer.IsViewLive(data.view_id())) {
        v1::ViewData pending = ReadPendingViewData(writer, data.view_id()).value_or(v1::ViewData());
        pending.clear_geometry();
        pending.clear_landmarks();
        pending.MergeFrom(data);
        writer.PutPendingData(data.view_id(), pending.SerializeAsString());
      } else {
        writer.MoveViewToStaging(data.view_id());
        writer.DeletePendingData(data.view_id());
        WriteViewData(writer, data, repository_.extractor().descriptor_version());
      }
    }
    return absl::OkStatus();
  });
}

absl::Status ReplicaMaps::SwitchMaps(const MapUpdates& updates) {
  LocalMaps next_maps;
  RETURN_IF_ERROR(store_.RunWriteTransaction([&](db::ReplicaWriter& writer) -> absl::Status {
    // All removals come first: after the primary's store is replaced, an id or a name may belong to another map.
    std::map<db::Id, RecordChanges> changes_by_map;
    for (const auto& [map_id, map] : maps_) {
      if (updates.contains(map_id)) continue;
      FindRecordChanges(map_id, nullptr).RemoveRecords(writer, map_id);
      writer.PurgeMap(map_id);
    }
    for (const auto& [map_id, update] : updates) {
      (changes_by_map[map_id] = FindRecordChanges(map_id, &update)).RemoveRecords(writer, map_id);
      writer.ReleaseMapName(map_id);
    }
    for (const auto& [map_id, update] : updates) {
      const v1::MapHead& head = update.head;
      const db::MapRow row{
          .id = map_id, .name = head.name(), .version_id = head.version_id(), .max_versions = head.max_versions()};
      writer.PutMap(row, head.view_count());
      const RecordChanges& changes = changes_by_map[map_id];
      RETURN_IF_ERROR(changes.WriteRecords(writer, map_id, repository_.extractor().descriptor_version()));
      const LocalMap* previous = maps_.contains(map_id) && !changes.replaces_descriptors ? &maps_.at(map_id) : nullptr;
      if (previous == nullptr) writer.PutModel(map_id, "");
      ASSIGN_OR_RETURN(next_maps[map_id], LoadLocalMap(writer, row, previous,
                                                       changes.changes_places ? maps::ChangeKind::kViewsEdited
                                                                              : maps::ChangeKind::kRenamed));
      // The local hash differs if the primary has fields or records that this release does not know.
      next_maps[map_id].head = head;
    }
    return absl::OkStatus();
  }));
  PublishMaps(std::move(next_maps));
  return absl::OkStatus();
}

absl::Status ReplicaMaps::EraseUnusedViews() {
  std::erase_if(retired_snapshots_, [](const auto& snapshot) { return snapshot.expired(); });
  if (!may_have_unused_views_ || !retired_snapshots_.empty()) return absl::OkStatus();
  const auto clear_staging = [](db::ReplicaWriter& writer) {
    writer.ClearStaging();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(store_.RunWriteTransaction(clear_staging, /*scrub=*/true));
  may_have_unused_views_ = false;
  return absl::OkStatus();
}

}  // namespace bellhop::replication
