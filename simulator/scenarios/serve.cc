#include "simulator/scenarios/serve.h"

#include <iostream>

#include "absl/strings/str_join.h"
#include "common/rpc/listener.h"
#include "common/util/process.h"
#include "simulator/bridges/ros2_robot.h"
#include "simulator/bridges/simulator_service.h"
#include "simulator/panels/panel_generator.h"
#include "simulator/scenarios/survey.h"
#include "simulator/world/hotel.h"

namespace bellhop::sim {
namespace {

absl::Status ServeRos2([[maybe_unused]] World& world, [[maybe_unused]] int domain_id) {
#ifdef BELLHOP_ROS2
  ASSIGN_OR_RETURN(const std::jthread robot_thread, StartRos2Robot(world, domain_id));
  std::cout << "listening on ROS 2 domain " << domain_id << "\n" << std::flush;
  WaitForTermination();
  return absl::OkStatus();
#else
  return FailedPrecondition("--ros2: this simulator was built without Cyclone DDS");
#endif
}

absl::StatusOr<std::unique_ptr<World>> CreateHotelWorld(uint32_t seed, const WorldOptions& options) {
  std::mt19937 random(~seed);
  auto site =
      std::make_shared<Site>(std::make_shared<SiteLayout>(GenerateHotel(seed, options.lift)), options.site, random);
  return World::Create(std::move(site), random, options);
}

absl::Status ServeGrpc(World& world, const ServeOptions& options) {
  SimulatorService service(world, options.real_time_factor);
  ASSIGN_OR_RETURN(const auto listener, Listener::Start(options.listen_address, {&service}));
  listener->PrintAddress();
  WaitForTermination();
  return absl::OkStatus();
}

}  // namespace

absl::Status ServeWorld(const std::string& server_address, uint32_t seed, const WorldOptions& world_options,
                        const ServeOptions& options) {
  BlockTerminationSignals();
  std::mt19937 random(seed);
  const Panel car_panel = GenerateCarPanel(random);
  const BuildingLayout layout = options.operate_lift ? BuildingLayout::kMultiLevel : BuildingLayout::kRooms;
  ASSIGN_OR_RETURN(const auto world, options.scenario == Scenario::kDefault
                                         ? World::Create(car_panel, seed, layout, world_options)
                                         : CreateHotelWorld(seed, world_options));
  if (!options.map.empty()) RETURN_IF_ERROR(SurveyBuilding(*world, Client(server_address), options.map).status());
  if (options.start_in_car) {
    world->TeleportRobotIntoCar();
  } else {
    world->TeleportRobotToLanding(world->building().main_level_index);
  }
  std::cerr << "the lift serves "
            << absl::StrJoin(world->HasOperatingLift() ? world->levels() : car_panel.floor_labels, " ") << "\n";
  return options.use_ros2 ? ServeRos2(*world, options.domain_id) : ServeGrpc(*world, options);
}

}  // namespace bellhop::sim
