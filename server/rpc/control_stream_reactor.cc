#include "server/rpc/control_stream_reactor.h"

#include "common/rpc/listener.h"
#include "common/util/names.h"

namespace bellhop::rpc {
namespace {

absl::Status ValidateReport(const v1::ConnectRobotRequest& report) {
  constexpr size_t kMaxReportBytes = 16 << 10;
  if (report.ByteSizeLong() > kMaxReportBytes)
    return Invalid("the report is ", report.ByteSizeLong(), " bytes long; expected at most ", kMaxReportBytes);
  RETURN_IF_ERROR(CheckName("status.robot", report.status().robot()));
  return CheckOptionalName("status.task", report.status().task());
}

class ControlStreamReactor : public grpc::ServerBidiReactor<v1::ConnectRobotRequest, v1::ConnectRobotResponse>,
                             public FleetRegistry::ControlStream {
 public:
  ControlStreamReactor(const grpc::CallbackServerContext& context, FleetRegistry& fleet, Authorizer& authorizer)
      : fleet_(fleet), authorizer_(authorizer), caller_(GetCaller(context)) {
    StartRead(&report_);
  }

  void SendStop(const std::string& stop_id) override {
    const std::scoped_lock lock(mutex_);
    queued_response_.add_stop_ids(stop_id);
    WriteQueuedResponse();
  }

  void OnReadDone(bool ok) override {
    const absl::Status status = ok ? HandleReport() : absl::OkStatus();
    if (ok && status.ok()) return StartRead(&report_);
    fleet_.UnregisterControlStream(robot_name_, *this);
    {
      const std::scoped_lock lock(mutex_);
      is_finished_ = true;
    }
    Finish(ToGrpc(status));
  }

  void OnWriteDone(bool ok) override {
    const std::scoped_lock lock(mutex_);
    is_writing_ = !ok;  // After a failure, the pending read fails too, and ends the call.
    WriteQueuedResponse();
  }

  void OnDone() override { delete this; }

 private:
  absl::Status HandleReport() {
    RETURN_IF_ERROR(authorizer_.CheckNotRevoked(caller_));
    RETURN_IF_ERROR(ValidateReport(report_));
    RETURN_IF_ERROR(caller_.CheckActsAs("status.robot", report_.status().robot()));
    if (robot_name_.empty()) {
      robot_name_ = report_.status().robot();
      // An empty response tells the robot that it is connected.
      const std::scoped_lock lock(mutex_);
      is_writing_ = true;
      StartWrite(&response_);
    }
    fleet_.RecordReport(robot_name_, *this, report_);
    return absl::OkStatus();
  }

  // Requires mutex_.
  void WriteQueuedResponse() {
    if (is_writing_ || is_finished_ || queued_response_.stop_ids().empty()) return;
    is_writing_ = true;
    response_ = std::exchange(queued_response_, {});
    StartWrite(&response_);
  }

  FleetRegistry& fleet_;
  Authorizer& authorizer_;
  const Caller caller_;
  v1::ConnectRobotRequest report_;
  std::string robot_name_;

  std::mutex mutex_;  // Guards all members below.
  v1::ConnectRobotResponse response_;
  v1::ConnectRobotResponse queued_response_;
  bool is_writing_ = false;
  bool is_finished_ = false;
};

}  // namespace

grpc::ServerBidiReactor<v1::ConnectRobotRequest, v1::ConnectRobotResponse>* CreateControlStreamReactor(
    const grpc::CallbackServerContext& context, FleetRegistry& fleet, Authorizer& authorizer) {
  return new ControlStreamReactor(context, fleet, authorizer);
}

}  // namespace bellhop::rpc
