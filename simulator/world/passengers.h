#pragma once

#include <list>

#include "simulator/world/lift_controller.h"
#include "simulator/world/site_layout.h"
#include "simulator/world/walk_planner.h"

namespace bellhop::sim {

struct PassengerOptions {
  double mean_interval_s = 25;  // Between new passengers in the whole building.
  // If false, passengers only make calls, and no sensor perceives them. True requires Building::lobby_entrances.
  bool have_bodies = false;
  double from_main_level_probability = 0;  // Otherwise a trip starts at a random level.
  double to_main_level_probability = 0;    // Of a trip that starts elsewhere.
  // That someone stands in the doorway for doorway_pause_s: with bodies, each passenger who boards; without, a person
  // who appears when a door opens on a robot's level.
  double doorway_pause_probability = 0.25;
  Interval doorway_pause_s{2, 6};
  Interval walking_speed_m_s{0.8, 1.3};
  int max_count_per_car = 3;
  // Where a passenger stands in the car. The others keep clear of the panel and the doors' axis.
  double at_panel_probability = 0.25;
  double anywhere_probability = 0.25;
  double max_wait_s = 120;  // In the lobby, before taking the stairs.
  // That a passenger who hears a robot's request complies with it, after reaction_time_s.
  double compliance_probability = 0.8;
  Interval reaction_time_s{1, 3};
};

// Where someone is in the building.
struct Location {
  int level_index = 0;           // In a car, the last level at which its door was open.
  std::optional<int> car_index;  // Set while their center is in a car.
};

// A robot, as doors, people and other robots perceive it.
struct RobotBody {
  Location location;
  Eigen::Vector3d pose;   // x and y in meters, and yaw in radians.
  Outline outline;        // Of the stowed robot.
  Outline swept_outline;  // Also covers its arm, and where its velocity takes it next.
};

struct Person {
  Location location;
  cv::Point2d position;
  double yaw_rad = 0;
};

// Returns whether there is no closed lift door and no floor between `first` and `second`.
bool AreConnected(const Location& first, const Location& second, const LiftController& lifts);

// The other users of the lifts. A passenger enters a lobby, waits, lets others out, boards a car that goes the right
// way and has room, stands in it, and leaves. Passengers never walk into a robot, but make way only when it asks.
class Passengers {
 public:
  // `layout` and `lifts` must outlive this object.
  Passengers(const SiteLayout& layout, LiftController& lifts, uint32_t seed, const PassengerOptions& options);

  void Step(double duration_s, std::span<const RobotBody> robots);

  // Makes a person stand at `position` for `duration_s`.
  void PlacePerson(const Location& location, cv::Point2d position, double duration_s);

  // The passengers near `speaker` react to `text`. If it has the words "press LABEL", one in the same car presses that
  // button. Otherwise they move away from the robot, the panel and the doors.
  void HearSpeech(const RobotBody& speaker, const std::string& text);

  // Returns the people with bodies who are connected to `location`.
  std::vector<Person> ListPeople(const Location& location) const;
  // Returns how many presses passengers have made in a car on behalf of robots.
  int GetRequestedPressCount(int car_index) const { return requested_press_counts_[car_index]; }

 private:
  enum class State { kApproaching, kWaiting, kBoarding, kRiding, kLeaving, kPlaced, kGone };
  enum class WalkResult { kWalking, kArrived, kBlocked };
  enum class SpotPreference { kAtPanel, kAnywhere, kOutOfTheWay };

  struct Passenger : Person {
    State state = State::kApproaching;
    int destination_index = 0;
    int chosen_car_index = 0;  // From kBoarding on.
    double speed_m_s = 0;
    double departure_time_s = 0;  // Of kWaiting and kPlaced.
    double resume_time_s = 0;     // Until then, the passenger does nothing.
    double doorway_pause_s = 0;
    std::optional<int> requested_level_index;  // Whose button a robot has asked for.
    std::optional<cv::Point2d> goal;
    std::vector<cv::Point2d> route;
    double next_plan_time_s = 0;
    double last_progress_time_s = 0;
  };

  void AddPassenger();
  void AddDoorwayBlockers();
  void StepPassenger(Passenger& passenger, double duration_s);
  void StepWaiting(Passenger& passenger);
  void StepBoarding(Passenger& passenger, double duration_s);
  void StepRiding(Passenger& passenger, double duration_s);
  void StepLeaving(Passenger& passenger, double duration_s);

  void SetGoal(Passenger& passenger, State state, std::optional<cv::Point2d> goal) const;
  // Moves toward passenger.goal. Returns kBlocked after `timeout_s` with no progress.
  WalkResult WalkToGoal(Passenger& passenger, double duration_s, double timeout_s);
  WalkObstacles ListObstacles(const Passenger& passenger, const Location& location) const;
  std::optional<cv::Point2d> ChooseLobbySpot(const Passenger& passenger);
  std::optional<cv::Point2d> ChooseCarSpot(const Passenger& passenger, SpotPreference preference);
  cv::Point2d ChooseEntrance(int level_index);
  int ChooseDestination(int origin_index);
  // Returns whether the door of a car is wide open on `level_index`, and is not closing.
  bool IsCarOpen(int car_index, int level_index) const;
  int CountPassengers(int car_index, std::initializer_list<State> states) const;

  const SiteLayout& layout_;
  const Building& building_;
  LiftController& lifts_;
  PassengerOptions options_;
  std::mt19937 random_;
  std::optional<WalkPlanner> planner_;  // Set if options_.have_bodies.
  std::list<Passenger> passengers_;
  std::span<const RobotBody> robots_;  // Valid during Step.
  std::vector<bool> was_car_open_;
  std::vector<int> requested_press_counts_;
  double time_s_ = 0;
};

}  // namespace bellhop::sim
