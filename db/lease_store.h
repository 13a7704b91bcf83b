// Persistent lift leases. The rules for granting them are in server/lifts/lease_table.h.
#pragma once

#include "bellhop/v1/fleet.pb.h"
#include "db/database.h"

namespace bellhop::db {

// A lease belongs to every map with this id or this name, so neither a rename nor a new map under the old name frees
// its lift.
struct LeaseScope {
  Id map_id = 0;
  std::string map_name;
};

// A copyable handle to the lease table of a Database. No method waits for a write to a map. Thread-safe.
class LeaseStore {
 public:
  // `database` must outlive this object.
  explicit LeaseStore(Database& database) : database_(database) {}

  // Returns the leases of `scope`, including those that have ended, ordered by lift name.
  absl::StatusOr<std::vector<v1::Lease>> ListLeases(const LeaseScope& scope) const;

  // Calls `update` with the leases of `scope`, and durably stores what it leaves in the vector if it returns OK.
  // Updates are serialized across servers.
  absl::Status UpdateLeases(const LeaseScope& scope,
                            absl::FunctionRef<absl::Status(std::vector<v1::Lease>&)> update) const;

 private:
  Database& database_;
};

}  // namespace bellhop::db
