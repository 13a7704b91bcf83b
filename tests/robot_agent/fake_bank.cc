#include "tests/robot_agent/fake_bank.h"

#include "robot_agent/planning/camera_pointing.h"

namespace bellhop::testing {
namespace {

constexpr double kBankDoorHalfWidthM = 0.55;
constexpr double kBankWallM = 0.2;
constexpr double kBankRearXM = kBankWallM + 1.65;
constexpr double kBankIndicatorHeightM = 2.1;
constexpr const char* kBankRearLevel = "4";

double GetDoorX(const FakeBank::Car& car) { return car.level == kBankRearLevel ? kBankRearXM + 0.1 : 0.1; }

bool IsInImage(const agent::Observation& observation, const Eigen::Vector3d& point) {
  return agent::ComputeImageOffset(GetTestModel(), observation.odom_from_camera, point) < 0.95;
}

}  // namespace

FakeBank::FakeBank(FakeRobot& robot) : robot(robot) {
  robot.bank.Clear();
  robot.bank.set_name("main");
  robot.buttons.clear();
  for (const char* level : {"1", "2", "3", kBankRearLevel}) {
    robot.bank.add_stops()->set_level(level);
    robot.bank.mutable_stops()->rbegin()->set_button(level);
  }
  for (const Car& car : cars) {
    v1::Car& stored = *robot.bank.add_cars();
    stored.set_name(car.name);
    stored.set_has_network(true);
    v1::CarDoor& front = *stored.add_doors();
    front.set_level("1");
    front.mutable_pose()->set_y(car.center_y_m);
    v1::CarDoor& rear = *stored.add_doors();
    rear.set_level(kBankRearLevel);
    rear.set_side(v1::DOOR_SIDE_REAR);
    for (const auto& [label, height_m] : {std::pair("1", 1.0), {"3", 1.05}, {kBankRearLevel, 1.1}})
      robot.buttons.push_back({label, {0.9, car.center_y_m + 1, height_m}, {0, -1, 0}});
  }
  for (const double y_m : {-1.2, 1.2}) {
    v1::HallStation& station = *robot.bank.add_hall_stations();
    station.set_level("1");
    station.mutable_pose()->set_y(y_m);
    robot.buttons.push_back({"up", {0, y_m, 1.1}, {-1, 0, 0}});
  }
  robot.on_step = [this] { Step(); };
  robot.on_observation = [this](agent::Observation& observation) { AddObservation(observation); };
  robot.on_lease = [this](const v1::UpdateLeaseRequest& request, v1::UpdateLeaseResponse& /*response*/) {
    leased_car = request.lease().car();
  };
  UpdateWalls();
}

FakeBank::Car* FakeBank::FindRobotCar() {
  const Eigen::Vector2d position = robot.state.position();
  const auto car =
      std::ranges::find_if(cars, [&](const Car& other) { return std::abs(position.y() - other.center_y_m) < 1; });
  return position.x() > 0 && position.x() < kBankRearXM + kBankWallM && car != cars.end() ? &*car : nullptr;
}

void FakeBank::OpenDoor(Car& car, v1::TravelDirection lantern) {
  car.open_until_s = robot.state.time_s + 2 + dwell_s;
  car.lantern = lantern;
}

void FakeBank::Step() {
  constexpr double kTravelTimeS = 10;
  const double time_s = robot.state.time_s;
  Car* robot_car = FindRobotCar();
  if (robot_car != nullptr) entered_cars.insert(robot_car->name);
  if (robot.pressed_labels.size() > handled_press_count_) {
    call_ = robot.pressed_labels[handled_press_count_++];
    arrival_time_s_ = time_s + (robot_car != nullptr ? kTravelTimeS : arrival_delay_s);
  }
  if (robot_car != nullptr && robot_car->door_opening > 0 && !call_.empty() && call_ != robot_car->level)
    arrival_time_s_ = time_s + kTravelTimeS;
  if (time_s > arrival_time_s_) {
    if (robot_car != nullptr) robot_car->level = call_;
    OpenDoor(robot_car != nullptr ? *robot_car : cars[answering_car_index], v1::TRAVEL_DIRECTION_UP);
    arrival_time_s_ = INFINITY;
    call_.clear();
  }
  for (Car& car : cars) {
    const Eigen::Vector2d offset = robot.state.position() - Eigen::Vector2d(GetDoorX(car), car.center_y_m);
    if (car.door_opening > 0 && std::abs(offset.x()) < 0.37 && std::abs(offset.y()) < kBankDoorHalfWidthM)
      car.open_until_s = std::max(car.open_until_s, time_s + 1.5);
    car.door_opening = std::clamp(car.door_opening + (time_s < car.open_until_s ? 0.01 : -0.008), 0.0, 1.0);
  }
  for (FakeRobot::Button& button : robot.buttons) button.lit = button.label == call_;
  UpdateWalls();
}

void FakeBank::UpdateWalls() {
  constexpr double kEndYM = 4.5;
  constexpr double kRearLobbyXM = kBankRearXM + kBankWallM;
  std::vector<FakeRobot::Segment>& walls = robot.walls = {
      {-4, -kEndYM, -4, kEndYM}, {6, -kEndYM, 6, kEndYM}, {-4, -kEndYM, 6, -kEndYM}, {-4, kEndYM, 6, kEndYM}};
  double y_m = -kEndYM;
  for (const Car& car : cars) {
    for (const double x_m : {0.0, kRearLobbyXM}) walls.push_back({x_m, y_m, x_m, car.center_y_m - kBankDoorHalfWidthM});
    y_m = car.center_y_m + kBankDoorHalfWidthM;
    for (const double side : {-1.0, 1.0}) {
      const double jamb_y = car.center_y_m + side * kBankDoorHalfWidthM;
      const double wall_y = car.center_y_m + side;
      walls.push_back({kBankWallM, wall_y, kBankRearXM, wall_y});
      for (const auto& [inner_x, outer_x] : {std::pair(kBankWallM, 0.0), {kBankRearXM, kRearLobbyXM}}) {
        const double leaf_x = (inner_x + outer_x) / 2;
        const double opening = std::abs(leaf_x - GetDoorX(car)) < 0.01 ? car.door_opening : 0;
        walls.insert(walls.end(), {{inner_x, jamb_y, outer_x, jamb_y},
                                   {inner_x, jamb_y, inner_x, wall_y},
                                   {leaf_x, jamb_y, leaf_x, std::lerp(car.center_y_m, jamb_y, opening)}});
      }
    }
  }
  for (const double x_m : {0.0, kRearLobbyXM}) walls.push_back({x_m, y_m, x_m, kEndYM});
  for (const Eigen::Vector2d& person : people) {
    for (const double leg_y : {person.y() - 0.1, person.y() + 0.1}) {
      walls.push_back({person.x() - 0.06, leg_y, person.x() + 0.06, leg_y});
      walls.push_back({person.x(), leg_y - 0.06, person.x(), leg_y + 0.06});
    }
  }
}

void FakeBank::AddObservation(agent::Observation& observation) {
  const Car* robot_car = FindRobotCar();
  if (!observation.response.has_parse_panel()) return;
  v1::ParsePanelResponse& panel = *observation.response.mutable_parse_panel();
  for (const Car& car : cars) {
    if (robot_car == nullptr && car.door_opening > 0 &&
        IsInImage(observation, {0, car.center_y_m, kBankIndicatorHeightM}))
      panel.add_displays()->set_direction(car.lantern);
  }
  if (robot_car == nullptr) return;
  const double y_m = robot_car->center_y_m;
  if (IsInImage(observation, is_display_above_door ? Eigen::Vector3d(kBankWallM, y_m, kBankIndicatorHeightM)
                                                   : Eigen::Vector3d(0.9, y_m + 1, 1.35))) {
    panel.mutable_display()->set_label(robot_car->level);
    panel.mutable_display()->set_confidence(0.99);
  }
}

}  // namespace bellhop::testing
