#include "robot_agent/lift/door_tracker.h"

namespace bellhop::agent {

void DoorTracker::AddScan(const RobotState& state, Side side, std::span<const Doorway> detections) {
  if (IsOnSide(side, state.position())) RefineDoorway(doorway_, detections, side);
  const DoorOpening opening = MeasureOpening(doorway_, state.scan);
  opening_width_m_ = opening.width_m;
  if (opening_width_m_ >= peak_width_m_ || state.time_s - peak_time_s_ > options_.peak_width_window_s) {
    peak_width_m_ = opening_width_m_;
    peak_time_s_ = state.time_s;
  }
  // Uses the beam count, because a person in an open doorway reduces the width to 0.
  const bool is_open = opening.beam_count >= options_.min_open_beam_count;
  if (is_open) last_open_scan_time_s_ = state.scan.time_s;
  const bool is_hidden = opening.is_occluded && state.scan.time_s - last_open_scan_time_s_ < options_.max_occlusion_s;
  closed_scan_count_ = is_open || is_hidden ? 0 : closed_scan_count_ + 1;
  if (is_open && !open_time_s_) open_time_s_ = state.scan.time_s;
  if (closed_scan_count_ >= options_.min_closed_scan_count) open_time_s_.reset();
}

}  // namespace bellhop::agent
