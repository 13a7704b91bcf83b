// The in-memory form of a map, and how it is loaded from the store.
#pragma once

#include "db/map_reader.h"
#include "server/localization/retrieval/view_index.h"

namespace bellhop::maps {

// One revision of one map. It is immutable once published, so queries read it without locks.
struct MapSnapshot {
  db::Id id = 0;
  std::string name;
  std::vector<db::PlaceRow> places;  // Sorted by id.
  std::vector<v1::Panel> panels;
  std::vector<v1::Lift> lifts;
  localization::ViewIndex index;
  int64_t revision = 0;
  int version_id = 0;
  int max_versions = 0;
  v1::MapSettings settings;
  int64_t image_revision = 0;
  bool model_was_trained = false;  // LoadSnapshot trained index.model(), so the caller must store it.

  // Returns the non-empty level names, in the order in which their first places were created.
  std::vector<std::string> ListLevels() const;
  // Returns the NOT_FOUND error for a request whose `level` has no views. It lists the map's levels.
  absl::Status MakeLevelNotFoundError(const std::string& level) const;

  // `place_id` must be the id of an element of `places`.
  const db::PlaceRow& GetPlace(db::Id place_id) const;

  // These fail with NOT_FOUND, or INVALID_ARGUMENT for a malformed `key`. The message starts with `field`.
  absl::StatusOr<db::Id> FindPlace(std::string_view field, const v1::PlaceKey& key) const;
  absl::StatusOr<const localization::View*> FindView(std::string_view field, db::Id view_id) const;
};

using MapSnapshotPtr = std::shared_ptr<const MapSnapshot>;

// Returns the digest that is stored with `view`, which must belong to a snapshot.
const std::string& GetViewDigest(const localization::View& view);

v1::PlaceKey MakePlaceKey(const db::PlaceRow& place);

// What changed since the previous snapshot. It determines how much is reloaded and whether the model is retrained.
enum class ChangeKind {
  kNone,            // Nothing, except views that another server may have appended.
  kMetadata,        // Panels, lifts, empty places or the map's name.
  kViewsAppended,   // One batch of an import.
  kGeometry,        // Only derived geometry, which has no history entry.
  kImagesReplaced,  // A redaction. It applies to all versions, and so makes none.
  kRenamed,         // The name of a place or a view.
  kImportFinished,  // The end of an import, which may move views to new places.
  kViewsEdited,     // Views were moved or deleted.
  kUndeleted,       // A soft deletion was undone, or the map was rolled back.
  kExternal,        // Any change by another server, which has already stored the model.
};

// Returns whether `change` leaves all existing views unchanged.
inline bool IsAppendOnly(ChangeKind change) { return change <= ChangeKind::kViewsAppended; }

// Loads `map`, reusing the data of `previous` (which may be null) that `change` does not affect. Trains a new model if
// the stored one is missing or stale. Fails with DATA_LOSS if a view has no valid descriptors of `descriptor_version`.
absl::StatusOr<MapSnapshot> LoadSnapshot(const db::MapReader& reader, const db::MapRow& map,
                                         const std::string& descriptor_version, const MapSnapshot* previous,
                                         ChangeKind change);

}  // namespace bellhop::maps
