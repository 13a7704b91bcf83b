#pragma once

#include <functional>

#include "bellhop/v1/agent.pb.h"
#include "common/status.h"

namespace bellhop::agent {

// Rides that depend on no connection, for any transport. agent.proto documents the methods of the same names.
// Thread-safe.
class RideApi {
 public:
  virtual ~RideApi() = default;

  virtual absl::StatusOr<v1::RideStatus> StartRide(const v1::RideRequest& request) = 0;
  virtual absl::StatusOr<v1::RideStatus> GetRide(const std::string& request_id) = 0;
  virtual absl::StatusOr<v1::RideStatus> CancelRide(const std::string& request_id) = 0;
  // Returns the current ride, or else the last since the agent started. Its phase is unspecified if there is none.
  virtual v1::RideStatus GetLatestRide() = 0;
};

// Returns null while there is no RideApi yet: a driver is opened before its agent exists.
using RideApiSource = std::function<RideApi*()>;

}  // namespace bellhop::agent
