// A hotel with the levels B2, B1, 1 to 12, 14 and 15, and a bank of three cars in a row along y. Each car has a front
// and a rear door. The rear doors open on B2, into a lobby of its own. The guest levels share two appearances.
#pragma once

#include "simulator/world/site_layout.h"

namespace bellhop::sim {

inline constexpr LiftDimensions kHotelLiftDimensions{.car_width_m = 2, .car_depth_m = 1.65, .door_width_m = 1.1};

// Samples the levels' heights, the walls, the panels, and the positions of the displays and lanterns. One car's display
// is always above its panel and another's above its doors; likewise, lanterns are both above and beside the doors.
SiteLayout GenerateHotel(uint32_t seed, const LiftDimensions& dimensions = kHotelLiftDimensions);

}  // namespace bellhop::sim
