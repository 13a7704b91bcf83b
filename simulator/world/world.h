#pragma once

#include <mutex>

#include "robot_agent/hardware/hardware.h"
#include "simulator/world/actuators.h"
#include "simulator/world/doorway_monitor.h"
#include "simulator/world/height_sensors.h"
#include "simulator/world/panel_mechanics.h"
#include "simulator/world/scene_visuals.h"
#include "simulator/world/sensor_model.h"
#include "simulator/world/site.h"

namespace bellhop::sim {

struct WorldOptions {
  std::shared_ptr<const SimulatedRobot> robot;  // If null, the built-in robot is loaded.
  LiftDimensions lift;
  SensorModelOptions sensors;
  HeightSensorOptions height_sensors;
  SiteOptions site;
  std::string requested_label;  // If not empty, this button of the car's panel is within lift.button_height_m.
  // If set, it replaces the world's seed for everything but the building and the panels' appearance and position.
  std::optional<uint32_t> trial_seed;
};

// The true state of a World, for scoring. The agent never receives it. Teleporting the robot resets the recorded
// events.
struct GroundTruth {
  double time_s = 0;
  v1::Pose2 pose;                     // Of the base, in the world frame.
  double speed_m_s = 0;               // Of the base's origin.
  Eigen::Vector3d fingertip;          // In meters, in the world frame, without the deflection of its spring.
  Eigen::Isometry3d world_from_lens;  // The camera's true optical frame.
  std::string room;
  std::string level;              // The robot's level; in the car, the last level at which the door opened.
  std::optional<int> car_index;   // Set while the base's center is in a car.
  int door_index = 0;             // Of the nearest lift door that opens on `level`.
  double door_open_fraction = 0;  // Of that door, from 0 (closed) to 1 (fully open).
  bool is_in_doorway = false;     // Some part of the stowed robot is between the jambs of that door.

  std::vector<std::string> fired_labels;  // One entry for each button actuation, in order.
  std::optional<double> first_contact_s;  // The time of the fingertip's first contact with a panel.
  double peak_force_n = 0;                // On the fingertip.
  // The robot touched itself, the building or a person, other than a panel with its fingertip, or entered the shaft.
  bool collided = false;
  std::string collision;  // What touched first, such as "link 'a' and a wall".
  bool drove_with_arm_extended = false;
  double max_doorway_rest_s = 0;  // See DoorwayMonitor.
  int speech_count = 0;           // The texts that the robot has spoken.
};

// A robot in a Site, and the site as that robot perceives it. Simulated time advances only in Cycle and
// AdvanceWithoutCommands. Thread-safe, unless it shares its site with other worlds, or site() is used.
// All levels share one floor plan: the lobby's textures are replaced when the car's door opens at another level.
class World : public agent::Hardware {
 public:
  // Mounts `car_panel` in the lift car, and places the robot in the lobby, facing the lift. `seed` determines all else.
  // `layout` must not be kHotel. Returns FAILED_PRECONDITION if the robot does not fit in the car, or if no OpenGL
  // context can be created.
  static absl::StatusOr<std::unique_ptr<World>> Create(Panel car_panel, uint32_t seed,
                                                       BuildingLayout layout = BuildingLayout::kRooms,
                                                       WorldOptions options = {});
  // Adds a robot to `site`, at its current time. `random` determines the robot's errors. Only options.robot, .sensors
  // and .height_sensors are used. Worlds that share a site must take turns to call Cycle.
  static absl::StatusOr<std::unique_ptr<World>> Create(std::shared_ptr<Site> site, const std::mt19937& random,
                                                       WorldOptions options);
  ~World() override;

  absl::StatusOr<agent::Description> Describe() override { return robot().description(); }
  // Returns INVALID_ARGUMENT if commands.joints is neither empty nor one position for each joint.
  absl::StatusOr<agent::Readings> Cycle(const agent::Commands& commands) override;

  // Advances by `duration_s` with no agent. The base keeps its last command until Hardware::kWatchdogS after it.
  void AdvanceWithoutCommands(double duration_s);

  // Moves the base to (`x_m`, `y_m`, `yaw_rad`) on levels()[level_index], at rest. Odometry does not change.
  void TeleportRobot(double x_m, double y_m, double yaw_rad, int level_index = 0);
  // Teleports it to a random pose in the car that it could have driven to, facing the panel within 25 degrees. A robot
  // that cannot turn in the car faces its rear wall.
  void TeleportRobotIntoCar();
  // Teleports it to a random pose 1 to 1.8 m in front of a lift door on levels()[level_index], within 0.3 m of the
  // door's axis and facing it within 15 degrees. Returns false, and does nothing, if people or robots leave no room.
  bool TeleportRobotToLanding(int level_index);

