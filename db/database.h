// Connections, transactions and backups for one store: an SQLite file, or a PostgreSQL database that servers share.
#pragma once

#include <mutex>
#include <optional>

#include "common/files.h"
#include "db/connection.h"

namespace bellhop::db {

// MapStore and LeaseStore run their queries through this class. Thread-safe; neither a read nor a lease
// transaction blocks on a write.
class Database {
 public:
  struct WriteTransaction {
    Connection& connection;
    bool scrub_after_commit = false;  // Set to overwrite the on-disk remains of deleted rows.
  };

  // Opens the store at `address`, a file path or a postgresql:// URL, and creates or migrates its schema. A read-only
  // file is never modified: a private temporary copy is used. Returns FAILED_PRECONDITION if another Database has the
  // file open, or if it belongs to another application or a newer release.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& address);

  // Opens an existing store without locking or migrating it, so a server may be using it.
  static absl::StatusOr<std::unique_ptr<Database>> OpenReadOnly(const std::string& address);

  // Returns a name for `address` that is safe to print: it never contains a password.
  static std::string GetDisplayName(const std::string& address) {
    return IsPostgresUrl(address) ? "PostgreSQL" : address;
  }

  ~Database();

  // Runs `body` in a read transaction. Returns its status, or that of a db::Error that it throws.
  absl::Status RunReadTransaction(absl::FunctionRef<absl::Status(Connection&)> body);

  // Runs `body` in a write transaction. Commits durably if it returns OK, and otherwise rolls back.
  absl::Status RunWriteTransaction(absl::FunctionRef<absl::Status(WriteTransaction&)> body);

  // As RunWriteTransaction, but also if CheckIsWritable fails. For writes that no client has requested.
  absl::Status RunInternalWriteTransaction(absl::FunctionRef<absl::Status(WriteTransaction&)> body);

  // Runs `body` as RunWriteTransaction does, on the table `lift_leases` alone. SQLite has one write lock per file, so
  // there the table is in a second file, named as the store plus "-leases". Fails with ABORTED on a lock timeout.
  absl::Status RunLeaseTransaction(absl::FunctionRef<absl::Status(Connection&)> body);

  // Returns FAILED_PRECONDITION if EnforceReadOnlyMode or RejectWrites has taken effect.
  absl::Status CheckIsWritable() const {
    return read_only_reason_.empty() ? absl::OkStatus() : FailedPrecondition(read_only_reason_);
  }

  // Copies a consistent state of the store atomically, in its current format, to `destination`: a new file or an empty
  // database. Returns ALREADY_EXISTS if the file exists or the database holds a store.
  absl::Status CopyTo(const std::string& destination);

  // Returns whether other servers can write to the store.
  bool IsShared() const { return IsPostgresUrl(address_); }

  // If the file is read-only, makes every later write fail with FAILED_PRECONDITION. Call it after startup, which may
  // need to write to the temporary copy.
  void EnforceReadOnlyMode() {
    if (copy_directory_) RejectWrites("the map file is read-only");
  }

  // Makes every later write fail with FAILED_PRECONDITION and the message `reason`. Not thread-safe.
  void RejectWrites(std::string reason) { read_only_reason_ = std::move(reason); }

 private:
  explicit Database(const std::string& address);
  absl::Status LockFile();
  absl::Status SwitchToCopyIfReadOnly();
  // Creates the lease file, and moves into it any leases that a migration or a restore has left in the store.
  absl::Status OpenLeaseFile();
  std::unique_ptr<Connection> OpenConnection(AccessMode mode) const;

  // Begins a transaction on `idle_connection`, or on a new connection if that is null or has been disconnected.
  std::unique_ptr<Connection> BeginTransaction(std::unique_ptr<Connection> idle_connection, AccessMode mode) const;

  std::string address_;
  std::optional<TempDirectory> copy_directory_;  // Holds the writable copy of a read-only file.
  std::string read_only_reason_;                 // Empty if writes are allowed.
  int lock_fd_ = -1;

  // A connection that throws is in an unknown state, so it is closed and not returned to these members.
  std::mutex write_mutex_;
  std::unique_ptr<Connection> write_connection_;  // Guarded by write_mutex_.
  std::timed_mutex lease_mutex_;
  std::unique_ptr<Connection> lease_connection_;  // Guarded by lease_mutex_.
  std::mutex read_pool_mutex_;
  std::vector<std::unique_ptr<Connection>> read_pool_;  // Idle connections. Guarded by read_pool_mutex_.
};

}  // namespace bellhop::db
