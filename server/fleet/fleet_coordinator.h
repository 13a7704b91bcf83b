#pragma once

#include <condition_variable>
#include <thread>

#include "absl/time/time.h"
#include "db/fleet_store.h"
#include "server/fleet_registry.h"

namespace bellhop::fleet {

struct FleetCoordinatorOptions {
  absl::Duration stop_poll_interval = absl::Milliseconds(200);
  absl::Duration robot_exchange_interval = absl::Seconds(1);  // stop_poll_interval while a stop is active.
  absl::Duration liveness_timeout = absl::Seconds(10);        // Without a write, after which a server is not live.
  absl::Duration retention = absl::Hours(24);                 // Of the robots of a server that is not live.
  absl::Duration default_stop_timeout = absl::Seconds(3);
  absl::Duration max_stop_timeout = absl::Seconds(20);
};

// Joins the FleetRegistry of every server on a store. The servers do not know each other's addresses: each writes its
// robots and its stops to the store, and polls for the others'. No method waits for the store. Thread-safe.
class FleetCoordinator {
 public:
  // `registry` must outlive the coordinator.
  FleetCoordinator(FleetRegistry& registry, db::FleetStore store, const FleetCoordinatorOptions& options = {});

  // Names this server by its host and the port of `listen_address`. If the store is shared, starts the exchange.
  void Start(const std::string& listen_address);

  // Returns the robots of all servers. A robot that has contacted several is listed once.
  v1::ListRobotsResponse ListRobots() const;

  // Blocks until every robot has confirmed, or the timeout has passed. Fails with INVALID_ARGUMENT for a `timeout_s`
  // that is out of range.
  absl::StatusOr<v1::StopRobotsResponse> StopRobots(const v1::StopRobotsRequest& request);

 private:
  struct Peer {
    v1::FleetServerState robots;  // Its active_stop_ids are those that it has sent to these robots.
    std::vector<std::string> requested_stop_ids;
    absl::Time change_time;  // When a write was last observed, so that liveness does not depend on the peer's clock.
  };

  void RunExchangeLoop(const std::stop_token& stop_token);
  absl::Status ExchangeStops();
  absl::Status ExchangeRobots();
  v1::StopRobotsResponse GetStopProgress(const std::string& stop_id) const;

  // These require mutex_.
  bool IsLive(const Peer& peer) const;
  void UpdateActiveStops();

  FleetRegistry& registry_;
  const db::FleetStore store_;
  const FleetCoordinatorOptions options_;
  const std::string server_id_;
  std::optional<std::set<std::string>> written_stop_ids_;  // Used by the exchange thread alone.

  mutable std::mutex mutex_;  // Guards the next six members.
  std::string server_name_;
  std::map<std::string, Peer> peers_;  // By server id.
  std::set<std::string> own_stop_ids_;
  std::set<std::string> active_stop_ids_;  // Those, and the live peers'.
  absl::Status store_status_;
  absl::Time last_exchange_time_ = absl::InfinitePast();  // The start of the last ExchangeRobots that succeeded.
  std::condition_variable_any stop_requested_;
  std::jthread exchange_thread_;
};

}  // namespace bellhop::fleet
