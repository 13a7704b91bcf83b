// Represents a map as a set of records, which is what the undo log stores and what versions are compared by.
//
//   Kind   Key id        Key name       State
//   place  place                        ORIGIN \n LEVEL \n NAME
//   link   lower place   higher place
//   panel                LIFT \n NAME   v1::Panel
//   lift                 NAME           v1::Lift, without the rises that rides have measured
//   view   view                         PLACE_ID \n HEX_DIGEST \n v1::View
//
// This is part of the store format.
#pragma once

#include "db/map_writer.h"
#include "server/maps/map_snapshot.h"

namespace bellhop::maps {

db::RecordStates ListRecordsExceptViews(const MapSnapshot& map);

// Omits the level and the place's name, so that renaming a place changes no view's record. `view` must belong to a
// snapshot.
std::string SerializeViewRecord(const localization::View& view);

// Gives the panel or lift `key` the `state`. Nullopt deletes it.
void WritePanelOrLift(db::MapWriter& writer, db::Id map_id, const db::RecordKey& key,
                      const std::optional<std::string>& state);

// Returns the state in `before` of each record that differs in `after`. With `is_append`, `after` must start with the
// views of `before`, which are not compared.
db::RecordStates FindChangedRecords(const MapSnapshot& before, const MapSnapshot& after, bool is_append = false);

// A version of a map, as a snapshot and the states that override its records.
class MapState {
 public:
  // `snapshot` must outlive this object.
  explicit MapState(const MapSnapshot& snapshot, db::RecordStates overrides = {});

  // Returns nullopt if the record does not exist.
  std::optional<std::string> GetRecordState(const db::RecordKey& key) const;
  const db::RecordStates& overrides() const { return overrides_; }

 private:
  const MapSnapshot& snapshot_;
  db::RecordStates snapshot_records_;  // Without the views.
  db::RecordStates overrides_;
};

db::RecordKey MakePanelKey(const v1::Panel& panel);

// These throw db::Error if their input is corrupt.
db::PlaceRow ParsePlaceRecord(db::Id place_id, std::string_view state);
db::ViewRow ParseViewRecord(db::Id view_id, std::string_view state);
std::pair<db::Id, db::Id> ParseLinkKey(const db::RecordKey& key);
// Returns the names of the lift and of the panel.
std::pair<std::string, std::string> ParsePanelKey(const db::RecordKey& key);

}  // namespace bellhop::maps
