#include "server/maps/read_requests.h"

#include "absl/strings/numbers.h"
#include "imaging/decode.h"
#include "server/maps/store_error_scope.h"
#include "server/maps/tours.h"

namespace bellhop::maps {
namespace {

absl::StatusOr<int> ResolvePageSize(int requested_size) {
  constexpr int kDefaultPageSize = 100;
  constexpr int kMaxPageSize = 1000;
  if (requested_size < 0) return Invalid("page_size: is ", requested_size, "; expected 0 or more");
  return requested_size == 0 ? kDefaultPageSize : std::min(requested_size, kMaxPageSize);
}

// Returns the id in `token`, or `default_id` if `token` is empty.
absl::StatusOr<db::Id> ParsePageToken(const std::string& token, db::Id default_id) {
  db::Id id = default_id;
  if (!token.empty() && !absl::SimpleAtoi(token, &id))
    return Invalid("page_token: is not an integer; expected the next_page_token of a previous response");
  return id;
}

// Returns the requested page of `items`, which are sorted by `get_key`, and sets `response.next_page_token`. The token
// is the key of the previous page's last item, so it stays valid when items are added or removed.
template <typename Request, typename Item, typename GetKey, typename Response>
absl::StatusOr<std::span<const Item>> SelectPage(const Request& request, const std::vector<Item>& items, GetKey get_key,
                                                 Response& response) {
  ASSIGN_OR_RETURN(const int page_size, ResolvePageSize(request.page_size()));
  std::decay_t<std::invoke_result_t<GetKey, const Item&>> last_key{};
  if constexpr (std::is_integral_v<decltype(last_key)>) {
    ASSIGN_OR_RETURN(last_key, ParsePageToken(request.page_token(), 0));
  } else {
    last_key = request.page_token();
  }
  const std::span<const Item> remaining_items(std::ranges::upper_bound(items, last_key, {}, get_key), items.end());
  const auto page = remaining_items.first(std::min<size_t>(remaining_items.size(), page_size));
  if (page.size() < remaining_items.size())
    response.set_next_page_token(absl::StrCat(std::invoke(get_key, page.back())));
  return page;
}

}  // namespace

v1::Map MakeMapMessage(const MapRegistry& registry, const MapSnapshot& map) {
  v1::Map message;
  message.set_name(map.name);
  for (const std::string& level : map.ListLevels()) message.add_levels(level);
  message.set_place_count(std::ssize(map.places));
  message.set_view_count(map.index.size());
  message.set_version_id(map.version_id);
  message.set_max_versions(map.max_versions);
  if (const MapSnapshotPtr draft = registry.FindDraft(map.id)) message.set_draft_view_count(draft->index.size());
  return message;
}

std::vector<v1::Place> MakePlaceMessages(const MapSnapshot& map, db::Id first_id, db::Id last_id) {
  std::map<db::Id, v1::Place> places;
  for (const db::PlaceRow& row : map.places) {
    if (row.id < first_id || row.id > last_id) continue;
    *places[row.id].mutable_key() = MakePlaceKey(row);
    places[row.id].set_automatic(row.origin != db::Origin::kUserNamed);
  }
  for (const auto& view : map.index.views()) {
    if (const auto place = places.find(view->place); place != places.end())
      place->second.set_view_count(place->second.view_count() + 1);
  }
  for (const auto& [first_place_id, second_place_id] : map.index.links()) {
    if (places.contains(first_place_id))
      *places[first_place_id].add_links() = MakePlaceKey(map.GetPlace(second_place_id));
    if (places.contains(second_place_id))
      *places[second_place_id].add_links() = MakePlaceKey(map.GetPlace(first_place_id));
  }
  std::vector<v1::Place> messages;
  messages.reserve(places.size());
  for (auto& [id, place] : places) messages.push_back(std::move(place));
  return messages;
}

absl::StatusOr<v1::Map> GetMap(const MapRegistry& registry, const v1::GetMapRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  return MakeMapMessage(registry, *map);
}

absl::StatusOr<v1::ListMapsResponse> ListMaps(const MapRegistry& registry, const v1::ListMapsRequest& request) {
  const std::vector<MapSnapshotPtr> snapshots = registry.ListMaps();
  v1::ListMapsResponse response;
  ASSIGN_OR_RETURN(const auto page, SelectPage(request, snapshots, &MapSnapshot::name, response));
  for (const MapSnapshotPtr& map : page) *response.add_maps() = MakeMapMessage(registry, *map);
  return response;
}

absl::StatusOr<v1::ListPlacesResponse> ListPlaces(const MapRegistry& registry, const v1::ListPlacesRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  v1::ListPlacesResponse response;
  ASSIGN_OR_RETURN(const auto page, SelectPage(request, map->places, &db::PlaceRow::id, response));
  if (page.empty()) return response;
  for (v1::Place& place : MakePlaceMessages(*map, page.front().id, page.back().id))
    *response.add_places() = std::move(place);
  return response;
}

absl::StatusOr<v1::View> GetView(const MapRegistry& registry, const v1::GetViewRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  const MapSnapshotPtr draft = registry.FindDraft(map->id);
  const MapSnapshotPtr owner = draft != nullptr && draft->index.FindViewIndex(request.view_id()) ? draft : map;
  ASSIGN_OR_RETURN(const localization::View* stored_view, owner->FindView("view_id", request.view_id()));
  ASSIGN_OR_RETURN(v1::View view, registry.ReadFullView(*stored_view));
  if (request.include_geometry() && stored_view->IsAligned()) {
    ASSIGN_OR_RETURN(const DecodedImage image, DecodeImage(view.image().data(), /*min_pixel_count=*/1));
    const StoreErrorScope store_errors;
    *view.mutable_geometry() = localization::MakeGeometryMessage(
        *stored_view->geometry, *registry.GetFeatureSource()(*stored_view), image.full_size);
    RETURN_IF_ERROR(store_errors.status());
  }
  return view;
}

absl::StatusOr<v1::ListViewsResponse> ListViews(const MapRegistry& registry, const v1::ListViewsRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  v1::ListViewsResponse response;
  localization::Views place_views;
  if (request.has_place()) {
    ASSIGN_OR_RETURN(const db::Id place_id, map->FindPlace("place", request.place()));
    std::ranges::copy_if(map->index.views(), std::back_inserter(place_views),
                         [&](const auto& view) { return view->place == place_id; });
  }
  const localization::Views& views = request.has_place() ? place_views : map->index.views();
  ASSIGN_OR_RETURN(const auto page,
                   SelectPage(request, views, [](const auto& view) { return view->fields.id(); }, response));
  for (const auto& view : page) *response.add_views() = view->fields;
  return response;
}

absl::StatusOr<v1::ListDeletionsResponse> ListDeletions(const MapRegistry& registry,
                                                        const v1::ListDeletionsRequest& /*request*/) {
  v1::ListDeletionsResponse response;
  RETURN_IF_ERROR(registry.ReadFromStore([&](const db::MapReader& reader) {
    for (v1::Deletion& deletion : reader.ListDeletions()) *response.add_deletions() = std::move(deletion);
    return absl::OkStatus();
  }));
  return response;
}

absl::StatusOr<v1::ListChangesResponse> ListChanges(const MapRegistry& registry,
                                                    const v1::ListChangesRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  ASSIGN_OR_RETURN(const int page_size, ResolvePageSize(request.page_size()));
  ASSIGN_OR_RETURN(const db::Id before_id, ParsePageToken(request.page_token(), db::kMaxId));
  v1::ListChangesResponse response;
  RETURN_IF_ERROR(registry.ReadFromStore([&](const db::MapReader& reader) {
    std::map<db::Id, int> version_ids;  // By change id.
    for (const db::VersionRow& row : reader.versions().ListVersions(map->id))
      version_ids[row.change_id] = row.version.id();
    for (v1::Change& change : reader.ListChanges(map->id, before_id, page_size)) {
      change.set_version_id(version_ids[change.id()]);
      *response.add_changes() = std::move(change);
    }
    return absl::OkStatus();
  }));
  if (response.changes_size() == page_size)
    response.set_next_page_token(absl::StrCat(response.changes(page_size - 1).id()));
  return response;
}

absl::StatusOr<v1::ListToursResponse> ListTours(const MapRegistry& registry, const v1::ListToursRequest& request) {
  ASSIGN_OR_RETURN(const MapSnapshotPtr map, registry.FindMap(request.map()));
  std::vector<Tour> tours = CollectTours(*map);
  std::ranges::sort(tours, {},
                    [](const Tour& tour) { return std::tie(tour[0]->fields.tour(), tour[0]->fields.level()); });
  v1::ListToursResponse response;
  for (const Tour& tour : tours) {
    std::set<db::Id> place_ids;
    for (const localization::View* view : tour) place_ids.insert(view->place);
    v1::Tour& message = *response.add_tours();
    message.set_name(tour[0]->fields.tour());
    message.set_level(tour[0]->fields.level());
    message.set_view_count(std::ssize(tour));
    message.set_place_count(std::ssize(place_ids));
  }
  return response;
}

}  // namespace bellhop::maps
