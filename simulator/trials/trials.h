// Seeded trials of the real agent in the simulator, faster than real time. docs/simulator.md defines the verdicts.
#pragma once

#include <filesystem>

#include "simulator/scenarios/scenario.h"

namespace bellhop::sim {

struct TrialOptions {
  std::string server_address;
  std::string coco_path;  // Annotated panel photos for press trials. If empty, panels are generated.
  std::filesystem::path contact_sheet_directory;  // If not empty, receives an image of each press or ride.
  int trial_count = 50;
  int first_trial_index = 0;  // Added to each trial's index when its generator is seeded.
  uint32_t seed = 1;
  bool print_json = false;                 // Otherwise lines have the form `name=value name=value`.
  bool print_decisions = false;            // Of each ride, to stderr.
  Scenario scenario = Scenario::kDefault;  // Of rides. `world` must be configured for it.
  WorldOptions world;
};

// Each function prints one line for each trial to stdout, and then a line of totals. A failed trial is not an error;
// an error means that the world, the server or an input file could not be used.

// Presses one floor button, starting in the car.
absl::Status RunPressTrials(const TrialOptions& options);
// Runs the relocalize task from a random pose.
absl::Status RunRelocalizeTrials(const TrialOptions& options);
// Localizes single frames from random poses in an open hall.
absl::Status RunHallTrials(const TrialOptions& options);
// Redecorates a mapped level, patrols it, and publishes the frames that the server collected.
absl::Status RunUpkeepTrials(const TrialOptions& options);
// Rides the lift between two random levels.
absl::Status RunRideTrials(const TrialOptions& options);
// Rides with options.world.site.max_robot_count robots in one building at the same time. Requires a hotel scenario.
absl::Status RunSharedTrials(const TrialOptions& options);
// Injects a fault into a press or a ride, or, in a hotel scenario, always into a ride. Ignores options.server_address,
// and starts a server that it can kill.
absl::Status RunFaultTrials(const TrialOptions& options);

}  // namespace bellhop::sim
