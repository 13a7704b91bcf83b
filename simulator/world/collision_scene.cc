#include "simulator/world/collision_scene.h"

#include <Eigen/Eigenvalues>
#include <set>

#include "absl/strings/substitute.h"

namespace bellhop::sim {
namespace {

using absl::Substitute;
using absl::SubstituteAndAppend;

enum GeomGroup { kBuildingGroup, kVisibleLinkGroup, kHiddenGroup };
constexpr int kBaseJointCount = 3;

std::string FormatVector(const Eigen::Vector3d& vector) {
  return Substitute("$0 $1 $2 ", vector.x(), vector.y(), vector.z());
}

std::string FormatPose(const Eigen::Isometry3d& pose) {
  const Eigen::Quaterniond rotation(pose.linear());
  return Substitute("pos='$0' quat='$1 $2'", FormatVector(pose.translation()), rotation.w(),
                    FormatVector(rotation.vec()));
}

// MuJoCo needs a hull with volume, so the vertices of a flat one are each replaced by a small tetrahedron.
std::string FormatHullVertices(const Eigen::Matrix3Xd& vertices) {
  constexpr double kMinThicknessM = 2e-4;
  const Eigen::Matrix3Xd centered = vertices.colwise() - vertices.rowwise().mean();
  const Eigen::Matrix3d covariance = centered.lazyProduct(centered.transpose()) / vertices.cols();
  const bool is_flat = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>().computeDirect(covariance).eigenvalues()[0] <
                       kMinThicknessM * kMinThicknessM;
  std::vector<Eigen::Vector3d> offsets = {{0, 0, 0}};
  if (is_flat) offsets = {{1, 1, 1}, {1, -1, -1}, {-1, 1, -1}, {-1, -1, 1}};
  std::string text;
  for (const auto vertex : vertices.colwise()) {
    for (const Eigen::Vector3d& offset : offsets) text += FormatVector(vertex + kMinThicknessM * offset);
  }
  return text;
}

// Returns the links that the laser sees through: its own, and those that enclose it. A base that encloses its laser, or
// has it on the floor, does not model the aperture, so all of its links are transparent.
std::set<std::string> ListLaserHousingLinks(const agent::RobotModel& model) {
  constexpr double kMinLaserHeightM = 0.03;
  constexpr double kEnclosingDistanceM = 0.002;
  const Eigen::Isometry3d identity = Eigen::Isometry3d::Identity();
  const Eigen::Vector3d origin = model.base_from_laser().translation();
  const agent::ConvexShape emitter({origin});
  std::set<std::string> base_links;
  bool is_enclosed = origin.z() < kMinLaserHeightM;
  for (const agent::CollisionModel::Shape& shape : model.collision_model()->shapes()) {
    if (shape.segment != 0) continue;
    base_links.insert(shape.link);
    is_enclosed |= shape.link != model.frames().laser &&
                   agent::AreWithinMargin({shape.convex, identity}, {emitter, identity}, kEnclosingDistanceM);
  }
  return is_enclosed ? base_links : std::set{model.frames().laser};
}

// The directions in a sensor's xy plane that are within an angle of `axis`.
struct Sector {
  Eigen::Vector2d axis;
  double min_cosine;
};

// Returns a sector that contains the box, or nullopt if the box does not cross the sensor's xy plane.
std::optional<Sector> ComputeSector(const Eigen::Isometry3d& sensor_from_box, const Eigen::Vector3d& half_size_m) {
  constexpr int kCornerCount = 8;
  const Eigen::Vector3d center = sensor_from_box.translation();
  if (std::abs(center.z()) > sensor_from_box.linear().row(2).cwiseAbs().dot(half_size_m)) return std::nullopt;
  const Eigen::AlignedBox3d box(-half_size_m, half_size_m);
  Sector sector{center.head<2>().normalized(), 1};
  for (int i = 0; i < kCornerCount; ++i) {
    const Eigen::Vector3d corner = sensor_from_box * box.corner(static_cast<Eigen::AlignedBox3d::CornerType>(i));
    sector.min_cosine = std::min(sector.min_cosine, corner.head<2>().normalized().dot(sector.axis));
  }
  if (sector.min_cosine <= 0) sector.min_cosine = -INFINITY;  // The box may surround the sensor.
  return sector;
}

}  // namespace

std::array<cv::Point2d, 2> ComputeDoorLeafCenters(const Building& building, int door_index, double open_fraction) {
  constexpr double kOvertravel = 1.01;  // An open leaf is just inside the wall.
  const cv::Point2d offset_m(0, building.door_half_width_m() * (0.5 + kOvertravel * open_fraction));
  return {building.doors[door_index].center + offset_m, building.doors[door_index].center - offset_m};
}

// Accumulates the MJCF, and the tables of `scene`. Bodies and geoms are named by number, so that no name needs
// escaping.
class CollisionScene::Builder {
 public:
  Builder(CollisionScene& scene, const agent::RobotModel& model)
      : scene_(scene), model_(model), housing_links_(ListLaserHousingLinks(model)) {}

