#include "client/bags/bag_files.h"
#include "client/cli/commands.h"
#include "client/cli/import_summary.h"
#include "client/cli/level_plan_files.h"
#include "client/cli/map_archive.h"
#include "client/cli/output.h"
#include "client/formats/file_list_source.h"
#include "client/formats/image_directory.h"
#include "client/formats/manifest.h"
#include "client/formats/source_format.h"

namespace bellhop::cli {
namespace {

namespace fs = std::filesystem;

// The first release wrote no map.json, so its exports are recognized by the columns that every export starts with.
bool IsExportDirectory(const fs::path& path) {
  constexpr std::string_view kExportColumns = "image,level,place,heading_deg,x,y,tour,frame,hfov_deg,name,intrinsics";
  return fs::exists(path / kManifestName) &&
         (fs::exists(path / kArchiveName) ||
          ReadFileHeader(path / kManifestName, kExportColumns.size()) == kExportColumns);
}

struct ImportOptions {
  std::string map;
  fs::path path;
  std::string level;
  std::optional<std::string> pose_frame;
  ImportSourceOptions source;
  CameraOptions camera;
  std::string replace_tour;
  bool dry_run = false;
  bool stage = false;
};

std::unique_ptr<ImportSource> OpenImportSource(const GlobalOptions& globals, const fs::path& path,
                                               ImportOptions options, const v1::MapArchive& archive) {
  const SourceFormat format =
      bags::ListBagFiles(path).empty() ? ValueOrThrow(DetectSourceFormat(path)) : SourceFormat::kBag;
  const bool has_sensor_choice = format == SourceFormat::kBag || format == SourceFormat::kEuroc;
  if (!has_sensor_choice && !options.source.pose_source.empty() && options.source.pose_source != "none")
    throw CommandError("--pose-source: " + path.string() + " has at most one source of poses; expected 'none'");
  options.source.ignore_calibration = options.camera.IsSet();
  if (format == SourceFormat::kManifest) return ValueOrThrow(OpenManifestSource(path, archive.ByteSizeLong() > 0));
  if (format == SourceFormat::kImageDirectory) return ValueOrThrow(OpenImageDirectorySource(path));
  return ValueOrThrow(globals.RequireTools().open_recording(format, path, options.source));
}

// Returns the recording's own name, with the suffix of its pose frame if the map has another recording of that name.
std::string SelectTourName(const Client& client, const std::string& map, const SourceProperties& source) {
  if (source.pose_frame.empty()) return source.tour;
  const auto views = client.ListViews(map);
  if (absl::IsNotFound(views.status())) return source.tour;
  ThrowIfError(views);
  const std::string suffix = source.pose_frame.substr(source.pose_frame.rfind('@'));
  const bool is_name_taken = std::ranges::any_of(*views, [&](const v1::View& view) {
    return view.tour() == source.tour && view.pose_frame().find('@') != std::string::npos &&
           !view.pose_frame().ends_with(suffix);
  });
  return is_name_taken ? source.tour + suffix : source.tour;
}

// The values that replace or complete the fields of each view.
struct ViewOverrides {
  std::string default_level;
  std::string tour;  // Empty keeps each view's own.
  std::optional<std::string> pose_frame;
  bool drop_poses = false;
  v1::Camera camera;

