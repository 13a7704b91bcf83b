#include "server/rpc/perception_service.h"

#include "common/rpc/listener.h"
#include "common/util/names.h"

namespace bellhop::rpc {
namespace {

double GetSteadyTime() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Serves one StreamFrames call. It reads continuously; while a frame is being processed or its response written, only
// the newest later frame is kept.
class FrameStreamReactor : public grpc::ServerBidiReactor<v1::StreamFramesRequest, v1::StreamFramesResponse> {
 public:
  FrameStreamReactor(const PerceptionService::Dependencies& dependencies,
                     scheduling::FrameRateController& rate_controller, grpc::CallbackServerContext& context)
      : dependencies_(dependencies),
        rate_controller_(rate_controller),
        rate_stream_(rate_controller.AddStream()),
        context_(context),
        caller_(GetCaller(context)),
        client_id_(GetClientId(context)) {
    dependencies_.telemetry.open_streams().Increment();
    if (dependencies_.telemetry.open_streams().Value() > kMaxStreams) {
      Finish({grpc::RESOURCE_EXHAUSTED, absl::StrCat("the server has too many streams; the limit is ", kMaxStreams)});
    } else {
      StartRead(&read_buffer_);
    }
  }

  void OnReadDone(bool ok) override {
    std::unique_lock lock(mutex_);
    if (finished_) return;
    input_closed_ = !ok;
    if (ok) {
      if (pending_frame_) dependencies_.telemetry.CountDroppedFrame();
      pending_frame_ = std::exchange(read_buffer_, {});
      pending_arrival_time_s_ = GetSteadyTime();
      if (!pending_frame_->has_parse_panel()) rate_controller_.RecordArrival(rate_stream_, pending_arrival_time_s_);
      StartRead(&read_buffer_);
    }
    if (!has_active_frame_) ScheduleNextFrame(lock, absl::OkStatus());
  }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    ScheduleNextFrame(lock, ok ? absl::OkStatus() : absl::CancelledError());
  }

  void OnDone() override {
    if (session_ != nullptr) dependencies_.fleet.UnregisterStream(robot_name_);
    rate_controller_.RemoveStream(rate_stream_);
    dependencies_.telemetry.open_streams().Decrement();
    delete this;
  }

 private:
  // Single frames fail to localize in any building, so a robot counts as lost only after several in a row.
  bool IsLost(const v1::StreamFramesRequest& frame) const {
    constexpr int kLostFrameCount = 3;
    return unlocalized_count_ >= kLostFrameCount || frame.task() == "relocalize";
  }

  // A robot that localizes during a ride stands in a car whose door is about to close.
  scheduling::JobKind ClassifyFrame(const v1::StreamFramesRequest& frame) const {
    if (frame.has_parse_panel()) return scheduling::JobKind::kPanel;
    return IsLost(frame) || frame.task() == "ride" ? scheduling::JobKind::kRelocalization
                                                   : scheduling::JobKind::kLocalization;
  }

  // Called when no frame is active. Schedules the pending frame, or finishes the stream if `status` is an error or the
  // input is closed, or else does nothing. It may release `lock`, and `this` may then be deleted.
  void ScheduleNextFrame(std::unique_lock<std::mutex>& lock, const absl::Status& status) {
    has_active_frame_ = status.ok() && pending_frame_.has_value();
    if (has_active_frame_) {
      scheduling::FairShareThreadPool::Job job{client_id_, ClassifyFrame(*pending_frame_),
                                               pending_frame_->ByteSizeLong(),
                                               [this](const absl::Status& admission) { RunFrameJob(admission); }};
      scheduling::FairShareThreadPool& thread_pool = dependencies_.thread_pool;
      lock.unlock();
      thread_pool.SubmitJob(std::move(job));
    } else if (!status.ok() || input_closed_) {
      finished_ = true;
      lock.unlock();
      Finish(ToGrpc(status));
    }
  }

  void RunFrameJob(absl::Status status) {
    std::unique_lock lock(mutex_);
    const v1::StreamFramesRequest frame =
        std::exchange(pending_frame_, std::nullopt).value_or(v1::StreamFramesRequest());
    const double arrival_time_s = pending_arrival_time_s_;
    lock.unlock();
    if (!status.ok()) dependencies_.telemetry.CountRefusal(status);
    if (status.ok())
      status = context_.IsCancelled() ? absl::CancelledError()
                                      : scheduling::CatchExceptions([&] { return HandleFrame(frame, arrival_time_s); });
    dependencies_.telemetry.CountCall("frame", status.code(), GetSteadyTime() - arrival_time_s);
    if (status.ok()) return StartWrite(&response_);
    lock.lock();
    ScheduleNextFrame(lock, status);
  }

