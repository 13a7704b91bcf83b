// The simulated world, driven directly, without an agent.
#include "simulator/world/world.h"

#include "common/geometry/conversions.h"
#include "imaging/decode.h"
#include "simulator/panels/panel_generator.h"
#include "simulator/world/robot_spec.h"
#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;

std::shared_ptr<const sim::SimulatedRobot> LoadCrane() {
  static const auto robot = ValueOrThrow(sim::SimulatedRobot::Load(BELLHOP_SOURCE "/tests/simulator/crane.yaml"));
  return robot;
}

std::unique_ptr<sim::World> CreateWorld(sim::WorldOptions options = {.robot = LoadCrane()}, uint32_t seed = 1) {
  std::mt19937 random(seed);
  return ValueOrThrow(
      sim::World::Create(sim::GenerateCarPanel(random), seed, sim::BuildingLayout::kRooms, std::move(options)));
}

// Sends `commands` for `duration_s`, and returns the last readings.
agent::Readings SendCommands(sim::World& world, const agent::Commands& commands, double duration_s) {
  for (int i = 1; i < std::lround(duration_s / sim::World::kPeriodS); ++i) ThrowIfError(world.Cycle(commands));
  return ValueOrThrow(world.Cycle(commands));
}

TEST(World, MovesPrismaticContinuousAndMimicJointsWithinTheirLimits) {
  const auto world = CreateWorld();
  world->TeleportRobot(2, 0, 0);
  EXPECT_NEAR(SendCommands(*world, {.joints = {9, 0}}, 1).arm->value.positions[0], 1, 1e-6);  // At 0.5 m/s.
  SendCommands(*world, {.joints = {9, 2.5 * kPi}}, 5);
  // The lift is at its limit of 1.4 m, which moves the extension by 0.16 m.
  EXPECT_LT((world->GetGroundTruth().fingertip - Eigen::Vector3d(1.95, 0.41, 1.5)).norm(), 1e-4);
  EXPECT_ERROR(world->Cycle({.joints = {1}}), "expected 0 or 2");
}

TEST(World, RampsTheBaseAndStopsItAfterTheWatchdog) {
  const auto world = CreateWorld();
  world->TeleportRobot(2, -1.5, 0);
  EXPECT_NEAR(SendCommands(*world, {.lateral_m_s = 9}, 1).odometry->value.y(), 0.25, 1e-6);
  world->AdvanceWithoutCommands(3);
  EXPECT_NEAR(world->GetGroundTruth().pose.y(), -1.5 + 0.25 + 0.24 + 0.25, 0.02);  // Ramp, watchdog and braking.
  EXPECT_NEAR(SendCommands(*world, {.turn_rad_s = 9}, 1).odometry->value.yaw_rad(), 0.5, 1e-6);

  const auto differential_world = CreateWorld({});
  EXPECT_EQ(SendCommands(*differential_world, {.lateral_m_s = 0.5}, 1).odometry->value.y(), 0);
}

TEST(World, NamesEachKindOfCollision) {
  const auto find_collision = [](const agent::Commands& commands, double x_m, double y_m) {
    const auto world = CreateWorld();
    world->TeleportRobot(x_m, y_m, 0);
    world->PlacePerson({2, 0}, 10);
    EXPECT_EQ(world->GetGroundTruth().collision, "");
    SendCommands(*world, commands, 2);
    return world->GetGroundTruth().collision;
  };
  EXPECT_EQ(find_collision({.lateral_m_s = 0.5}, 1, 1.5), "link 'chassis' and a wall");
  EXPECT_EQ(find_collision({.speed_m_s = 0.5}, 3.5, 1.5), "link 'extension' and a wall");
  EXPECT_THAT(find_collision({.speed_m_s = 0.5}, 1.3, 0), HasSubstr("and a person"));
  EXPECT_THAT(find_collision({.joints = {0.2, kPi}}, 1, 1), HasSubstr("link 'mast'"));
  EXPECT_THAT(find_collision({.joints = {-0.1, 0}}, 1, 1), HasSubstr("link 'chassis'"));
  EXPECT_EQ(find_collision({.speed_m_s = 0.5, .joints = {1, 1}}, 1, 1), "");
}

TEST(World, AStrokeFiresOneButtonWithoutACollisionUntilTheHandTouches) {
  const auto world = CreateWorld();
  const Eigen::Vector3d button = world->car_panel().GetButtonPosition("2");
  const double side = std::copysign(1, button.y());
  const agent::Joints joints = {button.z() - 0.1, 0};
  const double reach_m = 0.22 + 0.1 * joints[0];
  SendCommands(*world, {.joints = joints}, 3);
  world->TeleportRobot(button.x(), button.y() - side * (reach_m + 0.02), side * kPi / 2);
  const agent::Readings readings = SendCommands(*world, {.speed_m_s = 0.02}, 1.4);  // 8 mm past the button's face.
  EXPECT_THAT(world->GetGroundTruth().fired_labels, ElementsAre("2"));
  EXPECT_THAT(readings.force_n->value.x(), AllOf(Ge(20), Le(35)));
  EXPECT_EQ(world->GetGroundTruth().collision, "");
  SendCommands(*world, {.speed_m_s = 0.02}, 4.5);
  EXPECT_TRUE(world->GetGroundTruth().collided);
}

