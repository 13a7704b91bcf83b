#include <gmock/gmock.h>

#include "tests/robot_agent/lift/floor/synthetic_ride.h"

namespace bellhop::agent::floor {
namespace {

using enum SensorCondition;
using ::testing::HasSubstr;

constexpr double kSpacingM = 3.2;

// Returns the levels "0" to "9", kSpacingM apart. Their stored heights are `stored_spacing_m` apart.
std::vector<Level> MakeEvenLevels(std::optional<double> stored_spacing_m = kSpacingM) {
  std::vector<Level> levels;
  for (int i = 0; i < 10; ++i) {
    levels.push_back({std::to_string(i), std::to_string(i)});
    if (stored_spacing_m) levels.back().height_m = i * *stored_spacing_m;
  }
  return levels;
}

// Boards on level 1, presses 6, and waits until the door has closed.
SyntheticRide BoardCar(std::vector<Level> levels, SensorCondition condition, bool is_lamp_lit = true) {
  SyntheticRide ride(FloorEstimator(std::move(levels), "1"), kSpacingM, /*seed=*/1);
  ride.sensors.accelerometer = ride.sensors.barometer = condition;
  ride.OpenDoor(5);
  ride.estimator.RegisterCall("6");
  ride.ObservePanel(is_lamp_lit, "");
  ride.CloseDoor();
  return ride;
}

void StopAtLevel(SyntheticRide& ride, int level) {
  ride.MoveTo(level * kSpacingM);
  ride.OpenDoor(0.5);
}

TEST(FloorEvidence, AnyTwoCameraSourcesConfirmAndNoneAloneDoes) {
  for (int mask = 0; mask < 8; ++mask) {
    const std::bitset<3> sources(mask);
    SyntheticRide ride = BoardCar(MakeEvenLevels(), kAbsent, /*is_lamp_lit=*/sources[0]);
    StopAtLevel(ride, 6);
    ride.ObservePanel(false, sources[1] ? "6" : "", /*frame_count=*/20);
    ride.ObserveLobby(sources[2] ? "6" : "", /*frame_count=*/20);
    EXPECT_EQ(ride.estimator.CountAgreeingSources("6"), sources.count()) << sources;
    EXPECT_EQ(ride.estimator.GetProbability("6") >= 0.999, sources.count() >= 2) << ride.estimator.ToString();
    EXPECT_EQ(ride.estimator.IsConfirmed("6"), sources.count() >= 2) << sources;
    ride.CloseDoor();
    EXPECT_FALSE(ride.estimator.IsConfirmed("6"));
  }
}

TEST(FloorEvidence, MeasuredRiseReplacesDeadLamp) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(), kWorking, /*is_lamp_lit=*/false);
  StopAtLevel(ride, 5);
  EXPECT_LT(ride.estimator.GetProbability("6"), 0.05) << ride.estimator.ToString();
  ride.Wait(4);
  ride.CloseDoor();
  StopAtLevel(ride, 6);
  ride.ObservePanel(false, "6", /*frame_count=*/1);
  EXPECT_TRUE(ride.estimator.IsConfirmed("6")) << ride.estimator.ToString();
  EXPECT_EQ(ride.estimator.CountAgreeingSources("6"), 3);
}

TEST(FloorEvidence, LookAlikeLobbiesAreEvidenceButNoSource) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(), kAbsent, /*is_lamp_lit=*/false);
  for (int i = 0; i < 3; ++i) {
    StopAtLevel(ride, 6);
    ride.ObserveAmbiguousLobby({"2", "6"});
    EXPECT_THAT(ride.estimator.GetProbability("6"), ::testing::AllOf(::testing::Gt(0.55), ::testing::Lt(0.8)));
    EXPECT_EQ(ride.estimator.CountAgreeingSources("6"), 0);
    ride.CloseDoor();
  }
}

TEST(FloorEvidence, ReopeningsDoNotAccumulateOneMisreading) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(std::nullopt), kWorking, /*is_lamp_lit=*/false);
  for (int i = 0; i < 8; ++i) {
    StopAtLevel(ride, 5);
    ride.ObservePanel(false, "6");
    ride.Wait(3);
    EXPECT_LT(ride.estimator.GetProbability("6"), 0.995) << i;
    EXPECT_EQ(ride.estimator.FindIdentifiedLevel(), std::nullopt);
    ride.CloseDoor();
  }
}

