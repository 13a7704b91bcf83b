#include "server/maps/map_snapshot.h"

#include "absl/strings/str_join.h"
#include "common/util/names.h"
#include "server/localization/serialization.h"

namespace bellhop::maps {
namespace {

using localization::MapModel;

// The type of every view in a snapshot.
struct StoredView : localization::View {
  std::string digest;
};

const db::PlaceRow& GetPlaceById(const std::vector<db::PlaceRow>& sorted_places, db::Id place_id) {
  return *std::ranges::lower_bound(sorted_places, place_id, {}, &db::PlaceRow::id);
}

// Returns 0 if `map` is null or has no views.
db::Id GetLastViewId(const MapSnapshot* map) {
  return map == nullptr || map->index.size() == 0 ? 0 : map->index.views().back()->fields.id();
}

// Loads the views of `map_id`, sharing the signatures that `previous` has. With `appended_only`, skips all views up to
// the last one of `previous`.
absl::StatusOr<localization::Views> LoadViews(const db::MapReader& reader, db::Id map_id,
                                              const std::string& descriptor_version,
                                              const std::vector<db::PlaceRow>& places, const MapSnapshot* previous,
                                              bool appended_only) {
  const db::Id last_loaded_id = GetLastViewId(previous);
  localization::Views views;
  std::vector<localization::View*> undeleted_views;  // Their descriptors need a query of their own.
  bool all_valid = true;
  const auto parse_signature = [&](localization::View& view, std::string_view descriptors) {
    auto signature = std::make_shared<localization::Signature>();
    all_valid &= localization::Deserialize(descriptors, *signature);
    view.signature = std::move(signature);
  };
  const db::ViewQuery query{.map_id = map_id,
                            .after_id = appended_only ? last_loaded_id : 0,
                            .descriptors_after_id = last_loaded_id,
                            .descriptor_version = descriptor_version};
  reader.ForEachView(query, [&](db::ViewRow& row) {
    const db::PlaceRow& place = GetPlaceById(places, row.place_id);
    auto view =
        std::make_shared<StoredView>(localization::View{std::move(row.fields), row.place_id}, std::move(row.digest));
    view->place_is_named = place.origin == db::Origin::kUserNamed;
    view->fields.set_id(row.id);
    view->fields.set_level(place.level);
    view->fields.set_place(place.name);
    view->geometry = localization::ParseGeometry(row.geometry, view->fields);
    if (const auto previous_index = previous != nullptr ? previous->index.FindViewIndex(row.id) : std::nullopt) {
      view->signature = previous->index[*previous_index].signature;
    } else if (row.id > last_loaded_id) {
      parse_signature(*view, row.descriptors);
    } else {
      undeleted_views.push_back(view.get());
    }
    views.push_back(std::move(view));
  });
  for (localization::View* view : undeleted_views)
    parse_signature(*view, reader.ReadDescriptors(view->fields.id(), descriptor_version));
  if (!all_valid) {
    return absl::DataLossError(absl::StrCat("a view's descriptors are corrupt or have another version; expected ",
                                            descriptor_version, ". Run `bellhop-server verify --rebuild`"));
  }
  return views;
}

bool MayReassignViews(ChangeKind change) {
  return change == ChangeKind::kViewsEdited || change == ChangeKind::kUndeleted ||
         change == ChangeKind::kImportFinished || change == ChangeKind::kImagesReplaced;
}

// Views that are not in the model's training set are still searchable. A large map is retrained only when its size has
// changed by a fixed fraction, which keeps the amortized training cost per view constant.
bool IsModelStale(const MapModel& model, int64_t view_count, ChangeKind change) {
  constexpr int64_t kMaxGrowthFactorDuringImport = 3;
  constexpr int64_t kMinLargeMapViewCount = 5001;
  constexpr int64_t kMaxSizeChangePercent = 5;
  if (change == ChangeKind::kViewsAppended) return view_count > kMaxGrowthFactorDuringImport * model.view_count;
  return MayReassignViews(change) &&
         (view_count < kMinLargeMapViewCount ||
          100 * std::abs(view_count - model.view_count) > kMaxSizeChangePercent * model.view_count);
}

// Returns the ids of the places that have gained or lost a view between `previous` and `views`.
std::set<db::Id> FindChangedPlaces(const localization::ViewIndex& previous, const localization::Views& views) {
  const auto get_assignment = [](const auto& view) { return std::pair(view->fields.id(), view->place); };
  localization::Views changed_views;
  std::ranges::set_symmetric_difference(previous.views(), views, std::back_inserter(changed_views), {}, get_assignment,
                                        get_assignment);
  std::set<db::Id> place_ids;
  for (const auto& view : changed_views) place_ids.insert(view->place);
  return place_ids;
}

// Returns the model in the store, or null if there is no valid one. Shares the model of `previous` if it is the same.
std::shared_ptr<const MapModel> LoadModel(const db::MapReader& reader, db::Id map_id, const MapSnapshot* previous,
                                          ChangeKind change) {
  std::shared_ptr<const MapModel> model = previous != nullptr ? previous->index.model() : nullptr;
  if (model != nullptr && change != ChangeKind::kExternal) return model;
  const std::string bytes = reader.ReadModel(map_id);
  if (model != nullptr && bytes == localization::Serialize(*model)) return model;
  MapModel stored_model;
  return localization::Deserialize(bytes, stored_model) ? std::make_shared<MapModel>(std::move(stored_model)) : model;
}

// Returns `model` itself if it is up to date for `views`, and otherwise a fully or partly retrained one.
std::shared_ptr<const MapModel> RetrainModelIfStale(std::shared_ptr<const MapModel> model,
                                                    const localization::Views& views, const MapSnapshot* previous,
                                                    ChangeKind change) {
  if (model == nullptr || IsModelStale(*model, std::ssize(views), change))
    return std::make_shared<MapModel>(MapModel::Train(views));
  if (previous == nullptr || !MayReassignViews(change)) return model;
  const std::set<db::Id> place_ids = FindChangedPlaces(previous->index, views);
  return place_ids.empty() ? model : std::make_shared<MapModel>(model->RetrainPlaces(views, place_ids));
}

}  // namespace

std::vector<std::string> MapSnapshot::ListLevels() const {
  std::vector<std::string> levels;
  for (const db::PlaceRow& place : places) {
    if (!place.level.empty() && std::ranges::count(levels, place.level) == 0) levels.push_back(place.level);
  }
  return levels;
}

absl::Status MapSnapshot::MakeLevelNotFoundError(const std::string& level) const {
  return NotFound("level: map '", name, "' has no views on level '", level,
                  "'; its levels are: ", absl::StrJoin(ListLevels(), ", "));
}

const db::PlaceRow& MapSnapshot::GetPlace(db::Id place_id) const { return GetPlaceById(places, place_id); }

absl::StatusOr<db::Id> MapSnapshot::FindPlace(std::string_view field, const v1::PlaceKey& key) const {
  RETURN_IF_ERROR(CheckOptionalName(field, key.level()));
  RETURN_IF_ERROR(CheckName(field, key.name()));
  const auto it = std::ranges::find_if(
      places, [&](const db::PlaceRow& place) { return place.level == key.level() && place.name == key.name(); });
  if (it == places.end())
    return NotFound(field, ": map '", name, "' has no place '", FormatPlacePath(key.level(), key.name()), "'");
  return it->id;
}

absl::StatusOr<const localization::View*> MapSnapshot::FindView(std::string_view field, db::Id view_id) const {
  const auto view_index = index.FindViewIndex(view_id);
  if (!view_index) return NotFound(field, ": map '", name, "' has no view ", view_id);
  return &index[*view_index];
}

const std::string& GetViewDigest(const localization::View& view) { return static_cast<const StoredView&>(view).digest; }

v1::PlaceKey MakePlaceKey(const db::PlaceRow& place) {
  v1::PlaceKey key;
  key.set_level(place.level);
  key.set_name(place.name);
  return key;
}

absl::StatusOr<MapSnapshot> LoadSnapshot(const db::MapReader& reader, const db::MapRow& map,
                                         const std::string& descriptor_version, const MapSnapshot* previous,
                                         ChangeKind change) {
  if (previous != nullptr && previous->image_revision != map.image_revision) previous = nullptr;
  std::vector<db::PlaceRow> places = reader.ListPlaces(map.id);
  const bool is_append = previous != nullptr && IsAppendOnly(change);
  ASSIGN_OR_RETURN(const localization::Views loaded_views,
                   LoadViews(reader, map.id, descriptor_version, places, previous, is_append));
  std::optional<localization::ViewIndex> index;
  if (is_append) index.emplace(previous->index).Append(loaded_views);
  const localization::Views& all_views = index ? index->views() : loaded_views;

  const std::shared_ptr<const MapModel> stored_model = LoadModel(reader, map.id, previous, change);
  const std::shared_ptr<const MapModel> model = RetrainModelIfStale(stored_model, all_views, previous, change);
  if (!index || index->model() != model)
    index = localization::ViewIndex(all_views, model, previous != nullptr ? &previous->index : nullptr);
  index->set_links(reader.ListLinks(map.id));
  return MapSnapshot{.id = map.id,
                     .name = map.name,
                     .places = std::move(places),
                     .panels = reader.ListPanels(map.id),
                     .lifts = reader.ListLifts(map.id),
                     .index = *std::move(index),
                     .revision = map.revision,
                     .version_id = map.version_id,
                     .max_versions = map.max_versions,
                     .settings = map.settings,
                     .image_revision = map.image_revision,
                     .model_was_trained = model != stored_model};
}

}  // namespace bellhop::maps
