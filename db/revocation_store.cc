#include "db/revocation_store.h"

#include <set>

namespace bellhop::db {

absl::Status MergeRevocations(Database& database, RevocationList& revocations) {
  std::set<std::string> stored_identities;
  RETURN_IF_ERROR(database.RunReadTransaction([&](Connection& connection) {
    connection.ForEachRow(
        [&](const Row& row) {
          const Revocation revocation{row.GetText(0), row.GetText(1)};
          if (revocations.AddSignedRevocations({&revocation, 1}).ok()) stored_identities.insert(revocation.identity);
        },
        "SELECT identity, signature FROM revocations");
    return absl::OkStatus();
  }));
  std::vector<Revocation> missing = revocations.ListSignedRevocations();
  std::erase_if(missing, [&](const Revocation& revocation) { return stored_identities.contains(revocation.identity); });
  if (missing.empty()) return absl::OkStatus();
  return database.RunInternalWriteTransaction([&](Database::WriteTransaction& transaction) {
    for (const auto& [identity, signature] : missing) {
      transaction.connection.ExecuteSql(
          "INSERT INTO revocations VALUES (?1, ?2) ON CONFLICT (identity) DO UPDATE SET signature = ?2", identity,
          Blob{signature});
    }
    return absl::OkStatus();
  });
}

}  // namespace bellhop::db
