// The hotel, its passengers and a robot's height sensors, driven directly, without an agent.
#include "simulator/world/hotel.h"

#include "simulator/world/world.h"
#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

constexpr int kMiddleCar = 1;
constexpr sim::PassengerOptions kNoPassengers{.mean_interval_s = INFINITY, .doorway_pause_probability = 0};

std::shared_ptr<sim::Site> CreateHotelSite(const sim::SiteOptions& options, uint32_t seed = 1) {
  static const auto layout = std::make_shared<const sim::SiteLayout>(sim::GenerateHotel(1));
  std::mt19937 random(seed);
  return std::make_shared<sim::Site>(layout, options, random);
}

std::unique_ptr<sim::World> AddRobotToSite(const std::shared_ptr<sim::Site>& site, uint32_t seed = 1) {
  static const auto robot = ValueOrThrow(sim::SimulatedRobot::Load());
  return ValueOrThrow(sim::World::Create(site, std::mt19937(seed), {.robot = robot}));
}

// Cycles `world` with no command until `predicate` holds for the readings. Returns false after `timeout_s`.
bool CycleUntil(sim::World& world, double timeout_s, const std::function<bool(const agent::Readings&)>& predicate) {
  for (const double end_time_s = world.GetTime() + timeout_s; world.GetTime() < end_time_s;) {
    if (predicate(ValueOrThrow(world.Cycle({})))) return true;
  }
  return false;
}

// Takes the robot, which is in the middle car, to `level_index`, and returns the readings until the door is open.
std::vector<agent::Readings> RideToLevel(sim::World& world, int level_index) {
  std::vector<agent::Readings> history;
  world.site().lifts().PressCarButton(kMiddleCar, level_index);
  EXPECT_TRUE(CycleUntil(world, 90, [&](const agent::Readings& readings) {
    history.push_back(readings);
    const sim::GroundTruth truth = world.GetGroundTruth();
    return truth.level == world.levels()[level_index] && truth.door_open_fraction == 1;
  }));
  return history;
}

TEST(Hotel, HasTheStatedLevelsAndBothPositionsOfDisplaysAndLanterns) {
  for (uint32_t seed = 0; seed < 3; ++seed) {
    const sim::SiteLayout layout = sim::GenerateHotel(seed);
    EXPECT_THAT(
        layout.panels[0].panel().floor_labels,
        ::testing::ElementsAre("B2", "B1", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "14", "15"));
    std::set<std::pair<bool, bool>> positions;  // Whether it is a lantern, and whether it is above a door.
    for (const sim::MountedPanel& mounted : layout.panels) {
      if (mounted.panel().display)
        positions.emplace(mounted.wiring().role == sim::PanelRole::kHallLantern,
                          mounted.world_from_panel()(2, 3) > 2.1);
    }
    EXPECT_EQ(positions.size(), 4);
  }
}

TEST(Hotel, AFifthOfTheLampsIsDead) {
  int dead_count = 0;
  for (uint32_t seed = 0; seed < 50; ++seed) {
    const auto site = CreateHotelSite({.dead_lamp_probability = 0.2}, seed);
    const int level_index = (site->lifts().car(0).level_index + 1) % 16;
    site->PressButton(0, level_index, 0);
    EXPECT_TRUE(site->lifts().HasCarCall(0, level_index));
    dead_count += site->GetIndicators(0, 0).lit_lamps[level_index] ? 0 : 1;
  }
  EXPECT_NEAR(dead_count, 10, 6);
}

TEST(Hotel, TheRearDoorOpensOnB2AndACarHasNoNetwork) {
  const auto world = AddRobotToSite(CreateHotelSite({.passengers = kNoPassengers, .cars_have_network = false}));
  EXPECT_TRUE(world->HasNetwork());
  world->TeleportRobotIntoCar();
  EXPECT_FALSE(world->HasNetwork());
  RideToLevel(*world, 1);
  EXPECT_THAT(world->GetSceneState().door_open_fractions, ::testing::ElementsAre(0, 1, 0, 0, 0, 0));
  RideToLevel(*world, 0);
  EXPECT_THAT(world->GetSceneState().door_open_fractions, ::testing::ElementsAre(0, 0, 0, 0, 1, 0));
  EXPECT_EQ(world->GetGroundTruth().collision, "");
}

TEST(Hotel, TheAccelerometerAndTheBarometerMeasureARideWithinTheirErrors) {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    const auto world = AddRobotToSite(CreateHotelSite({.passengers = kNoPassengers}, seed), seed);
    world->TeleportRobotIntoCar();
    RideToLevel(*world, 2);
    const std::vector<agent::Readings> history = RideToLevel(*world, 5);
    const double rise_m = world->building().levels[5].height_m - world->building().levels[2].height_m;
    double rest_m_s2 = 0;  // The mean, since the speed is 0 at both ends.
    std::vector<double> pressures_pa;
    for (const agent::Readings& readings : history) {
      rest_m_s2 += readings.imu.at(0).value.acceleration_m_s2.z() / history.size();
      if (readings.pressure) pressures_pa.push_back(readings.pressure->value.pressure_pa);
    }
    double speed_m_s = 0;
    double height_m = 0;
    for (const agent::Readings& readings : history) {
      speed_m_s += (readings.imu[0].value.acceleration_m_s2.z() - rest_m_s2) * sim::World::kPeriodS;
      height_m += speed_m_s * sim::World::kPeriodS;
    }
    EXPECT_NEAR(rest_m_s2, sim::kGravityMS2, 0.11 * sim::kGravityMS2);
    EXPECT_NEAR(height_m, rise_m, 1.2);
    EXPECT_NEAR((pressures_pa.front() - pressures_pa.back()) / 11.7, rise_m, 1.5);
    EXPECT_NEAR(pressures_pa.size(), history.size() / 7.0, 1);
  }
}

