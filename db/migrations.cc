#include "db/migrations.h"

#include <array>

namespace bellhop::db {
namespace {

constexpr std::array<std::string_view, 4> kScripts = {R"sql(
CREATE TABLE maps (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE places (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  level TEXT NOT NULL,
  name TEXT NOT NULL,
  origin INTEGER NOT NULL,  -- See db::Origin.
  UNIQUE (map_id, level, name)
) STRICT;

CREATE TABLE links (
  a INTEGER NOT NULL REFERENCES places ON DELETE CASCADE,
  b INTEGER NOT NULL REFERENCES places ON DELETE CASCADE,
  PRIMARY KEY (a, b),
  CHECK (a < b)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_b ON links (b);

CREATE TABLE views (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  place_id INTEGER NOT NULL REFERENCES places ON DELETE CASCADE,
  digest BLOB NOT NULL,  -- SHA-256 of the view as it was imported.
  fields BLOB NOT NULL,  -- A bellhop.v1.View without its id, level, place and image.
  UNIQUE (map_id, digest)
) STRICT;
CREATE INDEX views_by_map ON views (map_id);
CREATE INDEX views_by_place ON views (place_id);

-- The image database: the truth that all below derives from.
CREATE TABLE images (
  view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
  data BLOB NOT NULL
) STRICT;

-- The pallet database, with the other descriptors that are kept in memory.
CREATE TABLE descriptors (
  view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
  recipe TEXT NOT NULL,  -- Names the code and network that made them.
  data BLOB NOT NULL
) STRICT;

CREATE TABLE features (
  view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
  data BLOB NOT NULL
) STRICT;

-- What was learned from a whole map: prototypes, room pallets and whitening.
CREATE TABLE fits (
  map_id INTEGER PRIMARY KEY REFERENCES maps ON DELETE CASCADE,
  data BLOB NOT NULL
) STRICT;

CREATE TABLE panels (
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  lift TEXT NOT NULL,
  name TEXT NOT NULL,
  panel BLOB NOT NULL,  -- A bellhop.v1.Panel.
  PRIMARY KEY (map_id, lift, name)
) STRICT;
)sql",
                                                      R"sql(
CREATE TABLE lifts (
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  name TEXT NOT NULL,
  lift BLOB NOT NULL,  -- A bellhop.v1.Lift.
  PRIMARY KEY (map_id, name)
) STRICT;

CREATE TABLE leases (
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  lift TEXT NOT NULL,
  lease BLOB NOT NULL,  -- A bellhop.v1.Lease.
  PRIMARY KEY (map_id, lift)
) STRICT;

ALTER TABLE maps ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE maps ADD COLUMN rewritten INTEGER NOT NULL DEFAULT 0;
ALTER TABLE maps ADD COLUMN deletion BLOB;  -- A bellhop.v1.Deletion, if the map is hidden.
ALTER TABLE images ADD COLUMN checksum INTEGER;  -- CRC-32C. Null for those stored in format 1.

CREATE TABLE changes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  change BLOB NOT NULL  -- A bellhop.v1.Change.
) STRICT;
CREATE INDEX changes_by_map ON changes (map_id, id);
)sql",
                                                      R"sql(
CREATE TABLE depths (
  view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
  checksum INTEGER NOT NULL,  -- CRC-32C.
  data BLOB NOT NULL          -- A 16-bit PNG file.
) STRICT;

-- Derived from the poses and features of a view and its neighbors.
CREATE TABLE geometry (
  view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
  summary BLOB NOT NULL,
  landmarks BLOB NOT NULL
) STRICT;

CREATE TABLE settings (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
) STRICT;

CREATE INDEX images_by_checksum ON images (checksum);
ALTER TABLE maps ADD COLUMN max_versions INTEGER NOT NULL DEFAULT 100;
-- For a deletion that only keeps views for older versions: the version that removed them.
ALTER TABLE maps ADD COLUMN removed_in_version INTEGER;
ALTER TABLE views ADD COLUMN replaces INTEGER;  -- In a draft: the live view that this one updates.

CREATE TABLE versions (
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  id INTEGER NOT NULL,
  revision INTEGER NOT NULL,   -- The last revision that is part of it.
  change_id INTEGER NOT NULL,  -- Its history entry, or 0.
  version BLOB NOT NULL,       -- A bellhop.v1.Version.
  PRIMARY KEY (map_id, id)
) STRICT;

-- The state that each record had before a revision changed it.
CREATE TABLE undo_log (
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  revision INTEGER NOT NULL,
  kind INTEGER NOT NULL,  -- This and the next two columns are a db::RecordKey.
  record_id INTEGER NOT NULL,
  record_name TEXT NOT NULL,
  state BLOB,  -- Null if the record did not exist.
  view_id INTEGER REFERENCES views ON DELETE CASCADE  -- Makes a purge erase a view from every version.
) STRICT;
CREATE INDEX undo_log_by_revision ON undo_log (map_id, revision);
CREATE INDEX undo_log_by_view ON undo_log (view_id);

-- Has no foreign key, which would make a lease wait for a write to its map. A server moves the rows of an SQLite store
-- to a file of their own.
CREATE TABLE lift_leases (
  map_id INTEGER NOT NULL,
  map_name TEXT NOT NULL,
  lift TEXT NOT NULL,
  lease BLOB NOT NULL,  -- A bellhop.v1.Lease.
  PRIMARY KEY (map_id, lift, lease)
) STRICT;
INSERT INTO lift_leases SELECT map_id, name, lift, lease FROM leases JOIN maps ON id = map_id;
DROP TABLE leases;
)sql",
                                                      R"sql(
ALTER TABLE maps ADD COLUMN settings BLOB;  -- A bellhop.v1.MapSettings.
-- Incremented when stored images are replaced.
ALTER TABLE maps ADD COLUMN image_revision INTEGER NOT NULL DEFAULT 0;

-- Like lift_leases, it has no foreign key, and is in the lease file of an SQLite store.
CREATE TABLE place_counts (
  map_id INTEGER PRIMARY KEY,
  counts BLOB NOT NULL  -- A bellhop.v1.StoredPlaceCounts.
) STRICT;

CREATE TABLE level_plans (
  map_id INTEGER NOT NULL REFERENCES maps ON DELETE CASCADE,
  level TEXT NOT NULL,
  plan BLOB NOT NULL,  -- A bellhop.v1.LevelPlan without its image.
  image BLOB NOT NULL,
  PRIMARY KEY (map_id, level)
) STRICT;

-- Used only in a shared store.
CREATE TABLE fleet_servers (
  id TEXT PRIMARY KEY,
  state BLOB NOT NULL  -- A bellhop.v1.FleetServerState.
) STRICT;

CREATE TABLE revocations (
  identity TEXT PRIMARY KEY,
  signature BLOB NOT NULL
) STRICT;

-- Used only by a replica: the new derived data of a live view, until the switch to the state that has it.
CREATE TABLE pending_view_data (
  view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
  data BLOB NOT NULL  -- A bellhop.v1.ViewData.
) STRICT;
)sql"};

