#include <unistd.h>

#include "client/cli/commands.h"
#include "client/cli/fleet_commands.h"
#include "client/formats/calibration_file.h"
#include "common/files.h"
#include "common/geometry/angles.h"
#include "common/util/program.h"

namespace bellhop::cli {

const Tools& GlobalOptions::RequireTools() const {
  if (linked_tools != nullptr) return *linked_tools;
  const std::filesystem::path program = GetExecutableDirectory() / "bellhop-tools";
  execv(program.c_str(), argv);
  throw CommandError(
      absl::StrCat("cannot run ", program.string(), ", which is required for drawing, calibration, videos and bags"));
}

void CameraOptions::AddFlags(CLI::App& command) {
  CLI::Option* hfov_option = command.add_option("--hfov-deg", hfov_deg, "The camera's horizontal field of view");
  command
      .add_option("--camera", calibration_path,
                  "The camera's calibration, in YAML from ROS, OpenCV, Kalibr or ORB-SLAM")
      ->excludes(hfov_option);
}

v1::Camera CameraOptions::LoadCamera(const std::string& topic) const {
  v1::Camera camera;
  if (hfov_deg) camera.set_hfov_rad(ToRadians(*hfov_deg));
  if (calibration_path.empty()) return camera;
  const auto [intrinsics, camera_name] = ValueOrThrow(ReadCalibration(calibration_path, topic));
  if (!camera_name.empty() && !calibration_path.ends_with(camera_name))
    std::cerr << calibration_path << " has several cameras; using " << camera_name
              << ". Append :camN to select another.\n";
  *camera.mutable_intrinsics() = intrinsics;
  return camera;
}

namespace {

// Returns the map names for shell completion, or none if the server does not respond within kCompletionDeadline.
std::vector<std::string> ListMapNames(const GlobalOptions& globals) {
  constexpr std::chrono::milliseconds kCompletionDeadline{500};
  const auto credentials = Credentials::Load(globals.credentials);
  if (!credentials.ok()) return {};
  const Client client(globals.server,
                      {.deadline = kCompletionDeadline, .retry_timeout = {}, .credentials = *credentials});
  std::vector<std::string> names;
  for (const v1::Map& map : client.ListMaps().value_or(std::vector<v1::Map>())) names.push_back(map.name());
  return names;
}

void AddOptionsAndCommands(CLI::App& app, GlobalOptions& globals) {
  app.require_subcommand(1)->fallthrough();
  app.add_option("--server", globals.server, "The map server, as HOST:PORT")
      ->envname("BELLHOP_SERVER")
      ->capture_default_str();
  app.add_option("--agent", globals.agent, "A robot's agent, as HOST:PORT")
      ->envname("BELLHOP_AGENT")
      ->capture_default_str();
  app.add_option("--credentials", globals.credentials, "A credentials directory from `bellhop access`, for TLS")
      ->envname("BELLHOP_CREDENTIALS");
  app.add_flag("--json", globals.json, "Print one JSON object per line");
  AddMapCommands(app, globals);
  AddEditCommands(app, globals);
  AddHistoryCommands(app, globals);
  AddVersionCommands(app, globals);
  AddTourCommands(app, globals);
  AddLocalizeCommand(app, globals);
  AddPanelCommand(app, globals);
  AddLiftCommands(app, globals);
  AddFleetCommands(app, globals);
  AddRobotCommands(app, globals);
  AddCalibrateCommands(app, globals);
  AddAccessCommands(app, globals);
  AddEvalCommands(app, globals);
}

}  // namespace

int RunCli(int argc, char** argv, const Tools* tools) {
  return RunProgram("bellhop", "Tells indoor robots where they are, and reads lift panels.", argc, argv,
                    [&](CLI::App& app, const auto& parse) {
                      GlobalOptions globals{.argv = argv, .linked_tools = tools};
                      AddOptionsAndCommands(app, globals);
                      parse([&] { return ListMapNames(globals); });
                      return absl::OkStatus();
                    });
}

}  // namespace bellhop::cli
