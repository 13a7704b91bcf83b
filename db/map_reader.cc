#include "db/map_reader.h"

#include "absl/crc/crc32c.h"
#include "db/migrations.h"
#include "db/records.h"

namespace bellhop::db {
namespace {

// Returns the first column of the last row of `query`, or "" if there are no rows.
template <typename... Parameters>
std::string QueryBytes(Connection& connection, const char* query, const Parameters&... parameters) {
  std::string bytes;
  connection.ForEachRow([&](const Row& row) { bytes = row.GetBytes(0); }, query, parameters...);
  return bytes;
}

constexpr const char* kSelectImages = "SELECT id, data, checksum FROM views LEFT JOIN images ON view_id = id";
constexpr const char* kSelectDepths = "SELECT view_id, data, checksum FROM depths";

// Validates one row of kSelectImages or kSelectDepths. Images that were stored in format 1 have no checksum.
absl::Status CheckImageRow(std::string_view kind, const Row& row) {
  const bool has_checksum = std::holds_alternative<int64_t>(row.values[2]);
  if (!row.GetBytes(1).empty() && (!has_checksum || row.GetInteger(2) == ComputeChecksum(row.GetBytes(1))))
    return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("the ", kind, " of view ", row.GetInteger(0), " is corrupt"));
}

}  // namespace

int64_t ComputeChecksum(std::string_view bytes) { return static_cast<uint32_t>(absl::ComputeCrc32c(bytes)); }

std::vector<MapRow> MapReader::ListMaps() const {
  std::vector<MapRow> maps;
  connection_.ForEachRow(
      [&](const Row& row) {
        maps.push_back({row.GetInteger(0), row.GetText(1), row.GetInteger(2), row.GetInteger(3),
                        static_cast<int>(row.GetInteger(4)), static_cast<int>(row.GetInteger(5)),
                        ParseRecord<v1::MapSettings>(row.GetBytes(6)), row.GetInteger(7)});
      },
      "SELECT id, name, revision, rewritten, (SELECT max(v.id) FROM versions v WHERE v.map_id = maps.id), "
      "max_versions, "
      "settings, image_revision FROM maps WHERE deletion IS NULL");
  return maps;
}

bool MapReader::IsReplica() const {
  return connection_.ExecuteSql("SELECT count(*) FROM maps WHERE id = ?1", kStagingMapId) != 0;
}

absl::Status MapReader::CheckIsNotReplica() const {
  return IsReplica() ? FailedPrecondition("the store is a replica's, which holds no images; use that of its primary")
                     : absl::OkStatus();
}

std::string MapReader::ReadSetting(const std::string& name) const {
  return QueryBytes(connection_, "SELECT value FROM settings WHERE name = ?1", name);
}

std::string MapReader::ReadDescriptorVersion() const { return ReadSetting("descriptor_version"); }

std::vector<std::string> MapReader::ListDescriptorVersions() const {
  std::vector<std::string> versions;
  connection_.ForEachRow([&](const Row& row) { versions.push_back(row.GetText(0)); },
                         "SELECT DISTINCT recipe FROM descriptors JOIN views ON views.id = view_id "
                         "JOIN maps ON maps.id = map_id WHERE deletion IS NULL");
  return versions;
}

std::vector<PlaceRow> MapReader::ListPlaces(Id map_id) const {
  std::vector<PlaceRow> places;
  connection_.ForEachRow(
      [&](const Row& row) {
        places.push_back({row.GetInteger(0), row.GetText(1), row.GetText(2), static_cast<Origin>(row.GetInteger(3))});
      },
      "SELECT id, level, name, origin FROM places WHERE map_id = ?1 ORDER BY id", map_id);
  return places;
}

std::optional<Id> MapReader::FindPlaceId(Id map_id, const std::string& level, const std::string& name) const {
  const Id id = connection_.ExecuteSql("SELECT id FROM places WHERE map_id = ?1 AND level = ?2 AND name = ?3", map_id,
                                       level, name);
  return id != 0 ? std::optional(id) : std::nullopt;
}

// A soft-deleted place keeps its links so that they can be restored; the joins exclude them.
std::vector<std::pair<Id, Id>> MapReader::ListLinks(Id map_id) const {
  std::vector<std::pair<Id, Id>> links;
  connection_.ForEachRow(
      [&](const Row& row) { links.emplace_back(row.GetInteger(0), row.GetInteger(1)); },
      "SELECT a, b FROM links JOIN places p ON p.id = a JOIN places q ON q.id = b WHERE p.map_id = ?1 AND "
      "q.map_id = ?1 ORDER BY a, b",
      map_id);
  return links;
}

void MapReader::ForEachView(const ViewQuery& query, absl::FunctionRef<void(ViewRow&)> on_view) const {
  connection_.ForEachRow(
      [&](const Row& row) {
        ViewRow view_row{row.GetInteger(0), row.GetInteger(1), ParseRecord<v1::View>(row.GetBytes(2)),
                         row.GetText(5),    row.GetBytes(3),   row.GetBytes(4)};
        on_view(view_row);
      },
      "SELECT id, place_id, fields, CASE WHEN id > ?1 THEN (SELECT data FROM descriptors WHERE view_id = id AND recipe "
      "= ?2) END, (SELECT summary FROM geometry WHERE view_id = id), digest "
      "FROM views WHERE map_id = ?3 AND id > ?4 ORDER BY id",
      query.descriptors_after_id, query.descriptor_version, query.map_id, query.after_id);
}

bool MapReader::ContainsView(Id view_id) const {
  return connection_.ExecuteSql("SELECT id FROM views WHERE id = ?1", view_id) != 0;
}

