#include "common/lifts/level_heights.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <map>
#include <numeric>

namespace bellhop {
namespace {

// A measured or entered height difference between two levels, which are given by index.
struct HeightEdge {
  int from = 0;
  int to = 0;
  double rise_m = 0;
  double sigma_m = 0;
  bool is_entered = false;
};

struct HeightGraph {
  int GetOrAddLevel(const std::string& level) {
    const auto [entry, is_new] = level_indices.try_emplace(level, static_cast<int>(levels.size()));
    if (is_new) levels.push_back(level);
    return entry->second;
  }

  std::map<std::string, int> level_indices;
  std::vector<std::string> levels;
  std::vector<HeightEdge> edges;
};

HeightGraph BuildHeightGraph(std::span<const v1::Lift> banks, const LevelHeightOptions& options) {
  HeightGraph graph;
  for (const v1::Lift& bank : banks) {
    const v1::LiftStop* previous = nullptr;
    for (const v1::LiftStop& stop : bank.stops()) {
      if (!stop.has_height_m()) continue;
      if (previous != nullptr) {
        graph.edges.push_back({graph.GetOrAddLevel(previous->level()), graph.GetOrAddLevel(stop.level()),
                               stop.height_m() - previous->height_m(), options.entered_sigma_m, true});
      }
      previous = &stop;
    }
    for (const v1::RiseMeasurement& rise : bank.rises()) {
      const double sigma_m = rise.has_sigma_m() ? rise.sigma_m() : options.default_sigma_m;
      graph.edges.push_back({graph.GetOrAddLevel(rise.from_level()), graph.GetOrAddLevel(rise.to_level()),
                             rise.rise_m(), std::clamp(sigma_m, options.min_sigma_m, options.max_sigma_m)});
    }
  }
  return graph;
}

// The weighted least-squares heights of a graph.
struct HeightSolution {
  explicit HeightSolution(const HeightGraph& graph) : components(graph.levels.size()) {
    const auto level_count = static_cast<Eigen::Index>(graph.levels.size());
    std::iota(components.begin(), components.end(), 0);
    Eigen::MatrixXd information = Eigen::MatrixXd::Zero(level_count, level_count);
    Eigen::VectorXd weighted_rises = Eigen::VectorXd::Zero(level_count);
    for (const HeightEdge& edge : graph.edges) {
      const double weight = 1 / (edge.sigma_m * edge.sigma_m);
      information(edge.from, edge.from) += weight;
      information(edge.to, edge.to) += weight;
      information(edge.from, edge.to) -= weight;
      information(edge.to, edge.from) -= weight;
      weighted_rises[edge.to] += weight * edge.rise_m;
      weighted_rises[edge.from] -= weight * edge.rise_m;
      const int kept = components[edge.from];
      if (const int merged = components[edge.to]; merged != kept) std::ranges::replace(components, merged, kept);
    }
    // A prior on one level of each component fixes its datum, and changes no difference.
    for (int i = 0; i < level_count; ++i) information(i, i) += components[i] == i ? 1 : 0;
    covariance = information.llt().solve(Eigen::MatrixXd::Identity(level_count, level_count));
    heights_m = covariance * weighted_rises;
  }

  double ComputeDifferenceVariance(int a, int b) const {
    return covariance(a, a) + covariance(b, b) - 2 * covariance(a, b);
  }

  std::vector<int> components;  // For each level, the index of one level that it is connected to.
  Eigen::VectorXd heights_m;
  Eigen::MatrixXd covariance;
};

// Returns the residual of `edge` in its own standard deviations, or infinity if no other edge constrains its levels.
double ComputeStudentizedResidual(const HeightSolution& solution, const HeightEdge& edge) {
  constexpr double kMinResidualVarianceM2 = 1e-8;
  const double variance = edge.sigma_m * edge.sigma_m - solution.ComputeDifferenceVariance(edge.from, edge.to);
  if (variance < kMinResidualVarianceM2) return INFINITY;
  return std::abs(solution.heights_m[edge.to] - solution.heights_m[edge.from] - edge.rise_m) / std::sqrt(variance);
}

// Removes the rises with the largest residual, if that exceeds the limit. Rises that tie, as those of a cycle that
// does not close do, are all removed. Returns whether any was.
bool RemoveWorstRises(HeightGraph& graph, const HeightSolution& solution, const LevelHeightOptions& options) {
  constexpr double kTieRatio = 0.999;
  double max_residual = 0;
  for (const HeightEdge& edge : graph.edges) {
    if (!edge.is_entered) max_residual = std::max(max_residual, ComputeStudentizedResidual(solution, edge));
  }
  return max_residual > options.max_residual_sigmas &&
         std::erase_if(graph.edges, [&](const HeightEdge& edge) {
           return !edge.is_entered && ComputeStudentizedResidual(solution, edge) >= kTieRatio * max_residual;
         }) > 0;
}

}  // namespace

std::vector<v1::LevelHeight> EstimateLevelHeights(std::span<const v1::Lift> banks, const LevelHeightOptions& options) {
  HeightGraph graph = BuildHeightGraph(banks, options);
  if (graph.edges.empty()) return {};
  HeightSolution solution(graph);
  while (RemoveWorstRises(graph, solution, options)) solution = HeightSolution(graph);

  std::map<int, std::vector<int>> levels_by_component;
  for (int i = 0; i < std::ssize(graph.levels); ++i) levels_by_component[solution.components[i]].push_back(i);
  std::vector<v1::LevelHeight> heights;
  for (auto& [component, levels] : levels_by_component) {
    if (levels.size() < 2) continue;
    std::ranges::sort(levels, {}, [&](int level) { return solution.heights_m[level]; });
    for (size_t i = 0; i < levels.size(); ++i) {
      v1::LevelHeight& height = heights.emplace_back();
      height.set_level(graph.levels[levels[i]]);
      height.set_height_m(solution.heights_m[levels[i]] - solution.heights_m[levels[0]]);
      height.set_datum_level(graph.levels[levels[0]]);
      height.set_sigma_m(std::sqrt(solution.ComputeDifferenceVariance(levels[i], levels[i == 0 ? 1 : i - 1])));
      for (const HeightEdge& edge : graph.edges) {
        if (edge.from != levels[i] && edge.to != levels[i]) continue;
        height.set_entered(height.entered() || edge.is_entered);
        height.set_ride_count(height.ride_count() + (edge.is_entered ? 0 : 1));
      }
    }
  }
  std::ranges::stable_sort(heights, {}, &v1::LevelHeight::datum_level);
  return heights;
}

}  // namespace bellhop
