#pragma once

#include "robot_agent/state/robot_state.h"

namespace bellhop::agent {

struct FramePacerOptions {
  double localized_interval_s = 30;  // Of a stationary robot. It is below the server's timeout for tracking.
  double lost_interval_s = 5;        // Of a stationary robot that is not localized.
  int min_localized_count = 5;       // Consecutive frames from one pose, after which more add nothing.
  int max_frame_count = 20;          // The same, whatever their outcomes.
  double max_translation_m = 0.05;
  double max_rotation_deg = 2;
  double max_range_change = 0.2;      // Relative, of the scan's mean: the robot was carried, or a door opened.
  double max_server_interval_s = 20;  // Bounds the effect of a faulty response.
};

// Decides how often a robot without a task sends a frame: no more often than the server allows, and rarely while the
// robot is stationary.
class FramePacer {
 public:
  explicit FramePacer(const FramePacerOptions& options = {}) : options_(options) {}

  // Records the response to a frame. `has_odometry` is false for a robot that cannot tell that it is stationary.
  void RecordObservation(const Observation& observation, bool has_odometry);

  // Forgets that the robot is stationary, so that it localizes again at the usual rate.
  void ResetStationaryState() { anchor_.reset(); }

  // Returns the least time from the last frame to the next, for a robot that would send every `idle_interval_s`.
  double GetFrameInterval(const RobotState& state, double idle_interval_s) const;

 private:
  // The pose from which the latest frames were taken.
  struct Anchor {
    Eigen::Isometry3d odom_from_base;
    double mean_range_m = 0;
    int frame_count = 0;
    int localized_count = 0;  // Consecutive.
  };

  bool IsAtAnchor(const Eigen::Isometry3d& odom_from_base, const StampedScan& scan) const;

  FramePacerOptions options_;
  double server_interval_s_ = 0;
  std::optional<Anchor> anchor_;
};

}  // namespace bellhop::agent