  void AddBuilding(const Building& building, std::span<const MountedPanel> panels);
  // Adds the doors' leaves, the people and the other robots, in this order.
  void AddMocapBodies(const Building& building, const SimulatedRobot& robot);
  void AddRobot();
  std::string ToXml() const;

 private:
  void AddGeom(Geom geom, const std::string& attributes);
  void AddLink(int link_index);
  void AddShape(const agent::CollisionModel::Shape& shape, const Eigen::Isometry3d& link_from_segment);

  CollisionScene& scene_;
  const agent::RobotModel& model_;
  std::set<std::string> housing_links_;
  std::string assets_;
  std::string bodies_;
  std::string exclusions_;
};

void CollisionScene::Builder::AddGeom(Geom geom, const std::string& attributes) {
  SubstituteAndAppend(&bodies_, "<geom name='$0' $1/>", scene_.geoms_.size(), attributes);
  scene_.geoms_.push_back(std::move(geom));
}

void CollisionScene::Builder::AddBuilding(const Building& building, std::span<const MountedPanel> panels) {
  constexpr double kHalfDepthM = kWallThicknessM / 4;
  const std::string plane = Substitute("type='plane' size='0 0 1' group='$0'", static_cast<int>(kHiddenGroup));
  AddGeom({"the floor"}, plane + " conaffinity='2'");
  AddGeom({"the ceiling"}, Substitute("$0 pos='0 0 $1' zaxis='0 0 -1'", plane, kCeilingHeightM));
  for (const WallFace& wall : building.walls) {
    const double length_m = cv::norm(wall.end - wall.start);
    const cv::Point2d right = (wall.end - wall.start) / length_m;
    const cv::Point2d center = (wall.start + wall.end) / 2 + kHalfDepthM * cv::Point2d(-right.y, right.x);
    // A wall extends below the floor, so that a laser at floor level hits it.
    const double bottom_m = wall.bottom_m > 0 ? wall.bottom_m : -kCeilingHeightM;
    AddGeom({.name = "a wall", .is_pressable = true},
            Substitute("type='box' pos='$0 $1 $2' xyaxes='$3 $4 0 0 0 1' size='$5 $6 $7'", center.x, center.y,
                       (kCeilingHeightM + bottom_m) / 2, right.x, right.y, length_m / 2,
                       (kCeilingHeightM - bottom_m) / 2, kHalfDepthM));
  }
  for (const MountedPanel& mounted : panels) {
    const cv::Size2d half_size_m = cv::Size2d(mounted.panel().image.size()) * (mounted.panel().meters_per_pixel / 2);
    AddGeom({.name = "a panel", .is_pressable = true},
            Substitute("type='box' $0 size='$1 $2 $3' group='$4'",
                       FormatPose(mounted.world_from_panel() * Eigen::Translation3d(0, 0, -kHalfDepthM)),
                       half_size_m.width, half_size_m.height, kHalfDepthM, static_cast<int>(kHiddenGroup)));
  }
}

void CollisionScene::Builder::AddMocapBodies(const Building& building, const SimulatedRobot& robot) {
  constexpr double kFloorOverlapM = 0.1;  // So that a laser at floor level hits the body.
  for (size_t leaf = 0; leaf < 2 * building.doors.size(); ++leaf) {
    bodies_ += "<body mocap='true'>";
    AddGeom({"the door"}, Substitute("type='box' size='$0 $1 $2'", kDoorLeafThicknessM / 2,
                                     building.door_half_width_m() / 2, kCeilingHeightM));
    bodies_ += "</body>";
  }
  for (int i = 0; i < scene_.capacity_.person_count; ++i) {
    // A low laser sees only the legs, which are narrower than the torso.
    bodies_ += "<body mocap='true'>";
    for (const double y_m : {-kLegOffsetM, kLegOffsetM}) {
      AddGeom({"a person"}, Substitute("type='cylinder' size='$0' fromto='0 $1 $2 0 $1 $3'", kLegRadiusM, y_m,
                                       -kFloorOverlapM, kLegHeightM));
    }
    AddGeom({"a person"}, Substitute("type='cylinder' size='$0' fromto='0 0 $1 0 0 $2'", kPersonRadiusM, kLegHeightM,
                                     kPersonHeightM));
    bodies_ += "</body>";
  }
  if (scene_.capacity_.other_robot_count == 0) return;
  assets_ += "<mesh name='robot' vertex='";
  for (const cv::Point2f& point : robot.ComputeOutline()) {
    for (const double z_m : {-kFloorOverlapM, robot.stowed_height_m()})
      assets_ += FormatVector({point.x, point.y, z_m});
  }
  assets_ += "'/>";
  for (int i = 0; i < scene_.capacity_.other_robot_count; ++i) {
    bodies_ += "<body mocap='true'>";
    AddGeom({"another robot"}, "type='mesh' mesh='robot'");
    bodies_ += "</body>";
  }
}

void CollisionScene::Builder::AddRobot() {
  bodies_ += "<body><joint type='slide' axis='1 0 0'/><joint type='slide' axis='0 1 0'/><joint axis='0 0 1'/>";
  const agent::LinkTree& tree = model_.tree();
  const auto is_connected = [&](int link_index) { return model_.kinematics().GetLinkFrame(link_index).segment >= 0; };
  for (int link_index = 0; link_index < std::ssize(tree.links()); ++link_index) {
    if (tree.links()[link_index].parent < 0 && is_connected(link_index)) AddLink(link_index);
  }
  bodies_ += "</body>";
  for (const auto& [first_name, second_name] : model_.collision_model()->allowed_pairs()) {
    const absl::StatusOr<int> first = tree.FindLink(first_name);  // An SRDF may name links that the URDF lacks.
    const absl::StatusOr<int> second = tree.FindLink(second_name);
    if (first.ok() && second.ok() && is_connected(*first) && is_connected(*second))
      SubstituteAndAppend(&exclusions_, "<exclude body1='$0' body2='$1'/>", *first, *second);
  }
}

void CollisionScene::Builder::AddLink(int link_index) {
  const std::vector<agent::Link>& links = model_.tree().links();
  const agent::Link& link = links[link_index];
  const agent::Kinematics::Frame& frame = model_.kinematics().GetLinkFrame(link_index);
  const agent::Kinematics::Frame parent =
      link.parent < 0 ? agent::Kinematics::Frame() : model_.kinematics().GetLinkFrame(link.parent);
  const bool is_driven = frame.segment != parent.segment;  // Otherwise the joint is fixed or held.
  SubstituteAndAppend(
      &bodies_, "<body name='$0' $1>", link_index,
      FormatPose(is_driven ? link.parent_from_joint : parent.segment_from_frame.inverse() * frame.segment_from_frame));
  if (is_driven) {
    SubstituteAndAppend(&bodies_, "<joint type='$0' axis='$1'/>",
                        link.joint.type == agent::JointType::kPrismatic ? "slide" : "hinge", FormatVector(link.axis));
    const auto [source_name, multiplier, offset] = link.mimic.value_or(agent::Link::Mimic{link.joint.name});
    const auto source = std::ranges::find(model_.joints(), source_name, &agent::Joint::name);
    scene_.joint_sources_.push_back({static_cast<int>(source - model_.joints().begin()), multiplier, offset});
  }
  for (const agent::CollisionModel::Shape& shape : model_.collision_model()->shapes()) {
    if (shape.link == link.name) AddShape(shape, frame.segment_from_frame.inverse());
  }
  for (int child_index = link_index + 1; child_index < std::ssize(links); ++child_index) {
    if (links[child_index].parent == link_index) AddLink(child_index);
  }
  bodies_ += "</body>";
}

void CollisionScene::Builder::AddShape(const agent::CollisionModel::Shape& shape,
                                       const Eigen::Isometry3d& link_from_segment) {
  Eigen::Matrix3Xd vertices = shape.convex.vertices().transpose().cast<double>();
  for (auto vertex : vertices.colwise()) vertex = link_from_segment * Eigen::Vector3d(vertex);
  const double radius_m = shape.convex.radius_m();
  std::string attributes;
  if (vertices.cols() == 1 && radius_m > 0) {
    attributes = Substitute("type='sphere' size='$0' pos='$1'", radius_m, FormatVector(vertices.col(0)));
  } else if (vertices.cols() == 2 && radius_m > 0 && !vertices.col(0).isApprox(vertices.col(1))) {
    attributes = Substitute("type='capsule' size='$0' fromto='$1$2'", radius_m, FormatVector(vertices.col(0)),
                            FormatVector(vertices.col(1)));
  } else {
    SubstituteAndAppend(&assets_, "<mesh name='$0' inertia='shell' vertex='$1'/>", scene_.geoms_.size(),
                        FormatHullVertices(vertices));
    attributes = Substitute("type='mesh' mesh='$0'", scene_.geoms_.size());
  }
  // Only links that joints move are checked against the floor, on which the base stands.
  AddGeom({.name = "link '" + shape.link + "'", .is_fingertip = shape.at_fingertip},
          Substitute("$0 contype='$1' group='$2'", attributes, shape.segment == 0 ? 1 : 3,
                     static_cast<int>(housing_links_.contains(shape.link) ? kHiddenGroup : kVisibleLinkGroup)));
}

std::string CollisionScene::Builder::ToXml() const {
  return Substitute(R"(<mujoco>
    <compiler angle='radian' boundmass='1' boundinertia='1' usethread='false'/>
    <option><flag filterparent='disable' multiccd='disable'/></option>
    <size memory='8M'/>
    <default><geom contype='0' conaffinity='1'/></default>
    <asset>$0</asset>
    <worldbody>$1</worldbody>
    <contact>$2</contact>
  </mujoco>)",
                    assets_, bodies_, exclusions_);
}

