#pragma once

#include <Eigen/Geometry>

#include "simulator/panels/panel.h"
#include "simulator/world/building.h"

namespace bellhop::sim {

enum class PanelRole { kCarPanel, kHallStation, kCarDisplay, kHallLantern };

// What a panel is connected to.
struct PanelWiring {
  PanelRole role;
  int car_index = 0;                 // Unused for kHallStation.
  DoorSide side = DoorSide::kFront;  // The lobby of a kHallStation or a kHallLantern.
};

// What a panel shows.
struct PanelIndicators {
  bool operator==(const PanelIndicators&) const = default;

  std::vector<bool> lit_lamps;  // For each button.
  std::string floor_label;
  int direction = 0;  // Of the arrow: 1 is up, -1 is down, and 0 is none.
};

// A panel on a wall.
class MountedPanel {
 public:
  // Mounts `panel` at a random position on a side wall of a car. Its floor buttons are within
  // building.dimensions.button_height_m; if they span more than that, the button `requested_label` is.
  static MountedPanel MountInCar(Panel panel, const Building& building, int car_index,
                                 const std::string& requested_label, std::mt19937& random);
  // Mounts `panel` on a random side of the lift's door, with its buttons within that same range.
  static MountedPanel MountInLobby(Panel panel, const Building& building, std::mt19937& random);
  // Centers the buttons of `panel`, or its image if it has none, above the floor point `anchor`, within `height_m`.
  // `right` is the unit vector along the wall, to the right as seen from the front.
  MountedPanel(Panel panel, PanelWiring wiring, cv::Point2d anchor, cv::Point2d right, const Interval& height_m,
               const std::string& requested_label, std::mt19937& random);

  // Returns the BGR texture with `indicators`.
  cv::Mat DrawTexture(const PanelIndicators& indicators) const;

  // Returns the position in the world of a pixel of the panel's image.
  Eigen::Vector3d ProjectPixel(double x_px, double y_px) const;
  // Returns the position in the world of the first button with `label`, which must exist.
  Eigen::Vector3d GetButtonPosition(const std::string& label) const;

  const Panel& panel() const { return panel_; }
  const PanelWiring& wiring() const { return wiring_; }
  // The panel's origin is the center of its image, on the buttons' faces; x is right, y up, and z out of the wall.
  const Eigen::Isometry3d& world_from_panel() const { return world_from_panel_; }
  int button_count() const { return std::ssize(panel_.buttons); }

 private:
  Panel panel_;
  PanelWiring wiring_;
  Eigen::Isometry3d world_from_panel_ = Eigen::Isometry3d::Identity();
};

}  // namespace bellhop::sim
