// The subcommands that call a robot's agent.
#include <random>

#include "client/cli/agent_calls.h"
#include "client/cli/output.h"
#include "common/files.h"
#include "common/lifts/bank.h"
#include "common/util/names.h"
#include "common/util/replica_state.h"

namespace bellhop::cli {
namespace {

std::string FormatResponse(const v1::PressResponse& response) {
  return absl::StrCat(FormatEnumName(v1::PressResult_Name(response.result()), "PRESS_RESULT_"), ": ",
                      response.reason());
}

std::string FormatResponse(const v1::RideResponse& response) {
  return absl::StrCat(FormatEnumName(v1::RideResult_Name(response.result()), "RIDE_RESULT_"), ": ", response.reason());
}

std::string FormatResponse(const v1::RelocalizeResponse& response) {
  if (response.answer().outcome() != v1::OUTCOME_LOCALIZED) return "not localized: " + response.reason();
  const v1::Candidate& best = response.answer().candidates(0);
  return absl::StrCat("localized: ", FormatPlacePath(best.level(), best.place()),
                      response.pose_published() ? ", and the pose is published" : "");
}

std::string FormatResponse(const v1::MeasureDoorResponse& response) {
  return response.has_door() ? "measured on level " + response.door().level() : "not measured: " + response.reason();
}

std::string FormatResponse(const v1::RideStatus& ride) {
  std::string text = FormatEnumName(v1::RidePhase_Name(ride.phase()), "RIDE_PHASE_");
  if (ride.phase() == v1::RIDE_PHASE_OTHER_LEVEL && !ride.level().empty()) absl::StrAppend(&text, " ", ride.level());
  if (!ride.lift().empty()) {
    absl::StrAppend(&text, " (lift ", ride.lift(),
                    ride.car().empty() || ride.car() == ride.lift() ? "" : ", car " + ride.car(), ", to ",
                    ride.to_level(), ride.cancel_requested() ? ", cancelled" : "",
                    ride.holds_lease() ? ", holds a lease" : "", ")");
  }
  return absl::StrCat(text, ride.reason().empty() ? "" : ": ", ride.reason());
}

template <typename Response>
void PrintResponse(const GlobalOptions& globals, const Response& response) {
  if (globals.json) return PrintJson(response);
  std::cout << FormatResponse(response) << "\n" << std::flush;
}

template <typename Request, typename Response>
Response RunTask(const GlobalOptions& globals, Client::Method<AgentStub, Request, Response> method,
                 const Request& request) {
  Response response = CallAgent(globals, method, request);
  PrintResponse(globals, response);
  return response;
}

void ListTasks(const GlobalOptions& globals) {
  const v1::ListTasksResponse log = CallAgent(globals, &AgentStub::ListTasks, {});
  if (globals.json) return PrintJson(log);
  Table table = {{"ID", "STARTED", "TASK", "END"}};
  for (const v1::TaskRecord& task : log.tasks()) {
    table.push_back({std::to_string(task.id()), FormatTimestamp(task.start_time()),
                     task.has_press()          ? "press " + task.press().label()
                     : task.has_ride()         ? "ride to " + task.ride().level()
                     : task.has_measure_door() ? "measure a door"
                                               : "relocalize",
                     task.has_press_response()          ? FormatResponse(task.press_response())
                     : task.has_ride_response()         ? FormatResponse(task.ride_response())
                     : task.has_relocalize_response()   ? FormatResponse(task.relocalize_response())
                     : task.has_measure_door_response() ? FormatResponse(task.measure_door_response())
                                                        : ""});
  }
  PrintTable(table);
}

// Prints the decision log of task `id`. If `output_directory` is set, draws each frame with the server's response.
void ShowTask(const GlobalOptions& globals, int64_t id, const std::filesystem::path& output_directory) {
  const Tools* tools = output_directory.empty() ? nullptr : &globals.RequireTools();
  if (tools != nullptr) ThrowIfError(CreatePrivateDirectory(output_directory));
  grpc::ClientContext context;
  v1::ListDecisionsRequest request;
  request.set_task_id(id);
  const auto stream = v1::AgentService::NewStub(globals.CreateAgentChannel())->ListDecisions(&context, request);
  Table table = {{"TIME", "STATE", "NOTE", "FRAME"}};
  for (v1::Decision decision; stream->Read(&decision);) {
    std::string frame = decision.has_image() ? "kept" : "";
    if (tools != nullptr && decision.has_image()) {
      frame = output_directory / absl::StrCat(id, "-", table.size(), ".drawn.jpg");
      ThrowIfError(WritePrivateFile(
          frame, ValueOrThrow(tools->draw_panel(decision.image().data(), decision.answer().parse_panel()))));
    }
    table.push_back({FormatFixed(decision.time_s(), 2), decision.state(), decision.note(), frame});
    if (globals.json) PrintJson(decision);
  }
  ThrowIfAgentError(globals, stream->Finish());
  if (!globals.json) PrintTable(table);
}

struct LogOptions {
  int64_t task_id = 0;  // 0 lists the tasks.
  std::string draw_directory;
};

struct PressOptions {
  v1::PressRequest request;
  std::string draw_directory;
};

void PressButton(const GlobalOptions& globals, const PressOptions& options) {
  if (!options.draw_directory.empty()) globals.RequireTools();
  const v1::PressResponse response = RunTask(globals, &AgentStub::Press, options.request);
  if (!options.draw_directory.empty()) ShowTask(globals, response.task_id(), options.draw_directory);
}

// Adds the flag `name`, which calls `setter` on `message` with true.
template <typename Message>
void AddFieldFlag(CLI::App& command, const char* name, Message& message, void (Message::*setter)(bool),
                  const char* description) {
  command.add_flag_callback(name, [&message, setter] { (message.*setter)(true); }, description);
}

void ShowStatus(const GlobalOptions& globals, bool watch) {
  grpc::ClientContext context;
  const auto stream = v1::AgentService::NewStub(globals.CreateAgentChannel())->WatchStatus(&context, {});
  for (v1::WatchStatusResponse status; stream->Read(&status);) {
    if (globals.json) {
      PrintJson(status);
    } else {
      const v1::RideStatus& ride = status.ride();
      const bool is_stranded = ride.phase() == v1::RIDE_PHASE_STRANDED;
      PrintTable({{status.robot(), is_stranded && status.task() == "idle" ? "STRANDED" : status.task(), status.state(),
                   FormatPlacePath(status.level(), status.place()), status.server_connected() ? "" : "(no server)",
                   status.fault()}});
      if (status.has_replica()) {
        std::cout << "  answered by the " << FormatAnsweringServer(status.replica())
                  << "; replica: " << FormatReplicaState(status.replica()) << "\n"
                  << std::flush;
      }
      if (status.has_ride() && (!IsFinalPhase(ride.phase()) || is_stranded || ride.holds_lease()))
        std::cout << "  ride: " << FormatResponse(ride) << "\n" << std::flush;
    }
    if (!watch) return context.TryCancel();
  }
  ThrowIfAgentError(globals, stream->Finish());
}

void AddRideArguments(CLI::App& command, v1::RideRequest& request) {
  command.add_option("LEVEL", *request.mutable_level(), "The level's name on the map")->required();
  command.add_option("--lift", *request.mutable_lift(), "A bank, or one car of it")->required();
  command.add_option("--from", *request.mutable_from_level(), "The robot's current level");
  command.add_option("--request-id", *request.mutable_request_id(),
                     "An idempotency key; a repeated id does not ride again");
  AddFieldFlag(command, "--from-car", request, &v1::RideRequest::set_from_car, "Start inside the car");
}

void StartRide(const GlobalOptions& globals, const v1::RideRequest& ride) {
  v1::StartRideRequest request;
  *request.mutable_ride() = ride;
  if (ride.request_id().empty()) {
    std::random_device random;
    request.mutable_ride()->set_request_id(
        absl::StrCat(absl::Hex(random(), absl::kZeroPad8), absl::Hex(random(), absl::kZeroPad8)));
  }
  // The id is printed first, because the ride may start although the call fails.
  std::cerr << "request id: " << request.ride().request_id() << "\n";
  RunTask(globals, &AgentStub::StartRide, request);
}

void WatchRide(const GlobalOptions& globals, const v1::WatchRideRequest& request) {
  grpc::ClientContext context;
  const auto stream = v1::AgentService::NewStub(globals.CreateAgentChannel())->WatchRide(&context, request);
  for (v1::RideStatus status; stream->Read(&status);) PrintResponse(globals, status);
  ThrowIfAgentError(globals, stream->Finish());
}

void AddRidesCommands(CLI::App& app, const GlobalOptions& globals) {
  CLI::App& rides =
      *app.add_subcommand("rides", "Start, watch and cancel rides that depend on no connection")->require_subcommand(1);
  const auto add_id_argument = [](CLI::App& command, auto& request) {
    command.add_option("ID", *request.mutable_request_id(), "The ride's request id")->required();
  };
  AddCommand<v1::RideRequest>(rides, "start", "Start a ride, and return at once", AddRideArguments,
                              std::bind_front(StartRide, std::cref(globals)));
  AddCommand<v1::GetRideRequest>(rides, "show", "Show a ride's status", add_id_argument,
                                 [&](const auto& request) { RunTask(globals, &AgentStub::GetRide, request); });
  AddCommand<v1::WatchRideRequest>(rides, "watch", "Show a ride's changes until it ends", add_id_argument,
                                   std::bind_front(WatchRide, std::cref(globals)));
  AddCommand<v1::CancelRideRequest>(rides, "cancel", "End a ride; a robot in a car gets out first", add_id_argument,
                                    [&](const auto& request) { RunTask(globals, &AgentStub::CancelRide, request); });
}

}  // namespace

void AddRobotCommands(CLI::App& app, const GlobalOptions& globals) {
  AddCommand<PressOptions>(
      app, "press", "Have a robot press a lift button",
      [](CLI::App& command, PressOptions& options) {
        v1::PressRequest& request = options.request;
        command.add_option("LABEL", *request.mutable_label(), "A floor, or open, close, up or down")->required();
        command.add_option("--lift", *request.mutable_lift(), "The robot's current lift, to use a confirmed panel");
        command.add_option("--request-id", *request.mutable_request_id(),
                           "An idempotency key; a repeated id does not press again");
        AddFieldFlag(command, "--dry-run", request, &v1::PressRequest::set_dry_run, "Perceive and plan without moving");
        command.add_option("--draw", options.draw_directory, "Draw the task's frames, in this directory");
      },
      std::bind_front(PressButton, std::cref(globals)));
  AddCommand<v1::RelocalizeRequest>(
      app, "relocalize", "Have a robot relocalize",
      [](CLI::App& command, v1::RelocalizeRequest& request) {
        AddFieldFlag(command, "--publish-pose", request, &v1::RelocalizeRequest::set_publish_pose,
                     "Publish the pose on /initialpose");
      },
      [&](const v1::RelocalizeRequest& request) { RunTask(globals, &AgentStub::Relocalize, request); });
  AddCommand<v1::RideRequest>(app, "ride", "Have a robot that faces a lift's door ride to a level", AddRideArguments,
                              [&](const v1::RideRequest& request) { RunTask(globals, &AgentStub::Ride, request); });
  AddRidesCommands(app, globals);
  AddCommand<LogOptions>(
      app, "log", "List a robot's recent tasks, or show one task's decision log",
      [](CLI::App& command, auto& options) {
        CLI::Option* task =
            command.add_option("TASK", options.task_id, "An id from the list")->check(CLI::PositiveNumber);
        command.add_option("--draw", options.draw_directory, "Draw its frames, in this directory")->needs(task);
      },
      [&](const auto& options) {
        options.task_id == 0 ? ListTasks(globals) : ShowTask(globals, options.task_id, options.draw_directory);
      });
  app.add_subcommand("stop", "Halt a robot")->callback([&] {
    const v1::StopResponse response = CallAgent(globals, &AgentStub::Stop, {});
    if (globals.json) PrintJson(response);
  });
  AddCommand<bool>(
      app, "status", "Show a robot's task and state",
      [](CLI::App& command, bool& watch) { command.add_flag("--watch", watch, "Keep showing changes"); },
      std::bind_front(ShowStatus, std::cref(globals)));
}

}  // namespace bellhop::cli
