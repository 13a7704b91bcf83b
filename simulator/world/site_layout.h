#pragma once

#include "simulator/world/mounted_panel.h"

namespace bellhop::sim {

// Everything about a site that never changes. The trials in one building, and the robots in one trial, share it.
struct SiteLayout {
  bool HasOperatingLift() const { return type == BuildingLayout::kMultiLevel || type == BuildingLayout::kHotel; }

  BuildingLayout type;
  Building building;
  std::vector<MountedPanel> panels;  // The first building.car_count are the cars' panels.
};

// Returns a building of one car with `car_panel` in it, for any `type` but kHotel. With kMultiLevel, its levels are the
// panel's lowest floors, at most 6. See MountedPanel::MountInCar for `requested_label`.
SiteLayout GenerateSiteLayout(Panel car_panel, uint32_t seed, BuildingLayout type, const LiftDimensions& dimensions,
                              const std::string& requested_label);

// Scales the brightness of the walls of `building` and of `panels` by one random gain. Lighting is baked into the
// textures, so that lamps, which are drawn later, keep their full brightness.
void ApplyRandomLighting(Building& building, std::initializer_list<Panel*> panels, std::mt19937& random);

}  // namespace bellhop::sim
