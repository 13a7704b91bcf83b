#pragma once

#include "robot_agent/config/config.h"
#include "robot_agent/tasks/ride_api.h"

namespace bellhop::ros2 {

// Returns the driver of a ROS 2 robot, or FailedPrecondition if the DDS domain cannot be joined. The motion topics are
// advertised only if `config.enable_motion` is true. The driver's Describe waits for the required topics, and its error
// names those without messages. Its Cycle serves the ride topics once `get_rides` has a result.
absl::StatusOr<std::unique_ptr<agent::Hardware>> OpenDriver(const agent::Config& config,
                                                            const agent::Ros2Options& options,
                                                            agent::RideApiSource get_rides = {});

}  // namespace bellhop::ros2
