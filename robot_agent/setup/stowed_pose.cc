#include "robot_agent/setup/stowed_pose.h"

#include <algorithm>

#include "robot_agent/planning/camera_pointing.h"
#include "robot_agent/planning/reachability.h"

namespace bellhop::agent {
namespace {

constexpr std::array kButtonHeightsM = {0.89, 1.05, 1.22};  // The ADA's range, and its middle.
constexpr double kPanelHeightM = kButtonHeightsM[1];
constexpr int kOutlineDirectionCount = 16;
constexpr CollisionMargins kStowedMargins = {.self_m = 0.03, .obstacle_m = 0.08};
constexpr double kMaxStowedHeightM = 1.7;
constexpr double kLimitClearanceRad = 0.12;
constexpr double kViewDistanceM = 0.6;

// The weights of the terms of the cost.
constexpr double kPenetrationCostPerM = 300;
constexpr double kOverhangCostPerM = 150;  // Averaged over directions.
constexpr double kSegmentOverhangCostPerM = 20;
constexpr double kTurningRadiusCostPerM = 60;
constexpr double kHeightCostPerM = 20;
constexpr double kLiftOffsetCostPerM = 30;
constexpr double kLimitCostPerRad = 8;
constexpr double kReachCostPerS = 1;
constexpr double kSidewaysReachSPerRad = 0.7;
constexpr double kOccludedRayCost = 1;
constexpr double kLaserBlockedCost = 5;
constexpr double kWristCameraCostPerRad = 8;
constexpr double kWristCameraCostPerM = 15;

// Each round refines the best candidates of the one before.
struct SearchRound {
  int candidate_count;
  int step_count_per_joint;
  double max_step_rad;
};
constexpr auto kSearchRounds = std::to_array<SearchRound>({{40, 20, 1.5}, {8, 80, 0.8}, {4, 200, 0.3}});

Eigen::Vector3d GetHorizontalDirection(double yaw_rad) { return {std::cos(yaw_rad), std::sin(yaw_rad), 0}; }

// Returns the joints' positions nearest to 0, with the head looking straight ahead.
Joints ComputeNeutralPose(const RobotModel& model) {
  Joints joints;
  for (const Joint& joint : model.joints()) joints.push_back(std::clamp(0.0, joint.soft_lower, joint.soft_upper));
  if (model.head_joints().empty() || model.HasWristCamera()) return joints;
  const IkGoal goal{.frame = GetCameraPointingFrame(model), .position_mask = Eigen::Vector3d::Zero()};
  return SolveIk(model.kinematics(), goal, model.head_joints(), joints).positions;
}

// Returns the lift's position that best trades the camera's height against the arm's reach of all button heights.
double ChooseLiftPosition(const RobotModel& model, Joints joints, int index) {
  constexpr int kStepCount = 8;
  constexpr int kAttemptCount = 120;
  constexpr double kScorePerM = 4;
  const Joint& joint = model.joints()[index];
  std::pair<double, double> best = {-INFINITY, 0};
  for (int step = 0; step <= kStepCount; ++step) {
    joints[index] = std::lerp(joint.soft_lower, joint.soft_upper, 1.0 * step / kStepCount);
    double score =
        model.HasWristCamera() ? 0 : -kScorePerM * std::abs(model.ComputeCameraHeight(joints) - kPanelHeightM);
    if (model.IsSlowJoint(index)) {
      const size_t count = std::min(SampleReach(model, joints, kButtonHeightsM.front(), kAttemptCount, 0).size(),
                                    SampleReach(model, joints, kButtonHeightsM.back(), kAttemptCount, 0).size());
      score += std::log(count + 0.1);
    }
    best = std::max(best, {score, joints[index]});
  }
  return best.second;
}

class StowedPoseCost {
 public:
  explicit StowedPoseCost(const RobotModel& model);

  const Joints& neutral_pose() const { return neutral_pose_; }
  const std::vector<int>& free_joints() const { return free_joints_; }

