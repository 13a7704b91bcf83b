#include "robot_agent/tasks/ride_task.h"

#include "absl/strings/str_join.h"
#include "common/geometry/angles.h"
#include "tests/robot_agent/fake_robot.h"
#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A ride from level 1 to 3. The car arrives 8 s after each call, and stops at level 2 for another passenger.
struct RideTaskTest : ::testing::Test {
  RideTaskTest() {
    request.set_level("3");
    request.set_lift("main");
    request.set_from_level("1");
    robot.on_step = [this] { StepLift(); };
    robot.on_observation = [this](agent::Observation& observation) {
      if (display_works && observation.response.has_parse_panel()) {
        observation.response.mutable_parse_panel()->mutable_display()->set_label(display.value_or(level));
        observation.response.mutable_parse_panel()->mutable_display()->set_confidence(0.99);
      }
      if (!lobby_is_mapped || !observation.response.has_localize()) return;
      observation.response.mutable_localize()->set_outcome(v1::OUTCOME_LOCALIZED);
      observation.response.mutable_localize()->add_candidates()->set_level(level);
      observation.response.mutable_localize()->mutable_candidates(0)->set_confidence(0.99);
    };
  }

  void StepLift() {
    const double now_s = robot.state.time_s;
    const double x = robot.state.odometry.x();
    if (robot.pressed_labels.size() > handled_press_count) calls.push_back(robot.pressed_labels[handled_press_count++]);
    std::erase(calls, ignored_call);
    if (calls.empty() || robot.door_opening > 0) arrival_time_s = now_s + 8;
    if (now_s > arrival_time_s) {
      if (calls[0] == "3") level = level == "1" ? "2" : "3";
      if (calls[0] == "1") level = "1";
      if (level != "2") calls.clear();
      open_until_s = now_s + 5;
    }
    if (robot.door_opening > 0 && std::abs(x - 0.1) < 0.35) open_until_s = std::max(open_until_s, now_s + 1);
    robot.door_opening = std::clamp(robot.door_opening + (now_s < open_until_s ? 0.01 : -0.01), 0.0, 1.0);
    for (FakeRobot::Button& button : robot.buttons)
      button.lit = lamps_work && std::ranges::count(calls, button.label) > 0;
    robot.is_online = !(x > 0.5 && now_s < offline_until_s);
    if (x > -0.25 && x < 0.45) levels_crossed.insert(level);
    if (x > -0.25) {
      EXPECT_EQ(robot.lease, v1::LEASE_STATE_INSIDE);
    }
  }

  v1::RideResponse RunRide() {
    agent::RideTask task(model, {"map", "robot", "token"}, request, options);
    robot.RunTask(task, model);
    for (const auto& [source, event, target] : task.TakeTransitions())
      transitions.push_back(absl::StrCat(source, " -> ", target, " on ", event));
    EXPECT_GT(robot.min_clearance_m, 0.005);
    return task.result();
  }

  void TearDown() override {
    std::erase_if(transitions, [](const std::string& text) { return text.find("looking") != std::string::npos; });
    if (HasFailure())
      std::cout << absl::StrJoin(transitions, "\n") << "\nat " << robot.state.position().transpose() << "\n";
  }

  // A 0.9 m door, and a car 1.4 m deep and 1.1 m wide.
  void UseCartInSmallCar(agent::DriveType drive = agent::DriveType::kDifferential) {
    model = MakeCartModel(drive);
    robot.door_width_m = 0.9;
    robot.car_size_m = {1.4, 1.1};
    for (FakeRobot::Button& button : robot.buttons) {
      if (button.point.x() > 0) button.point.head<2>() = Eigen::Vector2d(0.9, 0.55);
    }
    robot.UpdateScan(model);
  }

