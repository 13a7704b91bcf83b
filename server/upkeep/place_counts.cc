#include "server/upkeep/place_counts.h"

#include <bit>

namespace bellhop::upkeep {
namespace {

using Counts = v1::StoredPlaceCounts::Counts;

struct ConditionOptions {
  int min_frame_count = 24;  // About one turn on the spot.
  double min_good_fraction = 0.7;
  double min_reference_fraction = 0.85;  // A weak place that once reached this has changed.
  int time_resolution_s = 60;
};
constexpr ConditionOptions kCondition;

int CountRecentFrames(const Counts& counts) {
  return std::min<int64_t>(counts.frame_count(), std::numeric_limits<uint64_t>::digits);
}

bool ReachesFraction(const Counts& counts, double fraction) {
  return std::popcount(counts.recent_outcomes()) >= fraction * CountRecentFrames(counts);
}

v1::PlaceCondition ClassifyCondition(const Counts& counts) {
  if (counts.frame_count() < kCondition.min_frame_count) return v1::PLACE_CONDITION_UNVISITED;
  if (ReachesFraction(counts, kCondition.min_good_fraction)) return v1::PLACE_CONDITION_GOOD;
  return counts.was_good() ? v1::PLACE_CONDITION_CHANGED : v1::PLACE_CONDITION_WEAK;
}

}  // namespace

void AddOutcomes(std::span<const PlaceOutcome> outcomes, v1::StoredPlaceCounts& counts) {
  for (const auto& [place_id, is_localized, unix_time_s] : outcomes) {
    Counts& place = (*counts.mutable_places())[place_id];
    place.set_frame_count(place.frame_count() + 1);
    place.set_localized_count(place.localized_count() + (is_localized ? 1 : 0));
    place.set_recent_outcomes(place.recent_outcomes() << 1U | (is_localized ? 1U : 0U));
    place.mutable_last_frame_time()->set_seconds(unix_time_s - unix_time_s % kCondition.time_resolution_s);
    if (place.frame_count() >= kCondition.min_frame_count && ReachesFraction(place, kCondition.min_reference_fraction))
      place.set_was_good(true);
  }
}

v1::PlaceUpkeep SummarizePlace(const v1::StoredPlaceCounts& counts, const db::PlaceRow& place) {
  const auto it = counts.places().find(place.id);
  const Counts& stored = it != counts.places().end() ? it->second : Counts::default_instance();
  v1::PlaceUpkeep summary;
  summary.set_level(place.level);
  summary.set_place(place.name);
  summary.set_condition(ClassifyCondition(stored));
  summary.set_frame_count(stored.frame_count());
  summary.set_localized_count(stored.localized_count());
  summary.set_recent_frame_count(CountRecentFrames(stored));
  summary.set_recent_localized_count(std::popcount(stored.recent_outcomes()));
  if (stored.has_last_frame_time()) *summary.mutable_last_frame_time() = stored.last_frame_time();
  return summary;
}

}  // namespace bellhop::upkeep
