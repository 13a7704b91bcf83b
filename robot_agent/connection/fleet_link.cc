#include "robot_agent/connection/fleet_link.h"

#include "absl/log/log.h"
#include "common/rpc/channel.h"

namespace bellhop::agent {

FleetLink::FleetLink(std::string server_address, Credentials credentials, Callbacks callbacks)
    : server_address_(std::move(server_address)),
      credentials_(std::move(credentials)),
      callbacks_(std::move(callbacks)),
      thread_([this](const std::stop_token& stop_token) { RunConnectionLoop(stop_token); }) {}

void FleetLink::RunConnectionLoop(const std::stop_token& stop_token) {
  constexpr std::chrono::milliseconds kReconnectInterval{500};
  constexpr std::chrono::milliseconds kRefusedRetryInterval{10'000};
  for (absl::Status last_status; !stop_token.stop_requested();) {
    const absl::Status status = RunStream(stop_token);
    const bool is_refused = !status.ok() && !absl::IsUnavailable(status) && !absl::IsCancelled(status);
    LOG_IF(WARNING, std::exchange(last_status, status) != status && is_refused)
        << "the server refuses this robot's status reports, so `bellhop fleet stop` may not reach it: " << status;
    std::unique_lock lock(mutex_);
    stop_handled_.wait_for(lock, stop_token, is_refused ? kRefusedRetryInterval : kReconnectInterval,
                           [] { return false; });
  }
}

// Each stream has a new channel, because the previous connection may be half-open.
absl::Status FleetLink::RunStream(const std::stop_token& stop_token) {
  grpc::ClientContext context;
  context.set_wait_for_ready(true);
  const std::stop_callback cancel_on_stop(stop_token, [&] { context.TryCancel(); });
  const auto stub = v1::FleetService::NewStub(CreateChannel(server_address_, credentials_));
  const std::unique_ptr<Stream> stream = stub->ConnectRobot(&context);
  bool is_connected = false;
  {
    const std::jthread writer(
        [&](const std::stop_token& writer_stop_token) { WriteReports(writer_stop_token, *stream); });
    for (v1::ConnectRobotResponse response; stream->Read(&response);) {
      for (const std::string& stop_id : response.stop_ids()) HandleStop(stop_id);
      if (!std::exchange(is_connected, true)) callbacks_.on_connection_change();
    }
  }
  if (is_connected) callbacks_.on_connection_change();
  return FromGrpc(stream->Finish());
}

void FleetLink::HandleStop(const std::string& stop_id) {
  constexpr size_t kMaxHandledCount = 16;
  if (std::ranges::count(handled_stop_ids_, stop_id) == 0) {
    callbacks_.stop();
    handled_stop_ids_.push_back(stop_id);
    if (handled_stop_ids_.size() > kMaxHandledCount) handled_stop_ids_.pop_front();
  }
  const std::scoped_lock lock(mutex_);
  unreported_stop_ids_.push_back(stop_id);
  stop_handled_.notify_all();
}

void FleetLink::WriteReports(const std::stop_token& stop_token, Stream& stream) {
  constexpr std::chrono::milliseconds kStatusPollInterval{500};
  constexpr std::chrono::milliseconds kHeartbeatInterval{4500};
  std::string last_status_bytes;
  std::chrono::steady_clock::time_point next_heartbeat_time;
  for (v1::ConnectRobotRequest report; !stop_token.stop_requested();) {
    *report.mutable_status() = callbacks_.get_status();
    const std::string status_bytes = report.status().SerializeAsString();
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(last_status_bytes, status_bytes) != status_bytes || now >= next_heartbeat_time ||
        !report.confirmed_stop_ids().empty()) {
      if (!stream.Write(report)) return;
      next_heartbeat_time = now + kHeartbeatInterval;
    }
    std::unique_lock lock(mutex_);
    stop_handled_.wait_for(lock, stop_token, kStatusPollInterval, [&] { return !unreported_stop_ids_.empty(); });
    report.mutable_confirmed_stop_ids()->Assign(unreported_stop_ids_.begin(), unreported_stop_ids_.end());
    unreported_stop_ids_.clear();
  }
}

}  // namespace bellhop::agent