  // Puts a person in the robot's path for `duration_s`, the first time that it is in the doorway on `on_level`.
  void BlockCrossing(const std::string& on_level, double duration_s) {
    robot.on_step = [this, on_level, duration_s, end_time_s = std::optional<double>()]() mutable {
      StepLift();
      const double x = robot.state.odometry.x();
      const double direction = on_level == "1" ? 1 : -1;
      if (!end_time_s && level == on_level && std::abs(x - 0.1) < 0.35) {
        end_time_s = robot.state.time_s + duration_s;
        robot.obstacles = {{x + 0.72 * direction, -0.2, x + 0.72 * direction, 0.2}};
      }
      if (end_time_s && robot.state.time_s > *end_time_s) robot.obstacles.clear();
    };
  }

  FakeRobot robot{-1.5, 0.1, 0.1};
  agent::RobotModel model = GetTestModel();
  v1::RideRequest request;
  agent::RideOptions options;
  std::vector<std::string> transitions;
  std::string ignored_call;  // The lift never serves this button.
  bool lamps_work = true;
  bool display_works = true;
  bool lobby_is_mapped = true;
  std::optional<std::string> display;
  double offline_until_s = 0;

  std::string level = "1";
  std::vector<std::string> calls;
  size_t handled_press_count = 0;
  double arrival_time_s = INFINITY;
  double open_until_s = 0;
  std::set<std::string> levels_crossed;
};

TEST_F(RideTaskTest, LeavesOnlyAtDestinationLevel) {
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
  EXPECT_THAT(robot.pressed_labels, ElementsAre("up", "3"));
  EXPECT_THAT(levels_crossed, ElementsAre("1", "3"));
  EXPECT_LT(robot.state.odometry.x(), -0.4);
  EXPECT_EQ(robot.lease, v1::LEASE_STATE_LEFT);
}

TEST_F(RideTaskTest, ArrivesWithoutLampEvidence) {
  lamps_work = false;
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(robot.pressed_labels, ElementsAre("up", "3"));
}

TEST_F(RideTaskTest, ArrivesWithoutDisplayEvidence) {
  display_works = false;
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(levels_crossed, ElementsAre("1", "3"));
}

TEST_F(RideTaskTest, GetsOutAndClaimsNoLevelWithOneEvidenceSource) {
  display_works = lobby_is_mapped = false;
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_OTHER_LEVEL);
  EXPECT_THAT(result.reason(), HasSubstr("could not be confirmed"));
  EXPECT_EQ(result.level(), "");
  EXPECT_LT(robot.state.odometry.x(), -0.4);
  EXPECT_EQ(robot.lease, v1::LEASE_STATE_LEFT);
}

TEST_F(RideTaskTest, DisplayStuckOnDestinationIsInsufficient) {
  display = "3";
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(levels_crossed, ElementsAre("1", "3"));
}

TEST_F(RideTaskTest, RecordsEachTransition) {
  agent::RideTask task(GetTestModel(), {"map", "robot", "token"}, request);
  robot.RunTask(task);
  std::vector<std::string> targets;
  for (const agent::TransitionRecord& record : task.TakeTransitions()) targets.push_back(record.target);
  EXPECT_EQ(std::ranges::count(targets, "stroking"), 2);  // Of the nested presses.
  std::erase_if(targets, [](const std::string& target) {
    return !magic_enum::enum_cast<agent::RideState>("k" + target, magic_enum::case_insensitive);
  });
  EXPECT_THAT(targets, ElementsAre("locating", "calling", "done", "waiting", "approaching", "boarding", "selecting",
                                   "done", "riding", "checking", "leaving", "verifying", "releasing", "done"));
  EXPECT_TRUE(task.TakeTransitions().empty());
}

TEST_F(RideTaskTest, RetreatsFromBlockedDoorwayAndBoardsAgain) {
  agent::RideTask task(GetTestModel(), {"map", "robot", "token"}, request);
  for (const char* crossing_state : {"boarding", "leaving"}) {
    robot.RunTask(task, GetTestModel(), crossing_state);
    const Eigen::Vector3d obstacle = robot.state.scan.odom_from_laser.inverse() * Eigen::Vector3d(0.1, 0, 0);
    robot.state.scan.points.returns.emplace_back(obstacle.x(), obstacle.y());
    robot.RunTask(task, GetTestModel(), "retreating");
    ASSERT_EQ(task.state(), agent::RideState::kRetreating) << crossing_state;
  }
  robot.RunTask(task);
  EXPECT_EQ(task.result().result(), v1::RIDE_RESULT_ARRIVED) << task.result().reason();
}

