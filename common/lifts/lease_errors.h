#pragma once

#include "absl/status/status.h"

namespace bellhop {

// Returns whether an UpdateLease request that failed with `status` would fail again.
inline bool IsPermanentLeaseError(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsInvalidArgument(status) || absl::IsPermissionDenied(status);
}

}  // namespace bellhop
