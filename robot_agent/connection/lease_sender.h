#pragma once

#include <deque>

#include "robot_agent/connection/server_links.h"

namespace bellhop::agent {

// Shares the lease link between the running task and the releases that earlier rides could not deliver, which it
// repeats until the server acknowledges them. Each request of the running task gets exactly one result.
class LeaseSender {
 public:
  using Link = ServerLink<v1::UpdateLeaseRequest, v1::UpdateLeaseResponse>;

  // `link` must outlive the sender.
  explicit LeaseSender(Link& link) : link_(link) {}

  // Queues the running task's `request`. The result of its previous one must have been returned by Update.
  void SendRequest(v1::UpdateLeaseRequest request, double time_s);
  // Discards the task's request and its result, and queues `release`, if it is set.
  void EndTask(std::optional<v1::UpdateLeaseRequest> release);

  // Starts a request that is due, and returns the result of the task's once. Call once per control period.
  std::optional<absl::StatusOr<v1::UpdateLeaseResponse>> Update(double time_s);

  bool HasPendingRelease() const { return !releases_.empty(); }

 private:
  enum class InFlight { kNone, kTask, kEndedTask, kRelease };

  void StartRequest(double time_s);

  Link& link_;
  InFlight in_flight_ = InFlight::kNone;
  std::optional<v1::UpdateLeaseRequest> task_request_;  // Not yet sent.
  std::deque<v1::UpdateLeaseRequest> releases_;         // The oldest first.
  double release_error_time_s_ = -INFINITY;
};

}  // namespace bellhop::agent
