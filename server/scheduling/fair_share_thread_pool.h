// The thread pool that runs all CPU-intensive work in a server.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "common/status.h"

namespace bellhop::scheduling {

// One client's jobs run in this order. A panel job may also precede other clients' jobs by 100 ms of virtual time, and
// is charged a tenth of its duration. kRelocalization, the frame of a lost robot, may precede them by 20 ms.
enum class JobKind { kPanel, kRelocalization, kLocalization, kBulk };

// A fixed-size pool with fair queuing: the client with the lowest virtual time, which is its weighted use of the pool,
// runs next, so no client can starve another. When the queue is full, the client with the largest backlog has a job
// rejected. The destructor runs all queued jobs. Thread-safe.
class FairShareThreadPool {
 public:
  struct Job {
    std::string client_id;
    JobKind kind;
    size_t size_bytes;  // The memory that the job holds while it is queued.
    // Called exactly once: with OK on a pool thread, or with RESOURCE_EXHAUSTED on any thread if the job is rejected.
    std::function<void(const absl::Status& admission)> run;
  };
  using Clock = std::function<std::chrono::steady_clock::time_point()>;

  static constexpr size_t kMaxQueuedJobs = 256;      // Not counting the first of each client.
  static constexpr size_t kMaxQueuedClients = 4096;  // A whole fleet may reconnect at once.
  static constexpr size_t kMaxQueuedBytes = 512 << 20;

  // Starts `thread_count` threads. `clock` measures job durations.
  explicit FairShareThreadPool(int thread_count, Clock clock = std::chrono::steady_clock::now);

  // Queues `job` without blocking. It or another job may be rejected during the call.
  void SubmitJob(Job job);

  // Runs `task` for each index in [0, count) as bulk jobs of `client_id`, and waits. At most one job per thread is
  // outstanding, and none is submitted after a failure. Returns the error of the lowest index that failed.
  absl::Status ParallelFor(const std::string& client_id, size_t count, const std::function<absl::Status(size_t)>& task);

  size_t GetQueueLength() const;
  int thread_count() const { return static_cast<int>(threads_.size()); }

 private:
  struct ClientState {
    std::array<std::list<Job>, 4> queues;  // Indexed by JobKind.
    size_t queued_job_count = 0;
    size_t queued_bytes = 0;
    int running_job_count = 0;
    double virtual_time_s = 0;
    uint64_t arrival_order = 0;  // Breaks ties in virtual time: first in, first out.
  };
  enum class QueueEnd { kOldest, kNewest };

  // These three require mutex_ to be held.
  Job RemoveJob(ClientState& client, std::list<Job>& queue, QueueEnd end);
  Job EvictJob(const ClientState& submitter);
  ClientState& SelectNextClient();

  void RunWorkerLoop(const std::stop_token& stop_token);

  const Clock clock_;
  mutable std::mutex mutex_;  // Guards the next six members.
  std::map<std::string, ClientState> clients_;
  size_t queued_job_count_ = 0;
  size_t queued_client_count_ = 0;
  size_t queued_bytes_ = 0;
  uint64_t last_arrival_order_ = 0;
  // The virtual time of the most recently scheduled client. An idle client restarts here, so it accumulates no credit.
  double virtual_time_s_ = 0;
  std::condition_variable_any job_queued_;
  std::vector<std::jthread> threads_;
};

// Runs `body`, and converts a std::exception to INTERNAL, so that a library that throws on one malformed input does not
// terminate the server.
absl::Status CatchExceptions(const std::function<absl::Status()>& body);

}  // namespace bellhop::scheduling
