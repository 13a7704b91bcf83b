#pragma once

#include "client/client.h"
#include "simulator/world/site.h"

namespace bellhop::sim {

inline constexpr const char* kLiftName = "main";

// Stores what an operator would enter about the lifts of `site` in `map`, which must exist, as the bank kLiftName.
// For a single car, that is its stops and whether it has a network. For a hotel, it is also the cars "A", "B" and "C"
// with their sizes and confirmed panels, the hall stations and the doors, and the levels' heights. Positions and
// heights are off by up to 3 cm, and directions by up to 1 degree. Returns the server's error.
absl::Status StoreBank(const Site& site, const Client& client, const std::string& map);

}  // namespace bellhop::sim
