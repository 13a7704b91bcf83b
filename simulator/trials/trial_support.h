// Seeding and ground-truth checks that all trial types share.
#pragma once

#include "simulator/harness/agent_harness.h"
#include "simulator/trials/trials.h"
#include "simulator/world/world.h"

namespace bellhop::sim {

// Returns the random generator of one trial, which depends on no other trial.
inline std::mt19937 CreateTrialGenerator(const TrialOptions& options, int trial_index) {
  std::seed_seq seeds{options.seed, static_cast<uint32_t>(options.first_trial_index + trial_index)};
  return std::mt19937(seeds);
}

// Returns true if a button fired whose label is not in `expected_labels`.
inline bool HasFiredUnexpectedButton(const GroundTruth& truth, std::initializer_list<std::string> expected_labels) {
  return std::ranges::any_of(truth.fired_labels,
                             [&](const std::string& label) { return std::ranges::count(expected_labels, label) == 0; });
}

}  // namespace bellhop::sim
