#include "db/database.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "db/migrations.h"

namespace bellhop::db {
namespace {

namespace fs = std::filesystem;

struct TableInfo {
  const char* name;
  int first_format_version = 1;
  bool has_id_sequence = false;
  int last_format_version = INT_MAX;
};

// Each table precedes the tables that reference it.
constexpr auto kTables =
    std::to_array<TableInfo>({{.name = "maps", .has_id_sequence = true},
                              {.name = "places", .has_id_sequence = true},
                              {.name = "views", .has_id_sequence = true},
                              {.name = "changes", .first_format_version = 2, .has_id_sequence = true},
                              {.name = "links"},
                              {.name = "images"},
                              {.name = "descriptors"},
                              {.name = "features"},
                              {.name = "fits"},
                              {.name = "panels"},
                              {.name = "lifts", .first_format_version = 2},
                              {.name = "leases", .first_format_version = 2, .last_format_version = 2},
                              {.name = "settings", .first_format_version = 3},
                              {.name = "versions", .first_format_version = 3},
                              {.name = "undo_log", .first_format_version = 3},
                              {.name = "lift_leases", .first_format_version = 3},
                              {.name = "depths", .first_format_version = 3},
                              {.name = "geometry", .first_format_version = 3},
                              {.name = "place_counts", .first_format_version = 4},
                              {.name = "level_plans", .first_format_version = 4},
                              {.name = "fleet_servers", .first_format_version = 4},
                              {.name = "revocations", .first_format_version = 4},
                              {.name = "pending_view_data", .first_format_version = 4}});

constexpr std::string_view kTransactionErrorPrefix = "the store failed";
constexpr const char* kLeaseFileSuffix = "-leases";
constexpr int kFirstLeaseFileFormat = 3;

// Runs `body`, and converts a db::Error to a status whose message starts with `prefix`.
absl::Status CatchDatabaseError(std::string_view prefix, absl::FunctionRef<absl::Status()> body) {
  try {
    return body();
  } catch (const Error& error) {
    return {error.code, absl::StrCat(prefix, ": ", error.what())};
  }
}

void CopyTableRows(const std::string& table, Connection& source, Connection& destination) {
  source.ForEachRow(
      [&](const Row& row) {
        std::string statement = "INSERT INTO " + table + " VALUES (?1";
        for (size_t i = 2; i <= row.values.size(); ++i) absl::StrAppend(&statement, ", ?", i);
        destination.ExecuteStatement(statement + ") ON CONFLICT DO NOTHING", row.values, [](const Row&) {});
      },
      "SELECT * FROM " + table);
}

void CopySchemaAndTables(Connection& source, Connection& destination) {
  const int version = CheckFormatVersion(source, GetMigrations());
  if (version == 0) throw Error(absl::StatusCode::kFailedPrecondition, "the source is empty; expected a Bellhop store");
  for (const std::string_view script : GetMigrations().first(version)) destination.ExecuteScript(std::string(script));
  destination.SetFormatVersion(version);
  for (const TableInfo& table : kTables) {
    if (version < table.first_format_version || version > table.last_format_version) continue;
    CopyTableRows(table.name, source, destination);
    if (table.has_id_sequence) destination.AdvanceIdSequence(table.name, source.AdvanceIdSequence(table.name, 0));
  }
}

// Renames `source` to `destination`, and syncs the directory so that the rename survives a power failure.
absl::Status RenameFileDurably(const std::string& source, const std::string& destination) {
  if (std::rename(source.c_str(), destination.c_str()) != 0) return absl::ErrnoToStatus(errno, destination);
  const int directory_fd = open(fs::absolute(destination).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  const absl::Cleanup close_directory = [&] { close(directory_fd); };
  return fsync(directory_fd) == 0 ? absl::OkStatus() : absl::ErrnoToStatus(errno, destination);
}

}  // namespace

Database::Database(const std::string& address)
    : address_(IsPostgresUrl(address) ? address : fs::absolute(address).string()) {}

Database::~Database() {
  // Closing any descriptor of the file releases SQLite's POSIX locks on it, so lock_fd_ is closed last.
  read_pool_.clear();
  write_connection_.reset();
  if (lock_fd_ >= 0) close(lock_fd_);
}

std::unique_ptr<Connection> Database::OpenConnection(AccessMode mode) const {
  if (IsShared()) return ConnectPostgres(address_);
  return ConnectSqlite(mode == AccessMode::kLeases ? address_ + kLeaseFileSuffix : address_, mode);
}

std::unique_ptr<Connection> Database::BeginTransaction(std::unique_ptr<Connection> idle_connection,
                                                       AccessMode mode) const {
  if (idle_connection != nullptr) {
    try {
      idle_connection->BeginTransaction(mode);
      return idle_connection;
    } catch (const Error& error) {
      if (error.code == absl::StatusCode::kAborted) throw;
      idle_connection.reset();
    }
  }
  std::unique_ptr<Connection> connection = OpenConnection(mode);
  connection->BeginTransaction(mode);
  return connection;
}

absl::Status Database::LockFile() {
  // Maps contain images of workplaces, so a new file has mode 0600. SQLite gives its journal the same mode.
  lock_fd_ = open(address_.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
  if (lock_fd_ < 0) return absl::ErrnoToStatus(errno, "cannot be opened");
  if (flock(lock_fd_, LOCK_EX | LOCK_NB) != 0) return FailedPrecondition("another server has this file open");
  return absl::OkStatus();
}

absl::Status Database::SwitchToCopyIfReadOnly() {
  const bool is_writable = (fs::status(address_).permissions() & fs::perms::owner_write) != fs::perms::none &&
                           access(address_.c_str(), W_OK) == 0;
  if (is_writable) return absl::OkStatus();
  const std::string original_path = std::exchange(address_, copy_directory_.emplace() / "maps.db");
  for (const char* suffix : {"", "-wal"}) {
    std::error_code error;
    if (fs::exists(original_path + suffix) && !fs::copy_file(original_path + suffix, address_ + suffix, error))
      return FailedPrecondition("is read-only, and cannot be copied into TMPDIR: ", error.message());
    RestrictToOwner(address_ + suffix);
  }
  return absl::OkStatus();
}

absl::Status Database::OpenLeaseFile() {
  const std::string path = address_ + kLeaseFileSuffix;
  if (close(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)) != 0)
    return FailedPrecondition(path, ": cannot be created");
  RETURN_IF_ERROR(CatchDatabaseError(path, [&] {
    ApplyMigrations(*OpenConnection(AccessMode::kLeases), GetLeaseFileMigrations());
    return absl::OkStatus();
  }));
  return RunWriteTransaction([&](WriteTransaction& transaction) {
    RETURN_IF_ERROR(RunLeaseTransaction([&](Connection& lease_file) {
      CopyTableRows("lift_leases", transaction.connection, lease_file);
      return absl::OkStatus();
    }));
    transaction.connection.ExecuteSql("DELETE FROM lift_leases WHERE map_id > 0");
    return absl::OkStatus();
  });
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& address) {
  std::unique_ptr<Database> database(new Database(address));
  if (!database->IsShared()) {
    RETURN_IF_ERROR(PrefixError(address, database->LockFile()));
    RETURN_IF_ERROR(PrefixError(address, database->SwitchToCopyIfReadOnly()));
  }
  RETURN_IF_ERROR(CatchDatabaseError(GetDisplayName(address), [&] {
    database->write_connection_ = database->OpenConnection(AccessMode::kReadWrite);
    ApplyMigrations(*database->write_connection_, GetMigrations());
    return absl::OkStatus();
  }));
  if (!database->IsShared()) RETURN_IF_ERROR(database->OpenLeaseFile());
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenReadOnly(const std::string& address) {
  std::unique_ptr<Database> database(new Database(address));
  RETURN_IF_ERROR(CatchDatabaseError(GetDisplayName(address), [&] {
    database->read_pool_.push_back(database->OpenConnection(AccessMode::kReadOnly));
    CheckFormatVersion(*database->read_pool_.back(), GetMigrations());
    return absl::OkStatus();
  }));
  return database;
}

absl::Status Database::RunReadTransaction(absl::FunctionRef<absl::Status(Connection&)> body) {
  return CatchDatabaseError(kTransactionErrorPrefix, [&] {
    std::unique_ptr<Connection> connection;
    if (const std::scoped_lock lock(read_pool_mutex_); !read_pool_.empty()) {
      connection = std::move(read_pool_.back());
      read_pool_.pop_back();
    }
    connection = BeginTransaction(std::move(connection), AccessMode::kReadOnly);
    absl::Status status = body(*connection);
    connection->ExecuteScript("COMMIT");
    const std::scoped_lock lock(read_pool_mutex_);
    read_pool_.push_back(std::move(connection));
    return status;
  });
}

absl::Status Database::RunWriteTransaction(absl::FunctionRef<absl::Status(WriteTransaction&)> body) {
  RETURN_IF_ERROR(CheckIsWritable());
  return RunInternalWriteTransaction(body);
}

absl::Status Database::RunInternalWriteTransaction(absl::FunctionRef<absl::Status(WriteTransaction&)> body) {
  const std::scoped_lock lock(write_mutex_);
  return CatchDatabaseError(kTransactionErrorPrefix, [&] {
    std::unique_ptr<Connection> connection = BeginTransaction(std::move(write_connection_), AccessMode::kReadWrite);
    WriteTransaction transaction{*connection};
    absl::Status status = body(transaction);
    connection->ExecuteScript(status.ok() ? "COMMIT" : "ROLLBACK");
    if (status.ok() && transaction.scrub_after_commit) connection->ScrubDeletedRows();
    write_connection_ = std::move(connection);
    return status;
  });
}

absl::Status Database::RunLeaseTransaction(absl::FunctionRef<absl::Status(Connection&)> body) {
  constexpr std::chrono::seconds kLockTimeout{5};
  const std::unique_lock lock(lease_mutex_, kLockTimeout);
  if (!lock) return absl::AbortedError(absl::StrCat(kTransactionErrorPrefix, ": timed out on the lease lock"));
  return CatchDatabaseError(kTransactionErrorPrefix, [&] {
    std::unique_ptr<Connection> connection = BeginTransaction(std::move(lease_connection_), AccessMode::kLeases);
    absl::Status status = body(*connection);
    connection->ExecuteScript(status.ok() ? "COMMIT" : "ROLLBACK");
    lease_connection_ = std::move(connection);
    return status;
  });
}

absl::Status Database::CopyTo(const std::string& destination) {
  const bool is_file = !IsPostgresUrl(destination);
  if (is_file && (fs::exists(destination) || fs::exists(destination + "-wal")))
    return absl::AlreadyExistsError(destination + ": already exists, and is never overwritten; expected a new file");
  std::string temp_path = destination + ".part-XXXXXX";
  if (is_file && close(mkstemp(temp_path.data())) != 0) return FailedPrecondition(destination, ": cannot be created");
  const absl::Cleanup remove_temp_file = [&] {
    if (is_file) std::remove(temp_path.c_str());
  };
  RETURN_IF_ERROR(CatchDatabaseError("copying to " + GetDisplayName(destination), [&] {
    const std::unique_ptr<Connection> source = OpenConnection(AccessMode::kReadOnly);
    const std::unique_ptr<Connection> target =
        is_file ? ConnectSqlite(fs::absolute(temp_path), AccessMode::kReadWrite) : ConnectPostgres(destination);
    source->BeginTransaction(AccessMode::kReadOnly);
    if (is_file) {
      // With a rollback journal instead of WAL, each page is written once and the result is a single file.
      target->ExecuteScript("PRAGMA page_size = 16384; PRAGMA synchronous = FULL; BEGIN");
    } else {
      target->BeginTransaction(AccessMode::kReadWrite);
    }
    if (target->GetFormatVersion() > 0) {
      return absl::AlreadyExistsError(
          "PostgreSQL: already contains a Bellhop store, which is never overwritten; expected an empty database");
    }
    CopySchemaAndTables(*source, *target);
    if (!IsShared() && source->GetFormatVersion() >= kFirstLeaseFileFormat && fs::exists(address_ + kLeaseFileSuffix))
      CopyTableRows("lift_leases", *ConnectSqlite(address_ + kLeaseFileSuffix, AccessMode::kReadOnly), *target);
    target->ExecuteScript("COMMIT");
    return absl::OkStatus();
  }));
  return is_file ? RenameFileDurably(temp_path, destination) : absl::OkStatus();
}

}  // namespace bellhop::db
