#include "robot_agent/state/frame_pacer.h"

#include <gtest/gtest.h>

namespace bellhop::agent {
namespace {

FramePacer MakePacerAfterFrames(int frame_count, v1::Outcome outcome, bool has_odometry = true,
                                double server_interval_s = 0) {
  Observation observation;
  observation.response.mutable_localize()->set_outcome(outcome);
  observation.response.set_min_frame_interval_s(server_interval_s);
  FramePacer pacer;
  for (int i = 0; i < frame_count; ++i) pacer.RecordObservation(observation, has_odometry);
  return pacer;
}

TEST(FramePacerTest, ObeysServerWithinLimits) {
  for (const auto& [server_interval_s, expected_s] : {std::pair(0.1, 0.5), {3.0, 3.0}, {1e9, 20.0}, {NAN, 0.5}})
    EXPECT_EQ(MakePacerAfterFrames(1, v1::OUTCOME_LOCALIZED, true, server_interval_s).GetFrameInterval({}, 0.5),
              expected_s);
}

TEST(FramePacerTest, StationaryRobotSlowsOnceFramesAddNothing) {
  EXPECT_EQ(MakePacerAfterFrames(4, v1::OUTCOME_LOCALIZED).GetFrameInterval({}, 0.5), 0.5);
  EXPECT_EQ(MakePacerAfterFrames(5, v1::OUTCOME_LOCALIZED).GetFrameInterval({}, 0.5), 30);
  EXPECT_EQ(MakePacerAfterFrames(19, v1::OUTCOME_UNKNOWN).GetFrameInterval({}, 0.5), 0.5);
  EXPECT_EQ(MakePacerAfterFrames(20, v1::OUTCOME_UNKNOWN).GetFrameInterval({}, 0.5), 5);
  EXPECT_EQ(MakePacerAfterFrames(50, v1::OUTCOME_LOCALIZED, /*has_odometry=*/false).GetFrameInterval({}, 0.5), 0.5);
}

TEST(FramePacerTest, ResumesAtOnceWhenRobotMovesTurnsOrSeesAnotherScan) {
  FramePacer pacer = MakePacerAfterFrames(5, v1::OUTCOME_LOCALIZED);
  std::array<RobotState, 3> states;
  states[0].odometry.set_x(0.1);
  states[1].odometry.set_yaw_rad(-0.1);
  states[2].scan.points.returns = {{2, 0}};
  for (const RobotState& state : states) EXPECT_EQ(pacer.GetFrameInterval(state, 0.5), 0.5);
  pacer.ResetStationaryState();
  EXPECT_EQ(pacer.GetFrameInterval({}, 0.5), 0.5);
}

}  // namespace
}  // namespace bellhop::agent
