#include "server/upkeep/upkeep_manager.h"

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "db/place_count_store.h"
#include "server/mapping/offered_views.h"

namespace bellhop::upkeep {
namespace {

void ListOfferedViews(const maps::MapSnapshot& draft, v1::UpkeepReport& report) {
  std::map<std::pair<std::string, std::string>, std::vector<db::Id>> view_ids;  // By level and place.
  for (const auto& view : draft.index.views()) {
    if (mapping::IsOfferedView(view->fields))
      view_ids[{view->fields.level(), view->fields.place()}].push_back(view->fields.id());
  }
  for (v1::PlaceUpkeep& place : *report.mutable_places()) {
    const std::vector<db::Id>& ids = view_ids[{place.level(), place.place()}];
    place.mutable_offered_view_ids()->Assign(ids.begin(), ids.end());
  }
}

// A ride changes the level without moving the wheels, and the papers' methods fail for reasons of their own.
bool IsCountable(const v1::StreamFramesRequest& frame) {
  const std::string& method = frame.localize().method();
  return frame.has_localize() && !frame.has_parse_panel() && frame.task() != "ride" &&
         (method.empty() || method == "cascade");
}

}  // namespace

UpkeepManager::UpkeepManager(maps::MapRepository& repository, const privacy::PeopleMasker& masker,
                             scheduling::FairShareThreadPool& thread_pool, const UpkeepOptions& options)
    : repository_(repository),
      masker_(masker),
      thread_pool_(thread_pool),
      options_(options),
      holding_permits_(options.max_holding_stream_count),
      thread_(std::bind_front(&UpkeepManager::RunBackgroundLoop, this)) {}

void UpkeepManager::RecordFrame(StreamMonitor& monitor, const v1::StreamFramesRequest& frame,
                                const v1::StreamFramesResponse& response) {
  if (!IsCountable(frame)) return monitor.Reset();
  const absl::StatusOr<maps::MapSnapshotPtr> map = repository_.registry().FindMap(frame.localize().map());
  if (!map.ok()) return monitor.Reset();
  StreamMonitor::Result result = monitor.AddFrame(**map, frame, response.localize(), holding_permits_);
  if (!result.outcome && result.offered_views.empty()) return;

  const std::scoped_lock lock(mutex_);
  Backlog& backlog = backlogs_[(*map)->id];
  if (result.outcome && backlog.outcomes.size() < options_.max_unflushed_outcome_count)
    backlog.outcomes.emplace_back(*result.outcome).unix_time_s = absl::ToUnixSeconds(absl::Now());
  for (v1::View& view : result.offered_views) {
    if (backlog.views.size() >= options_.max_pending_frame_count || backlog.view_bytes >= options_.max_pending_bytes)
      break;
    backlog.view_bytes += view.image().data().size();
    backlog.views.push_back(std::move(view));
    views_offered_.notify_one();
  }
}

std::vector<PlaceOutcome> UpkeepManager::CopyUnflushedOutcomes(db::Id map_id) {
  const std::scoped_lock lock(mutex_);
  return backlogs_[map_id].outcomes;
}

absl::StatusOr<v1::StoredPlaceCounts> UpkeepManager::GetCounts(db::Id map_id) {
  const std::scoped_lock flush_lock(flush_mutex_);
  ASSIGN_OR_RETURN(v1::StoredPlaceCounts counts, db::ReadPlaceCounts(repository_.database(), map_id));
  AddOutcomes(CopyUnflushedOutcomes(map_id), counts);
  return counts;
}

absl::StatusOr<v1::UpkeepReport> UpkeepManager::GetReport(const v1::GetUpkeepReportRequest& request) {
  const maps::MapRegistry& registry = repository_.registry();
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, registry.FindMap(request.map()));
  ASSIGN_OR_RETURN(const v1::StoredPlaceCounts counts, GetCounts(map->id));
  v1::UpkeepReport report;
  absl::Status fault = CheckDraftAcceptsOffers(registry, *map, options_.staging);
  {
    // Read before the draft, so that a frame is pending or staged, and never neither.
    const std::scoped_lock lock(mutex_);
    const Backlog& backlog = backlogs_[map->id];
    report.set_pending_frame_count(backlog.views.size() + backlog.staging_count);
    fault.Update(backlog.staging_status);
  }
  if (map->settings.collect_frames()) report.set_collection_fault(fault.message());
  for (const db::PlaceRow& place : map->places) *report.add_places() = SummarizePlace(counts, place);
  if (const maps::MapSnapshotPtr draft = registry.FindDraft(map->id)) ListOfferedViews(*draft, report);
  std::stable_sort(report.mutable_places()->pointer_begin(), report.mutable_places()->pointer_end(),
                   [](const auto* first, const auto* second) { return first->condition() > second->condition(); });
  return report;
}

