#pragma once

#include <ostream>

#include "robot_agent/config/config.h"

namespace bellhop::agent {

// Checks the server, the replica, each sensor's rate and latency, the transforms, the calibration and the arm's reach,
// without commanding motion. Writes one line per finding to `output`, with a remedy for each fault. Returns
// FailedPrecondition if there is any fault.
absl::Status RunDoctor(const Config& config, Hardware& hardware, std::ostream& output);

}  // namespace bellhop::agent
