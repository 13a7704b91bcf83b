#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "bellhop/v1/agent.pb.h"
#include "common/status.h"

namespace bellhop::agent {

struct DecisionLogOptions {
  int64_t max_task_count = 256;
  uintmax_t max_decision_bytes = 200 << 20;  // Above this total, the decisions of the oldest tasks are deleted.
  int max_images_per_task = 64;
  int max_decisions_per_task = 2000;
  size_t max_pending_writes = 32;  // While more are queued, decisions with an image are stored without it.
};

// Stores the most recent tasks, with their transitions, images and reasons, in a directory that only its owner can
// read. A background thread writes the files, so a slow disk never blocks the control loop. Thread-safe.
class DecisionLog {
 public:
  // Loads the task records in `directory`, which is created if necessary; returns an error if that fails. If
  // `directory` is empty, task records are kept in memory and decisions are discarded.
  static absl::StatusOr<std::unique_ptr<DecisionLog>> Open(const std::filesystem::path& directory,
                                                           const DecisionLogOptions& options = {});

  // Stores `record` as the current task, and returns its new id.
  int64_t BeginTask(v1::TaskRecord record);
  // Appends `decision` to the current task. Its image is stored as RedactFrame returns it.
  void AddDecision(v1::Decision decision);
  // Stores the response of `record` as the result of the current task.
  void EndTask(const v1::TaskRecord& record);

  // Returns the stored tasks, oldest first.
  std::vector<v1::TaskRecord> ListTasks();
  // Waits for pending writes, and calls `visit` for each decision in order. Returns NotFound for an unknown `task_id`.
  absl::Status ForEachDecision(int64_t task_id, const std::function<void(const v1::Decision&)>& visit);

 private:
  DecisionLog(std::filesystem::path directory, const DecisionLogOptions& options)
      : directory_(std::move(directory)), options_(options) {}

  std::filesystem::path GetFilePath(int64_t task_id, const char* extension) const;
  void SaveRecord(const v1::TaskRecord& record);
  void EnqueueWrite(std::function<void()> write);
  void RunWriter(const std::stop_token& stop_token);
  void PruneFiles(int64_t latest_task_id) const;

  const std::filesystem::path directory_;
  const DecisionLogOptions options_;
  std::mutex mutex_;  // Guards tasks_, decision_count_, image_count_ and pending_writes_.
  std::map<int64_t, v1::TaskRecord> tasks_;
  int decision_count_ = 0;  // Of the current task.
  int image_count_ = 0;     // Of the current task.
  std::deque<std::function<void()>> pending_writes_;
  std::condition_variable_any queue_changed_;
  std::jthread writer_thread_;
};

}  // namespace bellhop::agent
