#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "bellhop/v1/fleet.grpc.pb.h"
#include "common/auth/credentials.h"

namespace bellhop::agent {

// Keeps a ConnectRobot stream to the server open, on threads of its own. It reports the robot's status, and carries
// out the stops that an operator sends to the whole fleet.
class FleetLink {
 public:
  // Each is called on one of the link's threads.
  struct Callbacks {
    std::function<v1::WatchStatusResponse()> get_status;
    std::function<void()> stop;                  // Must return only once no further motion is commanded.
    std::function<void()> on_connection_change;  // The server was reached, or lost.
  };

  FleetLink(std::string server_address, Credentials credentials, Callbacks callbacks);

 private:
  using Stream = grpc::ClientReaderWriter<v1::ConnectRobotRequest, v1::ConnectRobotResponse>;

  void RunConnectionLoop(const std::stop_token& stop_token);
  absl::Status RunStream(const std::stop_token& stop_token);
  void WriteReports(const std::stop_token& stop_token, Stream& stream);
  void HandleStop(const std::string& stop_id);

  const std::string server_address_;
  const Credentials credentials_;
  const Callbacks callbacks_;
  std::deque<std::string> handled_stop_ids_;  // The last few, so that a stop that is sent again ends no later task.

  std::mutex mutex_;
  std::vector<std::string> unreported_stop_ids_;  // Guarded by mutex_.
  std::condition_variable_any stop_handled_;
  std::jthread thread_;
};

}  // namespace bellhop::agent
