#include "simulator/world/scene_visuals.h"

namespace bellhop::sim {
namespace {

// Returns a primitive that stands on `position`.
VisualMesh MakeUprightMesh(agent::Geometry::Type type, const Eigen::Vector3d& size_m, const Eigen::Vector4d& rgba,
                           const Eigen::Vector3d& position = Eigen::Vector3d::Zero()) {
  const Eigen::Translation3d center(position + size_m.z() / 2 * Eigen::Vector3d::UnitZ());
  return *LoadVisualMesh({.type = type, .link_from_geometry = Eigen::Isometry3d(center), .size = size_m, .rgba = rgba});
}

std::vector<VisualMesh> MakePersonMeshes() {
  constexpr auto kCylinder = agent::Geometry::Type::kCylinder;
  std::vector<VisualMesh> meshes = {
      MakeUprightMesh(kCylinder, {2 * kPersonRadiusM, 2 * kPersonRadiusM, kPersonHeightM - kLegHeightM},
                      {0.2, 0.25, 0.5, 1}, {0, 0, kLegHeightM})};
  for (const double y_m : {-kLegOffsetM, kLegOffsetM}) {
    meshes.push_back(
        MakeUprightMesh(kCylinder, {2 * kLegRadiusM, 2 * kLegRadiusM, kLegHeightM}, {0.15, 0.15, 0.2, 1}, {0, y_m, 0}));
  }
  return meshes;
}

Eigen::Isometry3d ToPlanarTransform(const Eigen::Vector3d& pose) {
  return Eigen::Translation3d(pose.x(), pose.y(), 0) * Eigen::AngleAxisd(pose.z(), Eigen::Vector3d::UnitZ());
}

}  // namespace

SceneVisuals::SceneVisuals(const Building& building, std::span<const MountedPanel> panels, const SimulatedRobot& robot)
    : building_(building),
      panels_(panels),
      robot_(robot),
      door_leaf_(MakeUprightMesh(agent::Geometry::Type::kBox,
                                 {kDoorLeafThicknessM, building.door_half_width_m(), kCeilingHeightM},
                                 {0.55, 0.57, 0.6, 1})),
      person_(MakePersonMeshes()) {
  for (const MountedPanel& mounted : panels) panel_textures_.push_back(mounted.panel().image);
}

absl::StatusOr<std::unique_ptr<SceneVisuals>> SceneVisuals::Create(const Building& building,
                                                                   std::span<const MountedPanel> panels,
                                                                   const SimulatedRobot& robot) {
  std::unique_ptr<SceneVisuals> visuals(new SceneVisuals(building, panels, robot));
  ASSIGN_OR_RETURN(visuals->renderer_, Renderer::Create());
  return visuals;
}

void SceneVisuals::SetPanelTexture(int panel_index, cv::Mat texture) {
  panel_textures_[panel_index] = std::move(texture);
  renderer_->InvalidateTexture(panel_textures_[panel_index]);
}

std::vector<DrawList::Quad> SceneVisuals::ListQuads() const {
  constexpr double kTop = kCeilingHeightM;
  cv::Rect2d bounds;
  for (const Room& room : building_.rooms) bounds |= room.bounds;
  const auto [west, south] = bounds.tl();
  const auto [east, north] = bounds.br();
  std::vector<DrawList::Quad> quads = {
      {{{{west, north, 0}, {west, south, 0}, {east, south, 0}, {east, north, 0}}}, &floor_texture_},
      {{{{west, south, kTop}, {west, north, kTop}, {east, north, kTop}, {east, south, kTop}}}, &ceiling_texture_}};
  for (const auto& [start, end, textures, bottom_m] : building_.walls) {
    quads.push_back(
        {{{{start.x, start.y, kTop}, {start.x, start.y, bottom_m}, {end.x, end.y, bottom_m}, {end.x, end.y, kTop}}},
         &textures[textures.size() > 1 ? lobby_texture_index_ : 0]});
  }
  for (size_t i = 0; i < panels_.size(); ++i) {
    const MountedPanel& mounted = panels_[i];
    const auto [width, height] = mounted.panel().image.size();
    quads.push_back({{mounted.ProjectPixel(0, 0), mounted.ProjectPixel(0, height), mounted.ProjectPixel(width, height),
                      mounted.ProjectPixel(width, 0)},
                     &panel_textures_[i]});
  }
  return quads;
}

cv::Mat SceneVisuals::RenderImage(const SceneState& state, const CollisionScene& scene, const PinholeView& view,
                                  RobotVisibility robot_visibility, cv::Mat1f* depth_m) {
  DrawList draw_list{.quads = ListQuads()};
  for (int door_index = 0; door_index < std::ssize(state.door_open_fractions); ++door_index) {
    const double open_fraction = state.door_open_fractions[door_index];
    // Open leaves are inside the wall, and would hide the robot in a view through that wall's back.
    if (open_fraction == 1) continue;
    for (const cv::Point2d& center : ComputeDoorLeafCenters(building_, door_index, open_fraction))
      draw_list.meshes.push_back({&door_leaf_, ToPlanarTransform({center.x, center.y, 0})});
  }
  for (const Eigen::Vector3d& pose : state.people) {
    for (const VisualMesh& mesh : person_) draw_list.meshes.push_back({&mesh, ToPlanarTransform(pose)});
  }
  for (const Eigen::Vector3d& pose : state.other_robots) {
    const agent::Kinematics& kinematics = robot_.model().kinematics();
    const agent::Kinematics::Poses segment_poses = kinematics.ComputePoses(robot_.model().options().stowed_joints);
    for (const SimulatedRobot::Visual& visual : robot_.visuals()) {
      const auto& [segment, segment_from_link] = kinematics.GetLinkFrame(visual.link_index);
      draw_list.meshes.push_back({&visual.mesh, ToPlanarTransform(pose) * segment_poses[segment] * segment_from_link});
    }
  }
  for (const auto& [link_index, mesh, is_camera_housing] : robot_.visuals()) {
    if (robot_visibility == RobotVisibility::kAll ||
        (robot_visibility == RobotVisibility::kWithoutCameraHousing && !is_camera_housing))
      draw_list.meshes.push_back({&mesh, scene.GetLinkPose(link_index)});
  }
  return renderer_->RenderImage(draw_list, view, depth_m);
}

}  // namespace bellhop::sim
