#include "simulator/scenarios/scenario.h"

namespace bellhop::sim {

SiteOptions MakeSiteOptions(Scenario scenario) {
  if (scenario == Scenario::kDefault) return {};
  SiteOptions options{// The farthest hall button is 3.6 m to the side of a door, so ADA 407.3.4 requires 8.6 s.
                      .lifts = {.speed_m_s = {1.6, 2.5}, .hall_dwell_extension_s = 2, .min_notification_s = 8.6},
                      .passengers = {.mean_interval_s = 15,
                                     .have_bodies = scenario == Scenario::kHotel,
                                     .from_main_level_probability = 0.4,
                                     .to_main_level_probability = 0.7,
                                     .doorway_pause_probability = 0.1},
                      .dead_lamp_probability = 0.2,
                      .cars_have_network = scenario == Scenario::kDeadLamps};
  if (scenario != Scenario::kHotel) options.dead_lamp_probability = scenario == Scenario::kDeadLamps ? 1 : 0;
  return options;
}

}  // namespace bellhop::sim
