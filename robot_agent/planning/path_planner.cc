#include "robot_agent/planning/path_planner.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

namespace bellhop::agent {
namespace {

// Distances are those of PathPlanner::BoundDisplacement.
constexpr double kCheckStepM = 0.02;
constexpr double kTreeStepM = 0.4;
constexpr double kEscapeStepM = 0.02;
constexpr int kEscapeAttemptCount = 400;
constexpr int kPullAttemptsPerWaypoint = 8;
constexpr int kRoundingPassCount = 2;
constexpr double kLocalSampleProbability = 0.5;
constexpr double kLocalSampleFraction = 0.3;

}  // namespace

PathPlanner::PathPlanner(const Kinematics& kinematics, const CollisionModel& collision_model,
                         const Obstacles& obstacles, CollisionMargins margins)
    : kinematics_(kinematics),
      collision_model_(collision_model),
      obstacles_(obstacles),
      margins_(margins),
      random_(1) {}

double PathPlanner::BoundDisplacement(const Joints& from, const Joints& to) const {
  double bound_m = 0;
  for (size_t i = 0; i < from.size(); ++i) bound_m += collision_model_.joint_radii()[i] * std::abs(to[i] - from[i]);
  return bound_m;
}

bool PathPlanner::IsValid(const Joints& positions) const {
  return !collision_model_.IsColliding(positions, obstacles_, margins_);
}

// Bisects, since that finds a collision soonest.
bool PathPlanner::IsValid(const Joints& from, const Joints& to) const {
  const auto step_count = static_cast<unsigned>(std::ceil(BoundDisplacement(from, to) / kCheckStepM));
  for (unsigned stride = std::bit_floor(step_count); stride > 0; stride /= 2) {
    for (unsigned step = stride; step < step_count; step += 2 * stride) {
      if (!IsValid(InterpolateJoints(from, to, 1.0 * step / step_count))) return false;
    }
  }
  return true;
}

// The penetration has plateaus and small bumps, as where a housing turns past a post, so the line goes on across them.
JointPath PathPlanner::DescendAlong(const Joints& start, const Joints& direction) const {
  constexpr int kMaxPlateauStepCount = 20;
  constexpr double kMaxBumpM = 0.002;
  CollisionMargins safety_margins = kSafetyMargins;
  safety_margins.fingertip_may_touch = margins_.fingertip_may_touch;
  double min_depth_m = collision_model_.SumPenetration(start, obstacles_, margins_);
  double safety_depth_m = collision_model_.SumPenetration(start, obstacles_, safety_margins);
  const double scale = kEscapeStepM / (BoundDisplacement(Joints(start.size()), direction) + 1e-9);
  JointPath line;
  ptrdiff_t descent_size = 0;
  for (Joints next = start; min_depth_m > 0 && std::ssize(line) - descent_size < kMaxPlateauStepCount;) {
    for (int i = 0; i < std::ssize(next); ++i) {
      const Joint& joint = kinematics_.joints()[i];
      next[i] = std::clamp(next[i] + scale * direction[kinematics_.GetTelescopeLeader(i)], joint.lower, joint.upper);
    }
    const double depth_m = collision_model_.SumPenetration(next, obstacles_, margins_);
    if (depth_m > min_depth_m + kMaxBumpM) break;
    const double next_safety_depth_m = collision_model_.SumPenetration(next, obstacles_, safety_margins);
    if (next_safety_depth_m > 0 && next_safety_depth_m >= safety_depth_m) break;
    safety_depth_m = next_safety_depth_m;
    line.push_back(next);
    if (depth_m < min_depth_m) std::tie(min_depth_m, descent_size) = std::pair(depth_m, std::ssize(line));
  }
  line.resize(descent_size);
  return line;
}

// A random descent on the penetration, which moves up to three joints at a time.
std::optional<JointPath> PathPlanner::FindEscape(const Joints& start) {
  JointPath path = {start};
  std::normal_distribution<double> normal;
  for (int attempt = 0; collision_model_.SumPenetration(path.back(), obstacles_, margins_) > 0; ++attempt) {
    if (attempt == kEscapeAttemptCount) return std::nullopt;
    Joints direction(start.size());
    for (int count = 1 + static_cast<int>(random_() % 3); count > 0; --count)
      direction[random_() % direction.size()] = normal(random_);
    std::ranges::move(DescendAlong(path.back(), direction), std::back_inserter(path));
  }
  return path;
}

int PathPlanner::FindNearest(const Tree& tree, const Joints& positions) const {
  const auto nearest = std::ranges::min_element(
      tree, {}, [&](const Node& node) { return BoundDisplacement(node.positions, positions); });
  return static_cast<int>(nearest - tree.begin());
}

// Returns whether the tree's last node is now `target`.
bool PathPlanner::GrowToward(Tree& tree, const Joints& target, int max_step_count) const {
  for (int parent = FindNearest(tree, target); max_step_count-- > 0; parent = std::ssize(tree) - 1) {
    const double fraction = std::min(1.0, kTreeStepM / BoundDisplacement(tree[parent].positions, target));
    Joints next = InterpolateJoints(tree[parent].positions, target, fraction);
    if (!IsValid(next) || !IsValid(tree[parent].positions, next)) return false;
    tree.push_back({std::move(next), parent});
    if (fraction == 1) return true;
  }
  return false;
}

std::optional<JointPath> PathPlanner::ConnectTrees(const Joints& start, const std::vector<Joints>& goals,
                                                   const std::vector<int>& free_joints, int max_iterations) {
  constexpr int kExtensionStepCount = 2;
  std::array<Tree, 2> trees = {Tree{{start, -1}}, Tree()};
  for (const Joints& goal : goals) trees[1].push_back({goal, -1});
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    Tree& tree = trees[iteration % 2];
    // A folded arm has few ways out, so half of the samples move only a few joints of an existing node.
    const bool local = std::bernoulli_distribution(kLocalSampleProbability)(random_);
    const Joints origin = local ? tree[random_() % tree.size()].positions : goals[random_() % goals.size()];
    Joints sample = SampleJoints(kinematics_, free_joints, origin, random_);
    for (const int index : free_joints) {
      if (local && !std::bernoulli_distribution(kLocalSampleFraction)(random_)) sample[index] = origin[index];
    }
    for (const int index : free_joints) sample[index] = sample[kinematics_.GetTelescopeLeader(index)];

    const size_t node_count = tree.size();
    GrowToward(tree, sample, kExtensionStepCount);
    if (tree.size() == node_count || !GrowToward(trees[1 - iteration % 2], tree.back().positions, INT_MAX)) continue;
    JointPath path;
    for (int node = std::ssize(trees[0]) - 1; node >= 0; node = trees[0][node].parent)
      path.push_back(trees[0][node].positions);
    std::ranges::reverse(path);
    for (int node = trees[1].back().parent; node >= 0; node = trees[1][node].parent)
      path.push_back(trees[1][node].positions);
    return path;
  }
  return std::nullopt;
}

