#include "server/server_builder.h"

#include <iostream>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "common/util/names.h"
#include "server/console/http_server.h"
#include "server/lifts/rise_recorder.h"
#include "server/mapping/reconstruction.h"
#include "server/rpc/access_service.h"
#include "server/rpc/fleet_service.h"
#include "server/rpc/map_service.h"
#include "server/rpc/perception_service.h"
#include "server/rpc/replication_service.h"
#include "server/rpc/ride_metrics.h"

namespace bellhop {
namespace {

// Polls a shared store for other servers' writes, and retries failed reads of any store. While either fails, the health
// check reports NOT_SERVING.
void RunStoreSyncLoop(const std::stop_token& stop_token, maps::MapRepository& repository, const Listener& listener) {
  constexpr std::chrono::milliseconds kSyncInterval{200};
  for (absl::Status last_status; !stop_token.stop_requested(); std::this_thread::sleep_for(kSyncInterval)) {
    absl::Status status = repository.database().IsShared() ? repository.registry().SyncFromStore() : absl::OkStatus();
    if (status.ok()) status = repository.registry().CheckFeaturesAreReadable();
    if (std::exchange(last_status, status) == status) continue;
    listener.SetReady(status.ok());
    LOG_IF(INFO, status.ok()) << "the store is available again";
    LOG_IF(ERROR, !status.ok()) << status.message();
  }
}

absl::StatusOr<localization::Embedder> LoadEmbedder(const std::string& model_directory) {
  ASSIGN_OR_RETURN(localization::Embedder embedder, localization::Embedder::Load(model_directory));
  LOG_IF(WARNING, embedder.name() == "gradients")
      << "mobilenetv3.safetensors is not in " << model_directory
      << ", so embeddings use gradient and color histograms, which localize fewer images. `./run build` downloads it.";
  return embedder;
}

struct OpenedMaps {
  std::shared_ptr<maps::MapRepository> repository;
  std::unique_ptr<replication::Replica> replica;  // Null on a primary.
};

absl::Status CheckReplicaOptions(const ServerOptions& options) {
  if (options.replica_of.empty()) return absl::OkStatus();
  if (!absl::StrContains(options.replica_of, ':'))
    return Invalid("--replica-of: '", options.replica_of, "' is not HOST:PORT");
  if (options.replica_of == options.listen_address)
    return Invalid("--replica-of: equals --listen; expected another server");
  for (const std::string& map_name : options.replica_maps) RETURN_IF_ERROR(CheckName("--map", map_name));
  return absl::OkStatus();
}

absl::StatusOr<OpenedMaps> OpenMaps(const ServerOptions& options, const Credentials& credentials) {
  ASSIGN_OR_RETURN(localization::Embedder embedder, LoadEmbedder(options.model_directory));
  if (options.replica_of.empty()) {
    ASSIGN_OR_RETURN(auto repository, maps::MapRepository::Open(options.database_address, std::move(embedder),
                                                                mapping::UpdateAllReconstructions));
    return OpenedMaps{std::move(repository)};
  }
  ASSIGN_OR_RETURN(auto replica, replication::Replica::Open(options.database_address, std::move(embedder),
                                                            {options.replica_of, options.replica_maps, credentials}));
  constexpr std::chrono::seconds kFirstDownloadTimeout{5};
  if (replica->GetStatus().maps().empty()) replica->WaitForFirstAttempt(kFirstDownloadTimeout);
  return OpenedMaps{replica->repository(), std::move(replica)};
}

}  // namespace

// Each member may refer to those above it, so they are destroyed in a safe order.
struct Server::Components {
  Components(OpenedMaps opened_maps, panel::Parser parser, Credentials credentials, const ServerOptions& options)
      : repository(std::move(opened_maps.repository)),
        replica(std::move(opened_maps.replica)),
        pipeline(*repository, std::move(parser)),
        lease_manager(repository->registry(), db::LeaseStore(repository->database()), options.lease_clock,
                      [this](const v1::UpdateLeaseRequest& request) {
                        ride_metrics.CountRide(request);
                        rise_recorder.SubmitReport(request);
                      }),
        authorizer(std::move(credentials), [this](const absl::Status& status) { telemetry.CountRefusal(status); }),
        thread_pool(options.worker_count),
        masker(options.model_directory, options.mask_people) {}

