#include "robot_agent/diagnostics/decision_notes.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace bellhop::agent {
namespace {

const char* DescribeRecovery(DecisionNotes::Subject subject) {
  switch (subject) {
    case DecisionNotes::Subject::kFrames:
      return "frames are answered again";
    case DecisionNotes::Subject::kLeases:
      return "lease requests are answered again";
    case DecisionNotes::Subject::kReplica:
      return "the server answers in place of the replica again";
    case DecisionNotes::Subject::kSensors:
      break;
  }
  return "the sensors work again";
}

}  // namespace

void DecisionNotes::SetFault(Subject subject, const std::string& fault, double time_s) {
  const auto current = outage_start_times_s_.find(subject);
  if (current == outage_start_times_s_.end()) {
    if (fault.empty()) return;
    outage_start_times_s_.emplace(subject, time_s);
    changes_.push_back(fault);
  } else if (fault.empty()) {
    changes_.push_back(absl::StrFormat("%s after %.1f s", DescribeRecovery(subject), time_s - current->second));
    outage_start_times_s_.erase(current);
  }
}

std::string DecisionNotes::ComposeNote(const std::string& message, const std::vector<TransitionRecord>& transitions) {
  std::vector<std::string> parts = std::exchange(changes_, {});
  if (!message.empty() && message == last_message_) {
    ++repeat_count_;
  } else if (!message.empty()) {
    parts.push_back(message);
    if (const int count = std::exchange(repeat_count_, 0); count > 1)
      parts.push_back(absl::StrCat("the previous reason applied ", count + 1, " times"));
    last_message_ = message;
  }
  std::string note = absl::StrJoin(parts, "; ");
  for (const auto& [source, event, target] : transitions)
    absl::StrAppend(&note, note.empty() ? "[" : " [", source, " -> ", target, " on ", event, "]");
  return note;
}

}  // namespace bellhop::agent
