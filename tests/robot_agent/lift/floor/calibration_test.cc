// Checks the estimator's probabilities against seeded rides in random buildings. The faults last for a whole ride, and
// their rates are not those of the estimator's options. BELLHOP_FLOOR_RIDES sets the number of rides.
#include <gtest/gtest.h>

#include "absl/strings/str_format.h"
#include "tests/robot_agent/lift/floor/synthetic_ride.h"

namespace bellhop::agent::floor {
namespace {

constexpr std::array kBinLimits = {0.5, 0.9, 0.99, 0.999, 1.1};

struct CalibrationCounts {
  struct Bin {
    int estimate_count = 0;
    int error_count = 0;
    double expected_error_count = 0;
  };
  std::array<Bin, kBinLimits.size()> bins;  // By the probability of the most probable level.
  int confirmed_count = 0;
  int wrongly_confirmed_count = 0;
  int identified_count = 0;
  int wrongly_identified_count = 0;
  int height_count = 0;
  int wrong_height_count = 0;  // Beyond three of its standard deviations.
};

class RandomRide {
 public:
  explicit RandomRide(uint64_t seed) : seed_(seed), random_(seed), level_count_(DrawIndex(26) + 3) {
    const double spacing_m = DrawUniform(2.8, 4.2);
    for (double height_m = 0; std::ssize(heights_m_) < level_count_;
         height_m += Draw(0.15) ? DrawUniform(2.8, 6.5) : spacing_m)
      heights_m_.push_back(height_m);
    // A wrong reading is of a nearby level, and the same at every visit.
    for (int i = 0; i < level_count_; ++i) {
      looks_.push_back(DrawIndex(2));
      displays_.push_back(Draw(0.15) ? "" : std::to_string(Draw(0.02) ? DrawNeighbor(i) : i));
      lobbies_.push_back(Draw(0.4) ? "" : std::to_string(Draw(0.08) ? DrawNeighbor(i) : i));
    }
  }

  void Run(CalibrationCounts& counts) {
    int level = DrawIndex(level_count_);
    const int destination = (level + 1 + DrawIndex(level_count_ - 1)) % level_count_;
    const std::string origin = Draw(0.1) ? "" : std::to_string(Draw(0.02) ? DrawNeighbor(level) : level);
    SyntheticRide ride(FloorEstimator(MakeStoredLevels(), origin, {.update_interval_s = INFINITY}), heights_m_[level],
                       seed_);
    DrawSensors(ride);
    bool is_lamp_lit = !Draw(0.2);
    ride.OpenDoor(5);
    ride.estimator.RegisterCall(std::to_string(destination));
    ride.ObservePanel(is_lamp_lit, displays_[level]);
    while (level != destination) {
      ride.CloseDoor(DrawUniform(0.5, 4));
      if (Draw(0.01)) ride.AddPressureStep(DrawUniform(-60, 60));  // A fan starts.
      level = DrawNextStop(level, destination);
      const double freeze_distance_m = Draw(0.03) ? DrawUniform(0, 10) : -1;
      SensorCondition& frozen_sensor = Draw(0.5) ? ride.sensors.accelerometer : ride.sensors.barometer;
      ride.MoveTo(heights_m_[level], [&](double remaining_m) {
        if (remaining_m < freeze_distance_m) frozen_sensor = SensorCondition::kFrozen;
      });
      ride.OpenDoor(0.2);
      if (level == destination || Draw(0.005)) is_lamp_lit = false;  // The controller may cancel the call.
      ride.ObservePanel(is_lamp_lit, displays_[level], 1 + DrawIndex(3));
      ride.ObserveLobby(lobbies_[level], 1 + DrawIndex(3));
      if (lobbies_[level].empty() && Draw(0.7)) ride.ObserveAmbiguousLobby(DrawLookAlikes(level));
      CountStop(ride.estimator, level, destination, counts);
      ride.Wait(2);
    }
    if (!ride.estimator.IsConfirmed(std::to_string(destination))) return;
    for (const auto& [from, to, rise_m, stddev_m] : ride.estimator.ListHeightMeasurements()) {
      ++counts.height_count;
      counts.wrong_height_count +=
          std::abs(heights_m_[std::stoi(to)] - heights_m_[std::stoi(from)] - rise_m) > 3 * stddev_m;
    }
  }

 private:
  bool Draw(double probability) { return DrawUniform(0, 1) < probability; }
  double DrawUniform(double min, double max) { return std::uniform_real_distribution(min, max)(random_); }
  int DrawIndex(int count) { return static_cast<int>(random_() % count); }
  int DrawNeighbor(int level) {
    const int neighbor = level + (Draw(0.5) ? 1 : -1) * (1 + DrawIndex(3));
    return neighbor >= 0 && neighbor < level_count_ ? neighbor : DrawNeighbor(level);
  }

  // Returns up to five of the levels that share the look of `level`, which need not be among them.
  std::vector<std::string> DrawLookAlikes(int level) {
    std::vector<std::string> levels;
    for (int i = 0; i < level_count_; ++i) {
      if (looks_[i] == looks_[level]) levels.push_back(std::to_string(i));
    }
    std::ranges::shuffle(levels, random_);
    levels.resize(std::min<size_t>(levels.size(), 5));
    return levels;
  }

