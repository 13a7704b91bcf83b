// The signed revocations that a server has learned, which all servers of a store share.
#pragma once

#include "common/auth/revocation_list.h"
#include "db/database.h"

namespace bellhop::db {

// Makes `revocations` and the table of `database` each contain the signed revocations of the other. Stored revocations
// that another certificate authority signed are ignored. Writes only if the table lacks one, and then also to a
// replica.
absl::Status MergeRevocations(Database& database, RevocationList& revocations);

}  // namespace bellhop::db
