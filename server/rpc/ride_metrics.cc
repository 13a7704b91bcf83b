#include "server/rpc/ride_metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/text_serializer.h>

#include <set>

#include "common/lifts/bank.h"

namespace bellhop::rpc {
namespace {

// Gauges that are built for one scrape, so that a lift without leases leaves no stale series.
class RideGauges {
 public:
  void AddLeases(const std::string& map_name, const v1::ListLeasesResponse& leases, absl::Time now) {
    for (const auto* list : {&leases.leases(), &leases.queue()}) {
      for (const v1::Lease& lease : *list) {
        const prometheus::Labels labels = {
            {"map", map_name}, {"lift", lease.lift()}, {"state", v1::LeaseState_Name(lease.state())}};
        const auto& start_time = lease.has_state_time() ? lease.state_time() : lease.update_time();
        const double age_s = absl::ToDoubleSeconds(now - absl::FromUnixSeconds(start_time.seconds()));
        lease_counts_.Add(labels).Increment();
        max_ages_s_.Add(labels).Set(std::max(max_ages_s_.Add(labels).Value(), age_s));
        if (lease.overdue()) stranded_robots_.insert(lease.robot());
      }
    }
  }

  void AddRobots(const v1::ListRobotsResponse& fleet) {
    for (const v1::Robot& robot : fleet.robots()) {
      if (robot.status().ride().phase() == v1::RIDE_PHASE_STRANDED) stranded_robots_.insert(robot.name());
    }
  }

  std::string Serialize(bool are_leases_readable) {
    AddFamily("bellhop_stranded_robots", "Robots whose ride ended in a car, or whose lease is overdue.")
        .Add({})
        .Set(static_cast<double>(stranded_robots_.size()));
    AddFamily("bellhop_leases_readable", "Whether the store's leases could be read for this scrape.")
        .Add({})
        .Set(are_leases_readable ? 1 : 0);
    return prometheus::TextSerializer().Serialize(registry_.Collect());
  }

 private:
  prometheus::Family<prometheus::Gauge>& AddFamily(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
  }

  prometheus::Registry registry_;
  prometheus::Family<prometheus::Gauge>& lease_counts_ =
      AddFamily("bellhop_leases", "Robots that are queued, waiting or inside.");
  prometheus::Family<prometheus::Gauge>& max_ages_s_ =
      AddFamily("bellhop_lease_max_age_seconds", "The longest time that one of those has been in its state.");
  std::set<std::string> stranded_robots_;
};

}  // namespace

RideMetrics::RideMetrics()
    : rides_(prometheus::BuildCounter()
                 .Name("bellhop_rides_total")
                 .Help("Rides that released their lease, by their final phase.")
                 .Register(registry_)) {
  // A series that starts at 0 lets `increase` see the first failure.
  for (const v1::RidePhase phase : {v1::RIDE_PHASE_ARRIVED, v1::RIDE_PHASE_NOT_BOARDED, v1::RIDE_PHASE_OTHER_LEVEL})
    rides_.Add({{"phase", v1::RidePhase_Name(phase)}});
}

void RideMetrics::CountRide(const v1::UpdateLeaseRequest& request) {
  const v1::RidePhase phase = request.ride().phase();
  const bool is_reported = v1::RidePhase_IsValid(phase) && IsFinalPhase(phase);
  rides_.Add({{"phase", v1::RidePhase_Name(is_reported ? phase : v1::RIDE_PHASE_UNSPECIFIED)}}).Increment();
}

std::string RideMetrics::ExportMetrics(const maps::MapRegistry& maps, const lifts::LeaseManager& lease_manager,
                                       const v1::ListRobotsResponse& fleet) const {
  RideGauges gauges;
  gauges.AddRobots(fleet);
  bool are_leases_readable = true;
  for (const maps::MapSnapshotPtr& map : maps.ListMaps()) {
    const absl::StatusOr<v1::ListLeasesResponse> leases = lease_manager.ListLeases(map->name);
    if (leases.ok()) gauges.AddLeases(map->name, *leases, lease_manager.GetTime());
    // Each further attempt could take as long as the store's timeout.
    are_leases_readable = leases.ok() || absl::IsNotFound(leases.status());
    if (!are_leases_readable) break;
  }
  return prometheus::TextSerializer().Serialize(registry_.Collect()) + gauges.Serialize(are_leases_readable);
}

}  // namespace bellhop::rpc