TEST_F(RideTaskTest, CartRidesInASmallCar) {
  UseCartInSmallCar();
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
}

TEST_F(RideTaskTest, OmnidirectionalCartResumesARideInASmallCar) {
  UseCartInSmallCar(agent::DriveType::kOmnidirectional);
  robot.state.odometry.set_x(0.9);
  robot.state.odometry.set_y(0.03);
  robot.lease = v1::LEASE_STATE_INSIDE;
  robot.UpdateScan(model);
  request.set_from_car(true);
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
}

// The parameters are the robot's x coordinate and its yaw.
struct DoorwayResumeTest : RideTaskTest, ::testing::WithParamInterface<std::tuple<double, double>> {};

TEST_P(DoorwayResumeTest, ResumesARideThatEndedInTheDoorway) {
  const auto& [x_m, yaw_rad] = GetParam();
  robot.state.odometry.set_x(x_m);
  robot.state.odometry.set_yaw_rad(yaw_rad);
  robot.door_opening = 1;
  robot.lease = v1::LEASE_STATE_INSIDE;
  robot.UpdateScan();
  request.set_from_car(true);
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
}

INSTANTIATE_TEST_SUITE_P(Poses, DoorwayResumeTest,
                         ::testing::Values(std::tuple(-0.15, 0.05), std::tuple(0.1, kPi), std::tuple(0.35, 0.0)));

// The parameters are the level on which the crossing is blocked, the laser's field of view, and whether the robot is a
// cart that is too long to turn in the doorway.
struct BlockedCrossingTest : RideTaskTest, ::testing::WithParamInterface<std::tuple<std::string, int, bool>> {};

TEST_P(BlockedCrossingTest, DoesNotStayInTheDoorway) {
  const auto& [blocked_level, field_of_view_deg, is_cart] = GetParam();
  robot.laser_field_of_view_deg = field_of_view_deg;
  if (is_cart) {
    model = MakeCartModel();
    robot.door_width_m = 0.8;
  }
  robot.UpdateScan(model);
  BlockCrossing(blocked_level, 12);
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
  const std::string crossing = blocked_level == "1" ? "boarding" : "leaving";
  EXPECT_THAT(transitions, Contains(crossing + " -> retreating on timeout"));
  if (is_cart) {
    EXPECT_THAT(transitions, Contains("retreating -> " + crossing + " on doorway_clear"));
  }
  EXPECT_LT(robot.state.time_s, 200);
}

INSTANTIATE_TEST_SUITE_P(Lasers, BlockedCrossingTest,
                         ::testing::Values(std::tuple("3", 360, false), std::tuple("1", 270, false),
                                           std::tuple("3", 270, false), std::tuple("1", 270, true),
                                           std::tuple("3", 270, true)));

TEST_F(RideTaskTest, ReportsADoorwayThatItCannotLeave) {
  model = MakeCartModel();
  robot.door_width_m = 0.8;
  robot.laser_field_of_view_deg = 270;
  robot.UpdateScan(model);
  BlockCrossing("1", INFINITY);
  robot.on_step = [this, step_lift = robot.on_step] {
    step_lift();
    if (robot.state.time_s > 60 && robot.state.time_s < 400) robot.state.time_s = 400;  // Skips to the timeout.
  };
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_INSIDE);
  EXPECT_EQ(result.reason(), "timed out while retreating: an obstacle blocks the path");
}

TEST_F(RideTaskTest, CallsAgainIfNoCarArrives) {
  ignored_call = "up";
  options.max_lobby_time_s = 130;
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_OUTSIDE);
  EXPECT_THAT(result.reason(), HasSubstr("no car arrives"));
  EXPECT_THAT(transitions, Contains("waiting -> calling on timeout"));
  EXPECT_THAT(transitions, Contains(::testing::EndsWith("-> releasing on deadline_exceeded")));
  EXPECT_EQ(robot.lease, v1::LEASE_STATE_LEFT);
}

