#include "db/lease_store.h"

#include <set>

#include "db/records.h"

namespace bellhop::db {

absl::StatusOr<std::vector<v1::Lease>> LeaseStore::ListLeases(const LeaseScope& scope) const {
  std::vector<v1::Lease> leases;
  RETURN_IF_ERROR(database_.RunLeaseTransaction([&](Connection& connection) {
    leases = QueryRecords<v1::Lease>(connection,
                                     "SELECT lease FROM lift_leases WHERE map_id = ?1 OR map_name = ?2 ORDER BY lift",
                                     scope.map_id, scope.map_name);
    return absl::OkStatus();
  }));
  return leases;
}

absl::Status LeaseStore::UpdateLeases(const LeaseScope& scope,
                                      absl::FunctionRef<absl::Status(std::vector<v1::Lease>&)> update) const {
  RETURN_IF_ERROR(database_.CheckIsWritable());
  return database_.RunLeaseTransaction([&](Connection& connection) {
    std::set<std::string> obsolete_rows;
    std::vector<v1::Lease> leases;
    connection.ForEachRow(
        [&](const Row& row) {
          obsolete_rows.insert(row.GetText(0));
          leases.push_back(ParseRecord<v1::Lease>(row.GetBytes(0)));
        },
        "SELECT lease FROM lift_leases WHERE map_id = ?1 OR map_name = ?2", scope.map_id, scope.map_name);
    RETURN_IF_ERROR(update(leases));
    // An unchanged row is not rewritten, so it keeps the scope in which it was granted.
    for (const v1::Lease& lease : leases) {
      const std::string bytes = lease.SerializeAsString();
      if (obsolete_rows.erase(bytes) == 0) {
        connection.ExecuteSql("INSERT INTO lift_leases VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING", scope.map_id,
                              scope.map_name, lease.lift(), Blob{bytes});
      }
    }
    for (const std::string& bytes : obsolete_rows) {
      connection.ExecuteSql("DELETE FROM lift_leases WHERE (map_id = ?1 OR map_name = ?2) AND lease = ?3", scope.map_id,
                            scope.map_name, Blob{bytes});
    }
    return absl::OkStatus();
  });
}

}  // namespace bellhop::db
