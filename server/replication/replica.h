// A read-only copy of a primary server's maps, which follows the primary's change feed.
#pragma once

#include <condition_variable>
#include <thread>

#include "absl/time/time.h"
#include "server/replication/feed_client.h"
#include "server/replication/replica_maps.h"

namespace bellhop::replication {

struct ReplicaOptions {
  std::string primary_address;
  std::vector<std::string> map_names;  // Empty selects all maps.
  Credentials credentials;
  std::chrono::milliseconds poll_interval{500};
  // Above this total, features and landmarks are stored in the compact form of server/maps/feature_codec.h.
  int max_exact_view_count = 2000;
  size_t max_cached_view_count = 256;  // Enough for one robot.
};

// Thread-safe.
class Replica {
 public:
  // Opens or creates the SQLite file `path`, loads its maps, and starts to follow the primary, which need not be
  // reachable. Fails as db::Database::Open and db::ReplicaStore::Open do.
  static absl::StatusOr<std::unique_ptr<Replica>> Open(const std::string& path, localization::Embedder embedder,
                                                       ReplicaOptions options);

  // It rejects writes.
  const std::shared_ptr<maps::MapRepository>& repository() const { return repository_; }

  // Blocks until the first attempt to update the replica has ended, for at most `timeout`.
  void WaitForFirstAttempt(std::chrono::milliseconds timeout) const;

  // Leaves `lifts` empty.
  v1::ReplicaStatus GetStatus() const;

 private:
  Replica(std::shared_ptr<maps::MapRepository> repository, db::ReplicaStore store, ReplicaOptions options);

  absl::Status LoadStoredState();
  void RunSyncLoop(const std::stop_token& stop_token);
  // Brings the maps to the primary's state. After an error, the next call continues where this one ended.
  absl::Status SyncWithPrimary(const std::stop_token& stop_token);
  absl::Status DownloadAndSwitch(const v1::ListMapHeadsResponse& primary, const std::stop_token& stop_token);
  absl::Status FetchBuckets(db::Id map_id, MapUpdate& update, const std::stop_token& stop_token);
  absl::Status FetchViewData(const MapUpdate& update, const std::stop_token& stop_token);
  absl::Status RecordSyncTime(absl::Time sync_time, bool has_changed);
  void ReportAttempt(const absl::Status& status);

  const ReplicaOptions options_;
  const std::shared_ptr<maps::MapRepository> repository_;
  const db::ReplicaStore store_;
  FeedClient feed_;

  // Only the sync thread uses these.
  ReplicaMaps maps_;
  MapUpdates updates_;
  absl::Time stored_sync_time_ = absl::InfinitePast();

  mutable std::mutex mutex_;  // Guards the members below.
  mutable std::condition_variable attempt_ended_;
  v1::ReplicaStatus status_;
  std::optional<absl::Status> last_result_;
  std::optional<absl::Time> sync_time_;  // When the maps were last known to equal the primary's.

  std::jthread sync_thread_;
};

}  // namespace bellhop::replication
