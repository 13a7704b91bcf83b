// Puts the frames that robots offer into a map's draft, within limits.
#pragma once

#include "server/mapping/parallel_for.h"
#include "server/maps/map_repository.h"
#include "server/privacy/people_masker.h"

namespace bellhop::upkeep {

struct StagingLimits {
  int max_views_per_place = 72;
  int max_views_per_draft = 1000;
};

// Fails with FAILED_PRECONDITION, and says why, if the draft of `map` takes no offered views: it is full, or it holds
// a staged import.
absl::Status CheckDraftAcceptsOffers(const maps::MapRegistry& registry, const maps::MapSnapshot& map,
                                     const StagingLimits& limits);

// Stages those of `views`, from StreamMonitor, that are sharp, lie clearly in a place that needs new views according to
// `counts`, and add a viewpoint to the draft. Does nothing unless the map `map_id` consents.
absl::Status StageOfferedViews(maps::MapRepository& repository, const privacy::PeopleMasker& masker, db::Id map_id,
                               const v1::StoredPlaceCounts& counts, std::vector<v1::View> views,
                               const StagingLimits& limits, const mapping::ParallelFor& parallel_for);

}  // namespace bellhop::upkeep
