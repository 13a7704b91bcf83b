#include "server/lifts/lease_manager.h"

#include "common/lifts/bank.h"
#include "common/util/names.h"
#include "server/lifts/lease_table.h"

namespace bellhop::lifts {

absl::StatusOr<v1::UpdateLeaseResponse> LeaseManager::UpdateLease(const v1::UpdateLeaseRequest& request) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, registry_.FindMap(request.map()));
  v1::UpdateLeaseResponse response;
  bool is_first_release = false;
  RETURN_IF_ERROR(store_.UpdateLeases({map->id, map->name}, [&](std::vector<v1::Lease>& leases) -> absl::Status {
    LeaseTable table(std::move(leases));
    const bool was_released = table.IsReleased(request.lease());
    // The clock is read under the store's lock, so that times increase with the order of the updates.
    ASSIGN_OR_RETURN(response, table.UpdateLease(request.lease(), map->lifts, clock_()));
    is_first_release = !was_released && table.IsReleased(request.lease());
    leases = table.leases();
    return absl::OkStatus();
  }));
  *response.mutable_lift() = ResolveBank(map->lifts, map->panels, request.lease().lift());
  if (is_first_release && on_release_) on_release_(request);
  return response;
}

absl::StatusOr<v1::ListLeasesResponse> LeaseManager::ListLeases(const std::string& map_name) const {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, registry_.FindMap(map_name));
  ASSIGN_OR_RETURN(std::vector<v1::Lease> leases, store_.ListLeases({map->id, map->name}));
  return LeaseTable(std::move(leases)).ListLeases(clock_());
}

absl::Status LeaseManager::ClearLease(const v1::ClearLeaseRequest& request) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, registry_.FindMap(request.map()));
  RETURN_IF_ERROR(CheckName("lift", request.lift()));
  return store_.UpdateLeases({map->id, map->name}, [&](std::vector<v1::Lease>& leases) {
    LeaseTable table(std::move(leases));
    absl::Status status = table.ClearLease(request.lift(), map->lifts);
    leases = table.leases();
    return status;
  });
}

absl::Status LeaseManager::CheckHasNoLeases(const std::string& map_name) const {
  ASSIGN_OR_RETURN(const v1::ListLeasesResponse response, ListLeases(map_name));
  if (response.leases().empty()) return absl::OkStatus();
  const v1::Lease& lease = response.leases(0);
  return FailedPrecondition("map: robot '", lease.robot(), "' is ",
                            lease.state() == v1::LEASE_STATE_INSIDE ? "inside" : "waiting for", " lift '", lease.lift(),
                            "' of map '", map_name,
                            "'; wait until its ride ends, or clear its lease with `bellhop lift release`");
}

}  // namespace bellhop::lifts
