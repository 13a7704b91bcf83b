// Shared parts of the `bellhop` command. Each Add*Command function registers subcommands, which throw CommandError.
#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/cli.h"
#include "client/client.h"

namespace bellhop::cli {

// RunProgram prints the message to stderr and exits with a non-zero code.
struct CommandError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws CommandError with the message of `status` unless it is OK.
inline void ThrowIfError(const absl::Status& status) {
  if (!status.ok()) throw CommandError(std::string(status.message()));
}

template <typename T>
void ThrowIfError(const absl::StatusOr<T>& result) {
  ThrowIfError(result.status());
}

// Returns the value of `result`, or throws CommandError with its message.
template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  ThrowIfError(result.status());
  return *std::move(result);
}

// The options that every subcommand shares.
struct GlobalOptions {
  std::string server = kDefaultServer;
  std::string agent = kDefaultAgent;
  std::string credentials;
  bool json = false;
  char** argv = nullptr;
  const Tools* linked_tools = nullptr;

  Client CreateClient() const { return Client(server, {.credentials = ValueOrThrow(Credentials::Load(credentials))}); }
  std::shared_ptr<grpc::Channel> CreateAgentChannel() const {
    return bellhop::CreateChannel(agent, ValueOrThrow(Credentials::Load(credentials)));
  }

  // Returns the linked tools, or replaces the process with `bellhop-tools` and the same arguments. Call it before any
  // side effect, which would otherwise be repeated.
  const Tools& RequireTools() const;
};

// The values of --hfov-deg and --camera.
struct CameraOptions {
  std::optional<double> hfov_deg;
  std::string calibration_path;

  void AddFlags(CLI::App& command);
  bool IsSet() const { return hfov_deg || !calibration_path.empty(); }
  // `topic` selects among the cameras of a Kalibr camchain. The choice is reported on stderr.
  v1::Camera LoadCamera(const std::string& topic = "") const;
};

void AddMapCommands(CLI::App& app, const GlobalOptions& globals);
void AddImportCommand(CLI::App& map, const GlobalOptions& globals);
void AddColmapCommand(CLI::App& map, const GlobalOptions& globals);
void AddExportCommand(CLI::App& map, const GlobalOptions& globals);
void AddUpkeepCommands(CLI::App& map, const GlobalOptions& globals);
void AddEditCommands(CLI::App& app, const GlobalOptions& globals);
void AddHistoryCommands(CLI::App& app, const GlobalOptions& globals);
void AddVersionCommands(CLI::App& app, const GlobalOptions& globals);
void AddTourCommands(CLI::App& app, const GlobalOptions& globals);
void AddLocalizeCommand(CLI::App& app, const GlobalOptions& globals);
void AddPanelCommand(CLI::App& app, const GlobalOptions& globals);
void AddLiftCommands(CLI::App& app, const GlobalOptions& globals);
void AddStoredPanelCommands(CLI::App& lift, const GlobalOptions& globals);
void AddRobotCommands(CLI::App& app, const GlobalOptions& globals);
void AddCalibrateCommands(CLI::App& app, const GlobalOptions& globals);
void AddAccessCommands(CLI::App& app, const GlobalOptions& globals);
void AddEvalCommands(CLI::App& app, const GlobalOptions& globals);

// Sends Localize requests as unary calls or, if `track` is set, as the frames of one stream.
class LocalizationSession {
 public:
  LocalizationSession(const Client& client, bool track)
      : client_(client), stream_(track ? client.StreamFrames() : nullptr) {}
  absl::StatusOr<v1::LocalizeResponse> Localize(v1::LocalizeRequest request);

 private:
  const Client& client_;
  std::unique_ptr<FrameStream> stream_;
};

// Adds a subcommand to `parent` that owns an `Options` value. `add_arguments(command, options)` binds the arguments,
// and `handler(options)` runs after parsing.
template <typename Options, typename AddArguments, typename Handler>
CLI::App* AddCommand(CLI::App& parent, const std::string& name, const std::string& description,
                     AddArguments add_arguments, Handler handler) {
  CLI::App* command = parent.add_subcommand(name, description);
  const auto options = std::make_shared<Options>();
  add_arguments(*command, *options);
  command->callback([options, handler] { handler(*options); });
  return command;
}

}  // namespace bellhop::cli
