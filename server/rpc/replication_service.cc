#include "server/rpc/replication_service.h"

#include "common/rpc/listener.h"
#include "server/lifts/lift_requests.h"

namespace bellhop::rpc {
namespace {

grpc::ServerUnaryReactor* FinishAtOnce(grpc::CallbackServerContext* context, const grpc::Status& status) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(status);
  return reactor;
}

}  // namespace

// All replicas share one client id, so that together they get the share of the pool that one robot gets.
template <typename Request, typename Response, typename Method>
grpc::ServerUnaryReactor* ReplicationService::ScheduleFeedCall(grpc::CallbackServerContext* context, Method method,
                                                               const Request* request, Response* response) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  const auto run_call = [=, this]() -> absl::Status {
    if (context->IsCancelled()) return absl::CancelledError();
    ASSIGN_OR_RETURN(*response, (feed_.*method)(*request));
    return absl::OkStatus();
  };
  thread_pool_.SubmitJob(
      {"replication", scheduling::JobKind::kBulk, request->ByteSizeLong(), [=](const absl::Status& admission) {
         reactor->Finish(ToGrpc(admission.ok() ? scheduling::CatchExceptions(run_call) : admission));
       }});
  return reactor;
}

grpc::ServerUnaryReactor* ReplicationService::ListMapHeads(grpc::CallbackServerContext* context,
                                                           const v1::ListMapHeadsRequest* request,
                                                           v1::ListMapHeadsResponse* response) {
  if (feed_.HasCurrentHeads(*request))
    return FinishAtOnce(context, SetResponse(feed_.ListMapHeads(*request), response));
  return ScheduleFeedCall(context, &replication::ChangeFeed::ListMapHeads, request, response);
}

grpc::ServerUnaryReactor* ReplicationService::DiffBuckets(grpc::CallbackServerContext* context,
                                                          const v1::DiffBucketsRequest* request,
                                                          v1::DiffBucketsResponse* response) {
  return ScheduleFeedCall(context, &replication::ChangeFeed::DiffBuckets, request, response);
}

grpc::ServerUnaryReactor* ReplicationService::ReadViewData(grpc::CallbackServerContext* context,
                                                           const v1::ReadViewDataRequest* request,
                                                           v1::ReadViewDataResponse* response) {
  return ScheduleFeedCall(context, &replication::ChangeFeed::ReadViewData, request, response);
}

grpc::ServerUnaryReactor* ReplicationService::GetReplicaStatus(grpc::CallbackServerContext* context,
                                                               const v1::GetReplicaStatusRequest* request,
                                                               v1::ReplicaStatus* response) {
  return FinishAtOnce(context, SetResponse(DescribeReplica(request->map()), response));
}

absl::StatusOr<v1::ReplicaStatus> ReplicationService::DescribeReplica(const std::string& map_name) const {
  if (replica_ == nullptr) return FailedPrecondition("this server is not a replica: it has no --replica-of");
  v1::ReplicaStatus status = replica_->GetStatus();
  v1::ListLiftsRequest request;
  request.set_map(map_name);
  request.set_resolve(true);
  if (const auto response = lifts::ListLifts(registry_, request); response.ok())
    *status.mutable_lifts() = response->lifts();
  return status;
}

}  // namespace bellhop::rpc