TEST_F(RideTaskTest, SelectsAgainIfTheCarDoesNotMove) {
  ignored_call = "3";
  lamps_work = false;
  robot.on_step = [this] {
    StepLift();
    if (std::ranges::count(robot.pressed_labels, "3") == 1) ignored_call.clear();
  };
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(transitions, Contains("riding -> selecting on timeout"));
}

TEST_F(RideTaskTest, LeavesTheReleaseToTheAgentIfTheServerIsUnreachable) {
  robot.on_step = [this] {
    StepLift();
    robot.is_online = level != "3" || robot.state.odometry.x() > 0;
  };
  agent::RideTask task(model, {"map", "robot", "token"}, request);
  robot.RunTask(task);
  EXPECT_EQ(task.result().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_TRUE(task.GetRideStatus()->holds_lease());
  ASSERT_TRUE(task.GetPendingRelease());
  EXPECT_EQ(task.GetPendingRelease()->lease().state(), v1::LEASE_STATE_LEFT);
  EXPECT_EQ(task.GetPendingRelease()->ride().phase(), v1::RIDE_PHASE_ARRIVED);
}

TEST_F(RideTaskTest, NeverEntersAnOpenShaft) {
  robot.has_open_shaft = true;
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_OUTSIDE);
  EXPECT_THAT(result.reason(), HasSubstr("floor"));
  EXPECT_LT(robot.max_x_m, -0.4);
}

TEST_F(RideTaskTest, WaitsInTheCarForTheNetwork) {
  offline_until_s = 90;
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_GT(robot.state.time_s, 90);
}

TEST_F(RideTaskTest, IsStrandedIfTheNetworkNeverReturns) {
  offline_until_s = INFINITY;
  agent::RideTask task(model, {"map", "robot", "token"}, request, {.max_car_time_s = 60});
  robot.RunTask(task);
  EXPECT_EQ(task.result().result(), v1::RIDE_RESULT_INSIDE);
  EXPECT_THAT(task.result().reason(), HasSubstr("cannot press '3': the server does not respond"));
  EXPECT_EQ(task.GetRideStatus()->phase(), v1::RIDE_PHASE_STRANDED);
  EXPECT_TRUE(task.GetRideStatus()->holds_lease());
  EXPECT_FALSE(task.GetPendingRelease());
}

TEST_F(RideTaskTest, RefusesACarWithoutANetworkUnlessItHasAReplica) {
  robot.bank.mutable_cars(0)->set_has_network(false);
  offline_until_s = INFINITY;
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_OUTSIDE);
  EXPECT_THAT(result.reason(), HasSubstr("car 'main' is not known to have a network"));
  EXPECT_THAT(result.reason(), HasSubstr("replica"));
  EXPECT_EQ(robot.state.odometry.x(), -1.5);
  robot.state.replica_status = absl::OkStatus();
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_EQ(robot.lease, v1::LEASE_STATE_LEFT);
}

TEST_F(RideTaskTest, ResumesInACarWithoutANetworkOnTheReplicasBank) {
  robot.state.replica_status = absl::OkStatus();
  robot.state.replica_lifts = {robot.bank};
  robot.state.odometry.set_x(1.1);
  robot.UpdateScan();
  robot.lease = v1::LEASE_STATE_INSIDE;
  robot.is_online = false;
  offline_until_s = INFINITY;
  request.set_from_car(true);
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
}

TEST_F(RideTaskTest, RefusesALevelThatTheConfirmedPanelLacks) {
  robot.bank.mutable_cars(0)->add_confirmed_labels("1");
  EXPECT_EQ(RunRide().reason(), "the confirmed panel of car 'main' has no button '3' for level '3'");
  EXPECT_TRUE(robot.pressed_labels.empty());
}

TEST_F(RideTaskTest, LeavesAndReportsACarThatIsParkedOpen) {
  robot.on_step = [this] { robot.door_opening = 1; };
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_OUTSIDE);
  EXPECT_EQ(result.level(), "1");
  EXPECT_THAT(result.reason(), HasSubstr("parked with its door open"));
  EXPECT_LT(robot.state.odometry.x(), -1);
}

