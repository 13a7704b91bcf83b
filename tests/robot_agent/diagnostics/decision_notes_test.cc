#include "robot_agent/diagnostics/decision_notes.h"

#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

TEST(DecisionNotesTest, NamesAnOutageOnceAndItsDurationAtTheEnd) {
  using enum agent::DecisionNotes::Subject;
  agent::DecisionNotes notes;
  notes.SetFault(kFrames, "", 1);
  EXPECT_EQ(notes.ComposeNote("", {}), "");
  notes.SetFault(kFrames, "the server does not respond", 2);
  EXPECT_EQ(notes.ComposeNote("", {}), "the server does not respond");
  notes.SetFault(kFrames, "connection refused", 3);
  EXPECT_EQ(notes.ComposeNote("", {}), "");
  notes.SetFault(kFrames, "", 42);
  EXPECT_EQ(notes.ComposeNote("", {}), "frames are answered again after 40.0 s");
}

TEST(DecisionNotesTest, CountsRepeatsAndKeepsTransitions) {
  agent::DecisionNotes notes;
  EXPECT_EQ(notes.ComposeNote("no button '5'", {}), "no button '5'");
  EXPECT_EQ(notes.ComposeNote("no button '5'", {}), "");
  EXPECT_EQ(notes.ComposeNote("no button '5'", {{"looking", "timeout", "done"}}), "[looking -> done on timeout]");
  EXPECT_EQ(notes.ComposeNote("refused", {}), "refused; the previous reason applied 3 times");
}

}  // namespace
}  // namespace bellhop::testing
