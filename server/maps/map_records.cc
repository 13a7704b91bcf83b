#include "server/maps/map_records.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "common/lifts/bank.h"
#include "db/records.h"

namespace bellhop::maps {
namespace {

std::optional<std::string> FindViewRecord(const MapSnapshot& map, db::Id view_id) {
  const std::optional<int> view_index = map.index.FindViewIndex(view_id);
  return view_index ? std::optional(SerializeViewRecord(map.index[*view_index])) : std::nullopt;
}

void ThrowUnlessRecordIsValid(bool is_valid) {
  if (!is_valid) throw db::Error(absl::StatusCode::kDataLoss, "a record in the undo log is corrupt");
}

// Splits `state` at its first two newlines, and parses the first part as an integer.
std::tuple<int64_t, std::string_view, std::string_view> SplitRecord(std::string_view state) {
  const std::vector<std::string_view> parts = absl::StrSplit(state, absl::MaxSplits('\n', 2));
  int64_t number = 0;
  ThrowUnlessRecordIsValid(parts.size() == 3 && absl::SimpleAtoi(parts[0], &number));
  return {number, parts[1], parts[2]};
}

}  // namespace

db::RecordStates ListRecordsExceptViews(const MapSnapshot& map) {
  db::RecordStates records;
  for (const db::PlaceRow& place : map.places) {
    records[{v1::RECORD_KIND_PLACE, place.id}] =
        absl::StrCat(static_cast<int>(place.origin), "\n", place.level, "\n", place.name);
  }
  for (const auto& [first_id, second_id] : map.index.links())
    records[{v1::RECORD_KIND_LINK, first_id, absl::StrCat(second_id)}] = "";
  for (const v1::Panel& panel : map.panels) records[MakePanelKey(panel)] = panel.SerializeAsString();
  for (v1::Lift lift : map.lifts) {
    lift.clear_rises();
    if (!IsEmptyBank(lift)) records[{v1::RECORD_KIND_LIFT, 0, lift.name()}] = lift.SerializeAsString();
  }
  return records;
}

std::string SerializeViewRecord(const localization::View& view) {
  v1::View fields = view.fields;
  fields.clear_id();
  fields.clear_level();
  fields.clear_place();
  return absl::StrCat(view.place, "\n", absl::BytesToHexString(GetViewDigest(view)), "\n", fields.SerializeAsString());
}

void WritePanelOrLift(db::MapWriter& writer, db::Id map_id, const db::RecordKey& key,
                      const std::optional<std::string>& state) {
  if (key.kind == v1::RECORD_KIND_LIFT) {
    v1::Lift lift = db::ParseRecord<v1::Lift>(state.value_or(""));
    lift.set_name(key.name);
    writer.PutLift(map_id, lift);
  } else if (state) {
    writer.PutPanel(map_id, db::ParseRecord<v1::Panel>(*state));
  } else {
    const auto [lift_name, panel_name] = ParsePanelKey(key);
    writer.DeletePanel(map_id, lift_name, panel_name);
  }
}

db::RecordStates FindChangedRecords(const MapSnapshot& before, const MapSnapshot& after, bool is_append) {
  db::RecordStates changed = ListRecordsExceptViews(before);
  for (const auto& [key, state] : ListRecordsExceptViews(after)) {
    if (changed[key] == state) changed.erase(key);
  }
  for (int i = 0; !is_append && i < before.index.size(); ++i) {
    const db::Id view_id = before.index[i].fields.id();
    if (std::string state = SerializeViewRecord(before.index[i]); state != FindViewRecord(after, view_id))
      changed[{v1::RECORD_KIND_VIEW, view_id}] = std::move(state);
  }
  for (int i = is_append ? before.index.size() : 0; i < after.index.size(); ++i) {
    const db::Id view_id = after.index[i].fields.id();
    if (!before.index.FindViewIndex(view_id)) changed[{v1::RECORD_KIND_VIEW, view_id}] = std::nullopt;
  }
  return changed;
}

MapState::MapState(const MapSnapshot& snapshot, db::RecordStates overrides)
    : snapshot_(snapshot), snapshot_records_(ListRecordsExceptViews(snapshot)), overrides_(std::move(overrides)) {}

std::optional<std::string> MapState::GetRecordState(const db::RecordKey& key) const {
  if (const auto it = overrides_.find(key); it != overrides_.end()) return it->second;
  if (key.kind == v1::RECORD_KIND_VIEW) return FindViewRecord(snapshot_, key.id);
  const auto it = snapshot_records_.find(key);
  return it != snapshot_records_.end() ? it->second : std::nullopt;
}

db::RecordKey MakePanelKey(const v1::Panel& panel) {
  return {v1::RECORD_KIND_PANEL, 0, panel.lift() + "\n" + panel.name()};
}

db::PlaceRow ParsePlaceRecord(db::Id place_id, std::string_view state) {
  const auto [origin, level, name] = SplitRecord(state);
  return {place_id, std::string(level), std::string(name), static_cast<db::Origin>(origin)};
}

db::ViewRow ParseViewRecord(db::Id view_id, std::string_view state) {
  const auto [place_id, hex_digest, fields] = SplitRecord(state);
  db::ViewRow row{.id = view_id, .place_id = place_id, .fields = db::ParseRecord<v1::View>(fields)};
  ThrowUnlessRecordIsValid(absl::HexStringToBytes(hex_digest, &row.digest));
  return row;
}

std::pair<db::Id, db::Id> ParseLinkKey(const db::RecordKey& key) {
  db::Id second_id = 0;
  ThrowUnlessRecordIsValid(absl::SimpleAtoi(key.name, &second_id));
  return {key.id, second_id};
}

std::pair<std::string, std::string> ParsePanelKey(const db::RecordKey& key) { return absl::StrSplit(key.name, '\n'); }

}  // namespace bellhop::maps
