// The real agent and server, with a simulated robot.
#include <csignal>

#include "common/geometry/angles.h"
#include "common/rpc/listener.h"
#include "robot_agent/drivers/sim/sim_driver.h"
#include "simulator/bridges/simulator_service.h"
#include "simulator/panels/panel_generator.h"
#include "simulator/scenarios/mapped_site.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The robot starts in the lift car.
class Robot : public ServerFixture {
 protected:
  Robot() {
    std::mt19937 random(3);
    world_ = ValueOrThrow(sim::World::Create(sim::GenerateCarPanel(random), 3));
    world_->TeleportRobotIntoCar();
  }

  sim::World& world() { return *world_; }
  std::unique_ptr<sim::AgentHarness> CreateHarness(sim::World& world) {
    return ValueOrThrow(sim::AgentHarness::Create(world, {.server = address()}, 1));
  }

 private:
  std::unique_ptr<sim::World> world_;
};

TEST_F(Robot, RotatesToFindThePanelAndRefusesANonexistentFloor) {
  world().TeleportRobot(4.9, 0, -std::copysign(1, world().car_panel().world_from_panel().translation().y()));
  const auto harness = CreateHarness(world());
  const auto invalid_task = harness->CreatePressTask("77");
  ThrowIfError(harness->RunTask(invalid_task));
  EXPECT_EQ(invalid_task->result().result(), v1::PRESS_RESULT_REFUSED);
  EXPECT_THAT(invalid_task->result().reason(), HasSubstr("has no button '77'"));
  ThrowIfError(harness->RunTask(harness->CreatePressTask("2")));
  EXPECT_THAT(world().GetGroundTruth().fired_labels, ElementsAre("2"));
}

TEST_F(Robot, StopsWithin100MsInEveryStateAndThenRunsTheNextTask) {
  const auto harness = CreateHarness(world());
  const auto step_agent = [&](int period_count) {
    for (int i = 0; i < period_count; ++i) ThrowIfError(harness->agent().Step());
    return world().GetGroundTruth();
  };
  for (const char* state : {"moving", "looking", "reaching", "stroking", "retracting"}) {
    const auto task = harness->CreatePressTask("1");
    ThrowIfError(harness->RunTask(task, [&] { return task->GetStateName() != state; }));
    ASSERT_EQ(task->GetStateName(), state) << task->result().reason();
    EXPECT_ERROR(harness->agent().StartTask(harness->CreatePressTask("2")), "busy");
    step_agent(3);
    harness->agent().StopTask("test");
    const sim::GroundTruth after_100_ms = step_agent(5);
    EXPECT_LT((step_agent(25).fingertip - after_100_ms.fingertip).norm(), 0.002) << state;
  }
  ThrowIfError(harness->RunTask(harness->CreatePressTask("2")));
  EXPECT_THAT(world().GetGroundTruth().fired_labels, ElementsAre("1", "2"));
}

TEST_F(Robot, DoesNotEnterAnOpenShaft) {
  std::mt19937 random(1);
  const auto site = ValueOrThrow(sim::MappedSite::Create(address(), sim::BuildingLayout::kMultiLevel, random));
  const v1::RideRequest request = site->PrepareRide(random);
  site->world().SetShaftOpen(true);
  const auto harness = CreateHarness(site->world());
  const auto task = site->CreateRideTask(*harness, request);
  std::string lease_table;
  ThrowIfError(harness->RunTask(task, [&] {
    if (lease_table.empty() && task->GetStateName() == "waiting")
      lease_table = RunShell("bellhop lift leases " + site->map()).output;
    return true;
  }));
  EXPECT_THAT(task->result().reason(), HasSubstr("no level floor"));
  EXPECT_FALSE(site->world().GetGroundTruth().collided);
  EXPECT_THAT(lease_table, ::testing::ContainsRegex("main +robot +waiting"));
}

