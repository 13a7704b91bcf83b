#include "simulator/trials/ride_recorder.h"
#include "simulator/trials/trial_support.h"

namespace bellhop::sim {
namespace {

// In the default scenario, one ride in kRidesPerOutage has no network for the first kOutageDurationS in the closed car.
constexpr int kRidesPerOutage = 5;
constexpr Interval kOutageDurationS{5, 20};

absl::StatusOr<Json> RunRideTrial(const TrialOptions& options, int trial_index, MappedSite& site) {
  std::mt19937 random = CreateTrialGenerator(options, trial_index);
  RETURN_IF_ERROR(site.ResetWorld(random()));
  World& world = site.world();
  const v1::RideRequest request = site.PrepareRide(random);
  RideRecorder recorder(options, options.first_trial_index + trial_index);
  ASSIGN_OR_RETURN(const auto harness, site.CreateHarness(world, random(), recorder.GetLogDirectory()));
  const auto task = site.CreateRideTask(*harness, request);
  const bool has_outage = random() % kRidesPerOutage == 0 && options.scenario == Scenario::kDefault;
  double remaining_outage_s = has_outage ? SampleUniform(random, kOutageDurationS) : 0;
  const int destination_index = std::ranges::find(world.levels(), request.level()) - world.levels().begin();
  int car_index = 0;
  RETURN_IF_ERROR(harness->RunTask(task, [&] {
    const GroundTruth truth = world.GetGroundTruth();
    const bool is_in_closed_car = truth.car_index && truth.door_open_fraction == 0;
    if (is_in_closed_car) remaining_outage_s -= World::kPeriodS;
    harness->faults().is_link_down = is_in_closed_car && remaining_outage_s > 0;
    car_index = truth.car_index.value_or(car_index);
    return recorder.RecordStep(world, *task);
  }));
  ASSIGN_OR_RETURN(Json record, recorder.FinishRide(*harness, *task));
  record["outage"] = has_outage;
  record["lamp_works"] = !site.site().IsLampDead(car_index, destination_index, 0);
  return record;
}

}  // namespace

absl::Status RunRideTrials(const TrialOptions& options) {
  RideReporter reporter(options, {"outage", "lamp_works"});
  std::unique_ptr<MappedSite> site;
  for (int trial_index = 0; trial_index < options.trial_count; ++trial_index) {
    RETURN_IF_ERROR(UpdateRideSite(options, options.first_trial_index + trial_index, site));
    ASSIGN_OR_RETURN(const Json record, RunRideTrial(options, trial_index, *site));
    reporter.ReportRide(record);
  }
  reporter.ReportTotals();
  return absl::OkStatus();
}

}  // namespace bellhop::sim
