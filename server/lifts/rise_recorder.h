// Stores the rises that robots report, from which common/lifts/level_heights.h estimates the levels' heights.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "server/maps/map_editor.h"

namespace bellhop::lifts {

// Adds the valid ones of `report.rises` to their bank, without making a version, and logs the others. A rise that only
// confirms well-known heights is skipped, so the writes cease once a building is learned.
absl::Status RecordRises(maps::MapEditor& editor, const v1::UpdateLeaseRequest& report);

// Runs RecordRises on a thread of its own, so that a long write to a map does not delay a lease. Thread-safe.
class RiseRecorder {
 public:
  // `editor` must outlive the recorder.
  explicit RiseRecorder(maps::MapEditor& editor)
      : editor_(editor), thread_(std::bind_front(&RiseRecorder::RunWorker, this)) {}

  // Waits briefly for the write, so that the robot's next lease normally has the new heights. Drops `report` if too
  // many are pending. Failures are only logged.
  void SubmitReport(const v1::UpdateLeaseRequest& report);

 private:
  void RunWorker(const std::stop_token& stop_token);

  maps::MapEditor& editor_;
  std::mutex mutex_;
  std::deque<std::packaged_task<void()>> pending_writes_;  // Guarded by mutex_.
  std::condition_variable_any write_queued_;
  std::jthread thread_;
};

}  // namespace bellhop::lifts