  absl::Status HandleFrame(const v1::StreamFramesRequest& frame, double arrival_time_s) {
    RETURN_IF_ERROR(dependencies_.authorizer.CheckNotRevoked(caller_));
    RETURN_IF_ERROR(CheckOptionalName("robot", frame.robot()));
    RETURN_IF_ERROR(CheckOptionalName("task", frame.task()));
    RETURN_IF_ERROR(caller_.CheckActsAs("robot", frame.robot()));
    if (session_ == nullptr) session_ = dependencies_.fleet.RegisterStream(robot_name_ = frame.robot());
    RETURN_IF_ERROR(dependencies_.fleet.CheckFrameForStop(robot_name_, frame));
    const std::scoped_lock lock(session_->mutex);
    // The frames of a task decide where a robot moves, and are few, so they get full effort.
    const bool is_urgent = frame.task() == "ride" || frame.task() == "relocalize";
    const bool low_latency =
        !is_urgent && (rate_controller_.NeedsLowLatency() || dependencies_.thread_pool.GetQueueLength() > 0);
    const double start_time_s = GetSteadyTime();
    ASSIGN_OR_RETURN(response_, dependencies_.pipeline.ProcessFrame(frame, session_->state, low_latency));
    const double end_time_s = GetSteadyTime();
    if (frame.has_localize())
      unlocalized_count_ = response_.localize().outcome() == v1::OUTCOME_LOCALIZED ? 0 : unlocalized_count_ + 1;
    if (frame.has_parse_panel()) {
      rate_controller_.RecordPanel(end_time_s - start_time_s);
      response_.set_min_frame_interval_s(rate_controller_.GetFrameInterval());
    } else {
      response_.set_min_frame_interval_s(rate_controller_.RecordFrame(
          rate_stream_, {start_time_s - arrival_time_s, end_time_s - start_time_s, low_latency, IsLost(frame)},
          end_time_s));
    }
    dependencies_.fleet.RecordFrame(robot_name_, frame, response_);
    if (dependencies_.upkeep != nullptr) dependencies_.upkeep->RecordFrame(upkeep_monitor_, frame, response_);
    if (response_.has_localize()) dependencies_.telemetry.CountOutcome(response_.localize());
    return absl::OkStatus();
  }

  const PerceptionService::Dependencies& dependencies_;
  scheduling::FrameRateController& rate_controller_;
  const scheduling::FrameRateController::StreamId rate_stream_;
  grpc::CallbackServerContext& context_;
  const Caller caller_;
  const std::string client_id_;
  v1::StreamFramesRequest read_buffer_;

  // Accessed only on behalf of the active frame, so they need no lock.
  std::string robot_name_;
  std::shared_ptr<FleetRegistry::RobotSession> session_;
  v1::StreamFramesResponse response_;
  upkeep::StreamMonitor upkeep_monitor_;
  int64_t unlocalized_count_ = 0;  // Consecutive frames.

  std::mutex mutex_;  // Guards all members below.
  std::optional<v1::StreamFramesRequest> pending_frame_;
  double pending_arrival_time_s_ = 0;
  bool has_active_frame_ = false;
  bool input_closed_ = false;
  bool finished_ = false;
};

}  // namespace

grpc::ServerUnaryReactor* PerceptionService::ScheduleHandler(grpc::CallbackServerContext* context,
                                                             scheduling::JobKind kind, size_t request_bytes,
                                                             std::function<absl::Status()> handler) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  dependencies_.thread_pool.SubmitJob({GetClientId(*context), kind, request_bytes,
                                       [=, this, handler = std::move(handler)](const absl::Status& admission) {
                                         if (!admission.ok()) dependencies_.telemetry.CountRefusal(admission);
                                         // gRPC also cancels a call whose deadline expired while it was queued.
                                         reactor->Finish(ToGrpc(!admission.ok() ? admission
                                                                : context->IsCancelled()
                                                                    ? absl::CancelledError()
                                                                    : scheduling::CatchExceptions(handler)));
                                       }});
  return reactor;
}

grpc::ServerUnaryReactor* PerceptionService::Localize(grpc::CallbackServerContext* context,
                                                      const v1::LocalizeRequest* request,
                                                      v1::LocalizeResponse* response) {
  return ScheduleHandler(context, scheduling::JobKind::kLocalization, request->ByteSizeLong(),
                         [=, this]() -> absl::Status {
                           ASSIGN_OR_RETURN(*response, dependencies_.pipeline.Localize(*request));
                           dependencies_.telemetry.CountOutcome(*response);
                           return absl::OkStatus();
                         });
}

grpc::ServerUnaryReactor* PerceptionService::ParsePanel(grpc::CallbackServerContext* context,
                                                        const v1::ParsePanelRequest* request,
                                                        v1::ParsePanelResponse* response) {
  return ScheduleHandler(context, scheduling::JobKind::kPanel, request->ByteSizeLong(), [=, this]() -> absl::Status {
    const double start_time_s = GetSteadyTime();
    ASSIGN_OR_RETURN(*response, dependencies_.pipeline.ParsePanel(*request));
    rate_controller_.RecordPanel(GetSteadyTime() - start_time_s);
    return absl::OkStatus();
  });
}

grpc::ServerBidiReactor<v1::StreamFramesRequest, v1::StreamFramesResponse>* PerceptionService::StreamFrames(
    grpc::CallbackServerContext* context) {
  return new FrameStreamReactor(dependencies_, rate_controller_, *context);
}

}  // namespace bellhop::rpc
