#include "robot_agent/connection/replica_client.h"

#include <thread>

#include "common/rpc/background_call.h"

namespace bellhop::agent {

ReplicaClient::ReplicaClient(const std::string& address, const Credentials& credentials)
    : stub_(v1::ReplicationService::NewStub(CreateChannel(address, credentials))) {}

absl::StatusOr<v1::ReplicaStatus> ReplicaClient::GetStatus(const std::string& map,
                                                           const std::stop_token& stop_token) const {
  constexpr std::chrono::seconds kTimeout{2};
  v1::GetReplicaStatusRequest request;
  request.set_map(map);
  return CallUnaryMethod(*stub_, &v1::ReplicationService::Stub::GetReplicaStatus, request, kTimeout, stop_token);
}

absl::StatusOr<v1::ReplicaStatus> ReplicaClient::WaitUntilCurrent(const std::string& map,
                                                                  std::chrono::milliseconds timeout) const {
  constexpr std::chrono::milliseconds kPollInterval{50};
  const auto start_time = std::chrono::steady_clock::now();
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_time;
    absl::StatusOr<v1::ReplicaStatus> status = GetStatus(map);
    if (status.ok() && FindMapHead(*status, map) != nullptr && status->has_age_s() && status->age_s() < elapsed.count())
      return status;
    if (elapsed < timeout) continue;
    return absl::DeadlineExceededError(
        absl::StrCat("the replica of '", map,
                     "' is not current: ", status.ok() ? DescribeReplicationLag(*status) : status.status().message()));
  }
}

const v1::MapHead* FindMapHead(const v1::ReplicaStatus& status, const std::string& map) {
  const auto it = std::ranges::find(status.maps(), map, &v1::MapHead::name);
  return it != status.maps().end() ? &*it : nullptr;
}

std::string DescribeReplicationLag(const v1::ReplicaStatus& status) {
  if (status.pending_view_count() == 0) return status.fault();
  return absl::StrCat(status.pending_view_count(), " views remain to be downloaded", status.fault().empty() ? "" : "; ",
                      status.fault());
}

}  // namespace bellhop::agent
