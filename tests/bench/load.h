// A load test: simulated robots send real frames at 2 Hz, or at the lower rate that the server gives them.
#pragma once

#include "tests/bench/bench.h"

namespace bellhop::bench {

struct LoadOptions {
  std::vector<int> fleet_sizes = {
      100};                 // Each is tested alone. The first is also the base size of the mixed scenarios.
  double duration_s = 15;   // Per fleet size.
  double soak_minutes = 0;  // If positive, only the soak test runs.
  bool has_mixed_scenarios = true;
  std::string database_path;  // A store to keep the imported map in between runs. By default, a temporary one.
};

void BenchmarkLoad(const std::vector<v1::View>& map, const std::vector<v1::View>& queries, const LoadOptions& options);

}  // namespace bellhop::bench
