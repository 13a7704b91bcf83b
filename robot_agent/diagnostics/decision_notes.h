#pragma once

#include <map>

#include "robot_agent/tasks/task.h"

namespace bellhop::agent {

// Composes the notes of one task's decision log. It names each outage when it begins and when it ends, and replaces
// the repeats of a message with their count.
class DecisionNotes {
 public:
  enum class Subject { kFrames, kLeases, kReplica, kSensors };

  // Sets what is wrong with `subject` at `time_s`; "" if nothing is.
  void SetFault(Subject subject, const std::string& fault, double time_s);

  // Returns the changes of the faults since the last call, `message`, and "[SOURCE -> TARGET on EVENT]" for each of
  // `transitions`. Returns "" if there is nothing to log.
  std::string ComposeNote(const std::string& message, const std::vector<TransitionRecord>& transitions);

 private:
  std::map<Subject, double> outage_start_times_s_;
  std::vector<std::string> changes_;
  std::string last_message_;
  int repeat_count_ = 0;
};

}  // namespace bellhop::agent