TEST_F(RideTaskTest, CancellationEndsOutsideTheCar) {
  agent::RideTask waiting(model, {"map", "robot", "token"}, request);
  robot.RunTask(waiting, model, "calling");
  ASSERT_TRUE(waiting.RequestCancel("cancelled"));
  robot.RunTask(waiting);
  EXPECT_EQ(waiting.result().result(), v1::RIDE_RESULT_OUTSIDE);
  EXPECT_EQ(robot.lease, v1::LEASE_STATE_LEFT);

  agent::RideTask boarding(model, {"map", "robot", "token"}, request);
  robot.RunTask(boarding, model, "boarding");
  boarding.RequestCancel("cancelled");
  robot.RunTask(boarding);
  EXPECT_NE(boarding.result().result(), v1::RIDE_RESULT_INSIDE) << boarding.result().reason();
  EXPECT_EQ(boarding.result().level(), level);
  EXPECT_LT(robot.state.odometry.x(), -1);
}

// The lamp and the display both fail toward level 3 while the car is at level 2, whose lobby is not seen from inside.
TEST_F(RideTaskTest, RidesAgainIfTheLobbyContradictsTheExit) {
  bool has_left = false;
  robot.on_step = [&] {
    StepLift();
    const bool is_misleading = level == "2" && !has_left;
    display = is_misleading ? std::optional<std::string>("3") : std::nullopt;
    if (is_misleading) calls.clear();
    has_left |= level == "2" && robot.state.odometry.x() < 0;
    lobby_is_mapped = has_left;
    if (level == "2" && robot.door_opening > 0 && !calls.empty() && calls[0] == "up") calls.erase(calls.begin());
  };
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
  EXPECT_THAT(transitions, Contains("verifying -> leasing on wrong_level"));
  EXPECT_THAT(levels_crossed, ElementsAre("1", "2", "3"));
}

TEST_F(RideTaskTest, DoesNotMoveWithoutTheLease) {
  robot.is_lease_available = false;
  EXPECT_THAT(RunRide().reason(), HasSubstr("no lease"));
  EXPECT_EQ(robot.state.odometry.x(), -1.5);
}

TEST_F(RideTaskTest, RefusesWithoutADoorAButtonOrAFloorSensor) {
  request.set_level("penthouse suite");
  EXPECT_THAT(RunRide().reason(), HasSubstr("bellhop lift stops"));
  request.set_level("3");
  robot.state.odometry.set_yaw_rad(kPi);
  EXPECT_THAT(RunRide().reason(), HasSubstr("no lift door"));
  model = ValueOrThrow(agent::RobotModel::Create(
      {.urdf = ValueOrThrow(ReadFile(GetDefaultModelDirectory() / "robot.urdf")), .frames = {.floor_sensor = ""}}));
  agent::RideTask task(model, {}, request);
  robot.RunTask(task, model);
  EXPECT_THAT(task.result().reason(), HasSubstr("floor sensor"));
}

TEST_F(RideTaskTest, AbortReportsInsideOrOutside) {
  agent::RideTask task(GetTestModel(), {"map", "robot", "token"}, request);
  for (const auto& [state_name, expected] : {std::pair("calling", v1::RIDE_RESULT_OUTSIDE),
                                             {"approaching", v1::RIDE_RESULT_OUTSIDE},
                                             {"boarding", v1::RIDE_RESULT_INSIDE},
                                             {"riding", v1::RIDE_RESULT_INSIDE},
                                             {"leaving", v1::RIDE_RESULT_INSIDE},
                                             {"verifying", v1::RIDE_RESULT_ARRIVED}}) {
    robot.RunTask(task, GetTestModel(), state_name);
    agent::RideTask aborted = task;
    aborted.Abort("test");
    EXPECT_EQ(aborted.result().result(), expected) << state_name;
    EXPECT_EQ(aborted.GetPendingRelease().has_value(), expected != v1::RIDE_RESULT_INSIDE) << state_name;
  }
}

}  // namespace
}  // namespace bellhop::testing
