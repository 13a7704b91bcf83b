#pragma once

#include <map>
#include <memory>

#include "simulator/world/passengers.h"

namespace bellhop::sim {

struct SiteOptions {
  LiftControllerOptions lifts;
  PassengerOptions passengers;
  // Of each lamp of a button or a lantern. If unset, all lamps work in 9 sites of 10, and none in the tenth.
  std::optional<double> dead_lamp_probability;
  bool cars_have_network = true;
  int max_robot_count = 1;
};

// The state of a building that all robots in it share: its lifts, lamps and people. Not thread-safe.
class Site {
 public:
  // Draws two numbers from `random`.
  Site(std::shared_ptr<const SiteLayout> layout, const SiteOptions& options, std::mt19937& random);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;

  // Advances in control periods until time_s() has reached `time_s`. Does nothing if it already has.
  void AdvanceTo(double time_s);

  // `robot` is any address that identifies a robot. A robot is in the building from its first update until its removal.
  void UpdateRobot(const void* robot, RobotBody body);
  void RemoveRobot(const void* robot);
  // Returns the other robots that are connected to `location`.
  std::vector<const RobotBody*> ListRobots(const Location& location, const void* excluded_robot = nullptr) const;
  // Returns whether some part of `robot`, and some part of another robot, are in the same car.
  bool IsSharingCar(const void* robot) const;

  // Applies a press of a button of layout().panels[panel_index], by someone on `level_index`.
  void PressButton(int panel_index, int button_index, int level_index);
  // Returns what a panel shows to someone on `level_index`.
  PanelIndicators GetIndicators(int panel_index, int level_index) const;
  bool IsLampDead(int panel_index, int button_index, int level_index) const;
  // Returns how far building().doors[door_index] is open for someone on `level_index`, from 0 to 1.
  double GetDoorOpenFraction(int door_index, int level_index) const;

  // While `is_open`, the landing doors stay open with no car behind them.
  void SetShaftOpen(bool is_open) { is_shaft_open_ = is_open; }
  bool is_shaft_open() const { return is_shaft_open_; }

  const SiteLayout& layout() const { return *layout_; }
  const Building& building() const { return layout_->building; }
  const SiteOptions& options() const { return options_; }
  LiftController& lifts() { return lifts_; }
  Passengers& passengers() { return passengers_; }
  const Passengers& passengers() const { return passengers_; }
  double time_s() const { return time_s_; }

 private:
  Site(std::shared_ptr<const SiteLayout> layout, const SiteOptions& options, std::array<uint32_t, 2> seeds);
  void UpdateLightCurtains();

  std::shared_ptr<const SiteLayout> layout_;
  SiteOptions options_;
  LiftController lifts_;
  Passengers passengers_;
  std::map<std::array<int, 3>, bool> dead_lamps_;  // By the arguments of IsLampDead.
  // For each panel and button: whether it has been pressed, if it makes no call. Such a lamp stays lit.
  std::vector<std::vector<bool>> latched_lamps_;
  std::vector<const void*> robot_ids_;  // In the order of robots_.
  std::vector<RobotBody> robots_;
  bool is_shaft_open_ = false;
  double time_s_ = 0;
};

// Returns whether the bounding box of `outline` overlaps `area`.
bool Overlaps(const Outline& outline, const cv::Rect2d& area);

}  // namespace bellhop::sim