  // Other passengers stop the car on the way, reopen its door, or take it the other way first.
  int DrawNextStop(int level, int destination) {
    if (Draw(0.08)) return level;
    if (Draw(0.05)) return DrawIndex(level_count_);
    const int direction = destination > level ? 1 : -1;
    for (level += direction; level != destination && !Draw(0.2);) level += direction;
    return level;
  }

  // The heights are unknown, partly known, or known. In 5% of buildings, those above some level are wrong by a level.
  std::vector<Level> MakeStoredLevels() {
    const double known_fraction = std::array{0.0, 0.6, 1.0, 1.0}[DrawIndex(4)];
    const int first_wrong_index = Draw(0.05) ? DrawIndex(level_count_) : level_count_;
    const double error_m = Draw(0.5) ? 3.2 : -2.5;
    std::vector<Level> levels;
    for (int i = 0; i < level_count_; ++i) {
      levels.push_back({std::to_string(i), std::to_string(i)});
      if (Draw(known_fraction))
        levels.back().height_m = heights_m_[i] + DrawUniform(-0.2, 0.2) + (i >= first_wrong_index ? error_m : 0);
    }
    return levels;
  }

  void DrawSensors(SyntheticRide& ride) {
    const auto draw_condition = [&] { return Draw(0.2) ? SensorCondition::kAbsent : SensorCondition::kWorking; };
    ride.sensors = {.accelerometer = draw_condition(),
                    .noise_density_m_s_sqrt_s = DrawUniform(0.002, 0.012),
                    .bias_random_walk_m_s2_sqrt_s = DrawUniform(0, 4e-4),
                    .bias_m_s2 = DrawUniform(-0.8, 0.8),
                    .acceleration_scale = DrawUniform(0.97, 1.03),
                    .tilt_rad = DrawUniform(-kPi, kPi),
                    .barometer = draw_condition(),
                    .pressure_noise_pa = DrawUniform(0.5, 4),
                    .pressure_drift_pa_s = DrawUniform(-0.08, 0.08),
                    .door_transient_pa = DrawUniform(-15, 15),
                    .ventilation_stddev_pa = DrawUniform(0, 4),
                    .pascals_per_meter = DrawUniform(11.3, 12.1)};
    ride.max_speed_m_s = DrawUniform(0.8, 3);
    ride.peak_acceleration_m_s2 = DrawUniform(0.5, 1.3);
  }

  static void CountStop(const FloorEstimator& estimator, int level, int destination, CalibrationCounts& counts) {
    const Estimate estimate = estimator.GetEstimate();
    const bool is_wrong = estimate.level != std::to_string(level);
    auto& bin = counts.bins[std::ranges::upper_bound(kBinLimits, estimate.probability) - kBinLimits.begin()];
    ++bin.estimate_count;
    bin.error_count += is_wrong;
    bin.expected_error_count += 1 - estimate.probability;
    if (estimator.IsConfirmed(std::to_string(destination)))
      ++(is_wrong ? counts.wrongly_confirmed_count : counts.confirmed_count);
    if (estimator.FindIdentifiedLevel()) ++(is_wrong ? counts.wrongly_identified_count : counts.identified_count);
  }

  uint64_t seed_;
  std::mt19937_64 random_;
  int level_count_;
  std::vector<double> heights_m_;
  std::vector<int> looks_;
  std::vector<std::string> displays_;  // What is read on each level.
  std::vector<std::string> lobbies_;
};

TEST(FloorCalibration, ErrorsAreNoMoreFrequentThanProbabilitiesSay) {
  const char* ride_count_text = std::getenv("BELLHOP_FLOOR_RIDES");
  const int ride_count = ride_count_text != nullptr ? std::stoi(ride_count_text) : 1000;
  CalibrationCounts counts;
  for (int seed = 0; seed < ride_count; ++seed) RandomRide(seed).Run(counts);
  for (size_t i = 0; i < kBinLimits.size(); ++i) {
    const auto& [estimate_count, error_count, expected_count] = counts.bins[i];
    absl::PrintF("probability from %.3f: %d stops, %d wrong, %.1f expected\n", i > 0 ? kBinLimits[i - 1] : 0,
                 estimate_count, error_count, expected_count);
    EXPECT_LE(error_count, 1.25 * expected_count + 3 * std::sqrt(expected_count) + 1) << "bin " << i;
  }
  absl::PrintF(
      "%d rides: %d confirmed and %d wrongly; %d stops identified and %d wrongly; %d heights, %d of them wrong\n",
      ride_count, counts.confirmed_count, counts.wrongly_confirmed_count, counts.identified_count,
      counts.wrongly_identified_count, counts.height_count, counts.wrong_height_count);
  EXPECT_GT(counts.confirmed_count, 0.85 * ride_count);
  EXPECT_LE(counts.wrongly_confirmed_count, 0.001 * ride_count);
  EXPECT_LE(counts.wrongly_identified_count, 0.01 * counts.identified_count);
  EXPECT_GT(counts.height_count, ride_count / 2);
  EXPECT_LT(counts.wrong_height_count, 0.05 * counts.height_count);
}

}  // namespace
}  // namespace bellhop::agent::floor
