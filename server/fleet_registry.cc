#include "server/fleet_registry.h"

#include <google/protobuf/util/time_util.h>

#include "absl/time/clock.h"
#include "common/geometry/conversions.h"

namespace bellhop {
namespace {

// Returns the pose of the base or, if `frame` does not say where the camera is on it, that of the camera.
std::optional<v1::Pose2> ComputeRobotPose(const v1::StreamFramesRequest& frame, const v1::Candidate& camera) {
  if (!camera.has_position() || !camera.has_yaw_rad()) return std::nullopt;
  Eigen::Vector2d position(camera.position().x(), camera.position().y());
  double yaw_rad = camera.yaw_rad();
  if (const auto mount = FromProto(frame.base_from_camera()); frame.has_base_from_camera() && mount.ok()) {
    yaw_rad = WrapAngle(yaw_rad - std::atan2((*mount)(1, 2), (*mount)(0, 2)));
    position -= Eigen::Rotation2Dd(yaw_rad) * mount->translation().head<2>();
  }
  v1::Pose2 pose;
  pose.set_x(position.x());
  pose.set_y(position.y());
  pose.set_yaw_rad(yaw_rad);
  return pose;
}

void RecordContact(const std::string& task, v1::Robot& robot) {
  *robot.mutable_last_contact_time() =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(absl::GetCurrentTimeNanos());
  robot.set_task(task);
}

}  // namespace

FleetRegistry::Entry& FleetRegistry::GetOrCreateEntry(const std::string& robot_name) {
  constexpr size_t kMaxRobotCount = 10'000;
  if (robots_.size() >= kMaxRobotCount && !robots_.contains(robot_name)) {
    // Evicts the disconnected robot with the oldest contact time, if there is one.
    const auto eviction_candidate = std::ranges::min_element(robots_, {}, [](const auto& robot) {
      return std::pair(robot.second.stream_count, robot.second.robot.last_contact_time().seconds());
    });
    if (eviction_candidate->second.stream_count == 0) robots_.erase(eviction_candidate);
  }
  return robots_[robot_name];
}

std::shared_ptr<FleetRegistry::RobotSession> FleetRegistry::RegisterStream(const std::string& robot_name) {
  if (robot_name.empty()) return std::make_shared<RobotSession>();
  const std::scoped_lock lock(mutex_);
  Entry& entry = GetOrCreateEntry(robot_name);
  ++entry.stream_count;
  return entry.session;
}

void FleetRegistry::UnregisterStream(const std::string& robot_name) {
  const std::scoped_lock lock(mutex_);
  if (const auto it = robots_.find(robot_name); it != robots_.end()) --it->second.stream_count;
}

void FleetRegistry::RecordFrame(const std::string& robot_name, const v1::StreamFramesRequest& frame,
                                const v1::StreamFramesResponse& response) {
  const std::scoped_lock lock(mutex_);
  const auto it = robots_.find(robot_name);
  if (it == robots_.end()) return;
  v1::Robot& robot = it->second.robot;
  RecordContact(frame.task(), robot);
  robot.set_min_frame_interval_s(response.min_frame_interval_s());
  if (response.localize().outcome() != v1::OUTCOME_LOCALIZED) return;
  robot.set_map(frame.localize().map());
  *robot.mutable_last_seen() = response.localize().candidates(0);
  *robot.mutable_last_seen_time() = robot.last_contact_time();
  robot.clear_pose();
  if (const std::optional<v1::Pose2> pose = ComputeRobotPose(frame, robot.last_seen())) *robot.mutable_pose() = *pose;
}

void FleetRegistry::ConfirmStop(Entry& entry, const std::string& stop_id) {
  constexpr int kMaxConfirmedCount = 8;
  auto& stop_ids = *entry.robot.mutable_confirmed_stop_ids();
  if (std::ranges::count(stop_ids, stop_id) > 0) return;
  if (stop_ids.size() == kMaxConfirmedCount) stop_ids.erase(stop_ids.begin());
  *stop_ids.Add() = stop_id;
}

absl::Status FleetRegistry::CheckFrameForStop(const std::string& robot_name, const v1::StreamFramesRequest& frame) {
  const std::scoped_lock lock(mutex_);
  if (active_stop_ids_.empty() || frame.task().empty()) return absl::OkStatus();
  const auto it = robots_.find(robot_name);
  if (it == robots_.end() || !it->second.unconfirmed_stops_by_stream.empty()) return absl::OkStatus();
  for (const std::string& stop_id : active_stop_ids_) {
    if (frame.task() == "idle") ConfirmStop(it->second, stop_id);
    if (std::ranges::count(it->second.robot.confirmed_stop_ids(), stop_id) == 0)
      return absl::AbortedError("an operator stopped the fleet");
  }
  return absl::OkStatus();
}

// Several robots may share a name by mistake, so a stop is confirmed only once each of the name's streams has done so.
void FleetRegistry::RecordReport(const std::string& robot_name, ControlStream& stream,
                                 const v1::ConnectRobotRequest& report) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = GetOrCreateEntry(robot_name);
  const auto [stops, is_new] = entry.unconfirmed_stops_by_stream.try_emplace(&stream, active_stop_ids_);
  if (is_new) {
    ++entry.stream_count;
    for (const std::string& stop_id : active_stop_ids_) stream.SendStop(stop_id);
  }
  RecordContact(report.status().task(), entry.robot);
  *entry.robot.mutable_status() = report.status();
  for (const std::string& stop_id : report.confirmed_stop_ids()) {
    if (stops->second.erase(stop_id) > 0 &&
        std::ranges::none_of(entry.unconfirmed_stops_by_stream,
                             [&](const auto& other) { return other.second.contains(stop_id); }))
      ConfirmStop(entry, stop_id);
  }
}

void FleetRegistry::UnregisterControlStream(const std::string& robot_name, ControlStream& stream) {
  const std::scoped_lock lock(mutex_);
  if (const auto it = robots_.find(robot_name);
      it != robots_.end() && it->second.unconfirmed_stops_by_stream.erase(&stream) > 0)
    --it->second.stream_count;
}

void FleetRegistry::SetActiveStops(std::set<std::string> stop_ids) {
  const std::scoped_lock lock(mutex_);
  if (stop_ids == active_stop_ids_) return;
  for (auto& [name, entry] : robots_) {
    for (auto& [stream, unconfirmed_ids] : entry.unconfirmed_stops_by_stream) {
      std::erase_if(unconfirmed_ids, [&](const std::string& stop_id) { return !stop_ids.contains(stop_id); });
      for (const std::string& stop_id : stop_ids) {
        if (active_stop_ids_.contains(stop_id)) continue;
        unconfirmed_ids.insert(stop_id);
        stream->SendStop(stop_id);
      }
    }
  }
  active_stop_ids_ = std::move(stop_ids);
}

v1::ListRobotsResponse FleetRegistry::ListRobots() const {
  v1::ListRobotsResponse response;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, entry] : robots_) {
    v1::Robot& robot = *response.add_robots() = entry.robot;
    robot.set_name(name);
    robot.set_connected(entry.stream_count > 0);
  }
  return response;
}

}  // namespace bellhop
