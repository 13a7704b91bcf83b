// Follows one robot's stream by odometry between verified poses, to tell where the frames that fail were taken.
#pragma once

#include <semaphore>

#include "server/localization/pose/camera_pose.h"
#include "server/upkeep/place_counts.h"

namespace bellhop::upkeep {

struct StreamMonitorOptions {
  // A keyframe is this far from the previous one. Only keyframes count, so a parked robot adds nothing.
  double keyframe_distance_m = 0.3;
  double keyframe_angle_deg = 15;
  int max_unposed_miss_count = 8;  // Without a pose, this many misses count for the last localized place.

  // An anchor is a verified pose with standard deviations below these.
  double max_anchor_stddev_m = 0.1;
  double max_anchor_stddev_deg = 2;
  // Dead reckoning from an anchor ends after this path, in which a radian counts as `path_m_per_rad`.
  double max_path_m = 40;
  double path_m_per_rad = 0.5;
  double max_standstill_s = 10;  // It also ends after this long without a keyframe: the robot may be in a lift.
  // Frames are offered if dead reckoning meets the next anchor within the base plus the drift, and within the maximum.
  double base_closure_error_m = 0.1;
  double drift_m_per_m = 0.03;
  double max_closure_error_m = 0.4;
  double base_closure_error_deg = 2;
  double drift_deg_per_m = 0.3;
  double max_closure_error_deg = 6;

  size_t max_held_frame_count = 64;
  size_t max_held_bytes = 16 << 20;
};

// Returns whether two views with positions and headings show about the same.
bool HaveSimilarPoses(const v1::View& first, const v1::View& second);

// The place of the nearest imported view.
struct NearestPlace {
  db::Id place_id = 0;      // 0 if no view is near.
  bool is_certain = false;  // No other place's view is nearly as close.
};
NearestPlace FindNearestPlace(const maps::MapSnapshot& map, const std::string& level, const Eigen::Vector2d& position);

// Not thread-safe.
class StreamMonitor {
 public:
  struct Result {
    std::optional<PlaceOutcome> outcome;  // Without its time.
    // Earlier frames that had no verified pose, with their images, levels and tracked poses.
    std::vector<v1::View> offered_views;
  };

  // Takes the stream's next `frame`, which was valid, and its `response` on `map`. Holds frames only if the map's
  // `collect_frames` is set, and while it has one of `holding_permits`, which bound the memory of all streams, and must
  // outlive the monitor.
  Result AddFrame(const maps::MapSnapshot& map, const v1::StreamFramesRequest& frame,
                  const v1::LocalizeResponse& response, std::counting_semaphore<>& holding_permits);

  // Forgets the robot's position, and drops the held frames.
  void Reset();

 private:
  struct Anchor {
    std::string level;
    Eigen::Isometry3d map_from_odom;
    bool is_planar = false;  // The level's views have no 6-DoF poses.
  };
  struct HeldFrame {
    v1::View view;  // Its pose is from the first anchor alone.
    Eigen::Isometry3d odom_from_camera;
    double path_m = 0;
  };
  struct ReleasePermit {
    void operator()(std::counting_semaphore<>* permits) const { permits->release(); }
  };
  // The path since the last anchor.
  struct Segment {
    Anchor anchor;
    double path_m = 0;
    std::vector<HeldFrame> frames;
    size_t held_bytes = 0;
    std::unique_ptr<std::counting_semaphore<>, ReleasePermit> permit;
  };

  // Returns whether `frame` is a keyframe, and extends or ends the segment.
  bool AdvanceToFrame(const v1::StreamFramesRequest& frame, const v1::LocalizeResponse& response);
  std::optional<Anchor> MakeAnchor(const localization::View& best_view, const v1::LocalizeResponse& response,
                                   const Eigen::Isometry3d& odom_from_camera) const;
  void HoldFrame(Segment& segment, const v1::StreamFramesRequest& frame, const Eigen::Isometry3d& odom_from_camera,
                 std::counting_semaphore<>& holding_permits) const;
  // Returns the frames of `segment`, with the closure error spread along it, or nothing if that error is too large.
  std::vector<v1::View> CloseSegment(Segment segment, const Anchor& end,
                                     const Eigen::Isometry3d& odom_from_camera) const;

  StreamMonitorOptions options_;
  db::Id map_id_ = 0;
  std::optional<Eigen::Isometry3d> keyframe_odom_from_base_;
  std::pair<v1::Outcome, int64_t> last_result_;  // With the best view's id. Without odometry, a change is a keyframe.
  double last_frame_time_s_ = -INFINITY;
  double last_progress_time_s_ = -INFINITY;  // Of the last keyframe or anchor.
  db::Id last_place_id_ = 0;
  int miss_count_ = 0;  // Keyframes since the last localized one.
  std::optional<Segment> segment_;
};

}  // namespace bellhop::upkeep
