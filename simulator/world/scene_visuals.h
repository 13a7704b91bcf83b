#pragma once

#include "simulator/world/collision_scene.h"
#include "simulator/world/renderer.h"

namespace bellhop::sim {

enum class RobotVisibility { kNone, kWithoutCameraHousing, kAll };

// The appearance of a world: its walls, panels, doors, people and robots.
class SceneVisuals {
 public:
  // The arguments must outlive this object. Returns the error of Renderer::Create.
  static absl::StatusOr<std::unique_ptr<SceneVisuals>> Create(const Building& building,
                                                              std::span<const MountedPanel> panels,
                                                              const SimulatedRobot& robot);

  // Selects the textures of the lobby's walls.
  void SetLevel(int level_index) { lobby_texture_index_ = building_.levels[level_index].texture_index; }
  void SetPanelTexture(int panel_index, cv::Mat texture);

  // Returns a BGR image with no camera effects. `scene` must be set to `state`. See Renderer for `depth_m`.
  cv::Mat RenderImage(const SceneState& state, const CollisionScene& scene, const PinholeView& view,
                      RobotVisibility robot_visibility, cv::Mat1f* depth_m = nullptr);

 private:
  SceneVisuals(const Building& building, std::span<const MountedPanel> panels, const SimulatedRobot& robot);
  std::vector<DrawList::Quad> ListQuads() const;

  const Building& building_;
  std::span<const MountedPanel> panels_;
  const SimulatedRobot& robot_;
  std::unique_ptr<Renderer> renderer_;
  std::vector<cv::Mat> panel_textures_;
  cv::Mat floor_texture_{1, 1, CV_8UC3, cv::Scalar(87, 97, 107)};
  cv::Mat ceiling_texture_{1, 1, CV_8UC3, cv::Scalar::all(242)};
  VisualMesh door_leaf_;
  std::vector<VisualMesh> person_;
  int lobby_texture_index_ = 0;
};

}  // namespace bellhop::sim
