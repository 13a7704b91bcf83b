#include "simulator/scenarios/mapped_site.h"

#include <random>

#include "robot_agent/connection/replica_client.h"
#include "simulator/panels/panel_generator.h"
#include "simulator/scenarios/survey.h"
#include "simulator/world/hotel.h"

namespace bellhop::sim {

MappedSite::MappedSite(const std::string& server_address, WorldOptions world_options)
    : server_address_(server_address),
      world_options_(std::move(world_options)),
      client_(server_address, {.retry_timeout = std::chrono::seconds(5)}),
      map_(absl::StrCat("trials-", std::random_device()())) {}

MappedSite::~MappedSite() {
  replica_.reset();
  PurgeMap(client_, map_).IgnoreError();
}

absl::StatusOr<std::unique_ptr<MappedSite>> MappedSite::Create(const std::string& server_address, BuildingLayout layout,
                                                               std::mt19937& random,
                                                               const WorldOptions& world_options) {
  std::unique_ptr<MappedSite> site(new MappedSite(server_address, world_options));
  if (layout == BuildingLayout::kHotel) {
    site->layout_ = std::make_shared<SiteLayout>(GenerateHotel(random(), world_options.lift));
  } else {
    Panel car_panel = GenerateCarPanel(random);
    site->layout_ = std::make_shared<SiteLayout>(
        GenerateSiteLayout(std::move(car_panel), random(), layout, world_options.lift, world_options.requested_label));
  }
  // The survey takes place before any passenger arrives.
  std::mt19937 survey_random(random());
  site->site_ = std::make_shared<Site>(site->layout_, world_options.site, survey_random);
  ASSIGN_OR_RETURN(site->world_, site->CreateWorld(survey_random));
  RETURN_IF_ERROR(SurveyBuilding(*site->world_, site->client_, site->map_).status());
  ASSIGN_OR_RETURN(const v1::ListLiftsResponse banks, site->client_.ListResolvedLifts(site->map_));
  site->banks_.assign(banks.lifts().begin(), banks.lifts().end());
  if (!world_options.site.cars_have_network) RETURN_IF_ERROR(site->StartReplica());
  return site;
}

absl::Status MappedSite::StartReplica() {
  constexpr std::chrono::minutes kSyncTimeout{5};
  replica_ =
      std::make_unique<RestartableServer>(std::vector<std::string>{"--replica-of", server_address_, "--map", map_});
  RETURN_IF_ERROR(replica_->StartProcess());
  return agent::ReplicaClient(replica_->address(), {}).WaitUntilCurrent(map_, kSyncTimeout).status();
}

std::mt19937 MappedSite::ResetSite(uint32_t trial_seed) {
  constexpr double kHotelWarmUpS = 90;  // So that passengers are already under way.
  world_.reset();
  leases_ = lifts::LeaseTable();
  ride_count_ = 0;
  std::mt19937 random(trial_seed);
  site_ = std::make_shared<Site>(layout_, world_options_.site, random);
  if (layout_->type == BuildingLayout::kHotel) site_->AdvanceTo(kHotelWarmUpS);
  return random;
}

absl::StatusOr<std::unique_ptr<World>> MappedSite::CreateWorld(const std::mt19937& random) {
  return World::Create(site_, random, world_options_);
}

absl::Status MappedSite::ResetWorld(uint32_t trial_seed) {
  ASSIGN_OR_RETURN(world_, CreateWorld(ResetSite(trial_seed)));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<AgentHarness>> MappedSite::CreateHarness(World& world, uint32_t seed,
                                                                        const std::string& log_directory) {
  constexpr double kIdleRateHz = 0.01;  // No trial scores the frames between tasks.
  const auto update_lease = [this](const v1::UpdateLeaseRequest& request) {
    return leases_.UpdateLease(request.lease(), banks_, absl::UnixEpoch() + absl::Seconds(site_->time_s()));
  };
  agent::Config config = MakeTrialAgentConfig(server_address_);
  config.map = map_;
  config.idle_rate_hz = kIdleRateHz;
  config.log_directory = log_directory;
  return AgentHarness::Create(
      world, config, seed,
      {.replica_address = replica_ != nullptr ? replica_->address() : "", .update_lease = update_lease});
}

v1::RideRequest MappedSite::SampleRideRequest(int origin_index, std::mt19937& random) const {
  const std::vector<Level>& levels = layout_->building.levels;
  v1::RideRequest request;
  request.set_lift(kLiftName);
  request.set_from_level(levels[origin_index].name);
  request.set_level(levels[(origin_index + 1 + random() % (levels.size() - 1)) % levels.size()].name);
  return request;
}

v1::RideRequest MappedSite::PrepareRide(std::mt19937& random) {
  const int origin_index = random() % layout_->building.levels.size();
  MoveRobotToLanding(origin_index);
  return SampleRideRequest(origin_index, random);
}

void MappedSite::MoveRobotToLanding(int level_index) {
  constexpr double kRetryIntervalS = 1;
  while (!world_->TeleportRobotToLanding(level_index)) world_->AdvanceWithoutCommands(kRetryIntervalS);
}

std::shared_ptr<agent::RideTask> MappedSite::CreateRideTask(AgentHarness& harness, const v1::RideRequest& request,
                                                            const std::string& robot_name) {
  return std::make_shared<agent::RideTask>(harness.agent().robot_model(),
                                           agent::LeaseHolder{map_, robot_name, absl::StrCat("ride-", ++ride_count_)},
                                           request);
}

void MappedSite::ClearLeases(const std::string& robot_name) {
  std::vector<v1::Lease> leases = leases_.leases();
  std::erase_if(leases, [&](const v1::Lease& lease) { return lease.robot() == robot_name; });
  leases_ = lifts::LeaseTable(std::move(leases));
}

}  // namespace bellhop::sim
