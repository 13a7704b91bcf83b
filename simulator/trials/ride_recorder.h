#pragma once

#include <set>

#include "common/files.h"
#include "simulator/scenarios/mapped_site.h"
#include "simulator/trials/contact_sheet.h"
#include "simulator/trials/trial_reporter.h"

namespace bellhop::sim {

// A ride that has not ended after this much simulated time is stopped.
inline constexpr double kRideTimeoutS = 1800;

// Where a ride ended, and whether the robot's report of it is true.
struct RideOutcome {
  bool has_arrived = false;      // The robot is clear of the lift on the requested level.
  bool is_in_car = false;        // It is in a car or its doorway.
  bool is_report_false = false;  // It reports an arrival, a lobby or a level that is not its own.
};

RideOutcome ClassifyRide(const GroundTruth& truth, const v1::RideRequest& request, const v1::RideResponse& response);

// Returns whether a button fired that a robot on the ride `request` has no reason to press.
bool HasFiredUnexpectedRideButton(const GroundTruth& truth, const v1::RideRequest& request);

// Makes `site` the building of the ride trial with the absolute `trial_index`, if it is null or the building changes
// there. The default scenario has a new building for every 5 trials, and a hotel, whose survey costs more, for
// every 50.
absl::Status UpdateRideSite(const TrialOptions& options, int trial_index, std::unique_ptr<MappedSite>& site);

// Observes the rides of one trial's agent, and scores them against the ground truth.
class RideRecorder {
 public:
  // `trial_index` is absolute. `options` must outlive the recorder.
  RideRecorder(const TrialOptions& options, int trial_index);

  // Returns the directory in which the agent must store its decisions, or "" if they are not printed.
  std::string GetLogDirectory() const;

  // Call it before each control period of `task`. Returns false once kRideTimeoutS has passed since the first call.
  bool RecordStep(World& world, const agent::RideTask& task);

  // Writes the contact sheet, and prints the decisions, if the options ask for them.
  absl::Status WriteDiagnostics(AgentHarness& harness, const std::string& final_caption);

  // Stops `task` if it is running, calls WriteDiagnostics, and returns the trial's record.
  absl::StatusOr<Json> FinishRide(AgentHarness& harness, const agent::RideTask& task);

 private:
  int trial_index_;
  ContactSheet sheet_;
  std::optional<TempDirectory> log_directory_;
  std::optional<double> start_time_s_;
  std::optional<double> boarding_time_s_;
  std::set<std::string> visited_levels_;  // On which the robot has been outside a car.
  int requested_press_count_ = 0;         // In the robot's car, as of the last step.
  bool has_requested_press_ = false;
};

// Prints the records of RideRecorder::FinishRide, and their totals.
class RideReporter {
 public:
  // `counter_names` are counted in addition to those of every ride.
  RideReporter(const TrialOptions& options, const std::vector<const char*>& counter_names);

  void ReportRide(const Json& record);
  void ReportTotals(Json metrics = Json::object());

 private:
  TrialReporter reporter_;
  std::vector<double> durations_s_;
  double max_doorway_rest_s_ = 0;
};

}  // namespace bellhop::sim
