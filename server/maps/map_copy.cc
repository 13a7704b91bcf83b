#include "server/maps/map_copy.h"

#include <ranges>

#include "db/fleet_store.h"
#include "server/maps/map_repository.h"

namespace bellhop::maps {
namespace {

// Returns the id of the copy. Descriptors of another version are omitted, so that MapEditor extracts them again.
absl::StatusOr<db::Id> CopyMapRows(const db::MapReader& source, const db::MapRow& map,
                                   const std::string& descriptor_version, db::MapWriter& destination) {
  const db::Id copy_id = destination.CreateMap(map.name);
  destination.SetMaxVersions(copy_id, map.max_versions);
  destination.SetMapSettings(copy_id, map.settings);
  std::map<db::Id, db::Id> new_place_ids;
  for (const db::PlaceRow& place : source.ListPlaces(map.id))
    new_place_ids[place.id] = destination.GetOrCreatePlace(copy_id, place.level, place.name, place.origin);
  for (const auto& [first_id, second_id] : source.ListLinks(map.id))
    destination.LinkPlaces(new_place_ids[first_id], new_place_ids[second_id]);
  std::vector<db::ViewRow> view_rows;
  source.ForEachView({.map_id = map.id, .descriptors_after_id = db::kMaxId},
                     [&](db::ViewRow& row) { view_rows.push_back(std::move(row)); });
  for (const db::ViewRow& row : view_rows) {
    v1::View view = row.fields;
    view.set_id(row.id);
    RETURN_IF_ERROR(source.ReadImageAndDepth(view));
    const std::string descriptors = source.ReadDescriptors(row.id, descriptor_version);
    destination.AddView(copy_id, new_place_ids[row.place_id], row.digest, view,
                        {descriptors.empty() ? "" : descriptor_version, descriptors, source.ReadFeatures(row.id)});
  }
  for (const v1::Panel& panel : source.ListPanels(map.id)) destination.PutPanel(copy_id, panel);
  for (const v1::Lift& lift : source.ListLifts(map.id)) destination.PutLift(copy_id, lift);
  const std::vector<v1::Change> changes = source.ListChanges(map.id, db::kMaxId, /*max_count=*/INT64_MAX);
  for (const v1::Change& change : changes | std::views::reverse) destination.RecordChange(copy_id, change);
  return copy_id;
}

absl::Status CopyLevelPlans(const db::FleetStore& source, db::Id map_id, const db::FleetStore& destination,
                            db::Id copy_id) {
  ASSIGN_OR_RETURN(const std::vector<v1::LevelPlan> plans, source.ListLevelPlans(map_id));
  for (const v1::LevelPlan& listed : plans) {
    ASSIGN_OR_RETURN(v1::LevelPlan plan, source.GetLevelPlan(map_id, listed.level()));
    RETURN_IF_ERROR(destination.PutLevelPlan(copy_id, std::move(plan)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CopyMap(const std::string& map_name, const std::string& source_address,
                     const std::string& destination_address, localization::Embedder embedder) {
  ASSIGN_OR_RETURN(const auto source, db::Database::OpenReadOnly(source_address));
  const std::string source_name = db::Database::GetDisplayName(source_address);
  return db::MapStore(*source).RunReadTransaction([&](const db::MapReader& reader) -> absl::Status {
    RETURN_IF_ERROR(PrefixError(source_name, reader.CheckFormatIsCurrent()));
    const std::vector<db::MapRow> rows = reader.ListMaps();
    const auto map = std::ranges::find(rows, map_name, &db::MapRow::name);
    if (map == rows.end()) return NotFound(source_name, ": has no map '", map_name, "'");
    ASSIGN_OR_RETURN(const auto destination, MapRepository::Open(destination_address, std::move(embedder)));
    const auto add_copy = [&](db::MapWriter& writer) -> absl::StatusOr<db::Id> {
      if (destination->registry().FindMap(map_name).ok()) {
        return absl::AlreadyExistsError(
            absl::StrCat(db::Database::GetDisplayName(destination_address), ": already has a map '", map_name, "'"));
      }
      return CopyMapRows(reader, *map, destination->extractor().descriptor_version(), writer);
    };
    RETURN_IF_ERROR(destination->editor()
                        .EditStore({.description = "copied from another store"}, ChangeKind::kImportFinished, add_copy)
                        .status());
    ASSIGN_OR_RETURN(const MapSnapshotPtr copy, destination->registry().FindMap(map_name));
    return CopyLevelPlans(db::FleetStore(*source), map->id, db::FleetStore(destination->database()), copy->id);
  });
}

}  // namespace bellhop::maps
