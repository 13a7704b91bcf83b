// `bellhop-agent`: runs on the robot, and owns all of its motion.
#include <CLI/CLI.hpp>

#include "absl/strings/strip.h"
#include "common/rpc/listener.h"
#include "common/rpc/revocation_sync.h"
#include "common/util/process.h"
#include "common/util/program.h"
#include "robot_agent/connection/fleet_link.h"
#include "robot_agent/connection/replica_process.h"
#include "robot_agent/diagnostics/doctor.h"
#include "robot_agent/drivers/ros2/driver.h"
#include "robot_agent/drivers/ros2/topic_discovery.h"
#include "robot_agent/drivers/sim/sim_driver.h"
#include "robot_agent/service.h"
#include "robot_agent/setup/config_generator.h"

namespace bellhop::agent {
namespace {

#ifdef BELLHOP_ROS2
using ros2::DiscoverTopics;
using ros2::OpenDriver;
#else
absl::Status RefuseRos2(const auto&... /*arguments*/) {
  return FailedPrecondition(
      "ros2: this agent was built without Cyclone DDS; install it and its idlc, and run `./run build`");
}
absl::StatusOr<std::string> DiscoverTopics(const Ros2Options& options, RobotModelOptions& robot) {
  return RefuseRos2(options, robot);
}
absl::StatusOr<std::unique_ptr<Hardware>> OpenDriver(const Config& config, const Ros2Options& options,
                                                     const RideApiSource& get_rides) {
  return RefuseRos2(config, options, get_rides);
}
#endif

absl::StatusOr<std::unique_ptr<Hardware>> OpenHardware(const Config& config, const RideApiSource& get_rides = {}) {
  if (!config.ros2) return std::make_unique<SimDriver>(config.simulator);
  return OpenDriver(config, *config.ros2, get_rides);
}

absl::Status RunInit(const InitOptions& options, bool discover) {
  constexpr const char* kDefaultSection = "ros2: {}\n";
  ASSIGN_OR_RETURN(Config config, GenerateConfig(options));
  std::string section = kDefaultSection;
  if (discover) {
    ASSIGN_OR_RETURN(const Config defaults, ParseConfig(kDefaultSection));  // Reads ROS's environment variables.
    ASSIGN_OR_RETURN(section, DiscoverTopics(defaults.ros2.value_or(Ros2Options()), config.robot_model));
  }
  std::cout << absl::StripSuffix(FormatGeneratedConfig(config), kDefaultSection) << section;
  return absl::OkStatus();
}

absl::Status RunAgent(const Config& config, bool dry_run) {
  static constexpr std::chrono::milliseconds kHardwareRetryInterval{100};
  RETURN_IF_ERROR(PrefixError("listen", Listener::CheckAddress(config.listen, config.credentials)));
  BlockTerminationSignals();
  ASSIGN_OR_RETURN(const AddressSource get_replica_address, PrefixError("replica", StartConfiguredReplica(config)));
  RideApi* rides = nullptr;
  ASSIGN_OR_RETURN(const auto hardware, OpenHardware(config, [&rides] { return rides; }));
  ASSIGN_OR_RETURN(
      const auto agent,
      Agent::Create(config, *hardware, ConnectServerLinks(config.server, config.credentials, get_replica_address)));
  const std::jthread revocation_thread = StartRevocationSync(
      config.server, config.credentials, std::filesystem::path(config.log_directory) / "revoked.txt");
  Authorizer authorizer(config.credentials);
  AgentService service(*agent, authorizer, dry_run);
  rides = &service.rides();
  const std::jthread control_thread([&](const std::stop_token& stop_token) {
    while (!stop_token.stop_requested()) {
      if (!agent->Step().ok()) std::this_thread::sleep_for(kHardwareRetryInterval);
    }
    hardware->Cycle({}).IgnoreError();  // Stops the base before its watchdog expires.
  });
  ASSIGN_OR_RETURN(const auto listener, Listener::Start(config.listen, {&service}, &authorizer));
  const FleetLink fleet_link(config.server, config.credentials,
                             {.get_status = [&] { return agent->GetStatus(); },
                              .stop = [&] { agent->StopTask("an operator stopped the fleet"); },
                              .on_connection_change = [&] { agent->ResumeIdleFrames(); }});
  listener->PrintAddress();
  WaitForTermination();
  agent->StopTask("the agent is shutting down");
  return absl::OkStatus();
}

const CLI::App* AddInitCommand(CLI::App& app, InitOptions& options, bool& discover) {
  static constexpr double kMaxTipOffsetM = 1;
  CLI::App* init = app.add_subcommand("init", "Print a configuration for the robot that a URDF describes");
  init->add_option("--urdf", options.urdf_file, "The robot's URDF, with any xacro expanded")->required();
  init->add_option("--package-path", options.package_paths, "A directory in which package://NAME/... is NAME/...");
  init->add_option("--tip", options.tip_link, "The link that holds the fingertip, a rod")->required();
  init->add_option("--tip-offset-m", options.tip_offset_m,
                   "From that link's origin to the rod's end; by default, 0.05 m past the hand")
      ->check(CLI::Range(0.0, kMaxTipOffsetM));
  init->add_option("--camera", options.camera_link, "The camera's optical frame")->required();
  init->add_option("--laser", options.laser_link, "The laser's link")->required();
  init->add_option("--floor-sensor", options.floor_sensor_link, "The link of a range sensor that sees the floor ahead");
  init->add_option("--srdf", options.srdf_file, "An SRDF that lists the link pairs that may touch");
  init->add_option("--base", options.base_link, "The link about which the base turns; by default, it is inferred");
  init->add_flag("--discover", discover, "Take the topics and the controllers from the running robot");
  return init;
}

absl::Status RunMain(CLI::App& app, const std::function<void()>& parse_arguments) {
  std::string config_file;
  bool dry_run = false;
  app.fallthrough();
  app.add_option("--config", config_file, "A YAML file like robot_agent/agent.yaml or ros2.yaml");
  app.add_flag("--dry-run", dry_run, "Disable motion: each press only observes and plans");
  const CLI::App* doctor = app.add_subcommand("doctor", "Check the server and the robot, and report what to fix");
  InitOptions init_options;
  bool discover = false;
  const CLI::App* init = AddInitCommand(app, init_options, discover);
  parse_arguments();
  if (init->parsed()) return RunInit(init_options, discover);
  if (config_file.empty()) return Invalid("--config is required; `bellhop-agent init` writes a configuration");
  ASSIGN_OR_RETURN(Config config, LoadConfig(config_file));
  config.enable_motion &= !dry_run && !doctor->parsed();
  if (!doctor->parsed()) return RunAgent(config, dry_run);
  ASSIGN_OR_RETURN(const auto hardware, OpenHardware(config));
  return RunDoctor(config, *hardware, std::cout);
}

}  // namespace
}  // namespace bellhop::agent

int main(int argc, char** argv) {
  return bellhop::RunProgram("bellhop-agent", "Streams a robot's frames to the map server, and moves its arm and base.",
                             argc, argv, bellhop::agent::RunMain);
}
