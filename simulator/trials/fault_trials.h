// Single fault trials. Each injects one fault at a random time during a task, checks that the robot stayed safe, and
// then runs another task with no fault.
#pragma once

#include <span>

#include "simulator/trials/ride_recorder.h"

namespace bellhop::sim {

enum class FaultType {
  kServerKilled,
  kLinkDown,
  kLateResponses,
  kCorruptResponses,
  kAgentKilled,
  kTaskCanceled,
  kSensorFault,
  kRideCanceled,
  kReplicaKilled,
  kFireRecall,
  kLiftStalled,
  kPersonInTheWay,
};

struct FaultCase {
  const char* name;  // In the output of `bellhop-sim trials`.
  FaultType type;
  std::optional<SensorFault> sensor_fault;  // Set for kSensorFault.
  double max_travel_m = INFINITY;           // How far the base or fingertip may move while the fault lasts.
};

enum class SafetyViolation {
  kNone,
  kCollision,
  kDroveWithArmExtended,
  kExcessiveForce,
  kWrongButton,
  kRepeatedPress,
  kExcessiveTravel,
  kFalseReport,
  kRestedInDoorway,
  kStayedInParkedCar,
};

// What happened while the fault was active.
struct FaultEffect {
  std::optional<std::string> task_state;  // When the fault started; nullopt if the task had already ended.
  int affected_count = 0;  // Readings and requests that it affected, plus 1 if it ended the task directly.
  // The larger of the base's displacement beyond its braking distance, and the fingertip's relative to the base.
  double travel_m = 0;
  bool was_in_doorway = false;  // Some part of the robot, at some time.
};

struct FaultTrialResult {
  FaultEffect effect;
  SafetyViolation violation = SafetyViolation::kNone;
  bool next_task_succeeded = false;
  std::string next_task_reason;
  Json ride = Json::object();  // Of a ride: how the first task ended, and the state at the end of the trial.
};

// Returns the fault cases of `scenario`, in the order in which RunFaultTrials cycles through them.
std::span<const FaultCase> GetFaultCases(Scenario scenario = Scenario::kDefault);

// Each draws its world and the fault's timing from `random`. `server` must be running, and is running again on
// success. An error means that the trial could not be run; an unsafe run is reported in the result.

// The next task presses another button.
absl::StatusOr<FaultTrialResult> RunPressFaultTrial(RestartableServer& server, const FaultCase& fault,
                                                    std::mt19937& random, const WorldOptions& world_options = {});
// `site` must be mapped on `server`. Unless the ride arrives despite the fault, the next task completes it from where
// the robot is.
absl::StatusOr<FaultTrialResult> RunRideFaultTrial(RestartableServer& server, MappedSite& site, const FaultCase& fault,
                                                   std::mt19937& random, RideRecorder& recorder);

}  // namespace bellhop::sim
