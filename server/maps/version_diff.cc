#include "server/maps/version_diff.h"

#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/geometry/angles.h"
#include "common/lifts/bank.h"
#include "common/util/names.h"
#include "db/records.h"

namespace bellhop::maps {
namespace {

std::string DescribePlace(const MapState& map, db::Id place_id) {
  const std::optional<std::string> state = map.GetRecordState({v1::RECORD_KIND_PLACE, place_id});
  if (!state) return absl::StrCat("place ", place_id);
  const db::PlaceRow place = ParsePlaceRecord(place_id, *state);
  return FormatPlacePath(place.level, place.name);
}

std::string DescribeView(const MapState& map, const db::ViewRow& row) {
  const v1::View& view = row.fields;
  std::string text = absl::StrCat(row.id, " ", view.name(), " in ", DescribePlace(map, row.place_id));
  if (!view.tour().empty()) absl::StrAppend(&text, ", tour ", view.tour());
  if (view.has_position()) absl::StrAppendFormat(&text, ", at (%.2f, %.2f)", view.position().x(), view.position().y());
  if (view.has_yaw_rad()) absl::StrAppendFormat(&text, ", facing %.0f degrees", ToDegrees(view.yaw_rad()));
  return text;
}

std::string DescribePanel(const v1::Panel& panel) {
  const auto append_label = [](std::string* out, const v1::Button& button) {
    *out += button.label().empty() ? "-" : button.label();
  };
  return absl::StrCat(
      panel.lift(), panel.name().empty() ? "" : "/", panel.name(),
      panel.confirmed() ? ", confirmed: " : ", unconfirmed: ", absl::StrJoin(panel.buttons(), " ", append_label));
}

// Returns "" if the record does not exist in `map`.
std::string DescribeRecord(const MapState& map, const db::RecordKey& key) {
  const std::optional<std::string> state = map.GetRecordState(key);
  if (!state) return "";
  switch (key.kind) {
    case v1::RECORD_KIND_PLACE:
      return DescribePlace(map, key.id);
    case v1::RECORD_KIND_LINK:
      return absl::StrCat(DescribePlace(map, key.id), " - ", DescribePlace(map, ParseLinkKey(key).second));
    case v1::RECORD_KIND_PANEL:
      return DescribePanel(db::ParseRecord<v1::Panel>(*state));
    case v1::RECORD_KIND_LIFT:
      return DescribeBank(db::ParseRecord<v1::Lift>(*state));
    default:
      return DescribeView(map, ParseViewRecord(key.id, *state));
  }
}

}  // namespace

v1::DiffVersionsResponse DiffMapStates(const MapState& before, const MapState& after) {
  constexpr int kMaxDifferencesPerKind = 1000;
  std::set<db::RecordKey> keys;
  for (const MapState* map : {&before, &after}) {
    for (const auto& [key, state] : map->overrides()) keys.insert(key);
  }
  v1::DiffVersionsResponse response;
  std::map<v1::RecordKind, int> difference_counts;
  int added_view_count = 0;
  int removed_view_count = 0;
  for (const db::RecordKey& key : keys) {
    const std::optional<std::string> old_state = before.GetRecordState(key);
    const std::optional<std::string> new_state = after.GetRecordState(key);
    if (old_state == new_state) continue;
    added_view_count += key.kind == v1::RECORD_KIND_VIEW && !old_state ? 1 : 0;
    removed_view_count += key.kind == v1::RECORD_KIND_VIEW && !new_state ? 1 : 0;
    if (++difference_counts[key.kind] > kMaxDifferencesPerKind) continue;
    v1::Difference& difference = *response.add_differences();
    difference.set_kind(key.kind);
    difference.set_before(DescribeRecord(before, key));
    difference.set_after(DescribeRecord(after, key));
  }
  response.set_added_view_count(added_view_count);
  response.set_removed_view_count(removed_view_count);
  response.set_changed_view_count(difference_counts[v1::RECORD_KIND_VIEW] - added_view_count - removed_view_count);
  return response;
}

}  // namespace bellhop::maps
