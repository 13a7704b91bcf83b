// Runs the robot's replica, `bellhop-server --replica-of`, as a child process.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "robot_agent/config/config.h"
#include "robot_agent/connection/server_links.h"

namespace bellhop::agent {

// Starts the process on a free loopback port, and starts it again whenever it exits or hangs. The destructor stops it,
// and so does the death of this process. Thread-safe.
class ReplicaProcess {
 public:
  // Does not wait for the process. Fails if bellhop-server is not beside this program, or GetReplicaDirectory(config)
  // cannot be created.
  static absl::StatusOr<std::unique_ptr<ReplicaProcess>> Start(const Config& config);

  // Returns the address that the last replica of `config` had, or "" if there has been none.
  static std::string ReadLastAddress(const Config& config);

  // Returns HOST:PORT, or "" while the process is not listening.
  std::string GetAddress() const;
  // Fails with DEADLINE_EXCEEDED if the process is not listening after `timeout`.
  absl::StatusOr<std::string> WaitForAddress(std::chrono::seconds timeout) const;

 private:
  explicit ReplicaProcess(Config config);

  void RunSupervisor(const std::stop_token& stop_token);
  // Returns why the process ended.
  absl::Status RunProcessOnce(const std::stop_token& stop_token);
  void SetAddress(const std::string& address);

  const Config config_;
  mutable std::mutex mutex_;
  mutable std::condition_variable address_changed_;
  std::string address_;  // Guarded by mutex_.
  std::jthread supervisor_thread_;
};

// Returns the source of the address of the replica that `config` asks for, or null if it asks for none. A process that
// this starts runs until the last copy of the result is destroyed. Fails as ReplicaProcess::Start does.
absl::StatusOr<AddressSource> StartConfiguredReplica(const Config& config);

}  // namespace bellhop::agent
