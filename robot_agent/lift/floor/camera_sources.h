// The evidence sources that rest on the server's responses to camera frames. Each likelihood in their options is
// relative to that of a correct reading.
#pragma once

#include "bellhop/v1/perception.pb.h"
#include "robot_agent/hardware/hardware.h"
#include "robot_agent/lift/floor/evidence.h"

namespace bellhop::agent::floor {

struct LampOptions {
  int min_on_count = 2;                // Frames with the lamp on, for it to count as functional.
  int baseline_frame_count = 3;        // Frames after which a lamp that is not on counts as dead.
  int call_lost_off_count = 4;         // Consecutive frames with the lamp off.
  double max_lead_s = 12;              // Some controllers turn the lamp off when the car starts to slow.
  double false_off_likelihood = 0.01;  // The lamp turns off at another level, as when calls are cancelled.
  double single_frame_false_off_likelihood = 0.05;
  double false_on_likelihood = 0.05;  // The lamp is still on at the called level.
};

// The lamp of the called level's button, which turns off when the car arrives there.
class LampSource : public FloorEvidenceSource {
 public:
  LampSource(size_t level_count, const LampOptions& options) : level_count_(level_count), options_(options) {}

  void RegisterCall(size_t level_index, double time_s);
  // Adds a frame. `is_lit` is unset if the button is not in view, or its lamp's state is unclear.
  void AddFrame(double time_s, std::optional<bool> is_lit);
  // Records a finished stop, which was the called level with `probability`. Unless the lamp is observed on later, it
  // may have turned off there.
  void RecordStop(const DoorInterval& stop, double probability);

  Evidence GetEvidence(const StopTimes& stop) const override;
  void DiscardBefore(double /*time_s*/) override {}

  const std::optional<size_t>& called_index() const { return called_index_; }
  bool HasBaseline() const;
  bool IsCallLost() const { return is_functional_ && std::ssize(call_.off_times_s) >= options_.call_lost_off_count; }

 private:
  // The frames since the last press.
  struct Call {
    double time_s = 0;
    int frame_count = 0;
    int on_count = 0;
    double last_on_time_s = -INFINITY;
    std::vector<double> off_times_s;  // Since last_on_time_s.
    double served_probability = 0;    // At the stops since last_on_time_s.
  };

  size_t level_count_;
  LampOptions options_;
  std::optional<size_t> called_index_;
  bool is_functional_ = false;
  Call call_;
};

struct DisplayOptions {
  double misread_likelihood = 0.005;  // For each other level, if all of two or more confident frames agree.
  double single_frame_misread_likelihood = 0.015;
  double partial_read_likelihood = 0.03;  // The reading is part of the level's label, as "2" is of "12" and "B2".
  double unknown_label_likelihood = 0.1;  // The reading is no level's label, although the car is at a listed level.
  double misread_share = 0.1;             // Of the reader's 1 - confidence, for each other level.
};

// The car's floor indicator.
class DisplaySource : public FloorEvidenceSource {
 public:
  DisplaySource(const std::vector<Level>& levels, const DisplayOptions& options);

  void AddFrame(double time_s, const v1::Display& display);

  Evidence GetEvidence(const StopTimes& stop) const override;
  void DiscardBefore(double time_s) override;

 private:
  std::vector<std::vector<std::string>> labels_;  // The synonyms of each level's label.
  DisplayOptions options_;
  std::vector<Stamped<v1::Display>> frames_;
};

struct LobbyOptions {
  // For each other level. It is high because lobbies look alike, and then every frame is wrong in the same way.
  double confusion_likelihood = 0.02;
  // For a level that no ambiguous frame has among its candidates: if the lists of candidates are complete, and if they
  // may be cut off among equal look-alikes.
  double excluded_likelihood = 0.1;
  double truncated_likelihood = 0.4;
  double min_candidate_ratio = 0.02;  // Of the best candidate's confidence, for another to count.
  int max_candidate_count = 5;        // In a response.
};

// The level on which the view through the door is localized. Failing that, the look-alike levels that it fits, which is
// evidence, but agrees with no single level.
class LobbySource : public FloorEvidenceSource {
 public:
  LobbySource(const std::vector<Level>& levels, const LobbyOptions& options);

  // Ignores a `response` with OUTCOME_UNKNOWN.
  void AddFrame(double time_s, const v1::LocalizeResponse& response);

  Evidence GetEvidence(const StopTimes& stop) const override;
  void DiscardBefore(double time_s) override;

 private:
  size_t FindLevel(const std::string& name) const;
  Evidence CombineAmbiguousFrames(const std::vector<const v1::LocalizeResponse*>& responses) const;

  std::vector<std::string> names_;
  LobbyOptions options_;
  std::vector<Stamped<v1::LocalizeResponse>> frames_;
};

}  // namespace bellhop::agent::floor
