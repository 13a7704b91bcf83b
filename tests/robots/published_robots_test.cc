#include "tests/robots/published_robots.h"

#include <numeric>

#include "robot_agent/planning/obstacles.h"
#include "robot_agent/tasks/press_task.h"
#include "tests/robot_agent/fake_robot.h"
#include "tests/support/assertions.h"

namespace bellhop::agent {
namespace {

class PublishedRobot : public ::testing::TestWithParam<const char*> {
 protected:
  const RobotModel model_ = testing::LoadPublishedRobot(GetParam());
  std::mt19937 random_{1};

  double SampleUniform(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  // Presses the robot's first button, and expects that no link but the fingertip touches anything.
  void ExpectPress(testing::FakeRobot& robot) {
    robot.state.joints = model_.options().stowed_joints;
    std::string collision;
    robot.on_step = [&] {
      if (!collision.empty()) return;
      collision = model_.collision_model()->DescribeCollision(
          robot.state.joints, model_.IsStowed(robot.state.joints) ? Obstacles() : BuildObstacles(robot.state),
          {.fingertip_may_touch = true});
    };
    v1::PressRequest request;
    request.set_label(robot.buttons[0].label);
    PressTask task(model_, "", request);
    robot.RunTask(task, model_);
    EXPECT_EQ(task.result().result(), v1::PRESS_RESULT_CONFIRMED) << task.result().reason();
    EXPECT_THAT(robot.pressed_labels, ::testing::ElementsAre(request.label()));
    EXPECT_EQ(collision, "");
    EXPECT_TRUE(model_.IsStowed(robot.state.joints));
  }
};

TEST_P(PublishedRobot, PressesAtEveryHeight) {
  for (int trial = 0; trial < 2; ++trial) {
    testing::FakeRobot robot(SampleUniform(0.9, 1.5), SampleUniform(-0.2, 0.3), kPi / 2 + SampleUniform(-0.3, 0.3));
    const double height_m = trial % 2 == 0 ? 0.89 : 1.22;
    robot.buttons = {{"3", {1.2, 1, height_m}, {0, -1, 0}}, {"4", {1.25, 1, height_m}, {0, -1, 0}}};
    ExpectPress(robot);
  }
}

// The panel is on a side wall, 0.4 m from a corner, as EN 81-70 allows.
TEST_P(PublishedRobot, PressesNearCornerOfSmallCar) {
  for (int trial = 0; trial < 2; ++trial) {
    const double side = trial % 2 == 0 ? 1 : -1;
    testing::FakeRobot robot(SampleUniform(-0.1, 0.1), SampleUniform(-0.02, 0.02), SampleUniform(-0.03, 0.03));
    robot.walls = {
        {-0.7, -0.55, 0.7, -0.55}, {0.7, -0.55, 0.7, 0.55}, {0.7, 0.55, -0.7, 0.55}, {-0.7, 0.55, -0.7, -0.55}};
    const double height_m = SampleUniform(0.89, 1.22);
    robot.buttons = {{"3", {0.3, 0.55 * side, height_m}, {0, -side, 0}},
                     {"4", {0.3, 0.55 * side, 1.05}, {0, -side, 0}}};
    robot.buttons[1].point.x() -= 0.05;
    ExpectPress(robot);
  }
}

TEST_P(PublishedRobot, StowsFromRandomStartsWithinLimits) {
  const Obstacles no_obstacles;
  const CollisionModel& collision_model = *model_.collision_model();
  std::vector<int> all_joints(model_.joints().size());
  std::iota(all_joints.begin(), all_joints.end(), 0);
  int planned_count = 0;
  constexpr int kTrialCount = 8;
  for (int trial = 0; trial < kTrialCount;) {
    const Joints start = SampleJoints(model_.kinematics(), all_joints, model_.options().stowed_joints, random_);
    if (collision_model.IsColliding(start, no_obstacles, {})) continue;
    ++trial;
    const absl::StatusOr<JointPath> path =
        Manipulator(model_, no_obstacles).PlanToPose(start, model_.options().stowed_joints);
    if (!path.ok()) continue;
    ++planned_count;
    EXPECT_TRUE(model_.IsStowed(path->back()));
    const JointTrajectory trajectory(model_, *path, model_.options().max_arm_speed_m_s);
    constexpr double kStepS = 0.1;
    for (int step = 0; step * kStepS < trajectory.duration_s(); ++step) {
      const Joints before = trajectory.Sample((step - 1) * kStepS);
      const Joints joints = trajectory.Sample(step * kStepS);
      const Joints after = trajectory.Sample((step + 1) * kStepS);
      ASSERT_EQ(collision_model.DescribeCollision(joints, no_obstacles, {}), "");
      for (size_t j = 0; j < joints.size(); ++j) {
        ASSERT_LE(std::abs(after[j] - joints[j]) / kStepS, model_.joints()[j].max_speed);
        ASSERT_LE(std::abs(after[j] - 2 * joints[j] + before[j]) / kStepS / kStepS,
                  1.1 * model_.GetAccelerationLimit(j));
        ASSERT_TRUE(joints[j] >= model_.joints()[j].lower && joints[j] <= model_.joints()[j].upper);
      }
    }
  }
  // A joint with a range of two turns can start in a turn from which the robot's own body bars the stowed pose.
  EXPECT_GE(planned_count, kTrialCount - 1);
}

// The shoulder's housing passes the mast at a nearly constant distance, inside the planning margin.
TEST(PublishedUr5, EscapesAlongAPlateauOfThePenetration) {
  const RobotModel model = testing::LoadPublishedRobot("ur5");
  const Obstacles no_obstacles;
  const Joints start = {-0.31, 3.46, 0, -5.79, -0.68, -4.02};
  ASSERT_TRUE(model.collision_model()->IsColliding(start, no_obstacles, kPlanningMargins));
  const JointPath path =
      testing::ValueOrThrow(Manipulator(model, no_obstacles).PlanToPose(start, model.options().stowed_joints));
  EXPECT_TRUE(model.IsStowed(path.back()));
}

INSTANTIATE_TEST_SUITE_P(, PublishedRobot,
                         ::testing::Values("tiago", "pr2", "stretch", "ur5", "xarm7", "panda", "kinova"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace bellhop::agent
