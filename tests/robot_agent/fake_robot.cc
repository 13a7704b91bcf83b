#include "tests/robot_agent/fake_robot.h"

#include "common/geometry/conversions.h"
#include "robot_agent/safety/safety_filter.h"

namespace bellhop::testing {
namespace {

std::vector<FakeRobot::Segment> ListWalls(const FakeRobot& robot) {
  const double back_x = 0.2 + robot.car_size_m.x();
  std::vector<FakeRobot::Segment> walls = robot.obstacles;
  walls.push_back({-4, -2, -4, 2});
  for (const double side : {-1.0, 1.0}) {
    const double jamb_y = side * robot.door_width_m / 2;
    const double car_y = side * robot.car_size_m.y() / 2;
    walls.insert(walls.end(), {{-4, 2 * side, 0, 2 * side},
                               {0, 2 * side, 0, jamb_y},
                               {0, jamb_y, 0.2, jamb_y},
                               {0.2, jamb_y, 0.2, car_y},
                               {0.2, car_y, back_x, car_y},
                               {back_x, car_y, back_x, 0},
                               {0.1, jamb_y, 0.1, jamb_y * robot.door_opening}});
  }
  if (!robot.walls.empty()) walls = robot.walls;
  return walls;
}

// Samples each wall at 1 cm, near the robot.
double ComputeWallClearance(const FakeRobot& robot, const agent::Footprint& footprint) {
  const Eigen::Isometry2d base_from_odom = robot.state.ComputeOdomFromBase().inverse();
  const double range_m = footprint.circumscribed_radius_m() + 0.05;
  double clearance_m = INFINITY;
  for (const auto& [x0, y0, x1, y1] : ListWalls(robot)) {
    const double length_m = std::hypot(x1 - x0, y1 - y0);
    for (double along_m = 0; along_m < length_m;) {
      const double x = std::lerp(x0, x1, along_m / length_m);
      const double y = std::lerp(y0, y1, along_m / length_m);
      const double excess_m = std::hypot(x - robot.state.odometry.x(), y - robot.state.odometry.y()) - range_m;
      if (excess_m < 0)
        clearance_m = std::min(clearance_m, footprint.ComputeDistance(base_from_odom * Eigen::Vector2d(x, y)));
      along_m += std::max(0.01, excess_m);
    }
  }
  return clearance_m;
}

agent::StampedScan SimulateScan(const FakeRobot& robot) {
  const std::vector<FakeRobot::Segment> walls = ListWalls(robot);
  const int half_beam_count = robot.laser_field_of_view_deg / 2;
  agent::StampedScan scan{robot.state.time_s, FromProto(robot.state.odometry), {}, 0, ToRadians(half_beam_count)};
  for (int beam = -half_beam_count; beam < half_beam_count; ++beam) {
    const double angle = robot.state.odometry.yaw_rad() + ToRadians(beam);
    const double dx = std::cos(angle);
    const double dy = std::sin(angle);
    double range = INFINITY;
    for (const auto& [x0, y0, x1, y1] : walls) {
      const double ox = x0 - robot.state.odometry.x();
      const double oy = y0 - robot.state.odometry.y();
      const double cross = dx * (y1 - y0) - dy * (x1 - x0);
      const double distance = (ox * (y1 - y0) - oy * (x1 - x0)) / cross;
      const double fraction = (ox * dy - oy * dx) / cross;
      if (distance > 0 && fraction >= 0 && fraction <= 1) range = std::min(range, distance);
    }
    if (std::isfinite(range))
      scan.points.returns.emplace_back(range * std::cos(ToRadians(beam)), range * std::sin(ToRadians(beam)));
  }
  return scan;
}

void ApplyCommands(FakeRobot& robot, const agent::RobotModel& model, const agent::Commands& commands) {
  constexpr double kPeriodS = agent::Hardware::kPeriodS;
  agent::RobotState& state = robot.state;
  state.time_s += kPeriodS;
  state.velocity = AdvanceVelocity(model.options().base_limits, state.velocity, GetBaseVelocity(commands));
  if (!state.velocity.IsZero()) {
    state.odometry.set_yaw_rad(WrapAngle(state.odometry.yaw_rad() + state.velocity.turn_rad_s * kPeriodS));
    const Eigen::Vector2d position =
        state.ComputeOdomFromBase() * Eigen::Vector2d(state.velocity.linear_m_s * kPeriodS);
    state.odometry.set_x(position.x());
    state.odometry.set_y(position.y());
  }
  robot.max_x_m = std::max(robot.max_x_m, state.odometry.x());
  const double floor_point_x = state.odometry.x() + 1.15 * std::cos(state.odometry.yaw_rad());
  state.floor_point = {1.15, 0, robot.has_open_shaft && robot.door_opening > 0 && floor_point_x > 0.1 ? -3.0 : 0.0};
  if (commands.joints.empty()) return;
  state.joints = commands.joints;
  const Eigen::Vector3d tip = FromProto(state.odometry) * model.ComputeFingertipPose(state.joints).translation();
  double force_n = 0;
  for (FakeRobot::Button& button : robot.buttons) {
    if ((tip - button.point).cross(button.normal).norm() > 0.012 || (tip - button.point).norm() > 0.2) continue;
    force_n = std::max(0.0, 5000 * (robot.button_protrusion_m - (tip - button.point).dot(button.normal)));
    button.is_depressed &= force_n > 0;
    if (force_n > 20 && !std::exchange(button.is_depressed, true)) {
      button.lit = true;
      robot.pressed_labels.push_back(button.label);
    }
  }
  robot.peak_force_n = std::max(robot.peak_force_n, force_n);
  state.tip_force_n = model.force_source() == agent::ForceSource::kNone ? 0 : force_n;
}

void SimulateObservation(FakeRobot& robot, const agent::RobotModel& model,
                         const v1::StreamFramesRequest& frame_request) {
  agent::RobotState& state = robot.state;
  agent::Observation& observation = state.observation.emplace(
      state.time_s, FromProto(state.odometry) * model.ComputeCameraPose(state.joints), state.scan);
  observation.odom_from_base = FromProto(state.odometry);
  if (frame_request.has_localize()) observation.response.mutable_localize()->set_outcome(v1::OUTCOME_UNKNOWN);
  if (frame_request.has_parse_panel()) {
    v1::ParsePanelResponse& panel = *observation.response.mutable_parse_panel();
    panel.mutable_wanted()->set_refusal(v1::REFUSAL_NOT_FOUND);
    for (const FakeRobot::Button& button : robot.buttons) {
      const Eigen::Vector3d position = observation.odom_from_camera.inverse() * button.point;
      if (position.head<2>().cwiseAbs().maxCoeff() > 0.55 * position.z() || position.z() > 1.3) continue;
      v1::Button& detection = *panel.add_buttons();
      detection.set_label(button.label);
      detection.set_pressable(true);
      detection.set_lit(button.lit);
      *detection.mutable_target()->mutable_position() = ToProto(position);
      if (button.label == frame_request.parse_panel().wanted_label()) *panel.mutable_wanted() = detection;
    }
  }
  ++robot.frame_count;
  robot.on_observation(observation);
}

}  // namespace

const agent::RobotModel& GetTestModel() {
  static const agent::RobotModel kModel =
      ValueOrThrow(agent::RobotModel::Create({ValueOrThrow(ReadFile(GetDefaultModelDirectory() / "robot.urdf"))}));
  return kModel;
}

agent::RobotModel MakeCartModel(agent::DriveType drive) {
  return ValueOrThrow(agent::RobotModel::Create(
      {ValueOrThrow(ReadFile(GetDefaultModelDirectory() / "robot.urdf"))},
      {.drive = drive, .footprint = {{0.3, 0.275}, {-0.3, 0.275}, {-0.3, -0.275}, {0.3, -0.275}}}));
}

agent::RobotState MakeStateFacingWall(double wall_distance_m) {
  agent::RobotState state{.joints = GetTestModel().options().stowed_joints,
                          .scan = {0, Eigen::Isometry3d::Identity(), {}}};
  for (int i = -100; i <= 100; ++i) state.scan.points.returns.emplace_back(wall_distance_m, i / 100.0);
  state.scan.points.returns.emplace_back(-3, 0);
  return state;
}

FakeRobot::FakeRobot(double x, double y, double yaw_rad) {
  state.joints = agent::RobotModelOptions().stowed_joints;
  bank.add_cars()->set_name("main");
  bank.mutable_cars(0)->set_has_network(true);
  state.odometry.set_x(x);
  state.odometry.set_y(y);
  state.odometry.set_yaw_rad(yaw_rad);
  state.scan = SimulateScan(*this);
}

void FakeRobot::UpdateScan(const agent::RobotModel& model) {
  ReplaceScan(MakeFootprint(model), SimulateScan(*this), state);
}

void FakeRobot::Step(agent::Commands commands, const agent::RobotModel& model) {
  state.halt_reason = agent::SafetyFilter(model).FilterCommands(state, commands);
  ApplyCommands(*this, model, commands);
  on_step();
  if (state.time_s - state.scan.time_s < 0.19) return;
  UpdateScan(model);
  if (!state.velocity.IsZero())
    min_clearance_m = std::min(min_clearance_m, ComputeWallClearance(*this, MakeFootprint(model)));
}

void FakeRobot::RunTask(agent::Task& task, const agent::RobotModel& model, std::string_view stop_state) {
  constexpr double kMaxTimeS = 800;
  if (!walls.empty()) state.scan = SimulateScan(*this);
  for (int step = 0; task.GetStateName() != stop_state; ++step) {
    if (state.time_s > kMaxTimeS) throw std::runtime_error("the task is still in state " + task.GetStateName());
    task.AddInferredObstacles(state);
    agent::TaskOutput output = task.Step(state);
    map_pose = output.commands.map_pose;
    if (output.is_done) return;
    Step(output.commands, model);
    state.observation.reset();
    state.lease_response.reset();
    if (!output.commands.speech.empty()) spoken_texts.push_back(output.commands.speech);
    if (!is_online && output.lease_request) state.lease_response = absl::UnavailableError("offline");
    if (!is_online && !state.replica_status.ok()) continue;
    if (step % 4 == 0 && (output.frame_request.has_localize() || output.frame_request.has_parse_panel()))
      SimulateObservation(*this, model, output.frame_request);
    if (!output.lease_request || !is_online) continue;
    v1::UpdateLeaseResponse response;
    response.set_granted(is_lease_available);
    *response.mutable_lease() = output.lease_request->lease();
    *response.mutable_lift() = bank;
    on_lease(*output.lease_request, response);
    if (response.granted()) lease = response.lease().state();
    state.lease_response = response;
  }
}

}  // namespace bellhop::testing