TEST(FloorEvidence, WrongHeightsDoNotConfirmAndAreCorrected) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(kSpacingM * 4 / 5), kWorking, /*is_lamp_lit=*/false);
  StopAtLevel(ride, 5);  // Both sensors measure the stored rise to level 6.
  ride.Wait(4);
  EXPECT_FALSE(ride.estimator.IsConfirmed("6"));
  EXPECT_THAT(ride.estimator.ListHeightMeasurements(), ::testing::IsEmpty());
  ride.ObservePanel(false, "5");
  ride.ObserveLobby("5");
  const std::vector<HeightMeasurement> measurements = ride.estimator.ListHeightMeasurements();
  ASSERT_EQ(measurements.size(), 1);
  EXPECT_EQ(measurements[0].from_level + measurements[0].to_level, "15");
  EXPECT_NEAR(measurements[0].rise_m, 4 * kSpacingM, 0.4);
}

TEST(FloorEvidence, SumsRisesAcrossUnidentifiedStop) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(std::nullopt), kWorking);
  StopAtLevel(ride, 4);
  ride.ObservePanel(true, "");
  ride.Wait(4);
  ride.CloseDoor();
  StopAtLevel(ride, 6);
  ride.ObservePanel(false, "6");
  const std::vector<HeightMeasurement> measurements = ride.estimator.ListHeightMeasurements();
  ASSERT_EQ(measurements.size(), 1);
  EXPECT_EQ(measurements[0].from_level + measurements[0].to_level, "16");
  EXPECT_NEAR(measurements[0].rise_m, 5 * kSpacingM, 2 * measurements[0].stddev_m);
  EXPECT_LT(measurements[0].stddev_m, 0.4);
}

TEST(FloorEvidence, SensorThatFailsDuringRunGivesNoEvidence) {
  for (const SensorCondition condition : {kFrozen, kAbsent}) {
    for (const double failure_distance_m : {15.9, 8.0, 1.9}) {
      SyntheticRide ride = BoardCar(MakeEvenLevels(), kWorking);
      ride.MoveTo(6 * kSpacingM, [&](double remaining_m) {
        if (remaining_m < failure_distance_m) ride.sensors.accelerometer = ride.sensors.barometer = condition;
      });
      ride.OpenDoor(0.1);
      EXPECT_FALSE(ride.estimator.HasEvidence(Source::kAccelerometer)) << failure_distance_m;
      EXPECT_FALSE(ride.estimator.HasEvidence(Source::kBarometer)) << failure_distance_m;
    }
  }
}

TEST(FloorEvidence, IgnoresSensorsWithWrongUnits) {
  SyntheticRide ride(FloorEstimator(MakeEvenLevels(), "1"), kSpacingM, /*seed=*/1);
  ride.sensors.acceleration_scale = 1 / kGravityMS2;
  ride.AddPressureStep(-100'000);
  ride.OpenDoor(5);
  ride.CloseDoor();
  StopAtLevel(ride, 6);
  EXPECT_EQ(ride.estimator.ToString(), "no evidence indicates the level");
}

TEST(FloorEvidence, MeasuresSlowRunAfterLongWaitWithImuUpsideDown) {
  SyntheticRide ride(FloorEstimator(MakeEvenLevels(), "1"), kSpacingM, /*seed=*/1);
  ride.sensors = {.tilt_rad = kPi, .barometer = kAbsent};
  ride.max_speed_m_s = 0.5;  // A hydraulic lift.
  ride.peak_acceleration_m_s2 = 0.4;
  ride.OpenDoor(5);
  ride.CloseDoor(80);
  StopAtLevel(ride, 3);
  ride.Wait(1);
  EXPECT_EQ(ride.estimator.GetEstimate().level, "3") << ride.estimator.ToString();
  EXPECT_GT(ride.estimator.GetEstimate().probability, 0.9);
}

TEST(FloorEvidence, LampThatWentOutAtUnobservedStopIsNoEvidenceLater) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(), kAbsent);
  StopAtLevel(ride, 6);
  ride.CloseDoor();
  StopAtLevel(ride, 7);
  ride.ObservePanel(false, "");
  ride.ObserveLobby("6");
  EXPECT_EQ(ride.estimator.CountAgreeingSources("6"), 1);
  EXPECT_FALSE(ride.estimator.IsConfirmed("6"));
}

