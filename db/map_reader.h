// Queries on the map tables within one transaction.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "bellhop/v1/fleet.pb.h"
#include "bellhop/v1/map.pb.h"
#include "common/status.h"
#include "db/version_store.h"

namespace bellhop::db {

// An exclusive upper bound on every id.
inline constexpr Id kMaxId = std::numeric_limits<Id>::max();

// The hidden map that only a replica's store has. It holds views that are being downloaded, or that wait to be erased.
inline constexpr Id kStagingMapId = -1;

// How a place was created. The values are stored in `places.origin`.
enum class Origin {
  kUserNamed = 0,
  kUnsegmentedTour = 1,  // Holds the views of a tour whose import has not finished.
  kTourSegment = 2,      // A segment of a tour, named by the server.
};

struct MapRow {
  Id id = 0;
  std::string name;
  int64_t revision = 0;               // Incremented by each write, so that other servers can detect changes.
  int64_t last_rewrite_revision = 0;  // The last revision that changed existing views or the model.
  int version_id = 0;                 // The latest version, or 0 if there is none yet.
  int max_versions = 0;
  v1::MapSettings settings;
  int64_t image_revision = 0;  // Incremented when images, and so the descriptors of existing views, are replaced.
};

struct PlaceRow {
  Id id = 0;
  std::string level;
  std::string name;
  Origin origin = Origin::kUserNamed;
};

struct ViewRow {
  Id id = 0;
  Id place_id = 0;
  v1::View fields;  // Without id, level, place, image and depth.
  std::string digest;
  // These are valid only during the callback that receives the row.
  std::string_view descriptors;
  std::string_view geometry;  // The summary that MapWriter::PutGeometry stored, or "".
};

// Selects the rows and columns that MapReader::ForEachView reads.
struct ViewQuery {
  Id map_id = 0;
  Id after_id = 0;                 // Views with this id or a lower one are skipped.
  Id descriptors_after_id = 0;     // Views with this id or a lower one get empty descriptors.
  std::string descriptor_version;  // Views whose descriptors have another version get empty descriptors.
};

// Returns the CRC-32C of `bytes`, as stored in `images.checksum`.
int64_t ComputeChecksum(std::string_view bytes);

// Obtained from MapStore. Every method throws db::Error if the database fails or a record is corrupt.
class MapReader {
 public:
  explicit MapReader(Connection& connection) : connection_(connection), versions_(connection) {}

  // Includes drafts, but not soft-deleted maps.
  std::vector<MapRow> ListMaps() const;

  bool IsReplica() const;
  // Returns FAILED_PRECONDITION for the store of a replica, which has no images.
  absl::Status CheckIsNotReplica() const;

  // Returns the value of a row of the table `settings`, or "" if there is none.
  std::string ReadSetting(const std::string& name) const;

  // Returns the descriptor version that all servers of the store must use, or "" if none has been stored.
  std::string ReadDescriptorVersion() const;
  // Returns the versions of the stored descriptors of all maps.
  std::vector<std::string> ListDescriptorVersions() const;

  const VersionStore& versions() const { return versions_; }

  // Returns the places of `map_id`, ordered by id.
  std::vector<PlaceRow> ListPlaces(Id map_id) const;
  std::optional<Id> FindPlaceId(Id map_id, const std::string& level, const std::string& name) const;
  // Returns sorted pairs of linked place ids, with the lower id first in each pair.
  std::vector<std::pair<Id, Id>> ListLinks(Id map_id) const;

  // Calls `on_view` for each view that `query` selects, in order of id. `on_view` must not use this reader.
  void ForEachView(const ViewQuery& query, absl::FunctionRef<void(ViewRow&)> on_view) const;
  // Returns whether any map or deletion has the view.
  bool ContainsView(Id view_id) const;
  // `digest` is the SHA-256 of the view as it was imported.
  std::optional<Id> FindViewByDigest(Id map_id, std::string_view digest) const;
  // Returns the views, of any map or deletion, whose image has the checksum of `image`, in order of id.
  std::vector<Id> ListViewsByImageChecksum(std::string_view image) const;
  // Returns the live view that the view `draft_view_id` of a draft updates, or 0 if it is new.
  Id ReadReplacedViewId(Id draft_view_id) const;
  // Returns the views whose descriptors are missing or have a version other than `descriptor_version`.
  std::vector<Id> ListStaleViews(Id map_id, const std::string& descriptor_version) const;

  // These return the stored bytes, or "" if there is no such row.
  std::string ReadDescriptors(Id view_id, const std::string& descriptor_version) const;
  std::string ReadFeatures(Id view_id) const;
  std::string ReadLandmarks(Id view_id) const;
  std::string ReadGeometrySummary(Id view_id) const;
  std::string ReadModel(Id map_id) const;

  // Returns the encoded image. Fails with NOT_FOUND if `view_id` does not exist, with DATA_LOSS if its image is
  // missing or does not match its checksum, and as CheckIsNotReplica does.
  absl::StatusOr<std::string> ReadImage(Id view_id) const;
  // Returns the depth image as a PNG file, or "" if the view has none. Fails with DATA_LOSS if it is corrupt.
  absl::StatusOr<std::string> ReadDepth(Id view_id) const;
  // Sets `view.image`, and `view.depth` if it has one, from the rows of `view.id`. Fails as the two above do.
  absl::Status ReadImageAndDepth(v1::View& view) const;

  std::vector<v1::Panel> ListPanels(Id map_id) const;
  std::vector<v1::Lift> ListLifts(Id map_id) const;

  // Returns the soft deletions of all maps, newest first.
  std::vector<v1::Deletion> ListDeletions() const;
  // Returns up to `max_count` history entries with ids below `before_id`, newest first.
  std::vector<v1::Change> ListChanges(Id map_id, Id before_id, int64_t max_count) const;

  // Returns one message per backend integrity error, and per image that is missing or does not match its checksum.
  std::vector<std::string> CheckIntegrity() const;

  // Returns FAILED_PRECONDITION if the store has pending migrations, without which the other queries fail.
  absl::Status CheckFormatIsCurrent() const;

 protected:
  Connection& connection() const { return connection_; }
  VersionStore& mutable_versions() { return versions_; }

 private:
  Connection& connection_;
  VersionStore versions_;
};

}  // namespace bellhop::db
