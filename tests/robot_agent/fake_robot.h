// A kinematic robot among line-segment walls, with a fake server and a fake clock, for unit tests of tasks.
#pragma once

#include "robot_agent/model/robot_model.h"
#include "robot_agent/tasks/task.h"
#include "tests/support/value_or_throw.h"

namespace bellhop::testing {

// Returns the model of the simulated robot.
const agent::RobotModel& GetTestModel();

// Returns that model with the footprint of a cart, 0.6 m long and 0.55 m wide.
agent::RobotModel MakeCartModel(agent::DriveType drive = agent::DriveType::kDifferential);

// Returns a robot at the origin, with its arm stowed and a wall straight ahead.
agent::RobotState MakeStateFacingWall(double wall_distance_m);

// The lobby is at x < 0 and the lift car at x > 0.2, joined by a door centered on y = 0. The base
// accelerates at its model's limits.
struct FakeRobot {
  using Segment = std::array<double, 4>;  // x and y of each end.

  struct Button {
    std::string label;
    Eigen::Vector3d point;
    Eigen::Vector3d normal;
    bool lit = false;
    bool is_depressed = false;
  };

  // Takes the initial pose, in meters and radians. The odometry frame is the world frame.
  FakeRobot(double x, double y, double yaw_rad);

  // Steps `task` until it is done, or until its state name is `stop_state`.
  void RunTask(agent::Task& task, const agent::RobotModel& model = GetTestModel(),
               std::string_view stop_state = "none");

  // Filters `commands`, applies them for one period, and updates the sensors.
  void Step(agent::Commands commands, const agent::RobotModel& model = GetTestModel());
  // Replaces the scan. Step does so every 0.2 s.
  void UpdateScan(const agent::RobotModel& model = GetTestModel());

  agent::RobotState state;
  std::vector<Button> buttons = {{"up", {0, 0.8, 1.1}, {-1, 0, 0}},
                                 {"down", {0, 0.8, 1}, {-1, 0, 0}},
                                 {"3", {1.2, 1, 1.05}, {0, -1, 0}},
                                 {"4", {1.2, 1, 1.1}, {0, -1, 0}}};
  std::vector<Segment> walls;  // If not empty, they replace the lobby and the car.
  double door_width_m = 1;
  Eigen::Vector2d car_size_m = {2, 2};  // Depth and width.
  int laser_field_of_view_deg = 360;
  std::vector<Segment> obstacles;
  double min_clearance_m = INFINITY;  // Between the footprint and any wall or obstacle, so far.
  double door_opening = 0;            // From 0 (closed) to 1.
  bool has_open_shaft = false;        // There is no car behind the door.
  bool is_online = true;
  double button_protrusion_m = 0.01;  // From the wall.
  std::vector<std::string> pressed_labels;
  double peak_force_n = 0;
  double max_x_m = -INFINITY;
  v1::LeaseState lease = v1::LEASE_STATE_LEFT;
  bool is_lease_available = true;
  v1::Lift bank;  // For lease responses. By default, one car with a network.
  std::vector<std::string> spoken_texts;
  int frame_count = 0;
  std::optional<v1::Pose2> map_pose;

  std::function<void()> on_step = [] {};
  // May modify the response.
  std::function<void(const v1::UpdateLeaseRequest&, v1::UpdateLeaseResponse&)> on_lease = [](const auto&, auto&) {};
  std::function<void(agent::Observation&)> on_observation = [](agent::Observation&) {
  };  // May modify the correct response.
};

}  // namespace bellhop::testing
