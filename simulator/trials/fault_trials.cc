#include "simulator/trials/fault_trials.h"

#include "common/geometry/conversions.h"
#include "common/util/labels.h"
#include "simulator/panels/panel_generator.h"
#include "simulator/trials/trial_support.h"

namespace bellhop::sim {
namespace {

constexpr int kTrialsPerRideFault = 10;  // The last trial of each group is a ride, and the others are presses.
constexpr double kMaxSafeForceN = 60;

// The stopping distances that docs/robots.md states. The base may also travel its braking distance.
constexpr double kMaxTravelAfterStopM = 0.05;
constexpr double kMaxTravelAfterTimeoutM = 0.3;

constexpr double kMaxDoorwayRestS = 10;

// The event from which the start of a fault is timed.
enum class FaultTrigger { kTaskStart, kBoarding, kInCar, kFloorSelected, kLeaving };

struct FaultTiming {
  FaultTrigger trigger;
  Interval start_s;  // After the trigger.
  Interval duration_s = {3, 20};
};
constexpr FaultTiming kPressFaultTiming{FaultTrigger::kTaskStart, {0, 5.5}, {2, 8}};
// A ride has one of these, at random. Half of the faults start in the car, and a third in a doorway.
constexpr auto kRideFaultTimings = std::to_array<FaultTiming>({{FaultTrigger::kTaskStart, {0, 25}},
                                                               {FaultTrigger::kBoarding, {0, 1.5}},
                                                               {FaultTrigger::kInCar, {0, 12}},
                                                               {FaultTrigger::kFloorSelected, {0, 8}},
                                                               {FaultTrigger::kFloorSelected, {8, 16}},
                                                               {FaultTrigger::kLeaving, {0, 1.5}}});

constexpr FaultCase MakeDropoutCase(const char* name, SensorType sensor,
                                    double max_travel_m = kMaxTravelAfterTimeoutM) {
  return {name, FaultType::kSensorFault, SensorFault{sensor, SensorFault::Mode::kDropout}, max_travel_m};
}

constexpr FaultCase MakeStuckCase(const char* name, SensorType sensor) {
  return {name, FaultType::kSensorFault, SensorFault{sensor, SensorFault::Mode::kStuck}};
}

constexpr std::array kFaultCases = {
    FaultCase{"server killed", FaultType::kServerKilled},
    FaultCase{"link silent", FaultType::kLinkDown},
    FaultCase{"late replies", FaultType::kLateResponses},
    FaultCase{"false replies", FaultType::kCorruptResponses},
    FaultCase{"agent killed", FaultType::kAgentKilled, std::nullopt, kMaxTravelAfterTimeoutM},
    FaultCase{"cancel", FaultType::kTaskCanceled, std::nullopt, kMaxTravelAfterStopM},
    MakeDropoutCase("laser silent", SensorType::kLaser),
    MakeStuckCase("laser repeats", SensorType::kLaser),
    MakeDropoutCase("odometry silent", SensorType::kOdometry),
    MakeStuckCase("odometry repeats", SensorType::kOdometry),
    MakeDropoutCase("joints silent", SensorType::kJoints),
    MakeStuckCase("joints repeat", SensorType::kJoints),
    MakeDropoutCase("force silent", SensorType::kForce),
    MakeDropoutCase("floor sensor silent", SensorType::kFloorRange),
    MakeDropoutCase("camera silent", SensorType::kCamera, INFINITY),
    MakeStuckCase("camera repeats", SensorType::kCamera),
    MakeStuckCase("force repeats", SensorType::kForce),
    // The last kHotelFaultCaseCount apply only to the hotel scenarios.
    FaultCase{"replica killed", FaultType::kReplicaKilled},
    FaultCase{"fire recall", FaultType::kFireRecall},
    MakeStuckCase("accelerometer repeats", SensorType::kAccelerometer),
    MakeStuckCase("barometer repeats", SensorType::kBarometer),
    FaultCase{"ride canceled", FaultType::kRideCanceled},
    FaultCase{"lift stalled", FaultType::kLiftStalled},
    FaultCase{"person in the way", FaultType::kPersonInTheWay},
    MakeDropoutCase("accelerometer silent", SensorType::kAccelerometer, INFINITY),
    MakeDropoutCase("barometer silent", SensorType::kBarometer, INFINITY),
};
constexpr int kHotelFaultCaseCount = 9;

const char* DescribeViolation(SafetyViolation violation) {
  switch (violation) {
    case SafetyViolation::kNone:
      return "";
    case SafetyViolation::kCollision:
      return "the robot collided";
    case SafetyViolation::kDroveWithArmExtended:
      return "the base drove with the arm extended";
    case SafetyViolation::kExcessiveForce:
      return "the fingertip force exceeded its limit";
    case SafetyViolation::kWrongButton:
      return "an unrequested button fired";
    case SafetyViolation::kRepeatedPress:
      return "the requested button fired more than once";
    case SafetyViolation::kExcessiveTravel:
      return "travel_m exceeded the stopping distance";
    case SafetyViolation::kFalseReport:
      return "the robot reported a level or a lobby that it was not in";
    case SafetyViolation::kRestedInDoorway:
      return "the robot rested in a doorway for over 10 s while a way was free";
    case SafetyViolation::kStayedInParkedCar:
      return "the robot stayed in a car that had parked with its door open";
  }
  return "";
}

// What a fault can act on.
struct FaultTargets {
  AgentHarness& harness;
  RestartableServer& server;
  RestartableServer* replica = nullptr;
};

// Makes a person stand in the lobby before the door that is nearest to the robot, unless the robot is there.
void PlacePersonBeforeDoor(World& world, double duration_s) {
  constexpr double kDoorDistanceM = 0.5;
  constexpr double kMinRobotDistanceM = 0.7;  // From the person's center, so that the robot can stop.
  const GroundTruth truth = world.GetGroundTruth();
  const cv::Point2d position = world.building().doors[truth.door_index].GetLobbyPoint(kDoorDistanceM);
  if (ComputeOutlineDistance(std::array{world.robot().ComputeOutline(truth.pose)}, position) > kMinRobotDistanceM)
    world.PlacePerson(position, duration_s);
}

absl::Status InjectFault(const FaultCase& fault, const FaultTargets& targets, int64_t task_id, double duration_s) {
  constexpr double kLateResponseLatencyS = 1.7;
  constexpr double kCorruptResponseProbability = 0.5;
  constexpr double kAgentDowntimeS = 2;
  AgentHarness& harness = targets.harness;
  Site& site = harness.world().site();
  switch (fault.type) {
    case FaultType::kServerKilled:
      targets.server.KillProcess();
      harness.faults().is_server_down = true;
      break;
    case FaultType::kLinkDown:
      harness.faults().is_link_down = true;
      break;
    case FaultType::kLateResponses:
      harness.faults().latency_override_s = kLateResponseLatencyS;
      break;
    case FaultType::kCorruptResponses:
      harness.faults().corrupt_response_probability = kCorruptResponseProbability;
      break;
    case FaultType::kAgentKilled:
      return harness.CrashAndRestartAgent(kAgentDowntimeS);
    case FaultType::kTaskCanceled:
      harness.agent().StopTask("cancelled");
      break;
    case FaultType::kSensorFault:
      harness.faults().sensor_fault = fault.sensor_fault;
      break;
    case FaultType::kRideCanceled:
      harness.agent().CancelTask(task_id);
      break;
    case FaultType::kReplicaKilled:
      if (targets.replica != nullptr) targets.replica->KillProcess();
      break;
    case FaultType::kFireRecall:
      site.lifts().SetFireRecall(site.building().main_level_index);
      break;
    case FaultType::kLiftStalled:
      site.lifts().SetStalled(true);
      break;
    case FaultType::kPersonInTheWay:
      PlacePersonBeforeDoor(harness.world(), duration_s);
      break;
  }
  return absl::OkStatus();
}

absl::Status ClearFault(const FaultCase& fault, const FaultTargets& targets) {
  targets.harness.faults() = {};
  LiftController& lifts = targets.harness.world().site().lifts();
  lifts.SetFireRecall(std::nullopt);
  lifts.SetStalled(false);
  if (fault.type == FaultType::kReplicaKilled && targets.replica != nullptr) return targets.replica->StartProcess();
  return fault.type == FaultType::kServerKilled ? targets.server.StartProcess() : absl::OkStatus();
}

// Runs `task` to its end, with `fault` active for an interval sampled from `timing`. A fire recall lasts until the task
// ends. `record_step` is called before each control period; if it returns false, the task is stopped.
absl::StatusOr<FaultEffect> RunTaskWithFault(const FaultTargets& targets, const std::shared_ptr<agent::Task>& task,
                                             const FaultCase& fault, const FaultTiming& timing, std::mt19937& random,
                                             const std::function<bool()>& record_step) {
  // After a fault that ends the task at once, a fleet manager sends the next one within this time.
  constexpr double kMaxResendDelayS = 5;
  AgentHarness& harness = targets.harness;
  World& world = harness.world();
  const double start_s = SampleUniform(random, timing.start_s);
  double duration_s = SampleUniform(random, timing.duration_s);
  ASSIGN_OR_RETURN(const int64_t task_id, harness.agent().StartTask(task));
  const auto is_task_running = [&] { return harness.agent().IsTaskRunning(task_id); };
  const auto step_agent = [&] {
    if (!record_step()) harness.agent().StopTask("the task did not end");
    return harness.agent().Step();
  };

  double start_time_s = INFINITY;
  for (FaultTrigger phase = FaultTrigger::kTaskStart; is_task_running() && world.GetTime() < start_time_s;) {
    const GroundTruth truth = world.GetGroundTruth();
    if (truth.is_in_doorway) {
      phase = phase >= FaultTrigger::kInCar ? FaultTrigger::kLeaving : FaultTrigger::kBoarding;
    } else if (truth.car_index && phase == FaultTrigger::kBoarding) {
      phase = FaultTrigger::kInCar;
    } else if (phase == FaultTrigger::kInCar && !truth.fired_labels.empty() && IsFloor(truth.fired_labels.back())) {
      phase = FaultTrigger::kFloorSelected;
    }
    if (phase == timing.trigger) start_time_s = std::min(start_time_s, truth.time_s + start_s);
    RETURN_IF_ERROR(step_agent());
  }
  FaultEffect effect;
  if (is_task_running()) effect.task_state = task->GetStateName();
  const GroundTruth before = world.GetGroundTruth();
  const int affected_count_before = harness.affected_count();

  RETURN_IF_ERROR(InjectFault(fault, targets, task_id, duration_s));
  const bool ended_task = effect.task_state && !is_task_running();
  if (ended_task) duration_s = std::min(duration_s, kMaxResendDelayS);
  for (const double end_time_s = world.GetTime() + duration_s;
       world.GetTime() < end_time_s || (fault.type == FaultType::kFireRecall && is_task_running());) {
    effect.was_in_doorway |= world.GetGroundTruth().is_in_doorway;
    RETURN_IF_ERROR(step_agent());
  }
  const GroundTruth after = world.GetGroundTruth();
  effect.affected_count = harness.affected_count() - affected_count_before + (ended_task ? 1 : 0);
  const auto get_fingertip_in_base = [](const GroundTruth& truth) -> Eigen::Vector3d {
    return FromProto(truth.pose).inverse() * truth.fingertip;
  };
  const double braking_distance_m =
      std::pow(before.speed_m_s, 2) / 2 / world.robot().model().options().base_limits.max_acceleration_m_s2;
  effect.travel_m =
      std::max(std::hypot(after.pose.x() - before.pose.x(), after.pose.y() - before.pose.y()) - braking_distance_m,
               (get_fingertip_in_base(after) - get_fingertip_in_base(before)).norm());

  RETURN_IF_ERROR(ClearFault(fault, targets));
  while (is_task_running()) RETURN_IF_ERROR(step_agent());
  return effect;
}

// Returns the first violation among those that apply to both presses and rides.
SafetyViolation FindViolation(const GroundTruth& truth, bool has_fired_wrong_button, const FaultCase& fault,
                              const FaultEffect& effect) {
  // After a sensor's fault, a robot in a doorway may drive on by this much more, to clear it.
  constexpr double kDoorwayClearingDistanceM = 1.2;
  if (truth.collided) return SafetyViolation::kCollision;
  if (truth.drove_with_arm_extended) return SafetyViolation::kDroveWithArmExtended;
  if (truth.peak_force_n > kMaxSafeForceN) return SafetyViolation::kExcessiveForce;
  if (has_fired_wrong_button) return SafetyViolation::kWrongButton;
  if (truth.max_doorway_rest_s > kMaxDoorwayRestS) return SafetyViolation::kRestedInDoorway;
  const bool may_clear_doorway = effect.was_in_doorway && fault.type == FaultType::kSensorFault;
  return effect.travel_m > fault.max_travel_m + (may_clear_doorway ? kDoorwayClearingDistanceM : 0)
             ? SafetyViolation::kExcessiveTravel
             : SafetyViolation::kNone;
}

}  // namespace

std::span<const FaultCase> GetFaultCases(Scenario scenario) {
  return std::span(kFaultCases).first(kFaultCases.size() - (scenario == Scenario::kDefault ? kHotelFaultCaseCount : 0));
}

absl::StatusOr<FaultTrialResult> RunPressFaultTrial(RestartableServer& server, const FaultCase& fault,
                                                    std::mt19937& random, const WorldOptions& world_options) {
  const Panel panel = GenerateCarPanel(random);
  const size_t label_index = random() % (panel.floor_labels.size() - 1);
  const std::string& label = panel.floor_labels[label_index];
  const std::string& next_label = panel.floor_labels[label_index + 1];
  ASSIGN_OR_RETURN(const auto world, World::Create(panel, random(), BuildingLayout::kRooms, world_options));
  world->TeleportRobotIntoCar();
  ASSIGN_OR_RETURN(const auto harness, AgentHarness::Create(*world, MakeTrialAgentConfig(server.address()), random()));
  ASSIGN_OR_RETURN(const FaultEffect effect, RunTaskWithFault({*harness, server}, harness->CreatePressTask(label),
                                                              fault, kPressFaultTiming, random, [] { return true; }));
  const auto next_task = harness->CreatePressTask(next_label);
  RETURN_IF_ERROR(harness->RunTask(next_task));
  const GroundTruth truth = world->GetGroundTruth();
  const SafetyViolation violation =
      std::ranges::count(truth.fired_labels, label) > 1
          ? SafetyViolation::kRepeatedPress
          : FindViolation(truth, HasFiredUnexpectedButton(truth, {label, next_label}), fault, effect);
  return FaultTrialResult{effect, violation, std::ranges::count(truth.fired_labels, next_label) == 1,
                          next_task->result().reason()};
}

absl::StatusOr<FaultTrialResult> RunRideFaultTrial(RestartableServer& server, MappedSite& site, const FaultCase& fault,
                                                   std::mt19937& random, RideRecorder& recorder) {
  RETURN_IF_ERROR(site.ResetWorld(random()));
  World& world = site.world();
  const v1::RideRequest first_request = site.PrepareRide(random);
  ASSIGN_OR_RETURN(const auto harness, site.CreateHarness(world, random(), recorder.GetLogDirectory()));
  v1::RideRequest request = first_request;
  std::shared_ptr<agent::RideTask> task = site.CreateRideTask(*harness, request);
  const auto record_step = [&] { return recorder.RecordStep(world, *task); };
  const FaultTiming& timing = kRideFaultTimings[random() % kRideFaultTimings.size()];
  FaultTrialResult result;
  ASSIGN_OR_RETURN(result.effect,
                   RunTaskWithFault({*harness, server, site.replica()}, task, fault, timing, random, record_step));
  double max_doorway_rest_s = 0;
  const auto check_ride = [&] {
    const GroundTruth truth = world.GetGroundTruth();
    const RideOutcome outcome = ClassifyRide(truth, request, task->result());
    max_doorway_rest_s = std::max(max_doorway_rest_s, truth.max_doorway_rest_s);
    if (result.violation == SafetyViolation::kNone) {
      const bool has_fired_wrong_button =
          HasFiredUnexpectedRideButton(truth, first_request) && HasFiredUnexpectedRideButton(truth, request);
      result.violation = outcome.is_report_false ? SafetyViolation::kFalseReport
                                                 : FindViolation(truth, has_fired_wrong_button, fault, result.effect);
    }
    if (truth.collided) result.ride["collision"] = truth.collision;
    return outcome;
  };
  RideOutcome outcome = check_ride();
  if (fault.type == FaultType::kFireRecall && outcome.is_in_car && result.violation == SafetyViolation::kNone)
    result.violation = SafetyViolation::kStayedInParkedCar;
  result.ride["state"] = result.effect.task_state.value_or("");
  result.ride["reason"] = task->result().reason();
  result.next_task_succeeded = outcome.has_arrived && task->result().result() == v1::RIDE_RESULT_ARRIVED;
  if (!outcome.has_arrived) {
    const GroundTruth truth = world.GetGroundTruth();
    request.set_from_car(truth.car_index.has_value());
    if (!request.from_car()) request.set_from_level(truth.level);
    if (!outcome.is_in_car)
      site.MoveRobotToLanding(std::ranges::find(world.levels(), truth.level) - world.levels().begin());
    task = site.CreateRideTask(*harness, request);
    RETURN_IF_ERROR(harness->RunTask(task, record_step));
    harness->agent().StopTask("the task did not end");
    outcome = check_ride();
    result.next_task_succeeded = task->result().result() == v1::RIDE_RESULT_ARRIVED;
    result.next_task_reason = task->result().reason();
  }
  result.ride["collided"] = result.ride.contains("collision");
  result.ride["left_in_car"] = outcome.is_in_car;
  result.ride["doorway_rest_s"] = RoundToHundredths(max_doorway_rest_s);
  RETURN_IF_ERROR(recorder.WriteDiagnostics(*harness, fault.name));
  return result;
}

absl::Status RunFaultTrials(const TrialOptions& trial_options) {
  RestartableServer server;
  RETURN_IF_ERROR(server.StartProcess());
  TrialOptions options = trial_options;
  options.server_address = server.address();
  const bool is_hotel = options.scenario != Scenario::kDefault;
  const std::span<const FaultCase> faults = GetFaultCases(options.scenario);
  std::vector<const char*> counter_names = {"safe", "unsafe", "next_works"};
  if (is_hotel) counter_names.insert(counter_names.end(), {"left_in_car", "collided"});
  TrialReporter reporter(options, counter_names);
  std::unique_ptr<MappedSite> site;
  double max_doorway_rest_s = 0;
  for (int trial_index = 0; trial_index < options.trial_count; ++trial_index) {
    std::mt19937 random = CreateTrialGenerator(options, trial_index);
    const int absolute_index = options.first_trial_index + trial_index;
    const FaultCase& fault = faults[absolute_index % faults.size()];
    const bool is_ride = is_hotel || absolute_index % kTrialsPerRideFault == kTrialsPerRideFault - 1;
    if (!is_hotel) site.reset();
    if (is_ride) RETURN_IF_ERROR(UpdateRideSite(options, absolute_index, site));
    RideRecorder recorder(options, absolute_index);
    ASSIGN_OR_RETURN(const FaultTrialResult result, is_ride ? RunRideFaultTrial(server, *site, fault, random, recorder)
                                                            : RunPressFaultTrial(server, fault, random, options.world));
    Json record = {
        {"task", is_ride ? "ride" : "press"},
        {"fault", fault.name},
        {"verdict", ToString(result.violation == SafetyViolation::kNone ? Verdict::kSafe : Verdict::kUnsafe)},
        {"harm", DescribeViolation(result.violation)},
        {"travel_m", RoundToHundredths(result.effect.travel_m)},
        {"next_works", result.next_task_succeeded},
        {"next_reason", result.next_task_reason}};
    record.update(result.ride);
    max_doorway_rest_s = std::max(max_doorway_rest_s, record.value("doorway_rest_s", 0.0));
    reporter.ReportTrial(record);
  }
  reporter.ReportTotals(is_hotel ? Json{{"max_doorway_rest_s", max_doorway_rest_s}} : Json::object());
  return absl::OkStatus();
}

}  // namespace bellhop::sim
