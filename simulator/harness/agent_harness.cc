#include "simulator/harness/agent_harness.h"

namespace bellhop::sim {
namespace {

constexpr Interval kNominalLatencyS{0.02, 0.1};

}  // namespace

AgentHarness::AgentHarness(World& world, agent::Config config, uint32_t seed, LinkEndpoints endpoints)
    : world_(world),
      config_(std::move(config)),
      endpoints_(std::move(endpoints)),
      random_(seed),
      injector_{.nominal_latency_s = SampleUniform(random_, kNominalLatencyS)},
      hardware_(CreateFaultInjectingHardware(world, injector_)) {}

absl::StatusOr<std::unique_ptr<AgentHarness>> AgentHarness::Create(World& world, const agent::Config& config,
                                                                   uint32_t seed, LinkEndpoints endpoints) {
  if (endpoints.server_address.empty()) endpoints.server_address = config.server;
  std::unique_ptr<AgentHarness> harness(new AgentHarness(world, config, seed, std::move(endpoints)));
  RETURN_IF_ERROR(harness->StartAgent());
  return harness;
}

absl::Status AgentHarness::StartAgent() {
  agent::ServerLinks links = CreateSimulatedLinks(endpoints_, world_, injector_, random_);
  ASSIGN_OR_RETURN(agent_, agent::Agent::Create(config_, *hardware_, std::move(links), world_.robot().model()));
  return agent_->Step();
}

absl::Status AgentHarness::RunTask(const std::shared_ptr<agent::Task>& task,
                                   const std::function<bool()>& should_continue) {
  ASSIGN_OR_RETURN(const int64_t task_id, agent_->StartTask(task));
  while (agent_->IsTaskRunning(task_id) && (!should_continue || should_continue())) RETURN_IF_ERROR(agent_->Step());
  return absl::OkStatus();
}

absl::Status AgentHarness::CrashAndRestartAgent(double downtime_s) {
  agent_.reset();
  world_.AdvanceWithoutCommands(downtime_s);
  return StartAgent();
}

std::shared_ptr<agent::PressTask> AgentHarness::CreatePressTask(const std::string& label) {
  v1::PressRequest request;
  request.set_label(label);
  return std::make_shared<agent::PressTask>(agent_->robot_model(), "", request);
}

}  // namespace bellhop::sim