TEST(FloorEvidence, KeepsEvidenceThroughBriefOcclusionButNotThroughLongSensorFault) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(), kAbsent);
  StopAtLevel(ride, 6);
  ride.ObservePanel(false, "6");
  ride.CloseDoor(1);
  ride.OpenDoor(0.1);
  EXPECT_TRUE(ride.estimator.IsConfirmed("6"));
  ride.SetSensorFault(SensorFault::kLaserStale);
  ride.Wait(10);
  ride.SetSensorFault(SensorFault::kNone);
  ride.Wait(1);
  EXPECT_FALSE(ride.estimator.IsConfirmed("6"));
  EXPECT_EQ(ride.estimator.CountAgreeingSources("6"), 0);
}

TEST(FloorEvidence, IdentifiesAnotherLevelAndLobbyCheckRevokesConfirmation) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(), kAbsent);
  StopAtLevel(ride, 3);
  ride.ObservePanel(true, "3");
  EXPECT_EQ(ride.estimator.FindIdentifiedLevel(), std::nullopt);
  ride.ObserveLobby("3");
  EXPECT_EQ(ride.estimator.FindIdentifiedLevel(), "3");
  ride.CloseDoor();
  StopAtLevel(ride, 5);
  ride.ObservePanel(false, "6");
  EXPECT_TRUE(ride.estimator.IsConfirmed("6"));
  ride.ObserveLobby("5");
  EXPECT_FALSE(ride.estimator.IsConfirmed("6"));
  EXPECT_THAT(ride.estimator.ToString(), HasSubstr("the display shows 6, the lobby is level 5's"));
}

TEST(FloorEvidence, ConfirmsWithIncompleteListOfLevels) {
  SyntheticRide ride(FloorEstimator({{"6", "6"}}, "", {.has_unlisted_levels = true}), kSpacingM, /*seed=*/1);
  ride.OpenDoor(5);
  ride.estimator.RegisterCall("6");
  ride.ObservePanel(true, "1");
  ride.CloseDoor();
  StopAtLevel(ride, 4);
  ride.ObservePanel(true, "4");
  EXPECT_TRUE(ride.estimator.IsExcluded("6"));
  ride.CloseDoor();
  StopAtLevel(ride, 6);
  ride.ObservePanel(false, "");
  ride.ObserveLobby("6");
  EXPECT_TRUE(ride.estimator.IsConfirmed("6")) << ride.estimator.ToString();
}

TEST(FloorEvidence, PredictsStopWhileCarSlows) {
  SyntheticRide ride = BoardCar(MakeEvenLevels(), kWorking);
  EXPECT_EQ(ride.estimator.IsCarMoving(), false);
  ride.MoveTo(8 * kSpacingM, [&](double) { EXPECT_LT(ride.estimator.PredictStopProbability("6"), 0.1); });
  ride.OpenDoor(5);
  ride.CloseDoor();
  ride.MoveTo(6 * kSpacingM, [&](double remaining_m) {
    if (remaining_m > 0.5 && remaining_m < 6) {
      EXPECT_EQ(ride.estimator.IsCarMoving(), true) << remaining_m;
    }
    if (remaining_m < 1) {
      EXPECT_GT(ride.estimator.PredictStopProbability("6"), 0.8) << remaining_m;
    }
  });
  ride.Wait(1);
  EXPECT_EQ(ride.estimator.IsCarMoving(), false);
  ride.ObservePanel(false, "6");
  ride.OpenDoor(0.1);
  EXPECT_TRUE(ride.estimator.HasEvidence(Source::kDisplay)) << "the car was at rest for those frames";
  EXPECT_TRUE(ride.estimator.IsConfirmed("6"));
}

TEST(FloorEvidence, CallIsLostOnlyIfLampWasOn) {
  for (const bool is_lamp_lit : {false, true}) {
    SyntheticRide ride = BoardCar(MakeEvenLevels(), kAbsent, is_lamp_lit);
    EXPECT_EQ(ride.estimator.IsCarMoving(), std::nullopt);
    ride.ObservePanel(false, "", /*frame_count=*/5);
    EXPECT_EQ(ride.estimator.IsCallLost(), is_lamp_lit);
  }
}

}  // namespace
}  // namespace bellhop::agent::floor
