// The `bellhop map` subcommands for settings, redaction and upkeep.
#include "client/cli/commands.h"
#include "client/cli/output.h"

namespace bellhop::cli {
namespace {

struct SettingsOptions {
  std::string map;
  std::optional<bool> mask_people;
  std::optional<bool> collect_frames;
  bool create = false;
};

void UpdateAndPrintSettings(const GlobalOptions& globals, const SettingsOptions& options) {
  const Client client = globals.CreateClient();
  v1::UpdateMapSettingsRequest update;
  update.set_map(options.map);
  update.set_allow_missing(options.create);
  if (options.mask_people) update.mutable_settings()->set_mask_people(*options.mask_people);
  if (options.collect_frames) update.mutable_settings()->set_collect_frames(*options.collect_frames);
  v1::GetMapSettingsRequest query;
  query.set_map(options.map);
  const v1::MapSettings settings =
      ValueOrThrow(update.has_settings() || options.create ? client.EditMap(&Client::Maps::UpdateMapSettings, update)
                                                           : client.EditMap(&Client::Maps::GetMapSettings, query));
  if (globals.json) return PrintJson(settings);
  PrintTable(
      {{"masking", settings.mask_people() ? "on" : "off",
        settings.mask_people() ? "People are masked before an image is stored." : "Images are stored as they are."},
       {"collect-frames", settings.collect_frames() ? "on" : "off",
        settings.collect_frames() ? "Robots' frames from weak places go into the draft."
                                  : "No robot's frame is kept."}});
}

struct RedactOptions {
  std::string map;
  bool confirmed = false;
  bool dry_run = false;
};

void RedactMap(const GlobalOptions& globals, const RedactOptions& options) {
  if (!options.confirmed && !options.dry_run)
    throw CommandError("a redaction cannot be undone; confirm it with --yes, or count the images with --dry-run");
  const Client client = globals.CreateClient();
  v1::RedactMapRequest request;
  request.set_map(options.map);
  request.set_validate_only(options.dry_run);
  v1::RedactMapResponse total;
  std::optional<ProgressReporter> progress;
  do {
    const v1::RedactMapResponse page = ValueOrThrow(client.EditMap(&Client::Maps::RedactMap, request));
    total.set_examined_view_count(total.examined_view_count() + page.examined_view_count());
    total.set_masked_view_count(total.masked_view_count() + page.masked_view_count());
    total.set_masked_panel_count(total.masked_panel_count() + page.masked_panel_count());
    if (!progress) progress.emplace("Redacting", page.examined_view_count() + page.remaining_view_count());
    progress->SetCompletedCount(total.examined_view_count());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  progress.reset();
  if (globals.json) return PrintJson(total);
  std::cout << options.map << ": people " << (options.dry_run ? "would be" : "were") << " masked in "
            << total.masked_view_count() << " of " << total.examined_view_count() << " views, and in "
            << total.masked_panel_count() << " panel images\n";
  if (!options.dry_run) std::cout << "Backups and exports that were made earlier still show them.\n";
}

std::string FormatLocalizedShare(int64_t localized_count, int64_t frame_count) {
  return frame_count > 0 ? absl::StrCat(100 * localized_count / frame_count, "% of ", frame_count) : "";
}

void PrintUpkeepReport(const GlobalOptions& globals, const std::string& map) {
  v1::GetUpkeepReportRequest request;
  request.set_map(map);
  const v1::UpkeepReport report = ValueOrThrow(globals.CreateClient().EditMap(&Client::Maps::GetUpkeepReport, request));
  if (globals.json) return PrintJson(report);
  Table table = {{"PLACE", "CONDITION", "LOCALIZED LATELY", "IN ALL", "LAST FRAME", "FRAMES IN DRAFT"}};
  int offered_count = 0;
  for (const v1::PlaceUpkeep& place : report.places()) {
    offered_count += place.offered_view_ids_size();
    table.push_back({FormatPlacePath(place.level(), place.place()),
                     FormatEnumName(v1::PlaceCondition_Name(place.condition()), "PLACE_CONDITION_"),
                     FormatLocalizedShare(place.recent_localized_count(), place.recent_frame_count()),
                     FormatLocalizedShare(place.localized_count(), place.frame_count()),
                     place.has_last_frame_time() ? FormatTimestamp(place.last_frame_time()) : "",
                     place.offered_view_ids().empty() ? "" : std::to_string(place.offered_view_ids_size())});
  }
  PrintTable(table);
  if (offered_count > 0)
    std::cout << "The draft has " << offered_count << " robots' frames. Review them, and run `bellhop map publish`.\n";
  if (!report.collection_fault().empty()) std::cout << "No frames are collected: " << report.collection_fault() << "\n";
}

}  // namespace

void AddUpkeepCommands(CLI::App& map, const GlobalOptions& globals) {
  AddCommand<SettingsOptions>(
      map, "settings", "Show or set whether a map masks people, and whether it collects robots' frames",
      [](CLI::App& command, SettingsOptions& options) {
        command.add_option("MAP", options.map, "The map's name")->required();
        command.add_option("--masking", options.mask_people, "Mask people before an image is stored")
            ->type_name("on|off");
        command
            .add_option("--collect-frames", options.collect_frames, "Keep robots' frames of weak places in the draft")
            ->type_name("on|off");
        command.add_flag("--create", options.create, "Create the map if it is new");
      },
      std::bind_front(UpdateAndPrintSettings, std::cref(globals)));
  AddCommand<RedactOptions>(
      map, "redact", "Mask the people in a map's stored images, in all its versions",
      [](CLI::App& command, RedactOptions& options) {
        command.add_option("MAP", options.map, "The map's name")->required();
        command.add_flag("--yes", options.confirmed, "Confirm; this cannot be undone");
        command.add_flag("--dry-run", options.dry_run, "Count the images with people, and change nothing");
      },
      std::bind_front(RedactMap, std::cref(globals)));
  AddCommand<std::string>(
      map, "upkeep", "Show how often robots localize in each place",
      [](CLI::App& command, std::string& name) { command.add_option("MAP", name, "The map's name")->required(); },
      std::bind_front(PrintUpkeepReport, std::cref(globals)));
}

}  // namespace bellhop::cli
