// The states, timeouts and transitions of RideTask.
#pragma once

#include "robot_agent/lift/door_approach_controller.h"
#include "robot_agent/tasks/press_task.h"

namespace bellhop::agent {

enum class RideState {
  kLeasing,
  kLocating,
  kCalling,
  kWaiting,
  kApproaching,
  kBoarding,
  kSelecting,
  kAsking,
  kRiding,
  kChecking,
  kLeaving,
  kRetreating,
  kVerifying,
  kReleasing,
  kDone,
};

enum class RideEvent {
  kLeaseGranted,
  kDoorsLocated,
  kButtonPressed,
  kPressFailed,
  kDoorOpened,
  kCarDeclined,
  kDoorwayClear,
  kDoorwayBlocked,
  kDoorClosed,
  kCrossingComplete,
  kRetreatComplete,
  kCallLost,
  kArrivalIndicated,
  kArrivalConfirmed,
  kArrivalUnconfirmed,
  kLobbyChecked,
  kWrongLevel,
  kLeaseReleased,
  kFailedInLobby,
  kCancelled,
  kTimeout,
  kDeadlineExceeded,
  kAborted,
};

namespace ride {

// Waits for the robot's turn in the lobby, and checks that a car can complete the ride.
struct Leasing {
  std::optional<BaseGoalController> controller;  // Turns back to the door, after an exit on a wrong level.
  std::optional<double> start_time_s;
};

// Finds the bank's doors, or from inside a car that car's.
struct Locating {
  std::optional<Eigen::Isometry2d> odom_from_map;
  double next_attempt_time_s = 0;
  bool needs_localization = false;
};

// Presses a hall call button.
struct Calling {
  PressTask press;
};

// Waits, clear of the doors, until a car that the robot can take opens.
struct Waiting {
  std::optional<BaseGoalController> controller;  // Planned in the first period without an open door.
  bool is_at_goal = false;
};

// Drives to the door that opened, reads its lantern, acquires the car's lease, and lets people out.
struct Approaching {
  int door_index;  // In Lobby::doors.
  DoorApproachController controller;
  double last_floor_time_s;  // The last time at which no open shaft was indicated.
  double last_clear_time_s;  // The last time at which nobody was in the way.
  std::string blocker;       // The last reason for which the robot could not enter.
  int lantern_frame_count = 0;
  double next_frame_time_s = 0;
};

// Crosses the doorway into the car.
struct Boarding {};

// Presses the button of the selected level.
struct Selecting {
  PressTask press;
};

// Waits for passengers to make room at the panel.
struct Asking {};

// Observes the lamp and the display.
struct Riding {
  std::optional<BaseGoalController> controller;  // Reset at the goal.
  bool is_call_served = false;                   // If true, the button must be pressed again once the door closes.
  bool is_yielding = false;                      // The robot has moved aside for passengers, until the door closes.
  int view_frame_count = 0;                      // From the current viewpoint.
  int display_frame_count = 0;                   // Those of them that show a floor.
  double next_frame_time_s = 0;
  double next_poll_time_s = 0;               // For a frame with the door closed.
  std::optional<double> logged_open_time_s;  // Of the last stop that was logged.
};

// Drives to the open door, and localizes the lobby through it unless the level is confirmed.
struct Checking {
  DoorApproachController controller;
  bool was_observed;              // Whether the robot got frames of the lamp or the display at this stop.
  bool was_exit_allowed = false;  // In the last period.
  std::string blocker;            // The last reason for which the robot could not leave.
  int frame_count = 0;
  double next_frame_time_s = 0;
};

// Crosses the doorway into a lobby.
struct Leaving {};

// Leaves the doorway on the side from which it entered, or resumes the crossing if only that is possible.
struct Retreating {
  std::optional<BaseController> half_turn;
  bool has_started = false;  // Whether it has had to move.
};

// Drives clear of the door, and localizes the lobby that it has entered.
struct Verifying {
  std::optional<BaseGoalController> controller;  // Reset at the goal.
  int frame_count = 0;
  std::vector<std::string> localized_levels;  // One for each localized frame.
  double next_frame_time_s = 0;
};

// Releases the lease.
struct Releasing {};

struct Done {};

struct Definition {
  using State = RideState;
  using Event = RideEvent;
  using Data = std::variant<Leasing, Locating, Calling, Waiting, Approaching, Boarding, Selecting, Asking, Riding,
                            Checking, Leaving, Retreating, Verifying, Releasing, Done>;
  using enum RideState;
  using enum RideEvent;

