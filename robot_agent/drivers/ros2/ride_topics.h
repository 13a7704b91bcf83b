#pragma once

#include "robot_agent/drivers/ros2/node.h"
#include "robot_agent/tasks/ride_api.h"

namespace bellhop::ros2 {

// Serves a RideApi on four std_msgs/String topics, which docs/lifts.md documents: PREFIX/start, PREFIX/cancel,
// PREFIX/status and PREFIX/error.
class RideTopics {
 public:
  // `node` and `rides` must outlive this object.
  RideTopics(Node& node, const std::string& prefix, agent::RideApi& rides);

  // Handles the requests that have arrived, and publishes the latest ride's status on a change and once a second.
  void Update(double time_s);

 private:
  static constexpr int kQueueDepth = 8;

  void HandleStart(const std::string& json);
  void PublishResult(const std::string& request_id, const absl::StatusOr<v1::RideStatus>& result);

  agent::RideApi& rides_;
  Subscription<String> start_;
  Subscription<String> cancel_;
  Publisher<String> status_;
  Publisher<String> error_;
  std::string published_status_;  // Serialized.
  double publish_time_s_ = 0;
};

}  // namespace bellhop::ros2
