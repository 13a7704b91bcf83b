#include "simulator/world/site_layout.h"

#include "simulator/panels/panel_generator.h"

namespace bellhop::sim {

void ApplyRandomLighting(Building& building, std::initializer_list<Panel*> panels, std::mt19937& random) {
  constexpr Interval kLightingGain{0.4, 1};
  const double gain = SampleUniform(random, kLightingGain);
  for (Panel* panel : panels) panel->image = cv::Mat(panel->image * gain);
  for (WallFace& wall : building.walls) {
    for (cv::Mat& texture : wall.textures) texture *= gain;
  }
}

SiteLayout GenerateSiteLayout(Panel car_panel, uint32_t seed, BuildingLayout type, const LiftDimensions& dimensions,
                              const std::string& requested_label) {
  constexpr size_t kMaxLevelCount = 6;
  std::mt19937 random(seed);
  SiteLayout layout{type, GenerateBuilding(type, dimensions, random)};
  Panel hall_panel = GenerateHallPanel(random);
  if (layout.HasOperatingLift()) car_panel.AddDisplay();
  ApplyRandomLighting(layout.building, {&car_panel, &hall_panel}, random);
  std::vector<std::string> level_names = car_panel.floor_labels;
  level_names.resize(std::min(kMaxLevelCount, level_names.size()));
  layout.panels.push_back(MountedPanel::MountInCar(std::move(car_panel), layout.building, 0, requested_label, random));
  layout.panels.push_back(MountedPanel::MountInLobby(std::move(hall_panel), layout.building, random));
  if (layout.HasOperatingLift()) layout.building.levels = GenerateLevels(level_names, random);
  return layout;
}

}  // namespace bellhop::sim
