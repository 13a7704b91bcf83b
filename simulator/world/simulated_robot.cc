#include "simulator/world/simulated_robot.h"

#include <opencv2/imgproc.hpp>

#include "common/files.h"
#include "robot_agent/config/config.h"
#include "simulator/world/robot_spec.h"

namespace bellhop::sim {
namespace {

// Returns a range finder that measures the floor 0.88 m ahead of the footprint.
agent::Mount MakeFloorSensorMount(const agent::RobotModelOptions& options, const agent::Frames& default_frames) {
  constexpr double kSetbackM = 0.12;
  constexpr double kHeightM = 0.6;
  constexpr double kLookaheadM = 1;
  double front_m = options.footprint.empty() ? options.radius_m : 0;
  for (const Eigen::Vector2d& corner : options.footprint) front_m = std::max(front_m, corner.x());
  return {options.frames.base.empty() ? default_frames.base : options.frames.base, default_frames.floor_sensor,
          Eigen::Translation3d(front_m - kSetbackM, 0, kHeightM - options.base_height_m) *
              Eigen::AngleAxisd(std::atan2(kHeightM, kLookaheadM), Eigen::Vector3d::UnitY())};
}

absl::StatusOr<agent::Description> DescribeRobot(const agent::RobotModelOptions& options) {
  agent::Description description;
  ASSIGN_OR_RETURN(description.urdf,
                   PrefixError("urdf", ReadFile(options.urdf_file.empty() ? GetDefaultModelDirectory() / "robot.urdf"
                                                                          : options.urdf_file)));
  v1::Intrinsics& intrinsics = *description.camera.mutable_intrinsics();
  intrinsics.set_width(kImageWidthPx);
  intrinsics.set_height(kImageHeightPx);
  intrinsics.set_fx(ComputeFocalLengthPx());
  intrinsics.set_fy(ComputeFocalLengthPx());
  intrinsics.set_cx((kImageWidthPx - 1) / 2.0);
  intrinsics.set_cy((kImageHeightPx - 1) / 2.0);
  // The model ignores this mount if the URDF has a link of the same name.
  if (options.frames.floor_sensor.empty())
    description.mounts.push_back(MakeFloorSensorMount(options, description.frames));
  return description;
}

// Returns no mesh if any of `geometries` cannot be loaded.
std::vector<VisualMesh> LoadVisualMeshes(const std::vector<agent::Geometry>& geometries,
                                         const agent::MeshResolver& resolver) {
  std::vector<VisualMesh> meshes;
  for (const agent::Geometry& geometry : geometries) {
    absl::StatusOr<VisualMesh> mesh = LoadVisualMesh(geometry, resolver);
    if (!mesh.ok()) return {};
    meshes.push_back(*std::move(mesh));
  }
  return meshes;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const SimulatedRobot>> SimulatedRobot::Load(const std::filesystem::path& config_file) {
  agent::Config config;
  if (!config_file.empty()) {
    ASSIGN_OR_RETURN(config, agent::LoadConfig(config_file));
  }
  auto robot = std::make_shared<SimulatedRobot>();
  robot->config_file_ = config_file;
  ASSIGN_OR_RETURN(robot->description_, DescribeRobot(config.robot_model));
  ASSIGN_OR_RETURN(robot->model_, agent::RobotModel::Create(robot->description_, config.robot_model));
  RETURN_IF_ERROR(robot->model_.collision_status());
  if (!robot->model_.HasArm()) return Invalid("frames.tip: no joint moves this link; expected a robot with an arm");
  robot->description_.frames = robot->model_.frames();
  robot->LoadVisuals();
  robot->BuildOutline();
  return robot;
}

void SimulatedRobot::LoadVisuals() {
  constexpr float kHousingDistanceM = 0.03F;
  const agent::Kinematics::Frame& camera = model_.camera_frame();
  for (int link_index = 0; link_index < std::ssize(model_.tree().links()); ++link_index) {
    const agent::Link& link = model_.tree().links()[link_index];
    const auto& [segment, segment_from_link] = model_.kinematics().GetLinkFrame(link_index);
    if (segment < 0) continue;
    std::vector<VisualMesh> meshes = LoadVisualMeshes(link.visuals, model_.mesh_resolver());
    if (meshes.empty()) meshes = LoadVisualMeshes(link.collisions, model_.mesh_resolver());
    const Eigen::Vector3f lens = (segment_from_link.inverse() * camera.segment_from_frame.translation()).cast<float>();
    for (VisualMesh& mesh : meshes) {
      const bool is_housing = segment == camera.segment && mesh.bounds.exteriorDistance(lens) < kHousingDistanceM;
      if (!mesh.vertices.empty()) visuals_.push_back({link_index, std::move(mesh), is_housing});
    }
  }
  const agent::FingertipRod& rod = model_.options().fingertip;
  if (rod.length_m <= 0) return;
  const agent::Geometry rod_geometry{
      .type = agent::Geometry::Type::kCylinder,
      .link_from_geometry = Eigen::Translation3d(rod.position_m - rod.length_m / 2 * rod.direction.normalized()) *
                            Eigen::Quaterniond::FromTwoVectors(Eigen::Vector3d::UnitZ(), rod.direction),
      .size = {2 * rod.radius_m, 2 * rod.radius_m, rod.length_m},
      .rgba = Eigen::Vector4d(0.9, 0.35, 0.1, 1)};
  visuals_.push_back({*model_.tree().FindLink(model_.frames().fingertip), *LoadVisualMesh(rod_geometry), false});
}

void SimulatedRobot::BuildOutline() {
  constexpr int kDirectionCount = 64;
  const agent::Kinematics::Poses poses = model_.kinematics().ComputePoses(model_.options().stowed_joints);
  std::vector<cv::Point2f> points;
  for (const agent::CollisionModel::Shape& shape : model_.collision_model()->shapes()) {
    const Eigen::Isometry3d& pose = poses[shape.segment];
    const Eigen::Vector3d top = pose * shape.convex.GetSupportPoint(pose.linear().row(2).transpose());
    stowed_height_m_ = std::max(stowed_height_m_, top.z());
    for (int i = 0; i < kDirectionCount; ++i) {
      const double angle_rad = 2 * kPi * i / kDirectionCount;
      const Eigen::Vector3d direction(std::cos(angle_rad), std::sin(angle_rad), 0);
      const Eigen::Vector3d point = pose * shape.convex.GetSupportPoint(pose.linear().transpose() * direction);
      points.emplace_back(point.x(), point.y());
    }
  }
  cv::convexHull(points, outline_);
}

std::vector<cv::Point2f> SimulatedRobot::ComputeOutline(const v1::Pose2& pose) const {
  const double cosine = std::cos(pose.yaw_rad());
  const double sine = std::sin(pose.yaw_rad());
  std::vector<cv::Point2f> outline;
  outline.reserve(outline_.size());
  for (const cv::Point2f& point : outline_)
    outline.emplace_back(pose.x() + cosine * point.x - sine * point.y, pose.y() + sine * point.x + cosine * point.y);
  return outline;
}

}  // namespace bellhop::sim
