#include "server/replication/change_feed.h"

#include "server/maps/feature_codec.h"

namespace bellhop::replication {
namespace {

absl::Status ReadDataOfView(const db::MapReader& reader, const localization::View& view,
                            const std::string& descriptor_version, bool geometry_only, bool compact,
                            v1::ViewData& data) {
  const db::Id view_id = view.fields.id();
  if (!reader.ContainsView(view_id)) return absl::AbortedError("was purged during the request");
  data.set_view_id(view_id);
  if (!geometry_only) {
    data.set_descriptors(reader.ReadDescriptors(view_id, descriptor_version));
    data.set_features(reader.ReadFeatures(view_id));
  }
  if (std::string summary = reader.ReadGeometrySummary(view_id); localization::ParseGeometry(summary, view.fields)) {
    data.set_geometry(std::move(summary));
    data.set_landmarks(reader.ReadLandmarks(view_id));
  }
  if (!compact) return absl::OkStatus();
  ASSIGN_OR_RETURN(*data.mutable_features(), maps::CompactFeatures(data.features()));
  ASSIGN_OR_RETURN(*data.mutable_landmarks(), maps::CompactLandmarks(data.landmarks()));
  return absl::OkStatus();
}

}  // namespace

std::vector<maps::MapSnapshotPtr> ChangeFeed::SelectMaps(const v1::ListMapHeadsRequest& request) const {
  std::vector<maps::MapSnapshotPtr> selected_maps = repository_.registry().ListMaps();
  std::erase_if(selected_maps, [&](const maps::MapSnapshotPtr& map) {
    return !request.maps().empty() && std::ranges::count(request.maps(), map->name) == 0;
  });
  return selected_maps;
}

absl::StatusOr<maps::MapSnapshotPtr> ChangeFeed::FindPublishedMap(db::Id map_id) const {
  maps::MapSnapshotPtr map = repository_.registry().FindMapById(map_id);
  if (map != nullptr && !maps::IsDraftName(map->name)) return map;
  return absl::AbortedError(absl::StrCat("map_id: there is no map ", map_id));
}

ChangeFeed::CacheEntry ChangeFeed::GetCacheEntry(db::Id map_id) {
  const std::scoped_lock lock(cache_mutex_);
  return cache_[map_id];
}

std::shared_ptr<const MapManifest> ChangeFeed::GetOrBuildManifest(const maps::MapSnapshotPtr& map) {
  if (const CacheEntry entry = GetCacheEntry(map->id); entry.snapshot.lock() == map) return entry.manifest;
  const std::scoped_lock build_lock(build_mutex_);
  const CacheEntry previous = GetCacheEntry(map->id);
  if (previous.snapshot.lock() == map) return previous.manifest;
  auto manifest = std::make_shared<const MapManifest>(*map, previous.manifest.get());
  const std::scoped_lock lock(cache_mutex_);
  cache_[map->id] = {map, manifest};
  std::erase_if(cache_, [&](const auto& entry) { return repository_.registry().FindMapById(entry.first) == nullptr; });
  return manifest;
}

bool ChangeFeed::HasCurrentHeads(const v1::ListMapHeadsRequest& request) {
  return std::ranges::all_of(SelectMaps(request), [&](const maps::MapSnapshotPtr& map) {
    return GetCacheEntry(map->id).snapshot.lock() == map;
  });
}

absl::StatusOr<v1::ListMapHeadsResponse> ChangeFeed::ListMapHeads(const v1::ListMapHeadsRequest& request) {
  v1::ListMapHeadsResponse response;
  response.set_descriptor_version(repository_.extractor().descriptor_version());
  for (const maps::MapSnapshotPtr& map : SelectMaps(request)) *response.add_heads() = GetOrBuildManifest(map)->head();
  return response;
}

absl::StatusOr<v1::DiffBucketsResponse> ChangeFeed::DiffBuckets(const v1::DiffBucketsRequest& request) {
  constexpr size_t kMaxResponseBytes = 1 << 20;
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, FindPublishedMap(request.map_id()));
  const std::shared_ptr<const MapManifest> manifest = GetOrBuildManifest(map);
  v1::DiffBucketsResponse response;
  *response.mutable_head() = manifest->head();
  std::set<uint64_t> shared_hashes;
  for (const uint64_t hash : request.known_hashes()) {
    if (manifest->bucket_keys().contains(hash)) {
      shared_hashes.insert(hash);
    } else {
      response.add_obsolete_hashes(hash);
    }
  }
  size_t response_bytes = 0;
  for (const auto& [hash, key] : manifest->bucket_keys()) {
    if (shared_hashes.contains(hash)) continue;
    response.set_truncated(response_bytes >= kMaxResponseBytes);
    if (response.truncated()) break;
    response_bytes += (*response.add_buckets() = manifest->BuildBucket(*map, hash)).ByteSizeLong();
  }
  return response;
}

absl::StatusOr<v1::ReadViewDataResponse> ChangeFeed::ReadViewData(const v1::ReadViewDataRequest& request) const {
  if (request.items_size() > kMaxViewDataItemCount)
    return Invalid("items: has ", request.items_size(), " elements; expected at most ", kMaxViewDataItemCount);
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, FindPublishedMap(request.map_id()));
  v1::ReadViewDataResponse response;
  RETURN_IF_ERROR(repository_.registry().ReadFromStore([&](const db::MapReader& reader) {
    for (const v1::ReadViewDataRequest::Item& item : request.items()) {
      const absl::StatusOr<const localization::View*> view = map->FindView("view_id", item.view_id());
      if (!view.ok()) return absl::AbortedError(view.status().message());
      RETURN_IF_ERROR(PrefixError(absl::StrCat("view ", item.view_id()),
                                  ReadDataOfView(reader, **view, repository_.extractor().descriptor_version(),
                                                 item.geometry_only(), request.compact(), *response.add_views())));
    }
    return absl::OkStatus();
  }));
  return response;
}

}  // namespace bellhop::replication