  // May return any value above `bound` once the cost is known to exceed it.
  double Evaluate(const Joints& joints, double bound) const;

  // Returns the cost of the detours by which the arm must leave `joints`, as around another limb. It plans paths, so it
  // is too slow to be a term of Evaluate.
  double EvaluateDetours(const Joints& joints) const;

 private:
  // Returns the pressing poses that are quickest to reach from `joints`, each with that duration in seconds.
  std::vector<std::pair<double, Joints>> FindNearestPressingPoses(const Joints& joints) const;
  bool IsLimbShape(const CollisionModel::Shape& shape) const { return limb_segments_[shape.segment]; }
  double EvaluateJoints(const Joints& joints) const;
  double EvaluateOutline(const Kinematics::Poses& poses) const;
  double EvaluateView(const Joints& joints, const Kinematics::Poses& poses) const;

  const RobotModel& model_;
  const Obstacles no_obstacles_;
  Joints neutral_pose_;
  std::vector<int> free_joints_;
  std::vector<int> preset_lifts_;    // Those whose position in neutral_pose_ is preferred.
  std::vector<bool> limb_segments_;  // Those that joints other than lifts and the head move.
  std::array<double, kOutlineDirectionCount> body_extents_m_{};  // Of the other segments.
  double body_height_m_ = kMaxStowedHeightM;
  std::vector<ReachSample> reach_samples_;
  std::vector<double> view_yaws_rad_;
};

StowedPoseCost::StowedPoseCost(const RobotModel& model) : model_(model), neutral_pose_(ComputeNeutralPose(model)) {
  constexpr int kReachAttemptCount = 300;
  constexpr double kSidewaysArmOffsetM = 0.3;
  const Kinematics& kinematics = model.kinematics();
  const std::vector<int> camera_joints = kinematics.ListMovingJoints(model.camera_frame().segment);
  const auto is_head_joint = [&](int index) { return std::ranges::count(model.head_joints(), index) > 0; };
  for (int index = 0; index < std::ssize(model.joints()); ++index) {
    if (!is_head_joint(index)) free_joints_.push_back(index);
    const bool carries_camera = !model.HasWristCamera() && std::ranges::count(camera_joints, index) > 0;
    if (!kinematics.IsLiftJoint(index) || !(carries_camera || model.IsSlowJoint(index))) continue;
    neutral_pose_[index] = ChooseLiftPosition(model, neutral_pose_, index);
    preset_lifts_.push_back(index);
  }
  for (int segment = 0; segment < std::ssize(kinematics.segments()); ++segment) {
    limb_segments_.push_back(std::ranges::any_of(kinematics.ListMovingJoints(segment), [&](int index) {
      return !kinematics.IsLiftJoint(index) && !is_head_joint(index);
    }));
  }
  const Kinematics::Poses poses = kinematics.ComputePoses(neutral_pose_);
  for (const CollisionModel::Shape& shape : model.collision_model()->shapes()) {
    if (IsLimbShape(shape)) continue;
    const PlacedShape placed{shape.convex, poses[shape.segment]};
    body_height_m_ = std::max(body_height_m_, placed.GetExtent(Eigen::Vector3d::UnitZ()));
    for (int i = 0; i < kOutlineDirectionCount; ++i) {
      body_extents_m_[i] =
          std::max(body_extents_m_[i], placed.GetExtent(GetHorizontalDirection(2 * kPi * i / kOutlineDirectionCount)));
    }
  }

  reach_samples_ = SampleReach(model, neutral_pose_, kPanelHeightM, kReachAttemptCount, 0);
  const Eigen::Vector3d camera_axis = model.ComputeCameraPose(neutral_pose_).linear().col(2);
  view_yaws_rad_ = {model.HasWristCamera() ? 0 : std::atan2(camera_axis.y(), camera_axis.x())};
  Eigen::Vector2d mean_position = Eigen::Vector2d::Zero();
  for (const ReachSample& sample : reach_samples_) mean_position += sample.position / reach_samples_.size();
  if (mean_position.norm() > kSidewaysArmOffsetM && !model.head_joints().empty())
    view_yaws_rad_.push_back(std::atan2(mean_position.y(), mean_position.x()));
}

double StowedPoseCost::EvaluateJoints(const Joints& joints) const {
  double cost = 0;
  for (const int index : free_joints_) {
    const Joint& joint = model_.joints()[index];
    const double clearance_rad = std::min(joints[index] - joint.soft_lower, joint.soft_upper - joints[index]);
    if (joint.type != JointType::kPrismatic)
      cost += kLimitCostPerRad * std::max(0.0, kLimitClearanceRad - clearance_rad);
  }
  for (const int index : preset_lifts_) cost += kLiftOffsetCostPerM * std::abs(joints[index] - neutral_pose_[index]);
  return cost;
}

double StowedPoseCost::EvaluateOutline(const Kinematics::Poses& poses) const {
  constexpr double kLaserClearanceM = 0.03;
  static const auto kDirections = [] {
    std::array<Eigen::Vector3d, kOutlineDirectionCount> directions;
    for (int i = 0; i < kOutlineDirectionCount; ++i)
      directions[i] = GetHorizontalDirection(2 * kPi * i / kOutlineDirectionCount);
    return directions;
  }();
  const double laser_height_m = model_.base_from_laser().translation().z();
  std::array<double, kOutlineDirectionCount> extents_m = body_extents_m_;
  std::vector<double> segment_overhangs_m(poses.size());
  double top_m = body_height_m_;
  bool blocks_laser = false;
  for (const CollisionModel::Shape& shape : model_.collision_model()->shapes()) {
    if (!IsLimbShape(shape)) continue;
    const PlacedShape placed{shape.convex, poses[shape.segment]};
    const Eigen::Vector3d center = placed.pose * shape.convex.bounding_box().center();
    for (int i = 0; i < kOutlineDirectionCount; ++i) {
      if (center.dot(kDirections[i]) + shape.convex.bounding_radius_m() < body_extents_m_[i]) continue;
      const double extent_m = placed.GetExtent(kDirections[i]);
      extents_m[i] = std::max(extents_m[i], extent_m);
      segment_overhangs_m[shape.segment] = std::max(segment_overhangs_m[shape.segment], extent_m - body_extents_m_[i]);
    }
    const double shape_top_m = placed.GetExtent(Eigen::Vector3d::UnitZ());
    top_m = std::max(top_m, shape_top_m);
    blocks_laser |= shape_top_m > laser_height_m - kLaserClearanceM &&
                    -placed.GetExtent(-Eigen::Vector3d::UnitZ()) < laser_height_m + kLaserClearanceM;
  }
  double cost = kHeightCostPerM * (top_m - body_height_m_) + (blocks_laser ? kLaserBlockedCost : 0) +
                kTurningRadiusCostPerM * (std::ranges::max(extents_m) - std::ranges::max(body_extents_m_));
  for (int i = 0; i < kOutlineDirectionCount; ++i)
    cost += kOverhangCostPerM * (extents_m[i] - body_extents_m_[i]) / kOutlineDirectionCount;
  for (const double overhang_m : segment_overhangs_m) cost += kSegmentOverhangCostPerM * overhang_m;
  return cost;
}

double StowedPoseCost::EvaluateView(const Joints& joints, const Kinematics::Poses& poses) const {
  constexpr double kSideAngleRad = ToRadians(18);
  const Eigen::Isometry3d camera = poses[model_.camera_frame().segment] * model_.camera_frame().segment_from_frame;
  double cost = 0;
  if (model_.HasWristCamera()) {
    const auto compute_angle = [](double cosine) { return std::acos(std::clamp(cosine, -1.0, 1.0)); };
    cost += kWristCameraCostPerRad * (compute_angle(camera(0, 2)) + compute_angle(-camera(2, 1)) / 2) +
            kWristCameraCostPerM * std::abs(camera.translation().z() - kPanelHeightM);
  }
  for (const double yaw_rad : view_yaws_rad_) {
    for (const double side_rad : {-kSideAngleRad, 0.0, kSideAngleRad}) {
      for (const double height_m : {kButtonHeightsM.front() - 0.1, kPanelHeightM, kButtonHeightsM.back() + 0.1}) {
        Eigen::Vector3d target = camera.translation() + kViewDistanceM * GetHorizontalDirection(yaw_rad + side_rad);
        target.z() = height_m;
        cost += model_.collision_model()->IsOccluded(poses, camera.translation(), target) ? kOccludedRayCost : 0;
      }
    }
  }
  // The mean of the nearest few samples is smoother than their minimum.
  const auto nearest = FindNearestPressingPoses(joints);
  for (const auto& [duration_s, pressing] : nearest) cost += kReachCostPerS * duration_s / nearest.size();
  return cost;
}

std::vector<std::pair<double, Joints>> StowedPoseCost::FindNearestPressingPoses(const Joints& joints) const {
  constexpr size_t kMaxCount = 5;
  const Manipulator manipulator(model_, no_obstacles_);
  std::vector<std::pair<double, Joints>> poses;
  for (const ReachSample& sample : reach_samples_) {
    Joints pressing = joints;
    for (const int index : model_.arm_joints()) {
      if (!model_.IsSlowJoint(index)) pressing[index] = sample.joints[index];
    }
    const double sideways_rad =
        std::acos(sample.direction.dot(GetHorizontalDirection(view_yaws_rad_.back()).head<2>()));
    pressing = UnwrapToward(model_.kinematics(), pressing, joints);
    const double duration_s = manipulator.EstimateDuration(joints, pressing) + kSidewaysReachSPerRad * sideways_rad;
    poses.emplace_back(duration_s, std::move(pressing));
  }
  const size_t count = std::min(kMaxCount, poses.size());
  std::ranges::partial_sort(poses, poses.begin() + count);
  poses.resize(count);
  return poses;
}

double StowedPoseCost::EvaluateDetours(const Joints& joints) const {
  constexpr double kDetourCostPerS = 3;
  constexpr double kMaxDetourS = 5;  // It also stands for a pose to which no path is found.
  const Manipulator manipulator(model_, no_obstacles_);
  const auto nearest = FindNearestPressingPoses(joints);
  double cost = 0;
  for (const auto& [duration_s, pressing] : nearest) {
    const absl::StatusOr<JointPath> path = manipulator.PlanToPose(joints, pressing);
    double detour_s = path.ok() ? -manipulator.EstimateDuration(joints, path->back()) : kMaxDetourS;
    for (size_t i = 1; path.ok() && i < path->size(); ++i)
      detour_s += manipulator.EstimateDuration((*path)[i - 1], (*path)[i]);
    cost += kDetourCostPerS * std::min(detour_s, kMaxDetourS) / nearest.size();
  }
  return cost;
}

double StowedPoseCost::Evaluate(const Joints& joints, double bound) const {
  const Kinematics::Poses poses = model_.kinematics().ComputePoses(joints);
  double cost = EvaluateJoints(joints) + EvaluateOutline(poses);
  if (cost < bound) cost += EvaluateView(joints, poses);
  if (cost < bound)
    cost += kPenetrationCostPerM * model_.collision_model()->SumPenetration(joints, no_obstacles_, kStowedMargins);
  return cost;
}

// A random descent, each step of which moves up to three joints by amounts of varied magnitude.
void RefineStowedPose(const RobotModel& model, const StowedPoseCost& cost, const SearchRound& round,
                      std::mt19937& random, std::pair<double, Joints>& candidate) {
  constexpr double kMetersPerRad = 0.2;
  const std::vector<int>& free_joints = cost.free_joints();
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (size_t step = 0; step < round.step_count_per_joint * free_joints.size(); ++step) {
    Joints joints = candidate.second;
    const double step_rad = round.max_step_rad * std::exp(1.5 * (uniform(random) - 1));
    const size_t first = random() % free_joints.size();
    for (size_t count = 1 + random() % 3; count > 0; --count) {
      const int index = free_joints[(first + random() % 4) % free_joints.size()];
      const Joint& joint = model.joints()[index];
      const double change = step_rad * uniform(random) * (joint.type == JointType::kPrismatic ? kMetersPerRad : 1);
      joints[index] = std::clamp(joints[index] + change, joint.soft_lower, joint.soft_upper);
    }
    for (const int index : free_joints) joints[index] = joints[model.kinematics().GetTelescopeLeader(index)];
    if (const double value = cost.Evaluate(joints, candidate.first); value < candidate.first)
      candidate = {value, std::move(joints)};
  }
}

}  // namespace

absl::StatusOr<Joints> FindStowedPose(const RobotModel& model) {
  const StowedPoseCost cost(model);
  std::vector<int> limb_joints = cost.free_joints();
  std::erase_if(limb_joints, [&](int index) { return model.kinematics().IsLiftJoint(index); });
  std::mt19937 random(1);
  std::vector<std::pair<double, Joints>> candidates(kSearchRounds.front().candidate_count);
  for (auto& [value, joints] : candidates) {
    joints = SampleJoints(model.kinematics(), limb_joints, cost.neutral_pose(), random);
    value = cost.Evaluate(joints, INFINITY);
  }
  for (const SearchRound& round : kSearchRounds) {
    candidates.resize(round.candidate_count);
    for (auto& candidate : candidates) RefineStowedPose(model, cost, round, random, candidate);
    std::ranges::sort(candidates);
  }
  for (auto& [value, joints] : candidates) value += cost.EvaluateDetours(joints);
  std::ranges::sort(candidates);
  Joints stowed = UnwrapToward(model.kinematics(), candidates.front().second, cost.neutral_pose());
  if (const std::string collision = model.collision_model()->DescribeCollision(stowed, {}, kSafetyMargins);
      !collision.empty())
    return FailedPrecondition("no collision-free stowed pose was found; the best has a collision of ", collision);
  return stowed;
}

// Intersects the outline's supporting lines in many directions, and then drops the edges that matter least.
std::vector<Eigen::Vector2d> ComputeFootprint(const RobotModel& model, const Joints& joints) {
  constexpr int kDirectionCount = 48;
  constexpr double kMaxExcessM = 0.006;
  const Kinematics::Poses poses = model.kinematics().ComputePoses(joints);
  std::vector<Eigen::Hyperplane<double, 2>> edges;
  for (int i = 0; i < kDirectionCount; ++i) {
    const Eigen::Vector3d direction = GetHorizontalDirection(2 * kPi * i / kDirectionCount);
    double extent_m = 0;
    for (const CollisionModel::Shape& shape : model.collision_model()->shapes())
      extent_m = std::max(extent_m, PlacedShape{shape.convex, poses[shape.segment]}.GetExtent(direction));
    edges.emplace_back(direction.head<2>(), -extent_m);
  }
  const std::vector<Eigen::Hyperplane<double, 2>> all_edges = edges;
  const auto get_edge = [&](size_t index) { return edges[index % edges.size()]; };
  for (;;) {
    std::pair<double, size_t> least = {INFINITY, 0};
    for (size_t i = 0; i < edges.size(); ++i) {
      const auto before = get_edge(i + edges.size() - 1);
      const auto after = get_edge(i + 1);
      if (before.normal().dot(after.normal()) < -1e-6) continue;
      double excess_m = 0;
      for (const auto& edge : all_edges) excess_m = std::max(excess_m, edge.signedDistance(before.intersection(after)));
      least = std::min(least, {excess_m, i});
    }
    if (least.first > kMaxExcessM) break;
    edges.erase(edges.begin() + static_cast<ptrdiff_t>(least.second));
  }
  std::vector<Eigen::Vector2d> corners(edges.size());
  for (size_t i = 0; i < edges.size(); ++i) corners[i] = edges[i].intersection(get_edge(i + 1));
  return corners;
}

}  // namespace bellhop::agent
