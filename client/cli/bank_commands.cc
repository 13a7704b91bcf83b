#include "client/cli/bank_commands.h"

#include <google/protobuf/util/json_util.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/agent_calls.h"
#include "client/cli/output.h"
#include "common/files.h"
#include "common/geometry/angles.h"
#include "common/lifts/bank.h"

namespace bellhop::cli {
namespace {

// The arguments of all bank subcommands. An optional that is not set leaves its field as it is.
struct BankOptions {
  std::string map;
  std::string lift;
  std::string car;
  std::string file;
  std::vector<std::string> levels;
  std::vector<std::string> heights;
  std::vector<double> pose;  // x and y in meters, and the yaw in degrees.
  std::optional<double> width_m;
  std::optional<double> depth_m;
  std::optional<double> height_m;
  std::optional<bool> has_network;
  std::optional<bool> is_rear;
  bool all_levels = false;
  bool learn = false;
  bool forget = false;
};

std::string FormatLength(bool is_set, double value_m) { return is_set ? FormatFixed(value_m, 2) : "-"; }

std::string FormatFloorPose(const v1::Pose2& pose) {
  return absl::StrCat(FormatFixed(pose.x(), 2), " ", FormatFixed(pose.y(), 2), " ",
                      FormatFixed(ToDegrees(pose.yaw_rad()), 0));
}

v1::Pose2 MakeFloorPose(const std::vector<double>& values) {
  v1::Pose2 pose;
  pose.set_x(values.at(0));
  pose.set_y(values.at(1));
  pose.set_yaw_rad(ToRadians(values.at(2)));
  return pose;
}

// Prints a blank line and `table`, unless that has only its headings.
void PrintSection(const Table& table) {
  if (table.size() < 2) return;
  std::cout << "\n";
  PrintTable(table);
}

Table MakeLevelTable(const v1::Lift& bank) {
  std::vector<std::pair<std::string, std::string>> buttons_by_level;
  for (const v1::LiftStop& stop : bank.stops()) buttons_by_level.emplace_back(stop.level(), stop.button());
  for (const v1::LevelHeight& height : bank.heights()) {
    if (bank.stops().empty()) buttons_by_level.emplace_back(height.level(), height.level());
  }
  Table table = {{"LEVEL", "BUTTON", "HEIGHT (m)", "ABOVE", "SOURCE"}};
  for (const auto& [level, button] : buttons_by_level) {
    const auto height = std::ranges::find(bank.heights(), level, &v1::LevelHeight::level);
    if (height == bank.heights().end()) {
      table.push_back({level, button, "-", "", ""});
    } else {
      table.push_back({level, button, FormatFixed(height->height_m(), 2), height->datum_level(),
                       height->entered() ? "entered" : absl::StrCat(height->ride_count(), " rides")});
    }
  }
  return table;
}

void PrintBank(const GlobalOptions& globals, const v1::Lift& bank) {
  if (globals.json) return PrintJson(bank);
  Table cars = {{"BANK", "CAR", "WIDTH (m)", "DEPTH (m)", "NETWORK", "PANEL", "DISPLAY (m)", "LEVELS"}};
  Table doors = {{"CAR", "LEVEL", "DOOR", "X Y YAW (m, deg)", "WIDTH (m)", "LANTERN (m)"}};
  for (const v1::Car& car : bank.cars()) {
    cars.push_back({bank.name(), car.name(), FormatLength(car.has_width_m(), car.width_m()),
                    FormatLength(car.has_depth_m(), car.depth_m()), car.has_network() ? "yes" : "no",
                    car.confirmed_labels().empty() ? "-" : "confirmed",
                    FormatLength(car.has_display_height_m(), car.display_height_m()),
                    car.levels().empty() ? "all" : absl::StrJoin(car.levels(), " ")});
    for (const v1::CarDoor& door : car.doors()) {
      doors.push_back({car.name(), door.level(), door.side() == v1::DOOR_SIDE_REAR ? "rear" : "front",
                       door.has_pose() ? FormatFloorPose(door.pose()) : "-",
                       FormatLength(door.has_width_m(), door.width_m()),
                       FormatLength(door.has_lantern_height_m(), door.lantern_height_m())});
    }
  }
  Table stations = {{"HALL STATION ON", "X Y YAW (m, deg)", "HEIGHT (m)"}};
  for (const v1::HallStation& station : bank.hall_stations()) {
    stations.push_back(
        {station.level(), FormatFloorPose(station.pose()), FormatLength(station.has_height_m(), station.height_m())});
  }
  PrintTable(cars);
  for (const Table& table : {MakeLevelTable(bank), doors, stations}) PrintSection(table);
}

// Returns the bank that has the name `name`, or a car of that name. Returns null if there is none.
const v1::Lift* FindBank(const v1::ListLiftsResponse& stored, const std::string& name) {
  const auto bank = std::ranges::find_if(
      stored.lifts(), [&](const v1::Lift& candidate) { return candidate.name() == name || FindCar(candidate, name); });
  return bank != stored.lifts().end() ? &*bank : nullptr;
}

const v1::Lift& GetBank(const v1::ListLiftsResponse& stored, const std::string& name) {
  if (const v1::Lift* bank = FindBank(stored, name)) return *bank;
  std::vector<std::string> names;
  for (const v1::Lift& bank : stored.lifts()) names.push_back(bank.name());
  throw CommandError(absl::StrCat("the map has no bank or car '", name, "'; ",
                                  names.empty() ? "`bellhop lift stops` and `bellhop lift car` create one"
                                                : "its banks are: " + absl::StrJoin(names, ", ")));
}

void ShowBanks(const GlobalOptions& globals, const BankOptions& options) {
  const v1::ListLiftsResponse stored = ValueOrThrow(globals.CreateClient().ListResolvedLifts(options.map));
  if (!options.lift.empty()) return PrintBank(globals, GetBank(stored, options.lift));
  for (const v1::Lift& bank : stored.lifts()) {
    if (&bank != &stored.lifts(0) && !globals.json) std::cout << "\n";
    PrintBank(globals, bank);
  }
}

// Reads the map's banks, stores the bank that `make_request` sets unless the map has changed since, and prints it.
void EditBank(const GlobalOptions& globals, const std::string& map,
              const std::function<void(const v1::ListLiftsResponse&, v1::PutLiftRequest&)>& make_request) {
  const Client client = globals.CreateClient();
  const v1::ListLiftsResponse stored = ValueOrThrow(client.ListResolvedLifts(map));
  v1::PutLiftRequest request;
  request.set_map(map);
  request.set_replace_all(true);
  request.set_base_version_id(stored.version_id());
  make_request(stored, request);
  ThrowIfError(client.EditMap(&Client::Maps::PutLift, request));
  const v1::ListLiftsResponse updated = ValueOrThrow(client.ListResolvedLifts(map));
  if (const v1::Lift* bank = FindBank(updated, request.lift().name())) PrintBank(globals, *bank);
}

// Returns the element of `elements` that `matches`, which is appended if there is none.
template <typename Element, typename Predicate>
Element& GetOrAppend(google::protobuf::RepeatedPtrField<Element>& elements, Predicate matches) {
  const auto found = std::ranges::find_if(elements, matches);
  return found != elements.end() ? *found : *elements.Add();
}

// Throws CommandError with `missing_message` if no element `matches`.
template <typename Element, typename Predicate>
void RemoveMatching(google::protobuf::RepeatedPtrField<Element>& elements, Predicate matches,
                    const std::string& missing_message) {
  const auto removed = std::ranges::remove_if(elements, matches);
  if (removed.empty()) throw CommandError(missing_message);
  elements.erase(removed.begin(), removed.end());
}

void EditCar(const BankOptions& options, const v1::ListLiftsResponse& stored, v1::PutLiftRequest& request) {
  v1::Lift& bank = *request.mutable_lift();
  bank.set_name(options.lift);
  if (const v1::Lift* stored_bank = FindBank(stored, options.lift)) bank = *stored_bank;
  const std::string& name = options.car.empty() ? options.lift : options.car;
  const auto has_name = [&](const v1::Car& car) { return car.name() == name; };
  if (options.forget) return RemoveMatching(*bank.mutable_cars(), has_name, "the bank has no car '" + name + "'");
  if (name == bank.name() && !bank.cars().empty() && FindCar(bank, name) == nullptr)
    throw CommandError("CAR is required, since the cars of '" + name + "' have names of their own");
  // The first named car replaces the one that the bank has by default, unless that has settings or a panel.
  if (const v1::Car* implicit_car = FindCar(bank, bank.name()); implicit_car != nullptr && name != bank.name()) {
    v1::Car bare_car;
    bare_car.set_name(bank.name());
    if (implicit_car->SerializeAsString() != bare_car.SerializeAsString()) {
      throw CommandError(absl::StrCat("'", bank.name(), "' is a single car with settings or a confirmed panel; give ",
                                      "the bank another name, and add '", bank.name(), "' to it as a car"));
    }
    bank.clear_cars();
  }
  v1::Car& car = GetOrAppend(*bank.mutable_cars(), has_name);
  car.set_name(name);
  if (options.width_m) car.set_width_m(*options.width_m);
  if (options.depth_m) car.set_depth_m(*options.depth_m);
  if (options.height_m) car.set_display_height_m(*options.height_m);
  if (options.has_network) car.set_has_network(*options.has_network);
  if (options.all_levels || !options.levels.empty())
    car.mutable_levels()->Assign(options.levels.begin(), options.levels.end());
}

v1::CarDoor LearnDoor(const GlobalOptions& globals, const std::string& map, const std::string& level) {
  v1::MeasureDoorRequest request;
  request.set_map(map);
  request.set_level(level);
  const v1::MeasureDoorResponse response = CallAgent(globals, &AgentStub::MeasureDoor, request);
  if (!response.has_door()) throw CommandError("cannot measure the door: " + response.reason());
  return response.door();
}

void EditDoors(const GlobalOptions& globals, const BankOptions& options) {
  if (options.learn && options.levels.size() > 1)
    throw CommandError("--learn takes one LEVEL, the robot's; copy the result to identical levels with --pose");
  const v1::CarDoor measured = options.learn ? LearnDoor(globals, options.map, options.levels.at(0)) : v1::CarDoor();
  EditBank(globals, options.map, [&](const v1::ListLiftsResponse& stored, v1::PutLiftRequest& request) {
    v1::Lift& bank = *request.mutable_lift() = GetBank(stored, options.car);
    const auto car = std::ranges::find(*bank.mutable_cars(), options.car, &v1::Car::name);
    if (car == bank.mutable_cars()->end())
      throw CommandError("CAR: '" + options.car + "' is a bank; expected the name of one of its cars");
    for (const std::string& level : options.levels) {
      const auto is_on_level = [&](const v1::CarDoor& door) { return door.level() == level; };
      if (options.forget) {
        RemoveMatching(*car->mutable_doors(), is_on_level, "the car has no stored door on level '" + level + "'");
        continue;
      }
      v1::CarDoor& door = GetOrAppend(*car->mutable_doors(), is_on_level);
      door.set_level(level);
      if (options.learn) *door.mutable_pose() = measured.pose();
      if (!options.pose.empty()) *door.mutable_pose() = MakeFloorPose(options.pose);
      if (options.learn || options.width_m) door.set_width_m(options.width_m.value_or(measured.width_m()));
      if (options.height_m) door.set_lantern_height_m(*options.height_m);
      if (options.is_rear) door.set_side(*options.is_rear ? v1::DOOR_SIDE_REAR : v1::DOOR_SIDE_FRONT);
    }
  });
}

void EditHallStations(const BankOptions& options, const v1::ListLiftsResponse& stored, v1::PutLiftRequest& request) {
  static constexpr double kSameStationDistanceM = 0.5;
  if (options.pose.empty() && !options.forget) throw CommandError("--pose is required, unless --forget is given");
  auto& stations = *(*request.mutable_lift() = GetBank(stored, options.lift)).mutable_hall_stations();
  for (const std::string& level : options.levels) {
    const auto is_selected = [&](const v1::HallStation& station) {
      return station.level() == level &&
             (options.pose.empty() || std::hypot(station.pose().x() - options.pose[0],
                                                 station.pose().y() - options.pose[1]) < kSameStationDistanceM);
    };
    if (options.forget) {
      RemoveMatching(stations, is_selected, "the bank has no such hall station on level '" + level + "'");
      continue;
    }
    v1::HallStation& station = GetOrAppend(stations, is_selected);
    station.set_level(level);
    *station.mutable_pose() = MakeFloorPose(options.pose);
    if (options.height_m) station.set_height_m(*options.height_m);
  }
}

void EditHeights(const BankOptions& options, const v1::ListLiftsResponse& stored, v1::PutLiftRequest& request) {
  v1::Lift& bank = *request.mutable_lift() = GetBank(stored, options.lift);
  request.set_clear_rises(options.forget);
  for (const std::string& text : options.heights) {
    const size_t separator_index = text.rfind('=');
    const std::string level(absl::StripAsciiWhitespace(text.substr(0, separator_index)));
    const std::string value = separator_index != std::string::npos ? text.substr(separator_index + 1) : "none";
    double height_m = 0;
    if (!value.empty() && !absl::SimpleAtod(value, &height_m))
      throw CommandError("HEIGHT: is '" + text + "'; expected LEVEL=METERS, such as 2=7.25");
    const auto stop = std::ranges::find(*bank.mutable_stops(), level, &v1::LiftStop::level);
    if (stop == bank.mutable_stops()->end())
      throw CommandError("HEIGHT: '" + level + "' is not a stop of '" + bank.name() + "'; see `bellhop lift stops`");
    value.empty() ? stop->clear_height_m() : stop->set_height_m(height_m);
  }
}

void ReadBankFile(const BankOptions& options, const v1::ListLiftsResponse& /*stored*/, v1::PutLiftRequest& request) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string json = ValueOrThrow(ReadFile(options.file));
  ThrowIfError(PrefixError(options.file, google::protobuf::util::JsonStringToMessage(
                                             absl::StripPrefix(json, kByteOrderMark), request.mutable_lift())));
}

void DeleteBank(const BankOptions& options, const v1::ListLiftsResponse& stored, v1::PutLiftRequest& request) {
  const std::string& name = GetBank(stored, options.lift).name();
  if (name != options.lift)
    throw CommandError("'" + options.lift + "' is a car of '" + name + "'; remove it with `bellhop lift car --forget`");
  request.mutable_lift()->set_name(name);
  request.set_clear_rises(true);
}

CLI::Option* AddPoseOption(CLI::App& command, BankOptions& options, const std::string& description) {
  return command.add_option("--pose", options.pose, description)->expected(3)->type_name("X Y YAW_DEG");
}

void AddCarArguments(CLI::App& command, BankOptions& options) {
  command.add_option("BANK", options.lift, "The bank's name")->required();
  command.add_option("CAR", options.car, "The car's name; by default the bank's, for a single lift");
  command.add_option("--width-m", options.width_m, "The inside width, along the front door");
  command.add_option("--depth-m", options.depth_m, "The inside depth");
  command.add_option("--display-height-m", options.height_m, "The floor display's height above the car's floor");
  command.add_flag("--network,!--no-network", options.has_network, "Whether robots reach the server from inside");
  CLI::Option* levels = command.add_option("--levels", options.levels, "The levels that it serves");
  command.add_flag("--all-levels", options.all_levels, "Serve all of the bank's stops")->excludes(levels);
  command.add_flag("--forget", options.forget, "Remove the car");
}

void AddDoorArguments(CLI::App& command, BankOptions& options) {
  command.add_option("CAR", options.car, "The car's name")->required();
  command.add_option("LEVEL", options.levels, "The levels that have this door")->required();
  CLI::Option* pose = AddPoseOption(command, options, "The gap's center in the lobby's wall, facing into the car");
  CLI::Option* learn =
      command.add_flag("--learn", options.learn, "Measure the pose and width with a robot that faces the door")
          ->excludes(pose);
  command.add_option("--width-m", options.width_m, "The clear width");
  command.add_option("--lantern-height-m", options.height_m, "The hall lantern's height above the floor");
  command.add_flag("--rear,!--front", options.is_rear, "Which of the car's doors opens there");
  command.add_flag("--forget", options.forget, "Remove the door")->excludes(pose)->excludes(learn);
}

void AddStationArguments(CLI::App& command, BankOptions& options) {
  command.add_option("BANK", options.lift, "The bank's name")->required();
  command.add_option("LEVEL", options.levels, "The levels that have this station")->required();
  AddPoseOption(command, options, "The point on the wall, facing into the wall; it replaces one within 0.5 m");
  command.add_option("--height-m", options.height_m, "The buttons' height above the floor");
  command.add_flag("--forget", options.forget, "Remove the station at --pose, or all on those levels");
}

void AddHeightArguments(CLI::App& command, BankOptions& options) {
  command.add_option("BANK", options.lift, "The bank's name")->required();
  command.add_option("HEIGHT", options.heights, "LEVEL=METERS above any datum; LEVEL= removes one");
  command.add_flag("--forget-learned", options.forget, "Erase what rides in this bank have measured");
  command.require_option(3, 0);
}

}  // namespace

