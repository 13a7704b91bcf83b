// Keeps a map's landmarks and refined poses up to date.
#pragma once

#include "server/mapping/parallel_for.h"
#include "server/maps/map_repository.h"

namespace bellhop::mapping {

// Computes the geometry of each view of `map_name` that has a pose and no current geometry. It holds no lock while it
// computes, and stores a few hundred views at a time, so queries and other writes go on, and an interrupted call loses
// little. If all views are current, it writes nothing.
//
// A level's coordinate frame is the map's own if any of its views has a pose in that, and otherwise that of its first
// view. Views in other frames are aligned to it if they overlap it.
absl::Status UpdateReconstruction(maps::MapRepository& repository, const std::string& map_name,
                                  const ParallelFor& parallel_for = RunSequentially);

// Returns the name of the coordinate frame that `level` uses, which is empty for the map's own.
std::string GetLevelPoseFrame(const maps::MapSnapshot& map, const std::string& level);

// Calls UpdateReconstruction for every map. Corrupt data in one is logged, so that the others are still served.
absl::Status UpdateAllReconstructions(maps::MapRepository& repository);

}  // namespace bellhop::mapping
