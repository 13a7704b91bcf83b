// The read-only `bellhop map` subcommands.
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/map_graph.h"
#include "client/cli/output.h"

namespace bellhop::cli {
namespace {

void ListMaps(const GlobalOptions& globals) {
  Table table = {{"MAP", "LEVELS", "PLACES", "VIEWS"}};
  for (const v1::Map& map : ValueOrThrow(globals.CreateClient().ListMaps())) {
    if (globals.json) PrintJson(map);
    table.push_back({map.name(), std::to_string(map.levels_size()), std::to_string(map.place_count()),
                     std::to_string(map.view_count())});
  }
  if (!globals.json) PrintTable(table);
}

void ShowMap(const GlobalOptions& globals, const std::string& name) {
  const Client client = globals.CreateClient();
  const v1::Map map = ValueOrThrow(client.GetMap(name));
  if (globals.json) return PrintJson(map);
  std::cout << name << ": " << map.view_count() << " views in " << map.place_count() << " places\n";
  if (map.has_draft_view_count())
    std::cout << "Its draft, with " << map.draft_view_count() << " views, is not published.\n";
  Table table = {{"LEVEL", "PLACE", "VIEWS", "LINKED TO"}};
  for (const v1::Place& place : ValueOrThrow(client.ListPlaces(name))) {
    const auto append_place_key = [](std::string* out, const v1::PlaceKey& key) { *out += FormatPlaceKey(key); };
    table.push_back({place.key().level(), place.key().name(), std::to_string(place.view_count()),
                     absl::StrJoin(place.links(), ", ", append_place_key)});
  }
  PrintTable(table);
}

void PrintViews(const GlobalOptions& globals, const std::string& name) {
  Table table = {{"ID", "LEVEL", "PLACE", "TOUR", "FRAME", "NAME"}};
  for (const v1::View& view : ValueOrThrow(globals.CreateClient().ListViews(name))) {
    if (globals.json) {
      PrintJson(view);
      continue;
    }
    table.push_back({std::to_string(view.id()), view.level(), view.place(), view.tour(),
                     view.has_frame() ? std::to_string(view.frame()) : "", view.name()});
  }
  if (!globals.json) PrintTable(table);
}

struct CheckOptions {
  std::string map;
  std::optional<std::string> level;
  bool live = false;
};

std::string FormatCheckTotals(const v1::CheckTotals& totals) {
  return absl::StrCat(totals.right(), " of ", totals.tested(), " views were found again, and ", totals.confused(),
                      " taken for another place");
}

void PrintVerdict(const v1::CheckMapResponse& report) {
  std::cout << "\n";
  if (report.has_before_draft()) {
    std::cout << "The live map's views without the draft: " << FormatCheckTotals(report.before_draft())
              << "\nThe live map's views with the draft: " << FormatCheckTotals(report.after_draft()) << "\n";
  }
  std::cout << (report.has_before_draft() ? "Verdict with the draft: " : "Verdict: ")
            << FormatEnumName(v1::Verdict_Name(report.verdict()), "VERDICT_") << "; "
            << FormatCheckTotals(report.totals()) << "\n";
  for (int i = 0; i < report.actions_size(); ++i) std::cout << i + 1 << ". " << report.actions(i) << "\n";
}

void PrintMapCheck(const GlobalOptions& globals, const CheckOptions& options) {
  const Client client = globals.CreateClient();
  v1::CheckMapRequest request;
  request.set_map(options.map);
  if (options.level) request.set_level(*options.level);
  request.set_draft(!options.live && ValueOrThrow(client.GetMap(options.map)).has_draft_view_count());
  const v1::CheckMapResponse report = ValueOrThrow(client.EditMap(&Client::Maps::CheckMap, request));
  if (globals.json) return PrintJson(report);
  Table table = {{"PLACE", "FOUND AGAIN", "POSED", "ADVICE"}};
  for (const v1::PlaceCheck& place : report.places())
    table.push_back({FormatPlaceKey(place.place()), absl::StrCat(place.right(), " of ", place.tested()),
                     place.pose_tested() > 0 ? absl::StrCat(place.pose_right(), " of ", place.pose_tested()) : "",
                     place.advice()});
  PrintTable(table);
  for (const v1::Confusion& confusion : report.confusions())
    std::cout << FormatPlaceKey(confusion.place()) << " was confused with " << FormatPlaceKey(confusion.taken_for())
              << " (" << confusion.count() << ")\n";
  for (const v1::PoorView& view : report.poor_views())
    std::cout << "View " << view.view_id() << ", " << view.name() << ", is " << view.fault() << "\n";
  PrintVerdict(report);
}

void PrintMapGraph(const GlobalOptions& globals, const std::string& name) {
  const Client client = globals.CreateClient();
  std::cout << RenderMapGraph(ValueOrThrow(client.GetMap(name)), ValueOrThrow(client.ListPlaces(name)));
}

}  // namespace

void AddMapCommands(CLI::App& app, const GlobalOptions& globals) {
  CLI::App& map = *app.add_subcommand("map", "Import, export, inspect and edit maps")->require_subcommand(1);
  const auto add_map_command = [&](const char* name, const char* description,
                                   void (*handler)(const GlobalOptions&, const std::string&)) {
    AddCommand<std::string>(
        map, name, description,
        [](CLI::App& command, std::string& value) { command.add_option("MAP", value, "The map's name")->required(); },
        std::bind_front(handler, std::cref(globals)));
  };
  AddImportCommand(map, globals);
  AddExportCommand(map, globals);
  AddColmapCommand(map, globals);
  AddUpkeepCommands(map, globals);
  map.add_subcommand("list", "List the maps")->callback([&] { ListMaps(globals); });
  add_map_command("show", "Show a map's places and links", ShowMap);
  add_map_command("views", "List a map's views", PrintViews);
  AddCommand<CheckOptions>(
      map, "check", "Report a map's quality, with its draft if it has one, and what to do about it",
      [](CLI::App& command, CheckOptions& options) {
        command.add_option("MAP", options.map, "The map's name")->required();
        command.add_option("--level", options.level, "Test only this level's places");
        command.add_flag("--live", options.live, "Ignore the map's draft");
      },
      std::bind_front(PrintMapCheck, std::cref(globals)));
  add_map_command("graph", "Print an SVG drawing of the places and links", PrintMapGraph);
}

}  // namespace bellhop::cli
