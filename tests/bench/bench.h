// Benchmarks. Each prints a table; a latency is measured interleaved with its baseline, so both see the same noise.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>

#include "client/client.h"
#include "client/formats/manifest.h"
#include "common/util/process.h"
#include "server/perception_pipeline.h"
#include "tests/support/value_or_throw.h"

namespace bellhop::bench {

using testing::ThrowIfError;
using testing::ValueOrThrow;

// Measures the latency of several named cases on the same inputs.
class LatencyComparison {
 public:
  // The first case is the baseline. `call` takes the input's index.
  void AddCase(const std::string& name, std::function<void(size_t)> call) {
    cases_.push_back({name, std::move(call), {}});
  }
  // Runs every case on each index in [0, input_count), and prints a table headed `title`.
  void Run(const std::string& title, size_t input_count);

 private:
  struct Case {
    std::string name;
    std::function<void(size_t)> call;
    std::vector<double> latencies_ms;
  };
  std::vector<Case> cases_;
};

// Returns the wall-clock duration of `body`.
double MeasureSeconds(const std::function<void()>& body);

// Returns the views of `manifest`, with their images.
std::vector<v1::View> LoadViews(const std::filesystem::path& manifest);

// Holds the same maps in an in-process pipeline and in a server process.
class BenchmarkEnvironment {
 public:
  BenchmarkEnvironment();
  void ImportViews(const std::string& map, const std::vector<v1::View>& views);

  maps::MapRepository& repository() { return *repository_; }
  const PerceptionPipeline& pipeline() const { return pipeline_; }
  const Client& client() const { return client_; }

 private:
  TempDirectory temp_directory_;
  std::unique_ptr<maps::MapRepository> repository_;
  PerceptionPipeline pipeline_;
  std::unique_ptr<ServerProcess> server_;
  Client client_;
};

void BenchmarkLocalization(const std::vector<v1::View>& map, const std::vector<v1::View>& queries);
void BenchmarkPanelParsing(const std::filesystem::path& yolo_path, const std::filesystem::path& coco_path);
void BenchmarkMapScale(const std::vector<v1::View>& map, const std::vector<v1::View>& queries);

// Measures a replica of 5,000 copies of the views in `map`, and the agent's failover to it.
void BenchmarkReplica(const std::vector<v1::View>& map, const std::vector<v1::View>& queries);

// Returns the line VmHWM of the process's status.
std::string ReadPeakMemoryLine(pid_t pid);

// Writes a store at `path` with `view_count` perturbed copies of the views in `map`.
void WriteLargeMapStore(const std::filesystem::path& path, const std::vector<v1::View>& map, size_t view_count);

// Prints the median latency, in ms, of calling `method` on `server` with the serialized request in `request_path`.
void BenchmarkRpc(const std::string& server, const std::string& method, const std::filesystem::path& request_path);

// Kills one of three servers that share the PostgreSQL database at `url`, while `robot_count` robots stream frames and
// a client writes.
void BenchmarkFailover(const std::string& url, const std::vector<v1::View>& map, const std::vector<v1::View>& queries,
                       int robot_count);

void EvaluatePanelMemory(const std::filesystem::path& coco_path);

// Prints the accuracy that each cascade stage adds.
void RunAblation(const std::vector<v1::View>& map, const std::vector<v1::View>& queries, const std::string& criterion);

// Prints the accuracy under the random-split protocol of Košecká et al.
void EvaluateRandomSplits(const std::vector<v1::View>& map);

}  // namespace bellhop::bench
