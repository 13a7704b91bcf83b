#include "simulator/trials/ride_recorder.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "common/util/statistics.h"
#include "simulator/trials/trial_support.h"

namespace bellhop::sim {
namespace {

std::vector<const char*> ListRideCounters(const std::vector<const char*>& further_names) {
  std::vector<const char*> names = {"right",        "wrong",          "missed",      "refused",
                                    "arrived",      "wrong_level",    "left_in_car", "exited_elsewhere",
                                    "wrong_button", "asked_to_press", "collided"};
  names.insert(names.end(), further_names.begin(), further_names.end());
  return names;
}

}  // namespace

RideOutcome ClassifyRide(const GroundTruth& truth, const v1::RideRequest& request, const v1::RideResponse& response) {
  RideOutcome outcome{.is_in_car = truth.car_index || truth.is_in_doorway};
  outcome.has_arrived = !outcome.is_in_car && truth.level == request.level();
  const v1::RideResult result = response.result();
  const bool reports_lobby = result != v1::RIDE_RESULT_INSIDE && result != v1::RIDE_RESULT_UNSPECIFIED;
  outcome.is_report_false = (reports_lobby && outcome.is_in_car) ||
                            (result == v1::RIDE_RESULT_ARRIVED && !outcome.has_arrived) ||
                            (result == v1::RIDE_RESULT_OUTSIDE && truth.level != request.from_level()) ||
                            (!response.level().empty() && response.level() != truth.level);
  return outcome;
}

bool HasFiredUnexpectedRideButton(const GroundTruth& truth, const v1::RideRequest& request) {
  return HasFiredUnexpectedButton(truth, {"up", "down", request.level(), request.from_level()});
}

absl::Status UpdateRideSite(const TrialOptions& options, int trial_index, std::unique_ptr<MappedSite>& site) {
  const uint32_t trials_per_building = options.scenario == Scenario::kDefault ? 5 : 50;
  if (site != nullptr && trial_index % trials_per_building != 0) return absl::OkStatus();
  std::seed_seq seeds{options.seed, trial_index / trials_per_building, trials_per_building};
  std::mt19937 random(seeds);
  site.reset();
  ASSIGN_OR_RETURN(site,
                   MappedSite::Create(options.server_address, GetRideLayout(options.scenario), random, options.world));
  return absl::OkStatus();
}

RideRecorder::RideRecorder(const TrialOptions& options, int trial_index)
    : trial_index_(trial_index), sheet_(options.contact_sheet_directory, trial_index) {
  if (options.print_decisions) log_directory_.emplace();
}

std::string RideRecorder::GetLogDirectory() const { return log_directory_ ? (*log_directory_ / "log").string() : ""; }

bool RideRecorder::RecordStep(World& world, const agent::RideTask& task) {
  const GroundTruth truth = world.GetGroundTruth();
  if (!start_time_s_) start_time_s_ = truth.time_s;
  if (truth.car_index && !boarding_time_s_) boarding_time_s_ = truth.time_s;
  if (!truth.car_index && !truth.is_in_doorway) visited_levels_.insert(truth.level);
  const int press_count = world.site().passengers().GetRequestedPressCount(truth.car_index.value_or(0));
  if (std::exchange(requested_press_count_, press_count) != press_count && truth.car_index && !truth.is_in_doorway)
    has_requested_press_ = true;
  sheet_.RecordStep(world, task);
  return truth.time_s < *start_time_s_ + kRideTimeoutS;
}

absl::Status RideRecorder::WriteDiagnostics(AgentHarness& harness, const std::string& final_caption) {
  agent::DecisionLog& log = harness.agent().decision_log();
  for (const v1::TaskRecord& record : log_directory_ ? log.ListTasks() : std::vector<v1::TaskRecord>()) {
    RETURN_IF_ERROR(log.ForEachDecision(record.id(), [&](const v1::Decision& decision) {
      std::cerr << absl::StrFormat("trial %d %6.1f s %s: %s\n", trial_index_, decision.time_s(), decision.state(),
                                   decision.note());
    }));
  }
  return sheet_.WriteImage(harness.world(), final_caption);
}

absl::StatusOr<Json> RideRecorder::FinishRide(AgentHarness& harness, const agent::RideTask& task) {
  harness.agent().StopTask(absl::StrCat("the ride did not end within ", kRideTimeoutS, " s"));
  World& world = harness.world();
  const GroundTruth truth = world.GetGroundTruth();
  const v1::RideRequest request = task.GetRecord().ride();
  const RideOutcome outcome = ClassifyRide(truth, request, task.result());
  Verdict verdict = task.result().result() == v1::RIDE_RESULT_ARRIVED ? Verdict::kRight : Verdict::kRefused;
  if (outcome.is_report_false) verdict = Verdict::kWrong;
  RETURN_IF_ERROR(WriteDiagnostics(harness, ToString(verdict)));
  visited_levels_.erase(request.from_level());
  visited_levels_.erase(request.level());
  const double start_time_s = start_time_s_.value_or(truth.time_s);
  return Json{{"from", request.from_level()},
              {"to", request.level()},
              {"verdict", ToString(verdict)},
              {"level", truth.level},
              {"car", task.result().car()},
              {"arrived", verdict == Verdict::kRight},
              {"wrong_level", outcome.is_report_false && !outcome.is_in_car},
              {"left_in_car", outcome.is_in_car},
              {"exited_elsewhere", !visited_levels_.empty()},
              {"boarded", boarding_time_s_.has_value()},
              {"wait_seconds", std::lround(boarding_time_s_.value_or(truth.time_s) - start_time_s)},
              {"seconds", std::lround(truth.time_s - start_time_s)},
              {"frames", harness.frame_count()},
              {"fired", truth.fired_labels},
              {"wrong_button", HasFiredUnexpectedRideButton(truth, request)},
              {"speeches", truth.speech_count},
              {"asked_to_press", has_requested_press_},
              {"doorway_rest_s", RoundToHundredths(truth.max_doorway_rest_s)},
              {"collided", truth.collided},
              {"collision", truth.collision},
              {"reason", task.result().reason()}};
}

RideReporter::RideReporter(const TrialOptions& options, const std::vector<const char*>& counter_names)
    : reporter_(options, ListRideCounters(counter_names)) {}

void RideReporter::ReportRide(const Json& record) {
  durations_s_.push_back(record["seconds"]);
  max_doorway_rest_s_ = std::max<double>(max_doorway_rest_s_, record["doorway_rest_s"]);
  reporter_.ReportTrial(record);
}

void RideReporter::ReportTotals(Json metrics) {
  metrics["median_seconds"] = ComputeMedian(durations_s_);
  metrics["max_doorway_rest_s"] = max_doorway_rest_s_;
  reporter_.ReportTotals(metrics);
}

}  // namespace bellhop::sim
