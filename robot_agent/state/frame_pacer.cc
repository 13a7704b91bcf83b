#include "robot_agent/state/frame_pacer.h"

#include "common/geometry/conversions.h"

namespace bellhop::agent {
namespace {

// Returns 0 for a scan without returns.
double ComputeMeanRange(const StampedScan& scan) {
  double sum_m = 0;
  for (const Eigen::Vector2d& point : scan.points.returns) sum_m += point.norm();
  return sum_m / std::max<size_t>(scan.points.returns.size(), 1);
}

}  // namespace

bool FramePacer::IsAtAnchor(const Eigen::Isometry3d& odom_from_base, const StampedScan& scan) const {
  if (!anchor_) return false;
  const Eigen::Isometry3d motion = anchor_->odom_from_base.inverse() * odom_from_base;
  return motion.translation().norm() < options_.max_translation_m &&
         std::abs(std::atan2(motion(1, 0), motion(0, 0))) < ToRadians(options_.max_rotation_deg) &&
         std::abs(ComputeMeanRange(scan) - anchor_->mean_range_m) <= options_.max_range_change * anchor_->mean_range_m;
}

void FramePacer::RecordObservation(const Observation& observation, bool has_odometry) {
  const double interval_s = observation.response.min_frame_interval_s();
  server_interval_s_ = interval_s > 0 ? std::min(interval_s, options_.max_server_interval_s) : 0;
  if (!has_odometry) return anchor_.reset();
  if (!IsAtAnchor(observation.odom_from_base, observation.scan))
    anchor_ = {observation.odom_from_base, ComputeMeanRange(observation.scan)};
  ++anchor_->frame_count;
  const bool is_localized = observation.response.localize().outcome() == v1::OUTCOME_LOCALIZED;
  anchor_->localized_count = is_localized ? anchor_->localized_count + 1 : 0;
}

double FramePacer::GetFrameInterval(const RobotState& state, double idle_interval_s) const {
  const double interval_s = std::max(idle_interval_s, server_interval_s_);
  if (!IsAtAnchor(FromProto(state.odometry), state.scan)) return interval_s;
  if (anchor_->localized_count >= options_.min_localized_count)
    return std::max(interval_s, options_.localized_interval_s);
  return anchor_->frame_count >= options_.max_frame_count ? std::max(interval_s, options_.lost_interval_s) : interval_s;
}

}  // namespace bellhop::agent
