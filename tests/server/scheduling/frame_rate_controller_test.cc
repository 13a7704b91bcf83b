#include "server/scheduling/frame_rate_controller.h"

#include <gtest/gtest.h>

#include <queue>

namespace bellhop::testing {
namespace {

using scheduling::FrameRateController;

// Robots that obey their intervals, before two workers, on a simulated clock.
class PacedFleet {
 public:
  static constexpr double kLowLatencyCostS = 0.005;
  static constexpr double kFullEffortCostS = 0.014;

  struct Robot {
    double own_interval_s = 0.5;
    bool is_lost = false;
    FrameRateController::StreamId stream;
    int frame_count = 0;  // In the last call of RunFor.
  };

  // All of them connect at once.
  void AddRobots(int count, Robot robot) {
    for (int i = 0; i < count; ++i) {
      robot.stream = controller.AddStream();
      events_.emplace(time_s_, robots.size());
      robots.push_back(robot);
    }
  }

  void RunFor(double duration_s) {
    for (Robot& robot : robots) robot.frame_count = 0;
    max_wait_s = 0;
    for (time_s_ += duration_s; events_.top().first < time_s_; events_.pop()) {
      const auto [arrival_time_s, index] = events_.top();
      Robot& robot = robots[index];
      controller.RecordArrival(robot.stream, arrival_time_s);
      double& free_time_s = *std::ranges::min_element(worker_free_times_s_);
      const double wait_s = std::max(0.0, free_time_s - arrival_time_s);
      const bool low_latency = wait_s > 0 || controller.NeedsLowLatency();
      const double cost_s = low_latency ? kLowLatencyCostS : kFullEffortCostS;
      free_time_s = arrival_time_s + wait_s + cost_s;
      const double interval_s =
          controller.RecordFrame(robot.stream, {wait_s, cost_s, low_latency, robot.is_lost}, free_time_s);
      events_.emplace(std::max(free_time_s, arrival_time_s + std::max(interval_s, robot.own_interval_s)), index);
      ++robot.frame_count;
      max_wait_s = std::max(max_wait_s, wait_s);
    }
  }

  FrameRateController controller{2};
  std::vector<Robot> robots;
  double max_wait_s = 0;  // In the last call of RunFor.

 private:
  using Event = std::pair<double, size_t>;
  double time_s_ = 1;
  std::array<double, 2> worker_free_times_s_{};
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
};

TEST(FrameRateControllerTest, LeavesSmallFleetAndOneFastClientAtFullRateAndEffort) {
  PacedFleet fleet;
  fleet.AddRobots(20, {});
  fleet.AddRobots(1, {.own_interval_s = 0});
  fleet.RunFor(20);
  EXPECT_NEAR(fleet.robots[0].frame_count, 40, 1);
  EXPECT_GT(fleet.robots.back().frame_count, 1000);
  EXPECT_FALSE(fleet.controller.NeedsLowLatency());
}

TEST(FrameRateControllerTest, GivesUpEffortBeforeRate) {
  PacedFleet fleet;
  fleet.AddRobots(170, {});
  fleet.RunFor(10);
  fleet.RunFor(10);
  EXPECT_TRUE(fleet.controller.NeedsLowLatency());
  for (const auto& robot : fleet.robots) EXPECT_NEAR(robot.frame_count, 20, 1);
}

TEST(FrameRateControllerTest, SlowsEachRobotEvenlyAndLostOnesLess) {
  PacedFleet fleet;
  fleet.AddRobots(950, {});
  fleet.AddRobots(50, {.is_lost = true});
  fleet.RunFor(20);
  fleet.RunFor(30);
  const double expected_count = 30 * 0.9 * 2 / PacedFleet::kLowLatencyCostS / 1050;
  for (const auto& robot : fleet.robots) EXPECT_NEAR(robot.frame_count, (robot.is_lost ? 2 : 1) * expected_count, 1.5);
  EXPECT_LT(fleet.max_wait_s, 0.3);
}

TEST(FrameRateControllerTest, GivesShareOfStationaryRobotsToMovingOnes) {
  PacedFleet fleet;
  fleet.AddRobots(1000, {});
  fleet.RunFor(10);
  EXPECT_GT(fleet.controller.GetFrameInterval(), 2);
  for (size_t i = 100; i < 1000; ++i) fleet.robots[i].own_interval_s = 30;
  fleet.RunFor(60);
  fleet.RunFor(30);
  EXPECT_GE(fleet.robots[0].frame_count, 55);
}

}  // namespace
}  // namespace bellhop::testing
