// People at a lift's door, and the requests that the robot speaks to them.
#pragma once

#include "robot_agent/lift/doorway.h"
#include "robot_agent/model/robot_model.h"

namespace bellhop::agent {

// Returns the positions, in the odometry frame, of the narrow objects in `scan` that are nearer than what is on both
// sides of them. That describes a jamb seen from its doorway too, so those of `doorways` are excluded.
std::vector<Eigen::Vector2d> FindLegs(const StampedScan& scan, std::span<const Doorway> doorways);

// Puts the outline of a body around each person's `legs` in `state.remembered_returns`, until the next scan, since a
// body overhangs what a low laser sees. Points inside `footprint` are omitted.
void SetBodyOutlines(const Footprint& footprint, std::span<const Eigen::Vector2d> legs, RobotState& state);

// Returns whether one of `legs` is in `doorway`, or within a step of it.
bool IsDoorwayOccupied(const Doorway& doorway, std::span<const Eigen::Vector2d> legs);

// Returns whether one of `legs` is in the car, directly behind `doorway`.
bool IsPersonBehindDoor(const Doorway& doorway, std::span<const Eigen::Vector2d> legs);

// The gap between the footprint and a doorway through which a person can pass.
inline constexpr double kPassengerGapM = 0.7;

// Returns whether the robot, in the lobby, leaves people who come out of `doorway` too little room.
bool IsInPassengersWay(const RobotModel& model, const Doorway& doorway, const RobotState& state);

// Limits how often the robot speaks, so that one request ends before the next begins.
class Speaker {
 public:
  static constexpr double kMinIntervalS = 4;

  // Sets `commands.speech` to `text`, unless the last text was set less than kMinIntervalS before `time_s`.
  void SayText(std::string text, double time_s, Commands& commands) {
    if (time_s - last_time_s_ < kMinIntervalS) return;
    last_time_s_ = time_s;
    commands.speech = std::move(text);
  }

 private:
  double last_time_s_ = -INFINITY;
};

}  // namespace bellhop::agent
