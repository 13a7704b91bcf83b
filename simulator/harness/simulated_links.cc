#include "simulator/harness/simulated_links.h"

#include "client/client.h"
#include "magic_enum/magic_enum.hpp"
#include "robot_agent/connection/replica_client.h"

namespace bellhop::sim {
namespace {

enum class Corruption { kNanTarget, kWrongDepth, kShiftedTarget, kStaleCaptureTime, kWrongDisplay, kWrongButton };

// Applies one random Corruption to `response`.
void CorruptResponse(v1::StreamFramesResponse& response, std::mt19937& random) {
  constexpr Interval kDepthScale{0.3, 0.8};
  constexpr double kMaxShiftM = 0.3;
  constexpr double kCaptureTimeErrorS = 1;
  constexpr int kDisplayLabelCount = 6;
  v1::ParsePanelResponse& panel = *response.mutable_parse_panel();
  v1::Vector3& target = *panel.mutable_wanted()->mutable_target()->mutable_position();
  switch (magic_enum::enum_value<Corruption>(random() % magic_enum::enum_count<Corruption>())) {
    case Corruption::kNanTarget:
      return target.set_x(NAN);
    case Corruption::kWrongDepth:
      return target.set_z(target.z() * SampleUniform(random, kDepthScale));
    case Corruption::kShiftedTarget:
      return target.set_y(target.y() + SampleSymmetric(random, kMaxShiftM));
    case Corruption::kStaleCaptureTime:
      return response.set_capture_time_s(response.capture_time_s() - kCaptureTimeErrorS);
    case Corruption::kWrongDisplay:
      return panel.mutable_display()->set_label(std::to_string(random() % kDisplayLabelCount));
    case Corruption::kWrongButton:
      if (!panel.buttons().empty()) *panel.mutable_wanted() = panel.buttons(random() % panel.buttons_size());
  }
}

// Returns a client that waits for a server however busy the machine is, and does not retry.
Client CreateBlockingClient(const std::string& address) {
  return Client(address, {.deadline = std::chrono::hours(1), .retry_timeout = std::chrono::seconds(0)});
}

// A blocking connection to a real server.
template <typename Request, typename Response>
using Connection = std::function<absl::StatusOr<Response>(const Request&)>;

Connection<v1::StreamFramesRequest, v1::StreamFramesResponse> ConnectFrameStream(const std::string& address) {
  struct Stream {
    Client client;
    std::unique_ptr<FrameStream> frames = client.StreamFrames();
  };
  return [stream = std::shared_ptr<Stream>(new Stream{CreateBlockingClient(address)})](const auto& frame) {
    return stream->frames->ExchangeFrame(frame);
  };
}

Connection<v1::GetReplicaStatusRequest, v1::ReplicaStatus> ConnectReplicaStatus(const std::string& address) {
  return [client = std::make_shared<agent::ReplicaClient>(address, Credentials())](const auto& request) {
    absl::StatusOr<v1::ReplicaStatus> status;
    do {  // The client's deadline is on the wall clock.
      status = client->GetStatus(request.map());
    } while (absl::IsDeadlineExceeded(status.status()));
    return status;
  };
}

enum class Peer { kServer, kReplica };

template <typename Request, typename Response>
class SimulatedLink : public agent::ServerLink<Request, Response> {
 public:
  // As on a real link, `connect` is called again after any error.
  SimulatedLink(std::function<Connection<Request, Response>()> connect, Peer peer, World& world,
                FaultInjector& injector, uint32_t seed)
      : connect_(std::move(connect)), peer_(peer), world_(world), injector_(injector), random_(seed) {}

  void SendRequest(Request request) override {
    const Faults& faults = injector_.faults;
    const bool is_late = peer_ == Peer::kServer && faults.latency_override_s;
    const double mean_latency_s = is_late ? *faults.latency_override_s : injector_.nominal_latency_s;
    send_time_s_ = world_.GetTime();
    delivery_time_s_ = send_time_s_ + mean_latency_s * SampleUniform(random_, kLatencyJitterScale);
    if (IsSilent()) return DropResponse();
    if (connection_ == nullptr) connection_ = connect_();
    response_ = peer_ == Peer::kServer && faults.is_server_down ? absl::UnavailableError("the server is down")
                                                                : connection_(request);
    bool is_affected = is_late || !response_->ok();
    if constexpr (kCarriesFrames) {
      if (response_->ok()) ++injector_.frame_count;
      if (response_->ok() && SampleBernoulli(random_, faults.corrupt_response_probability)) {
        CorruptResponse(**response_, random_);
        is_affected = true;
      }
    }
    if (is_affected) ++injector_.affected_count;
  }

  std::optional<absl::StatusOr<Response>> TakeResponse() override {
    if (!response_ || world_.GetTime() < delivery_time_s_) return std::nullopt;
    if (response_->ok() && IsSilent()) {
      DropResponse();
      return std::nullopt;
    }
    if (!response_->ok()) connection_ = nullptr;
    return std::exchange(response_, std::nullopt);
  }

  void CancelRequest() override {
    response_ = absl::CancelledError();
    delivery_time_s_ = 0;
  }

 private:
  static constexpr Interval kLatencyJitterScale{0.7, 1.3};
  static constexpr bool kCarriesFrames = std::is_same_v<Request, v1::StreamFramesRequest>;
  // A unary call has a deadline. The frame stream has none, so the agent must time out by itself.
  static constexpr double kDeadlineS = kCarriesFrames ? INFINITY : 2;

  bool IsSilent() const { return peer_ == Peer::kServer && (injector_.faults.is_link_down || !world_.HasNetwork()); }

  void DropResponse() {
    delivery_time_s_ = send_time_s_ + kDeadlineS;
    response_ = absl::DeadlineExceededError("no response from the server: the simulated link is down");
    if (injector_.faults.is_link_down) ++injector_.affected_count;
  }

  std::function<Connection<Request, Response>()> connect_;
  Peer peer_;
  World& world_;
  FaultInjector& injector_;
  std::mt19937 random_;
  Connection<Request, Response> connection_;
  std::optional<absl::StatusOr<Response>> response_;
  double send_time_s_ = 0;
  double delivery_time_s_ = 0;
};

}  // namespace

agent::ServerLinks CreateSimulatedLinks(const LinkEndpoints& endpoints, World& world, FaultInjector& injector,
                                        std::mt19937& random) {
  const auto create_link = [&]<typename Request, typename Response>(
                               std::unique_ptr<agent::ServerLink<Request, Response>>& link, Peer peer, uint32_t seed,
                               auto connect) {
    link = std::make_unique<SimulatedLink<Request, Response>>(std::move(connect), peer, world, injector, seed);
  };
  const uint32_t frame_seed = random();
  const uint32_t lease_seed = random();
  agent::ServerLinks links;
  create_link(links.frames, Peer::kServer, frame_seed, [=] { return ConnectFrameStream(endpoints.server_address); });
  create_link(links.leases, Peer::kServer, lease_seed, [=]() -> decltype(endpoints.update_lease) {
    if (endpoints.update_lease != nullptr) return endpoints.update_lease;
    return [client = std::make_shared<Client>(CreateBlockingClient(endpoints.server_address))](const auto& request) {
      return client->UpdateLease(request);
    };
  });
  if (endpoints.replica_address.empty()) return links;
  create_link(links.replica_frames, Peer::kReplica, ~frame_seed,
              [=] { return ConnectFrameStream(endpoints.replica_address); });
  create_link(links.replica_status, Peer::kReplica, ~lease_seed,
              [=] { return ConnectReplicaStatus(endpoints.replica_address); });
  return links;
}

}  // namespace bellhop::sim
