// Masks the people in the images that a map already stores.
#pragma once

#include "server/mapping/parallel_for.h"
#include "server/maps/map_repository.h"
#include "server/privacy/people_masker.h"

namespace bellhop::mapping {

// Implements MapService.RedactMap. Versions share their images, so each image is replaced once, in place, and no
// version is made. Each page is one transaction, after which its landmarks are computed again. The last page also
// covers the panels, and scrubs the store.
absl::StatusOr<v1::RedactMapResponse> RedactMap(maps::MapRepository& repository, const privacy::PeopleMasker& masker,
                                                const maps::AuditInfo& audit, const v1::RedactMapRequest& request,
                                                const ParallelFor& parallel_for = RunSequentially);

}  // namespace bellhop::mapping
