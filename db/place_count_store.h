// The counts of localized frames by place. They are kept beside the leases, so counting never writes to a map.
#pragma once

#include "bellhop/v1/upkeep.pb.h"
#include "db/database.h"

namespace bellhop::db {

// Returns the counts of `map_id`, which are empty if none are stored.
absl::StatusOr<v1::StoredPlaceCounts> ReadPlaceCounts(Database& database, Id map_id);

// Calls `update` with the counts of `map_id`, and stores the result. Updates are serialized across servers.
absl::Status UpdatePlaceCounts(Database& database, Id map_id, absl::FunctionRef<void(v1::StoredPlaceCounts&)> update);

}  // namespace bellhop::db