absl::StatusOr<CollisionScene> CollisionScene::Create(const Building& building, std::span<const MountedPanel> panels,
                                                      const SimulatedRobot& robot, const SceneCapacity& capacity) {
  CollisionScene scene;
  scene.building_ = &building;
  scene.capacity_ = capacity;
  Builder builder(scene, robot.model());
  builder.AddBuilding(building, panels);
  builder.AddMocapBodies(building, robot);
  builder.AddRobot();
  ASSIGN_OR_RETURN(scene.mujoco_, MujocoModel::Compile(builder.ToXml()));
  for (size_t link_index = 0; link_index < robot.model().tree().links().size(); ++link_index)
    scene.link_body_ids_.push_back(mj_name2id(scene.mujoco_.model.get(), mjOBJ_BODY, absl::StrCat(link_index).c_str()));
  return scene;
}

void CollisionScene::SetState(const SceneState& state) {
  const Eigen::Vector3d absent_pose(100, 0, 0);  // Outside the building.
  mjData* data = mujoco_.data.get();
  std::ranges::copy(state.base, data->qpos);
  for (int i = kBaseJointCount; const auto& [joint_index, multiplier, offset] : joint_sources_)
    data->qpos[i++] = multiplier * state.joints[joint_index] + offset;
  ptrdiff_t mocap_index = 0;
  const auto set_next_mocap_pose = [&](const Eigen::Vector3d& pose) {
    Eigen::Map<Eigen::Vector3d>(data->mocap_pos + 3 * mocap_index) << pose.x(), pose.y(), 0;
    Eigen::Map<Eigen::Vector4d>(data->mocap_quat + 4 * mocap_index++) << std::cos(pose.z() / 2), 0, 0,
        std::sin(pose.z() / 2);
  };
  for (size_t i = 0; i < building_->doors.size(); ++i) {
    const double open_fraction = i < state.door_open_fractions.size() ? state.door_open_fractions[i] : 0;
    for (const cv::Point2d& center : ComputeDoorLeafCenters(*building_, i, open_fraction))
      set_next_mocap_pose({center.x, center.y, 0});
  }
  for (int i = 0; i < capacity_.person_count; ++i)
    set_next_mocap_pose(i < std::ssize(state.people) ? state.people[i] : absent_pose);
  for (int i = 0; i < capacity_.other_robot_count; ++i)
    set_next_mocap_pose(i < std::ssize(state.other_robots) ? state.other_robots[i] : absent_pose);
  mj_kinematics(mujoco_.model.get(), data);
}

