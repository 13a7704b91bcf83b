// Applies the rules of LeaseTable to the leases in a store, which several servers may share.
#pragma once

#include "absl/time/clock.h"
#include "db/lease_store.h"
#include "server/maps/map_registry.h"

namespace bellhop::lifts {

// Thread-safe. Every method fails with NOT_FOUND if the map does not exist, and otherwise as LeaseTable's does.
class LeaseManager {
 public:
  // Called after the request that releases a lease, and not after a repeat of it.
  using ReleaseHandler = std::function<void(const v1::UpdateLeaseRequest&)>;

  // `registry` must outlive the manager. The ages of leases remain valid across restarts if `clock` is the wall clock.
  LeaseManager(const maps::MapRegistry& registry, db::LeaseStore store, std::function<absl::Time()> clock = absl::Now,
               ReleaseHandler on_release = {})
      : registry_(registry), store_(store), clock_(std::move(clock)), on_release_(std::move(on_release)) {}

  // The response has the resolved bank.
  absl::StatusOr<v1::UpdateLeaseResponse> UpdateLease(const v1::UpdateLeaseRequest& request);
  absl::StatusOr<v1::ListLeasesResponse> ListLeases(const std::string& map_name) const;
  absl::Status ClearLease(const v1::ClearLeaseRequest& request);

  // Fails with FAILED_PRECONDITION, naming the robot, if the map `map_name` has a lease that has not expired.
  absl::Status CheckHasNoLeases(const std::string& map_name) const;

  absl::Time GetTime() const { return clock_(); }

 private:
  const maps::MapRegistry& registry_;
  const db::LeaseStore store_;
  const std::function<absl::Time()> clock_;
  const ReleaseHandler on_release_;
};

}  // namespace bellhop::lifts