  // While `is_open`, the landing door stays open with no car behind it.
  void SetShaftOpen(bool is_open);
  // Makes a person stand at `position`, on the robot's level, for `duration_s`.
  void PlacePerson(cv::Point2d position, double duration_s);

  // Returns the robot camera's current BGR image, with blur and noise.
  cv::Mat RenderCameraImage();
  // Returns the image that the same camera would take from `world_from_lens`, without the robot.
  cv::Mat RenderDetachedCameraImage(const Eigen::Isometry3d& world_from_lens);
  // Returns a clean image of the robot and the building. Walls are invisible from behind.
  cv::Mat RenderObserverImage(const PinholeView& view);

  GroundTruth GetGroundTruth();
  double GetTime();
  // Returns false while the robot's center is in a car, unless the site's cars have a network.
  bool HasNetwork();
  // Returns world_from_link, or INVALID_ARGUMENT if the URDF has no link `link_name`.
  absl::StatusOr<Eigen::Isometry3d> GetLinkPose(const std::string& link_name);

  // Returns the people and other robots around the robot, and the doors on its level.
  SceneState GetSceneState();

  bool HasOperatingLift() const { return site_->layout().HasOperatingLift(); }
  const SimulatedRobot& robot() const { return *options_.robot; }
  Site& site() { return *site_; }
  const Building& building() const { return site_->building(); }
  const std::vector<MountedPanel>& panels() const { return site_->layout().panels; }
  const MountedPanel& car_panel(int car_index = 0) const { return panels()[car_index]; }
  BuildingLayout layout() const { return site_->layout().type; }
  const std::vector<std::string>& levels() const { return levels_; }  // Lowest first, named by their button labels.
  bool lamps_work() const { return !site_->IsLampDead(0, 0, 0); }     // If the site has all or none of its lamps dead.

 private:
  // Results that hold until something in the scene changes. A robot is at rest for most of a ride.
  struct Cache {
    cv::Mat blurred_image;
    cv::Mat1f depth_m;
    std::vector<double> laser_ranges_m;
  };

  World(std::shared_ptr<Site> site, const std::mt19937& random, WorldOptions options);
  absl::Status CreateModels();

  // Once Create has returned, the methods below require mutex_.
  void PlaceRobot(double x_m, double y_m, double yaw_rad, int level_index);
  void SetCurrentLevel(int level_index);
  int FindNearestDoor() const;
  // Copies the state of the actuators and the site to scene_, and the robot's body to the site. Returns whether the
  // scene changed.
  bool UpdateScene();
  Outline ComputeSweptOutline() const;
  void UpdatePanelTextures();
  cv::Mat RenderCameraImageLocked();
  size_t ComputeNoiseSeed(const Eigen::Isometry3d& world_from_lens) const;

  void StepControlPeriod();
  void StepHeightSensors(const Eigen::Vector3d& previous_velocity);
  // Steps the panels' mechanics. Returns PanelMechanics::Contact::max_penetration_m.
  double StepPanels(const Eigen::Isometry3d& previous_world_from_fingertip);
  void RecordSafetyEvents(double max_fingertip_penetration_m);

  std::mutex mutex_;
  const WorldOptions options_;
  const std::shared_ptr<Site> site_;
  std::mt19937 random_;
  std::vector<std::string> levels_;
  std::map<int, PanelMechanics> mechanics_;  // By the index of each panel that has buttons.
  BaseDrive base_;
  JointServos servos_;
  SensorModel sensor_model_;
  HeightSensors height_sensors_;
  CollisionScene scene_;
  std::unique_ptr<SceneVisuals> visuals_;
  int camera_link_index_ = 0;
  int fingertip_link_index_ = 0;
  Eigen::Isometry3d link_from_fingertip_;

  double time_s_;
  RobotBody body_;
  SceneState scene_state_;
  std::vector<std::optional<PanelIndicators>> drawn_indicators_;  // For each panel.
  Cache cache_;
  Eigen::Isometry3d world_from_fingertip_;
  Eigen::Vector3d lens_angular_velocity_rad_s_ = Eigen::Vector3d::Zero();  // In the optical frame.
  Eigen::Vector3d fingertip_force_n_ = Eigen::Vector3d::Zero();            // On a panel, in the world frame.
  HeightSensors::Sample height_sample_;
  DoorwayMonitor doorway_monitor_;
  double last_command_time_s_;
  int cycle_count_ = 0;
  GroundTruth ground_truth_;
};

}  // namespace bellhop::sim
