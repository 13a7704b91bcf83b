#include "db/map_writer.h"

#include <set>

#include "common/lifts/bank.h"
#include "db/records.h"

namespace bellhop::db {
namespace {

// Serializes `view` without the fields that are stored in other columns or tables.
std::string SerializeViewFields(v1::View view) {
  view.clear_id();
  view.clear_level();
  view.clear_place();
  view.clear_image();
  view.clear_depth();
  return view.SerializeAsString();
}

}  // namespace

Id MapWriter::CreateMap(const std::string& name) {
  return connection().ExecuteSql("INSERT INTO maps (name) VALUES (?1) RETURNING id", name);
}
void MapWriter::RenameMap(Id map_id, const std::string& name) {
  connection().ExecuteSql("UPDATE maps SET name = ?1 WHERE id = ?2", name, map_id);
}
void MapWriter::PurgeMap(Id map_id) {
  connection().ExecuteSql("DELETE FROM maps WHERE id = ?1", map_id);
  has_purged_map_ = true;
}

int64_t MapWriter::IncrementRevision(Id map_id, bool is_rewrite) {
  return connection().ExecuteSql(
      absl::StrCat("UPDATE maps SET revision = revision + 1", is_rewrite ? ", rewritten = revision + 1" : "",
                   " WHERE id = ?1 RETURNING revision"),
      map_id);
}

Id MapWriter::RecordChange(Id map_id, const v1::Change& change) {
  return connection().ExecuteSql(
      "INSERT INTO changes (map_id, change) SELECT id, ?2 FROM maps WHERE id = ?1 RETURNING id", map_id,
      Blob{change.SerializeAsString()});
}

void MapWriter::UpdateChange(Id change_id, const v1::Change& change) {
  connection().ExecuteSql("UPDATE changes SET change = ?2 WHERE id = ?1", change_id, Blob{change.SerializeAsString()});
}

void MapWriter::SetMaxVersions(Id map_id, int max_versions) {
  connection().ExecuteSql("UPDATE maps SET max_versions = ?2 WHERE id = ?1", map_id, int64_t{max_versions});
}

void MapWriter::SetMapSettings(Id map_id, const v1::MapSettings& settings) {
  connection().ExecuteSql("UPDATE maps SET settings = ?2 WHERE id = ?1", map_id, Blob{settings.SerializeAsString()});
}

void MapWriter::IncrementImageRevision(Id map_id) {
  connection().ExecuteSql("UPDATE maps SET image_revision = image_revision + 1 WHERE id = ?1", map_id);
}

void MapWriter::PutSetting(const std::string& name, const std::string& value) {
  connection().ExecuteSql("INSERT INTO settings VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2", name,
                          value);
}

void MapWriter::SetDescriptorVersion(const std::string& descriptor_version) {
  PutSetting("descriptor_version", descriptor_version);
}

void MapWriter::FillMissingChecksums() {
  std::vector<std::pair<Id, int64_t>> checksums;
  connection().ForEachRow(
      [&](const Row& row) { checksums.emplace_back(row.GetInteger(0), ComputeChecksum(row.GetBytes(1))); },
      "SELECT view_id, data FROM images WHERE checksum IS NULL");
  for (const auto& [view_id, checksum] : checksums)
    connection().ExecuteSql("UPDATE images SET checksum = ?2 WHERE view_id = ?1", view_id, checksum);
}

Id MapWriter::GetOrCreatePlace(Id map_id, const std::string& level, const std::string& name, Origin origin) {
  if (const auto existing_id = FindPlaceId(map_id, level, name)) return *existing_id;
  return connection().ExecuteSql(
      "INSERT INTO places (map_id, level, name, origin) VALUES (?1, ?2, ?3, ?4) RETURNING id", map_id, level, name,
      static_cast<Id>(origin));
}

void MapWriter::RenamePlace(Id place_id, const std::string& level, const std::string& name) {
  connection().ExecuteSql("UPDATE places SET level = ?1, name = ?2, origin = 0 WHERE id = ?3", level, name, place_id);
}

void MapWriter::MergePlaces(Id source_id, Id target_id) {
  connection().ExecuteSql("UPDATE views SET place_id = ?1 WHERE place_id = ?2", target_id, source_id);
  std::vector<Id> neighbor_ids;
  connection().ForEachRow([&](const Row& row) { neighbor_ids.push_back(row.GetInteger(0)); },
                          "SELECT a + b - ?1 FROM links WHERE ?1 IN (a, b)", source_id);
  for (const Id neighbor_id : neighbor_ids) LinkPlaces(neighbor_id, target_id);
  DeletePlaceIfEmpty(source_id);
}

void MapWriter::DeletePlaceIfEmpty(Id place_id) {
  connection().ExecuteSql("DELETE FROM places WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM views WHERE place_id = ?1)",
                          place_id);
}

void MapWriter::RestorePlaces(Id map_id, const std::vector<PlaceRow>& places, const std::vector<Id>& obsolete_ids) {
  const auto release_name = [&](Id place_id) {
    connection().ExecuteSql("UPDATE places SET map_id = ?1, name = ?2 WHERE id = ?3", map_id, MakePlaceholder(place_id),
                            place_id);
  };
  std::ranges::for_each(obsolete_ids, release_name);
  for (const PlaceRow& place : places) {
    const Id owner_id = connection().ExecuteSql("SELECT map_id FROM places WHERE id = ?1", place.id);
    release_name(place.id);
    if (owner_id == 0 || owner_id == map_id) continue;
    // The views of a soft-deleted place stay in their deletion, in a copy of the place.
    connection().ExecuteSql("UPDATE views SET place_id = ?1 WHERE place_id = ?2",
                            GetOrCreatePlace(owner_id, place.level, place.name, place.origin), place.id);
    RemoveDeletionIfEmpty(owner_id);
  }
  for (const PlaceRow& place : places) {
    connection().ExecuteSql(
        "INSERT INTO places VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE SET level = ?3, name = ?4, origin = "
        "?5",
        place.id, map_id, place.level, place.name, static_cast<Id>(place.origin));
  }
}

void MapWriter::UnlinkPlaces(Id first_id, Id second_id) {
  connection().ExecuteSql("DELETE FROM links WHERE a = ?1 AND b = ?2", std::min(first_id, second_id),
                          std::max(first_id, second_id));
}

void MapWriter::LinkPlaces(Id first_id, Id second_id) {
  if (first_id != second_id)
    connection().ExecuteSql("INSERT INTO links VALUES (?1, ?2) ON CONFLICT DO NOTHING", std::min(first_id, second_id),
                            std::max(first_id, second_id));
}

Id MapWriter::AddView(Id map_id, Id place_id, std::string_view digest, const v1::View& view,
                      const DerivedData& derived) {
  const Id id = connection().ExecuteSql(
      "INSERT INTO views (map_id, place_id, digest, fields) VALUES (?1, ?2, ?3, ?4) RETURNING id", map_id, place_id,
      Blob{digest}, Blob{SerializeViewFields(view)});
  connection().ExecuteSql("INSERT INTO images VALUES (?1, ?2, ?3)", id, Blob{view.image().data()},
                          ComputeChecksum(view.image().data()));
  if (view.has_depth()) {
    connection().ExecuteSql("INSERT INTO depths VALUES (?1, ?2, ?3)", id, ComputeChecksum(view.depth().data()),
                            Blob{view.depth().data()});
  }
  PutDerivedData(id, derived);
  return id;
}

void MapWriter::UpdateViewFields(Id view_id, const v1::View& fields) {
  connection().ExecuteSql("UPDATE views SET fields = ?1 WHERE id = ?2", Blob{SerializeViewFields(fields)}, view_id);
}

void MapWriter::PutViews(Id map_id, const std::vector<ViewRow>& views) {
  std::set<Id> previous_owner_ids;
  for (const ViewRow& view : views) {
    previous_owner_ids.insert(connection().ExecuteSql("UPDATE views SET digest = ?1 WHERE id = ?2 RETURNING map_id",
                                                      Blob{MakePlaceholder(view.id)}, view.id));
  }
  for (const ViewRow& view : views) {
    connection().ExecuteSql("UPDATE views SET map_id = ?1, place_id = ?2, digest = ?3, fields = ?4 WHERE id = ?5",
                            map_id, view.place_id, Blob{view.digest}, Blob{SerializeViewFields(view.fields)}, view.id);
  }
  for (const Id owner_id : previous_owner_ids) RemoveDeletionIfEmpty(owner_id);
}

void MapWriter::SetReplacedViewId(Id draft_view_id, Id live_view_id) {
  connection().ExecuteSql("UPDATE views SET replaces = ?2 WHERE id = ?1", draft_view_id, live_view_id);
}

void MapWriter::PurgeView(Id view_id) { connection().ExecuteSql("DELETE FROM views WHERE id = ?1", view_id); }

void MapWriter::ReplaceImage(const v1::View& view, const DerivedData& derived) {
  if (!ContainsView(view.id())) return;
  connection().ExecuteSql("UPDATE images SET data = ?2, checksum = ?3 WHERE view_id = ?1", view.id(),
                          Blob{view.image().data()}, ComputeChecksum(view.image().data()));
  connection().ExecuteSql("UPDATE depths SET data = ?2, checksum = ?3 WHERE view_id = ?1", view.id(),
                          Blob{view.depth().data()}, ComputeChecksum(view.depth().data()));
  connection().ExecuteSql("DELETE FROM geometry WHERE view_id = ?1", view.id());
  PutDerivedData(view.id(), derived);
}

void MapWriter::PutDerivedData(Id view_id, const DerivedData& derived) {
  connection().ExecuteSql(
      "INSERT INTO descriptors VALUES (?1, ?2, ?3) ON CONFLICT (view_id) DO UPDATE SET recipe = ?2, data = ?3", view_id,
      derived.descriptor_version, Blob{derived.descriptors});
  connection().ExecuteSql("INSERT INTO features VALUES (?1, ?2) ON CONFLICT (view_id) DO UPDATE SET data = ?2", view_id,
                          Blob{derived.features});
}

void MapWriter::PutGeometry(Id view_id, std::string_view summary, std::string_view landmarks) {
  connection().ExecuteSql(
      "INSERT INTO geometry SELECT id, ?2, ?3 FROM views WHERE id = ?1 "
      "ON CONFLICT (view_id) DO UPDATE SET summary = ?2, landmarks = ?3",
      view_id, Blob{summary}, Blob{landmarks});
}

void MapWriter::MoveView(Id view_id, Id place_id) {
  connection().ExecuteSql("UPDATE views SET place_id = ?1 WHERE id = ?2", place_id, view_id);
}

void MapWriter::InvalidateDerivedData(Id map_id) {
  connection().ExecuteSql("DELETE FROM descriptors WHERE view_id IN (SELECT id FROM views WHERE map_id = ?1)", map_id);
  connection().ExecuteSql("DELETE FROM geometry WHERE view_id IN (SELECT id FROM views WHERE map_id = ?1)", map_id);
  connection().ExecuteSql("DELETE FROM fits WHERE map_id = ?1", map_id);
}

// The placeholder releases the map's name.
void MapWriter::SoftDeleteMap(Id map_id, const v1::Deletion& deletion) {
  connection().ExecuteSql("UPDATE maps SET name = ?1, deletion = ?2 WHERE id = ?3", MakePlaceholder(map_id),
                          Blob{deletion.SerializeAsString()}, map_id);
}

Id MapWriter::CreateHiddenMap(const v1::Deletion& deletion) {
  const Id hidden_map_id = CreateMap("\n");
  SoftDeleteMap(hidden_map_id, deletion);
  return hidden_map_id;
}

void MapWriter::SoftDeletePlace(Id place_id, const v1::Deletion& deletion) {
  const Id hidden_map_id = CreateHiddenMap(deletion);
  connection().ExecuteSql("UPDATE places SET map_id = ?1 WHERE id = ?2", hidden_map_id, place_id);
  connection().ExecuteSql("UPDATE views SET map_id = ?1 WHERE place_id = ?2", hidden_map_id, place_id);
}

void MapWriter::RemoveDeletionIfEmpty(Id hidden_map_id) {
  if (hidden_map_id == kStagingMapId) return;
  connection().ExecuteSql(
      "DELETE FROM maps WHERE id = ?1 AND deletion IS NOT NULL AND NOT EXISTS (SELECT 1 FROM views WHERE map_id = ?1)",
      hidden_map_id);
}

void MapWriter::SoftDeleteViews(const std::vector<Id>& view_ids, const v1::Deletion& deletion, int removed_in_version) {
  if (view_ids.empty()) return;
  const Id hidden_map_id = CreateHiddenMap(deletion);
  if (removed_in_version != 0) {
    connection().ExecuteSql("UPDATE maps SET removed_in_version = ?2 WHERE id = ?1", hidden_map_id,
                            int64_t{removed_in_version});
  }
  std::map<Id, Id> place_copy_ids;
  for (const Id view_id : view_ids) {
    const Id place_id = connection().ExecuteSql("SELECT place_id FROM views WHERE id = ?1", view_id);
    Id& copy_id = place_copy_ids[place_id];
    if (copy_id == 0) {
      copy_id = connection().ExecuteSql(
          "INSERT INTO places (map_id, level, name, origin) SELECT ?1, level, name, origin FROM places WHERE id = ?2 "
          "RETURNING id",
          hidden_map_id, place_id);
    }
    connection().ExecuteSql("UPDATE views SET map_id = ?1, place_id = ?2 WHERE id = ?3", hidden_map_id, copy_id,
                            view_id);
  }
}

std::vector<Id> MapWriter::ListReimportedViews(const v1::Deletion& deletion) const {
  std::vector<Id> view_ids;
  connection().ForEachRow(
      [&](const Row& row) { view_ids.push_back(row.GetInteger(0)); },
      "SELECT v.id FROM views v JOIN views live ON live.digest = v.digest WHERE v.map_id = ?1 AND live.map_id = ?2 "
      "AND live.id != v.id",
      deletion.id(), deletion.map_id());
  return view_ids;
}

void MapWriter::PurgeExpiredDeletions(Id map_id, int first_kept_version_id) {
  for (const v1::Deletion& deletion :
       QueryRecords<v1::Deletion>(connection(), "SELECT deletion, id FROM maps WHERE removed_in_version <= ?1",
                                  int64_t{first_kept_version_id})) {
    if (deletion.map_id() == map_id) PurgeMap(deletion.id());
  }
}

void MapWriter::UndoDeletion(const v1::Deletion& deletion) {
  const Id hidden_map_id = deletion.id();
  const Id map_id = deletion.map_id();
  if (hidden_map_id == map_id) {
    connection().ExecuteSql("UPDATE maps SET name = ?1, deletion = NULL WHERE id = ?2", deletion.map(), map_id);
    return;
  }
  connection().ExecuteSql("UPDATE views SET map_id = ?2 WHERE map_id = ?1", hidden_map_id, map_id);
  // A place with the same name may have been created since the deletion.
  for (const PlaceRow& place : ListPlaces(hidden_map_id)) {
    if (const auto existing_id = FindPlaceId(map_id, place.level, place.name)) MergePlaces(place.id, *existing_id);
  }
  connection().ExecuteSql("UPDATE places SET map_id = ?2 WHERE map_id = ?1", hidden_map_id, map_id);
  connection().ExecuteSql("DELETE FROM maps WHERE id = ?1", hidden_map_id);  // The map is empty, so it needs no scrub.
}

void MapWriter::PutModel(Id map_id, std::string_view model) {
  connection().ExecuteSql("INSERT INTO fits VALUES (?1, ?2) ON CONFLICT (map_id) DO UPDATE SET data = ?2", map_id,
                          Blob{model});
}

void MapWriter::PutPanel(Id map_id, const v1::Panel& panel) {
  connection().ExecuteSql(
      "INSERT INTO panels VALUES (?1, ?2, ?3, ?4) ON CONFLICT (map_id, lift, name) DO UPDATE SET panel = ?4", map_id,
      panel.lift(), panel.name(), Blob{panel.SerializeAsString()});
}

bool MapWriter::DeletePanel(Id map_id, const std::string& lift, const std::string& name) {
  return connection().ExecuteSql("DELETE FROM panels WHERE map_id = ?1 AND lift = ?2 AND name = ?3 RETURNING map_id",
                                 map_id, lift, name) != 0;
}

void MapWriter::PutLift(Id map_id, const v1::Lift& lift) {
  connection().ExecuteSql("DELETE FROM lifts WHERE map_id = ?1 AND name = ?2", map_id, lift.name());
  if (!IsEmptyBank(lift))
    connection().ExecuteSql("INSERT INTO lifts VALUES (?1, ?2, ?3)", map_id, lift.name(),
                            Blob{lift.SerializeAsString()});
}

}  // namespace bellhop::db