void PathPlanner::RemoveWaypoints(JointPath& path) const {
  for (int from = 0; from + 2 < std::ssize(path); ++from) {
    int to = std::ssize(path) - 1;
    while (to > from + 1 && !IsValid(path[from], path[to])) --to;
    path.erase(path.begin() + from + 1, path.begin() + to);
  }
}

// Moves each waypoint toward the line between its neighbors: all joints at once, and then a few at a time.
void PathPlanner::PullWaypoints(JointPath& path) {
  for (size_t i = 1; i + 1 < path.size(); ++i) {
    for (int attempt = 0; attempt < kPullAttemptsPerWaypoint; ++attempt) {
      const double before_m = BoundDisplacement(path[i - 1], path[i]);
      const double fraction = before_m / (before_m + BoundDisplacement(path[i], path[i + 1]) + 1e-9);
      const Joints on_line = InterpolateJoints(path[i - 1], path[i + 1], fraction);
      Joints pulled = attempt == 0 ? InterpolateJoints(path[i], on_line, 0.5) : path[i];
      for (int joint = 0; attempt > 0 && joint < std::ssize(pulled); ++joint) {
        // Only a joint that overshoots both neighbors lengthens the path.
        const bool overshoots = (pulled[joint] - path[i - 1][joint]) * (pulled[joint] - path[i + 1][joint]) > 0;
        if (overshoots && random_() % 2 == 0) pulled[joint] = std::lerp(pulled[joint], on_line[joint], 0.7);
        pulled[joint] = pulled[kinematics_.GetTelescopeLeader(joint)];
      }
      if (pulled != path[i] && IsValid(pulled) && IsValid(path[i - 1], pulled) && IsValid(pulled, path[i + 1]))
        path[i] = std::move(pulled);
    }
  }
}

// Cuts each corner as widely as is free, so that the arm need not stop there.
void PathPlanner::RoundCorners(JointPath& path) const {
  for (int pass = 0; pass < kRoundingPassCount; ++pass) {
    JointPath rounded = {path.front()};
    for (size_t i = 1; i + 1 < path.size(); ++i) {
      JointPath corner = {path[i]};
      for (const double fraction : {0.33, 0.1}) {
        JointPath cut = {InterpolateJoints(path[i], path[i - 1], fraction),
                         InterpolateJoints(path[i], path[i + 1], fraction)};
        if (!IsValid(cut[0], cut[1])) continue;
        corner = std::move(cut);
        break;
      }
      rounded.insert(rounded.end(), corner.begin(), corner.end());
    }
    rounded.push_back(path.back());
    path = std::move(rounded);
  }
}

std::optional<JointPath> PathPlanner::FindPath(const Joints& start, const std::vector<Joints>& goals,
                                               std::vector<int> free_joints, int max_iterations) {
  constexpr size_t kMaxDirectGoalCount = 4;
  for (size_t i = 0; i < std::min(kMaxDirectGoalCount, goals.size()); ++i) {
    if (IsValid(start, goals[i])) return JointPath{start, goals[i]};
  }
  constexpr double kSignificantMotionM = 0.02;
  for (int index = 0; index < std::ssize(start); ++index) {
    const bool differs = std::ranges::any_of(goals, [&](const Joints& goal) {
      return collision_model_.joint_radii()[index] * std::abs(goal[index] - start[index]) > kSignificantMotionM;
    });
    if (differs && std::ranges::count(free_joints, index) == 0) free_joints.push_back(index);
  }
  std::optional<JointPath> path = ConnectTrees(start, goals, free_joints, max_iterations);
  if (!path) return std::nullopt;
  RemoveWaypoints(*path);
  PullWaypoints(*path);
  RemoveWaypoints(*path);
  RoundCorners(*path);
  return path;
}

}  // namespace bellhop::agent
