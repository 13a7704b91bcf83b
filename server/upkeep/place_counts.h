// How often robots localize in each place, and what that implies.
#pragma once

#include <span>

#include "server/maps/map_snapshot.h"

namespace bellhop::upkeep {

// One counted frame.
struct PlaceOutcome {
  db::Id place_id = 0;
  bool is_localized = false;
  int64_t unix_time_s = 0;
};

// Appends `outcomes`, oldest first, to `counts`.
void AddOutcomes(std::span<const PlaceOutcome> outcomes, v1::StoredPlaceCounts& counts);

// Returns the counts and the condition of `place`, without `offered_view_ids`.
v1::PlaceUpkeep SummarizePlace(const v1::StoredPlaceCounts& counts, const db::PlaceRow& place);

inline bool NeedsNewViews(v1::PlaceCondition condition) {
  return condition == v1::PLACE_CONDITION_WEAK || condition == v1::PLACE_CONDITION_CHANGED;
}

}  // namespace bellhop::upkeep
