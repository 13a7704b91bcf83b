// Counts the frames of all streams by place, and stages those that they offer.
#pragma once

#include <condition_variable>
#include <thread>

#include "server/scheduling/fair_share_thread_pool.h"
#include "server/upkeep/frame_staging.h"
#include "server/upkeep/stream_monitor.h"

namespace bellhop::upkeep {

struct UpkeepOptions {
  std::chrono::seconds flush_interval{60};  // Of the counts. A crash loses at most this much.
  int max_holding_stream_count = 16;
  // These are for each map.
  size_t max_unflushed_outcome_count = 1'000'000;
  size_t max_pending_frame_count = 256;
  size_t max_pending_bytes = 64 << 20;
  StagingLimits staging;
};

// A background thread does all that writes to the store, so RecordFrame never waits for it. The destructor stores the
// counts. Thread-safe.
class UpkeepManager {
 public:
  // The references must outlive the manager. Frames are masked and extracted as bulk jobs of `thread_pool`.
  UpkeepManager(maps::MapRepository& repository, const privacy::PeopleMasker& masker,
                scheduling::FairShareThreadPool& thread_pool, const UpkeepOptions& options = {});

  // Takes a `frame` of the stream of `monitor`, and its successful `response`. `monitor` must not outlive the manager.
  void RecordFrame(StreamMonitor& monitor, const v1::StreamFramesRequest& frame,
                   const v1::StreamFramesResponse& response);

  // Implements MapService.GetUpkeepReport.
  absl::StatusOr<v1::UpkeepReport> GetReport(const v1::GetUpkeepReportRequest& request);

 private:
  // What has not reached the store yet, for one map.
  struct Backlog {
    std::vector<PlaceOutcome> outcomes;
    std::vector<v1::View> views;
    size_t view_bytes = 0;
    size_t staging_count = 0;  // The views that the background thread has taken.
    absl::Status staging_status;
  };

  std::vector<PlaceOutcome> CopyUnflushedOutcomes(db::Id map_id);
  // Returns the stored counts of `map_id`, plus its backlog's.
  absl::StatusOr<v1::StoredPlaceCounts> GetCounts(db::Id map_id);
  // Drops the backlogs of deleted maps, and returns the ids of the others.
  std::vector<db::Id> PruneBacklogs();
  absl::Status FlushCounts(db::Id map_id);
  void StageViews(db::Id map_id, const std::stop_token& stop_token);
  void RunBackgroundLoop(const std::stop_token& stop_token);

  maps::MapRepository& repository_;
  const privacy::PeopleMasker& masker_;
  scheduling::FairShareThreadPool& thread_pool_;
  const UpkeepOptions options_;
  std::counting_semaphore<> holding_permits_;

  std::mutex flush_mutex_;  // Held while outcomes move to the store, so that GetCounts sees each once.
  std::mutex mutex_;        // Guards backlogs_. Acquired after flush_mutex_.
  std::map<db::Id, Backlog> backlogs_;
  std::condition_variable_any views_offered_;
  std::jthread thread_;
};

}  // namespace bellhop::upkeep
