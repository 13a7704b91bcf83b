// Estimates the heights of a map's levels from entered heights and from the rises that robots measured.
#pragma once

#include <span>
#include <vector>

#include "bellhop/v1/panel.pb.h"

namespace bellhop {

struct LevelHeightOptions {
  double entered_sigma_m = 0.02;
  double default_sigma_m = 0.3;  // Of a rise that states none.
  // Bounds on a stated sigma, so that no report outweighs the others or agrees with everything.
  double min_sigma_m = 0.1;
  double max_sigma_m = 0.4;
  double max_residual_sigmas = 3;  // A rise that differs more from the estimate is an outlier.
};

// Returns the known heights, ordered by datum and then from the bottom up. Entered heights override rises. A rise
// counts only if another measurement corroborates it: a second ride between the same levels, or a cycle of rides and
// entered heights that closes. So one wrong report neither makes nor moves a height.
std::vector<v1::LevelHeight> EstimateLevelHeights(std::span<const v1::Lift> banks,
                                                  const LevelHeightOptions& options = {});

}  // namespace bellhop
