#pragma once

#include "robot_agent/model/collision_model.h"

namespace bellhop::agent {

// Configurations that are joined by straight lines in joint space.
using JointPath = std::vector<Joints>;

// Finds and shortens collision-free paths in joint space. Its limits count iterations and not time, so the same
// request always gives the same path. It refers to its constructor's arguments.
class PathPlanner {
 public:
  PathPlanner(const Kinematics& kinematics, const CollisionModel& collision_model, const Obstacles& obstacles,
              CollisionMargins margins = kPlanningMargins);

  bool IsValid(const Joints& positions) const;
  // Checks the line between two valid configurations, in steps that move no point of the robot more than 20 mm.
  bool IsValid(const Joints& from, const Joints& to) const;

  // Returns a short path from `start`, which may be inside the margins, to a valid configuration. On it, the robot
  // never moves deeper into the safety margins. Returns nullopt if it finds none.
  std::optional<JointPath> FindEscape(const Joints& start);

  // Returns a path from the valid `start` to any of the valid `goals`, which are in order of preference: a straight
  // line if there is one, or else by RRT-Connect, shortened and rounded. The search varies `free_joints`, and the
  // joints in which a goal differs from the start. Returns nullopt after `max_iterations` samples.
  std::optional<JointPath> FindPath(const Joints& start, const std::vector<Joints>& goals, std::vector<int> free_joints,
                                    int max_iterations);

  // Returns a bound on how far any point of the robot moves between two configurations, in meters.
  double BoundDisplacement(const Joints& from, const Joints& to) const;

 private:
  struct Node {
    Joints positions;
    int parent;
  };
  using Tree = std::vector<Node>;

  // Returns the steps from `start` along `direction`, up to the least penetration. It is empty if none is less.
  JointPath DescendAlong(const Joints& start, const Joints& direction) const;
  int FindNearest(const Tree& tree, const Joints& positions) const;
  bool GrowToward(Tree& tree, const Joints& target, int max_step_count) const;
  std::optional<JointPath> ConnectTrees(const Joints& start, const std::vector<Joints>& goals,
                                        const std::vector<int>& free_joints, int max_iterations);
  void RemoveWaypoints(JointPath& path) const;
  void PullWaypoints(JointPath& path);
  void RoundCorners(JointPath& path) const;

  const Kinematics& kinematics_;
  const CollisionModel& collision_model_;
  const Obstacles& obstacles_;
  CollisionMargins margins_;
  std::mt19937 random_;
};

}  // namespace bellhop::agent
