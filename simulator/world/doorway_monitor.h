#pragma once

#include "simulator/world/site.h"

namespace bellhop::sim {

// Measures how long a robot rests in a lift's doorway while it could drive straight out of it, forward or backward,
// without coming near a person or another robot. A robot rests until it has moved 5 cm or turned 10 degrees.
class DoorwayMonitor {
 public:
  // `robot_id` identifies `body` in `site`. `door_index` is that of the nearest door.
  void Step(const Site& site, const void* robot_id, const RobotBody& body, int door_index, double duration_s);

  double max_rest_s() const { return max_rest_s_; }

 private:
  Eigen::Vector3d rest_pose_ = Eigen::Vector3d::Zero();
  double rest_s_ = 0;
  double max_rest_s_ = 0;
};

}  // namespace bellhop::sim
