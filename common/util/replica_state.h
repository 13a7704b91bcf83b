// Describes a robot's replica to users.
#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "bellhop/v1/replica_state.pb.h"

namespace bellhop {

// Returns "replica" or "server": the one that answered the robot's last frame.
inline std::string FormatAnsweringServer(const v1::ReplicaState& replica) {
  return replica.answering() ? "replica" : "server";
}

// Returns a summary such as "v7, current" or "v7, 42 s stale", or the fault of a replica that is not usable.
inline std::string FormatReplicaState(const v1::ReplicaState& replica) {
  if (!replica.usable()) return replica.fault();
  return absl::StrCat("v", replica.version_id(), ", ",
                      replica.stale_s() == 0 ? "current" : absl::StrCat(replica.stale_s(), " s stale"));
}

}  // namespace bellhop
