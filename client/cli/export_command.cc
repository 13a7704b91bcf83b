#include "client/cli/commands.h"
#include "client/cli/level_plan_files.h"
#include "client/cli/map_archive.h"
#include "client/cli/output.h"
#include "client/formats/manifest.h"
#include "common/files.h"
#include "common/sensors/image_format.h"

namespace bellhop::cli {
namespace {

struct ExportOptions {
  std::string map;
  std::filesystem::path output_directory;
};

void ExportMap(const GlobalOptions& globals, const ExportOptions& options) {
  if (exists(options.output_directory) && !is_empty(options.output_directory))
    throw CommandError(options.output_directory.string() + " is not empty");
  const Client client = globals.CreateClient();
  ProgressReporter progress("Exporting", ValueOrThrow(client.GetMap(options.map)).view_count());
  ThrowIfError(CreatePrivateDirectory(options.output_directory));
  ThrowIfError(CreatePrivateDirectory(options.output_directory / "images"));
  std::string manifest = FormatManifestHeader();
  int exported_count = 0;
  ThrowIfError(client.ExportViews(options.map, [&](const v1::View& view) -> absl::Status {
    ASSIGN_OR_RETURN(const ImageFormat format, DetectImageFormat(view.image().data()));
    const std::string image_file = absl::StrCat("images/", view.id(), GetFileExtension(format));
    const std::string depth_file = view.has_depth() ? absl::StrCat("images/", view.id(), ".depth.png") : "";
    manifest += FormatManifestLine(view, image_file, depth_file);
    progress.SetCompletedCount(++exported_count);
    if (view.has_depth()) RETURN_IF_ERROR(WriteFile(options.output_directory / depth_file, view.depth().data()));
    return WriteFile(options.output_directory / image_file, view.image().data());
  }));
  ExportLevelPlans(client, options.map, options.output_directory);
  WriteMapArchive(client, options.map, options.output_directory);
  ThrowIfError(WriteFile(options.output_directory / kManifestName, manifest));
  if (!globals.json)
    std::cout << (options.output_directory / kManifestName).string() << ": " << exported_count << " views\n";
}

}  // namespace

void AddExportCommand(CLI::App& map, const GlobalOptions& globals) {
  AddCommand<ExportOptions>(
      map, "export", "Write a whole map as images, a manifest and a JSON file",
      [](CLI::App& command, ExportOptions& options) {
        command.add_option("MAP", options.map, "The map's name")->required();
        command.add_option("DIR", options.output_directory, "A new or empty directory")->required();
      },
      std::bind_front(ExportMap, std::cref(globals)));
}

}  // namespace bellhop::cli
