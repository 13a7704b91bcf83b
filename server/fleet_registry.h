#pragma once

#include <map>
#include <mutex>
#include <set>

#include "bellhop/v1/fleet.pb.h"
#include "server/perception_pipeline.h"

namespace bellhop {

// The robots that have contacted this server, each with a session that survives reconnection, and the delivery of
// stops to them. Thread-safe.
class FleetRegistry {
 public:
  struct RobotSession {
    std::mutex mutex;  // Held while one of the robot's frames is processed.
    StreamState state;
  };

  // The server's end of a ConnectRobot call.
  class ControlStream {
   public:
    virtual ~ControlStream() = default;
    // Called with the registry locked, so it must neither block nor call the registry.
    virtual void SendStop(const std::string& stop_id) = 0;
  };

  // Returns the session of `robot_name`. Each call must be paired with UnregisterStream. An empty name gets a private
  // session and is not listed.
  std::shared_ptr<RobotSession> RegisterStream(const std::string& robot_name);
  void UnregisterStream(const std::string& robot_name);

  // Updates the robot's contact time and task from `frame`, and its location if `response` is localized.
  void RecordFrame(const std::string& robot_name, const v1::StreamFramesRequest& frame,
                   const v1::StreamFramesResponse& response);

  // Delivers the active stops to a robot that has no control stream. Returns ABORTED if `frame` belongs to a task,
  // which makes an agent end that task. A frame whose task is "idle" confirms the stops.
  absl::Status CheckFrameForStop(const std::string& robot_name, const v1::StreamFramesRequest& frame);

  // Records `report`. The first call with a `stream` sends it the active stops, and must be paired with
  // UnregisterControlStream.
  void RecordReport(const std::string& robot_name, ControlStream& stream, const v1::ConnectRobotRequest& report);
  void UnregisterControlStream(const std::string& robot_name, ControlStream& stream);

  // Replaces the active stops, and sends the new ones to every control stream.
  void SetActiveStops(std::set<std::string> stop_ids);

  // Returns the robots, sorted by name.
  v1::ListRobotsResponse ListRobots() const;

 private:
  struct Entry {
    std::shared_ptr<RobotSession> session = std::make_shared<RobotSession>();
    int stream_count = 0;  // Of both kinds.
    std::map<ControlStream*, std::set<std::string>> unconfirmed_stops_by_stream;
    v1::Robot robot;
  };

  // These require mutex_.
  Entry& GetOrCreateEntry(const std::string& robot_name);
  static void ConfirmStop(Entry& entry, const std::string& stop_id);

  mutable std::mutex mutex_;  // Guards all members below.
  std::map<std::string, Entry> robots_;
  std::set<std::string> active_stop_ids_;
};

}  // namespace bellhop
