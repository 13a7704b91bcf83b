#include "server/scheduling/fair_share_thread_pool.h"

#include <algorithm>
#include <cmath>

namespace bellhop::scheduling {
namespace {

struct SchedulingPolicy {
  double priority_boost_s;  // Subtracted from the client's virtual time when the next client is selected.
  double cost_weight;       // The virtual time that is charged per second of run time.
};

// Indexed by JobKind. A robot at a panel needs several times the share of one that only tracks, and must act before the
// lift door closes.
constexpr std::array<SchedulingPolicy, 4> kPolicies = {{{0.1, 0.1}, {0.02, 1}, {0, 1}, {-0.05, 1}}};

bool HasJobs(const std::list<FairShareThreadPool::Job>& queue) { return !queue.empty(); }

}  // namespace

absl::Status CatchExceptions(const std::function<absl::Status()>& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

FairShareThreadPool::FairShareThreadPool(int thread_count, Clock clock) : clock_(std::move(clock)) {
  for (int i = 0; i < thread_count; ++i)
    threads_.emplace_back([this](const std::stop_token& stop_token) { RunWorkerLoop(stop_token); });
}

size_t FairShareThreadPool::GetQueueLength() const {
  const std::scoped_lock lock(mutex_);
  return queued_job_count_;
}

FairShareThreadPool::Job FairShareThreadPool::RemoveJob(ClientState& client, std::list<Job>& queue, QueueEnd end) {
  Job job = std::move(end == QueueEnd::kNewest ? queue.back() : queue.front());
  end == QueueEnd::kNewest ? queue.pop_back() : queue.pop_front();
  if (--client.queued_job_count == 0) --queued_client_count_;
  --queued_job_count_;
  client.queued_bytes -= job.size_bytes;
  queued_bytes_ -= job.size_bytes;
  return job;
}

// Removes the newest job of the lowest priority from the client with the largest backlog. In a tie, a client without
// panel jobs is chosen first, and then `submitter`.
FairShareThreadPool::Job FairShareThreadPool::EvictJob(const ClientState& submitter) {
  const auto get_eviction_rank = [&](const auto& entry) {
    const ClientState& client = entry.second;
    return std::tuple(queued_bytes_ > kMaxQueuedBytes ? client.queued_bytes : client.queued_job_count,
                      client.queues[static_cast<size_t>(JobKind::kPanel)].empty(), &client == &submitter);
  };
  ClientState& client = std::ranges::max_element(clients_, {}, get_eviction_rank)->second;
  return RemoveJob(client, *std::ranges::find_if(client.queues.rbegin(), client.queues.rend(), HasJobs),
                   QueueEnd::kNewest);
}

void FairShareThreadPool::SubmitJob(Job job) {
  std::vector<Job> rejected_jobs;
  {
    const std::scoped_lock lock(mutex_);
    ClientState& client = clients_[job.client_id];
    client.virtual_time_s = std::max(client.virtual_time_s, virtual_time_s_);
    if (client.queued_job_count++ == 0) {
      client.arrival_order = ++last_arrival_order_;
      ++queued_client_count_;
    }
    ++queued_job_count_;
    client.queued_bytes += job.size_bytes;
    queued_bytes_ += job.size_bytes;
    client.queues[static_cast<size_t>(job.kind)].push_back(std::move(job));
    while (queued_job_count_ - queued_client_count_ > kMaxQueuedJobs || queued_client_count_ > kMaxQueuedClients ||
           queued_bytes_ > kMaxQueuedBytes)
      rejected_jobs.push_back(EvictJob(client));
  }
  job_queued_.notify_one();
  for (const Job& rejected_job : rejected_jobs)
    rejected_job.run(absl::ResourceExhaustedError("the server's queue is full; retry later"));
}

absl::Status FairShareThreadPool::ParallelFor(const std::string& client_id, size_t count,
                                              const std::function<absl::Status(size_t)>& task) {
  // Shared with the jobs, because the last one may still be unlocking the mutex when this function returns.
  struct Progress {
    std::mutex mutex;
    std::condition_variable job_finished;
    size_t outstanding_count = 0;
    std::map<size_t, absl::Status> errors_by_index;
  };
  const size_t max_outstanding_count = std::min(threads_.size(), kMaxQueuedJobs / 8);
  const auto progress = std::make_shared<Progress>();
  std::unique_lock lock(progress->mutex);
  for (size_t i = 0; i < count; ++i) {
    progress->job_finished.wait(lock, [&] { return progress->outstanding_count < max_outstanding_count; });
    if (!progress->errors_by_index.empty()) break;
    ++progress->outstanding_count;
    lock.unlock();
    SubmitJob({client_id, JobKind::kBulk, 0, [progress, &task, i](const absl::Status& admission) {
                 const absl::Status status = admission.ok() ? CatchExceptions([&] { return task(i); }) : admission;
                 const std::scoped_lock job_lock(progress->mutex);
                 if (!status.ok()) progress->errors_by_index[i] = status;
                 --progress->outstanding_count;
                 progress->job_finished.notify_one();
               }});
    lock.lock();
  }
  progress->job_finished.wait(lock, [&] { return progress->outstanding_count == 0; });
  return progress->errors_by_index.empty() ? absl::OkStatus() : progress->errors_by_index.begin()->second;
}

FairShareThreadPool::ClientState& FairShareThreadPool::SelectNextClient() {
  // An idle client's state is kept only while it is ahead of the pool's virtual time and there is contention.
  constexpr size_t kMaxTrackedClients = 2 * kMaxQueuedClients;
  std::erase_if(clients_, [&](const auto& entry) {
    const ClientState& client = entry.second;
    return client.queued_job_count == 0 && client.running_job_count == 0 &&
           (client.virtual_time_s <= virtual_time_s_ || clients_.size() > kMaxTrackedClients || queued_job_count_ == 1);
  });
  const auto get_scheduling_rank = [](const auto& entry) -> std::pair<double, uint64_t> {
    const ClientState& client = entry.second;
    if (client.queued_job_count == 0) return {INFINITY, 0};
    const auto kind_index = std::ranges::find_if(client.queues, HasJobs) - client.queues.begin();
    return {client.virtual_time_s - kPolicies[kind_index].priority_boost_s, client.arrival_order};
  };
  return std::ranges::min_element(clients_, {}, get_scheduling_rank)->second;
}

void FairShareThreadPool::RunWorkerLoop(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  while (job_queued_.wait(lock, stop_token, [&] { return queued_job_count_ > 0; })) {
    ClientState& client = SelectNextClient();
    Job job = RemoveJob(client, *std::ranges::find_if(client.queues, HasJobs), QueueEnd::kOldest);
    if (job.kind >= JobKind::kLocalization) virtual_time_s_ = std::max(virtual_time_s_, client.virtual_time_s);
    ++client.running_job_count;
    lock.unlock();
    const auto start_time = clock_();
    std::exchange(job.run, nullptr)(absl::OkStatus());
    const std::chrono::duration<double> run_time = clock_() - start_time;
    lock.lock();
    client.virtual_time_s += run_time.count() * kPolicies[static_cast<size_t>(job.kind)].cost_weight;
    --client.running_job_count;
  }
}

}  // namespace bellhop::scheduling
