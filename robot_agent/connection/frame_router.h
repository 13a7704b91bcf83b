// Sends each frame to the server or to the robot's replica, and fails over between them.
//
// A link that goes silent reports no error, and cannot be told from a slow server. So a frame that the active server
// has not answered in time is also sent to the other one, and the first to answer becomes the active one. While that is
// the replica, copies of frames probe the server.
#pragma once

#include <cmath>

#include "robot_agent/connection/server_links.h"

namespace bellhop::agent {

struct FrameRouterOptions {
  double hedge_delay_s = 0.15;             // After this, a frame goes to both servers.
  double abandoned_request_timeout_s = 1;  // For a request whose frame the other server has answered.
  double failed_probe_interval_s = 0.2;    // From a probe's error to the next probe.
  double slow_probe_interval_s = 2;        // From a late answer to the next probe, to spare a server under load.
};

// It reads no clock: `time_s` is the control loop's. At most one frame is in flight.
class FrameRouter {
 public:
  using Result = absl::StatusOr<v1::StreamFramesResponse>;

  // The links must outlive the router. `replica` may be null.
  FrameRouter(FrameLink& server, FrameLink* replica, const FrameRouterOptions& options = {})
      : options_(options), server_{&server}, replica_{replica} {}

  // TakeResponse must have returned the result of the previous frame.
  void SendRequest(v1::StreamFramesRequest frame, double time_s);

  // Call it in each control period, also while no frame is in flight. Returns a frame's result exactly once. If both
  // servers fail, that is the server's error.
  std::optional<Result> TakeResponse(double time_s);

  // Makes the result of the frame in flight CANCELLED, unless it has an answer.
  void CancelRequest();

  bool is_replica_active() const { return is_replica_active_; }
  // Whether the last request to the server reached it.
  bool is_server_connected() const { return is_server_connected_; }

 private:
  struct Endpoint {
    FrameLink* link;
    std::optional<double> send_time_s;   // Of its request in flight, which may be for an earlier frame.
    bool has_current_frame = false;      // Whether it has been sent frame_.
    std::optional<Result> result;        // For frame_.
    bool must_forget_place = false;      // It has not answered a frame with forget_place.
    bool was_sent_forget_place = false;  // In its request in flight.
  };

  void SendFrameIfDue(Endpoint& endpoint, bool is_due, double time_s);
  void DispatchFrame(double time_s);
  void CollectResult(Endpoint& endpoint, double time_s);
  void RecordServerResult(const absl::Status& status, double latency_s, double time_s);
  bool HasAnswer(const Endpoint& endpoint) const;
  bool IsHedging(double time_s) const;
  std::optional<Result> SelectResult(double time_s);
  void SetReplicaActive(bool is_active, std::string_view cause);

  const FrameRouterOptions options_;
  Endpoint server_;
  Endpoint replica_;
  std::optional<v1::StreamFramesRequest> frame_;
  double frame_time_s_ = 0;
  bool is_cancelled_ = false;
  bool is_reading_panel_ = false;  // The last frame has parse_panel.
  bool is_replica_active_ = false;
  bool is_server_connected_ = false;
  double probe_delay_s_ = 0;  // From server_result_time_s_.
  double server_result_time_s_ = -INFINITY;
};

}  // namespace bellhop::agent
