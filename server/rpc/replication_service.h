#pragma once

#include "server/replication/change_feed.h"
#include "server/replication/replica.h"
#include "server/scheduling/fair_share_thread_pool.h"

namespace bellhop::rpc {

// The gRPC handlers of ReplicationService. proto/bellhop/v1/replication.proto documents each call. A transfer is a bulk
// job of the thread pool, and holds no thread while a slow link carries its response.
class ReplicationService : public v1::ReplicationService::CallbackService {
 public:
  // All arguments must outlive the service. `replica` is null on a primary.
  ReplicationService(const maps::MapRepository& repository, const replication::Replica* replica,
                     scheduling::FairShareThreadPool& thread_pool)
      : registry_(repository.registry()), feed_(repository), replica_(replica), thread_pool_(thread_pool) {}

  grpc::ServerUnaryReactor* ListMapHeads(grpc::CallbackServerContext* context, const v1::ListMapHeadsRequest* request,
                                         v1::ListMapHeadsResponse* response) override;
  grpc::ServerUnaryReactor* DiffBuckets(grpc::CallbackServerContext* context, const v1::DiffBucketsRequest* request,
                                        v1::DiffBucketsResponse* response) override;
  grpc::ServerUnaryReactor* ReadViewData(grpc::CallbackServerContext* context, const v1::ReadViewDataRequest* request,
                                         v1::ReadViewDataResponse* response) override;
  grpc::ServerUnaryReactor* GetReplicaStatus(grpc::CallbackServerContext* context,
                                             const v1::GetReplicaStatusRequest* request,
                                             v1::ReplicaStatus* response) override;

 private:
  template <typename Request, typename Response, typename Method>
  grpc::ServerUnaryReactor* ScheduleFeedCall(grpc::CallbackServerContext* context, Method method,
                                             const Request* request, Response* response);
  absl::StatusOr<v1::ReplicaStatus> DescribeReplica(const std::string& map_name) const;

  const maps::MapRegistry& registry_;
  replication::ChangeFeed feed_;
  const replication::Replica* const replica_;
  scheduling::FairShareThreadPool& thread_pool_;
};

}  // namespace bellhop::rpc
