#include "db/place_count_store.h"

#include "db/records.h"

namespace bellhop::db {
namespace {

v1::StoredPlaceCounts QueryPlaceCounts(Connection& connection, Id map_id) {
  auto rows =
      QueryRecords<v1::StoredPlaceCounts>(connection, "SELECT counts FROM place_counts WHERE map_id = ?1", map_id);
  return rows.empty() ? v1::StoredPlaceCounts() : std::move(rows[0]);
}

}  // namespace

absl::StatusOr<v1::StoredPlaceCounts> ReadPlaceCounts(Database& database, Id map_id) {
  v1::StoredPlaceCounts counts;
  RETURN_IF_ERROR(database.RunLeaseTransaction([&](Connection& connection) {
    counts = QueryPlaceCounts(connection, map_id);
    return absl::OkStatus();
  }));
  return counts;
}

absl::Status UpdatePlaceCounts(Database& database, Id map_id, absl::FunctionRef<void(v1::StoredPlaceCounts&)> update) {
  return database.RunLeaseTransaction([&](Connection& connection) {
    v1::StoredPlaceCounts counts = QueryPlaceCounts(connection, map_id);
    update(counts);
    connection.ExecuteSql("INSERT INTO place_counts VALUES (?1, ?2) ON CONFLICT (map_id) DO UPDATE SET counts = ?2",
                          map_id, Blob{counts.SerializeAsString()});
    return absl::OkStatus();
  });
}

}  // namespace bellhop::db
