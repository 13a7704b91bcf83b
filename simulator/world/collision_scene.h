#pragma once

#include <span>

#include "simulator/world/mounted_panel.h"
#include "simulator/world/mujoco_model.h"
#include "simulator/world/simulated_robot.h"
#include "simulator/world/walk_planner.h"

namespace bellhop::sim {

inline constexpr double kDoorLeafThicknessM = 0.03;
inline constexpr double kLegRadiusM = 0.06;
inline constexpr double kLegOffsetM = 0.1;  // To either side of a person's center.
inline constexpr double kLegHeightM = 0.8;

// The positions of everything that moves, in the world frame.
struct SceneState {
  bool operator==(const SceneState&) const = default;

  // Each pose has x and y in meters, and yaw in radians.
  Eigen::Vector3d base = Eigen::Vector3d::Zero();
  agent::Joints joints;
  std::vector<double> door_open_fractions;  // For each of Building::doors. Missing ones are closed.
  std::vector<Eigen::Vector3d> people;
  std::vector<Eigen::Vector3d> other_robots;  // Of the same type, and stowed.
};

// The most people and other robots that a SceneState may have.
struct SceneCapacity {
  int person_count = 0;
  int other_robot_count = 0;
};

// Returns the centers of the two leaves of building.doors[door_index].
std::array<cv::Point2d, 2> ComputeDoorLeafCenters(const Building& building, int door_index, double open_fraction);

// The robot and the building in MuJoCo, for forward kinematics, ray casts and collision detection. It takes the convex
// pieces of the robot's links and the allowed link pairs from the robot's model, and uses none of the agent's checks.
class CollisionScene {
 public:
  // `building` must outlive the scene. Returns the error of MujocoModel::Compile.
  static absl::StatusOr<CollisionScene> Create(const Building& building, std::span<const MountedPanel> panels,
                                               const SimulatedRobot& robot, const SceneCapacity& capacity = {});

  // Must be called before the methods below.
  void SetState(const SceneState& state);

  // Returns world_from_link. `link_index` is an index into the model's link tree, of a link connected to the base.
  Eigen::Isometry3d GetLinkPose(int link_index) const;

  // Returns the names of two things that intersect, such as "link 'a' and a wall", or "" if none do. The geometry at
  // the fingertip may penetrate a panel, and the wall behind it, by `max_fingertip_penetration_m`.
  std::string FindCollision(double max_fingertip_penetration_m);

  // Returns the range in meters along each of `directions`, which are unit vectors in the sensor's xy plane; infinity
  // if the ray hits nothing. Rays ignore the floor and the ceiling. If `hit_robot`, they hit the robot's links, except
  // for the laser's housing.
  std::vector<double> CastRays(const Eigen::Isometry3d& world_from_sensor, std::span<const Eigen::Vector3d> directions,
                               bool hit_robot) const;

 private:
  class Builder;

  struct Geom {
    std::string name;
    bool is_fingertip = false;
    bool is_pressable = false;
  };
  // The position of a MuJoCo joint is `multiplier` times SceneState::joints[joint_index], plus `offset`.
  struct JointSource {
    int joint_index;
    double multiplier;
    double offset;
  };

  const Building* building_ = nullptr;
  SceneCapacity capacity_;
  MujocoModel mujoco_;
  std::vector<Geom> geoms_;                 // By the number in each geom's name.
  std::vector<JointSource> joint_sources_;  // For each MuJoCo joint after the base's three.
  std::vector<int> link_body_ids_;
};

}  // namespace bellhop::sim
