#include <opencv2/core/utility.hpp>

#include "common/util/program.h"
#include "imaging/threads.h"
#include "tests/bench/load.h"
#include "tests/support/images.h"

namespace bellhop::bench {
namespace {

// Returns 600 map views of 50 synthetic rooms, and one query per room at another heading.
std::pair<std::vector<v1::View>, std::vector<v1::View>> GenerateSyntheticDataset() {
  std::vector<v1::View> map;
  std::vector<v1::View> queries;
  for (int room = 0; room < 50; ++room) {
    std::ranges::copy(testing::GenerateRoomViews(room, "", std::to_string(room)), std::back_inserter(map));
    queries.emplace_back().mutable_image()->set_data(
        EncodeJpeg(testing::RenderView(testing::GeneratePanorama(room), 7 * room, 70, {640, 480})));
  }
  return {map, queries};
}

enum class Benchmark {
  kPlaces,
  kPanels,
  kMemory,
  kScale,
  kAblation,
  kSplits,
  kLoad,
  kFailover,
  kFill,
  kCall,
  kReplica
};

absl::Status RunBenchmark(CLI::App& app, const std::function<void()>& parse_flags) {
  std::string benchmark_name;
  const std::map<std::string, Benchmark> benchmarks_by_name = {
      {"places", Benchmark::kPlaces}, {"panels", Benchmark::kPanels},     {"memory", Benchmark::kMemory},
      {"scale", Benchmark::kScale},   {"ablation", Benchmark::kAblation}, {"splits", Benchmark::kSplits},
      {"load", Benchmark::kLoad},     {"failover", Benchmark::kFailover}, {"fill", Benchmark::kFill},
      {"call", Benchmark::kCall},     {"replica", Benchmark::kReplica}};
  std::string map_manifest;
  std::string query_manifest;
  std::string yolo_path;
  std::string coco_path;
  std::string criterion = "place";
  std::array<int, 2> size{};
  app.add_option("WHAT", benchmark_name)->required()->check(CLI::IsMember(benchmarks_by_name));
  app.add_option("--map", map_manifest, "A manifest; without one, synthetic rooms are generated");
  app.add_option("--queries", query_manifest, "A manifest");
  app.add_option("--size", size, "Resizes the queries to WIDTH HEIGHT, and keeps the first 40");
  app.add_option("--right", criterion, "As for `bellhop eval places`");
  app.add_option("--yolo", yolo_path, "The file from make_yolo.py");
  app.add_option("--panels", coco_path, "A COCO file; without one, panels are generated");
  std::string database_address;
  std::string server;
  std::string method;
  std::string request_path;
  app.add_option("--db", database_address,
                 "The store to fill or to keep the map of `load` in, or the PostgreSQL URL for failover");
  app.add_option("--server", server, "The server that `call` uses")->envname("BELLHOP_SERVER");
  app.add_option("--method", method, "The method that `call` uses");
  app.add_option("--request", request_path, "A file with the call's serialized request");
  LoadOptions load_options;
  app.add_option("--robots", load_options.fleet_sizes, "The fleet sizes to test");
  app.add_option("--seconds", load_options.duration_s, "The duration per fleet size");
  app.add_option("--soak-minutes", load_options.soak_minutes, "Run a soak with reconnects instead");
  app.add_flag("!--sizes-only", load_options.has_mixed_scenarios, "Leave out the other scenarios of `load`");
  parse_flags();
  load_options.database_path = database_address;
  const Benchmark benchmark = benchmarks_by_name.at(benchmark_name);
  DisableThreadPools();
  if (benchmark == Benchmark::kCall) {
    BenchmarkRpc(server, method, request_path);
    return absl::OkStatus();
  }
  if (benchmark == Benchmark::kPanels || benchmark == Benchmark::kMemory) {
    benchmark == Benchmark::kPanels ? BenchmarkPanelParsing(yolo_path, coco_path) : EvaluatePanelMemory(coco_path);
    return absl::OkStatus();
  }
  auto [map, queries] =
      map_manifest.empty()
          ? GenerateSyntheticDataset()
          : std::pair(LoadViews(map_manifest), LoadViews(query_manifest.empty() ? map_manifest : query_manifest));
  if (size[0] > 0) queries.resize(std::min<size_t>(queries.size(), 40));
  for (v1::View& query : queries) {
    if (size[0] > 0)
      query.mutable_image()->set_data(
          EncodeJpeg(ResizeImage(ValueOrThrow(DecodeImage(query.image().data())).pixels, {size[0], size[1]})));
  }
  if (benchmark == Benchmark::kPlaces) BenchmarkLocalization(map, queries);
  if (benchmark == Benchmark::kLoad) BenchmarkLoad(map, queries, load_options);
  if (benchmark == Benchmark::kFailover) BenchmarkFailover(database_address, map, queries, load_options.fleet_sizes[0]);
  if (benchmark == Benchmark::kFill) WriteLargeMapStore(database_address, map, 100'000);
  if (benchmark == Benchmark::kReplica) BenchmarkReplica(map, queries);
  if (benchmark == Benchmark::kScale) BenchmarkMapScale(map, queries);
  if (benchmark == Benchmark::kAblation) RunAblation(map, queries, criterion);
  if (benchmark == Benchmark::kSplits) EvaluateRandomSplits(map);
  return absl::OkStatus();
}

}  // namespace
}  // namespace bellhop::bench

int main(int argc, char** argv) {
  return bellhop::RunProgram("bellhop-bench", "Times and ablates Bellhop; see docs/benchmarks.md.", argc, argv,
                             bellhop::bench::RunBenchmark);
}
