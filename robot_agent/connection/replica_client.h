// Blocking queries of a replica's status.
#pragma once

#include <stop_token>

#include "bellhop/v1/replication.grpc.pb.h"
#include "common/auth/credentials.h"

namespace bellhop::agent {

// Thread-safe.
class ReplicaClient {
 public:
  ReplicaClient(const std::string& address, const Credentials& credentials);

  // Returns the status, with the lifts of `map`. Fails with DEADLINE_EXCEEDED after 2 s.
  absl::StatusOr<v1::ReplicaStatus> GetStatus(const std::string& map, const std::stop_token& stop_token = {}) const;

  // Returns the status once the replica holds `map`, and has equaled its primary at some time after this call began.
  // Fails with DEADLINE_EXCEEDED, and the last cause, after `timeout`.
  absl::StatusOr<v1::ReplicaStatus> WaitUntilCurrent(const std::string& map, std::chrono::milliseconds timeout) const;

 private:
  std::unique_ptr<v1::ReplicationService::Stub> stub_;
};

// Returns the head of `map` in `status`, or null if the replica does not hold it.
const v1::MapHead* FindMapHead(const v1::ReplicaStatus& status, const std::string& map);

// Returns why the replica with `status` differs from its primary, as far as it knows, or "".
std::string DescribeReplicationLag(const v1::ReplicaStatus& status);

}  // namespace bellhop::agent