std::vector<db::Id> UpkeepManager::PruneBacklogs() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(backlogs_,
                [&](const auto& entry) { return repository_.registry().FindMapById(entry.first) == nullptr; });
  std::vector<db::Id> map_ids;
  map_ids.reserve(backlogs_.size());
  for (const auto& [map_id, backlog] : backlogs_) map_ids.push_back(map_id);
  return map_ids;
}

absl::Status UpkeepManager::FlushCounts(db::Id map_id) {
  const std::scoped_lock flush_lock(flush_mutex_);
  const std::vector<PlaceOutcome> outcomes = CopyUnflushedOutcomes(map_id);
  if (outcomes.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(db::UpdatePlaceCounts(repository_.database(), map_id,
                                        [&](v1::StoredPlaceCounts& counts) { AddOutcomes(outcomes, counts); }));
  const std::scoped_lock lock(mutex_);
  std::vector<PlaceOutcome>& unflushed = backlogs_[map_id].outcomes;
  unflushed.erase(unflushed.begin(), unflushed.begin() + std::ssize(outcomes));
  return absl::OkStatus();
}

void UpkeepManager::StageViews(db::Id map_id, const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  Backlog& backlog = backlogs_[map_id];  // Only this thread erases backlogs.
  std::vector<v1::View> views = std::exchange(backlog.views, {});
  if (views.empty()) return;
  backlog.view_bytes = 0;
  backlog.staging_count = views.size();
  lock.unlock();
  const auto parallel_for = [&](size_t count, const mapping::IndexedTask& task) {
    return thread_pool_.ParallelFor(
        "upkeep", count, [&](size_t i) { return stop_token.stop_requested() ? absl::CancelledError() : task(i); });
  };
  const absl::Status status = scheduling::CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const v1::StoredPlaceCounts counts, GetCounts(map_id));
    return StageOfferedViews(repository_, masker_, map_id, counts, std::move(views), options_.staging, parallel_for);
  });
  lock.lock();
  backlog.staging_count = 0;
  const bool is_new_fault = std::exchange(backlog.staging_status, status) != status && !status.ok();
  LOG_IF(WARNING, is_new_fault) << "robots' frames cannot be staged: " << status.message();
}

void UpkeepManager::RunBackgroundLoop(const std::stop_token& stop_token) {
  auto flush_time = std::chrono::steady_clock::now() + options_.flush_interval;
  for (bool is_stopping = false; !is_stopping;) {
    {
      std::unique_lock lock(mutex_);
      views_offered_.wait_until(lock, stop_token, flush_time, [&] {
        return std::ranges::any_of(backlogs_, [](const auto& entry) { return !entry.second.views.empty(); });
      });
    }
    is_stopping = stop_token.stop_requested();
    const bool is_flush_due = is_stopping || std::chrono::steady_clock::now() >= flush_time;
    if (is_flush_due) flush_time = std::chrono::steady_clock::now() + options_.flush_interval;
    for (const db::Id map_id : PruneBacklogs()) {
      if (!is_stopping) StageViews(map_id, stop_token);
      const absl::Status status = is_flush_due ? FlushCounts(map_id) : absl::OkStatus();
      LOG_IF(WARNING, !status.ok()) << "the counts by place cannot be stored: " << status.message();
    }
  }
}

}  // namespace bellhop::upkeep
