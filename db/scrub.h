#pragma once

#include "db/database.h"

namespace bellhop::db {

// Removes the old bytes of replaced images from the store's files. SQLite has zeroed them, but for its write-ahead log,
// which this truncates. PostgreSQL rewrites the tables that hold images, and reads of those wait meanwhile.
absl::Status ScrubReplacedImages(Database& database);

}  // namespace bellhop::db
