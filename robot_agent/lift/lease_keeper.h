#pragma once

#include "robot_agent/lift/floor/floor_estimator.h"
#include "robot_agent/state/robot_state.h"

namespace bellhop::agent {

// Identifies one ride of one robot to the server.
struct LeaseHolder {
  std::string map;
  std::string robot;
  std::string token;  // Unique to each ride.
};

// Requests a lease state for one bank from the server, and retries and renews the request. A car's lease needs no
// renewal, and so lasts while the robot has no network.
class LeaseKeeper {
 public:
  LeaseKeeper(const LeaseHolder& holder, const std::string& lift_name, const std::string& destination);

  // Requests the turn to call a car in the lobby of `level`, which is empty if unknown.
  void RequestTurn(const std::string& level);
  // Requests the car `car_name`; if that is empty, the one that the robot is marked as inside.
  void RequestCar(const std::string& car_name);
  // Requests the end of the lease, unless nothing was requested.
  void RequestRelease();
  // Attaches `measurements` to the release.
  void AddHeightMeasurements(std::span<const floor::HeightMeasurement> measurements);

  // Processes `state.lease_response`. Call once per control period.
  void ReceiveResponse(const RobotState& state);
  // Returns the request to send in this period, if one is due and none is in flight.
  std::optional<v1::UpdateLeaseRequest> TakeRequest(double time_s);
  const v1::UpdateLeaseRequest& request() const { return request_; }
  v1::LeaseState requested_state() const { return request_.lease().state(); }

  // Returns whether the server granted requested_state(), and the grant cannot have expired by `time_s`.
  bool IsGranted(double time_s) const;
  // Returns false once a release is acknowledged, and before the first request.
  bool MayHoldLease() const;
  // Whether the current request has had a response or an error.
  bool has_response() const { return has_response_; }
  // Whether the server refused the current request.
  bool is_denied() const { return is_denied_; }
  // Why the lease is not granted.
  const std::string& failure_reason() const { return failure_reason_; }
  // Whether the last error is not retryable.
  bool has_permanent_failure() const { return has_permanent_failure_; }

  // These are from the last response. The bank has no cars before the first.
  const v1::Lift& bank() const { return response_.lift(); }
  std::string granted_car() const { return response_.granted() ? response_.lease().car() : ""; }
  bool IsCarOccupied(const std::string& car_name) const;
  // From 1; 0 unless the robot is queued.
  int queue_position() const { return is_denied_ ? response_.queue_position() : 0; }

 private:
  void ChangeLease(v1::LeaseState state, const std::string& level, const std::string& car_name);

  v1::UpdateLeaseRequest request_;
  v1::UpdateLeaseResponse response_;
  std::optional<int64_t> sent_sequence_;  // Of the request that is in flight.
  double grant_time_s_ = -INFINITY;
  double next_request_time_s_ = -INFINITY;
  std::string failure_reason_;
  bool has_response_ = false;
  bool is_denied_ = false;
  bool has_permanent_failure_ = false;
};

}  // namespace bellhop::agent
