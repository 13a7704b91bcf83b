#pragma once

#include "simulator/world/world.h"

namespace bellhop::sim {

// The buildings in which rides take place. All but the first are the hotel of world/hotel.h.
enum class Scenario {
  kDefault,    // One small car with a network, and at most 6 levels.
  kHotel,      // Passengers with bodies, no network in the cars, and 20% dead lamps.
  kOffline,    // No network in the cars. All lamps work, and passengers only make calls.
  kDeadLamps,  // All lamps are dead. The cars have a network, and passengers only make calls.
};

SiteOptions MakeSiteOptions(Scenario scenario);

inline BuildingLayout GetRideLayout(Scenario scenario) {
  return scenario == Scenario::kDefault ? BuildingLayout::kMultiLevel : BuildingLayout::kHotel;
}

}  // namespace bellhop::sim
