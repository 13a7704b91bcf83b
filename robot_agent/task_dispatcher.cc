#include "robot_agent/task_dispatcher.h"

#include <random>

#include "common/util/names.h"
#include "robot_agent/tasks/ride_status.h"
#include "robot_agent/tasks/ride_task.h"

namespace bellhop::agent {
namespace {

constexpr const char* kCancelledBeforeStart = "the ride was cancelled before it started";

const std::string& GetRequestId(const v1::TaskRecord& record) {
  return record.has_ride() ? record.ride().request_id() : record.press().request_id();
}

std::string DescribeRequest(const v1::TaskRecord& record) {
  return record.has_ride()
             ? absl::StrCat("ride to '", record.ride().level(), "' in '", record.ride().lift(), "'")
             : absl::StrCat(record.press().dry_run() ? "plan" : "press", " '", record.press().label(), "'");
}

v1::RideStatus MakeUnstartedRideStatus(const std::string& request_id) {
  v1::RideStatus status;
  status.set_phase(v1::RIDE_PHASE_NOT_BOARDED);
  status.set_request_id(request_id);
  status.set_reason(kCancelledBeforeStart);
  status.set_cancel_requested(true);
  return status;
}

}  // namespace

std::optional<v1::TaskRecord> TaskDispatcher::FindRecord(const std::string& request_id) {
  if (request_id.empty()) return std::nullopt;
  for (v1::TaskRecord& record : agent_.decision_log().ListTasks()) {
    if (GetRequestId(record) == request_id) return std::move(record);
  }
  return std::nullopt;
}

absl::StatusOr<int64_t> TaskDispatcher::StartOrFindTask(const std::shared_ptr<Task>& task) {
  const v1::TaskRecord requested = task->GetRecord();
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(cancelled_ids_, GetRequestId(requested)) > 0)
    return absl::CancelledError(absl::StrCat("request_id: ", kCancelledBeforeStart));
  const std::optional<v1::TaskRecord> logged = FindRecord(GetRequestId(requested));
  if (!logged) return agent_.StartTask(task);
  if (DescribeRequest(*logged) != DescribeRequest(requested))
    return Invalid("request_id: was used to ", DescribeRequest(*logged));
  return logged->id();
}

absl::StatusOr<std::shared_ptr<Task>> TaskDispatcher::CreateRideTask(v1::RideRequest request) {
  const Config& config = agent_.config();
  if (config.map.empty()) return FailedPrecondition("`map` is not set in the agent's configuration");
  RETURN_IF_ERROR(CheckName("level", request.level()));
  RETURN_IF_ERROR(CheckName("lift", request.lift()));
  RETURN_IF_ERROR(CheckOptionalName("from_level", request.from_level()));
  RETURN_IF_ERROR(CheckOptionalName("request_id", request.request_id()));
  if (request.from_level() == request.level() && !request.from_car())
    return Invalid("level: '", request.level(), "' equals from_level; expected another level");
  if (request.from_level().empty()) request.set_from_level(agent_.GetStatus().level());
  std::random_device random;
  const LeaseHolder holder{config.map, config.robot, absl::StrCat(random(), "-", random())};
  return std::make_shared<RideTask>(agent_.robot_model(), holder, std::move(request));
}

absl::StatusOr<v1::RideStatus> TaskDispatcher::StartRide(const v1::RideRequest& request) {
  RETURN_IF_ERROR(CheckName("request_id", request.request_id()));
  ASSIGN_OR_RETURN(const std::shared_ptr<Task> task, CreateRideTask(request));
  absl::Status status = StartOrFindTask(task).status();
  if (!status.ok() && !absl::IsCancelled(status)) return status;
  return GetRide(request.request_id());
}

absl::StatusOr<v1::RideStatus> TaskDispatcher::GetRide(const std::string& request_id) {
  RETURN_IF_ERROR(CheckName("request_id", request_id));
  // The lock keeps another ride from starting, so a logged ride is either the agent's latest or has ended.
  const std::scoped_lock lock(mutex_);
  if (v1::RideStatus latest = GetLatestRide(); latest.request_id() == request_id) return latest;
  if (std::ranges::count(cancelled_ids_, request_id) > 0) return MakeUnstartedRideStatus(request_id);
  const std::optional<v1::TaskRecord> record = FindRecord(request_id);
  if (!record || !record->has_ride()) return NotFound("request_id: the log has no ride '", request_id, "'");
  return ConvertToRideStatus(*record);
}

absl::StatusOr<v1::RideStatus> TaskDispatcher::CancelRide(const std::string& request_id) {
  constexpr size_t kMaxCancelledIdCount = 256;
  RETURN_IF_ERROR(CheckName("request_id", request_id));
  {
    const std::scoped_lock lock(mutex_);
    const std::optional<v1::TaskRecord> record = FindRecord(request_id);
    if (record && record->has_ride()) agent_.CancelTask(record->id());
    if (!record && std::ranges::count(cancelled_ids_, request_id) == 0) cancelled_ids_.push_back(request_id);
    if (cancelled_ids_.size() > kMaxCancelledIdCount) cancelled_ids_.pop_front();
  }
  return GetRide(request_id);
}

}  // namespace bellhop::agent