TEST_F(Robot, HeightSensorsAndSpeechCrossTheGrpcBridge) {
  sim::SimulatorService service(world(), 10);
  const auto listener = ValueOrThrow(Listener::Start("127.0.0.1:0", {&service}));
  const agent::Readings readings = ValueOrThrow(agent::SimDriver(listener->address()).Cycle({.speech = "Excuse me."}));
  ASSERT_EQ(readings.imu.size(), 1);
  EXPECT_NEAR(readings.imu[0].value.acceleration_m_s2.z(), 9.8, 1.2);
  EXPECT_NEAR(readings.pressure.value().value.pressure_pa, 100'750, 1900);
  EXPECT_EQ(world().GetGroundTruth().speech_count, 1);
}

// Runs bellhop-agent as a child process, connected over gRPC, at up to twice real time.
class AgentProcess : public Robot {
 protected:
  // Starts the agent, replacing any that is running.
  void StartAgent() {
    const std::filesystem::path config_path = temp_directory / "agent.yaml";
    ThrowIfError(WriteFile(config_path, absl::StrCat("listen: 127.0.0.1:0\nmap: site\nserver: ", address(),
                                                     "\nsimulator: ", listener_->address(),
                                                     "\nlog_folder: ", (temp_directory / "log").string())));
    agent_ = ValueOrThrow(ServerProcess::Start("bellhop-agent", {"--config", config_path}));
  }
  void KillAgent() { agent_->Terminate(SIGKILL); }

  // Runs `script` with BELLHOP_AGENT set, and returns its output.
  std::string RunAgentCommand(const std::string& script) {
    return RunShell("export BELLHOP_AGENT=" + agent_->address() + "\n" + script).output;
  }

  // Polls the agent's status until its server_connected field equals `is_connected`.
  void WaitUntilServerConnected(bool is_connected) {
    RunAgentCommand(absl::StrCat("until bellhop status --json | grep -q 'server_connected\":",
                                 is_connected ? "true" : "false", "'; do sleep 0.02; done"));
  }

 private:
  sim::SimulatorService service_{world(), 2};
  std::unique_ptr<Listener> listener_ = ValueOrThrow(Listener::Start("127.0.0.1:0", {&service_}));
  std::unique_ptr<ServerProcess> agent_;
};

TEST_F(AgentProcess, RepeatedRequestIdDoesNotPressTwiceEvenAfterARestart) {
  StartAgent();
  const std::string first_output = RunAgentCommand("bellhop press 2 --request-id a");
  EXPECT_THAT(first_output, HasSubstr("confirmed: "));
  StartAgent();
  EXPECT_EQ(RunAgentCommand("bellhop press 2 --request-id a"), first_output);
  EXPECT_THAT(RunAgentCommand("bellhop press 3 --request-id a"), HasSubstr("was used to press '2'"));
  EXPECT_THAT(world().GetGroundTruth().fired_labels, ElementsAre("2"));

  EXPECT_THAT(RunAgentCommand("bellhop log"), ::testing::ContainsRegex("\n1 .* press 2 +(un)?confirmed"));
  EXPECT_THAT(RunAgentCommand("bellhop log 1 --draw out"),
              ::testing::ContainsRegex("reaching +'2' is at .* out/1-[0-9]+.drawn.jpg"));
  EXPECT_EQ(RunAgentCommand("stat -c %a log log/* out/* | sort -u"), "600\n700\n");
}

TEST_F(AgentProcess, ReconnectsAfterTheServerStartsLateHangsOrRestarts) {
  ImportSiteMap();
  KillServer();
  StartAgent();
  StartServer();
  WaitUntilServerConnected(true);
  kill(pid(), SIGSTOP);
  WaitUntilServerConnected(false);
  kill(pid(), SIGCONT);
  WaitUntilServerConnected(true);
  KillServer();
  WaitUntilServerConnected(false);
  StartServer();
  RunAgentCommand("bellhop press 2");
  EXPECT_THAT(world().GetGroundTruth().fired_labels, ElementsAre("2"));
}

TEST_F(AgentProcess, RobotStopsIfTheAgentIsKilledWhileDriving) {
  // At the end of the car that is farther from the panel, so that the robot must drive.
  const Eigen::Vector3d panel = world().car_panel().world_from_panel().translation();
  const double start_x_m = panel.x() > 4.9 ? 4.55 : 5.25;
  world().TeleportRobot(start_x_m, 0, std::atan2(panel.y(), panel.x() - start_x_m));
  StartAgent();
  RunAgentCommand("bellhop press 2 --request-id a >/dev/null 2>&1 &");
  while (world().GetGroundTruth().speed_m_s < 0.05) {
    ASSERT_FALSE(world().GetGroundTruth().first_contact_s) << "the robot pressed without driving";
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  KillAgent();
  const sim::GroundTruth at_kill = world().GetGroundTruth();
  while (world().GetGroundTruth().time_s < at_kill.time_s + 3)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(world().GetGroundTruth().speed_m_s, 0);
  EXPECT_LT((world().GetGroundTruth().fingertip - at_kill.fingertip).norm(), 0.3);
  StartAgent();
  EXPECT_THAT(RunAgentCommand("bellhop press 2 --request-id a"), HasSubstr("died during that task"));
}

}  // namespace
}  // namespace bellhop::testing
