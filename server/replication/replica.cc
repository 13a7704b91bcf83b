#include "server/replication/replica.h"

#include <malloc.h>

#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/rpc/background_call.h"

namespace bellhop::replication {
namespace {

constexpr const char* kSyncTimeSetting = "replica_sync_time";

bool AreHeadsEqual(const v1::MapHead& a, const v1::MapHead& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

}  // namespace

Replica::Replica(std::shared_ptr<maps::MapRepository> repository, db::ReplicaStore store, ReplicaOptions options)
    : options_(std::move(options)),
      repository_(std::move(repository)),
      store_(store),
      feed_(options_.primary_address, options_.credentials),
      maps_(*repository_, store) {
  status_.set_primary(options_.primary_address);
}

absl::StatusOr<std::unique_ptr<Replica>> Replica::Open(const std::string& path, localization::Embedder embedder,
                                                       ReplicaOptions options) {
  if (db::IsPostgresUrl(path)) return Invalid("--db: is a PostgreSQL URL; a replica needs an SQLite file of its own");
  ASSIGN_OR_RETURN(auto database, db::Database::Open(path));
  ASSIGN_OR_RETURN(const db::ReplicaStore store,
                   PrefixError(path, db::ReplicaStore::Open(*database, options.primary_address)));
  auto repository =
      std::make_shared<maps::MapRepository>(std::move(database), std::move(embedder), options.max_cached_view_count);
  std::unique_ptr<Replica> replica(new Replica(std::move(repository), store, std::move(options)));
  if (const absl::Status status = replica->LoadStoredState(); !status.ok())
    LOG(WARNING) << path << ": " << status.message() << ". The replica serves no map until it has downloaded it again";
  replica->sync_thread_ = std::jthread(std::bind_front(&Replica::RunSyncLoop, replica.get()));
  return replica;
}

absl::Status Replica::LoadStoredState() {
  RETURN_IF_ERROR(maps_.LoadMaps());
  for (const v1::MapHead& head : maps_.ListHeads()) *status_.add_maps() = head;
  status_.set_compact(maps_.is_compact());
  return repository_->registry().ReadFromStore([&](const db::MapReader& reader) {
    if (int64_t seconds = 0; absl::SimpleAtoi(reader.ReadSetting(kSyncTimeSetting), &seconds))
      sync_time_ = absl::FromUnixSeconds(seconds);
    return absl::OkStatus();
  });
}

void Replica::RunSyncLoop(const std::stop_token& stop_token) {
  do {
    const absl::Status status = SyncWithPrimary(stop_token);
    if (!stop_token.stop_requested()) ReportAttempt(status);
  } while (SleepUnlessStopped(stop_token, options_.poll_interval));
}

absl::Status Replica::SyncWithPrimary(const std::stop_token& stop_token) {
  v1::ListMapHeadsRequest request;
  request.mutable_maps()->Assign(options_.map_names.begin(), options_.map_names.end());
  const absl::Time poll_time = absl::Now();
  ASSIGN_OR_RETURN(const v1::ListMapHeadsResponse primary, feed_.ListMapHeads(request, stop_token));
  if (const std::string& version = repository_->extractor().descriptor_version();
      primary.descriptor_version() != version) {
    return FailedPrecondition("the primary's descriptors have version ", primary.descriptor_version(), "; expected ",
                              version, ". Run the replica with the same release and weights");
  }
  const bool has_changed =
      !maps_.is_store_loaded() || !std::ranges::equal(primary.heads(), maps_.ListHeads(), AreHeadsEqual);
  if (has_changed) RETURN_IF_ERROR(DownloadAndSwitch(primary, stop_token));
  updates_.clear();
  RETURN_IF_ERROR(RecordSyncTime(poll_time, has_changed));
  RETURN_IF_ERROR(maps_.EraseUnusedViews());
  if (has_changed) malloc_trim(0);  // Training and indexing free tens of megabytes, which a robot can use.
  for (const std::string& name : options_.map_names) {
    if (!repository_->registry().FindMap(name).ok())
      return NotFound(options_.primary_address, " has no map '", name, "'");
  }
  return absl::OkStatus();
}

absl::Status Replica::DownloadAndSwitch(const v1::ListMapHeadsResponse& primary, const std::stop_token& stop_token) {
  int64_t view_count = 0;
  for (const v1::MapHead& head : primary.heads()) view_count += head.view_count();
  RETURN_IF_ERROR(maps_.PrepareDownload(/*compact=*/view_count > options_.max_exact_view_count));
  std::erase_if(updates_, [&](const auto& entry) {
    return std::ranges::count(primary.heads(), entry.first, &v1::MapHead::id) == 0;
  });
  for (const v1::MapHead& head : primary.heads()) {
    RETURN_IF_ERROR(FetchBuckets(head.id(), updates_[head.id()], stop_token));
    RETURN_IF_ERROR(FetchViewData(updates_[head.id()], stop_token));
  }
  RETURN_IF_ERROR(maps_.SwitchMaps(updates_));
  std::vector<std::string> descriptions;
  for (const v1::MapHead& head : maps_.ListHeads())
    descriptions.push_back(
        absl::StrCat("'", head.name(), "' version ", head.version_id(), " (", head.view_count(), " views)"));
  LOG(INFO) << "the replica now holds " << (descriptions.empty() ? "no map" : absl::StrJoin(descriptions, ", "));
  return absl::OkStatus();
}

// `update` may hold the buckets of an earlier attempt.
absl::Status Replica::FetchBuckets(db::Id map_id, MapUpdate& update, const std::stop_token& stop_token) {
  const std::vector<uint64_t> local_hashes = maps_.ListBucketHashes(map_id);
  for (bool is_truncated = true; is_truncated;) {
    v1::DiffBucketsRequest request;
    request.set_map_id(map_id);
    request.mutable_known_hashes()->Assign(local_hashes.begin(), local_hashes.end());
    for (const auto& [hash, bucket] : update.buckets) request.add_known_hashes(hash);
    ASSIGN_OR_RETURN(v1::DiffBucketsResponse response, feed_.DiffBuckets(request, stop_token));
    update.head = response.head();
    update.obsolete_hashes = {response.obsolete_hashes().begin(), response.obsolete_hashes().end()};
    for (const uint64_t hash : update.obsolete_hashes) update.buckets.erase(hash);
    for (v1::RecordBucket& bucket : *response.mutable_buckets()) update.buckets[bucket.hash()].Swap(&bucket);
    is_truncated = response.truncated();
  }
  return absl::OkStatus();
}

absl::Status Replica::FetchViewData(const MapUpdate& update, const std::stop_token& stop_token) {
  constexpr size_t kViewsPerRequest = 16;  // At most this many are downloaded again after an interruption.
  ASSIGN_OR_RETURN(const auto items, maps_.ListMissingViewData(update));
  for (std::span remaining(items); !remaining.empty();) {
    {
      const std::scoped_lock lock(mutex_);
      status_.set_pending_view_count(std::ssize(remaining));
    }
    const std::span batch = remaining.first(std::min(remaining.size(), kViewsPerRequest));
    v1::ReadViewDataRequest request;
    request.set_map_id(update.head.id());
    request.set_compact(maps_.is_compact());
    request.mutable_items()->Assign(batch.begin(), batch.end());
    ASSIGN_OR_RETURN(const v1::ReadViewDataResponse response, feed_.ReadViewData(request, stop_token));
    RETURN_IF_ERROR(maps_.StageViewData(response));
    remaining = remaining.subspan(batch.size());
  }
  return absl::OkStatus();
}

absl::Status Replica::RecordSyncTime(absl::Time sync_time, bool has_changed) {
  constexpr absl::Duration kStoreInterval = absl::Seconds(60);  // It limits the wear of a robot's flash memory.
  const std::vector<v1::MapHead> heads = maps_.ListHeads();
  {
    const std::scoped_lock lock(mutex_);
    sync_time_ = sync_time;
    status_.mutable_maps()->Assign(heads.begin(), heads.end());
    status_.set_pending_view_count(0);
    status_.set_compact(maps_.is_compact());
  }
  if (!has_changed && absl::AbsDuration(sync_time - stored_sync_time_) < kStoreInterval) return absl::OkStatus();
  stored_sync_time_ = sync_time;
  return store_.RunWriteTransaction([&](db::ReplicaWriter& writer) {
    writer.PutSetting(kSyncTimeSetting, absl::StrCat(absl::ToUnixSeconds(sync_time)));
    return absl::OkStatus();
  });
}

// Logs only a change of the status code, because the text of a connection error varies.
void Replica::ReportAttempt(const absl::Status& status) {
  const std::scoped_lock lock(mutex_);
  if (status.code() != last_result_.value_or(absl::OkStatus()).code()) {
    LOG_IF(INFO, status.ok()) << "the replica is up to date again";
    LOG_IF(WARNING, !status.ok()) << "the replica is not being updated: " << status.message();
  }
  last_result_ = status;
  attempt_ended_.notify_all();
}

void Replica::WaitForFirstAttempt(std::chrono::milliseconds timeout) const {
  std::unique_lock lock(mutex_);
  attempt_ended_.wait_for(lock, timeout, [&] { return last_result_.has_value(); });
}

v1::ReplicaStatus Replica::GetStatus() const {
  const std::scoped_lock lock(mutex_);
  v1::ReplicaStatus status = status_;
  if (last_result_) status.set_fault(last_result_->message());
  if (sync_time_) status.set_age_s(std::max(0.0, absl::ToDoubleSeconds(absl::Now() - *sync_time_)));
  status.set_sent_bytes(feed_.sent_bytes());
  status.set_received_bytes(feed_.received_bytes());
  return status;
}

}  // namespace bellhop::replication
