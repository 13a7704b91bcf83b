#include "server/replication/map_manifest.h"

#include "common/util/content_hash.h"
#include "server/localization/serialization.h"
#include "server/maps/map_records.h"

namespace bellhop::replication {
namespace {

// A larger bucket makes the list of hashes shorter, and a change of one record larger.
constexpr db::Id kIdsPerBucket = 16;

// Records with ids share a bucket with their neighbors. One with only a name, such as a panel, has a bucket of its own.
db::RecordKey GetBucketKey(const db::RecordKey& key) {
  return key.id == 0 ? key : db::RecordKey{key.kind, key.id - (key.id - 1) % kIdsPerBucket};
}

v1::MapRecord& AddRecord(const db::RecordKey& key, std::string state, v1::RecordBucket& bucket) {
  v1::MapRecord& record = *bucket.add_records();
  record.set_kind(key.kind);
  record.set_id(key.id);
  record.set_name(key.name);
  record.set_state(std::move(state));
  return record;
}

}  // namespace

MapManifest::MapManifest(const maps::MapSnapshot& map, const MapManifest* previous)
    : records_except_views_(maps::ListRecordsExceptViews(map)) {
  for (const v1::Panel& panel : map.panels) {
    if (!panel.confirmed()) records_except_views_.erase(maps::MakePanelKey(panel));
  }
  for (const v1::Lift& lift : map.lifts)  // With its rises, which a version omits.
    records_except_views_[{v1::RECORD_KIND_LIFT, 0, lift.name()}] = lift.SerializeAsString();
  std::set<db::RecordKey> keys;
  for (const auto& [key, state] : records_except_views_) keys.insert(GetBucketKey(key));
  for (const auto& view : map.index.views()) {
    const db::Id view_id = view->fields.id();
    keys.insert(GetBucketKey({v1::RECORD_KIND_VIEW, view_id}));
    const bool is_known = previous != nullptr && previous->checksums_by_view_.contains(view_id) &&
                          previous->checksums_by_view_.at(view_id).signature.lock() == view->signature;
    const uint32_t checksum = is_known ? previous->checksums_by_view_.at(view_id).checksum
                                       : db::ComputeChecksum(localization::Serialize(*view->signature));
    checksums_by_view_[view_id] = {view->signature, checksum};
  }
  for (const db::RecordKey& key : keys) {
    const uint64_t hash = ComputeContentHash(CollectRecords(map, key).SerializeAsString());
    bucket_keys_[hash] = key;
    head_.set_content_hash(head_.content_hash() + hash);
  }
  head_.set_id(map.id);
  head_.set_name(map.name);
  head_.set_version_id(map.version_id);
  head_.set_max_versions(map.max_versions);
  head_.set_view_count(map.index.size());
}

v1::RecordBucket MapManifest::CollectRecords(const maps::MapSnapshot& map, const db::RecordKey& bucket_key) const {
  v1::RecordBucket bucket;
  for (auto it = records_except_views_.lower_bound(bucket_key);
       it != records_except_views_.end() && GetBucketKey(it->first) == bucket_key; ++it)
    AddRecord(it->first, *it->second, bucket);
  if (bucket_key.kind != v1::RECORD_KIND_VIEW) return bucket;
  for (db::Id view_id = bucket_key.id; view_id < bucket_key.id + kIdsPerBucket; ++view_id) {
    const std::optional<int> view_index = map.index.FindViewIndex(view_id);
    if (!view_index) continue;
    const localization::View& view = map.index[*view_index];
    v1::MapRecord& record = AddRecord({v1::RECORD_KIND_VIEW, view_id}, maps::SerializeViewRecord(view), bucket);
    record.set_descriptors_checksum(checksums_by_view_.at(view_id).checksum);
    if (view.geometry) record.set_geometry(localization::Serialize(*view.geometry));
  }
  return bucket;
}

v1::RecordBucket MapManifest::BuildBucket(const maps::MapSnapshot& map, uint64_t hash) const {
  v1::RecordBucket bucket = CollectRecords(map, bucket_keys_.at(hash));
  bucket.set_hash(hash);
  return bucket;
}

}  // namespace bellhop::replication
