#include "simulator/world/site.h"

#include "robot_agent/hardware/hardware.h"

namespace bellhop::sim {
namespace {

std::vector<double> ListLevelHeights(const Building& building) {
  std::vector<double> heights_m;
  heights_m.reserve(building.levels.size());
  for (const Level& level : building.levels) heights_m.push_back(level.height_m);
  return heights_m;
}

// A lantern has one lamp for each direction, as a hall station has one button.
int GetHallDirection(int button_index) { return button_index == 0 ? 1 : -1; }

bool IsInLobby(PanelRole role) { return role == PanelRole::kHallStation || role == PanelRole::kHallLantern; }

}  // namespace

bool Overlaps(const Outline& outline, const cv::Rect2d& area) {
  const auto [west, east] = std::ranges::minmax(outline, {}, &cv::Point2f::x);
  const auto [south, north] = std::ranges::minmax(outline, {}, &cv::Point2f::y);
  return east.x > area.x && west.x < area.br().x && north.y > area.y && south.y < area.br().y;
}

Site::Site(std::shared_ptr<const SiteLayout> layout, const SiteOptions& options, std::mt19937& random)
    : Site(std::move(layout), options, {static_cast<uint32_t>(random()), static_cast<uint32_t>(random())}) {}

Site::Site(std::shared_ptr<const SiteLayout> layout, const SiteOptions& options, std::array<uint32_t, 2> seeds)
    : layout_(std::move(layout)),
      options_(options),
      lifts_(ListLevelHeights(building()), building().car_count, seeds[1], options.lifts),
      passengers_(*layout_, lifts_, ~seeds[1], options.passengers) {
  constexpr int kLanternLampCount = 2;
  std::mt19937 random(seeds[0]);
  const double dead_lamp_probability = options.dead_lamp_probability.value_or(seeds[0] % 10 == 9 ? 1 : 0);
  for (int panel_index = 0; const MountedPanel& mounted : layout_->panels) {
    const PanelRole role = mounted.wiring().role;
    latched_lamps_.emplace_back(mounted.button_count());
    for (int lamp = 0; lamp < (role == PanelRole::kHallLantern ? kLanternLampCount : mounted.button_count()); ++lamp) {
      for (int level_index = 0; level_index < (IsInLobby(role) ? std::ssize(building().levels) : 1); ++level_index)
        dead_lamps_[{panel_index, lamp, level_index}] = SampleBernoulli(random, dead_lamp_probability);
    }
    ++panel_index;
  }
}

void Site::AdvanceTo(double time_s) {
  constexpr double kPeriodS = agent::Hardware::kPeriodS;
  while (time_s_ < time_s - kPeriodS / 2) {
    time_s_ += kPeriodS;
    passengers_.Step(kPeriodS, robots_);
    if (!layout_->HasOperatingLift() || is_shaft_open_) continue;
    UpdateLightCurtains();
    lifts_.Step(kPeriodS);
  }
}

void Site::UpdateLightCurtains() {
  const cv::Point2d person_half_size_m(kPersonRadiusM, 0);
  for (int car_index = 0; car_index < building().car_count; ++car_index) {
    const CarStatus& car = lifts_.car(car_index);
    if (car.door_open_fraction == 0) continue;
    const cv::Rect2d doorway = building().GetDoorwayBounds(building().GetDoorIndex(car_index, car.level_index));
    const cv::Rect2d person_area(doorway.tl() - person_half_size_m, doorway.br() + person_half_size_m);
    if (std::ranges::any_of(ListRobots({car.level_index}),
                            [&](const RobotBody* robot) { return Overlaps(robot->outline, doorway); }) ||
        std::ranges::any_of(passengers_.ListPeople({car.level_index}),
                            [&](const Person& person) { return person_area.contains(person.position); }))
      lifts_.HoldDoor(car_index);
  }
}

bool Site::IsSharingCar(const void* robot) const {
  for (int car_index = 0; car_index < building().car_count; ++car_index) {
    const auto count_robots = [&](const void* excluded_robot) {
      return std::ranges::count_if(ListRobots({0, car_index}, excluded_robot), [&](const RobotBody* body) {
        return Overlaps(body->outline, building().car(car_index).bounds);
      });
    };
    const int other_count = count_robots(robot);
    if (other_count > 0 && count_robots(nullptr) > other_count) return true;
  }
  return false;
}

void Site::UpdateRobot(const void* robot, RobotBody body) {
  const size_t index = std::ranges::find(robot_ids_, robot) - robot_ids_.begin();
  if (index == robot_ids_.size()) {
    robot_ids_.push_back(robot);
    robots_.emplace_back();
  }
  robots_[index] = std::move(body);
}

void Site::RemoveRobot(const void* robot) {
  const auto id = std::ranges::find(robot_ids_, robot);
  if (id == robot_ids_.end()) return;
  robots_.erase(robots_.begin() + (id - robot_ids_.begin()));
  robot_ids_.erase(id);
}

std::vector<const RobotBody*> Site::ListRobots(const Location& location, const void* excluded_robot) const {
  std::vector<const RobotBody*> robots;
  for (size_t i = 0; i < robots_.size(); ++i) {
    if (robot_ids_[i] != excluded_robot && AreConnected(location, robots_[i].location, lifts_))
      robots.push_back(&robots_[i]);
  }
  return robots;
}

void Site::PressButton(int panel_index, int button_index, int level_index) {
  const PanelWiring& wiring = layout_->panels[panel_index].wiring();
  // On a generated panel, the index of a floor button is its level index.
  if (layout_->HasOperatingLift() && wiring.role == PanelRole::kHallStation) {
    lifts_.PressHallButton(level_index, GetHallDirection(button_index));
  } else if (layout_->HasOperatingLift() && button_index < std::ssize(building().levels)) {
    lifts_.PressCarButton(wiring.car_index, button_index);
  } else {
    latched_lamps_[panel_index][button_index] = true;
  }
}

bool Site::IsLampDead(int panel_index, int button_index, int level_index) const {
  return dead_lamps_.at(
      {panel_index, button_index, IsInLobby(layout_->panels[panel_index].wiring().role) ? level_index : 0});
}

PanelIndicators Site::GetIndicators(int panel_index, int level_index) const {
  const PanelWiring& wiring = layout_->panels[panel_index].wiring();
  const CarStatus& car = lifts_.car(wiring.car_index);
  PanelIndicators indicators{latched_lamps_[panel_index]};
  std::vector<bool>& lamps = indicators.lit_lamps;
  if (layout_->HasOperatingLift() && !IsInLobby(wiring.role)) {
    indicators.floor_label = building().levels[car.level_index].name;
    indicators.direction = car.direction;
    for (size_t i = 0; i < std::min(lamps.size(), building().levels.size()); ++i)
      lamps[i] = lifts_.HasCarCall(wiring.car_index, i);
  } else if (layout_->HasOperatingLift() && wiring.role == PanelRole::kHallStation) {
    for (size_t i = 0; i < lamps.size(); ++i) lamps[i] = lifts_.HasHallCall(level_index, GetHallDirection(i));
  } else if (wiring.role == PanelRole::kHallLantern && car.lantern_level_index == level_index &&
             !IsLampDead(panel_index, car.direction == GetHallDirection(0) ? 0 : 1, level_index)) {
    indicators.direction = car.direction;
  }
  for (size_t i = 0; i < lamps.size(); ++i) lamps[i] = lamps[i] && !IsLampDead(panel_index, i, level_index);
  return indicators;
}

double Site::GetDoorOpenFraction(int door_index, int level_index) const {
  if (!layout_->HasOperatingLift() || is_shaft_open_) return 1;
  const int car_index = building().doors[door_index].car_index;
  const CarStatus& car = lifts_.car(car_index);
  const bool is_served =
      car.level_index == level_index && building().GetDoorIndex(car_index, level_index) == door_index;
  return is_served ? car.door_open_fraction : 0;
}

}  // namespace bellhop::sim
