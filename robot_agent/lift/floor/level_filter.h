// A hidden Markov model of the car's level, with one step per stop.
#pragma once

#include <Eigen/Core>
#include <array>
#include <bitset>
#include <span>

#include "robot_agent/lift/floor/evidence.h"

namespace bellhop::agent::floor {

struct LevelFilterOptions {
  double origin_probability = 0.995;          // That the robot boards where it is said to.
  double reopening_probability = 0.2;         // That a stop is at the level of the one before.
  double called_level_probability = 0.25;     // That the next stop is the called level, besides its share of the rest.
  double unlisted_level_probability = 0.002;  // That a stop is at none of the levels.
  bool are_levels_ordered = true;

  // A stored height can be wrong by a whole level. That misleads the accelerometer and the barometer alike.
  double wrong_height_probability = 0.02;
  double wrong_height_stddev_m = 4;
  // Between adjacent stops, where a height is unknown. An express zone counts as an irregular spacing.
  double level_spacing_m = 3.5;
  double level_spacing_stddev_m = 1.2;
  double irregular_spacing_probability = 0.15;
  double max_rise_m = 60;  // A rise that nothing explains is uniform within this, both up and down.

  double min_level_spacing_m = 1.2;    // A smaller rise means that the car has not left the level.
  double min_likelihood_ratio = 8;     // Over every other level, for a reading to agree with a level.
  double min_rise_probability = 0.75;  // Of a level given one rise alone, for that rise to agree with the level.
};

// The evidence at one stop.
struct Stop {
  std::array<Evidence, kSourceCount> evidence;  // Indexed by Source.
  std::optional<size_t> called_index;           // The level whose button had been pressed.

  std::vector<Rise> ListRises() const;
};

// The result of filtering, at one stop. Each vector has an element per level, and a last one for all unlisted levels.
struct Belief {
  Eigen::VectorXd probabilities;
  std::vector<std::bitset<kSourceCount>> agreeing_sources;
};

class LevelFilter {
 public:
  // `levels` are ordered from the bottom up. `origin_index` is the level of the first stop, if that is known.
  LevelFilter(std::vector<Level> levels, std::optional<size_t> origin_index, const LevelFilterOptions& options)
      : levels_(std::move(levels)), origin_index_(origin_index), options_(options) {}

  const std::vector<Level>& levels() const { return levels_; }
  const std::vector<Stop>& stops() const { return stops_; }

  // The time to add a stop is quadratic in the number of levels.
  void AddStop(Stop stop);
  void RemoveLastStop();

  // Returns the same filter, without the levels' heights.
  LevelFilter RemoveHeights() const;

  // Returns the belief at each stop, given the evidence up to it. If one source names one level at several stops, only
  // the last counts, because the source would repeat an error.
  std::vector<Belief> ComputeBeliefs() const;

 private:
  // The run that ends at a stop. Element (to, from) of a matrix is the density of that run and of the rises.
  struct Transition {
    Eigen::MatrixXd joint;
    std::array<Eigen::MatrixXd, kSourceCount> by_source;  // For each rise alone, and without the call.
  };

  Eigen::VectorXd ComputeStopPrior(std::optional<size_t> called_index) const;
  Eigen::VectorXd ComputeFirstPrior() const;
  Eigen::MatrixXd ComputeTransitionMatrix(std::optional<size_t> called_index, std::span<const Rise> rises) const;
  std::vector<std::bitset<kSourceCount>> FindAgreeingSources(size_t stop_index, const Belief* previous) const;

  std::vector<Level> levels_;
  std::optional<size_t> origin_index_;
  LevelFilterOptions options_;
  std::vector<Stop> stops_;
  std::vector<Transition> transitions_;  // One per stop.
};

// Returns the inverse-variance mean of two measurements of one rise.
Rise FuseRises(const Rise& first, const Rise& second);

}  // namespace bellhop::agent::floor
