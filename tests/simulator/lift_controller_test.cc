// The cars' motion and the group controller, with no robot.
#include "simulator/world/lift_controller.h"

#include <gtest/gtest.h>

#include <functional>

namespace bellhop::testing {
namespace {

constexpr double kLiftStepS = 0.02;

std::vector<double> MakeLevelHeights() { return {0, 3.1, 7.9, 11, 14.1, 18, 21.1, 24.2, 27.3, 30.4}; }

// Steps `lifts` until `predicate` holds. Returns the time that took, or infinity if it is above `timeout_s`.
double StepLiftsUntil(sim::LiftController& lifts, double timeout_s, const std::function<bool()>& predicate) {
  for (int step = 0; step * kLiftStepS < timeout_s; ++step) {
    if (predicate()) return step * kLiftStepS;
    lifts.Step(kLiftStepS);
  }
  return INFINITY;
}

bool IsFullyOpenOn(const sim::CarStatus& car, int level_index) {
  return car.level_index == level_index && car.door_open_fraction == 1;
}

TEST(MotionProfile, IsContinuousAndKeepsItsLimitsOverAnyDistance) {
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) {
    const sim::MotionLimits limits{sim::SampleUniform(random, 0.3, 3), sim::SampleUniform(random, 0.5, 1.5),
                                   sim::SampleUniform(random, 0.5, 2)};
    const double end_m = 5 + (i % 2 == 0 ? 1 : -1) * std::exp(sim::SampleUniform(random, -3, 4));
    const sim::MotionProfile profile(5, end_m, limits);
    sim::MotionState previous{5};
    for (int step = 1; (step - 1) * kLiftStepS < profile.duration_s(); ++step) {
      const sim::MotionState state = profile.Evaluate(step * kLiftStepS);
      ASSERT_LE(std::abs(state.position_m - previous.position_m), limits.speed_m_s * kLiftStepS + 1e-9) << i;
      ASSERT_LE(std::abs(state.speed_m_s - previous.speed_m_s), limits.acceleration_m_s2 * kLiftStepS + 1e-9) << i;
      ASSERT_LE(std::abs(state.acceleration_m_s2 - previous.acceleration_m_s2), limits.jerk_m_s3 * kLiftStepS + 1e-9);
      previous = state;
    }
    EXPECT_EQ(previous.position_m, end_m);
  }
}

TEST(LiftController, ServesEveryCallWithSmoothMotionAndClosedDoors) {
  const std::vector<double> heights_m = MakeLevelHeights();
  for (uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    const int car_count = 1 + seed % 3;
    sim::LiftController lifts(heights_m, car_count, seed);
    std::mt19937 random(seed);
    for (int step = 0; step < 30'000; ++step) {
      const int level_index = random() % heights_m.size();
      if (step < 15'000 && random() % 500 == 0) lifts.PressHallButton(level_index, random() % 2 == 0 ? 1 : -1);
      if (step < 15'000 && random() % 500 == 0) lifts.PressCarButton(random() % car_count, level_index);
      const sim::MotionState previous = lifts.car(0).motion;
      lifts.Step(kLiftStepS);
      const sim::CarStatus& car = lifts.car(0);
      ASSERT_NEAR(car.motion.position_m, previous.position_m + previous.speed_m_s * kLiftStepS, 3e-4);
      ASSERT_NEAR(car.motion.acceleration_m_s2, previous.acceleration_m_s2, 1.6 * kLiftStepS + 1e-9);
      ASSERT_TRUE(car.door_open_fraction == 0 || car.motion.position_m == heights_m[car.level_index]);
    }
    for (int level_index = 0; level_index < std::ssize(heights_m); ++level_index) {
      EXPECT_FALSE(lifts.HasHallCall(level_index, 1) || lifts.HasHallCall(level_index, -1));
      for (int car_index = 0; car_index < car_count; ++car_index)
        EXPECT_FALSE(lifts.HasCarCall(car_index, level_index));
    }
  }
}

TEST(LiftController, StopsOnItsWayOnlyForACallInItsDirection) {
  sim::LiftController lifts(MakeLevelHeights(), 1, 1);
  const sim::CarStatus& car = lifts.car(0);
  lifts.PressCarButton(0, 0);
  ASSERT_LT(StepLiftsUntil(lifts, 60, [&] { return IsFullyOpenOn(car, 0); }), 60);
  lifts.PressCarButton(0, 9);
  StepLiftsUntil(lifts, 60, [&] { return car.motion.speed_m_s > 0.5; });
  lifts.PressHallButton(3, -1);
  lifts.PressHallButton(6, 1);
  std::vector<std::pair<int, int>> stops;  // The level, and the lantern's direction.
  StepLiftsUntil(lifts, 150, [&] {
    const std::pair stop(car.level_index, car.direction);
    if (car.door_open_fraction == 1 && (stops.empty() || stops.back() != stop)) stops.push_back(stop);
    return false;
  });
  EXPECT_EQ(stops, (std::vector<std::pair<int, int>>{{6, 1}, {9, -1}, {3, -1}}));
}

TEST(LiftController, KeepsTheNotificationTimeAndReopensAHeldDoor) {
  sim::LiftController lifts(MakeLevelHeights(), 1, 1, {.min_notification_s = 15});
  const sim::CarStatus& car = lifts.car(0);
  lifts.PressHallButton(4, 1);
  ASSERT_LT(StepLiftsUntil(lifts, 60, [&] { return car.lantern_level_index == 4; }), 60);
  EXPECT_NEAR(StepLiftsUntil(lifts, 60, [&] { return car.is_door_closing; }), 15, 0.1);
  StepLiftsUntil(lifts, 1, [] { return false; });
  lifts.HoldDoor(0);
  EXPECT_LT(StepLiftsUntil(lifts, 2, [&] { return car.door_open_fraction == 1; }), 2);
}

TEST(LiftController, FireRecallParksEveryCarOpenAndIgnoresCalls) {
  sim::LiftController lifts(MakeLevelHeights(), 3, 2);
  for (int car_index = 0; car_index < 3; ++car_index) lifts.PressCarButton(car_index, 9 - car_index);
  StepLiftsUntil(lifts, 4, [] { return false; });
  lifts.SetFireRecall(2);
  const auto are_parked = [&] {
    return IsFullyOpenOn(lifts.car(0), 2) && IsFullyOpenOn(lifts.car(1), 2) && IsFullyOpenOn(lifts.car(2), 2);
  };
  ASSERT_LT(StepLiftsUntil(lifts, 90, are_parked), 90);
  lifts.PressCarButton(0, 5);
  lifts.PressHallButton(7, -1);
  EXPECT_EQ(StepLiftsUntil(lifts, 60, [&] { return !are_parked(); }), INFINITY);
}

TEST(LiftController, AStalledCarStartsOnlyAfterTheStall) {
  sim::LiftController lifts(MakeLevelHeights(), 1, 1);
  const auto is_moving = [&] { return lifts.car(0).motion.speed_m_s != 0; };
  lifts.SetStalled(true);
  lifts.PressCarButton(0, (lifts.car(0).level_index + 1) % 10);
  EXPECT_EQ(StepLiftsUntil(lifts, 20, is_moving), INFINITY);
  lifts.SetStalled(false);
  EXPECT_LT(StepLiftsUntil(lifts, 2, is_moving), 2);
}

}  // namespace
}  // namespace bellhop::testing
