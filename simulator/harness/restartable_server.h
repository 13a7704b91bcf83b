#pragma once

#include <csignal>

#include "common/files.h"
#include "common/util/process.h"

namespace bellhop::sim {

// A bellhop-server child process on a free loopback port, with a temporary database and log.
class RestartableServer {
 public:
  // `arguments` are further flags of the server.
  explicit RestartableServer(std::vector<std::string> arguments = {}) : arguments_(std::move(arguments)) {}

  // Starts the server and waits until it listens. After KillProcess, it reuses the same database and port.
  absl::Status StartProcess() {
    std::vector<std::string> arguments = arguments_;
    // A trial has one request in flight, and further workers would spend 14% of its CPU time spinning.
    arguments.insert(arguments.end(), {"--workers", "1", "--db", directory_ / "maps.db", "--listen", address_});
    const std::filesystem::path log_path = directory_ / "server.log";
    absl::StatusOr<std::unique_ptr<ServerProcess>> process =
        ServerProcess::Start("bellhop-server", std::move(arguments), log_path);
    if (!process.ok())
      return absl::UnavailableError(absl::StrCat("bellhop-server did not start: ", ReadFile(log_path).value_or("")));
    process_ = *std::move(process);
    address_ = process_->address();
    return absl::OkStatus();
  }

  // Sends SIGKILL, and waits for the process to exit.
  void KillProcess() { process_->Terminate(SIGKILL); }

  const std::string& address() const { return address_; }

 private:
  std::vector<std::string> arguments_;
  TempDirectory directory_;
  std::string address_ = "127.0.0.1:0";
  std::unique_ptr<ServerProcess> process_;
};

}  // namespace bellhop::sim
