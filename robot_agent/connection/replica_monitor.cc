#include "robot_agent/connection/replica_monitor.h"

#include "robot_agent/connection/replica_client.h"

namespace bellhop::agent {

v1::ReplicaState AssessReplica(const absl::StatusOr<v1::ReplicaStatus>& status, const std::string& map,
                               const ReplicaMonitorOptions& options) {
  v1::ReplicaState state;
  if (!status.ok()) {
    state.set_fault(absl::StrCat("the replica does not respond: ", status.status().message()));
    return state;
  }
  const std::string lag = DescribeReplicationLag(*status);
  const std::string cause = lag.empty() ? "" : ": " + lag;
  const v1::MapHead* const head = FindMapHead(*status, map);
  if (head == nullptr || !status->has_age_s()) {
    state.set_fault(absl::StrCat("the replica has no map '", map, "'", cause));
    return state;
  }
  const bool is_current = status->fault().empty() && status->age_s() <= options.max_current_age_s;
  state.set_version_id(head->version_id());
  state.set_stale_s(is_current ? 0 : std::max<int64_t>(1, std::llround(status->age_s())));
  state.set_usable(status->age_s() <= options.max_usable_age_s);
  state.set_fault(state.usable() ? lag : absl::StrCat("the replica is ", state.stale_s(), " s stale", cause));
  return state;
}

ReplicaMonitor::ReplicaMonitor(ReplicaStatusLink& link, const std::string& map, const ReplicaMonitorOptions& options)
    : link_(link), options_(options) {
  request_.set_map(map);
  state_.set_fault("the replica has not responded yet");
}

bool ReplicaMonitor::Update(double time_s) {
  // The difference is negative after the hardware's clock has restarted.
  if (!is_polling_ && std::abs(time_s - poll_time_s_) >= options_.poll_interval_s) {
    link_.SendRequest(request_);
    is_polling_ = true;
    poll_time_s_ = time_s;
  }
  if (!is_polling_) return false;
  const std::optional<absl::StatusOr<v1::ReplicaStatus>> status = link_.TakeResponse();
  if (!status) {
    if (std::abs(time_s - poll_time_s_) > options_.response_timeout_s) link_.CancelRequest();
    return false;
  }
  is_polling_ = false;
  state_ = AssessReplica(*status, request_.map(), options_);
  if (status->ok()) lifts_.assign((*status)->lifts().begin(), (*status)->lifts().end());
  return true;
}

}  // namespace bellhop::agent
