#include "robot_agent/safety/safety_filter.h"

#include <numeric>

#include "robot_agent/safety/arm_collision_check.h"

namespace bellhop::agent {

HaltReason SafetyFilter::FilterCommands(const RobotState& state, Commands& commands) const {
  const bool is_finite = std::isfinite(std::accumulate(commands.joints.begin(), commands.joints.end(), 0.0));
  ClampToLimits(state, commands);
  const HaltReason reason = is_finite ? CheckHazards(state, commands) : HaltReason::kNonFiniteCommand;
  if (reason != HaltReason::kNone) commands = {.joints = {}, .capture = commands.capture, .speech = commands.speech};
  return reason;
}

void SafetyFilter::ClampToLimits(const RobotState& state, Commands& commands) const {
  for (size_t j = 0; j < commands.joints.size(); ++j) {
    const Joint& limits = model_.joints()[j];
    const double max_lead = model_.GetMaxSetpointLead(j);
    commands.joints[j] =
        std::clamp(std::clamp(commands.joints[j], state.joints[j] - max_lead, state.joints[j] + max_lead), limits.lower,
                   limits.upper);
  }
}

// Also limits the base's velocity.
HaltReason SafetyFilter::CheckHazards(const RobotState& state, Commands& commands) const {
  if (const HaltReason reason = LimitBaseCommand(model_, state, commands); reason != HaltReason::kNone) return reason;
  if (commands.joints.empty()) return HaltReason::kNone;
  if (state.HasSensorFault()) return HaltReason::kSensorFault;
  if (!commands.joints.empty() && !(state.tip_force_n < options_.max_tip_force_n)) {
    const Eigen::Isometry3d tip_from_setpoint =
        model_.ComputeFingertipPose(state.joints).inverse() * model_.ComputeFingertipPose(commands.joints);
    if (tip_from_setpoint.translation().x() > 0) return HaltReason::kForceLimit;
  }
  if (!commands.joints.empty() && !model_.collision_status().ok()) return HaltReason::kNoCollisionGeometry;
  if (!commands.joints.empty() && IsArmCommandColliding(model_, state, commands)) return HaltReason::kArmCollision;
  return HaltReason::kNone;
}

}  // namespace bellhop::agent
