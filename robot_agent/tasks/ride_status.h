#pragma once

#include "bellhop/v1/agent.pb.h"

namespace bellhop::agent {

// Returns the final status of the ride in `record`. Without a response, the ride counts as stranded.
v1::RideStatus ConvertToRideStatus(const v1::TaskRecord& record);

}  // namespace bellhop::agent
