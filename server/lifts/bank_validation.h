// Validates a bank before it is stored.
#pragma once

#include <span>

#include "bellhop/v1/panel.pb.h"
#include "common/status.h"

namespace bellhop::lifts {

inline constexpr int kMaxRisesPerBank = 512;

// Returns `bank` without output-only fields and without a car that it would have anyway, and with normalized button
// labels. An empty label defaults to the level's name. Fails with INVALID_ARGUMENT, naming the field.
absl::StatusOr<v1::Lift> NormalizeBank(v1::Lift bank);

// Fails with INVALID_ARGUMENT if `rise` is malformed, or if its sign contradicts the order of the stops of `bank`.
absl::Status ValidateRise(const v1::RiseMeasurement& rise, const v1::Lift& bank);

// Fails with FAILED_PRECONDITION if a name would mean both `bank` or one of its cars, and another of `stored_banks` or
// one of their cars.
absl::Status CheckNamesAreUnique(const v1::Lift& bank, std::span<const v1::Lift> stored_banks);

}  // namespace bellhop::lifts
