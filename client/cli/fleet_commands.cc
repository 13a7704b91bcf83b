// The subcommands that list and stop the fleet, and store the plans that the console shows it on.
#include "client/cli/fleet_commands.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/level_plan_files.h"
#include "client/cli/output.h"
#include "common/files.h"
#include "common/geometry/angles.h"
#include "common/util/replica_state.h"

namespace bellhop::cli {
namespace {

std::string FormatPlanarPose(const v1::Pose2& pose) {
  return absl::StrFormat("%.2f, %.2f, %.0f deg", pose.x(), pose.y(), ToDegrees(pose.yaw_rad()));
}

// Describes a ride that is running or that needs an operator.
std::string FormatFleetRide(const v1::RideStatus& ride) {
  const bool is_stranded = ride.phase() == v1::RIDE_PHASE_STRANDED;
  const bool is_running = ride.phase() != v1::RIDE_PHASE_UNSPECIFIED && ride.phase() < v1::RIDE_PHASE_ARRIVED;
  if (!is_stranded && !is_running) return "";
  return absl::StrCat(is_stranded ? "STRANDED" : FormatEnumName(v1::RidePhase_Name(ride.phase()), "RIDE_PHASE_"), ": ",
                      ride.car().empty() ? ride.lift() : ride.car(), " to ", ride.to_level());
}

// Prints `table` without the columns that are empty below the heading. Robots supply the text, so it is escaped.
void PrintNonEmptyColumns(Table table) {
  for (ptrdiff_t column = std::ssize(table[0]) - 1; column >= 0 && table.size() > 1; --column) {
    const bool is_empty =
        std::all_of(table.begin() + 1, table.end(), [&](const auto& row) { return row[column].empty(); });
    for (auto& row : table) {
      if (std::ranges::any_of(row[column], absl::ascii_iscntrl)) row[column] = absl::Utf8SafeCEscape(row[column]);
      if (is_empty) row.erase(row.begin() + column);
    }
  }
  PrintTable(table);
}

void PrintRobots(const google::protobuf::RepeatedPtrField<v1::Robot>& robots, bool show_server) {
  Table table = {{"ROBOT", "CONNECTED", "TASK", "MAP", "LAST SEEN IN", "LAST CONTACT", "POSE", "RIDE", "SERVER",
                  "ANSWERED BY", "REPLICA", "FAULT"}};
  for (const v1::Robot& robot : robots) {
    const v1::WatchStatusResponse& status = robot.status();
    table.push_back({robot.name(), robot.connected() ? "yes" : "no", robot.task(), robot.map(),
                     FormatPlacePath(robot.last_seen().level(), robot.last_seen().place()),
                     FormatTimestamp(robot.last_contact_time()), robot.has_pose() ? FormatPlanarPose(robot.pose()) : "",
                     FormatFleetRide(status.ride()), show_server ? robot.server() : "",
                     status.has_replica() ? FormatAnsweringServer(status.replica()) : "",
                     status.has_replica() ? FormatReplicaState(status.replica()) : "",
                     status.ride().phase() == v1::RIDE_PHASE_STRANDED && status.fault().empty() ? status.ride().reason()
                                                                                                : status.fault()});
  }
  PrintNonEmptyColumns(std::move(table));
}

void PrintFleetLeases(const Client& client) {
  Table table = {{"MAP", "LIFT", "CAR", "ROBOT", "LEASE", "SINCE"}};
  for (const v1::Map& map : ValueOrThrow(client.ListMaps())) {
    v1::ListLeasesResponse leases = ValueOrThrow(client.ListLeases(map.name()));
    leases.mutable_leases()->MergeFrom(leases.queue());
    for (const v1::Lease& lease : leases.leases()) {
      table.push_back(
          {map.name(), lease.lift(), lease.car(), lease.robot(),
           FormatEnumName(v1::LeaseState_Name(lease.state()), "LEASE_STATE_") + (lease.overdue() ? ", OVERDUE" : ""),
           FormatTimestamp(lease.has_state_time() ? lease.state_time() : lease.update_time())});
    }
  }
  if (table.size() == 1) return;
  std::cout << "\n";
  PrintNonEmptyColumns(std::move(table));
}

void ShowFleet(const GlobalOptions& globals) {
  const Client client = globals.CreateClient();
  const v1::ListRobotsResponse fleet = ValueOrThrow(client.ListRobots());
  if (globals.json) return PrintJson(fleet);
  PrintRobots(fleet.robots(), fleet.servers_size() > 1);
  for (const v1::FleetServer& server : fleet.servers()) {
    if (!server.live())
      std::cout << "server " << server.name() << " has not reported since " << FormatTimestamp(server.update_time())
                << "\n";
  }
  PrintFleetLeases(client);
}

void StopFleet(const GlobalOptions& globals, const std::optional<double>& timeout_s) {
  v1::StopRobotsRequest request;
  if (timeout_s) request.set_timeout_s(*timeout_s);
  const v1::StopRobotsResponse response =
      ValueOrThrow(globals.CreateClient().CallFleet(&Client::Fleet::StopRobots, request));
  if (globals.json) {
    PrintJson(response);
  } else {
    std::cout << response.confirmed_size() << " of " << response.confirmed_size() + response.unconfirmed_size()
              << " robots confirmed the stop\n";
    if (!response.unconfirmed().empty()) PrintRobots(response.unconfirmed(), /*show_server=*/true);
  }
  std::vector<std::string> failures;
  if (!response.unconfirmed().empty())
    failures.push_back(absl::StrCat(response.unconfirmed_size(), " did not confirm, and may still be moving"));
  if (!response.unconfirmed_servers().empty())
    failures.push_back("these servers did not confirm: " + absl::StrJoin(response.unconfirmed_servers(), ", "));
  if (!response.store_error().empty())
    failures.push_back("the stop may not have reached other servers: " + response.store_error());
  if (!failures.empty()) throw CommandError(absl::StrJoin(failures, "; "));
}

struct PlanOptions {
  std::string map;
  std::string level;
  std::filesystem::path file;
  std::optional<double> resolution_m;
  std::optional<std::array<double, 2>> origin_m;
  std::optional<double> yaw_deg;
};

void PrintPlans(const std::vector<v1::LevelPlan>& plans) {
  Table table = {{"LEVEL", "PIXELS", "METERS", "ORIGIN"}};
  for (const v1::LevelPlan& plan : plans) {
    table.push_back(
        {plan.level(), absl::StrCat(plan.width(), "x", plan.height()),
         absl::StrFormat("%.1fx%.1f", plan.width() * plan.resolution_m(), plan.height() * plan.resolution_m()),
         FormatPlanarPose(plan.origin())});
  }
  PrintTable(table);
}

void SetPlan(const GlobalOptions& globals, const PlanOptions& options) {
  v1::PutLevelPlanRequest request;
  const std::string extension = absl::AsciiStrToLower(options.file.extension().string());
  if (extension == ".yaml" || extension == ".yml") {
    if (options.resolution_m || options.origin_m || options.yaw_deg)
      throw CommandError("--resolution-m, --origin and --yaw-deg are for an image; a YAML file has its own");
    request = ReadNav2Map(options.file);
  } else {
    if (!options.resolution_m)
      throw CommandError("an image needs --resolution-m, the meters per pixel; or pass its Nav2 map YAML");
    v1::LevelPlan& plan = *request.mutable_plan();
    plan.set_image(ValueOrThrow(ReadFile(options.file)));
    plan.set_resolution_m(*options.resolution_m);
    plan.mutable_origin()->set_x(options.origin_m ? (*options.origin_m)[0] : 0);
    plan.mutable_origin()->set_y(options.origin_m ? (*options.origin_m)[1] : 0);
    plan.mutable_origin()->set_yaw_rad(ToRadians(options.yaw_deg.value_or(0)));
  }
  request.set_map(options.map);
  if (!options.level.empty()) request.mutable_plan()->set_level(options.level);
  const v1::LevelPlan plan = ValueOrThrow(globals.CreateClient().CallFleet(&Client::Fleet::PutLevelPlan, request));
  globals.json ? PrintJson(plan) : PrintPlans({plan});
}

void AddPlanCommands(CLI::App& plan, const GlobalOptions& globals) {
  constexpr const char* kLevelHelp = "The level's name; leave it out on a map without levels";
  AddCommand<PlanOptions>(
      plan, "set", "Store a level's plan",
      [&](CLI::App& command, PlanOptions& options) {
        command.add_option("MAP", options.map, "The map's name")->required();
        command.add_option("FILE", options.file, "A Nav2 map YAML, or a PNG, JPEG, WebP or PGM image")->required();
        command.add_option("--level", options.level, kLevelHelp);
        command.add_option("--resolution-m", options.resolution_m, "An image's meters per pixel");
        command.add_option("--origin", options.origin_m, "X Y of an image's bottom left corner, in meters");
        command.add_option("--yaw-deg", options.yaw_deg, "An image's rotation about that corner, counter-clockwise");
      },
      std::bind_front(SetPlan, std::cref(globals)));
  AddCommand<v1::ListLevelPlansRequest>(
      plan, "list", "List a map's plans",
      [](CLI::App& command, auto& request) {
        command.add_option("MAP", *request.mutable_map(), "The map's name")->required();
      },
      [&](const auto& request) {
        const auto response = ValueOrThrow(globals.CreateClient().CallFleet(&Client::Fleet::ListLevelPlans, request));
        globals.json ? PrintJson(response) : PrintPlans({response.plans().begin(), response.plans().end()});
      });
  AddCommand<v1::DeleteLevelPlanRequest>(
      plan, "delete", "Remove a level's plan",
      [&](CLI::App& command, auto& request) {
        command.add_option("MAP", *request.mutable_map(), "The map's name")->required();
        command.add_option("--level", *request.mutable_level(), kLevelHelp);
      },
      [&](const auto& request) {
        ThrowIfError(globals.CreateClient().CallFleet(&Client::Fleet::DeleteLevelPlan, request));
      });
}

}  // namespace

void AddFleetCommands(CLI::App& app, const GlobalOptions& globals) {
  CLI::App* fleet = app.add_subcommand("fleet", "List the robots of every server, or stop them all");
  fleet->require_subcommand(0, 1)->callback([fleet, &globals] {
    if (fleet->get_subcommands().empty()) ShowFleet(globals);
  });
  AddCommand<std::optional<double>>(
      *fleet, "stop", "Halt every robot on every server, and list those that do not confirm",
      [](CLI::App& command, std::optional<double>& timeout_s) {
        command.add_option("--timeout-s", timeout_s, "How long to wait for confirmations; by default, 3");
      },
      std::bind_front(StopFleet, std::cref(globals)));
  CLI::App* plan =
      app.get_subcommand("map")->add_subcommand("plan", "Manage the plans that the console shows robots on");
  AddPlanCommands(*plan->require_subcommand(1), globals);
}

}  // namespace bellhop::cli