Eigen::Isometry3d CollisionScene::GetLinkPose(int link_index) const {
  const ptrdiff_t body_id = link_body_ids_[link_index];
  const double* wxyz = mujoco_.data->xquat + 4 * body_id;
  return Eigen::Translation3d(Eigen::Vector3d(mujoco_.data->xpos + 3 * body_id)) *
         Eigen::Quaterniond(wxyz[0], wxyz[1], wxyz[2], wxyz[3]);
}

std::string CollisionScene::FindCollision(double max_fingertip_penetration_m) {
  const auto get_geom = [&](int id) -> const Geom& {
    return geoms_[std::stoi(mj_id2name(mujoco_.model.get(), mjOBJ_GEOM, id))];
  };
  mj_collision(mujoco_.model.get(), mujoco_.data.get());
  for (const mjContact& contact : std::span(mujoco_.data->contact, mujoco_.data->ncon)) {
    // The building's geoms have lower ids than the robot's.
    const Geom& link = get_geom(std::ranges::max(contact.geom));
    const Geom& other = get_geom(std::ranges::min(contact.geom));
    if (-contact.dist > (link.is_fingertip && other.is_pressable ? max_fingertip_penetration_m : 0))
      return absl::StrCat(link.name, " and ", other.name);
  }
  return "";
}

