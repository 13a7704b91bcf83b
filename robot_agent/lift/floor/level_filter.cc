#include "robot_agent/lift/floor/level_filter.h"

#include <algorithm>
#include <numbers>

namespace bellhop::agent::floor {
namespace {

double ComputeNormalDensity(double difference, double variance) {
  constexpr double kMaxSquaredStddevs = 60;
  if (difference * difference > kMaxSquaredStddevs * variance) return 0;
  return std::exp(-difference * difference / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
}

// The joint density of several measurements of one rise, as a function of the true rise: a constant for the case that
// all are outliers, plus a normal term for each nonempty set of inliers.
class RiseLikelihood {
 public:
  RiseLikelihood(std::span<const Rise> rises, double max_rise_m) : uniform_density_(1 / (2 * max_rise_m)) {
    for (const Rise& rise : rises) {
      const double inlier_weight = 1 - rise.outlier_probability;
      const double outlier_weight = rise.outlier_probability * uniform_density_;
      std::vector<Term> terms = {{constant_ * inlier_weight, rise}};
      for (const auto& [weight, other] : terms_) {
        const double variance = rise.stddev_m * rise.stddev_m + other.stddev_m * other.stddev_m;
        terms.push_back({weight * outlier_weight, other});
        terms.push_back({weight * inlier_weight * ComputeNormalDensity(rise.mean_m - other.mean_m, variance),
                         FuseRises(rise, other)});
      }
      terms_ = std::move(terms);
      constant_ *= outlier_weight;
    }
  }

  // Each of these returns the density of the measurements, given a distribution of the true rise.
  double IntegrateNormal(double mean_m, double stddev_m) const {
    double density = constant_;
    for (const auto& [weight, rise] : terms_)
      density +=
          weight * ComputeNormalDensity(rise.mean_m - mean_m, rise.stddev_m * rise.stddev_m + stddev_m * stddev_m);
    return density;
  }
  // Uniform over the rises of at least `min_rise_m`: upwards if `direction` is 1, and downwards if it is -1.
  double IntegrateUniform(double direction, double min_rise_m) const {
    double density = constant_;
    for (const auto& [weight, rise] : terms_)
      density += weight * uniform_density_ *
                 std::erfc((min_rise_m - direction * rise.mean_m) / (rise.stddev_m * std::numbers::sqrt2));
    return density;
  }

 private:
  struct Term {
    double weight;
    Rise rise;
  };

  double uniform_density_;
  double constant_ = 1;
  std::vector<Term> terms_;
};

// Returns the density of the measurements in `likelihood`, given a run from level `from` to level `to`.
double ComputeRunDensity(const RiseLikelihood& likelihood, const std::vector<Level>& levels, size_t from, size_t to,
                         const LevelFilterOptions& options) {
  const auto integrate_uniform = [&](double direction) {
    return likelihood.IntegrateUniform(direction, options.min_level_spacing_m);
  };
  const bool is_listed = std::max(from, to) < levels.size();
  const std::optional<double> from_height_m = is_listed ? levels[from].height_m : std::nullopt;
  const std::optional<double> to_height_m = is_listed ? levels[to].height_m : std::nullopt;
  if (from_height_m && to_height_m && levels[from].datum_level == levels[to].datum_level) {
    const double rise_m = *to_height_m - *from_height_m;
    return std::lerp(
        likelihood.IntegrateNormal(rise_m, std::hypot(levels[from].height_stddev_m, levels[to].height_stddev_m)),
        likelihood.IntegrateNormal(rise_m, options.wrong_height_stddev_m), options.wrong_height_probability);
  }
  if (!is_listed || !options.are_levels_ordered) return (integrate_uniform(1) + integrate_uniform(-1)) / 2;
  // One building's levels have a similar spacing, so its errors add up linearly.
  const double level_count = static_cast<double>(to) - static_cast<double>(from);
  return std::lerp(
      likelihood.IntegrateNormal(level_count * options.level_spacing_m, level_count * options.level_spacing_stddev_m),
      integrate_uniform(std::copysign(1.0, level_count)), options.irregular_spacing_probability);
}

// Readings that name no single level all count as one.
bool IsRepeatedLater(std::span<const Stop> later_stops, size_t source, const Evidence& evidence) {
  return std::ranges::any_of(later_stops, [&](const Stop& stop) {
    const Evidence& later = stop.evidence[source];
    return !later.likelihoods.empty() && later.level_index == evidence.level_index;
  });
}

}  // namespace

Rise FuseRises(const Rise& first, const Rise& second) {
  const double stddev_m = std::hypot(first.stddev_m, second.stddev_m);
  return {std::lerp(first.mean_m, second.mean_m, std::pow(first.stddev_m / stddev_m, 2)),
          first.stddev_m * second.stddev_m / stddev_m};
}

std::vector<Rise> Stop::ListRises() const {
  std::vector<Rise> rises;
  for (const Evidence& source_evidence : evidence) {
    if (source_evidence.rise) rises.push_back(*source_evidence.rise);
  }
  return rises;
}

void LevelFilter::AddStop(Stop stop) {
  Transition& transition = transitions_.emplace_back();
  if (!stops_.empty()) transition.joint = ComputeTransitionMatrix(stop.called_index, stop.ListRises());
  for (size_t source = 0; source < kSourceCount; ++source) {
    if (const std::optional<Rise>& rise = stop.evidence[source].rise)
      transition.by_source[source] = ComputeTransitionMatrix(std::nullopt, std::span(&*rise, 1));
  }
  stops_.push_back(std::move(stop));
}

void LevelFilter::RemoveLastStop() {
  stops_.pop_back();
  transitions_.pop_back();
}

LevelFilter LevelFilter::RemoveHeights() const {
  LevelFilter filter(levels_, origin_index_, options_);
  for (Level& level : filter.levels_) level.height_m.reset();
  for (const Stop& stop : stops_) filter.AddStop(stop);
  return filter;
}

// Returns the probability that the car stops at each level, if nothing else is known.
Eigen::VectorXd LevelFilter::ComputeStopPrior(std::optional<size_t> called_index) const {
  const Eigen::Index level_count = std::ssize(levels_);
  const double unlisted_probability = options_.unlisted_level_probability;
  Eigen::VectorXd prior(level_count + 1);
  prior.head(level_count).setConstant((1 - unlisted_probability) / static_cast<double>(level_count));
  prior[level_count] = unlisted_probability;
  if (called_index) {
    prior *= 1 - options_.called_level_probability;
    prior[*called_index] += options_.called_level_probability;
  }
  return prior;
}

Eigen::VectorXd LevelFilter::ComputeFirstPrior() const {
  if (!origin_index_) return ComputeStopPrior(stops_.front().called_index);
  Eigen::VectorXd prior = (1 - options_.origin_probability) * ComputeStopPrior(std::nullopt);
  prior[*origin_index_] += options_.origin_probability;
  return prior;
}

// The probability of a reopening is the same on all levels, so reopenings do not count the call again.
Eigen::MatrixXd LevelFilter::ComputeTransitionMatrix(std::optional<size_t> called_index,
                                                     std::span<const Rise> rises) const {
  const RiseLikelihood likelihood(rises, options_.max_rise_m);
  const Eigen::VectorXd prior = ComputeStopPrior(called_index);
  const Eigen::Index unlisted_index = std::ssize(levels_);
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Identity(prior.size(), prior.size()) * options_.reopening_probability *
                           likelihood.IntegrateNormal(0, 0);
  for (Eigen::Index from = 0; from < prior.size(); ++from) {
    // The car can run from one unlisted level to another.
    const double departure_weight =
        (1 - options_.reopening_probability) / (from == unlisted_index ? 1 : 1 - prior[from]);
    for (Eigen::Index to = 0; to < prior.size(); ++to) {
      if (to != from || to == unlisted_index)
        matrix(to, from) += departure_weight * prior[to] * ComputeRunDensity(likelihood, levels_, from, to, options_);
    }
  }
  return matrix;
}

std::vector<std::bitset<kSourceCount>> LevelFilter::FindAgreeingSources(size_t stop_index,
                                                                        const Belief* previous) const {
  const Stop& stop = stops_[stop_index];
  const std::vector<Rise> rises = stop.ListRises();
  // A car that has not moved keeps the sources of its last stop. Its rises of 0 are no further evidence of the level.
  const bool has_not_moved = previous != nullptr && !rises.empty() && std::ranges::all_of(rises, [&](const Rise& rise) {
                               return std::abs(rise.mean_m) < options_.min_level_spacing_m;
                             });
  std::vector<std::bitset<kSourceCount>> sources(levels_.size() + 1);
  if (has_not_moved) sources = previous->agreeing_sources;
  for (size_t source = 0; source < kSourceCount; ++source) {
    const Evidence& evidence = stop.evidence[source];
    if (evidence.level_index) {
      const double max_likelihood = evidence.likelihoods[*evidence.level_index] / options_.min_likelihood_ratio;
      for (auto& level_sources : sources) level_sources.reset(source);
      sources[*evidence.level_index][source] =
          std::ranges::count_if(evidence.likelihoods, [&](double value) { return value > max_likelihood; }) == 1;
    } else if (evidence.rise && previous != nullptr && !has_not_moved) {
      Eigen::Index level_index = 0;
      const Eigen::VectorXd weights = transitions_[stop_index].by_source[source] * previous->probabilities;
      if (weights.maxCoeff(&level_index) >= options_.min_rise_probability * weights.sum())
        sources[level_index].set(source);
    }
  }
  return sources;
}

std::vector<Belief> LevelFilter::ComputeBeliefs() const {
  std::vector<Belief> beliefs;
  for (size_t i = 0; i < stops_.size(); ++i) {
    const Belief* previous = i > 0 ? &beliefs.back() : nullptr;
    Eigen::VectorXd probabilities =
        previous != nullptr ? transitions_[i].joint * previous->probabilities : ComputeFirstPrior();
    const auto get_likelihoods = [&](Source source) -> Eigen::ArrayXd {
      const Evidence& evidence = stops_[i].evidence[static_cast<size_t>(source)];
      if (evidence.likelihoods.empty() ||
          IsRepeatedLater(std::span(stops_).subspan(i + 1), static_cast<size_t>(source), evidence))
        return Eigen::ArrayXd::Ones(probabilities.size());
      return Eigen::Map<const Eigen::ArrayXd>(evidence.likelihoods.data(), probabilities.size());
    };
    // The lamp and the display both name a button, and so both mislead if the lift's stops tie it to the wrong level.
    constexpr double kWrongButtonLikelihood = 2e-4;
    probabilities.array() *=
        (get_likelihoods(Source::kLamp) * get_likelihoods(Source::kDisplay)).max(kWrongButtonLikelihood) *
        get_likelihoods(Source::kLobby);
    beliefs.push_back({probabilities / probabilities.sum(), FindAgreeingSources(i, previous)});
  }
  return beliefs;
}

}  // namespace bellhop::agent::floor
