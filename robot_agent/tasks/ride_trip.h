#pragma once

#include <deque>

#include "robot_agent/lift/car_doors.h"
#include "robot_agent/lift/ride_plan.h"
#include "robot_agent/tasks/ride_options.h"

namespace bellhop::agent::ride {

// Where the robot may leave the car. During a trip, it only becomes more permissive.
enum class ExitPolicy { kDestination, kIdentifiedLevel, kAnyLevel };

// What the camera faces in the car, in the order in which the robot searches for the display.
enum class CarView { kPanel, kAboveDoor, kAbovePanel };

// What the robot knows during one stay in one car, from the start of boarding.
class Trip {
 public:
  // `origin` is the level on which the robot boards, or "" if it is already inside. `bank` must serve `destination`.
  Trip(const v1::Lift& bank, v1::Car car, DoorTracker entrance, std::string origin, std::string destination,
       double time_s, const RideOptions& options);

  // Updates the doors, the floor estimate and the timers. `legs` are from FindLegs. Call once per control period.
  void Update(const DoorCrossingController& crossing, const RobotState& state, std::span<const Eigen::Vector2d> legs);
  // Keeps the current stop open for the estimator, because the robot leaves the car.
  void BeginExit(std::string level);
  // Undoes BeginExit.
  void CancelExit() { exit_open_time_s_.reset(); }

  // Adds a ParsePanel response.
  void AddPanelObservation(const Observation& observation);
  // Records that the selected level's button, at `button`, was pressed or is lit.
  void RegisterCall(const PressTarget& button, double time_s);

  // Describes the evidence at this stop, for users.
  std::string DescribeEvidence() const;
  // Returns the level, "" if it is unknown, if the robot may leave through a door that is open. Otherwise nullopt.
  std::optional<std::string> FindExitLevel() const;
  // Makes the exit policy at least as permissive as `policy`. The first `reason` is kept.
  void RelaxExitPolicy(ExitPolicy policy, const std::string& reason);
  // Gives up the selected level, and selects the next fallback level. Returns false if none is left.
  bool AbandonLevel(const std::string& reason);
  // Counts a stop, probably at the selected level, that could not be confirmed. After too many, abandons the level.
  // `was_observed` is whether the robot got frames from its viewpoint there.
  void AddUnconfirmedStop(bool was_observed);

  // Returns whether legs were recently detected in the car. Those near a wall are not detected from every position.
  bool MayHavePassengers(double time_s) const;
  // Returns whether the car has been at rest with its doors closed for so long that it has no call.
  bool IsCarIdle(double time_s) const;
  double GetClosedDuration(double time_s) const { return doors_.GetOpenTime() ? 0 : time_s - last_open_time_s_; }

  // Returns whether the stored height of the display is above that of any door.
  bool IsDisplayAboveDoor() const;
  // Advances the search for the display, if that is needed. Returns whether the view has changed.
  bool SearchNextView();
  // Ends the search for the display at the current view.
  void ConfirmView() { display_view_ = view_; }

  const v1::Car& car() const { return car_; }
  CarDoors& doors() { return doors_; }
  const CarDoors& doors() const { return doors_; }
  floor::FloorEstimator& floor() { return floor_; }
  const floor::FloorEstimator& floor() const { return floor_; }
  double start_time_s() const { return start_time_s_; }
  const std::string& selected_level() const { return selected_level_; }
  const std::string& selected_label() const { return labels_by_level_.at(selected_level_); }
  // The position of the last button that was pressed.
  const std::optional<PressTarget>& button() const { return button_; }
  ExitPolicy exit_policy() const { return exit_policy_; }
  // Why the exit policy is not kDestination.
  const std::string& abandon_reason() const { return abandon_reason_; }
  // The argument of the last BeginExit.
  const std::string& exit_level() const { return exit_level_; }
  // Whether the destination was confirmed at the last BeginExit.
  bool is_exit_confirmed() const { return is_exit_confirmed_; }
  CarView view() const { return view_; }
  // The panel frames since the door opened.
  int stop_frame_count() const { return stop_frame_count_; }

 private:
  void UpdateButton(const Observation& observation);
  bool HasPressReopenedDoor() const;
  bool IsDestinationConfirmed() const;

  RideOptions options_;
  v1::Car car_;
  CarDoors doors_;
  floor::FloorEstimator floor_;
  std::string origin_;
  std::string destination_;
  double start_time_s_;
  std::optional<double> boarding_open_time_s_;
  std::optional<double> exit_open_time_s_;

  std::string selected_level_;
  std::deque<std::string> fallback_levels_;
  std::map<std::string, std::string> labels_by_level_;  // Of the destination and the fallback levels.
  std::optional<PressTarget> button_;
  std::string pressed_level_;  // Of button_.

  ExitPolicy exit_policy_ = ExitPolicy::kDestination;
  std::string abandon_reason_;
  std::string exit_level_;
  bool is_exit_confirmed_ = false;
  int unconfirmed_stop_count_ = 0;
  int unobserved_stop_count_ = 0;

  CarView view_ = CarView::kPanel;
  std::optional<CarView> display_view_;  // The view that showed a display.
  bool has_search_ended_ = false;
  int stop_frame_count_ = 0;
  bool has_lamp_been_lit_ = false;
  bool has_motion_sensor_ = false;

  double press_time_s_ = -INFINITY;
  std::optional<double> reopen_time_s_;  // Of the last opening before which the car was measured not to move.
  bool has_closed_ = false;
  bool has_moved_ = false;  // Since the door closed.
  double last_open_time_s_;
  double last_passenger_time_s_ = -INFINITY;
  double last_door_activity_time_s_;  // The door was closed, someone was in it, or no level was selected.
  double last_car_activity_time_s_;   // The door was open, the car may have moved, or the robot pressed a button.
  int ineffective_press_count_ = 0;   // Since the car last moved or opened.
};

}  // namespace bellhop::agent::ride
