// Asynchronous connections to the server. Each has at most one request in flight, so the control loop never blocks
// and stale requests never queue.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "bellhop/v1/fleet.pb.h"
#include "bellhop/v1/replication.pb.h"
#include "common/auth/authorizer.h"

namespace bellhop::agent {

template <typename Request, typename Response>
class ServerLink {
 public:
  virtual ~ServerLink() = default;

  // Starts a request. TakeResponse must have returned the result of the previous one.
  virtual void SendRequest(Request request) = 0;

  // Returns the response or the error exactly once, and nullopt while the request is in flight.
  virtual std::optional<absl::StatusOr<Response>> TakeResponse() = 0;

  // Cancels the request in flight. Its result must still be taken.
  virtual void CancelRequest() = 0;
};

using FrameLink = ServerLink<v1::StreamFramesRequest, v1::StreamFramesResponse>;
using ReplicaStatusLink = ServerLink<v1::GetReplicaStatusRequest, v1::ReplicaStatus>;

struct ServerLinks {
  std::unique_ptr<FrameLink> frames;
  std::unique_ptr<ServerLink<v1::UpdateLeaseRequest, v1::UpdateLeaseResponse>> leases;
  // To the replica on the robot. Both are null if there is none.
  std::unique_ptr<FrameLink> replica_frames;
  std::unique_ptr<ReplicaStatusLink> replica_status;
};

// Returns a server's current HOST:PORT, or "" while it has none. It must be thread-safe.
using AddressSource = std::function<std::string()>;

// Returns links to `server_address` (HOST:PORT), each with its own thread. They reconnect after any error, because the
// previous connection may be half-open. With `get_replica_address`, also returns links to the replica.
ServerLinks ConnectServerLinks(const std::string& server_address, const Credentials& credentials = {},
                               const AddressSource& get_replica_address = {});

}  // namespace bellhop::agent
