#pragma once

#include "robot_agent/agent.h"
#include "robot_agent/tasks/press_task.h"
#include "simulator/harness/simulated_links.h"

namespace bellhop::sim {

// The robot name is empty, so that the server keeps no tracking state from one trial to the next.
inline agent::Config MakeTrialAgentConfig(const std::string& server_address) {
  return {.robot = "", .server = server_address};
}

// Runs the real agent in a World, against a real server, faster than real time. Each response takes a seeded mean of 20
// to 100 ms of simulated time, regardless of the server's real latency.
class AgentHarness {
 public:
  // The agent takes the model of the world's robot, and ignores config.robot_model. endpoints.server_address
  // defaults to config.server.
  // `world` must outlive the harness. Returns the error of Agent::Create or of the first control period.
  static absl::StatusOr<std::unique_ptr<AgentHarness>> Create(World& world, const agent::Config& config, uint32_t seed,
                                                              LinkEndpoints endpoints = {});

  // Starts `task`, and steps the agent until it ends. `should_continue` is called before each step; if it returns
  // false, RunTask returns with the task still running. Returns an error if another task is running.
  absl::Status RunTask(const std::shared_ptr<agent::Task>& task, const std::function<bool()>& should_continue = {});

  // Simulates a crash: destroys the agent with no stop command, advances the world by `downtime_s`, and starts a new
  // agent.
  absl::Status CrashAndRestartAgent(double downtime_s);

  // Returns a task, not yet started, that presses the button `label`.
  std::shared_ptr<agent::PressTask> CreatePressTask(const std::string& label);

  agent::Agent& agent() { return *agent_; }
  Faults& faults() { return injector_.faults; }                    // May be changed between steps.
  int affected_count() const { return injector_.affected_count; }  // See FaultInjector.
  int frame_count() const { return injector_.frame_count; }
  World& world() { return world_; }

 private:
  AgentHarness(World& world, agent::Config config, uint32_t seed, LinkEndpoints endpoints);
  absl::Status StartAgent();

  World& world_;
  agent::Config config_;
  LinkEndpoints endpoints_;
  std::mt19937 random_;
  FaultInjector injector_;
  std::unique_ptr<agent::Hardware> hardware_;
  std::unique_ptr<agent::Agent> agent_;
};

}  // namespace bellhop::sim
