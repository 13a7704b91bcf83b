#include "robot_agent/lift/lease_keeper.h"

#include "common/lifts/lease_errors.h"

namespace bellhop::agent {
namespace {

constexpr const char* kNoResponse = "the server does not respond";

std::string DescribeDenial(const v1::UpdateLeaseResponse& response) {
  const v1::Lease& lease = response.lease();
  const std::string position = response.queue_position() > 0
                                   ? absl::StrCat("; the robot is number ", response.queue_position(), " in the queue")
                                   : "";
  if (lease.state() != v1::LEASE_STATE_INSIDE) return absl::StrCat("'", lease.robot(), "' is waiting for it", position);
  return absl::StrCat("'", lease.robot(), "' is marked as inside '", lease.car().empty() ? lease.lift() : lease.car(),
                      "'", position);
}

}  // namespace

LeaseKeeper::LeaseKeeper(const LeaseHolder& holder, const std::string& lift_name, const std::string& destination)
    : failure_reason_(kNoResponse) {
  request_.set_map(holder.map);
  request_.mutable_lease()->set_lift(lift_name);
  request_.mutable_lease()->set_robot(holder.robot);
  request_.mutable_lease()->set_token(holder.token);
  request_.mutable_lease()->set_to_level(destination);
}

void LeaseKeeper::RequestTurn(const std::string& level) { ChangeLease(v1::LEASE_STATE_WAITING, level, ""); }

void LeaseKeeper::RequestCar(const std::string& car_name) {
  ChangeLease(v1::LEASE_STATE_INSIDE, request_.lease().from_level(), car_name);
}

void LeaseKeeper::RequestRelease() {
  if (requested_state() != v1::LEASE_STATE_UNSPECIFIED)
    ChangeLease(v1::LEASE_STATE_LEFT, request_.lease().from_level(), "");
}

void LeaseKeeper::ChangeLease(v1::LeaseState state, const std::string& level, const std::string& car_name) {
  v1::Lease& lease = *request_.mutable_lease();
  if (state == lease.state() && level == lease.from_level() && car_name == lease.car()) return;
  lease.set_from_level(std::string(level));
  lease.set_state(state);
  lease.set_car(car_name);
  lease.set_sequence(lease.sequence() + 1);
  grant_time_s_ = next_request_time_s_ = -INFINITY;
  has_response_ = is_denied_ = false;
  failure_reason_ = kNoResponse;
}

void LeaseKeeper::AddHeightMeasurements(std::span<const floor::HeightMeasurement> measurements) {
  constexpr size_t kMaxCount = 8;  // The limit of UpdateLeaseRequest.rises.
  for (const floor::HeightMeasurement& measurement : measurements.last(std::min(kMaxCount, measurements.size()))) {
    v1::RiseMeasurement& rise = *request_.add_rises();
    rise.set_from_level(measurement.from_level);
    rise.set_to_level(measurement.to_level);
    rise.set_rise_m(measurement.rise_m);
    rise.set_sigma_m(measurement.stddev_m);
  }
}

bool LeaseKeeper::IsGranted(double time_s) const {
  constexpr double kMaxGrantAgeS = 10;  // The server expires a LEASE_STATE_WAITING lease after 15 s.
  return requested_state() == v1::LEASE_STATE_WAITING ? time_s - grant_time_s_ < kMaxGrantAgeS
                                                      : std::isfinite(grant_time_s_);
}

bool LeaseKeeper::MayHoldLease() const {
  if (requested_state() == v1::LEASE_STATE_LEFT) return !std::isfinite(grant_time_s_);
  return requested_state() != v1::LEASE_STATE_UNSPECIFIED;
}

bool LeaseKeeper::IsCarOccupied(const std::string& car_name) const {
  return std::ranges::count(response_.occupied_cars(), car_name) > 0;
}

std::optional<v1::UpdateLeaseRequest> LeaseKeeper::TakeRequest(double time_s) {
  if (sent_sequence_ || time_s < next_request_time_s_ || requested_state() == v1::LEASE_STATE_UNSPECIFIED)
    return std::nullopt;
  sent_sequence_ = request_.lease().sequence();
  return request_;
}

void LeaseKeeper::ReceiveResponse(const RobotState& state) {
  constexpr double kRenewalIntervalS = 3;
  constexpr double kRetryIntervalS = 0.5;
  if (!state.lease_response) return;
  const absl::Status& status = state.lease_response->status();
  if (status.ok()) response_ = **state.lease_response;
  if (std::exchange(sent_sequence_, std::nullopt) != request_.lease().sequence()) return;
  has_response_ = true;
  has_permanent_failure_ = IsPermanentLeaseError(status);
  is_denied_ = status.ok() && !response_.granted();
  next_request_time_s_ = state.time_s + kRetryIntervalS;
  if (!status.ok()) {
    failure_reason_ = has_permanent_failure_ ? absl::StrCat("server error: ", status.message()) : kNoResponse;
  } else if (is_denied_) {
    grant_time_s_ = -INFINITY;
    failure_reason_ = DescribeDenial(response_);
  } else {
    grant_time_s_ = state.time_s;
    failure_reason_ = kNoResponse;  // For when the grant expires.
    next_request_time_s_ = requested_state() == v1::LEASE_STATE_WAITING ? state.time_s + kRenewalIntervalS : INFINITY;
  }
}

}  // namespace bellhop::agent
