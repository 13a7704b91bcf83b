#include "absl/strings/str_join.h"
#include "robot_agent/tasks/ride_task.h"
#include "tests/robot_agent/fake_bank.h"
#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A ride from level 1 to 3, which starts before the door of car A.
struct RideBankTest : ::testing::Test {
  RideBankTest() {
    request.set_lift("main");
    request.set_from_level("1");
    request.set_level("3");
  }

  // Calls `on_step` in each period, after the bank has moved.
  v1::RideResponse RunRide(const std::function<void(agent::RideTask&)>& on_step = [](agent::RideTask&) {}) {
    agent::RideTask task(model, {"map", "robot", "token"}, request);
    robot.on_step = [&] {
      bank.Step();
      if (const FakeBank::Car* car = bank.FindRobotCar()) {
        EXPECT_EQ(bank.leased_car, car->name);
      }
      on_step(task);
      const std::string reason = task.GetRideStatus()->reason();
      if (reasons.empty() || !reasons.back().ends_with(reason))
        reasons.push_back(absl::StrCat(robot.state.time_s, " s, ", task.GetStateName(), ": ", reason));
    };
    robot.RunTask(task, model);
    EXPECT_GT(robot.min_clearance_m, 0.005);
    return task.result();
  }

  void TearDown() override {
    if (HasFailure())
      std::cout << absl::StrJoin(reasons, "\n") << "\nat " << robot.state.position().transpose() << "\n";
  }

  FakeRobot robot{-1.6, -2.3, 0.1};
  FakeBank bank{robot};
  agent::RobotModel model = GetTestModel();
  v1::RideRequest request;
  std::vector<std::string> reasons;
};

// The parameters are the index of the car that answers, and the seconds from the press to its opening.
struct AnsweringCarTest : RideBankTest, ::testing::WithParamInterface<std::tuple<int, double>> {};

TEST_P(AnsweringCarTest, BoardsTheCarThatOpensWithinItsDwell) {
  std::tie(bank.answering_car_index, bank.arrival_delay_s) = GetParam();
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
  EXPECT_EQ(result.car(), bank.cars[bank.answering_car_index].name);
  EXPECT_EQ(result.level(), "3");
  EXPECT_THAT(robot.pressed_labels, ElementsAre("up", "3"));
  EXPECT_LT(robot.frame_count, 35);
  EXPECT_LT(robot.state.odometry.x(), -1);
}

INSTANTIATE_TEST_SUITE_P(Cars, AnsweringCarTest,
                         ::testing::Values(std::tuple(0, 12.0), std::tuple(1, 12.0), std::tuple(2, 12.0),
                                           std::tuple(0, 0.6), std::tuple(1, 0.6)));

TEST_F(RideBankTest, CallsFromTheStationNextToAnIdleCarThatItMissed) {
  bank.answering_car_index = 2;
  bank.arrival_delay_s = 0.6;
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(robot.pressed_labels, ElementsAre("up", "up", "3"));
}

TEST_F(RideBankTest, LetsACarOfTheOtherDirectionGo) {
  bank.answering_car_index = 0;
  bank.arrival_delay_s = 30;
  std::optional<double> waiting_time_s;
  const v1::RideResponse result = RunRide([&](const agent::RideTask& task) {
    if (!waiting_time_s && task.state() == agent::RideState::kWaiting) waiting_time_s = robot.state.time_s;
    if (std::abs(robot.state.time_s - waiting_time_s.value_or(INFINITY) - 12) < 0.015)
      bank.OpenDoor(bank.cars[1], v1::TRAVEL_DIRECTION_DOWN);
  });
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(bank.entered_cars, ElementsAre("A"));
  EXPECT_THAT(reasons, Contains(HasSubstr("the lantern of car 'B' shows the other direction")));
  EXPECT_THAT(robot.pressed_labels, ElementsAre("up", "3"));
}

TEST_F(RideBankTest, SkipsCarsThatAreLeasedOrDoNotServeTheLevel) {
  robot.bank.mutable_cars(1)->add_levels("1");
  robot.on_lease = [&, on_lease = robot.on_lease](const auto& lease_request, v1::UpdateLeaseResponse& response) {
    on_lease(lease_request, response);
    response.add_occupied_cars("C");
  };
  const v1::RideResponse result = RunRide([&](const agent::RideTask& /*task*/) {
    bank.answering_car_index = static_cast<int>(std::ranges::count(robot.pressed_labels, "up") % 3);
  });
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(bank.entered_cars, ElementsAre("A"));
  EXPECT_THAT(reasons, Contains(HasSubstr("car 'B' does not serve level '3'")));
  EXPECT_THAT(reasons, Contains(HasSubstr("another robot is in car 'C'")));
}

TEST_F(RideBankTest, LeavesByTheRearDoor) {
  request.set_level("4");
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
  EXPECT_GT(robot.state.odometry.x(), 3);
}

TEST_F(RideBankTest, FindsTheDisplayAboveTheDoor) {
  bank.is_display_above_door = true;
  robot.on_observation = [&, on_observation = robot.on_observation](agent::Observation& observation) {
    on_observation(observation);
    if (!observation.response.has_localize()) return;
    observation.response.mutable_localize()->set_outcome(v1::OUTCOME_LOCALIZED);
    observation.response.mutable_localize()->add_candidates()->set_level(bank.cars[1].level);
    observation.response.mutable_localize()->mutable_candidates(0)->set_confidence(0.99);
  };
  const v1::RideResponse result = RunRide([&](const agent::RideTask& /*task*/) {
    for (FakeRobot::Button& button : robot.buttons) button.lit = false;
  });
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
  EXPECT_THAT(result.reason(), HasSubstr("display"));
  EXPECT_THAT(robot.pressed_labels, ElementsAre("up", "3"));
}

