// `bellhop-sim`: a building, a lift and a robot in MuJoCo.
#include "absl/log/globals.h"
#include "client/client.h"
#include "common/util/program.h"
#include "imaging/threads.h"
#include "simulator/harness/restartable_server.h"
#include "simulator/scenarios/calibration_images.h"
#include "simulator/scenarios/demo.h"
#include "simulator/scenarios/serve.h"
#include "simulator/trials/trials.h"
#include "simulator/world/hotel.h"

namespace bellhop::sim {
namespace {

void AddWorldFlags(CLI::App& app, WorldOptions& world) {
  app.add_option("--car-width-m", world.lift.car_width_m, "The lift car's width")->check(CLI::Range(0.5, 4.0));
  app.add_option("--car-depth-m", world.lift.car_depth_m, "The lift car's depth")->check(CLI::Range(0.5, 4.0));
  app.add_option("--door-width-m", world.lift.door_width_m, "The width of its door")->check(CLI::Range(0.5, 2.0));
  app.add_option("--corner-distance-m", world.lift.min_corner_distance_m,
                 "The least distance from a button in the car to a corner")
      ->check(CLI::Range(0.05, 2.0));
  app.add_option("--laser-fov-deg", world.sensors.laser_fov_deg, "The laser's field of view")
      ->check(CLI::Range(90.0, 360.0));
  app.add_flag("--depth", world.sensors.has_depth, "The camera also measures depth");
}

// Configures `world` for `scenario`, keeping the dimensions that flags of `app` have set.
void ApplyScenarioFlags(const CLI::App& app, Scenario scenario, WorldOptions& world) {
  world.site = MakeSiteOptions(scenario);
  if (scenario == Scenario::kDefault) return;
  if (app.count("--car-width-m") == 0) world.lift.car_width_m = kHotelLiftDimensions.car_width_m;
  if (app.count("--car-depth-m") == 0) world.lift.car_depth_m = kHotelLiftDimensions.car_depth_m;
  if (app.count("--door-width-m") == 0) world.lift.door_width_m = kHotelLiftDimensions.door_width_m;
}

absl::Status RunSimulator(CLI::App& app, const std::function<void()>& parse_flags) {
  const std::map<std::string, absl::Status (*)(const TrialOptions&)> runners_by_task = {
      {"press", RunPressTrials}, {"relocalize", RunRelocalizeTrials},
      {"hall", RunHallTrials},   {"upkeep", RunUpkeepTrials},
      {"ride", RunRideTrials},   {"shared", RunSharedTrials},
      {"faults", RunFaultTrials}};
  const std::map<std::string, Scenario> scenarios_by_name = {{"default", Scenario::kDefault},
                                                             {"hotel", Scenario::kHotel},
                                                             {"offline", Scenario::kOffline},
                                                             {"dead-lamps", Scenario::kDeadLamps}};
  TrialOptions options{.server_address = kDefaultServer};
  ServeOptions serve_options;
  std::filesystem::path robot_config_file;
  std::string task = "press";
  std::string scenario_name = "default";
  int robot_count = 6;
  std::string output_directory = "demo-out";
  app.require_subcommand(1)->fallthrough()->option_defaults()->always_capture_default();
  app.add_option("--server", options.server_address, "The map server's HOST:PORT; without it, trials start their own")
      ->envname("BELLHOP_SERVER");
  app.add_option("--seed", options.seed, "The random seed of the building, the panel and all sensor errors");
  app.add_option("--speed", serve_options.real_time_factor, "The real-time factor, for demo and serve")
      ->check(CLI::Range(0.1, 10.0));
  app.add_option("--robot", robot_config_file,
                 "An agent's configuration, as from `bellhop-agent init`; without one, the built-in robot");
  AddWorldFlags(app, options.world);

  CLI::App* trials = app.add_subcommand("trials", "Score the agent on seeded trials");
  trials->add_option("--task", task, "The type of trial")->check(CLI::IsMember(runners_by_task));
  trials->add_option("--robot-count", robot_count, "The number of robots that share the bank, for --task shared")
      ->check(CLI::Range(2, 12));
  trials->add_option("--panels", options.coco_path, "A COCO file of real panels; without one, panels are generated");
  trials->add_option("--count", options.trial_count, "The number of trials")->check(CLI::NonNegativeNumber);
  trials->add_option("--first", options.first_trial_index, "The index of the first trial, to replay one")
      ->check(CLI::NonNegativeNumber);
  trials->add_option("--sheets", options.contact_sheet_directory,
                     "Save a contact sheet of each press or ride in this directory");
  trials->add_flag("--verbose", options.print_decisions, "Print the agent's decisions on each ride to stderr");
  trials->add_flag("--json", options.print_json, "Print one JSON object per line");

  CLI::App* demo = app.add_subcommand("demo", "Map, relocalize and press, with a real server and agent");
  demo->add_option("--out", output_directory, "The directory for the map and images");

  CLI::App* serve = app.add_subcommand("serve", "Serve simulated hardware to a bellhop-agent");
  serve->add_option("--listen", serve_options.listen_address, "HOST:PORT on loopback");
  serve->add_option("--map", serve_options.map, "First map the building, under this name");
  serve->add_flag("--in-car", serve_options.start_in_car, "Start in the lift car instead of the lobby");
  serve->add_flag("--lift", serve_options.operate_lift, "Operate the lift, with other passengers");
  serve->add_flag("--ros2", serve_options.use_ros2, "Serve ROS 2 topics on loopback instead of gRPC");
  serve->add_option("--domain-id", serve_options.domain_id, "The ROS 2 domain id")
      ->envname("ROS_DOMAIN_ID")
      ->check(CLI::Range(0, 232));

  for (CLI::App* command : {trials, serve}) {
    command->add_option("--scenario", scenario_name, "The building that rides take place in")
        ->check(CLI::IsMember(scenarios_by_name));
  }

  CLI::App* board = app.add_subcommand("board", "Render images of the calibration board, for `bellhop calibrate`");
  board->add_option("DIRECTORY", output_directory, "The output directory")->required();

  parse_flags();
  DisableThreadPools();
  if (board->parsed()) return WriteCalibrationImages(output_directory, options.seed);
  if (task == "shared" && trials->count("--scenario") == 0) scenario_name = "hotel";
  options.scenario = serve_options.scenario = scenarios_by_name.at(scenario_name);
  if (trials->parsed() && options.scenario != Scenario::kDefault && task != "ride" && task != "shared" &&
      task != "faults")
    return Invalid("--scenario ", scenario_name, ": --task is ", task, "; expected ride, shared or faults");
  ApplyScenarioFlags(app, options.scenario, options.world);
  if (task == "shared") options.world.site.max_robot_count = robot_count;
  ASSIGN_OR_RETURN(options.world.robot, SimulatedRobot::Load(robot_config_file));
  if (demo->parsed()) return RunDemo(output_directory, options.seed, options.world, serve_options.real_time_factor);
  if (serve->parsed()) return ServeWorld(options.server_address, options.seed, options.world, serve_options);
  // The agent logs each failover, which a ride has many of.
  if (!options.print_decisions) absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
  RestartableServer server;
  if (app.count("--server") == 0 && task != "faults") {
    RETURN_IF_ERROR(server.StartProcess());
    options.server_address = server.address();
  }
  return runners_by_task.at(task)(options);
}

}  // namespace
}  // namespace bellhop::sim

int main(int argc, char** argv) {
  return bellhop::RunProgram("bellhop-sim", "Simulates a robot, its building and a lift panel.", argc, argv,
                             bellhop::sim::RunSimulator);
}
