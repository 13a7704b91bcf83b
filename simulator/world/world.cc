#include "simulator/world/world.h"

#include <opencv2/imgproc.hpp>
#include <ranges>

#include "common/geometry/conversions.h"
#include "imaging/decode.h"
#include "simulator/world/robot_spec.h"
#include "simulator/world/start_pose.h"

namespace bellhop::sim {
namespace {

constexpr int kCyclesPerScan = 5;
constexpr int kMaxVisiblePersonCount = 10;  // Of more, the nearest are in the scene.

PinholeView MakeCameraView(const Eigen::Isometry3d& world_from_lens) {
  return {world_from_lens, {kImageWidthPx, kImageHeightPx}, ComputeFocalLengthPx()};
}

// Returns the x coordinates between which a laser hits the steel of the lifts' doors and cars.
Interval ComputeSteelRange(const Building& building) {
  constexpr double kDoorFrameDepthM = 0.15;
  const cv::Rect2d& car = building.car().bounds;
  return {car.x - kDoorFrameDepthM, car.br().x + kDoorFrameDepthM};
}

}  // namespace

World::World(std::shared_ptr<Site> site, const std::mt19937& random, WorldOptions options)
    : options_(std::move(options)),
      site_(std::move(site)),
      random_(random),
      base_(robot().model().options(), random_),
      servos_(robot().model()),
      sensor_model_(random_(), options_.sensors),
      height_sensors_(~std::mt19937(random)(), std::ssize(building().levels), options_.height_sensors),
      time_s_(site_->time_s()),
      drawn_indicators_(panels().size()),
      last_command_time_s_(time_s_) {
  for (const Level& level : building().levels) levels_.push_back(level.name);
}

World::~World() { site_->RemoveRobot(this); }

absl::StatusOr<std::unique_ptr<World>> World::Create(Panel car_panel, uint32_t seed, BuildingLayout layout,
                                                     WorldOptions options) {
  std::mt19937 random(options.trial_seed.value_or(~seed));
  auto site = std::make_shared<Site>(std::make_shared<SiteLayout>(GenerateSiteLayout(
                                         std::move(car_panel), seed, layout, options.lift, options.requested_label)),
                                     options.site, random);
  return Create(std::move(site), random, std::move(options));
}

absl::StatusOr<std::unique_ptr<World>> World::Create(std::shared_ptr<Site> site, const std::mt19937& random,
                                                     WorldOptions options) {
  constexpr double kInitialXM = 2.4;
  if (options.robot == nullptr) {
    ASSIGN_OR_RETURN(options.robot, SimulatedRobot::Load());
  }
  RETURN_IF_ERROR(CheckRobotFitsLift(*options.robot, site->building().dimensions));
  std::unique_ptr<World> world(new World(std::move(site), random, std::move(options)));
  RETURN_IF_ERROR(world->CreateModels());
  world->PlaceRobot(kInitialXM, 0, 0, 0);
  return world;
}

absl::Status World::CreateModels() {
  constexpr Interval kActuationForceN{3, 22};
  const agent::RobotModel& model = robot().model();
  for (int panel_index = 0; panel_index < std::ssize(panels()); ++panel_index) {
    if (panels()[panel_index].button_count() == 0) continue;
    ASSIGN_OR_RETURN(mechanics_[panel_index],
                     PanelMechanics::Create(panels()[panel_index].panel(), SampleUniform(random_, kActuationForceN),
                                            model.options().fingertip.radius_m));
  }
  const SceneCapacity capacity{kMaxVisiblePersonCount, site_->options().max_robot_count - 1};
  ASSIGN_OR_RETURN(scene_, CollisionScene::Create(building(), panels(), robot(), capacity));
  ASSIGN_OR_RETURN(visuals_, SceneVisuals::Create(building(), panels(), robot()));
  ASSIGN_OR_RETURN(camera_link_index_, model.tree().FindLink(model.frames().camera));
  ASSIGN_OR_RETURN(fingertip_link_index_, model.tree().FindLink(model.frames().fingertip));
  link_from_fingertip_ = model.kinematics().GetLinkFrame(fingertip_link_index_).segment_from_frame.inverse() *
                         model.fingertip_frame().segment_from_frame;
  return absl::OkStatus();
}

void World::SetCurrentLevel(int level_index) {
  visuals_->SetLevel(level_index);
  if (std::exchange(body_.location.level_index, level_index) != level_index) cache_ = {};
}

int World::FindNearestDoor() const {
  const auto get_door_index = [&](int car_index) {
    return building().GetDoorIndex(car_index, body_.location.level_index);
  };
  return get_door_index(std::ranges::min(std::views::iota(0, building().car_count), {}, [&](int car_index) {
    return std::abs(building().doors[get_door_index(car_index)].center.y - base_.pose().y());
  }));
}

bool World::UpdateScene() {
  const v1::Pose2& pose = base_.pose();
  Location& location = body_.location;
  location.car_index = building().FindCar({pose.x(), pose.y()});
  const CarStatus* car = location.car_index && HasOperatingLift() ? &site_->lifts().car(*location.car_index) : nullptr;
  if (car != nullptr && car->door_open_fraction > 0) SetCurrentLevel(car->level_index);
  const bool is_in_closed_car = car != nullptr && car->door_open_fraction == 0 && !site_->is_shaft_open();

  SceneState state{.base = {pose.x(), pose.y(), pose.yaw_rad()}, .joints = servos_.positions()};
  for (int door_index = 0; door_index < std::ssize(building().doors); ++door_index)
    state.door_open_fractions.push_back(
        is_in_closed_car ? 0 : site_->GetDoorOpenFraction(door_index, location.level_index));
  for (const Person& person : site_->passengers().ListPeople(location))
    state.people.emplace_back(person.position.x, person.position.y, person.yaw_rad);
  if (std::ssize(state.people) > kMaxVisiblePersonCount) {
    std::ranges::sort(state.people, {},
                      [&](const Eigen::Vector3d& person) { return (person - state.base).head<2>().norm(); });
    state.people.resize(kMaxVisiblePersonCount);
  }
  for (const RobotBody* other : site_->ListRobots(location, this)) state.other_robots.push_back(other->pose);

  const bool has_changed = state != scene_state_;
  if (has_changed) {
    scene_.SetState(scene_state_ = std::move(state));
    cache_ = {};
    world_from_fingertip_ = scene_.GetLinkPose(fingertip_link_index_) * link_from_fingertip_;
    body_.pose = scene_state_.base;
    body_.outline = robot().ComputeOutline(pose);
    body_.swept_outline = site_->options().passengers.have_bodies ? ComputeSweptOutline() : body_.outline;
  }
  site_->UpdateRobot(this, body_);
  return has_changed;
}

Outline World::ComputeSweptOutline() const {
  constexpr double kHorizonS = 1;
  const Eigen::Vector3d displacement = kHorizonS * base_.velocity();
  const Eigen::Vector2d offset_m = Eigen::Rotation2Dd(base_.pose().yaw_rad()) * displacement.head<2>();
  v1::Pose2 pose = base_.pose();
  pose.set_x(pose.x() + offset_m.x());
  pose.set_y(pose.y() + offset_m.y());
  pose.set_yaw_rad(pose.yaw_rad() + displacement.z());
  Outline points = robot().ComputeOutline(pose);
  points.insert(points.end(), body_.outline.begin(), body_.outline.end());
  points.emplace_back(world_from_fingertip_(0, 3), world_from_fingertip_(1, 3));
  for (const SimulatedRobot::Visual& visual : robot().visuals()) {
    const Eigen::Vector3d center = scene_.GetLinkPose(visual.link_index) * visual.mesh.bounds.center().cast<double>();
    points.emplace_back(center.x(), center.y());
  }
  Outline hull;
  cv::convexHull(points, hull);
  return hull;
}

void World::UpdatePanelTextures() {
  for (int panel_index = 0; panel_index < std::ssize(panels()); ++panel_index) {
    const PanelIndicators indicators = site_->GetIndicators(panel_index, body_.location.level_index);
    if (std::exchange(drawn_indicators_[panel_index], indicators) == indicators) continue;
    visuals_->SetPanelTexture(panel_index, panels()[panel_index].DrawTexture(indicators));
    cache_.blurred_image = cv::Mat();
  }
}

absl::StatusOr<agent::Readings> World::Cycle(const agent::Commands& commands) {
  const std::scoped_lock lock(mutex_);
  const agent::RobotModel& model = robot().model();
  if (!commands.joints.empty() && commands.joints.size() != model.joints().size())
    return Invalid("joints: has ", commands.joints.size(), " positions; expected 0 or ", model.joints().size());
  base_.SetTargetVelocity(commands.speed_m_s, commands.lateral_m_s, commands.turn_rad_s);
  servos_.SetSetpoints(commands.joints);
  last_command_time_s_ = time_s_;
  if (!commands.speech.empty()) {
    ++ground_truth_.speech_count;
    site_->passengers().HearSpeech(body_, commands.speech);
  }
  StepControlPeriod();

  const Eigen::Isometry3d world_from_base = FromProto(base_.pose());
  const agent::Arm arm{servos_.positions(),
                       servos_.ComputeEfforts(world_from_base.linear().transpose() * fingertip_force_n_)};
  const double floor_range_m = sensor_model_.SimulateFloorRange(
      scene_, world_from_base * model.base_from_floor_sensor().value(), site_->is_shaft_open());
  agent::Readings readings{.time_s = time_s_,
                           .odometry = {{time_s_, base_.odometry()}},
                           .arm = {{time_s_, arm}},
                           .force_n = {{time_s_, {sensor_model_.SimulateForce(fingertip_force_n_.norm()), 0, 0}}},
                           .floor_range_m = {{time_s_, floor_range_m}},
                           .imu = {{time_s_, {height_sample_.specific_force_m_s2}}}};
  if (height_sample_.pressure_pa) readings.pressure = {time_s_, {*height_sample_.pressure_pa}};
  if (cycle_count_++ % kCyclesPerScan == 0) {
    const Eigen::Isometry3d world_from_laser = world_from_base * model.base_from_laser();
    if (cache_.laser_ranges_m.empty()) cache_.laser_ranges_m = sensor_model_.CastLaserBeams(scene_, world_from_laser);
    readings.scan = {
        time_s_, sensor_model_.SimulateScan(cache_.laser_ranges_m, world_from_laser, ComputeSteelRange(building()))};
  }
  if (!commands.capture) return readings;
  readings.image.emplace(time_s_).value.set_data(EncodeJpeg(RenderCameraImageLocked(), kCameraJpegQuality));
  if (options_.sensors.has_depth)
    readings.depth = sensor_model_.SimulateDepth(cache_.depth_m, ComputeNoiseSeed(ground_truth_.world_from_lens));
  return readings;
}

void World::AdvanceWithoutCommands(double duration_s) {
  const std::scoped_lock lock(mutex_);
  for (const double end_time_s = time_s_ + duration_s; time_s_ < end_time_s; StepControlPeriod()) {
    if (time_s_ - last_command_time_s_ >= kWatchdogS) base_.SetTargetVelocity(0, 0, 0);
  }
}

void World::StepControlPeriod() {
  time_s_ += kPeriodS;
  site_->AdvanceTo(time_s_);
  const Eigen::Vector3d previous_velocity = base_.velocity();
  base_.Step(kPeriodS);
  servos_.Step(kPeriodS);
  const Eigen::Isometry3d previous_world_from_fingertip = world_from_fingertip_;
  const bool has_scene_changed = UpdateScene();

  const Eigen::Isometry3d world_from_lens = scene_.GetLinkPose(camera_link_index_) * sensor_model_.camera_from_lens();
  const Eigen::AngleAxisd lens_rotation(ground_truth_.world_from_lens.linear().transpose() * world_from_lens.linear());
  const Eigen::Vector3d angular_velocity_rad_s = lens_rotation.angle() / kPeriodS * lens_rotation.axis();
  if (angular_velocity_rad_s != lens_angular_velocity_rad_s_) cache_.blurred_image = cv::Mat();
  lens_angular_velocity_rad_s_ = angular_velocity_rad_s;
  ground_truth_.world_from_lens = world_from_lens;

  const double max_fingertip_penetration_m = StepPanels(previous_world_from_fingertip);
  if (has_scene_changed) RecordSafetyEvents(max_fingertip_penetration_m);
  StepHeightSensors(previous_velocity);
  if (HasOperatingLift()) doorway_monitor_.Step(*site_, this, body_, FindNearestDoor(), kPeriodS);
}

void World::StepHeightSensors(const Eigen::Vector3d& previous_velocity) {
  constexpr double kSillHalfWidthM = 0.03;
  const Eigen::Vector3d& velocity = base_.velocity();
  const int level_index = body_.location.level_index;
  HeightSensorInput input{
      .vertical = {building().levels[level_index].height_m},
      .level_index = level_index,
      .acceleration_m_s2 = (velocity - previous_velocity).head<2>() / kPeriodS +
                           velocity.z() * Eigen::Vector2d(-velocity.y(), velocity.x()),
      .driving_speed_m_s = base_.GetWheelSpeed(),
      .is_on_sill = std::abs(body_.pose.x() - building().doors[FindNearestDoor()].center.x) < kSillHalfWidthM};
  if (body_.location.car_index && HasOperatingLift()) {
    const CarStatus& car = site_->lifts().car(*body_.location.car_index);
    input.vertical = car.motion;
    input.door_open_fraction = car.door_open_fraction;
  }
  height_sample_ = height_sensors_.Step(input, kPeriodS);
}

double World::StepPanels(const Eigen::Isometry3d& previous_world_from_fingertip) {
  const Eigen::Vector3d sphere_center(-robot().model().options().fingertip.radius_m, 0, 0);
  double max_penetration_m = 0;
  fingertip_force_n_.setZero();
  for (auto& [panel_index, mechanics] : mechanics_) {
    const Eigen::Isometry3d& world_from_panel = panels()[panel_index].world_from_panel();
    const PanelMechanics::Contact contact =
        mechanics.Step(world_from_panel.inverse() * (previous_world_from_fingertip * sphere_center),
                       world_from_panel.inverse() * (world_from_fingertip_ * sphere_center), kPeriodS);
    for (const int button_index : contact.fired_buttons) {
      ground_truth_.fired_labels.push_back(panels()[panel_index].panel().buttons[button_index].label);
      site_->PressButton(panel_index, button_index, body_.location.level_index);
    }
    fingertip_force_n_ -= contact.force_n * world_from_panel.linear().col(2);
    max_penetration_m += contact.max_penetration_m;
  }
  const double force_n = fingertip_force_n_.norm();
  if (force_n > 0 && !ground_truth_.first_contact_s) ground_truth_.first_contact_s = time_s_;
  ground_truth_.peak_force_n = std::max(ground_truth_.peak_force_n, force_n);
  return max_penetration_m;
}

void World::RecordSafetyEvents(double max_fingertip_penetration_m) {
  constexpr double kMaxStowedOverhangM = 0.03;  // Of the fingertip, beyond the stowed outline.
  constexpr double kMinDrivingSpeedMS = 0.1;
  const Outline& outline = body_.outline;
  const Eigen::Vector3d fingertip = world_from_fingertip_.translation();
  ground_truth_.drove_with_arm_extended |=
      base_.GetWheelSpeed() > kMinDrivingSpeedMS &&
      ComputeOutlineDistance({&outline, 1}, {fingertip.x(), fingertip.y()}) > kMaxStowedOverhangM;
  if (ground_truth_.collided) return;
  const bool is_over_shaft = site_->is_shaft_open() && std::ranges::max(outline, {}, &cv::Point2f::x).x > kLiftDoorXM;
  ground_truth_.collision =
      is_over_shaft ? "the base and the open shaft" : scene_.FindCollision(max_fingertip_penetration_m);
  ground_truth_.collided = !ground_truth_.collision.empty();
}

void World::PlaceRobot(double x_m, double y_m, double yaw_rad, int level_index) {
  base_.Teleport(x_m, y_m, yaw_rad);
  SetCurrentLevel(level_index);
  ground_truth_ = {};
  doorway_monitor_ = {};
  height_sensors_.ResetFilter();
  scene_state_ = {};
  UpdateScene();
  ground_truth_.world_from_lens = scene_.GetLinkPose(camera_link_index_) * sensor_model_.camera_from_lens();
  lens_angular_velocity_rad_s_.setZero();
  cycle_count_ = 0;  // Makes the next Cycle return a scan from the new pose.
  RecordSafetyEvents(0);
}

void World::TeleportRobot(double x_m, double y_m, double yaw_rad, int level_index) {
  const std::scoped_lock lock(mutex_);
  PlaceRobot(x_m, y_m, yaw_rad, level_index);
}

void World::TeleportRobotIntoCar() {
  const std::scoped_lock lock(mutex_);
  const int car_index = building().car_count / 2;  // The one on y = 0.
  const Eigen::Vector3d panel = car_panel(car_index).world_from_panel().translation();
  const v1::Pose2 pose =
      SampleStartPoseInCar(robot(), building().car(car_index).bounds, {panel.x(), panel.y()}, random_);
  PlaceRobot(pose.x(), pose.y(), pose.yaw_rad(), site_->lifts().car(car_index).level_index);
}

bool World::TeleportRobotToLanding(int level_index) {
  const std::scoped_lock lock(mutex_);
  const std::optional<v1::Pose2> pose = SampleStartPoseInLobby(robot(), *site_, this, level_index, random_);
  if (pose) PlaceRobot(pose->x(), pose->y(), pose->yaw_rad(), level_index);
  return pose.has_value();
}

void World::SetShaftOpen(bool is_open) {
  const std::scoped_lock lock(mutex_);
  site_->SetShaftOpen(is_open);
}

void World::PlacePerson(cv::Point2d position, double duration_s) {
  const std::scoped_lock lock(mutex_);
  site_->passengers().PlacePerson({body_.location.level_index, building().FindCar(position)}, position, duration_s);
}

size_t World::ComputeNoiseSeed(const Eigen::Isometry3d& world_from_lens) const {
  return std::hash<double>()(time_s_ + world_from_lens.matrix().sum());
}

cv::Mat World::RenderCameraImageLocked() {
  UpdatePanelTextures();
  if (cache_.blurred_image.empty()) {
    cache_.blurred_image = visuals_->RenderImage(scene_state_, scene_, MakeCameraView(ground_truth_.world_from_lens),
                                                 RobotVisibility::kWithoutCameraHousing,
                                                 options_.sensors.has_depth ? &cache_.depth_m : nullptr);
    sensor_model_.BlurImage(cache_.blurred_image, lens_angular_velocity_rad_s_);
  }
  return SensorModel::AddPixelNoise(cache_.blurred_image, ComputeNoiseSeed(ground_truth_.world_from_lens));
}

cv::Mat World::RenderCameraImage() {
  const std::scoped_lock lock(mutex_);
  return RenderCameraImageLocked();
}

cv::Mat World::RenderDetachedCameraImage(const Eigen::Isometry3d& world_from_lens) {
  const std::scoped_lock lock(mutex_);
  UpdatePanelTextures();
  cv::Mat image = visuals_->RenderImage(scene_state_, scene_, MakeCameraView(world_from_lens), RobotVisibility::kNone);
  sensor_model_.BlurImage(image, Eigen::Vector3d::Zero());
  return SensorModel::AddPixelNoise(image, ComputeNoiseSeed(world_from_lens));
}

cv::Mat World::RenderObserverImage(const PinholeView& view) {
  const std::scoped_lock lock(mutex_);
  UpdatePanelTextures();
  return visuals_->RenderImage(scene_state_, scene_, view, RobotVisibility::kAll);
}

absl::StatusOr<Eigen::Isometry3d> World::GetLinkPose(const std::string& link_name) {
  ASSIGN_OR_RETURN(const int link_index, robot().model().tree().FindLink(link_name));
  const std::scoped_lock lock(mutex_);
  return scene_.GetLinkPose(link_index);
}

double World::GetTime() {
  const std::scoped_lock lock(mutex_);
  return time_s_;
}

bool World::HasNetwork() {
  const std::scoped_lock lock(mutex_);
  return site_->options().cars_have_network || !body_.location.car_index;
}

SceneState World::GetSceneState() {
  const std::scoped_lock lock(mutex_);
  return scene_state_;
}

GroundTruth World::GetGroundTruth() {
  const std::scoped_lock lock(mutex_);
  GroundTruth truth = ground_truth_;
  truth.time_s = time_s_;
  truth.pose = base_.pose();
  truth.speed_m_s = base_.GetSpeed();
  truth.fingertip = world_from_fingertip_.translation();
  truth.level = levels_[body_.location.level_index];
  truth.car_index = body_.location.car_index;
  if (const Room* room = building().FindRoom({truth.pose.x(), truth.pose.y()})) truth.room = room->name;
  truth.door_index = FindNearestDoor();
  truth.door_open_fraction = scene_state_.door_open_fractions[truth.door_index];
  truth.is_in_doorway = Overlaps(body_.outline, building().GetDoorwayBounds(truth.door_index));
  truth.max_doorway_rest_s = doorway_monitor_.max_rest_s();
  return truth;
}

}  // namespace bellhop::sim
