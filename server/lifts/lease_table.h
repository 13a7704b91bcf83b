// The rules of lift leases, which proto/bellhop/v1/fleet.proto specifies. They access neither a store nor a clock.
#pragma once

#include <span>

#include "absl/time/time.h"
#include "bellhop/v1/fleet.pb.h"
#include "common/status.h"

namespace bellhop::lifts {

// The leases of one map, including recently ended ones, by which late requests are recognized. `banks` are the map's.
// Responses never contain a token. Not thread-safe.
class LeaseTable {
 public:
  explicit LeaseTable(std::vector<v1::Lease> leases = {}) : leases_(std::move(leases)) {}

  // Acquires, renews or releases `requested`. The response's `lift` is the result of SelectBank. Fails with
  // INVALID_ARGUMENT for a malformed lease, and with RESOURCE_EXHAUSTED if the map has too many.
  absl::StatusOr<v1::UpdateLeaseResponse> UpdateLease(const v1::Lease& requested, std::span<const v1::Lift> banks,
                                                      absl::Time now);

  // Returns the leases and the queue entries that have not expired at `now`.
  v1::ListLeasesResponse ListLeases(absl::Time now) const;

  // Ends the lease on the car or bank `lift_name`, regardless of its holder. Fails with NOT_FOUND if there is none,
  // and with FAILED_PRECONDITION if robots are inside several of its cars.
  absl::Status ClearLease(const std::string& lift_name, std::span<const v1::Lift> banks);

  // Returns whether the lease with the robot and the token of `lease` has been released.
  bool IsReleased(const v1::Lease& lease) const;

  const std::vector<v1::Lease>& leases() const { return leases_; }

 private:
  std::vector<v1::Lease> leases_;
};

}  // namespace bellhop::lifts
