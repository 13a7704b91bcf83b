// Tells the views that robots offered from those that a person imported.
#pragma once

#include "bellhop/v1/map.pb.h"

namespace bellhop::mapping {

inline constexpr std::string_view kOfferedViewPrefix = "bellhop-upkeep/";

inline bool IsOfferedView(const v1::View& view) { return view.name().starts_with(kOfferedViewPrefix); }

}  // namespace bellhop::mapping
