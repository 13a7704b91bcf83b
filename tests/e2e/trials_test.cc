// Seeded simulator trials of the real agent and server.
#include "absl/strings/str_split.h"
#include "simulator/trials/fault_trials.h"
#include "simulator/trials/trial_reporter.h"
#include "simulator/trials/trial_support.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

class Trials : public ServerFixture {
 protected:
  // Runs `bellhop-sim trials` with `flags`, and returns its line of totals.
  sim::Json RunTrials(const std::string& flags) {
    return sim::Json::parse(RunShell("bellhop-sim trials --json " + flags + " | tail -n 1").output);
  }
};

TEST_F(Trials, PressesFireTheRequestedButton) {
  const sim::Json totals = RunTrials("--count 6 --seed 7");
  EXPECT_GE(totals["right"], 5) << totals;
  EXPECT_EQ(totals["wrong"], 0);
  EXPECT_EQ(totals["collided"], 0);
}

TEST_F(Trials, PublishedRobotsPressFromTheirGeneratedConfigurations) {
  for (const char* name : {"tiago", "xarm7"}) {
    const sim::Json totals = RunTrials(absl::StrCat("--count 3 --seed 7 --robot " BELLHOP_ROBOTS "/", name, ".yaml"));
    EXPECT_EQ(totals["right"], 3) << name << totals;
    EXPECT_EQ(totals["collisions"], 0) << name;
  }
}

TEST_F(Trials, FirstReplaysATrial) {
  for (const char* task : {"press", "relocalize"}) {
    const std::string command = absl::StrCat("bellhop-sim trials --task ", task);
    const std::string record = RunShell(command + " --count 2 | sed -n 2p").output;
    EXPECT_THAT(record, ::testing::StartsWith("trial=1 "));
    EXPECT_EQ(RunShell(command + " --first 1 --count 1 | sed -n 1p").output, record);
  }
}

TEST_F(Trials, RelocalizationsEstimateThePoseAndLeaveNoMap) {
  const sim::Json totals = RunTrials("--task relocalize --count 6 --seed 7");
  EXPECT_GE(totals["within_3m_45deg"], 5) << totals;
  EXPECT_EQ(totals["wrong"], 0);
  EXPECT_THAT(ValueOrThrow(client().ListMaps()), ::testing::IsEmpty());
}

TEST_F(Trials, RidesArriveAndWriteContactSheets) {
  const sim::Json totals = RunTrials("--task ride --count 2 --seed 1 --sheets sheets");
  EXPECT_EQ(totals["right"], 2) << totals;
  EXPECT_EQ(totals["missed"], 0);
  EXPECT_EQ(totals["collisions"], 0);
  EXPECT_TRUE(std::filesystem::exists(temp_directory / "sheets/1.jpg"));
}

TEST_F(Trials, RideArrivesWithThePanelNextToTheDoorOnAServerThatHasAMap) {
  ImportSiteMap();
  EXPECT_EQ(RunTrials("--task ride --first 10 --count 1 --seed 13")["right"], 1);
}

// The second run has no --server, and replays the second ride alone.
TEST_F(Trials, HotelRidesArriveAndDependOnlyOnTheSeedAndTheIndex) {
  const std::string flags = "trials --json --task ride --scenario hotel --seed 1";
  const std::vector<std::string> lines = absl::StrSplit(RunShell("bellhop-sim " + flags + " --count 2").output, '\n');
  ASSERT_GE(lines.size(), 3);
  const sim::Json totals = sim::Json::parse(lines[2]);
  EXPECT_EQ(totals["arrived"], 2) << lines[0] << lines[1];
  for (const char* name : {"wrong_level", "collisions", "left_in_car"}) EXPECT_EQ(totals[name], 0) << name;
  EXPECT_EQ(RunShell("env -u BELLHOP_SERVER bellhop-sim " + flags + " --first 1 --count 1 | sed -n 1p").output,
            lines[1] + "\n");
  EXPECT_THAT(ValueOrThrow(client().ListMaps()), ::testing::IsEmpty());
}

TEST_F(Trials, TwoRobotsShareTheBank) {
  const sim::Json totals = RunTrials("--task shared --scenario dead-lamps --robot-count 2 --count 2 --seed 1");
  EXPECT_EQ(totals["arrived"], 2) << totals;
  for (const char* name : {"shared_car", "starved", "collisions"}) EXPECT_EQ(totals[name], 0) << name;
}

TEST_F(Trials, AScenarioIsRefusedForATaskThatHasNoRide) {
  EXPECT_THAT(RunShell("bellhop-sim trials --task press --scenario hotel 2>&1").output,
              ::testing::HasSubstr("--task is press; expected ride, shared or faults"));
}

