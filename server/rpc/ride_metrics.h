#pragma once

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "server/lifts/lease_manager.h"

namespace bellhop::rpc {

// The Prometheus metrics of rides and leases, which docs/lifts.md lists. Thread-safe.
class RideMetrics {
 public:
  RideMetrics();

  // Counts the ride whose lease `request` released.
  void CountRide(const v1::UpdateLeaseRequest& request);

  // Returns the counters, and gauges of the leases of every map and of `fleet`, in the Prometheus text format.
  std::string ExportMetrics(const maps::MapRegistry& maps, const lifts::LeaseManager& lease_manager,
                            const v1::ListRobotsResponse& fleet) const;

 private:
  prometheus::Registry registry_;
  prometheus::Family<prometheus::Counter>& rides_;
};

}  // namespace bellhop::rpc
