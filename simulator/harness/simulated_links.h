// The agent's links, in simulated time. A call to a real server blocks with simulated time stopped, so no result
// depends on how long that server takes.
#pragma once

#include "robot_agent/connection/server_links.h"
#include "simulator/harness/fault_injection.h"

namespace bellhop::sim {

// What is at the other end of the links.
struct LinkEndpoints {
  std::string server_address;
  std::string replica_address;  // Empty if the robot has no replica.
  // Answers lease requests in place of the server, whose leases expire by the wall clock. Null to use the server.
  std::function<absl::StatusOr<v1::UpdateLeaseResponse>(const v1::UpdateLeaseRequest&)> update_lease;
};

// Returns links on which each response arrives after a latency in simulated time. They apply the link faults of
// `injector`. The server is unreachable while the robot's center is in a car that has no network. Draws two seeds from
// `random`. `world` and `injector` must outlive the result.
agent::ServerLinks CreateSimulatedLinks(const LinkEndpoints& endpoints, World& world, FaultInjector& injector,
                                        std::mt19937& random);

}  // namespace bellhop::sim