void AddBankCommands(CLI::App& lift, const GlobalOptions& globals) {
  using AddArguments = void (*)(CLI::App&, BankOptions&);
  const auto add_command = [&](const char* name, const char* description, AddArguments add_arguments, auto handler) {
    AddCommand<BankOptions>(
        lift, name, description,
        [&](CLI::App& command, BankOptions& options) {
          command.add_option("MAP", options.map, "The map's name")->required();
          add_arguments(command, options);
        },
        handler);
  };
  const auto make_edit_handler = [&globals](auto make_request) {
    return [&globals, make_request](const BankOptions& options) {
      EditBank(globals, options.map, std::bind_front(make_request, options));
    };
  };
  add_command(
      "show", "Show banks: their cars, levels' heights, doors and hall stations",
      [](CLI::App& command, BankOptions& options) { command.add_option("BANK", options.lift, "The bank's name"); },
      std::bind_front(ShowBanks, std::cref(globals)));
  add_command("car", "Add a car to a bank, or change it", AddCarArguments, make_edit_handler(EditCar));
  add_command("door", "Set or learn a car's door on some levels", AddDoorArguments,
              std::bind_front(EditDoors, std::cref(globals)));
  add_command("station", "Add or remove a bank's hall stations", AddStationArguments,
              make_edit_handler(EditHallStations));
  add_command("heights", "Enter the heights of a bank's levels", AddHeightArguments, make_edit_handler(EditHeights));
  add_command(
      "set", "Store a whole bank from a file",
      [](CLI::App& command, BankOptions& options) {
        command.add_option("FILE", options.file, "One bank, as `lift show --json` prints it")->required();
      },
      make_edit_handler(ReadBankFile));
  add_command(
      "delete", "Delete a bank and its learned heights, but not its cars' panels",
      [](CLI::App& command, BankOptions& options) {
        command.add_option("BANK", options.lift, "The bank's name")->required();
      },
      make_edit_handler(DeleteBank));
}

}  // namespace bellhop::cli
