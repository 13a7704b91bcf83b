#pragma once

#include <string>

#include "simulator/scenarios/scenario.h"

namespace bellhop::sim {

struct ServeOptions {
  std::string listen_address = "127.0.0.1:50053";
  std::string map;              // If not empty, the building is first surveyed into this map.
  double real_time_factor = 1;  // Ignored with use_ros2, which runs in real time.
  bool start_in_car = false;    // Otherwise the robot starts at the landing of the main level.
  bool operate_lift = false;    // In any scenario but kDefault, the lifts always operate.
  Scenario scenario = Scenario::kDefault;
  bool use_ros2 = false;  // Serves ROS 2 topics in the DDS domain `domain_id`, instead of gRPC at listen_address.
  int domain_id = 0;
};

// Serves the world generated from `seed` as the hardware of a bellhop-agent, until SIGINT or SIGTERM. `server_address`
// is used only for options.map. Returns an error if the world, the survey or the transport cannot be set up.
absl::Status ServeWorld(const std::string& server_address, uint32_t seed, const WorldOptions& world_options,
                        const ServeOptions& options);

}  // namespace bellhop::sim