  std::shared_ptr<maps::MapRepository> repository;
  std::unique_ptr<replication::Replica> replica;
  PerceptionPipeline pipeline;
  lifts::RiseRecorder rise_recorder{repository->editor()};
  rpc::RideMetrics ride_metrics;
  lifts::LeaseManager lease_manager;
  FleetRegistry fleet;
  fleet::FleetCoordinator fleet_coordinator{fleet, db::FleetStore(repository->database())};
  fleet::LevelPlans level_plans{repository->registry(), db::FleetStore(repository->database())};
  rpc::Telemetry telemetry;
  Authorizer authorizer;
  scheduling::FairShareThreadPool thread_pool;
  privacy::PeopleMasker masker;
  upkeep::UpkeepManager upkeep{*repository, masker, thread_pool};
  rpc::PerceptionService perception_service{
      {pipeline, fleet, thread_pool, authorizer, telemetry, replica == nullptr ? &upkeep : nullptr}};
  rpc::MapService map_service{*repository, lease_manager, thread_pool, authorizer, masker, upkeep};
  rpc::FleetService fleet_service{{fleet, fleet_coordinator, level_plans, lease_manager, authorizer}};
  rpc::ReplicationService replication_service{*repository, replica.get(), thread_pool};
  replication::RevocationKeeper revocation_keeper{repository->database(), authorizer.credentials()};
  rpc::AccessService access_service{revocation_keeper};
  std::unique_ptr<Listener> listener;
  std::jthread revocation_sync_thread;  // Only on a replica.
  std::jthread store_sync_thread;
  std::unique_ptr<console::HttpServer> http_server;
};

Server::Server(std::unique_ptr<Components> components) : components_(std::move(components)) {}

Server::~Server() = default;

const std::string& Server::address() const { return components_->listener->address(); }

void Server::PrintAddresses() const {
  components_->listener->PrintAddress();
  if (components_->http_server != nullptr)
    std::cout << "the console is at " << components_->http_server->url() << "\n" << std::flush;
}

absl::StatusOr<std::unique_ptr<Server>> ServerBuilder::BuildAndStart() const {
  const bool has_http = !options_.http_address.empty();
  ASSIGN_OR_RETURN(const Credentials credentials,
                   PrefixError("--credentials", Credentials::Load(options_.credentials_directory)));
  RETURN_IF_ERROR(PrefixError("--listen", Listener::CheckAddress(options_.listen_address, credentials)));
  if (has_http) RETURN_IF_ERROR(PrefixError("--http", Listener::CheckAddress(options_.http_address, credentials)));
  RETURN_IF_ERROR(CheckReplicaOptions(options_));

  constexpr int kMaxThreadsPerPanel = 2;
  ASSIGN_OR_RETURN(panel::Parser parser,
                   panel::Parser::Load(options_.model_directory, std::min(options_.worker_count, kMaxThreadsPerPanel)));
  ASSIGN_OR_RETURN(OpenedMaps opened_maps, OpenMaps(options_, credentials));
  auto components =
      std::make_unique<Server::Components>(std::move(opened_maps), std::move(parser), credentials, options_);

  ASSIGN_OR_RETURN(
      components->listener,
      Listener::Start(options_.listen_address,
                      {&components->perception_service, &components->map_service, &components->fleet_service,
                       &components->replication_service, &components->access_service},
                      &components->authorizer, components->telemetry.CreateInterceptorFactory()));
  components->fleet_coordinator.Start(components->listener->address());
  if (components->replica != nullptr)
    components->revocation_sync_thread = StartRevocationSync(options_.replica_of, credentials);
  components->store_sync_thread =
      std::jthread(RunStoreSyncLoop, std::ref(*components->repository), std::cref(*components->listener));
  if (has_http) {
    const auto export_metrics = [&parts = *components] {
      return parts.telemetry.ExportMetrics(parts.thread_pool.GetQueueLength()) +
             parts.ride_metrics.ExportMetrics(parts.repository->registry(), parts.lease_manager,
                                              parts.fleet_coordinator.ListRobots());
    };
    ASSIGN_OR_RETURN(components->http_server,
                     console::HttpServer::Start(options_.http_address, components->authorizer,
                                                components->listener->CreateInProcessChannel(), export_metrics));
  }
  return std::unique_ptr<Server>(new Server(std::move(components)));
}

}  // namespace bellhop
