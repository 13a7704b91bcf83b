#pragma once

#include "robot_agent/lift/bank_locator.h"
#include "robot_agent/lift/door_crossing_controller.h"
#include "robot_agent/planning/panel_search.h"

namespace bellhop::agent {

// Tracks the doors of a bank from the lobby, and plans where the robot calls a car and waits for it.
class Lobby {
 public:
  struct Door {
    int car_index;  // In v1::Lift::cars.
    DoorTracker tracker;
    double lantern_height_m;
    // DoorTracker::open_time_s of the last opening that the robot declined.
    std::optional<double> declined_open_time_s;

    bool IsDeclined() const { return declined_open_time_s && declined_open_time_s == tracker.open_time_s(); }
  };

  // `layout` is that of `bank` on `level`. `model` must outlive the lobby.
  Lobby(const RobotModel& model, const DoorCrossingController& crossing, const v1::Lift& bank, const std::string& level,
        BankLayout layout);

  // Processes `state.scan` if it is new. Call once per control period.
  void Update(const RobotState& state);

  std::vector<Door>& doors() { return doors_; }
  const std::vector<Door>& doors() const { return doors_; }

  // Returns the search for the hall buttons that are nearest to `position`. Each `failure_count` selects the next
  // hall station, or without stations the next door.
  PanelSearchOptions PlanHallCallSearch(const Eigen::Vector2d& position, int failure_count,
                                        const RobotState& state) const;
  // Records where a hall button was pressed, so that later searches start there.
  void AddHallButton(const PressTarget& button);

  // Returns a free pose that faces the doors `door_indices`, leaves the way out of every car clear, and is as near as
  // possible to the farthest of them. The camera is set for their lanterns.
  BaseGoal PlanWaitingGoal(std::span<const int> door_indices, const RobotState& state) const;

 private:
  const Door& FindNearestDoor(const Eigen::Vector2d& position) const;

  const RobotModel* model_;
  std::vector<Door> doors_;
  std::vector<PressTarget> hall_stations_;
  double scan_time_s_ = -INFINITY;
};

// Returns the center of the lantern of `door`, in the odometry frame. It is assumed to be above the door.
Eigen::Vector3d GetLanternPoint(const Lobby::Door& door);

// Returns the direction that the indicators at `door` show in `observation`, if they agree.
v1::TravelDirection ReadLantern(const RobotModel& model, const Lobby::Door& door, const Observation& observation);

}  // namespace bellhop::agent