  void ApplyTo(v1::View& view) const {
    if (view.level().empty()) view.set_level(default_level);
    if (!tour.empty()) view.set_tour(tour);
    if (camera.has_hfov_rad()) view.mutable_camera()->set_hfov_rad(camera.hfov_rad());
    if (camera.has_intrinsics()) *view.mutable_camera()->mutable_intrinsics() = camera.intrinsics();
    if (drop_poses) {
      view.clear_map_from_camera();
      view.clear_position();
      view.clear_yaw_rad();
      view.clear_pose_frame();
    }
    if (pose_frame && (view.has_map_from_camera() || view.has_position() || view.has_yaw_rad()))
      view.set_pose_frame(*pose_frame);
  }
};

ViewOverrides MakeViewOverrides(const Client& client, const ImportOptions& options, const ImportSource& source) {
  ViewOverrides overrides{.default_level = options.level,
                          .tour = SelectTourName(client, options.map, source.properties()),
                          .drop_poses = options.source.pose_source == "none",
                          .camera = options.camera.LoadCamera(source.summary().camera_topic)};
  if (!source.properties().pose_frame.empty()) overrides.pose_frame = source.properties().pose_frame;
  if (options.pose_frame) overrides.pose_frame = options.pose_frame == "map" ? "" : *options.pose_frame;
  return overrides;
}

// Returns the options of the import, without views.
v1::ImportViewsRequest MakeFirstBatch(const ImportOptions& options, const ImportSource& source,
                                      const v1::MapArchive& archive) {
  v1::ImportViewsRequest batch;
  batch.set_map(options.map);
  batch.set_thin(source.properties().needs_thinning);
  batch.set_validate_only(options.dry_run);
  batch.set_stage(options.stage);
  batch.set_replace_tour(options.replace_tour);
  batch.set_source(fs::weakly_canonical(options.path).filename().string());
  *batch.mutable_places() = archive.places();
  *batch.mutable_panels() = archive.panels();
  *batch.mutable_lifts() = archive.lifts();
  return batch;
}

// Returns the summary of `source` as the flags changed it, without the counts of the import.
ImportSummary MakeImportSummary(const ImportOptions& options, const ViewOverrides& overrides,
                                const ImportSource& source) {
  ImportSummary summary{.map = options.map, .source = source.summary(), .is_dry_run = options.dry_run};
  if (options.camera.hfov_deg)
    summary.source.calibration_source = absl::StrCat("--hfov-deg ", *options.camera.hfov_deg);
  if (!options.camera.calibration_path.empty())
    summary.source.calibration_source = "--camera " + options.camera.calibration_path;
  if (overrides.drop_poses) {
    summary.source.pose_source.clear();
    summary.source.pose_frame.clear();
  } else {
    summary.stored_pose_frame = overrides.pose_frame.value_or("");
  }
  if (overrides.tour != source.properties().tour)
    summary.source.notes.push_back("The map has another recording of this name, so the tour is called " +
                                   overrides.tour + ".");
  return summary;
}

void ImportMap(const GlobalOptions& globals, const ImportOptions& options) {
  const fs::path path = IsExportDirectory(options.path) ? options.path / kManifestName : options.path;
  const v1::MapArchive archive = ReadMapArchive(path);
  const PlaceKeyResolver place_keys(archive);
  const std::unique_ptr<ImportSource> source = OpenImportSource(globals, path, options, archive);
  const Client client = globals.CreateClient();
  const ViewOverrides overrides = MakeViewOverrides(client, options, *source);

  int without_pose_count = 0;
  const auto read_next = [&]() -> absl::StatusOr<std::optional<v1::View>> {
    ASSIGN_OR_RETURN(std::optional<v1::View> view, source->ReadNext());
    if (!view) return view;
    place_keys.RestoreOuterSpaces(*view);
    overrides.ApplyTo(*view);
    without_pose_count += view->has_map_from_camera() || view->has_position() ? 0 : 1;
    return view;
  };
  std::optional<ProgressReporter> progress(std::in_place, "Importing", source->summary().estimated_view_count);
  const v1::ImportViewsResponse counts =
      ValueOrThrow(client.ImportViews(MakeFirstBatch(options, *source, archive), read_next, [&](int view_count) {
        progress->SetCompletedCount(view_count + source->summary().thinned_count);
      }));
  progress.reset();
  if (path.filename() == kManifestName) ImportLevelPlans(client, options.map, path.parent_path());

  ImportSummary summary = MakeImportSummary(options, overrides, *source);
  summary.counts = counts;
  summary.without_pose_count =
      without_pose_count - counts.thinned();  // The server thins only directories, which have no poses.
  summary.source.notes.insert(summary.source.notes.end(), counts.warnings().begin(), counts.warnings().end());
  if (!options.replace_tour.empty())
    summary.source.notes.push_back(
        absl::StrCat(counts.removed(), " views of the tour ", options.replace_tour, " are removed."));
  if (options.stage)
    summary.source.notes.emplace_back("This is a draft, which robots do not see until `bellhop map publish`.");
  PrintImportSummary(summary, globals.json);
  ThrowIfError(summary.source.completeness);
}

}  // namespace

void AddImportCommand(CLI::App& map, const GlobalOptions& globals) {
  AddCommand<ImportOptions>(
      map, "import", "Add images to a map, which is created if it is new",
      [](CLI::App& command, ImportOptions& options) {
        command.add_option("MAP", options.map, "The map's name")->required();
        command
            .add_option("SOURCE", options.path,
                        "A CSV manifest, a directory of images, a video, a ROS 2 bag, a TUM RGB-D, EuRoC or COLMAP "
                        "directory, or an export")
            ->required();
        command.add_option("--level", options.level, "The level of images that have none");
        command.add_option("--topic", options.source.topic, "The camera, if a bag or a EuRoC directory has several");
        command.add_option("--pose-source", options.source.pose_source,
                           "tf, a bag's topic, a EuRoC sensor, or none; by default the best one");
        command.add_option("--pose-frame", options.pose_frame,
                           "The frame in which to store the poses: map, or a name for recordings that share an origin");
        command
            .add_option_function<std::string>(
                "--clock",
                [&options](const std::string& name) {
                  options.source.clock = name == "header" ? BagClock::kHeader : BagClock::kReceive;
                },
                "Match a bag's images to its poses by header stamps or by receive times")
            ->check(CLI::IsMember({"header", "receive"}));
        options.camera.AddFlags(command);
        command.add_flag("--dry-run", options.dry_run, "Print the summary, and store nothing");
        CLI::Option* stage = command.add_flag("--stage", options.stage,
                                              "Import into the map's draft, for `map check` and `map publish`");
        command.add_option("--replace-tour", options.replace_tour, "A tour whose other views are then removed")
            ->excludes(stage);
      },
      std::bind_front(ImportMap, std::cref(globals)));
}

}  // namespace bellhop::cli
