// The size of a replica of 5,000 views, the traffic of a small change, and the time of a failover.
#include <csignal>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "common/util/statistics.h"
#include "robot_agent/connection/frame_router.h"
#include "robot_agent/connection/replica_client.h"
#include "tests/bench/bench.h"

namespace bellhop::bench {
namespace {

constexpr std::chrono::minutes kSyncTimeout{10};

// Adds copies of the views of the map in the store `path`, with their landmarks, until it has `view_count`.
void DuplicateViews(const std::filesystem::path& path, size_t view_count) {
  const auto repository = ValueOrThrow(
      maps::MapRepository::Open(path, ValueOrThrow(localization::Embedder::Load(GetDefaultModelDirectory()))));
  const std::string& version = repository->extractor().descriptor_version();
  const auto add_copies = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    const size_t source_count = map.index.size();
    for (size_t i = source_count; i < view_count; ++i) {
      v1::View view = map.index[i % source_count].fields;
      const db::Id source_id = view.id();
      const std::string copy_name = absl::StrCat(" copy ", i / source_count);
      view.set_tour(view.tour() + copy_name);
      view.mutable_image()->set_data("unused");
      const db::Id copy_id = writer.AddView(
          map.id, writer.GetOrCreatePlace(map.id, view.level(), view.place() + copy_name), absl::StrCat(i), view,
          {version, writer.ReadDescriptors(source_id, version), writer.ReadFeatures(source_id)});
      writer.PutGeometry(copy_id, writer.ReadGeometrySummary(source_id), writer.ReadLandmarks(source_id));
    }
    return absl::OkStatus();
  };
  ThrowIfError(repository->editor().EditMap({}, "map", maps::ChangeKind::kImportFinished, add_copies));
}

// Returns the time from sending a frame to its answer, on a control loop of 50 Hz.
double MeasureFrameLatency(agent::FrameRouter& router, const v1::View& query) {
  const auto get_time_s = [] { return absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()); };
  v1::StreamFramesRequest frame;
  frame.mutable_localize()->set_map("map");
  *frame.mutable_image() = query.image();
  return MeasureSeconds([&] {
    router.SendRequest(frame, get_time_s());
    std::optional<agent::FrameRouter::Result> result;
    while (!(result = router.TakeResponse(get_time_s()))) absl::SleepFor(absl::Milliseconds(20));
    ThrowIfError(*result);
  });
}

// A stopped process keeps its connections open and answers nothing, as the far end of a silent link does.
void MeasureFailover(const ServerProcess& server, const std::string& replica_address,
                     const std::vector<v1::View>& queries) {
  constexpr size_t kOutageCount = 20;
  const agent::ServerLinks links = agent::ConnectServerLinks(server.address(), {}, [&] { return replica_address; });
  agent::FrameRouter router(*links.frames, links.replica_frames.get());
  std::vector<double> failover_times_s;
  std::vector<double> failback_times_s;
  MeasureFrameLatency(router, queries[0]);
  for (size_t i = 0; i < kOutageCount; ++i) {
    const v1::View& query = queries[i * queries.size() / kOutageCount];
    kill(server.pid(), SIGSTOP);
    failover_times_s.push_back(MeasureFrameLatency(router, query));
    absl::SleepFor(absl::Milliseconds(1000 + 50 * i));
    for (int frame = 0; frame < 3; ++frame) MeasureFrameLatency(router, query);
    kill(server.pid(), SIGCONT);
    failback_times_s.push_back(MeasureSeconds([&] {
      while (router.is_replica_active()) MeasureFrameLatency(router, query);
    }));
  }
  absl::PrintF(
      "%d silent outages: first answer after a median %.0f ms, at most %.0f; back after %.0f ms, at most %.0f\n",
      kOutageCount, 1000 * ComputeMedian(failover_times_s), 1000 * std::ranges::max(failover_times_s),
      1000 * ComputeMedian(failback_times_s), 1000 * std::ranges::max(failback_times_s));
}

}  // namespace

void BenchmarkReplica(const std::vector<v1::View>& map, const std::vector<v1::View>& queries) {
  constexpr size_t kViewCount = 5000;
  const TempDirectory temp_directory;
  const auto start_server = [&](const char* file, std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--db", temp_directory / file, "--listen", "127.0.0.1:0"});
    return ValueOrThrow(ServerProcess::Start("bellhop-server", flags));
  };
  const std::span<const v1::View> first_views = std::span(map).first(map.size() - 1);
  ThrowIfError(
      Client(start_server("maps.db", {})->address()).ImportViews("map", Client::MakeViewSource(first_views), false));
  DuplicateViews(temp_directory / "maps.db", kViewCount - 1);
  const auto server = start_server("maps.db", {});
  const auto replica = start_server("replica.db", {"--replica-of", server->address(), "--workers", "2"});
  const agent::ReplicaClient replica_client(replica->address(), {});
  const v1::ReplicaStatus before = ValueOrThrow(replica_client.WaitUntilCurrent("map", kSyncTimeout));
  ThrowIfError(Client(server->address()).ImportViews("map", Client::MakeViewSource(std::span(map).last(1)), false));
  const v1::ReplicaStatus after = ValueOrThrow(replica_client.WaitUntilCurrent("map", kSyncTimeout));
  absl::PrintF("%d views: the first download is %.0f MB, and one more view %.0f kB down and %.0f kB up\n",
               after.maps(0).view_count(), before.received_bytes() / 1e6,
               (after.received_bytes() - before.received_bytes()) / 1e3,
               (after.sent_bytes() - before.sent_bytes()) / 1e3);

  const Client client(replica->address());
  for (const v1::View& query : queries) {
    v1::LocalizeRequest request;
    request.set_map("map");
    *request.mutable_image() = query.image();
    ThrowIfError(client.Localize(request));
  }
  v1::ParsePanelRequest panel_request;
  panel_request.mutable_image()->set_data(ValueOrThrow(ReadFile(BELLHOP_SOURCE "/docs/panel.jpg")));
  ThrowIfError(client.ParsePanel(panel_request));
  absl::PrintF("  after %d queries and a panel: %.0f MB on disk, %s\n", queries.size(),
               (file_size(temp_directory / "replica.db") + file_size(temp_directory / "replica.db-wal")) / 1e6,
               ReadPeakMemoryLine(replica->pid()));
  MeasureFailover(*server, replica->address(), queries);
}

}  // namespace bellhop::bench