TEST(World, LaserSeesTheMastAndAFloorSensorIsAdded) {
  const auto world = CreateWorld();
  world->TeleportRobot(2, 1, 0);
  const agent::Readings readings = ValueOrThrow(world->Cycle({}));
  const auto& ranges_m = readings.scan->value.ranges_m();
  ASSERT_EQ(ranges_m.size(), 720);
  EXPECT_NEAR(std::min({ranges_m[0], ranges_m[1], ranges_m[719]}), 0.27, 0.015);
  EXPECT_NEAR(std::min({ranges_m[359], ranges_m[360], ranges_m[361]}), 1.9, 0.015);
  EXPECT_NEAR(readings.floor_range_m->value, std::hypot(1, 0.6), 0.01);
}

TEST(World, DepthImageMatchesTheIntrinsics) {
  const auto world = CreateWorld({.robot = LoadCrane(), .sensors = {.has_depth = true}});
  world->TeleportRobot(2, 1.2, 0.5);
  const cv::Mat depth_mm = ValueOrThrow(DecodeDepth(ValueOrThrow(world->Cycle({.capture = true})).depth.value()));
  const v1::Intrinsics& lens = world->robot().description().camera.intrinsics();
  const auto unproject = [&](int x_px, int y_px) -> Eigen::Vector3d {
    const Eigen::Vector3d ray((x_px - lens.cx()) / lens.fx(), (y_px - lens.cy()) / lens.fy(), 1);
    return world->GetGroundTruth().world_from_lens * (ray * depth_mm.at<uint16_t>(y_px, x_px) / 1000);
  };
  EXPECT_NEAR(unproject(20, 100).y(), 2, 0.01);   // The north wall.
  EXPECT_NEAR(unproject(600, 200).x(), 4, 0.03);  // The east wall.
}

TEST(World, PanelsCoverTheStatedHeightsAndCorners) {
  Eigen::AlignedBox2d buttons;  // Of the distance to the nearer corner, and the height.
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const auto world = CreateWorld({.robot = LoadCrane(), .requested_label = "1"}, seed);
    world->TeleportRobotIntoCar();
    EXPECT_EQ(world->GetGroundTruth().collision, "");
    const Eigen::Vector3d button = world->car_panel().GetButtonPosition("1");
    EXPECT_NEAR(std::abs(button.y()), 0.55, 0.02);
    buttons.extend(Eigen::Vector2d(std::min(button.x() - 4.2, 5.6 - button.x()), button.z()));
  }
  EXPECT_THAT(buttons.min().x(), AllOf(Ge(0.199), Le(0.27)));
  EXPECT_THAT(buttons.min().y(), AllOf(Ge(0.889), Le(0.92)));
  EXPECT_THAT(buttons.max().y(), AllOf(Ge(1.1), Le(1.221)));
}

TEST(World, RefusesARobotThatDoesNotFitTheLift) {
  std::mt19937 random(1);
  EXPECT_ERROR(sim::World::Create(sim::GenerateCarPanel(random), 1, sim::BuildingLayout::kRooms,
                                  {.lift = {.door_width_m = 0.5}}),
               "the stowed robot is 0.52 m wide");
}

// MuJoCo checks every pair that is not allowed, so this also tests the pairs that the agent omits as never touching.
TEST(CollisionScene, AgreesWithTheAgentsCheckerOnPublishedRobots) {
  for (const char* name : {"tiago", "stretch", "ur5"}) {
    SCOPED_TRACE(name);
    const auto robot = ValueOrThrow(sim::SimulatedRobot::Load(absl::StrCat(BELLHOP_ROBOTS "/", name, ".yaml")));
    const agent::RobotModel& model = robot->model();
    std::mt19937 random(1);
    const sim::Building building = sim::GenerateBuilding(sim::BuildingLayout::kRooms, {}, random);
    sim::CollisionScene scene = ValueOrThrow(sim::CollisionScene::Create(building, {}, *robot));
    int collision_count = 0;
    for (int i = 0; i < 500; ++i) {
      const agent::Joints joints =
          agent::SampleJoints(model.kinematics(), model.arm_joints(), model.options().stowed_joints, random);
      scene.SetState({.base = {2, 0, 0}, .joints = joints});
      const std::string collision = scene.FindCollision(0);
      if (collision.empty()) continue;
      ++collision_count;
      EXPECT_TRUE(model.collision_model()->IsColliding(joints, {}, agent::kSafetyMargins)) << collision;
    }
    EXPECT_THAT(collision_count, AllOf(Ge(1), Le(450)));
  }
}

}  // namespace
}  // namespace bellhop::testing
