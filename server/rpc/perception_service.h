#pragma once

#include "bellhop/v1/perception.grpc.pb.h"
#include "common/auth/authorizer.h"
#include "server/fleet_registry.h"
#include "server/rpc/telemetry.h"
#include "server/scheduling/fair_share_thread_pool.h"
#include "server/scheduling/frame_rate_controller.h"
#include "server/upkeep/upkeep_manager.h"

namespace bellhop::rpc {

// The gRPC handlers of PerceptionService; proto/bellhop/v1/perception.proto documents each call. Requests run on the
// thread pool, so a queued call or an idle stream occupies no thread.
class PerceptionService : public v1::PerceptionService::CallbackService {
 public:
  // All must outlive the service.
  struct Dependencies {
    const PerceptionPipeline& pipeline;
    FleetRegistry& fleet;
    scheduling::FairShareThreadPool& thread_pool;
    Authorizer& authorizer;
    Telemetry& telemetry;
    upkeep::UpkeepManager* upkeep;  // Null on a replica.
  };
  explicit PerceptionService(Dependencies dependencies)
      : dependencies_(dependencies), rate_controller_(dependencies.thread_pool.thread_count()) {}

  double GetFrameInterval() const { return rate_controller_.GetFrameInterval(); }

  grpc::ServerUnaryReactor* Localize(grpc::CallbackServerContext* context, const v1::LocalizeRequest* request,
                                     v1::LocalizeResponse* response) override;
  grpc::ServerUnaryReactor* ParsePanel(grpc::CallbackServerContext* context, const v1::ParsePanelRequest* request,
                                       v1::ParsePanelResponse* response) override;
  grpc::ServerBidiReactor<v1::StreamFramesRequest, v1::StreamFramesResponse>* StreamFrames(
      grpc::CallbackServerContext* context) override;

 private:
  // Queues `handler`, and finishes the call with its status or with the thread pool's rejection.
  grpc::ServerUnaryReactor* ScheduleHandler(grpc::CallbackServerContext* context, scheduling::JobKind kind,
                                            size_t request_bytes, std::function<absl::Status()> handler);

  const Dependencies dependencies_;
  scheduling::FrameRateController rate_controller_;
};

}  // namespace bellhop::rpc
