#include "simulator/trials/trial_reporter.h"

#include <iostream>

#include "absl/strings/ascii.h"
#include "magic_enum/magic_enum.hpp"

namespace bellhop::sim {

std::string ToString(Verdict verdict) { return absl::AsciiStrToLower(magic_enum::enum_name(verdict).substr(1)); }

TrialReporter::TrialReporter(const TrialOptions& options, const std::vector<const char*>& counter_names)
    : print_json_(options.print_json),
      trial_index_(options.first_trial_index),
      totals_{{"trials", options.trial_count}} {
  for (const char* name : counter_names) totals_[name] = 0;
}

void TrialReporter::ReportTrial(const Json& record) {
  for (const auto& [name, count] : totals_.items()) {
    if (record.value("verdict", "") == name || record.value(name, Json()) == true) count = count.get<int>() + 1;
  }
  Json indexed_record = {{"trial", trial_index_++}};
  indexed_record.update(record);
  PrintRecord(indexed_record);
}

void TrialReporter::ReportTotals(const Json& metrics) {
  if (totals_.contains("collided")) totals_["collisions"] = totals_.value("collided", 0);
  totals_.update(metrics);
  PrintRecord(totals_);
}

void TrialReporter::PrintRecord(const Json& record) const {
  if (print_json_) {
    std::cout << record;
  } else {
    for (const auto& [name, value] : record.items()) std::cout << name << "=" << value << " ";
  }
  std::cout << "\n" << std::flush;
}

}  // namespace bellhop::sim
