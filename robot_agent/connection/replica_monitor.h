// Polls the robot's replica, on the control loop's clock.
#pragma once

#include "bellhop/v1/replica_state.pb.h"
#include "robot_agent/connection/server_links.h"

namespace bellhop::agent {

struct ReplicaMonitorOptions {
  double poll_interval_s = 1;
  double response_timeout_s = 3;  // After this, a poll is cancelled.
  double max_current_age_s = 3;   // Up to this age, a replica without a fault counts as current.
  double max_usable_age_s = 600;  // An older replica may have outdated panels.
};

// Returns the state, without `answering`, of a replica of `map` that has reported `status`.
v1::ReplicaState AssessReplica(const absl::StatusOr<v1::ReplicaStatus>& status, const std::string& map,
                               const ReplicaMonitorOptions& options = {});

class ReplicaMonitor {
 public:
  // `link` must outlive the monitor.
  ReplicaMonitor(ReplicaStatusLink& link, const std::string& map, const ReplicaMonitorOptions& options = {});

  // Call it in each control period. Returns whether the accessors' values may have changed.
  bool Update(double time_s);

  // Without `answering`.
  const v1::ReplicaState& state() const { return state_; }
  // The map's resolved banks, from the last successful poll.
  const std::vector<v1::Lift>& lifts() const { return lifts_; }

 private:
  ReplicaStatusLink& link_;
  const ReplicaMonitorOptions options_;
  v1::GetReplicaStatusRequest request_;
  v1::ReplicaState state_;
  std::vector<v1::Lift> lifts_;
  bool is_polling_ = false;
  double poll_time_s_ = -INFINITY;
};

}  // namespace bellhop::agent
