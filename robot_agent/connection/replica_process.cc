#include "robot_agent/connection/replica_process.h"

#include <sys/wait.h>

#include <csignal>

#include "absl/log/log.h"
#include "common/files.h"
#include "common/rpc/background_call.h"
#include "common/util/process.h"
#include "robot_agent/connection/replica_client.h"

namespace bellhop::agent {
namespace {

constexpr const char* kServerProgram = "bellhop-server";
constexpr const char* kAddressFileName = "address";

// Leaves the child to be reaped by its ServerProcess.
bool HasExited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

ReplicaProcess::ReplicaProcess(Config config)
    : config_(std::move(config)), supervisor_thread_(std::bind_front(&ReplicaProcess::RunSupervisor, this)) {}

absl::StatusOr<std::unique_ptr<ReplicaProcess>> ReplicaProcess::Start(const Config& config) {
  if (const std::filesystem::path program = GetExecutableDirectory() / kServerProgram;
      !std::filesystem::exists(program))
    return NotFound(program.string(), " is missing; unpack the whole agent package");
  RETURN_IF_ERROR(CreatePrivateDirectory(GetReplicaDirectory(config)));
  return std::unique_ptr<ReplicaProcess>(new ReplicaProcess(config));
}

std::string ReplicaProcess::ReadLastAddress(const Config& config) {
  return ReadFile(GetReplicaDirectory(config) / kAddressFileName).value_or("");
}

std::string ReplicaProcess::GetAddress() const {
  const std::scoped_lock lock(mutex_);
  return address_;
}

absl::StatusOr<std::string> ReplicaProcess::WaitForAddress(std::chrono::seconds timeout) const {
  std::unique_lock lock(mutex_);
  if (address_changed_.wait_for(lock, timeout, [&] { return !address_.empty(); })) return address_;
  return absl::DeadlineExceededError(absl::StrCat(kServerProgram, " has not started in ", timeout.count(), " s"));
}

void ReplicaProcess::SetAddress(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  address_ = address;
  address_changed_.notify_all();
}

// The delay doubles while the process fails to start.
void ReplicaProcess::RunSupervisor(const std::stop_token& stop_token) {
  constexpr std::chrono::milliseconds kMinRestartDelay{100};
  constexpr std::chrono::milliseconds kMaxRestartDelay{10'000};
  std::chrono::milliseconds delay = kMinRestartDelay;
  do {
    const absl::Status status = RunProcessOnce(stop_token);
    delay = GetAddress().empty() ? std::min(2 * delay, kMaxRestartDelay) : kMinRestartDelay;
    SetAddress("");
    LOG_IF(ERROR, !status.ok()) << "restarting the replica: " << status.message();
  } while (SleepUnlessStopped(stop_token, delay));
}

absl::Status ReplicaProcess::RunProcessOnce(const std::stop_token& stop_token) {
  constexpr std::chrono::milliseconds kCheckInterval{250};
  constexpr int kMaxTimeoutCount = 5;  // Consecutive status queries.
  std::vector<std::string> arguments = {"--db=" + (GetReplicaDirectory(config_) / "maps.db").string(),
                                        "--listen=127.0.0.1:0", "--replica-of=" + config_.server,
                                        "--map=" + config_.map, "--workers=2"};
  if (config_.credentials) arguments.push_back("--credentials=" + config_.credentials.directory.string());
  ASSIGN_OR_RETURN(const std::unique_ptr<ServerProcess> process, ServerProcess::Start(kServerProgram, arguments));
  SetAddress(process->address());
  const absl::Status write_status =
      WritePrivateFile(GetReplicaDirectory(config_) / kAddressFileName, process->address());
  LOG_IF(WARNING, !write_status.ok()) << write_status.message();
  const ReplicaClient client(process->address(), config_.credentials);
  for (int timeout_count = 0; SleepUnlessStopped(stop_token, kCheckInterval);) {
    if (HasExited(process->pid())) return absl::UnavailableError("its process has exited");
    timeout_count = absl::IsDeadlineExceeded(client.GetStatus("", stop_token).status()) ? timeout_count + 1 : 0;
    if (timeout_count < kMaxTimeoutCount) continue;
    process->Terminate(SIGKILL);
    return absl::DeadlineExceededError("its process does not respond");
  }
  return absl::OkStatus();
}

absl::StatusOr<AddressSource> StartConfiguredReplica(const Config& config) {
  if (!config.replica.IsEnabled()) return AddressSource();
  if (!config.replica.is_managed) return [address = config.replica.address] { return address; };
  ASSIGN_OR_RETURN(const std::shared_ptr<ReplicaProcess> process, ReplicaProcess::Start(config));
  return [process] { return process->GetAddress(); };
}

}  // namespace bellhop::agent
