#include "robot_agent/connection/server_links.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/client.h"
#include "robot_agent/connection/replica_client.h"

namespace bellhop::agent {
namespace {

struct FrameConnection {
  FrameConnection(const std::string& server_address, const Credentials& credentials)
      : client(server_address, {.credentials = credentials}), stream(client.StreamFrames()) {}
  auto ExchangeRequest(const v1::StreamFramesRequest& frame) const { return stream->ExchangeFrame(frame); }
  void CancelCall() const { stream->Cancel(); }

  Client client;
  std::unique_ptr<FrameStream> stream;
};

struct LeaseConnection {
  static constexpr std::chrono::seconds kDeadline{2};

  LeaseConnection(const std::string& server_address, const Credentials& credentials)
      : client(server_address,
               {.deadline = kDeadline, .retry_timeout = std::chrono::seconds(0), .credentials = credentials}) {}
  auto ExchangeRequest(const v1::UpdateLeaseRequest& request) const { return client.UpdateLease(request); }
  void CancelCall() const {}  // The call ends at kDeadline.

  Client client;
};

struct ReplicaStatusConnection {
  ReplicaStatusConnection(const std::string& replica_address, const Credentials& credentials)
      : client(replica_address, credentials) {}
  auto ExchangeRequest(const v1::GetReplicaStatusRequest& request) const { return client.GetStatus(request.map()); }
  void CancelCall() const {}  // The call has a deadline.

  ReplicaClient client;
};

// Makes the blocking calls of a Connection on a worker thread, and replaces the Connection after any error.
template <typename Request, typename Response, typename Connection>
class ThreadedLink : public ServerLink<Request, Response> {
 public:
  ThreadedLink(AddressSource get_address, Credentials credentials)
      : get_address_(std::move(get_address)),
        credentials_(std::move(credentials)),
        thread_([this](const std::stop_token& stop_token) { RunWorker(stop_token); }) {}

  void SendRequest(Request request) override {
    const std::scoped_lock lock(mutex_);
    if (connection_ == nullptr) {
      const std::string address = get_address_();
      if (address.empty()) {
        response_ = absl::UnavailableError("its process has not started");
        return;
      }
      connection_ = std::make_shared<Connection>(address, credentials_);
    }
    request_ = std::move(request);
    request_queued_.notify_one();
  }

  std::optional<absl::StatusOr<Response>> TakeResponse() override {
    const std::scoped_lock lock(mutex_);
    return std::exchange(response_, std::nullopt);
  }

  void CancelRequest() override { CancelCall(); }

 private:
  void CancelCall() {
    const std::scoped_lock lock(mutex_);
    if (connection_ != nullptr) connection_->CancelCall();
  }

  void RunWorker(const std::stop_token& stop_token) {
    const std::stop_callback cancel_on_stop(stop_token, [this] { CancelCall(); });
    std::unique_lock lock(mutex_);
    while (request_queued_.wait(lock, stop_token, [&] { return request_.has_value(); })) {
      const Request request = *std::exchange(request_, std::nullopt);
      const std::shared_ptr<Connection> connection = connection_;
      lock.unlock();
      absl::StatusOr<Response> response = connection->ExchangeRequest(request);
      lock.lock();
      if (!response.ok()) connection_.reset();
      response_ = std::move(response);
    }
    lock.unlock();
  }

  const AddressSource get_address_;
  const Credentials credentials_;
  std::mutex mutex_;  // Guards connection_, request_ and response_.
  std::shared_ptr<Connection> connection_;
  std::optional<Request> request_;
  std::optional<absl::StatusOr<Response>> response_;
  std::condition_variable_any request_queued_;
  std::jthread thread_;
};

}  // namespace

ServerLinks ConnectServerLinks(const std::string& server_address, const Credentials& credentials,
                               const AddressSource& get_replica_address) {
  using ThreadedFrameLink = ThreadedLink<v1::StreamFramesRequest, v1::StreamFramesResponse, FrameConnection>;
  const AddressSource get_server_address = [server_address] { return server_address; };
  ServerLinks links{std::make_unique<ThreadedFrameLink>(get_server_address, credentials),
                    std::make_unique<ThreadedLink<v1::UpdateLeaseRequest, v1::UpdateLeaseResponse, LeaseConnection>>(
                        get_server_address, credentials)};
  if (!get_replica_address) return links;
  links.replica_frames = std::make_unique<ThreadedFrameLink>(get_replica_address, credentials);
  links.replica_status =
      std::make_unique<ThreadedLink<v1::GetReplicaStatusRequest, v1::ReplicaStatus, ReplicaStatusConnection>>(
          get_replica_address, credentials);
  return links;
}

}  // namespace bellhop::agent
