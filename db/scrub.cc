#include "db/scrub.h"

namespace bellhop::db {

absl::Status ScrubReplacedImages(Database& database) {
  if (!database.IsShared()) {
    return database.RunWriteTransaction([](Database::WriteTransaction& transaction) {
      transaction.scrub_after_commit = true;
      return absl::OkStatus();
    });
  }
  // CLUSTER rewrites a table as VACUUM FULL does, but runs in a transaction. One table at a time cannot deadlock.
  for (const char* table_and_index : {"images USING images_pkey", "depths USING depths_pkey",
                                      "panels USING panels_pkey", "undo_log USING undo_log_by_revision"}) {
    RETURN_IF_ERROR(database.RunWriteTransaction([&](Database::WriteTransaction& transaction) {
      transaction.connection.ExecuteScript(absl::StrCat("CLUSTER ", table_and_index));
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace bellhop::db
