#pragma once

#include "bellhop/v1/agent.grpc.pb.h"
#include "common/auth/authorizer.h"
#include "robot_agent/task_dispatcher.h"

namespace bellhop::agent {

// The gRPC handlers of AgentService. agent.proto documents each method.
class AgentService : public v1::AgentService::Service {
 public:
  // `agent` and `authorizer` must outlive the service. If `dry_run` is true, every press is a dry run.
  AgentService(Agent& agent, Authorizer& authorizer, bool dry_run)
      : agent_(agent), authorizer_(authorizer), dry_run_(dry_run) {}

  // For other transports, which must share the service's request ids.
  RideApi& rides() { return dispatcher_; }

  grpc::Status Press(grpc::ServerContext* context, const v1::PressRequest* request,
                     v1::PressResponse* response) override;
  grpc::Status Relocalize(grpc::ServerContext* context, const v1::RelocalizeRequest* request,
                          v1::RelocalizeResponse* response) override;
  grpc::Status Ride(grpc::ServerContext* context, const v1::RideRequest* request, v1::RideResponse* response) override;
  grpc::Status StartRide(grpc::ServerContext* context, const v1::StartRideRequest* request,
                         v1::RideStatus* response) override;
  grpc::Status GetRide(grpc::ServerContext* context, const v1::GetRideRequest* request,
                       v1::RideStatus* response) override;
  grpc::Status WatchRide(grpc::ServerContext* context, const v1::WatchRideRequest* request,
                         grpc::ServerWriter<v1::RideStatus>* writer) override;
  grpc::Status CancelRide(grpc::ServerContext* context, const v1::CancelRideRequest* request,
                          v1::RideStatus* response) override;
  grpc::Status MeasureDoor(grpc::ServerContext* context, const v1::MeasureDoorRequest* request,
                           v1::MeasureDoorResponse* response) override;
  grpc::Status Stop(grpc::ServerContext* context, const v1::StopRequest* request, v1::StopResponse* response) override;
  grpc::Status WatchStatus(grpc::ServerContext* context, const v1::WatchStatusRequest* request,
                           grpc::ServerWriter<v1::WatchStatusResponse>* writer) override;
  grpc::Status ListTasks(grpc::ServerContext* context, const v1::ListTasksRequest* request,
                         v1::ListTasksResponse* response) override;
  grpc::Status ListDecisions(grpc::ServerContext* context, const v1::ListDecisionsRequest* request,
                             grpc::ServerWriter<v1::Decision>* writer) override;

 private:
  // Calls TaskDispatcher::StartOrFindTask, and blocks until that task ends. Cancellation of `context` aborts the task.
  absl::StatusOr<v1::TaskRecord> RunTask(const grpc::ServerContext& context, const std::shared_ptr<Task>& task);
  // Writes the result of `get_status` now and after each change, until it is final or the call is cancelled.
  template <typename Status>
  grpc::Status StreamChanges(const grpc::ServerContext& context, grpc::ServerWriter<Status>& writer,
                             absl::FunctionRef<absl::StatusOr<Status>()> get_status, bool (*is_final)(const Status&));

  Agent& agent_;
  Authorizer& authorizer_;
  const bool dry_run_;
  TaskDispatcher dispatcher_{agent_};
  std::atomic<int> watcher_count_ = 0;
};

}  // namespace bellhop::agent
