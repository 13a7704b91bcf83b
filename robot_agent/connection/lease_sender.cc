#include "robot_agent/connection/lease_sender.h"

#include <cmath>

#include "common/lifts/lease_errors.h"

namespace bellhop::agent {

void LeaseSender::SendRequest(v1::UpdateLeaseRequest request, double time_s) {
  task_request_ = std::move(request);
  StartRequest(time_s);
}

// Only the oldest releases can be of leases that were granted, since the server has been unreachable since then.
void LeaseSender::EndTask(std::optional<v1::UpdateLeaseRequest> release) {
  constexpr size_t kMaxReleaseCount = 16;
  task_request_.reset();
  if (in_flight_ == InFlight::kTask) in_flight_ = InFlight::kEndedTask;
  if (release && releases_.size() < kMaxReleaseCount) releases_.push_back(*std::move(release));
}

std::optional<absl::StatusOr<v1::UpdateLeaseResponse>> LeaseSender::Update(double time_s) {
  auto response = in_flight_ != InFlight::kNone ? link_.TakeResponse() : std::nullopt;
  const InFlight finished = response ? std::exchange(in_flight_, InFlight::kNone) : InFlight::kNone;
  if (finished == InFlight::kRelease) {
    if (response->ok() || IsPermanentLeaseError(response->status())) {
      releases_.pop_front();
    } else {
      release_error_time_s_ = time_s;
    }
  }
  StartRequest(time_s);
  return finished == InFlight::kTask ? response : std::nullopt;
}

void LeaseSender::StartRequest(double time_s) {
  constexpr double kRetryIntervalS = 1;
  if (in_flight_ != InFlight::kNone) return;
  // The absolute value allows for a clock that restarts.
  if (!releases_.empty() && std::abs(time_s - release_error_time_s_) >= kRetryIntervalS) {
    link_.SendRequest(releases_.front());
    in_flight_ = InFlight::kRelease;
  } else if (task_request_) {
    link_.SendRequest(*std::exchange(task_request_, std::nullopt));
    in_flight_ = InFlight::kTask;
  }
}

}  // namespace bellhop::agent
