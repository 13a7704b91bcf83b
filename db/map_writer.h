// Updates to the map tables within one transaction.
#pragma once

#include "db/map_reader.h"

namespace bellhop::db {

// The data that is computed from a view's image. The store treats it as opaque bytes.
struct DerivedData {
  std::string descriptor_version;  // Identifies the code and network that computed the other fields.
  std::string descriptors;         // Global descriptors.
  std::string features;            // Local features.
};

// Obtained from MapStore. Every method throws db::Error if the database fails or a constraint is violated.
class MapWriter : public MapReader {
 public:
  using MapReader::MapReader;

  // Returns the id of the new map.
  Id CreateMap(const std::string& name);
  void RenameMap(Id map_id, const std::string& name);
  // Permanently deletes a map and its contents. `map_id` may also be the id of a soft deletion.
  void PurgeMap(Id map_id);
  bool has_purged_map() const { return has_purged_map_; }
  // Returns the new revision. With `is_rewrite`, also stores it as MapRow::last_rewrite_revision.
  int64_t IncrementRevision(Id map_id, bool is_rewrite);
  // Appends `change` to the map's history, and returns its id. Does nothing if the map has been purged.
  Id RecordChange(Id map_id, const v1::Change& change);
  void UpdateChange(Id change_id, const v1::Change& change);
  void SetMaxVersions(Id map_id, int max_versions);
  void SetMapSettings(Id map_id, const v1::MapSettings& settings);
  void IncrementImageRevision(Id map_id);
  using MapReader::mutable_versions;

  void PutSetting(const std::string& name, const std::string& value);
  void SetDescriptorVersion(const std::string& descriptor_version);
  // Computes the checksums of the images that were stored in format 1.
  void FillMissingChecksums();

  // Returns the id of the place with `level` and `name`. `origin` applies only if the place is created.
  Id GetOrCreatePlace(Id map_id, const std::string& level, const std::string& name, Origin origin = Origin::kUserNamed);
  // Also sets the place's origin to kUserNamed.
  void RenamePlace(Id place_id, const std::string& level, const std::string& name);
  // Moves the views and links of `source_id` to `target_id`, and deletes `source_id`.
  void MergePlaces(Id source_id, Id target_id);
  void DeletePlaceIfEmpty(Id place_id);
  // Gives each of `places` its level, name and origin in `map_id`, whether it is there, soft-deleted or gone. They may
  // exchange names. The places in `obsolete_ids` lose their names, and must be deleted once their views have moved.
  void RestorePlaces(Id map_id, const std::vector<PlaceRow>& places, const std::vector<Id>& obsolete_ids);
  // Adds an undirected link. Does nothing if the ids are equal or the link exists.
  void LinkPlaces(Id first_id, Id second_id);
  void UnlinkPlaces(Id first_id, Id second_id);

  // Stores `view` with its image and depth, and returns its id. `digest` must be unique within the map.
  Id AddView(Id map_id, Id place_id, std::string_view digest, const v1::View& view, const DerivedData& derived);
  // Ignores the id, level, place, image and depth in `fields`.
  void UpdateViewFields(Id view_id, const v1::View& fields);
  // Rewrites the existing rows `views`, which may be in a draft or soft-deleted, as views of `map_id`. They may
  // exchange digests. A soft deletion that this leaves without views is removed.
  void PutViews(Id map_id, const std::vector<ViewRow>& views);
  // Stores the live view that the view `draft_view_id` of a draft updates.
  void SetReplacedViewId(Id draft_view_id, Id live_view_id);
  // Permanently deletes a view.
  void PurgeView(Id view_id);
  // Replaces the image, depth and derived data of the view `view.id`, and deletes its geometry. Does nothing if the
  // view has been purged. The caller must call IncrementImageRevision.
  void ReplaceImage(const v1::View& view, const DerivedData& derived);
  void PutDerivedData(Id view_id, const DerivedData& derived);
  // Stores a view's reconstruction as opaque bytes. Does nothing if the view has been purged.
  void PutGeometry(Id view_id, std::string_view summary, std::string_view landmarks);
  void MoveView(Id view_id, Id place_id);
  // Deletes the map's descriptors and model, so that all derived data is recomputed when the map is next opened.
  void InvalidateDerivedData(Id map_id);

  // Soft deletion. A place or view moves to a new hidden map, whose id becomes the deletion's id. A whole map is hidden
  // in place, so its deletion's id is the map's id.
  void SoftDeleteMap(Id map_id, const v1::Deletion& deletion);
  void SoftDeletePlace(Id place_id, const v1::Deletion& deletion);
  // With a nonzero `removed_in_version`, PurgeExpiredDeletions applies to the deletion.
  void SoftDeleteViews(const std::vector<Id>& view_ids, const v1::Deletion& deletion, int removed_in_version = 0);
  // Returns the views of `deletion` that have been imported into their map again.
  std::vector<Id> ListReimportedViews(const v1::Deletion& deletion) const;
  // Moves the places and views of `deletion` back to their map, or makes a hidden map visible. None of the views may
  // have been imported again.
  void UndoDeletion(const v1::Deletion& deletion);
  // Purges the deletions of `map_id` whose views only versions before `first_kept_version_id` had.
  void PurgeExpiredDeletions(Id map_id, int first_kept_version_id);

  // The Put methods insert a row, or replace the row with the same key.
  void PutModel(Id map_id, std::string_view model);
  void PutPanel(Id map_id, const v1::Panel& panel);
  // Deletes the lift if it has no stops, cars, hall stations or rises.
  void PutLift(Id map_id, const v1::Lift& lift);
  // Returns false if there is no such panel.
  bool DeletePanel(Id map_id, const std::string& lift, const std::string& name);

 protected:
  // Returns a unique value for a name or digest column. A user-supplied name cannot contain a newline.
  static std::string MakePlaceholder(Id id) { return absl::StrCat("\n", id); }

 private:
  Id CreateHiddenMap(const v1::Deletion& deletion);
  void RemoveDeletionIfEmpty(Id hidden_map_id);

  bool has_purged_map_ = false;
};

}  // namespace bellhop::db
