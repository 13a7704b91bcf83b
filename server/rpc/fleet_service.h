#pragma once

#include "bellhop/v1/fleet.grpc.pb.h"
#include "common/auth/authorizer.h"
#include "server/fleet/fleet_coordinator.h"
#include "server/fleet/level_plans.h"
#include "server/lifts/lease_manager.h"

namespace bellhop::rpc {

// The gRPC handlers of FleetService. proto/bellhop/v1/fleet.proto documents each call.
class FleetService : public v1::FleetService::WithCallbackMethod_ConnectRobot<v1::FleetService::Service> {
 public:
  // All must outlive the service.
  struct Dependencies {
    FleetRegistry& registry;
    fleet::FleetCoordinator& coordinator;
    const fleet::LevelPlans& level_plans;
    lifts::LeaseManager& lease_manager;
    Authorizer& authorizer;
  };
  explicit FleetService(Dependencies dependencies) : dependencies_(dependencies) {}

  grpc::Status ListRobots(grpc::ServerContext* context, const v1::ListRobotsRequest* request,
                          v1::ListRobotsResponse* response) override;
  grpc::ServerBidiReactor<v1::ConnectRobotRequest, v1::ConnectRobotResponse>* ConnectRobot(
      grpc::CallbackServerContext* context) override;
  grpc::Status StopRobots(grpc::ServerContext* context, const v1::StopRobotsRequest* request,
                          v1::StopRobotsResponse* response) override;
  grpc::Status PutLevelPlan(grpc::ServerContext* context, const v1::PutLevelPlanRequest* request,
                            v1::LevelPlan* response) override;
  grpc::Status GetLevelPlan(grpc::ServerContext* context, const v1::GetLevelPlanRequest* request,
                            v1::LevelPlan* response) override;
  grpc::Status ListLevelPlans(grpc::ServerContext* context, const v1::ListLevelPlansRequest* request,
                              v1::ListLevelPlansResponse* response) override;
  grpc::Status DeleteLevelPlan(grpc::ServerContext* context, const v1::DeleteLevelPlanRequest* request,
                               google::protobuf::Empty* response) override;
  grpc::Status UpdateLease(grpc::ServerContext* context, const v1::UpdateLeaseRequest* request,
                           v1::UpdateLeaseResponse* response) override;
  grpc::Status ListLeases(grpc::ServerContext* context, const v1::ListLeasesRequest* request,
                          v1::ListLeasesResponse* response) override;
  grpc::Status ClearLease(grpc::ServerContext* context, const v1::ClearLeaseRequest* request,
                          google::protobuf::Empty* response) override;

 private:
  const Dependencies dependencies_;
};

}  // namespace bellhop::rpc
