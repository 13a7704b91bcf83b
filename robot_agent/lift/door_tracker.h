#pragma once

#include "robot_agent/lift/doorway.h"

namespace bellhop::agent {

struct DoorTrackerOptions {
  int min_open_beam_count = 4;    // Beams through the doorway for the door to count as open.
  int min_closed_scan_count = 3;  // Consecutive scans with fewer beams for it to count as closed.
  double max_occlusion_s = 3;     // For so long, an open door that someone hides still counts as open.
  double peak_width_window_s = 1;
  double closing_width_drop_m = 0.15;  // Below the peak width of that window, for the door to count as closing.
};

// Tracks the pose and the opening of one lift door across laser scans.
class DoorTracker {
 public:
  // `robot_radius_m` is the distance from a wall at which the robot is clear of the doorway.
  DoorTracker(Doorway doorway, double robot_radius_m, const DoorTrackerOptions& options = {})
      : options_(options), doorway_(std::move(doorway)), robot_radius_m_(robot_radius_m) {}

  // Processes `state.scan`. Call once per scan. `detections` are the doorways that it shows from `side`; a robot at
  // rest needs none, since its odometry does not drift.
  void AddScan(const RobotState& state, Side side, std::span<const Doorway> detections);

  const Doorway& doorway() const { return doorway_; }
  double opening_width_m() const { return opening_width_m_; }
  bool IsClosed() const { return !open_time_s_; }
  bool IsClosing() const { return opening_width_m_ <= peak_width_m_ - options_.closing_width_drop_m; }
  // When the door began to open; nullopt while it is closed.
  const std::optional<double>& open_time_s() const { return open_time_s_; }

  // Returns whether a robot at `position` (odometry frame) is on `side` of the doorway.
  bool IsOnSide(Side side, const Eigen::Vector2d& position) const {
    return doorway_.ComputeWallDistance(side, position) > robot_radius_m_;
  }

  bool IsInDoorway(const Eigen::Vector2d& position) const {
    return !IsOnSide(Side::kLobby, position) && !IsOnSide(Side::kCar, position);
  }

 private:
  DoorTrackerOptions options_;
  Doorway doorway_;
  double robot_radius_m_;
  double opening_width_m_ = 0;
  double peak_width_m_ = 0;
  double peak_time_s_ = 0;
  int closed_scan_count_ = 0;
  double last_open_scan_time_s_ = -INFINITY;
  std::optional<double> open_time_s_;
};

}  // namespace bellhop::agent
