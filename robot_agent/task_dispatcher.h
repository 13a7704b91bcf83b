#pragma once

#include <deque>

#include "robot_agent/agent.h"
#include "robot_agent/tasks/ride_api.h"

namespace bellhop::agent {

// Starts an agent's tasks at most once for each request id, and looks rides up by that id. Thread-safe.
class TaskDispatcher : public RideApi {
 public:
  // `agent` must outlive the dispatcher.
  explicit TaskDispatcher(Agent& agent) : agent_(agent) {}

  // Returns the id of the logged task with the same request_id, or else starts `task`. Fails with INVALID_ARGUMENT if
  // that task had another request, with CANCELLED if CancelRide preceded it, and as Agent::StartTask does.
  absl::StatusOr<int64_t> StartOrFindTask(const std::shared_ptr<Task>& task);

  // Validates `request`, and returns a task for it.
  absl::StatusOr<std::shared_ptr<Task>> CreateRideTask(v1::RideRequest request);

  absl::StatusOr<v1::RideStatus> StartRide(const v1::RideRequest& request) override;
  absl::StatusOr<v1::RideStatus> GetRide(const std::string& request_id) override;
  absl::StatusOr<v1::RideStatus> CancelRide(const std::string& request_id) override;
  v1::RideStatus GetLatestRide() override { return agent_.GetStatus().ride(); }

 private:
  std::optional<v1::TaskRecord> FindRecord(const std::string& request_id);

  Agent& agent_;
  std::mutex mutex_;                       // Makes the lookup of a request id and what follows from it atomic.
  std::deque<std::string> cancelled_ids_;  // Of rides that were cancelled before they started. Guarded by mutex_.
};

}  // namespace bellhop::agent