constexpr std::array<std::string_view, 2> kLeaseFileScripts = {R"sql(
CREATE TABLE lift_leases (
  map_id INTEGER NOT NULL,
  map_name TEXT NOT NULL,
  lift TEXT NOT NULL,
  lease BLOB NOT NULL,
  PRIMARY KEY (map_id, lift, lease)
) STRICT;
)sql",
                                                               R"sql(
CREATE TABLE place_counts (
  map_id INTEGER PRIMARY KEY,
  counts BLOB NOT NULL
) STRICT;
)sql"};

}  // namespace

std::span<const std::string_view> GetLeaseFileMigrations() { return kLeaseFileScripts; }

std::span<const std::string_view> GetMigrations() { return kScripts; }

int CheckFormatVersion(Connection& connection, std::span<const std::string_view> scripts) {
  const int version = connection.GetFormatVersion();
  if (version >= 0 && version <= std::ssize(scripts)) return version;
  throw Error(absl::StatusCode::kFailedPrecondition,
              absl::StrCat("has format ", version, ", from a newer Bellhop; expected at most ", scripts.size()));
}

void ApplyMigrations(Connection& connection, std::span<const std::string_view> scripts) {
  while (CheckFormatVersion(connection, scripts) < std::ssize(scripts)) {
    connection.BeginTransaction(AccessMode::kReadWrite);
    // Reads the version again under the write lock, because another server may have applied this migration.
    if (const int version = connection.GetFormatVersion(); version < std::ssize(scripts)) {
      connection.ExecuteScript(std::string(scripts[version]));
      connection.SetFormatVersion(version + 1);
    }
    connection.ExecuteScript("COMMIT");
  }
}

}  // namespace bellhop::db