TEST_F(RideBankTest, LetsPassengersOutFirst) {
  bank.people = {{0.6, 0}};
  double min_distance_m = INFINITY;
  const v1::RideResponse result = RunRide([&](const agent::RideTask& /*task*/) {
    if (bank.people.empty() || bank.cars[1].door_opening < 0.6) return;
    Eigen::Vector2d& person = bank.people[0];
    person += 0.012 * (person.x() > -0.35 ? Eigen::Vector2d(-1, 0) : Eigen::Vector2d(0, 1));
    min_distance_m = std::min(min_distance_m, (person - robot.state.position()).norm());
    if (person.y() > 1.2) bank.people.clear();
  });
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_GT(min_distance_m, 0.55);
  EXPECT_THAT(robot.pressed_labels, ElementsAre("up", "3"));
}

TEST_F(RideBankTest, StaysOutOfAFullCarAndAsksForRoom) {
  bank.people = {{0.7, 0}};
  const v1::RideResponse result = RunRide([&](const agent::RideTask& /*task*/) {
    if (robot.pressed_labels.size() > 1) bank.people.clear();
    if (!bank.people.empty()) {
      EXPECT_LT(robot.state.odometry.x(), -0.3);
    }
  });
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(reasons, Contains(HasSubstr("no room")));
  EXPECT_THAT(robot.spoken_texts, Contains(HasSubstr("make room")));
}

TEST_F(RideBankTest, AsksAPassengerWhoStandsAtThePanel) {
  bank.people = {{0.9, 0.72}};
  const v1::RideResponse result = RunRide([&](const agent::RideTask& task) {
    if (task.state() == agent::RideState::kAsking || robot.spoken_texts.size() > 1) bank.people = {{1.55, -0.7}};
  });
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
  EXPECT_THAT(robot.spoken_texts, Contains(HasSubstr("reach the buttons")));
}

TEST_F(RideBankTest, WaitsInTheQueueWithoutMoving) {
  robot.on_lease = [&, on_lease = robot.on_lease](const auto& lease_request, v1::UpdateLeaseResponse& response) {
    on_lease(lease_request, response);
    if (robot.state.time_s > 90) return;
    response.set_granted(false);
    response.set_queue_position(2);
    EXPECT_EQ(robot.state.odometry.x(), -1.6);
  };
  EXPECT_EQ(RunRide().result(), v1::RIDE_RESULT_ARRIVED);
  EXPECT_THAT(reasons, Contains(HasSubstr("number 2 in the queue")));
}

TEST_F(RideBankTest, RefusesABankWithoutDoorPoses) {
  request.set_from_level("2");
  EXPECT_THAT(RunRide().reason(), HasSubstr("no door poses on level '2'"));
}

TEST_F(RideBankTest, CartBoardsASideCar) {
  model = MakeCartModel();
  bank.answering_car_index = 0;
  bank.dwell_s = 7;
  const v1::RideResponse result = RunRide();
  EXPECT_EQ(result.result(), v1::RIDE_RESULT_ARRIVED) << result.reason();
}

TEST(BankLocatorTest, IdentifiesEachDoorFromAnyPoseInTheLobby) {
  std::mt19937 random(5);
  for (int i = 0; i < 40; ++i) {
    FakeRobot robot(std::uniform_real_distribution(-2.8, -1.0)(random),
                    std::uniform_real_distribution(-3.0, 3.0)(random),
                    std::uniform_real_distribution(-kPi, kPi)(random));
    const FakeBank bank(robot);
    robot.UpdateScan();
    const agent::BankLayout layout = ValueOrThrow(agent::LocateBank(robot.bank, "1", robot.state, std::nullopt));
    ASSERT_EQ(layout.doors.size(), 3);
    for (const auto& [car_index, doorway] : layout.doors)
      EXPECT_LT(doorway.TransformToDoor({0, bank.cars[car_index].center_y_m}).norm(), 0.15) << i;
  }
}

TEST(SurroundingDoorwayTest, FindsNoneInsideACar) {
  std::mt19937 random(7);
  for (int i = 0; i < 100; ++i) {
    FakeRobot robot(std::uniform_real_distribution(0.55, 1.5)(random),
                    std::uniform_real_distribution(-0.7, 0.7)(random),
                    std::uniform_real_distribution(-kPi, kPi)(random));
    FakeBank bank(robot);
    bank.cars[1].door_opening = i % 2;
    bank.Step();
    robot.UpdateScan();
    EXPECT_FALSE(agent::FindSurroundingDoorway(robot.state, 0.27)) << robot.state.position().transpose();
  }
}

TEST(BankLocatorTest, NeedsALocalizationToFindOneCarAmongSeveral) {
  FakeRobot robot(-1.5, 2, 0);
  const FakeBank bank(robot);
  robot.UpdateScan();
  robot.bank.mutable_cars()->DeleteSubrange(0, 2);
  EXPECT_TRUE(absl::IsUnavailable(agent::LocateBank(robot.bank, "1", robot.state, std::nullopt).status()));
  const Eigen::Isometry2d odom_from_map(Eigen::Translation2d(0.3, -0.4));
  const agent::BankLayout layout = ValueOrThrow(agent::LocateBank(robot.bank, "1", robot.state, odom_from_map));
  EXPECT_NEAR(layout.doors.at(0).doorway.odom_from_door.translation().y(), 2.4, 0.1);
}

}  // namespace
}  // namespace bellhop::testing
