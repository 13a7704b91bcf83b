#include "server/rpc/fleet_service.h"

#include "common/rpc/listener.h"
#include "server/rpc/control_stream_reactor.h"

namespace bellhop::rpc {

grpc::Status FleetService::ListRobots(grpc::ServerContext* /*context*/, const v1::ListRobotsRequest* /*request*/,
                                      v1::ListRobotsResponse* response) {
  *response = dependencies_.coordinator.ListRobots();
  return grpc::Status::OK;
}

grpc::ServerBidiReactor<v1::ConnectRobotRequest, v1::ConnectRobotResponse>* FleetService::ConnectRobot(
    grpc::CallbackServerContext* context) {
  return CreateControlStreamReactor(*context, dependencies_.registry, dependencies_.authorizer);
}

grpc::Status FleetService::StopRobots(grpc::ServerContext* /*context*/, const v1::StopRobotsRequest* request,
                                      v1::StopRobotsResponse* response) {
  return SetResponse(dependencies_.coordinator.StopRobots(*request), response);
}

grpc::Status FleetService::PutLevelPlan(grpc::ServerContext* /*context*/, const v1::PutLevelPlanRequest* request,
                                        v1::LevelPlan* response) {
  return SetResponse(dependencies_.level_plans.PutPlan(*request), response);
}

grpc::Status FleetService::GetLevelPlan(grpc::ServerContext* /*context*/, const v1::GetLevelPlanRequest* request,
                                        v1::LevelPlan* response) {
  return SetResponse(dependencies_.level_plans.GetPlan(*request), response);
}

grpc::Status FleetService::ListLevelPlans(grpc::ServerContext* /*context*/, const v1::ListLevelPlansRequest* request,
                                          v1::ListLevelPlansResponse* response) {
  return SetResponse(dependencies_.level_plans.ListPlans(*request), response);
}

grpc::Status FleetService::DeleteLevelPlan(grpc::ServerContext* /*context*/, const v1::DeleteLevelPlanRequest* request,
                                           google::protobuf::Empty* /*response*/) {
  return ToGrpc(dependencies_.level_plans.DeletePlan(*request));
}

grpc::Status FleetService::UpdateLease(grpc::ServerContext* context, const v1::UpdateLeaseRequest* request,
                                       v1::UpdateLeaseResponse* response) {
  const absl::Status authorization = GetCaller(*context).CheckActsAs("lease.robot", request->lease().robot());
  if (!authorization.ok()) return ToGrpc(authorization);
  return SetResponse(dependencies_.lease_manager.UpdateLease(*request), response);
}

grpc::Status FleetService::ListLeases(grpc::ServerContext* /*context*/, const v1::ListLeasesRequest* request,
                                      v1::ListLeasesResponse* response) {
  return SetResponse(dependencies_.lease_manager.ListLeases(request->map()), response);
}

grpc::Status FleetService::ClearLease(grpc::ServerContext* /*context*/, const v1::ClearLeaseRequest* request,
                                      google::protobuf::Empty* /*response*/) {
  return ToGrpc(dependencies_.lease_manager.ClearLease(*request));
}

}  // namespace bellhop::rpc
