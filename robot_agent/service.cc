#include "robot_agent/service.h"

#include "absl/cleanup/cleanup.h"
#include "common/lifts/bank.h"
#include "common/rpc/listener.h"
#include "common/util/names.h"
#include "robot_agent/tasks/measure_door_task.h"
#include "robot_agent/tasks/press_task.h"
#include "robot_agent/tasks/relocalize_task.h"

namespace bellhop::agent {
namespace {

constexpr std::chrono::milliseconds kPollInterval{20};

absl::Status ValidateRequest(const v1::PressRequest& request, const Config& config) {
  RETURN_IF_ERROR(CheckName("label", request.label()));
  RETURN_IF_ERROR(CheckOptionalName("request_id", request.request_id()));
  if (!request.lift().empty() && config.map.empty())
    return FailedPrecondition("lift: `map` is not set in the agent's configuration");
  return CheckOptionalName("lift", request.lift());
}

}  // namespace

template <typename Status>
grpc::Status AgentService::StreamChanges(const grpc::ServerContext& context, grpc::ServerWriter<Status>& writer,
                                         absl::FunctionRef<absl::StatusOr<Status>()> get_status,
                                         bool (*is_final)(const Status&)) {
  // Each stream occupies a listener thread. The limit keeps a thread available for Stop.
  constexpr int kMaxWatcherCount = 32;
  const absl::Cleanup decrement_count = [&] { --watcher_count_; };
  if (++watcher_count_ > kMaxWatcherCount) {
    return {grpc::RESOURCE_EXHAUSTED,
            absl::StrCat("WatchStatus and WatchRide are at their limit of ", kMaxWatcherCount, " streams")};
  }
  const Caller caller = GetCaller(context);
  for (std::string last_sent; !context.IsCancelled(); std::this_thread::sleep_for(kPollInterval)) {
    if (const absl::Status access = authorizer_.CheckNotRevoked(caller); !access.ok()) return ToGrpc(access);
    const absl::StatusOr<Status> status = get_status();
    if (!status.ok()) return ToGrpc(status.status());
    const std::string serialized = status->SerializeAsString();
    if (std::exchange(last_sent, serialized) != serialized && !writer.Write(*status)) break;
    if (is_final(*status)) return grpc::Status::OK;
  }
  return {grpc::UNAVAILABLE, "the stream was closed"};
}

absl::StatusOr<v1::TaskRecord> AgentService::RunTask(const grpc::ServerContext& context,
                                                     const std::shared_ptr<Task>& task) {
  ASSIGN_OR_RETURN(const int64_t id, dispatcher_.StartOrFindTask(task));
  const Caller caller = GetCaller(context);
  while (agent_.IsTaskRunning(id)) {
    if (context.IsCancelled()) agent_.StopTask("the call was cancelled", id);
    if (!authorizer_.CheckNotRevoked(caller).ok()) agent_.StopTask("the caller's certificate was revoked", id);
    std::this_thread::sleep_for(kPollInterval);
  }
  for (const v1::TaskRecord& record : agent_.decision_log().ListTasks()) {
    if (record.id() == id && record.response_case() != v1::TaskRecord::RESPONSE_NOT_SET) return record;
  }
  return absl::AbortedError(absl::StrCat(
      "request_id: the agent died during that task, which may have pressed a button; see `bellhop log ", id, "`"));
}

grpc::Status AgentService::Press(grpc::ServerContext* context, const v1::PressRequest* request,
                                 v1::PressResponse* response) {
  if (const absl::Status status = ValidateRequest(*request, agent_.config()); !status.ok()) return ToGrpc(status);
  v1::PressRequest press = *request;
  if (dry_run_) press.set_dry_run(true);
  const auto record = RunTask(*context, std::make_shared<PressTask>(agent_.robot_model(), agent_.config().map, press));
  if (record.ok()) *response = record->press_response();
  return ToGrpc(record.status());
}

grpc::Status AgentService::Relocalize(grpc::ServerContext* context, const v1::RelocalizeRequest* request,
                                      v1::RelocalizeResponse* response) {
  const Config& config = agent_.config();
  if (config.map.empty()) return ToGrpc(FailedPrecondition("`map` is not set in the agent's configuration"));
  const bool allow_motion = config.enable_motion && agent_.robot_model().HasLaser();
  const auto record =
      RunTask(*context, std::make_shared<RelocalizeTask>(agent_.robot_model(), config.map, *request,
                                                         RelocalizeOptions{.allow_motion = allow_motion}));
  if (record.ok()) *response = record->relocalize_response();
  return ToGrpc(record.status());
}

grpc::Status AgentService::Ride(grpc::ServerContext* context, const v1::RideRequest* request,
                                v1::RideResponse* response) {
  const absl::StatusOr<std::shared_ptr<Task>> task = dispatcher_.CreateRideTask(*request);
  if (!task.ok()) return ToGrpc(task.status());
  const auto record = RunTask(*context, *task);
  if (record.ok()) *response = record->ride_response();
  return ToGrpc(record.status());
}

grpc::Status AgentService::StartRide(grpc::ServerContext* /*context*/, const v1::StartRideRequest* request,
                                     v1::RideStatus* response) {
  return SetResponse(dispatcher_.StartRide(request->ride()), response);
}

grpc::Status AgentService::GetRide(grpc::ServerContext* /*context*/, const v1::GetRideRequest* request,
                                   v1::RideStatus* response) {
  return SetResponse(dispatcher_.GetRide(request->request_id()), response);
}

grpc::Status AgentService::WatchRide(grpc::ServerContext* context, const v1::WatchRideRequest* request,
                                     grpc::ServerWriter<v1::RideStatus>* writer) {
  return StreamChanges<v1::RideStatus>(
      *context, *writer, [&] { return dispatcher_.GetRide(request->request_id()); },
      [](const v1::RideStatus& status) { return IsFinalPhase(status.phase()); });
}

grpc::Status AgentService::CancelRide(grpc::ServerContext* /*context*/, const v1::CancelRideRequest* request,
                                      v1::RideStatus* response) {
  return SetResponse(dispatcher_.CancelRide(request->request_id()), response);
}

grpc::Status AgentService::MeasureDoor(grpc::ServerContext* context, const v1::MeasureDoorRequest* request,
                                       v1::MeasureDoorResponse* response) {
  const std::string& map = request->map().empty() ? agent_.config().map : request->map();
  if (map.empty()) return ToGrpc(FailedPrecondition("`map` is not set in the agent's configuration"));
  absl::Status status = CheckName("map", map);
  status.Update(CheckOptionalName("level", request->level()));
  if (!status.ok()) return ToGrpc(status);
  const auto record = RunTask(
      *context, std::make_shared<MeasureDoorTask>(agent_.robot_model(), map, *request,
                                                  MeasureDoorOptions{.allow_motion = agent_.config().enable_motion}));
  if (record.ok()) *response = record->measure_door_response();
  return ToGrpc(record.status());
}

grpc::Status AgentService::Stop(grpc::ServerContext* /*context*/, const v1::StopRequest* /*request*/,
                                v1::StopResponse* /*response*/) {
  agent_.StopTask("Stop was called");
  return grpc::Status::OK;
}

grpc::Status AgentService::WatchStatus(grpc::ServerContext* context, const v1::WatchStatusRequest* /*request*/,
                                       grpc::ServerWriter<v1::WatchStatusResponse>* writer) {
  return StreamChanges<v1::WatchStatusResponse>(
      *context, *writer, [&]() -> absl::StatusOr<v1::WatchStatusResponse> { return agent_.GetStatus(); },
      [](const v1::WatchStatusResponse& /*status*/) { return false; });
}

grpc::Status AgentService::ListTasks(grpc::ServerContext* /*context*/, const v1::ListTasksRequest* /*request*/,
                                     v1::ListTasksResponse* response) {
  for (v1::TaskRecord& record : agent_.decision_log().ListTasks()) *response->add_tasks() = std::move(record);
  return grpc::Status::OK;
}

grpc::Status AgentService::ListDecisions(grpc::ServerContext* /*context*/, const v1::ListDecisionsRequest* request,
                                         grpc::ServerWriter<v1::Decision>* writer) {
  return ToGrpc(agent_.decision_log().ForEachDecision(request->task_id(),
                                                      [&](const v1::Decision& decision) { writer->Write(decision); }));
}

}  // namespace bellhop::agent
