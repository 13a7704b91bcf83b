// Keeps a server's signed revocations in its store, through which they reach the store's other servers.
#pragma once

#include "common/rpc/revocation_sync.h"
#include "db/database.h"

namespace bellhop::replication {

// Thread-safe.
class RevocationKeeper {
 public:
  // Merges the revocations in `database`, which must outlive the keeper, with those of `credentials`: at once, and then
  // every 500 ms.
  RevocationKeeper(db::Database& database, const Credentials& credentials);

  // proto/bellhop/v1/access.proto documents this call. Fails with FAILED_PRECONDITION without credentials.
  absl::StatusOr<v1::SyncRevocationsResponse> SyncRevocations(const v1::SyncRevocationsRequest& request);

 private:
  db::Database& database_;
  const std::shared_ptr<RevocationList> revocations_;  // Null without credentials.
  std::jthread merge_thread_;
};

}  // namespace bellhop::replication
