// Maps of 1,000 and 100,000 views, made of perturbed copies of real descriptors.
#include <fstream>
#include <opencv2/core.hpp>
#include <thread>

#include "absl/strings/str_format.h"
#include "common/files.h"
#include "common/util/statistics.h"
#include "server/localization/serialization.h"
#include "tests/bench/bench.h"
#include "tests/support/large_map.h"

namespace bellhop::bench {
namespace {

localization::Embedder LoadEmbedder() { return ValueOrThrow(localization::Embedder::Load(GetDefaultModelDirectory())); }

// Returns the percentage of the top 10 views of an exhaustive search that the approximate search also returns.
double MeasureRecallPercent(const std::filesystem::path& path, const std::vector<v1::View>& queries) {
  const auto repository = ValueOrThrow(maps::MapRepository::Open(path, LoadEmbedder()));
  const maps::MapSnapshotPtr map = ValueOrThrow(repository->registry().FindMap("map"));
  std::vector<double> hit_percentages;
  for (const v1::View& query : queries) {
    const localization::EmbeddingCode code = map->index.model()->whitening.EncodeEmbedding(
        repository->extractor().embedder().ComputeEmbedding(ValueOrThrow(DecodeImage(query.image().data())).pixels));
    const auto approximate_matches = map->index.SearchViews(code, 10, {});
    for (const auto& exact_match : map->index.SearchViews(code, 10, {}, true))
      hit_percentages.push_back(100.0 * std::ranges::count(approximate_matches, exact_match.view_index,
                                                           &localization::ViewSimilarity::view_index));
  }
  return ComputeMean(hit_percentages);
}

// Imports 1,000 views and rolls that back, while another thread sends `query` without a pause.
void BenchmarkRollback(const Client& client, const std::vector<v1::View>& source_views, const v1::View& query) {
  v1::RollBackMapRequest rollback;
  rollback.set_map("map");
  rollback.set_version_id(ValueOrThrow(client.GetMap("map")).version_id());
  std::vector<v1::View> views;
  for (size_t i = 0; i < 1000; ++i)
    views.emplace_back(source_views[i % source_views.size()]).set_name(absl::StrCat("rollback ", i));
  ThrowIfError(client.ImportViews("map", Client::MakeViewSource(views), false));
  v1::LocalizeRequest request;
  request.set_map("map");
  *request.mutable_image() = query.image();
  double max_latency_s = 0;
  std::jthread query_thread([&](const std::stop_token& stop_token) {
    while (!stop_token.stop_requested())
      max_latency_s = std::max(max_latency_s, MeasureSeconds([&] { ThrowIfError(client.Localize(request)); }));
  });
  const double rollback_s = MeasureSeconds([&] { ThrowIfError(client.EditMap(&Client::Maps::RollBackMap, rollback)); });
  query_thread = {};
  absl::PrintF("  rollback of a 1,000-view import in %.1f s; the slowest query meanwhile took %.0f ms\n", rollback_s,
               1000 * max_latency_s);
}

}  // namespace

std::string ReadPeakMemoryLine(pid_t pid) {
  std::ifstream status(absl::StrCat("/proc/", pid, "/status"));
  std::string line;
  while (std::getline(status, line) && !line.starts_with("VmHWM")) continue;
  return line;
}

void WriteLargeMapStore(const std::filesystem::path& path, const std::vector<v1::View>& map, size_t view_count) {
  testing::PopulateLargeMap(*ValueOrThrow(maps::MapRepository::Open(path, LoadEmbedder())), map, view_count);
}

void BenchmarkMapScale(const std::vector<v1::View>& map, const std::vector<v1::View>& queries) {
  const TempDirectory temp_directory;
  std::vector<std::unique_ptr<ServerProcess>> servers;
  LatencyComparison comparison;
  for (const size_t view_count : {1000, 100'000}) {
    const std::filesystem::path path = temp_directory / absl::StrCat(view_count, ".db");
    WriteLargeMapStore(path, map, view_count);
    const double recall = MeasureRecallPercent(path, queries);
    const double startup_s = MeasureSeconds([&] {
      servers.push_back(
          ValueOrThrow(ServerProcess::Start("bellhop-server", {"--db", path, "--listen", "127.0.0.1:0"})));
    });
    const Client client(servers.back()->address());
    const auto import_sample = std::span(map).first(std::min<size_t>(320, map.size()));
    const double import_s =
        MeasureSeconds([&] { ThrowIfError(client.ImportViews("map", Client::MakeViewSource(import_sample), false)); });
    absl::PrintF("%d views: recall of the best 10 %.1f%%, serving after %.1f s, import at %.0f views a second, %s\n",
                 view_count, recall, startup_s, import_sample.size() / import_s,
                 ReadPeakMemoryLine(servers.back()->pid()));
    BenchmarkRollback(client, map, queries[0]);
    comparison.AddCase(absl::StrCat(view_count, " views"),
                       [&, client = std::make_shared<Client>(servers.back()->address())](size_t i) {
                         v1::LocalizeRequest request;
                         request.set_map("map");
                         *request.mutable_image() = queries[i].image();
                         ThrowIfError(client->Localize(request));
                       });
  }
  comparison.Run("Localize through gRPC", queries.size());
}

}  // namespace bellhop::bench
