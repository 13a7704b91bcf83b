#include "robot_agent/diagnostics/decision_log.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <google/protobuf/util/time_util.h>

#include <fstream>

#include "absl/log/log.h"
#include "common/files.h"
#include "robot_agent/diagnostics/frame_redaction.h"

namespace bellhop::agent {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecordExtension = ".task";      // One serialized TaskRecord.
constexpr const char* kDecisionsExtension = ".steps";  // Length-delimited Decisions.

// Drops an image that cannot be redacted.
void RedactDecision(v1::Decision& decision) {
  if (!decision.has_image()) return;
  absl::StatusOr<v1::Image> image = RedactFrame(decision.image(), decision.answer().parse_panel());
  decision.clear_image();
  if (image.ok()) *decision.mutable_image() = *std::move(image);
}

}  // namespace

absl::StatusOr<std::unique_ptr<DecisionLog>> DecisionLog::Open(const fs::path& directory,
                                                               const DecisionLogOptions& options) {
  std::unique_ptr<DecisionLog> log(new DecisionLog(directory, options));
  if (directory.empty()) return log;
  RETURN_IF_ERROR(CreatePrivateDirectory(directory));
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    v1::TaskRecord record;
    if (entry.path().extension() == kRecordExtension && record.ParseFromString(ReadFile(entry).value_or("")) &&
        record.id() > 0)
      log->tasks_[record.id()] = record;
  }
  log->writer_thread_ = std::jthread(std::bind_front(&DecisionLog::RunWriter, log.get()));
  return log;
}

fs::path DecisionLog::GetFilePath(int64_t task_id, const char* extension) const {
  return directory_ / absl::StrCat(task_id, extension);
}

int64_t DecisionLog::BeginTask(v1::TaskRecord record) {
  const std::scoped_lock lock(mutex_);
  const int64_t id = tasks_.empty() ? 1 : tasks_.rbegin()->first + 1;
  record.set_id(id);
  record.clear_response();
  *record.mutable_start_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  SaveRecord(tasks_[id] = std::move(record));
  tasks_.erase(tasks_.begin(), tasks_.upper_bound(id - options_.max_task_count));
  decision_count_ = image_count_ = 0;
  EnqueueWrite([this, id] { PruneFiles(id); });
  return id;
}

void DecisionLog::AddDecision(v1::Decision decision) {
  const std::scoped_lock lock(mutex_);
  if (++decision_count_ > options_.max_decisions_per_task) return;
  if (decision.has_image() &&
      (pending_writes_.size() > options_.max_pending_writes || ++image_count_ > options_.max_images_per_task))
    decision.clear_image();
  EnqueueWrite(
      [file = GetFilePath(tasks_.rbegin()->first, kDecisionsExtension), decision = std::move(decision)]() mutable {
        RedactDecision(decision);
        std::ofstream stream(file, std::ios::binary | std::ios::app);
        RestrictToOwner(file);
        std::ignore = google::protobuf::util::SerializeDelimitedToOstream(decision, &stream);
      });
}

void DecisionLog::EndTask(const v1::TaskRecord& record) {
  const std::scoped_lock lock(mutex_);
  v1::TaskRecord& stored = tasks_.rbegin()->second;
  stored.MergeFrom(record);
  if (stored.has_press_response()) stored.mutable_press_response()->set_task_id(stored.id());
  if (stored.has_ride_response()) stored.mutable_ride_response()->set_task_id(stored.id());
  SaveRecord(stored);
}

void DecisionLog::SaveRecord(const v1::TaskRecord& record) {
  // A write error, such as a full disk, must not fail the task.
  EnqueueWrite([file = GetFilePath(record.id(), kRecordExtension), serialized = record.SerializeAsString()] {
    if (const absl::Status status = WritePrivateFile(file, serialized); !status.ok())
      LOG(WARNING) << "cannot write the decision log: " << status.message();
  });
}

void DecisionLog::EnqueueWrite(std::function<void()> write) {
  if (directory_.empty()) return;
  pending_writes_.push_back(std::move(write));
  queue_changed_.notify_all();
}

void DecisionLog::RunWriter(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  while (queue_changed_.wait(lock, stop_token, [&] { return !pending_writes_.empty(); })) {
    const std::function<void()>& write = pending_writes_.front();
    lock.unlock();
    write();
    lock.lock();
    pending_writes_.pop_front();
    queue_changed_.notify_all();
  }
}

void DecisionLog::PruneFiles(int64_t latest_task_id) const {
  std::error_code error;
  uintmax_t total_bytes = 0;
  for (int64_t id = latest_task_id - 1; id >= latest_task_id - options_.max_task_count; --id) {
    const uintmax_t size = fs::file_size(GetFilePath(id, kDecisionsExtension), error);
    total_bytes += error ? 0 : size;
    if (total_bytes > options_.max_decision_bytes || id == latest_task_id - options_.max_task_count)
      fs::remove(GetFilePath(id, kDecisionsExtension), error);
  }
  fs::remove(GetFilePath(latest_task_id - options_.max_task_count, kRecordExtension), error);
}

std::vector<v1::TaskRecord> DecisionLog::ListTasks() {
  const std::scoped_lock lock(mutex_);
  std::vector<v1::TaskRecord> tasks;
  tasks.reserve(tasks_.size());
  for (const auto& [id, record] : tasks_) tasks.push_back(record);
  return tasks;
}

absl::Status DecisionLog::ForEachDecision(int64_t task_id, const std::function<void(const v1::Decision&)>& visit) {
  if (std::unique_lock lock(mutex_); tasks_.contains(task_id)) {
    queue_changed_.wait(lock, [&] { return pending_writes_.empty(); });
  } else {
    return NotFound("task_id: the log has no task ", task_id);
  }
  if (directory_.empty()) return absl::OkStatus();
  std::ifstream file(GetFilePath(task_id, kDecisionsExtension), std::ios::binary);
  google::protobuf::io::IstreamInputStream stream(&file);
  for (v1::Decision decision; google::protobuf::util::ParseDelimitedFromZeroCopyStream(&decision, &stream, nullptr);
       decision.Clear())
    visit(decision);
  return absl::OkStatus();
}

}  // namespace bellhop::agent