TEST(Hotel, PassengersRideWithARobotAndNeverTouchIt) {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    const auto site =
        CreateHotelSite({.passengers = {.mean_interval_s = 6, .have_bodies = true, .from_main_level_probability = 0.5},
                         .max_robot_count = 2},
                        seed);
    const auto in_car = AddRobotToSite(site);
    in_car->TeleportRobotIntoCar();
    const auto in_lobby = AddRobotToSite(site, seed);
    ASSERT_TRUE(in_lobby->TeleportRobotToLanding(site->building().main_level_index));
    int max_passenger_count = 0;
    int stop_count = 0;
    for (int second = 0; second < 240; ++second) {
      for (int step = 0; step < 50; ++step) {
        const bool was_closed = site->lifts().car(kMiddleCar).door_open_fraction == 0;
        for (sim::World* world : {in_car.get(), in_lobby.get()})
          world->AdvanceWithoutCommands(sim::World::kPeriodS / 2);
        if (was_closed && site->lifts().car(kMiddleCar).door_open_fraction > 0) ++stop_count;
      }
      if (in_car->GetGroundTruth().door_open_fraction == 0)
        max_passenger_count = std::max<int>(max_passenger_count, in_car->GetSceneState().people.size());
    }
    EXPECT_EQ(in_car->GetGroundTruth().collision, "");
    EXPECT_EQ(in_lobby->GetGroundTruth().collision, "");
    EXPECT_THAT(max_passenger_count, ::testing::AllOf(::testing::Ge(1), ::testing::Le(3)));
    EXPECT_GE(stop_count, 6);
  }
}

TEST(Hotel, APassengerMakesWayOrPressesAButtonOnlyWhenAsked) {
  const auto site = CreateHotelSite({.passengers = {.mean_interval_s = 10,
                                                    .have_bodies = true,
                                                    .max_count_per_car = 1,
                                                    .at_panel_probability = 1,
                                                    .compliance_probability = 1}});
  const auto world = AddRobotToSite(site);
  const cv::Rect2d& car = site->building().car(kMiddleCar).bounds;
  const Eigen::Vector3d panel = world->car_panel(kMiddleCar).world_from_panel().translation();
  world->TeleportRobot(car.x + car.width / 2, -std::copysign(0.6, panel.y()), 0);
  ASSERT_TRUE(CycleUntil(*world, 900, [&](const agent::Readings& /*readings*/) {
    return site->lifts().car(kMiddleCar).motion.speed_m_s != 0 && !world->GetSceneState().people.empty();
  }));
  site->lifts().SetStalled(true);  // Keeps the door closed.
  const auto get_panel_distance_m = [&] { return (world->GetSceneState().people.at(0) - panel).head<2>().norm(); };
  world->AdvanceWithoutCommands(30);
  const double blocking_distance_m = get_panel_distance_m();
  EXPECT_LT(blocking_distance_m, 0.65);
  ThrowIfError(world->Cycle({.speech = "Please press B1 for me."}));
  world->AdvanceWithoutCommands(4);
  EXPECT_TRUE(site->lifts().HasCarCall(kMiddleCar, 1));
  ThrowIfError(world->Cycle({.speech = "Excuse me."}));
  world->AdvanceWithoutCommands(8);
  EXPECT_GT(get_panel_distance_m(), blocking_distance_m + 0.15);
}

TEST(Hotel, RobotsPerceiveEachOtherOnOneLevelOnly) {
  const auto site = CreateHotelSite({.passengers = kNoPassengers, .max_robot_count = 2});
  const auto first = AddRobotToSite(site);
  const auto second = AddRobotToSite(site);
  const auto measure_range_ahead_m = [&] {
    first->TeleportRobot(1, 0, 0, 3);
    const auto ranges_m = ValueOrThrow(first->Cycle({})).scan->value.ranges_m();
    return *std::min_element(ranges_m.begin() + 357, ranges_m.begin() + 364);
  };
  second->TeleportRobot(2, 0, 0, 4);
  EXPECT_GT(measure_range_ahead_m(), 2.8);
  second->TeleportRobot(2, 0, 0, 3);
  EXPECT_NEAR(measure_range_ahead_m(), 0.64, 0.03);
  for (int i = 0; i < 150; ++i) ThrowIfError(first->Cycle({.speed_m_s = 0.3}));
  EXPECT_THAT(first->GetGroundTruth().collision, ::testing::HasSubstr("another robot"));

  const int level_index = site->lifts().car(kMiddleCar).level_index;
  first->TeleportRobot(5, 0.5, 0, level_index);
  EXPECT_FALSE(site->IsSharingCar(first.get()));
  second->TeleportRobot(5, -0.5, 0, level_index);
  EXPECT_TRUE(site->IsSharingCar(first.get()));
}

TEST(Hotel, RestInADoorwayCountsOnlyWhileAWayIsFree) {
  const auto site = CreateHotelSite({.passengers = kNoPassengers});
  const auto world = AddRobotToSite(site);
  world->TeleportRobotIntoCar();
  RideToLevel(*world, 3);
  world->TeleportRobot(sim::kLiftDoorXM, 0, 0, 3);
  world->PlacePerson({sim::kLiftDoorXM - 0.6, 0}, 30);
  world->PlacePerson({sim::kLiftDoorXM + 0.6, 0}, 18);
  world->AdvanceWithoutCommands(30);
  const sim::GroundTruth truth = world->GetGroundTruth();
  EXPECT_NEAR(truth.max_doorway_rest_s, 12, 0.1);
  EXPECT_TRUE(truth.is_in_doorway);
  EXPECT_EQ(truth.door_open_fraction, 1);
}

}  // namespace
}  // namespace bellhop::testing
