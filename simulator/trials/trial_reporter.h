#pragma once

#include <nlohmann/json.hpp>

#include "simulator/trials/trials.h"

namespace bellhop::sim {

using Json = nlohmann::ordered_json;

// docs/simulator.md defines these.
enum class Verdict { kRight, kWrong, kMissed, kRefused, kSafe, kUnsafe };

// Returns the name of `verdict` in the output, such as "right".
std::string ToString(Verdict verdict);

inline double RoundToHundredths(double value) { return std::round(100 * value) / 100; }

// Prints one record for each trial to stdout, and accumulates totals.
class TrialReporter {
 public:
  // Each of `counter_names` counts the records that have it as their "verdict", or as the key of a true value. The
  // totals repeat the counter "collided" as "collisions".
  TrialReporter(const TrialOptions& options, const std::vector<const char*>& counter_names);

  // Prints the trial's index and `record`, a JSON object, and adds it to the counters.
  void ReportTrial(const Json& record);

  // Prints the number of trials, the counters, and the members of `metrics`.
  void ReportTotals(const Json& metrics = Json::object());

 private:
  void PrintRecord(const Json& record) const;

  bool print_json_;
  int trial_index_;
  Json totals_;
};

}  // namespace bellhop::sim