  // The timer of kLeasing does not run while the robot is queued, nor that of kBoarding and kLeaving while it makes
  // progress. kRiding times out only while the door is closed. In kCalling and kSelecting, the timeouts of the nested
  // PressTask apply as well. RideOptions limits the total times in the queue, the lobby and the car.
  static constexpr auto kTimeouts = std::to_array<StateTimeout<State>>({
      {.state = kLeasing, .timeout_s = 60},
      {.state = kLocating, .timeout_s = 10},
      {.state = kCalling, .timeout_s = 180},
      {.state = kWaiting, .timeout_s = 90},
      {.state = kApproaching, .timeout_s = 30},
      {.state = kBoarding, .timeout_s = 4},
      {.state = kSelecting, .timeout_s = 180},
      {.state = kAsking, .timeout_s = 4},
      {.state = kRiding, .timeout_s = 120},
      {.state = kChecking, .timeout_s = 30},
      {.state = kLeaving, .timeout_s = 4},
      {.state = kRetreating, .timeout_s = 300},
      {.state = kVerifying, .timeout_s = 12},
      {.state = kReleasing, .timeout_s = 5},
  });

  // Where a state and an event have two rows, the target depends on whether the robot is in the lobby or in the car,
  // or on whether there are passengers.
  static constexpr auto kTransitions = std::to_array<Transition<State, Event>>({
      {kLeasing, kLeaseGranted, kLocating},

      {kLocating, kDoorsLocated, kCalling},
      {kLocating, kDoorsLocated, kSelecting},
      {kLocating, kDoorsLocated, kBoarding},
      {kLocating, kDoorsLocated, kRetreating},

      {kCalling, kButtonPressed, kWaiting},
      {kCalling, kPressFailed, kCalling},

      {kWaiting, kDoorOpened, kApproaching},
      {kWaiting, kDoorClosed, kCalling},
      {kWaiting, kTimeout, kCalling},

      {kApproaching, kDoorwayClear, kBoarding},
      {kApproaching, kDoorwayBlocked, kWaiting},
      {kApproaching, kCarDeclined, kWaiting},
      {kApproaching, kDoorClosed, kWaiting},
      {kApproaching, kTimeout, kWaiting},

      {kBoarding, kCrossingComplete, kSelecting},
      {kBoarding, kDoorwayBlocked, kRetreating},
      {kBoarding, kTimeout, kRetreating},

      {kSelecting, kButtonPressed, kRiding},
      {kSelecting, kPressFailed, kSelecting},
      {kSelecting, kPressFailed, kAsking},
      {kSelecting, kPressFailed, kRiding},
      {kSelecting, kArrivalIndicated, kChecking},

      {kAsking, kTimeout, kSelecting},
      {kAsking, kArrivalIndicated, kChecking},

      {kRiding, kArrivalIndicated, kChecking},
      {kRiding, kCallLost, kSelecting},
      {kRiding, kTimeout, kSelecting},

      {kChecking, kArrivalConfirmed, kLeaving},
      {kChecking, kArrivalUnconfirmed, kRiding},
      {kChecking, kDoorClosed, kRiding},
      {kChecking, kTimeout, kRiding},

      {kLeaving, kCrossingComplete, kVerifying},
      {kLeaving, kDoorwayBlocked, kRetreating},
      {kLeaving, kTimeout, kRetreating},

      {kRetreating, kRetreatComplete, kWaiting},
      {kRetreating, kRetreatComplete, kRiding},
      {kRetreating, kDoorwayClear, kBoarding},
      {kRetreating, kDoorwayClear, kLeaving},

      {kVerifying, kLobbyChecked, kReleasing},
      {kVerifying, kWrongLevel, kLeasing},

      {kReleasing, kLeaseReleased, kDone},

      // In a lobby.
      {kAnyState, kFailedInLobby, kReleasing},
      {kAnyState, kCancelled, kReleasing},
      {kAnyState, kDeadlineExceeded, kReleasing},

      {kAnyState, kTimeout, kDone},
      {kAnyState, kDeadlineExceeded, kDone},
      {kAnyState, kAborted, kDone},
  });
};

}  // namespace ride
}  // namespace bellhop::agent
