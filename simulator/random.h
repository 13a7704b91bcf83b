// Random sampling for the simulator. A seed defines a trial, so adding, removing or reordering a draw changes results.
#pragma once

#include <cmath>
#include <numbers>
#include <random>

namespace bellhop::sim {

// A half-open interval, [min, max).
struct Interval {
  double min;
  double max;
};

// Samples uniformly from [min, max) with one draw. Unlike std::uniform_real_distribution, the result does not depend on
// the standard library.
inline double SampleUniform(std::mt19937& random, double min, double max) {
  return min + (max - min) * random() / 4294967296.0;
}

inline double SampleUniform(std::mt19937& random, const Interval& interval) {
  return SampleUniform(random, interval.min, interval.max);
}

// Samples uniformly from [-max_magnitude, max_magnitude).
inline double SampleSymmetric(std::mt19937& random, double max_magnitude) {
  return SampleUniform(random, -max_magnitude, max_magnitude);
}

// Returns true with `probability`, with one draw.
inline bool SampleBernoulli(std::mt19937& random, double probability) {
  return SampleUniform(random, 0, 1) < probability;
}

// Samples from a normal distribution with mean 0, with two draws.
inline double SampleNormal(std::mt19937& random, double standard_deviation) {
  const double radius = std::sqrt(-2 * std::log1p(-SampleUniform(random, 0, 1)));
  return standard_deviation * radius * std::cos(SampleSymmetric(random, std::numbers::pi));
}

}  // namespace bellhop::sim