std::optional<Id> MapReader::FindViewByDigest(Id map_id, std::string_view digest) const {
  const Id id = connection_.ExecuteSql("SELECT id FROM views WHERE map_id = ?1 AND digest = ?2", map_id, Blob{digest});
  return id != 0 ? std::optional(id) : std::nullopt;
}

std::vector<Id> MapReader::ListViewsByImageChecksum(std::string_view image) const {
  std::vector<Id> view_ids;
  connection_.ForEachRow([&](const Row& row) { view_ids.push_back(row.GetInteger(0)); },
                         "SELECT view_id FROM images WHERE checksum = ?1 ORDER BY view_id", ComputeChecksum(image));
  return view_ids;
}

Id MapReader::ReadReplacedViewId(Id draft_view_id) const {
  return connection_.ExecuteSql("SELECT replaces FROM views WHERE id = ?1", draft_view_id);
}

std::vector<Id> MapReader::ListStaleViews(Id map_id, const std::string& descriptor_version) const {
  std::vector<Id> view_ids;
  connection_.ForEachRow(
      [&](const Row& row) { view_ids.push_back(row.GetInteger(0)); },
      "SELECT id FROM views LEFT JOIN descriptors ON view_id = id WHERE map_id = ?1 AND recipe IS DISTINCT FROM ?2",
      map_id, descriptor_version);
  return view_ids;
}

absl::StatusOr<std::string> MapReader::ReadImage(Id view_id) const {
  absl::StatusOr<std::string> image = NotFound("view ", view_id, " was deleted during the request");
  connection_.ForEachRow(
      [&](const Row& row) {
        image = row.GetText(1);
        if (const absl::Status status = CheckImageRow("image", row); !status.ok()) image = status;
      },
      absl::StrCat(kSelectImages, " WHERE id = ?1"), view_id);
  if (!image.ok()) RETURN_IF_ERROR(CheckIsNotReplica());
  return image;
}

absl::StatusOr<std::string> MapReader::ReadDepth(Id view_id) const {
  absl::StatusOr<std::string> depth = "";
  connection_.ForEachRow(
      [&](const Row& row) {
        depth = row.GetText(1);
        if (const absl::Status status = CheckImageRow("depth", row); !status.ok()) depth = status;
      },
      absl::StrCat(kSelectDepths, " WHERE view_id = ?1"), view_id);
  return depth;
}

absl::Status MapReader::ReadImageAndDepth(v1::View& view) const {
  ASSIGN_OR_RETURN(*view.mutable_image()->mutable_data(), ReadImage(view.id()));
  ASSIGN_OR_RETURN(std::string depth, ReadDepth(view.id()));
  if (!depth.empty()) view.mutable_depth()->set_data(std::move(depth));
  return absl::OkStatus();
}

std::string MapReader::ReadLandmarks(Id view_id) const {
  return QueryBytes(connection_, "SELECT landmarks FROM geometry WHERE view_id = ?1", view_id);
}
std::string MapReader::ReadGeometrySummary(Id view_id) const {
  return QueryBytes(connection_, "SELECT summary FROM geometry WHERE view_id = ?1", view_id);
}
std::string MapReader::ReadDescriptors(Id view_id, const std::string& descriptor_version) const {
  return QueryBytes(connection_, "SELECT data FROM descriptors WHERE view_id = ?1 AND recipe = ?2", view_id,
                    descriptor_version);
}
std::string MapReader::ReadFeatures(Id view_id) const {
  return QueryBytes(connection_, "SELECT data FROM features WHERE view_id = ?1", view_id);
}
std::string MapReader::ReadModel(Id map_id) const {
  return QueryBytes(connection_, "SELECT data FROM fits WHERE map_id = ?1", map_id);
}

std::vector<v1::Panel> MapReader::ListPanels(Id map_id) const {
  return QueryRecords<v1::Panel>(connection_, "SELECT panel FROM panels WHERE map_id = ?1 ORDER BY lift, name", map_id);
}
std::vector<v1::Lift> MapReader::ListLifts(Id map_id) const {
  return QueryRecords<v1::Lift>(connection_, "SELECT lift FROM lifts WHERE map_id = ?1 ORDER BY name", map_id);
}

std::vector<v1::Deletion> MapReader::ListDeletions() const {
  auto deletions =
      QueryRecords<v1::Deletion>(connection_, "SELECT deletion, id FROM maps WHERE deletion IS NOT NULL AND id > 0");
  std::ranges::sort(deletions, std::greater{}, [](const v1::Deletion& deletion) {
    return std::pair(deletion.delete_time().seconds(), deletion.delete_time().nanos());
  });
  return deletions;
}

std::vector<v1::Change> MapReader::ListChanges(Id map_id, Id before_id, int64_t max_count) const {
  return QueryRecords<v1::Change>(
      connection_, "SELECT change, id FROM changes WHERE map_id = ?1 AND id < ?2 ORDER BY id DESC LIMIT ?3", map_id,
      before_id, max_count);
}

std::vector<std::string> MapReader::CheckIntegrity() const {
  std::vector<std::string> errors = connection_.CheckIntegrity();
  for (const auto& [kind, query] : {std::pair("image", kSelectImages), {"depth", kSelectDepths}}) {
    connection_.ForEachRow(
        [&](const Row& row) {
          if (const absl::Status status = CheckImageRow(kind, row); !status.ok()) errors.emplace_back(status.message());
        },
        query);
  }
  return errors;
}

absl::Status MapReader::CheckFormatIsCurrent() const {
  const int version = connection_.GetFormatVersion();
  if (version == std::ssize(GetMigrations())) return absl::OkStatus();
  return FailedPrecondition("the store has the older format ", version, "; expected ", GetMigrations().size(),
                            ". Start a server on it once to migrate it");
}

}  // namespace bellhop::db
