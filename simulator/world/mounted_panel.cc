#include "simulator/world/mounted_panel.h"

#include "simulator/world/panel_mechanics.h"

namespace bellhop::sim {
namespace {

// Returns the bounds, in pixels, of the centers of the buttons that have one of `labels`, or of all if it is empty.
// Returns the image's center if the panel has no buttons.
Eigen::AlignedBox2d ComputeButtonBounds(const Panel& panel, const std::vector<std::string>& labels = {}) {
  if (panel.buttons.empty())
    return Eigen::AlignedBox2d(Eigen::Vector2d(panel.image.cols / 2.0, panel.image.rows / 2.0));
  Eigen::AlignedBox2d bounds;
  for (const Panel::Button& button : panel.buttons) {
    if (labels.empty() || std::ranges::count(labels, button.label) > 0)
      bounds.extend(Eigen::Vector2d(button.box.center_x(), button.box.center_y()));
  }
  return bounds;
}

}  // namespace

MountedPanel MountedPanel::MountInCar(Panel panel, const Building& building, int car_index,
                                      const std::string& requested_label, std::mt19937& random) {
  const cv::Rect2d& car = building.car(car_index).bounds;
  const double margin_m =
      std::min(car.width / 2, building.dimensions.min_corner_distance_m +
                                  ComputeButtonBounds(panel).sizes().x() / 2 * panel.meters_per_pixel);
  const double x_m = car.x + SampleUniform(random, margin_m, car.width - margin_m);
  const double side = random() % 2 == 0 ? 1 : -1;
  return {std::move(panel),
          {PanelRole::kCarPanel, car_index},
          {x_m, side > 0 ? car.br().y : car.y},
          {side, 0},
          building.dimensions.button_height_m,
          requested_label,
          random};
}

MountedPanel MountedPanel::MountInLobby(Panel panel, const Building& building, std::mt19937& random) {
  constexpr Interval kDoorDistanceM{0.15, 0.35};  // From the edge of the doorway.
  const double offset_m = building.door_half_width_m() + SampleUniform(random, kDoorDistanceM);
  const double y_m = random() % 2 == 0 ? offset_m : -offset_m;
  return {std::move(panel),
          {PanelRole::kHallStation},
          {building.rooms[kLobbyRoomIndex].bounds.br().x, y_m},
          {0, -1},
          building.dimensions.button_height_m,
          "",
          random};
}

MountedPanel::MountedPanel(Panel panel, PanelWiring wiring, cv::Point2d anchor, cv::Point2d right,
                           const Interval& height_m, const std::string& requested_label, std::mt19937& random)
    : panel_(std::move(panel)), wiring_(wiring) {
  constexpr Interval kFaceplateProtrusionM{0.002, 0.015};  // From the wall.
  const Eigen::Vector3d x_axis(right.x, right.y, 0);
  const Eigen::Vector3d normal = x_axis.cross(Eigen::Vector3d::UnitZ());
  world_from_panel_.linear() << x_axis, Eigen::Vector3d::UnitZ(), normal;

  const Eigen::AlignedBox2d floor_buttons = ComputeButtonBounds(panel_, panel_.floor_labels);
  const double slack_m = height_m.max - height_m.min - floor_buttons.sizes().y() * panel_.meters_per_pixel;
  const double center_height_m =
      (height_m.min + height_m.max) / 2 + SampleSymmetric(random, std::max(0.0, slack_m) / 2);
  const Eigen::Vector3d center = ProjectPixel(ComputeButtonBounds(panel_).center().x(), floor_buttons.center().y());
  world_from_panel_.translation() = Eigen::Vector3d(anchor.x, anchor.y, center_height_m) - center +
                                    (SampleUniform(random, kFaceplateProtrusionM) + kButtonProtrusionM) * normal;
  if (requested_label.empty()) return;
  const double requested_height_m = GetButtonPosition(requested_label).z();
  world_from_panel_.translation().z() +=
      std::clamp(requested_height_m, height_m.min, height_m.max) - requested_height_m;
}

Eigen::Vector3d MountedPanel::ProjectPixel(double x_px, double y_px) const {
  return world_from_panel_ *
         (panel_.meters_per_pixel * Eigen::Vector3d(x_px - panel_.image.cols / 2.0, panel_.image.rows / 2.0 - y_px, 0));
}

Eigen::Vector3d MountedPanel::GetButtonPosition(const std::string& label) const {
  const Box& box = std::ranges::find(panel_.buttons, label, &Panel::Button::label)->box;
  return ProjectPixel(box.center_x(), box.center_y());
}

cv::Mat MountedPanel::DrawTexture(const PanelIndicators& indicators) const {
  Panel copy = panel_;
  copy.image = panel_.image.clone();
  copy.DrawDisplay(indicators.floor_label, indicators.direction);
  for (int i = 0; i < button_count(); ++i) {
    if (indicators.lit_lamps[i]) copy.DrawLitLamp(i);
  }
  return copy.image;
}

}  // namespace bellhop::sim
