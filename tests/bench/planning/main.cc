// `bellhop-planning-bench`: times press planning beside OMPL, and runs the tuck trial. FCL judges every trajectory on
// the URDF's own meshes. Times are CPU time.
#include <CLI/CLI.hpp>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/geometry/conversions.h"
#include "common/util/program.h"
#include "common/util/statistics.h"
#include "robot_agent/config/config.h"
#include "robot_agent/planning/base_placement.h"
#include "robot_agent/planning/manipulator.h"
#include "robot_agent/planning/obstacles.h"
#include "robot_agent/planning/trajectory.h"
#include "tests/bench/planning/ompl_baseline.h"

namespace bellhop::bench {
namespace {

constexpr double kHalfCarLengthM = 0.7;
constexpr double kHalfCarWidthM = 0.55;
constexpr double kOmplTimeoutS = 5;

double GetCpuTimeMs() { return 1e3 * std::clock() / CLOCKS_PER_SEC; }

bool IsTrajectoryColliding(MeshChecker& checker, const agent::JointTrajectory& trajectory) {
  constexpr double kStepS = 0.02;
  for (int step = 0; step * kStepS < trajectory.duration_s() + kStepS; ++step) {
    if (checker.IsColliding(trajectory.Sample(step * kStepS))) return true;
  }
  return false;
}

// The starts are uniform within the joints' limits, and free of collisions by the meshes.
void RunTuckTrial(const agent::RobotModel& model, MeshChecker& checker, int count, std::mt19937& random) {
  const agent::Obstacles no_obstacles;
  const agent::Joints& stowed = model.options().stowed_joints;
  std::vector<int> all_joints(stowed.size());
  std::iota(all_joints.begin(), all_joints.end(), 0);
  std::vector<double> times_ms;
  int planned_count = 0;
  int collision_count = 0;
  while (std::ssize(times_ms) < count) {
    const agent::Joints start = agent::SampleJoints(model.kinematics(), all_joints, stowed, random);
    if (checker.IsColliding(start)) continue;
    const double start_ms = GetCpuTimeMs();
    const auto path = agent::Manipulator(model, no_obstacles).PlanToPose(start, stowed);
    times_ms.push_back(GetCpuTimeMs() - start_ms);
    if (!path.ok()) {
      std::cerr << absl::StreamFormat("  from %s: %s\n", absl::StrJoin(start, " "), path.status().message());
      continue;
    }
    ++planned_count;
    if (!IsTrajectoryColliding(checker, {model, *path, model.options().max_arm_speed_m_s})) continue;
    ++collision_count;
    std::cerr << absl::StreamFormat("  from %s: the path collides\n", absl::StrJoin(start, " "));
  }
  absl::PrintF("  tuck: %d of %d planned, %d collide; median %.1f ms, p99 %.0f ms\n", planned_count, count,
               collision_count, ComputeMedian(times_ms), ComputeQuantile(times_ms, 0.99));
}

// Returns the robot in the middle of the car, with a scan of its walls.
agent::RobotState MakeStateInCar(const agent::RobotModel& model) {
  constexpr int kBeamCount = 720;
  agent::RobotState state{.joints = model.options().stowed_joints};
  for (int beam = 0; beam < kBeamCount; ++beam) {
    const Eigen::Vector2d ray = Eigen::Rotation2Dd(2 * kPi * beam / kBeamCount) * Eigen::Vector2d::UnitX();
    state.scan.points.returns.emplace_back(
        ray * std::min(kHalfCarLengthM / std::abs(ray.x()), kHalfCarWidthM / std::abs(ray.y())));
  }
  return state;
}

std::vector<Eigen::AlignedBox3d> ListCarWalls() {
  std::vector<Eigen::AlignedBox3d> walls;
  for (const double side : {-1, 1}) {
    walls.emplace_back(Eigen::Vector3d(side * kHalfCarLengthM, -1, 0)).extend(Eigen::Vector3d(side, 1, 3));
    walls.emplace_back(Eigen::Vector3d(-1, side * kHalfCarWidthM, 0)).extend(Eigen::Vector3d(1, side, 3));
  }
  return walls;
}

// Bellhop's time includes the obstacles, inverse kinematics, the stroke and the timing. OMPL is given the goal pose.
void RunPressBenchmark(const agent::RobotModel& model, MeshChecker& checker, int count, std::mt19937& random) {
  const auto sample = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  std::vector<double> placement_ms;
  std::vector<double> bellhop_ms;
  std::vector<double> ompl_ms;
  int planned_count = 0;
  int ompl_count = 0;
  int collision_count = 0;
  for (int trial = 0; trial < count; ++trial) {
    const double side = trial % 2 == 0 ? 1 : -1;
    const agent::PressTarget target{{sample(-0.3, 0.3), side * kHalfCarWidthM, sample(0.89, 1.22)}, {0, -side, 0}};
    agent::RobotState state = MakeStateInCar(model);
    double start_ms = GetCpuTimeMs();
    const std::optional<agent::Placement> placement = agent::PlaceBase(model, state, {.target = target});
    placement_ms.push_back(GetCpuTimeMs() - start_ms);
    if (!placement) continue;
    state.odometry.set_x(placement->goal.position.x());
    state.odometry.set_y(placement->goal.position.y());
    state.odometry.set_yaw_rad(placement->goal.yaw_rad);
    const agent::Joints start = agent::ComputeDrivingJoints(model, placement->goal);
    const Eigen::Isometry3d base_from_car = FromProto(state.odometry).inverse();
    agent::PressGoal goal = agent::MakePressGoal({base_from_car * target.point, base_from_car.linear() * target.normal},
                                                 base_from_car * placement->camera_position);
    goal.pitch_rad = placement->pitch_rad;
    goal.seed = placement->pre_press_joints;

    start_ms = GetCpuTimeMs();
    const agent::Obstacles obstacles = agent::BuildObstacles(state);
    const auto plan = agent::Manipulator(model, obstacles).PlanPress(start, goal);
    const agent::JointTrajectory trajectory(model, plan.ok() ? plan->reach : agent::JointPath{start},
                                            model.options().max_arm_speed_m_s);
    bellhop_ms.push_back(GetCpuTimeMs() - start_ms);
    if (!plan.ok()) continue;
    ++planned_count;
    checker.SetWalls(ListCarWalls(), base_from_car);
    collision_count += IsTrajectoryColliding(checker, trajectory) ? 1 : 0;

    start_ms = GetCpuTimeMs();
    ompl_count += PlanWithOmpl(model, checker, start, plan->reach.back(), kOmplTimeoutS) ? 1 : 0;
    ompl_ms.push_back(GetCpuTimeMs() - start_ms);
  }
  absl::PrintF("  placement: %d of %d found; median %.0f ms, p99 %.0f ms\n", bellhop_ms.size(), count,
               ComputeMedian(placement_ms), ComputeQuantile(placement_ms, 0.99));
  if (ompl_ms.empty()) return;
  absl::PrintF("  press: %d planned, %d collide; median %.1f ms, p99 %.0f ms\n", planned_count, collision_count,
               ComputeMedian(bellhop_ms), ComputeQuantile(bellhop_ms, 0.99));
  absl::PrintF("  OMPL: %d planned; median %.1f ms, p99 %.0f ms; ratio of medians %.2f\n", ompl_count,
               ComputeMedian(ompl_ms), ComputeQuantile(ompl_ms, 0.99),
               ComputeMedian(bellhop_ms) / ComputeMedian(ompl_ms));
}

absl::Status RunMain(CLI::App& app, const std::function<void()>& parse_arguments) {
  std::vector<std::filesystem::path> config_files;
  int tuck_count = 200;
  int press_count = 100;
  app.add_option("configs", config_files, "Files that `bellhop-agent init` wrote")->required();
  app.add_option("--tucks", tuck_count, "Random starts for each robot");
  app.add_option("--presses", press_count, "Presses for each robot");
  parse_arguments();
  for (const std::filesystem::path& config_file : config_files) {
    ASSIGN_OR_RETURN(const agent::Config config, agent::LoadConfig(config_file));
    ASSIGN_OR_RETURN(const agent::RobotModel model, agent::RobotModel::Create({}, config.robot_model));
    RETURN_IF_ERROR(model.collision_status());
    absl::PrintF("%s\n", config_file.stem().string());
    MeshChecker checker(model);
    std::mt19937 random(11);
    if (tuck_count > 0) RunTuckTrial(model, checker, tuck_count, random);
    if (press_count > 0) RunPressBenchmark(model, checker, press_count, random);
    std::fflush(stdout);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace bellhop::bench

int main(int argc, char** argv) {
  return bellhop::RunProgram("bellhop-planning-bench", "Times the arm planner beside OMPL.", argc, argv,
                             bellhop::bench::RunMain);
}
