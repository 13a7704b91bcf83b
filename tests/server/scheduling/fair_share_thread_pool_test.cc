#include "server/scheduling/fair_share_thread_pool.h"

#include <future>
#include <span>

#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

using scheduling::FairShareThreadPool;
using scheduling::JobKind;

// A pool with one thread, which is blocked until RunQueuedJobs. A fake clock makes each later job take 30 ms.
class FairShareSchedulingTest : public ::testing::Test {
 protected:
  FairShareSchedulingTest() {
    std::promise<void> started;
    thread_pool_->SubmitJob({"first", JobKind::kLocalization, 0, [&](const absl::Status&) {
                               started.set_value();
                               unblock_worker_.get_future().wait();
                             }});
    started.get_future().wait();
  }

  void SubmitJob(const std::string& client_id, JobKind kind = JobKind::kLocalization, size_t size_bytes = 0) {
    thread_pool_->SubmitJob({client_id, kind, size_bytes, [=, this](const absl::Status& admission) {
                               (admission.ok() ? completed_client_ids : rejected_client_ids).push_back(client_id);
                             }});
  }

  void RunQueuedJobs() {
    unblock_worker_.set_value();
    thread_pool_.reset();
  }

 public:
  std::vector<std::string> completed_client_ids;
  std::vector<std::string> rejected_client_ids;

 private:
  std::promise<void> unblock_worker_;
  std::optional<FairShareThreadPool> thread_pool_{
      std::in_place, 1, [this] {
        return std::chrono::steady_clock::time_point(std::chrono::milliseconds(30 * completed_client_ids.size()));
      }};
};

TEST_F(FairShareSchedulingTest, RunsPanelJobsFirstAndBulkJobsLast) {
  SubmitJob("import", JobKind::kBulk);
  SubmitJob("place");
  SubmitJob("lost", JobKind::kRelocalization);
  SubmitJob("panel", JobKind::kPanel);
  RunQueuedJobs();
  EXPECT_THAT(completed_client_ids, ::testing::ElementsAre("panel", "lost", "place", "import"));
}

TEST_F(FairShareSchedulingTest, GivesPanelJobsTenTimesTheShareOfLocalizationJobs) {
  for (int i = 0; i < 100; ++i) {
    SubmitJob("place");
    SubmitJob("panel", JobKind::kPanel);
  }
  RunQueuedJobs();
  EXPECT_THAT(std::span(completed_client_ids).first(33), ::testing::Each("panel"));
  EXPECT_EQ(std::count(completed_client_ids.begin() + 33, completed_client_ids.begin() + 99, "place"), 6);
}

TEST_F(FairShareSchedulingTest, RejectsOnlyJobsOfClientWithLargestBacklog) {
  for (int i = 0; i < 1000; ++i) SubmitJob("greedy");
  for (int i = 0; i < 20; ++i) SubmitJob(std::to_string(i));
  RunQueuedJobs();
  EXPECT_THAT(rejected_client_ids, ::testing::AllOf(::testing::SizeIs(999 - FairShareThreadPool::kMaxQueuedJobs),
                                                    ::testing::Each("greedy")));
  EXPECT_EQ(std::count(completed_client_ids.begin(), completed_client_ids.begin() + 21, "greedy"), 1);
}

TEST_F(FairShareSchedulingTest, QueuesOneJobOfEachRobotInLargeFleet) {
  for (int i = 0; i < 1000; ++i) SubmitJob(std::to_string(i));
  RunQueuedJobs();
  EXPECT_THAT(completed_client_ids, ::testing::SizeIs(1000));
}

TEST_F(FairShareSchedulingTest, LimitsQueuedBytes) {
  for (int i = 0; i < 10; ++i) SubmitJob("heavy", JobKind::kLocalization, FairShareThreadPool::kMaxQueuedBytes / 4 - 1);
  SubmitJob("light", JobKind::kLocalization, 1000);
  RunQueuedJobs();
  EXPECT_THAT(completed_client_ids, ::testing::UnorderedElementsAre("heavy", "heavy", "heavy", "light"));
}

TEST(ParallelForTest, RunsEachIndexOnceAndReturnsLowestIndexError) {
  FairShareThreadPool thread_pool(3);
  std::vector<int> run_counts(1000);
  EXPECT_TRUE(thread_pool
                  .ParallelFor("a", run_counts.size(),
                               [&](size_t i) {
                                 ++run_counts[i];
                                 return absl::OkStatus();
                               })
                  .ok());
  EXPECT_EQ(std::ranges::count(run_counts, 1), 1000);
  EXPECT_EQ(
      thread_pool.ParallelFor("a", 1000, [](size_t i) { return i < 40 ? absl::OkStatus() : Invalid(i); }).message(),
      "40");
}

}  // namespace
}  // namespace bellhop::testing
