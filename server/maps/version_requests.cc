#include "server/maps/version_requests.h"

#include <set>

#include "db/records.h"
#include "server/maps/deletion_requests.h"
#include "server/maps/read_requests.h"
#include "server/maps/version_diff.h"

namespace bellhop::maps {
namespace {

// Returns version `version_id` of `map`. `reader` may be at a later revision than `map`.
absl::StatusOr<MapState> ReadVersion(const db::MapReader& reader, const MapSnapshot& map, std::string_view field,
                                     int version_id) {
  const std::vector<db::VersionRow> rows = reader.versions().ListVersions(map.id);
  const auto row = std::ranges::find(rows, version_id, [](const db::VersionRow& other) { return other.version.id(); });
  if (row == rows.end() || version_id > map.version_id) {
    return NotFound(field, ": map '", map.name, "' has no version ", version_id, "; it retains versions ",
                    rows.empty() ? 1 : rows.front().version.id(), " to ", map.version_id);
  }
  return MapState(map, reader.versions().ReadStatesAtRevision(map.id, std::min(row->revision, map.revision)));
}

// Makes the links of `map` those of `target`. A place that returns from a deletion brings its old links with it, so
// the stored links are compared.
void RestoreLinks(db::MapWriter& writer, const MapSnapshot& map, const MapState& target) {
  std::set<std::pair<db::Id, db::Id>> missing_links(map.index.links().begin(), map.index.links().end());
  for (const auto& [key, state] : target.overrides()) {
    if (key.kind != v1::RECORD_KIND_LINK) continue;
    missing_links.erase(ParseLinkKey(key));
    if (state) missing_links.insert(ParseLinkKey(key));
  }
  for (const auto& link : writer.ListLinks(map.id)) {
    if (missing_links.erase(link) == 0) writer.UnlinkPlaces(link.first, link.second);
  }
  for (const auto& [first_id, second_id] : missing_links) writer.LinkPlaces(first_id, second_id);
}

// Returns `state` of the panel or lift `key` with the rises that the lift has in `map`, since those are not versioned.
std::optional<std::string> AddCurrentRises(const MapSnapshot& map, const db::RecordKey& key,
                                           const std::optional<std::string>& state) {
  const auto lift = std::ranges::find(map.lifts, key.name, &v1::Lift::name);
  if (key.kind != v1::RECORD_KIND_LIFT || lift == map.lifts.end()) return state;
  v1::Lift restored_lift = db::ParseRecord<v1::Lift>(state.value_or(""));
  *restored_lift.mutable_rises() = lift->rises();
  return restored_lift.SerializeAsString();
}

// Rewrites the records of `map` that differ in `target`.
void RestoreVersion(db::MapWriter& writer, const MapSnapshot& map, const MapState& target, const AuditInfo& audit) {
  const MapState current(map);
  std::vector<db::PlaceRow> places;
  std::vector<db::ViewRow> views;
  std::vector<db::Id> obsolete_place_ids;
  std::vector<db::Id> obsolete_view_ids;
  for (const auto& [key, state] : target.overrides()) {
    if (key.kind == v1::RECORD_KIND_LINK || state == current.GetRecordState(key)) continue;
    if (key.kind == v1::RECORD_KIND_PANEL || key.kind == v1::RECORD_KIND_LIFT) {
      WritePanelOrLift(writer, map.id, key, AddCurrentRises(map, key, state));
    } else if (!state) {
      (key.kind == v1::RECORD_KIND_PLACE ? obsolete_place_ids : obsolete_view_ids).push_back(key.id);
    } else if (key.kind == v1::RECORD_KIND_PLACE) {
      places.push_back(ParsePlaceRecord(key.id, *state));
    } else {
      views.push_back(ParseViewRecord(key.id, *state));
    }
  }
  RetireViews(writer, map, audit, obsolete_view_ids, "removed by a rollback");
  writer.RestorePlaces(map.id, places, obsolete_place_ids);
  writer.PutViews(map.id, views);
  for (const db::Id place_id : obsolete_place_ids) writer.DeletePlaceIfEmpty(place_id);
  RestoreLinks(writer, map, target);
}

}  // namespace

absl::StatusOr<v1::ListVersionsResponse> ListVersions(const MapRegistry& registry,
                                                      const v1::ListVersionsRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  v1::ListVersionsResponse response;
  RETURN_IF_ERROR(registry.ReadFromStore([&](const db::MapReader& reader) {
    for (db::VersionRow& row : reader.versions().ListVersions(map->id))
      *response.add_versions() = std::move(row.version);
    return absl::OkStatus();
  }));
  return response;
}

absl::StatusOr<v1::DiffVersionsResponse> DiffVersions(const MapRegistry& registry,
                                                      const v1::DiffVersionsRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  const int to_id = request.to_id() != 0 ? request.to_id() : map->version_id;
  v1::DiffVersionsResponse response;
  RETURN_IF_ERROR(registry.ReadFromStore([&](const db::MapReader& reader) -> absl::Status {
    ASSIGN_OR_RETURN(const MapState after, ReadVersion(reader, *map, "to_id", to_id));
    ASSIGN_OR_RETURN(const MapState before,
                     ReadVersion(reader, *map, "from_id", request.from_id() != 0 ? request.from_id() : to_id - 1));
    response = DiffMapStates(before, after);
    return absl::OkStatus();
  }));
  return response;
}

absl::StatusOr<v1::Map> RollBackMap(MapEditor& editor, const AuditInfo& audit, const v1::RollBackMapRequest& request) {
  const auto apply_edit = [&](db::MapWriter& writer, const MapSnapshot& map) -> absl::Status {
    ASSIGN_OR_RETURN(const MapState target, ReadVersion(writer, map, "version_id", request.version_id()));
    RestoreVersion(writer, map, target, audit);
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, editor.EditMap(audit, request.map(), ChangeKind::kUndeleted, apply_edit));
  return MakeMapMessage(editor.registry(), *map);
}

absl::StatusOr<v1::Map> SetRetention(MapEditor& editor, const AuditInfo& audit,
                                     const v1::SetRetentionRequest& request) {
  constexpr int kMinVersionCount = 2;
  constexpr int kMaxVersionCount = 10'000;
  if (request.max_versions() < kMinVersionCount || request.max_versions() > kMaxVersionCount) {
    return Invalid("max_versions: is ", request.max_versions(), "; expected ", kMinVersionCount, " to ",
                   kMaxVersionCount);
  }
  const auto apply_edit = [&](db::MapWriter& writer, const MapSnapshot& map) {
    writer.SetMaxVersions(map.id, request.max_versions());
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, editor.EditMap(audit, request.map(), ChangeKind::kMetadata, apply_edit));
  return MakeMapMessage(editor.registry(), *map);
}

}  // namespace bellhop::maps
