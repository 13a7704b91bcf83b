#pragma once

#include <string_view>

#include "bellhop/v1/agent.pb.h"
#include "robot_agent/state/robot_state.h"

namespace bellhop::agent {

// The result reason of a task that times out while it waits for an observation.
inline constexpr const char* kNoObservationReason = "the server does not respond, or the camera provides no images";

// What a task requests for the next control period.
struct TaskOutput {
  Commands commands;
  // `localize`, `parse_panel` or neither. Sent with a new image, unless a frame request is in flight.
  v1::StreamFramesRequest frame_request;
  std::optional<v1::UpdateLeaseRequest> lease_request;  // None may follow it before its RobotState::lease_response.
  bool is_stroking = false;                             // Whether fingertip contact is expected.
  // Whether the base leaves a doorway whose floor is verified, with the arm stowed. It then drives although the joint
  // states, the force or the floor sensor are faulty, provided that the laser and the odometry are not.
  bool is_clearing_doorway = false;
  std::string log_message;  // For the decision log.
  bool is_done = false;
};

// A transition that a task's state machine made, with its enum values in snake_case.
struct TransitionRecord {
  std::string source;
  std::string event;
  std::string target;
};

// A state machine that is stepped once per control period. It accesses neither a clock nor the hardware.
class Task {
 public:
  virtual ~Task() = default;

  // Adds the obstacles that the task infers to `state`, for its own planning and for the safety filter. Call before
  // Step.
  virtual void AddInferredObstacles(RobotState& /*state*/) {}

  // Must not be called after Abort, or after it has returned is_done.
  virtual TaskOutput Step(const RobotState& state) = 0;

  // Ends the task immediately, with `reason` in its result.
  virtual void Abort(const std::string& reason) = 0;

  // Asks the task to end as soon as that leaves the robot in a safe position, with `reason` in its result. Returns
  // false if the task has no such procedure, and should be aborted.
  virtual bool RequestCancel(const std::string& /*reason*/) { return false; }

  // Returns the request and the current result.
  virtual v1::TaskRecord GetRecord() const = 0;

  // Returns the transitions since the last call, oldest first.
  virtual std::vector<TransitionRecord> TakeTransitions() = 0;

  // Returns false if the task only observes.
  virtual bool RequiresMotion() const = 0;

  // The values of WatchStatusResponse's `task` and `state`.
  virtual std::string_view name() const = 0;
  virtual std::string GetStateName() const = 0;

  // Returns nullopt unless the task is a ride. RideStatus.task_id is not set.
  virtual std::optional<v1::RideStatus> GetRideStatus() const { return std::nullopt; }
  // After the task has ended: returns the request that releases its lease, if the server has yet to acknowledge one.
  virtual std::optional<v1::UpdateLeaseRequest> GetPendingRelease() const { return std::nullopt; }
};

}  // namespace bellhop::agent
