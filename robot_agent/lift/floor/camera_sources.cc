#include "robot_agent/lift/floor/camera_sources.h"

#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "common/util/labels.h"

namespace bellhop::agent::floor {
namespace {

// The readings of one source at one stop, with the number of frames that gave each.
using FrameCounts = std::map<std::string, int>;

const FrameCounts::value_type& FindMajority(const FrameCounts& counts) {
  return *std::ranges::max_element(counts, {}, &FrameCounts::value_type::second);
}

}  // namespace

void LampSource::RegisterCall(size_t level_index, double time_s) {
  if (std::exchange(called_index_, level_index) != level_index) is_functional_ = false;
  call_ = {.time_s = time_s};
}

void LampSource::AddFrame(double time_s, std::optional<bool> is_lit) {
  if (!called_index_ || time_s < call_.time_s) return;
  ++call_.frame_count;
  if (!is_lit) return;
  if (!*is_lit) return call_.off_times_s.push_back(time_s);
  is_functional_ |= ++call_.on_count >= options_.min_on_count;
  call_.last_on_time_s = time_s;
  call_.off_times_s.clear();
  call_.served_probability = 0;
}

void LampSource::RecordStop(const DoorInterval& stop, double probability) {
  if (call_.last_on_time_s < stop.open_time_s) call_.served_probability += probability;
}

bool LampSource::HasBaseline() const {
  return call_.on_count >= options_.min_on_count || call_.frame_count >= options_.baseline_frame_count;
}

Evidence LampSource::GetEvidence(const StopTimes& stop) const {
  if (!called_index_ || call_.on_count < options_.min_on_count) return {};
  Evidence evidence;
  if (call_.off_times_s.empty()) {
    if (call_.last_on_time_s < stop.door.open_time_s) return {};
    evidence = {.likelihoods = std::vector<double>(level_count_ + 1, 1), .description = "the lamp is still on"};
    evidence.likelihoods[*called_index_] = options_.false_on_likelihood;
    return evidence;
  }
  const double earliest_time_s = std::max(stop.door.open_time_s - options_.max_lead_s,
                                          stop.previous ? stop.previous->last_open_time_s : -INFINITY);
  if (call_.off_times_s.front() < earliest_time_s || call_.off_times_s.back() < stop.arrival_time_s) return {};
  const double likelihood =
      call_.served_probability +
      (call_.off_times_s.size() > 1 ? options_.false_off_likelihood : options_.single_frame_false_off_likelihood);
  evidence = {.likelihoods = std::vector(level_count_ + 1, std::min(1.0, likelihood)),
              .level_index = called_index_,
              .description = "the lamp went out"};
  evidence.likelihoods[*called_index_] = 1;
  return evidence;
}

DisplaySource::DisplaySource(const std::vector<Level>& levels, const DisplayOptions& options) : options_(options) {
  for (const Level& level : levels) labels_.push_back(ListSynonyms(level.button_label));
}

void DisplaySource::AddFrame(double time_s, const v1::Display& display) {
  if (!display.label().empty()) frames_.push_back({time_s, display});
}

// If frames disagree, each reading's levels keep the ratio of its frame count to the majority's.
Evidence DisplaySource::GetEvidence(const StopTimes& stop) const {
  FrameCounts counts;
  std::map<std::string, double> confidences;
  for (const auto& [time_s, display] : frames_) {
    if (time_s < stop.arrival_time_s || time_s > stop.door.last_open_time_s) continue;
    ++counts[display.label()];
    confidences[display.label()] = std::max(confidences[display.label()], display.confidence());
  }
  if (counts.empty()) return {};
  const auto& [label, frame_count] = FindMajority(counts);
  const auto find_level = [&](const std::string& reading) -> size_t {
    return std::ranges::find_if(labels_,
                                [&](const auto& synonyms) { return std::ranges::count(synonyms, reading) > 0; }) -
           labels_.begin();
  };
  const size_t level_index = find_level(label);
  const double likelihood =
      std::max({frame_count > 1 ? options_.misread_likelihood : options_.single_frame_misread_likelihood,
                options_.misread_share * (1 - confidences[label]),
                level_index == labels_.size() ? options_.unknown_label_likelihood : 0});
  Evidence evidence{.likelihoods = std::vector(labels_.size() + 1, likelihood),
                    .level_index = level_index,
                    .description = "the display shows " + label};
  for (size_t i = 0; i < labels_.size(); ++i) {
    double& level_likelihood = evidence.likelihoods[i];
    if (!labels_[i].empty() && labels_[i].front().find(label) != std::string::npos)
      level_likelihood = std::max(level_likelihood, options_.partial_read_likelihood);
    for (const auto& [reading, count] : counts) {
      if (std::ranges::count(labels_[i], reading) > 0)
        level_likelihood = std::max(level_likelihood, static_cast<double>(count) / frame_count);
    }
  }
  evidence.likelihoods[level_index] = 1;
  return evidence;
}

void DisplaySource::DiscardBefore(double time_s) {
  std::erase_if(frames_, [&](const auto& frame) { return frame.time_s < time_s; });
}

LobbySource::LobbySource(const std::vector<Level>& levels, const LobbyOptions& options) : options_(options) {
  for (const Level& level : levels) names_.push_back(level.name);
}

void LobbySource::AddFrame(double time_s, const v1::LocalizeResponse& response) {
  if (response.outcome() != v1::OUTCOME_UNKNOWN && !response.candidates().empty())
    frames_.push_back({time_s, response});
}

size_t LobbySource::FindLevel(const std::string& name) const {
  return std::ranges::find(names_, name) - names_.begin();
}

Evidence LobbySource::CombineAmbiguousFrames(const std::vector<const v1::LocalizeResponse*>& responses) const {
  if (responses.empty()) return {};
  std::set<std::string> levels;
  bool is_truncated = false;
  for (const v1::LocalizeResponse* response : responses) {
    int candidate_count = 0;
    for (const v1::Candidate& candidate : response->candidates()) {
      if (candidate.confidence() < options_.min_candidate_ratio * response->candidates(0).confidence()) break;
      levels.insert(candidate.level());
      ++candidate_count;
    }
    is_truncated |= candidate_count >= options_.max_candidate_count;
  }
  Evidence evidence{.likelihoods = std::vector(
                        names_.size() + 1, is_truncated ? options_.truncated_likelihood : options_.excluded_likelihood),
                    .description = "the lobby fits level " + absl::StrJoin(levels, " or ")};
  for (const std::string& level : levels) evidence.likelihoods[FindLevel(level)] = 1;
  return evidence;
}

Evidence LobbySource::GetEvidence(const StopTimes& stop) const {
  FrameCounts counts;
  std::vector<const v1::LocalizeResponse*> ambiguous_responses;
  for (const auto& [time_s, response] : frames_) {
    if (time_s < stop.door.open_time_s || time_s > stop.door.last_open_time_s) continue;
    if (response.outcome() == v1::OUTCOME_LOCALIZED) ++counts[response.candidates(0).level()];
    if (response.outcome() == v1::OUTCOME_AMBIGUOUS) ambiguous_responses.push_back(&response);
  }
  if (counts.empty()) return CombineAmbiguousFrames(ambiguous_responses);
  const auto& [level, frame_count] = FindMajority(counts);
  Evidence evidence{.likelihoods = std::vector(names_.size() + 1, options_.confusion_likelihood),
                    .level_index = FindLevel(level),
                    .description = "the lobby is level " + level + "'s"};
  for (const auto& [name, count] : counts) {
    double& likelihood = evidence.likelihoods[FindLevel(name)];
    likelihood = std::max(likelihood, static_cast<double>(count) / frame_count);
  }
  return evidence;
}

void LobbySource::DiscardBefore(double time_s) {
  std::erase_if(frames_, [&](const auto& frame) { return frame.time_s < time_s; });
}

}  // namespace bellhop::agent::floor