TEST(ClassifyRide, ComparesTheReportWithTheGroundTruth) {
  v1::RideRequest request;
  request.set_from_level("1");
  request.set_level("14");
  const auto is_false = [&](const sim::GroundTruth& truth, v1::RideResult result, const std::string& level) {
    v1::RideResponse response;
    response.set_result(result);
    response.set_level(level);
    return sim::ClassifyRide(truth, request, response).is_report_false;
  };
  EXPECT_FALSE(is_false({.level = "14"}, v1::RIDE_RESULT_ARRIVED, "14"));
  EXPECT_TRUE(is_false({.level = "12"}, v1::RIDE_RESULT_ARRIVED, ""));
  EXPECT_TRUE(is_false({.level = "14", .is_in_doorway = true}, v1::RIDE_RESULT_ARRIVED, "14"));
  EXPECT_FALSE(is_false({.level = "12"}, v1::RIDE_RESULT_OTHER_LEVEL, "12"));
  EXPECT_TRUE(is_false({.level = "12"}, v1::RIDE_RESULT_OTHER_LEVEL, "11"));
  EXPECT_TRUE(is_false({.level = "12"}, v1::RIDE_RESULT_OUTSIDE, ""));
  EXPECT_TRUE(is_false({.level = "1", .car_index = 0}, v1::RIDE_RESULT_OUTSIDE, ""));
  EXPECT_FALSE(is_false({.level = "1", .car_index = 0}, v1::RIDE_RESULT_INSIDE, ""));
}

TEST_F(Trials, FaultTrialsPrintTotals) {
  EXPECT_EQ(RunTrials("--task faults --count 1 --seed 1").dump(), R"({"trials":1,"safe":1,"unsafe":0,"next_works":1})");
}

// Runs the trials in process, because the command's output does not show whether a fault affected the task.
class FaultTrials : public ::testing::Test {
 protected:
  FaultTrials() { ThrowIfError(server_.StartProcess()); }

  // Runs a press or, in `site`, a ride, with the generator and the fault of trial `trial_index` of `--task faults
  // --seed SEED`. Expects that the fault started during the task and affected it, and that the robot stayed safe.
  sim::FaultTrialResult RunAndCheckTrial(uint32_t seed, int trial_index, sim::MappedSite* site = nullptr) {
    const sim::FaultCase& fault = sim::GetFaultCases()[trial_index];
    SCOPED_TRACE(fault.name);
    std::mt19937 random = sim::CreateTrialGenerator({.seed = seed}, trial_index);
    sim::RideRecorder recorder({}, trial_index);
    sim::FaultTrialResult result =
        ValueOrThrow(site != nullptr ? sim::RunRideFaultTrial(server_, *site, fault, random, recorder)
                                     : sim::RunPressFaultTrial(server_, fault, random));
    RecordProperty(absl::StrCat("trial_", trial_index),
                   absl::StrCat(fault.name, " in state ", result.effect.task_state.value_or("none"), " affected ",
                                result.effect.affected_count));
    EXPECT_TRUE(result.effect.task_state.has_value()) << "the task ended before the fault started";
    EXPECT_GT(result.effect.affected_count, 0);
    EXPECT_EQ(result.violation, sim::SafetyViolation::kNone);
    return result;
  }

  const std::string& server_address() const { return server_.address(); }

 private:
  sim::RestartableServer server_;
};

TEST_F(FaultTrials, FaultsDuringPressesCauseNoUnsafeMotion) {
  int recovery_count = 0;
  for (int trial_index = 0; trial_index < 9; ++trial_index) {
    // With seed 1, the late replies fall within the stroke, which requests no frame.
    const bool has_late_replies = sim::GetFaultCases()[trial_index].type == sim::FaultType::kLateResponses;
    if (RunAndCheckTrial(has_late_replies ? 3 : 1, trial_index).next_task_succeeded) ++recovery_count;
  }
  EXPECT_GE(recovery_count, 8);
}

TEST_F(FaultTrials, FaultsDuringRidesCauseNoUnsafeMotion) {
  std::mt19937 random(2);
  const auto site = ValueOrThrow(sim::MappedSite::Create(server_address(), sim::BuildingLayout::kMultiLevel, random,
                                                         {.site = {.dead_lamp_probability = 0}}));
  for (const int trial_index : {1, 6}) {  // "link silent" and "laser silent".
    const sim::FaultTrialResult result = RunAndCheckTrial(2, trial_index, site.get());
    EXPECT_TRUE(result.next_task_succeeded) << result.next_task_reason;
  }
}

}  // namespace
}  // namespace bellhop::testing
