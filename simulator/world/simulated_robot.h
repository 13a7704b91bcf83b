#pragma once

#include <opencv2/core/types.hpp>

#include "robot_agent/model/robot_model.h"
#include "simulator/world/visual_mesh.h"

namespace bellhop::sim {

// A robot's static properties. Loading is slow, so all the worlds of a run share one instance.
class SimulatedRobot {
 public:
  struct Visual {
    int link_index;
    VisualMesh mesh;
    bool is_camera_housing;  // The robot's own camera sees through it.
  };

  // Loads the robot of an agent's `config_file`, or the built-in robot if the path is empty. A floor sensor is added if
  // the robot has none. A link whose visual mesh cannot be loaded is drawn with its collision geometry.
  // An error names the key, link or collision mesh.
  static absl::StatusOr<std::shared_ptr<const SimulatedRobot>> Load(const std::filesystem::path& config_file = {});

  const std::filesystem::path& config_file() const { return config_file_; }
  const agent::Description& description() const { return description_; }
  const agent::RobotModel& model() const { return model_; }  // Its collision model is not null.
  const std::vector<Visual>& visuals() const { return visuals_; }
  double stowed_height_m() const { return stowed_height_m_; }

  // Returns the convex outline of the stowed robot's collision geometry, in meters, with the base at `pose`.
  std::vector<cv::Point2f> ComputeOutline(const v1::Pose2& pose = {}) const;

 private:
  void LoadVisuals();
  void BuildOutline();

  std::filesystem::path config_file_;
  agent::Description description_;
  agent::RobotModel model_;
  std::vector<Visual> visuals_;
  std::vector<cv::Point2f> outline_;
  double stowed_height_m_ = 0;
};

}  // namespace bellhop::sim
