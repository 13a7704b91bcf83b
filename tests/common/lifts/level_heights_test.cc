#include "common/lifts/level_heights.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace bellhop {
namespace {

void AddRise(v1::Lift& bank, int from_level, int to_level, double rise_m) {
  v1::RiseMeasurement& rise = *bank.add_rises();
  rise.set_from_level(std::to_string(from_level));
  rise.set_to_level(std::to_string(to_level));
  rise.set_rise_m(rise_m);
  rise.set_sigma_m(0.1);
}

std::map<int, double> EstimateHeightsByLevel(const std::vector<v1::Lift>& banks) {
  std::map<int, double> heights_m;
  for (const v1::LevelHeight& height : EstimateLevelHeights(banks))
    heights_m[std::stoi(height.level())] = height.height_m();
  return heights_m;
}

TEST(LevelHeights, RequireCorroboration) {
  v1::Lift bank;
  AddRise(bank, 0, 1, 3);
  EXPECT_TRUE(EstimateHeightsByLevel({bank}).empty());
  AddRise(bank, 1, 0, -6);
  EXPECT_TRUE(EstimateHeightsByLevel({bank}).empty());
  AddRise(bank, 1, 0, -3.1);
  EXPECT_NEAR(EstimateHeightsByLevel({bank}).at(1), 3.05, 1e-6);
  AddRise(bank, 1, 2, 4);
  EXPECT_FALSE(EstimateHeightsByLevel({bank}).contains(2));
  AddRise(bank, 2, 0, -7.05);
  EXPECT_NEAR(EstimateHeightsByLevel({bank}).at(2), 7.05, 1e-6);
}

TEST(LevelHeights, EnteredHeightsOverrideRisesAndAreSharedBetweenBanks) {
  std::vector<v1::Lift> banks(2);
  for (const int level : {0, 1}) {
    v1::LiftStop& stop = *banks[0].add_stops();
    stop.set_level(std::to_string(level));
    stop.set_height_m(100 + 4 * level);
  }
  for (int i = 0; i < 5; ++i) AddRise(banks[1], 0, 1, 7);
  for (int i = 0; i < 2; ++i) AddRise(banks[1], 1, 2, 3);
  for (int i = 0; i < 2; ++i) AddRise(banks[1], 8, 9, 5);
  const std::vector<v1::LevelHeight> heights = EstimateLevelHeights(banks);
  ASSERT_EQ(heights.size(), 5);
  EXPECT_NEAR(heights[1].height_m(), 4, 1e-6);
  EXPECT_TRUE(heights[1].entered());
  EXPECT_NEAR(heights[2].height_m(), 7, 1e-6);
  EXPECT_FALSE(heights[2].entered());
  EXPECT_EQ(heights[2].datum_level(), "0");
  EXPECT_EQ(heights[4].datum_level(), "8");
}

TEST(LevelHeights, OneWrongReportNeverGivesAWrongHeight) {
  constexpr int kLevelCount = 14;
  constexpr double kLevelSpacingM = 3.2;
  size_t height_count = 0;
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> noise_m(0, 0.1);
    v1::Lift bank;
    const int ride_count = 3 + seed % 50;
    for (int i = 0; i < ride_count; ++i) {
      const int from = static_cast<int>(random() % kLevelCount);
      const int to = (from + 1 + static_cast<int>(random() % (kLevelCount - 1))) % kLevelCount;
      AddRise(bank, from, to, kLevelSpacingM * (to - from + (i == 0 ? 1 : 0)) + noise_m(random));
    }
    for (const v1::LevelHeight& height : EstimateLevelHeights({&bank, 1})) {
      EXPECT_NEAR(height.height_m(), kLevelSpacingM * (std::stoi(height.level()) - std::stoi(height.datum_level())),
                  0.7)
          << "seed " << seed;
      ++height_count;
    }
  }
  EXPECT_GT(height_count, 1800);
}

}  // namespace
}  // namespace bellhop
