#include "robot_agent/diagnostics/altitude_sensor_check.h"

#include <gmock/gmock.h>

namespace bellhop::agent {
namespace {

// Returns the findings for 1 s of samples, which alternate about the given values by `noise`.
std::vector<Finding> CheckAltitudeSamples(const Eigen::Vector3d& acceleration_m_s2, double pressure_pa,
                                          int sample_count = 50, double noise = 0.01) {
  AltitudeSensorCheck check;
  for (int i = 0; i < sample_count; ++i) {
    RobotState state;
    state.accelerations_m_s2 = {{0, acceleration_m_s2 + Eigen::Vector3d::Constant(i % 2 * noise)}};
    state.pressure_pa = {0, pressure_pa + i % 2 * noise};
    check.AddSamples(state);
  }
  return check.ListFindings({.ros2 = Ros2Options{.imu = "/imu", .pressure = "/pressure"}}, /*duration_s=*/1);
}

auto IsFinding(Finding::Severity severity, const char* text) {
  return ::testing::AllOf(::testing::Field(&Finding::severity, severity),
                          ::testing::Field(&Finding::text, ::testing::HasSubstr(text)));
}

TEST(AltitudeSensorCheckTest, NamesEachFaultThatWouldDisableASensor) {
  using enum Finding::Severity;
  using ::testing::Each;
  using ::testing::ElementsAre;
  const Eigen::Vector3d gravity(0, 0, 9.81);
  EXPECT_THAT(CheckAltitudeSamples(gravity, 101'000), Each(IsFinding(kOk, "50 Hz")));
  EXPECT_THAT(CheckAltitudeSamples({0, 0, 1}, 1010),
              ElementsAre(IsFinding(kFault, "includes gravity"), IsFinding(kFault, "in pascals")));
  EXPECT_THAT(CheckAltitudeSamples(-gravity, 101'000)[0], IsFinding(kNote, "180 degrees"));
  EXPECT_THAT(CheckAltitudeSamples(gravity, 101'000, 50, /*noise=*/0), Each(IsFinding(kFault, "frozen")));
  EXPECT_THAT(CheckAltitudeSamples(gravity, 101'000, /*sample_count=*/1), Each(IsFinding(kFault, "or more")));
  EXPECT_THAT(CheckAltitudeSamples(gravity, 101'000, /*sample_count=*/0), Each(IsFinding(kFault, "no usable message")));
  EXPECT_THAT(AltitudeSensorCheck().ListFindings({}, 1), Each(IsFinding(kNote, "there is none")));
}

}  // namespace
}  // namespace bellhop::agent
