#pragma once

#include <set>

#include "tests/robot_agent/fake_robot.h"

namespace bellhop::testing {

// Three cars, "A", "B" and "C", around a FakeRobot. Their doors are in the wall x = 0, at y = -2.4, 0 and 2.4, with a
// hall station between each pair. Level "4" opens at the rear. The map frame is the odometry frame.
struct FakeBank {
  struct Car {
    std::string name;
    double center_y_m;
    std::string level = "1";
    double door_opening = 0;  // From 0 (closed) to 1.
    double open_until_s = 0;
    v1::TravelDirection lantern = v1::TRAVEL_DIRECTION_UNSPECIFIED;
  };

  // Sets the robot's walls, buttons, bank and callbacks. `robot` must outlive the bank.
  explicit FakeBank(FakeRobot& robot);
  FakeBank(const FakeBank&) = delete;

  // Advances the cars by one control period.
  void Step();
  // Opens the door of `car` for 2 s plus dwell_s.
  void OpenDoor(Car& car, v1::TravelDirection lantern);
  // Returns the car that the robot is in, or null.
  Car* FindRobotCar();

  FakeRobot& robot;
  std::array<Car, 3> cars = {{{"A", -2.4}, {"B", 0}, {"C", 2.4}}};
  int answering_car_index = 1;  // Opens for a hall call.
  double arrival_delay_s = 12;  // After a hall call.
  double dwell_s = 6;
  bool is_display_above_door = false;
  std::vector<Eigen::Vector2d> people;  // The center of each, between two legs.
  std::string leased_car;
  std::set<std::string> entered_cars;

 private:
  void UpdateWalls();
  void AddObservation(agent::Observation& observation);

  size_t handled_press_count_ = 0;
  std::string call_;
  double arrival_time_s_ = INFINITY;
};

}  // namespace bellhop::testing
