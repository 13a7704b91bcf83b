#pragma once

#include "robot_agent/lift/lease_keeper.h"
#include "robot_agent/lift/lobby.h"
#include "robot_agent/lift/people.h"
#include "robot_agent/tasks/ride_states.h"
#include "robot_agent/tasks/ride_trip.h"

namespace bellhop::agent {

// Rides one car of a bank of lifts from a lobby to the lobby of another level. ride_states.h has the transition table.
// ride_in_lobby.cc implements the states before boarding, ride_in_car.cc those inside, and ride_in_doorway.cc the
// crossings and the check of the lobby after the exit.
class RideTask : public Task {
 public:
  // `model` must outlive the task.
  RideTask(const RobotModel& model, const LeaseHolder& holder, v1::RideRequest request,
           const RideOptions& options = {});

  void AddInferredObstacles(RobotState& state) override;
  TaskOutput Step(const RobotState& state) override;
  void Abort(const std::string& reason) override { EndImmediately(RideEvent::kAborted, reason); }
  bool RequestCancel(const std::string& reason) override;
  v1::TaskRecord GetRecord() const override;
  std::vector<TransitionRecord> TakeTransitions() override { return machine_.TakeTransitions(); }
  bool RequiresMotion() const override { return true; }
  std::string_view name() const override { return "ride"; }
  std::string GetStateName() const override { return GetEnumName(state()); }
  std::optional<v1::RideStatus> GetRideStatus() const override;
  std::optional<v1::UpdateLeaseRequest> GetPendingRelease() const override;

  RideState state() const { return machine_.state(); }
  const v1::RideResponse& result() const { return result_; }

 private:
  // Each Start method makes one transition, and logs `message` or `reason`.

  // ride_task.cc
  void StepState(ride::Releasing& releasing, const RobotState& state, TaskOutput& output);
  void StepState(ride::Done& /*done*/, const RobotState& /*state*/, TaskOutput& /*output*/) {}
  void UpdatePerception(const RobotState& state);
  void CheckDeadlines(const RobotState& state);
  void AskToPass(const RobotState& state, TaskOutput& output);
  bool IsInLobby() const;
  v1::RidePhase GetPhase() const;
  v1::RideStatus GetReportedStatus() const;
  bool StepToGoal(std::optional<BaseGoalController>& controller, const RobotState& state, TaskOutput& output) const;
  bool StepPress(PressTask& press, const RobotState& state, TaskOutput& output);
  void SetReason(std::string reason);
  void StartReleasing(RideEvent event, v1::RideResult result, std::string reason);
  void FailInLobby(RideEvent event, std::string reason);
  void EndImmediately(RideEvent event, const std::string& reason);
  template <typename TargetData>
  void EnterState(RideEvent event, TargetData target_data, std::string message) {
    log_message_ = reason_ = std::move(message);
    machine_.FireEvent(event, std::move(target_data));
  }

  // ride_in_lobby.cc
  void StepState(ride::Leasing& leasing, const RobotState& state, TaskOutput& output);
  void StepState(ride::Locating& locating, const RobotState& state, TaskOutput& output);
  void StepState(ride::Calling& calling, const RobotState& state, TaskOutput& output);
  void StepState(ride::Waiting& waiting, const RobotState& state, TaskOutput& output);
  void StepState(ride::Approaching& approaching, const RobotState& state, TaskOutput& output);
  absl::Status CheckCar(const v1::Car& car, const RobotState& state) const;
  absl::Status CheckDoor(const Lobby::Door& door, const RobotState& state) const;
  absl::Status CheckAnyCar(const RobotState& state) const;
  std::vector<int> ListUsableDoors(const RobotState& state) const;
  std::optional<int> ChooseOpenDoor(const RobotState& state);
  bool IsLanternOpposite(ride::Approaching& approaching, const RobotState& state, TaskOutput& output);
  void StartCalling(RideEvent event, const RobotState& state, std::string message);
  void StartWaiting(RideEvent event, std::string message);

  // ride_in_car.cc
  void StepState(ride::Selecting& selecting, const RobotState& state, TaskOutput& output);
  void StepState(ride::Asking& asking, const RobotState& state, TaskOutput& output);
  void StepState(ride::Riding& riding, const RobotState& state, TaskOutput& output);
  void StepState(ride::Checking& checking, const RobotState& state, TaskOutput& output);
  void ResumeInCar(const RobotState& state);
  void HandleSelectionFailure(const RobotState& state);
  void UpdateViewpoint(ride::Riding& riding, const RobotState& state);
  bool NeedsPanelFrame(const ride::Riding& riding) const;
  bool IsStopWorthChecking(const RobotState& state) const;
  bool IsLobbyInView(const RobotState& state) const;
  BaseGoal PlanViewpoint(const RobotState& state) const;
  void StartSelecting(RideEvent event, const RobotState& state, std::string message);
  void StartRiding(RideEvent event, bool is_call_served, const RobotState& state, std::string message);
  void StartChecking();

  // ride_in_doorway.cc
  void StepState(ride::Boarding& boarding, const RobotState& state, TaskOutput& output);
  void StepState(ride::Leaving& leaving, const RobotState& state, TaskOutput& output);
  void StepState(ride::Retreating& retreating, const RobotState& state, TaskOutput& output);
  void StepState(ride::Verifying& verifying, const RobotState& state, TaskOutput& output);
  bool StepCrossing(const DoorTracker& door, Side destination, const RobotState& state, TaskOutput& output);
  void FinishTrip(const std::vector<std::string>& localized_levels, const RobotState& state);

  const RobotModel& model_;
  std::string map_;
  v1::RideRequest request_;
  RideOptions options_;
  v1::RideResponse result_;
  StateMachine<ride::Definition> machine_;
  LeaseKeeper lease_;
  DoorCrossingController crossing_;
  Speaker speaker_;

  // What the robot knows of the lobby in which it calls a car. It is reset for a repeated ride.
  struct HallCall {
    std::optional<double> start_time_s;  // Of the lease's grant.
    std::optional<Lobby> lobby;
    v1::TravelDirection direction = v1::TRAVEL_DIRECTION_UNSPECIFIED;  // Of the button to press.
    int call_count = 0;
    int press_failure_count = 0;
    int wrong_direction_count = 0;
    // The door that last answered the call. Once it closes, the call must be made again.
    std::optional<int> answering_door_index;
  };

  // Data that outlives a state.
  v1::Lift bank_;      // Has no cars until it is known.
  std::string level_;  // Of the lobby that the robot is in, or was in last. Empty if unknown.
  HallCall hall_;
  std::optional<ride::Trip> trip_;
  bool is_in_car_;
  int car_press_failure_count_ = 0;
  std::optional<double> checked_open_time_s_;  // Of the last stop at which the robot entered kChecking.
  int repeat_ride_count_ = 0;
  std::optional<std::string> cancel_reason_;
  std::vector<Eigen::Vector2d> legs_;  // In the latest scan.
  double scan_time_s_ = -INFINITY;
  double last_unblocked_time_s_ = 0;
  std::string reason_;          // What the robot does or waits for.
  std::string failure_reason_;  // Reported if a retry limit or a deadline is reached.
  std::string log_message_;     // For this period's TaskOutput.
};

// Returns a request to press the button `label`, with the confirmed panels of `car_name`, which may be empty.
v1::PressRequest MakePressRequest(const std::string& label, const std::string& car_name);

}  // namespace bellhop::agent
