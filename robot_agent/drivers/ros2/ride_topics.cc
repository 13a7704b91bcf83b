#include "robot_agent/drivers/ros2/ride_topics.h"

#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

namespace bellhop::ros2 {

RideTopics::RideTopics(Node& node, const std::string& prefix, agent::RideApi& rides)
    : rides_(rides),
      start_(node, prefix + "/start", Qos::kReliable, kQueueDepth),
      cancel_(node, prefix + "/cancel", Qos::kReliable, kQueueDepth),
      status_(node, prefix + "/status", Qos::kLatched, kQueueDepth),
      error_(node, prefix + "/error", Qos::kReliable, kQueueDepth) {}

void RideTopics::Update(double time_s) {
  constexpr double kRepeatIntervalS = 1;
  // Cancellations come first, so that a ride whose start arrives in the same period does not move the robot.
  cancel_.TakeMessages([&](const String& message) { PublishResult(message.data, rides_.CancelRide(message.data)); });
  start_.TakeMessages([&](const String& message) { HandleStart(message.data); });
  const v1::RideStatus latest = rides_.GetLatestRide();
  if (latest.phase() == v1::RIDE_PHASE_UNSPECIFIED) return;
  if (latest.SerializeAsString() == published_status_ && std::abs(time_s - publish_time_s_) < kRepeatIntervalS) return;
  PublishResult(latest.request_id(), latest);
  publish_time_s_ = time_s;
}

void RideTopics::HandleStart(const std::string& json) {
  constexpr size_t kMaxRequestBytes = 4096;  // This runs in the control loop.
  if (json.size() > kMaxRequestBytes)
    return PublishResult("", Invalid("data: is ", json.size(), " bytes long; expected at most ", kMaxRequestBytes));
  v1::RideRequest request;
  const absl::Status status = google::protobuf::util::JsonStringToMessage(json, &request);
  if (!status.ok()) return PublishResult("", PrefixError("data: expected a RideRequest as JSON", status));
  PublishResult(request.request_id(), rides_.StartRide(request));
}

void RideTopics::PublishResult(const std::string& request_id, const absl::StatusOr<v1::RideStatus>& result) {
  std::string json;
  absl::Status status = result.status();
  if (status.ok()) {
    status = google::protobuf::util::MessageToJsonString(
        *result, &json, {.always_print_fields_with_no_presence = true, .preserve_proto_field_names = true});
  }
  if (status.ok()) {
    published_status_ = result->SerializeAsString();
    return status_.Publish({json.data()});
  }
  const nlohmann::json error = {{"request_id", request_id},
                                {"code", absl::StatusCodeToString(status.code())},
                                {"message", std::string(status.message())}};
  json = error.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  error_.Publish({json.data()});
}

}  // namespace bellhop::ros2
