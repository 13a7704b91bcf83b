// The `bellhop lift` subcommands for stops and leases.
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "client/cli/bank_commands.h"
#include "client/cli/output.h"
#include "common/lifts/bank.h"

namespace bellhop::cli {
namespace {

struct LiftOptions {
  std::string map;
  std::string lift;
  std::vector<std::string> stops;
  bool forget = false;
};

// A lift may serve a level that is not mapped yet, so these are no errors.
void WarnOfUnknownStops(const Client& client, const std::string& map_name, const v1::Lift& lift) {
  const v1::Map map = ValueOrThrow(client.GetMap(map_name));
  const v1::ListPanelsResponse stored = ValueOrThrow(client.ListPanels(map_name));
  std::set<std::string> labels;
  for (const v1::Panel& panel : stored.panels()) {
    if (panel.lift() != lift.name() && FindCar(lift, panel.lift()) == nullptr) continue;
    for (const v1::Button& button : panel.buttons()) labels.insert(button.label());
  }
  for (const v1::LiftStop& stop : lift.stops()) {
    if (std::ranges::count(map.levels(), stop.level()) == 0) {
      std::cerr << "Warning: the map has no level '" << stop.level()
                << "'; its levels are: " << absl::StrJoin(map.levels(), ", ") << "\n";
    }
    if (!labels.empty() && !labels.contains(stop.button()))
      std::cerr << "Warning: no stored panel of lift '" << lift.name() << "' has a button '" << stop.button() << "'\n";
  }
}

void UpdateAndListStops(const GlobalOptions& globals, const LiftOptions& options) {
  const Client client = globals.CreateClient();
  v1::PutLiftRequest request;
  request.set_map(options.map);
  request.mutable_lift()->set_name(options.lift);
  for (const std::string& text : options.stops) {
    const size_t separator_index = text.rfind('=');
    v1::LiftStop& stop = *request.mutable_lift()->add_stops();
    stop.set_level(absl::StripAsciiWhitespace(text.substr(0, separator_index)));
    if (separator_index != std::string::npos) stop.set_button(text.substr(separator_index + 1));
  }
  if (options.forget || !options.stops.empty())
    WarnOfUnknownStops(client, options.map, ValueOrThrow(client.EditMap(&Client::Maps::PutLift, request)));
  Table table = {{"LIFT", "LEVEL", "BUTTON"}};
  const v1::ListLiftsResponse stored = ValueOrThrow(client.ListLifts(options.map));
  for (const v1::Lift& lift : stored.lifts()) {
    if (!options.lift.empty() && lift.name() != options.lift) continue;
    if (globals.json) PrintJson(lift);
    for (const v1::LiftStop& stop : lift.stops()) table.push_back({lift.name(), stop.level(), stop.button()});
  }
  if (!globals.json) PrintTable(table);
}

void PrintLeases(const GlobalOptions& globals, const LiftOptions& options) {
  const v1::ListLeasesResponse response = ValueOrThrow(globals.CreateClient().ListLeases(options.map));
  if (globals.json) return PrintJson(response);
  Table table = {{"LIFT", "ROBOT", "STATE", "SINCE", "CAR", "FROM", "TO", ""}};
  for (const auto* leases : {&response.leases(), &response.queue()}) {
    for (const v1::Lease& lease : *leases) {
      table.push_back({lease.lift(), lease.robot(), FormatEnumName(v1::LeaseState_Name(lease.state()), "LEASE_STATE_"),
                       FormatTimestamp(lease.has_state_time() ? lease.state_time() : lease.update_time()), lease.car(),
                       lease.from_level(), lease.to_level(), lease.overdue() ? "overdue: check the car" : ""});
    }
  }
  PrintTable(table);
}

}  // namespace

void AddLiftCommands(CLI::App& app, const GlobalOptions& globals) {
  CLI::App& lift =
      *app.add_subcommand("lift", "Manage a map's lifts: banks, cars, panels, stops and leases")->require_subcommand(1);
  AddStoredPanelCommands(lift, globals);
  AddBankCommands(lift, globals);
  const auto add_map_argument = [](CLI::App& command, LiftOptions& options) {
    command.add_option("MAP", options.map, "The map's name")->required();
  };
  AddCommand<LiftOptions>(
      lift, "stops", "Show or set the levels that a lift serves, and their buttons",
      [&](CLI::App& command, LiftOptions& options) {
        add_map_argument(command, options);
        command.add_option("LIFT", options.lift, "The lift's name");
        CLI::Option* stops = command.add_option("STOP", options.stops,
                                                "LEVEL=BUTTON, or a LEVEL named as its button, from the bottom up");
        command.add_flag("--forget", options.forget, "Delete the lift's stops; `map rollback` undoes it")
            ->excludes(stops);
      },
      std::bind_front(UpdateAndListStops, std::cref(globals)));
  AddCommand<LiftOptions>(lift, "leases", "Show which robots hold which cars, and which are queued", add_map_argument,
                          std::bind_front(PrintLeases, std::cref(globals)));
  AddCommand<LiftOptions>(
      lift, "release", "Clear a car's lease; check first that no robot is in it",
      [&](CLI::App& command, LiftOptions& options) {
        add_map_argument(command, options);
        command.add_option("LIFT", options.lift, "The car's name, or that of a single lift")->required();
      },
      [&](const LiftOptions& options) { ThrowIfError(globals.CreateClient().ClearLease(options.map, options.lift)); });
}

}  // namespace bellhop::cli