// Culling each geom once, by its sector, is many times faster than mj_multiRay on a planar scan.
std::vector<double> CollisionScene::CastRays(const Eigen::Isometry3d& world_from_sensor,
                                             std::span<const Eigen::Vector3d> directions, bool hit_robot) const {
  const mjModel* model = mujoco_.model.get();
  const mjData* data = mujoco_.data.get();
  const Eigen::Vector3d origin = world_from_sensor.translation();
  std::vector<double> ranges_m(directions.size(), INFINITY);
  for (ptrdiff_t id = 0; id < model->ngeom; ++id) {
    const int group = model->geom_group[id];
    if (group != kBuildingGroup && !(hit_robot && group == kVisibleLinkGroup)) continue;
    Eigen::Isometry3d world_from_geom(Eigen::Translation3d(Eigen::Vector3d(data->geom_xpos + 3 * id)));
    world_from_geom.linear() = Eigen::Matrix3d(data->geom_xmat + 9 * id).transpose();
    const std::optional<Sector> sector =
        ComputeSector(world_from_sensor.inverse() * world_from_geom *
                          Eigen::Translation3d(Eigen::Vector3d(model->geom_aabb + 6 * id)),
                      Eigen::Vector3d(model->geom_aabb + 6 * id + 3));
    for (size_t i = 0; sector && i < directions.size(); ++i) {
      if (directions[i].head<2>().dot(sector->axis) < sector->min_cosine) continue;
      const Eigen::Vector3d direction = world_from_sensor.linear() * directions[i];
      const double range_m =
          model->geom_type[id] == mjGEOM_MESH
              ? mj_rayMesh(model, data, id, origin.data(), direction.data(), nullptr)
              : mju_rayGeom(data->geom_xpos + 3 * id, data->geom_xmat + 9 * id, model->geom_size + 3 * id,
                            origin.data(), direction.data(), model->geom_type[id], nullptr);
      if (range_m >= 0) ranges_m[i] = std::min(ranges_m[i], range_m);
    }
  }
  return ranges_m;
}

}  // namespace bellhop::sim
