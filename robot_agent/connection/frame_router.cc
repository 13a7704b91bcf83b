#include "robot_agent/connection/frame_router.h"

#include "absl/log/log.h"

namespace bellhop::agent {
namespace {

bool IsUnreachable(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) || absl::IsDeadlineExceeded(status);
}

// Returns false for the server's verdicts on the request or the robot, such as an unknown map or a revoked certificate,
// which a replica must not override.
bool CanReplicaDoBetter(const absl::Status& status) {
  return IsUnreachable(status) || absl::IsResourceExhausted(status) || absl::IsInternal(status) ||
         absl::IsDataLoss(status) || absl::IsAborted(status) || absl::IsUnknown(status);
}

}  // namespace

void FrameRouter::SendRequest(v1::StreamFramesRequest frame, double time_s) {
  for (Endpoint* endpoint : {&server_, &replica_}) {
    endpoint->must_forget_place |= frame.forget_place();
    endpoint->was_sent_forget_place &= !frame.forget_place();
  }
  is_reading_panel_ = frame.has_parse_panel();
  frame_ = std::move(frame);
  frame_time_s_ = time_s;
  is_cancelled_ = false;
  DispatchFrame(time_s);
}

std::optional<FrameRouter::Result> FrameRouter::TakeResponse(double time_s) {
  CollectResult(server_, time_s);
  CollectResult(replica_, time_s);
  if (!frame_) return std::nullopt;
  std::optional<Result> result = SelectResult(time_s);
  if (!result) {
    DispatchFrame(time_s);
    return std::nullopt;
  }
  frame_.reset();
  for (Endpoint* endpoint : {&server_, &replica_}) {
    endpoint->has_current_frame = false;
    endpoint->result.reset();
  }
  return result;
}

void FrameRouter::CancelRequest() {
  is_cancelled_ = true;
  for (const Endpoint* endpoint : {&server_, &replica_}) {
    if (endpoint->send_time_s) endpoint->link->CancelRequest();
  }
}

// The replica gets every frame of a panel, because a lamp is confirmed against earlier frames of the same stream, and
// the car's door may close during a press.
void FrameRouter::DispatchFrame(double time_s) {
  if (is_cancelled_) return;
  const bool is_probe_due = std::abs(time_s - server_result_time_s_) >= probe_delay_s_;
  SendFrameIfDue(server_, !is_replica_active_ || is_probe_due || IsHedging(time_s), time_s);
  SendFrameIfDue(replica_, is_replica_active_ || is_reading_panel_ || IsHedging(time_s), time_s);
}

void FrameRouter::SendFrameIfDue(Endpoint& endpoint, bool is_due, double time_s) {
  if (!is_due || endpoint.link == nullptr || endpoint.send_time_s || endpoint.has_current_frame) return;
  v1::StreamFramesRequest frame = *frame_;
  frame.set_forget_place(endpoint.must_forget_place);
  endpoint.was_sent_forget_place = endpoint.must_forget_place;
  endpoint.link->SendRequest(std::move(frame));
  endpoint.send_time_s = time_s;
  endpoint.has_current_frame = true;
}

void FrameRouter::CollectResult(Endpoint& endpoint, double time_s) {
  if (!endpoint.send_time_s) return;
  const double latency_s = std::abs(time_s - *endpoint.send_time_s);  // The hardware's clock may have restarted.
  std::optional<Result> result = endpoint.link->TakeResponse();
  if (!result) {
    if (!endpoint.has_current_frame && latency_s > options_.abandoned_request_timeout_s) endpoint.link->CancelRequest();
    return;
  }
  endpoint.send_time_s.reset();
  if (result->ok() && endpoint.was_sent_forget_place) endpoint.must_forget_place = false;
  if (&endpoint == &server_) RecordServerResult(result->status(), latency_s, time_s);
  if (endpoint.has_current_frame) endpoint.result = std::move(result);
}

// A timely answer ends a failover, except between the frames of a panel, which build on each other.
void FrameRouter::RecordServerResult(const absl::Status& status, double latency_s, double time_s) {
  is_server_connected_ = !IsUnreachable(status);
  const bool is_timely = !CanReplicaDoBetter(status) && latency_s <= options_.hedge_delay_s;
  server_result_time_s_ = time_s;
  probe_delay_s_ =
      is_server_connected_ && !is_timely ? options_.slow_probe_interval_s : options_.failed_probe_interval_s;
  if (is_timely && (!is_reading_panel_ || !status.ok())) SetReplicaActive(false, "");
}

bool FrameRouter::HasAnswer(const Endpoint& endpoint) const {
  if (!endpoint.result) return false;
  const absl::Status& status = endpoint.result->status();
  return &endpoint == &server_ ? !CanReplicaDoBetter(status) : status.ok() || absl::IsInvalidArgument(status);
}

bool FrameRouter::IsHedging(double time_s) const {
  return (is_replica_active_ ? replica_ : server_).result || std::abs(time_s - frame_time_s_) >= options_.hedge_delay_s;
}

std::optional<FrameRouter::Result> FrameRouter::SelectResult(double time_s) {
  if (replica_.link == nullptr) return server_.result;
  Endpoint& active = is_replica_active_ ? replica_ : server_;
  Endpoint& standby = is_replica_active_ ? server_ : replica_;
  if (HasAnswer(active)) return std::move(active.result);
  if (HasAnswer(standby) && IsHedging(time_s)) {
    SetReplicaActive(!is_replica_active_, active.result ? active.result->status().message() : "no answer in time");
    return std::move(standby.result);
  }
  if (server_.result && replica_.result) return std::move(server_.result);
  if (!is_cancelled_) return std::nullopt;
  if (server_.send_time_s) is_server_connected_ = false;
  return absl::CancelledError();
}

void FrameRouter::SetReplicaActive(bool is_active, std::string_view cause) {
  if (std::exchange(is_replica_active_, is_active) == is_active) return;
  LOG_IF(INFO, is_active) << "the replica answers in place of the server: " << cause;
  LOG_IF(INFO, !is_active) << "the server answers again";
}

}  // namespace bellhop::agent
