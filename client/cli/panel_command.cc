#include "client/cli/panel_command.h"

#include "absl/strings/str_join.h"
#include "client/cli/output.h"
#include "common/files.h"
#include "common/geometry/angles.h"

namespace bellhop::cli {
namespace {

void PrintPanelResponse(const std::string& image, const v1::ParsePanelResponse& panel) {
  std::cout << image << ": " << panel.buttons_size() << " buttons";
  if (panel.kind() != v1::PANEL_KIND_UNSPECIFIED)
    std::cout << " (" << FormatEnumName(v1::PanelKind_Name(panel.kind()), "PANEL_KIND_") << ")";
  if (panel.mirrored()) std::cout << ", mirrored";
  if (panel.roll_rad() != 0)
    std::cout << ", turned " << FormatFixed(ToDegrees(panel.roll_rad()), 0) << " degrees clockwise";
  if (panel.recognized()) std::cout << ", on a confirmed panel";
  for (const v1::Display& display : panel.displays()) {
    std::cout << "; " << (display.label().empty() ? "a lantern is lit" : "the display shows " + display.label());
    if (const v1::TravelDirection direction = display.direction())
      std::cout << ", going " << FormatEnumName(v1::TravelDirection_Name(direction), "TRAVEL_DIRECTION_");
  }
  if (panel.has_wanted()) {
    const v1::Button& requested = panel.wanted();
    std::cout << "; " << requested.label() << (requested.pressable() ? " is pressable" : " is refused: ")
              << FormatEnumName(v1::Refusal_Name(requested.refusal()), "REFUSAL_");
  }
  std::cout << "\n";
  PrintButtons(panel.buttons());
}

}  // namespace

void PrintButtons(const google::protobuf::RepeatedPtrField<v1::Button>& buttons) {
  Table table = {{"", "#", "LABEL", "CONFIDENCE", "SOURCE", "PRESS AT", "LAMP", "REFUSED", "TARGET (m)"}};
  for (const v1::Button& button : buttons) {
    const v1::Vector3& position = button.target().position();
    table.push_back({"", std::to_string(table.size()), button.label(), FormatFixed(button.confidence(), 2),
                     FormatEnumName(v1::LabelSource_Name(button.label_source()), "LABEL_SOURCE_"),
                     FormatFixed(button.press_pixel().x(), 0) + ", " + FormatFixed(button.press_pixel().y(), 0),
                     button.lit() ? "lit" : "", FormatEnumName(v1::Refusal_Name(button.refusal()), "REFUSAL_"),
                     button.has_target() ? absl::StrJoin({FormatFixed(position.x(), 3), FormatFixed(position.y(), 3),
                                                          FormatFixed(position.z(), 3)},
                                                         ", ")
                                         : ""});
  }
  if (!buttons.empty()) PrintTable(table);
}

v1::ParsePanelResponse ParsePanels(const GlobalOptions& globals, const PanelOptions& options) {
  const Tools* tools = options.draw_directory.empty() ? nullptr : &globals.RequireTools();
  const Client client = globals.CreateClient();
  DrawingPathAllocator drawing_paths(options.draw_directory);
  v1::ParsePanelRequest request;
  request.set_method(options.method);
  request.set_wanted_label(options.requested_label);
  request.set_map(options.map);
  request.set_lift(options.lift);
  *request.mutable_camera() = options.camera.LoadCamera();
  if (options.distance_m) request.mutable_range()->set_distance_m(*options.distance_m);
  request.set_wanted_kind(options.requested_kind);
  if (!options.gravity.empty()) {
    request.mutable_gravity()->set_x(options.gravity[0]);
    request.mutable_gravity()->set_y(options.gravity[1]);
    request.mutable_gravity()->set_z(options.gravity[2]);
  }
  v1::ParsePanelResponse panel;
  for (const std::string& image : options.images) {
    request.mutable_image()->set_data(ValueOrThrow(ReadFile(image)));
    panel = ValueOrThrow(PrefixError(image, client.ParsePanel(request)));
    globals.json ? PrintJson(panel, image) : PrintPanelResponse(image, panel);
    if (tools != nullptr)
      ThrowIfError(
          WriteFile(drawing_paths.AllocatePath(image), ValueOrThrow(tools->draw_panel(request.image().data(), panel))));
  }
  return panel;
}

void AddPanelCommand(CLI::App& app, const GlobalOptions& globals) {
  AddCommand<PanelOptions>(
      app, "panel", "Find and read the lift buttons in images",
      [](CLI::App& command, PanelOptions& options) {
        command.add_option("--method", options.method, "layout (the default), klingbeil, grid or reader");
        command.add_option("--want", options.requested_label, "The label of the requested button");
        static const std::map<std::string, v1::PanelKind> kKindsByName = {
            {"car", v1::PANEL_KIND_CAR},
            {"hall", v1::PANEL_KIND_HALL_CALL},
            {"destination", v1::PANEL_KIND_DESTINATION_KEYPAD}};
        command
            .add_option_function<std::string>(
                "--kind", [&](const std::string& name) { options.requested_kind = kKindsByName.at(name); },
                "Refuse the buttons of other kinds of panel")
            ->check(CLI::IsMember(kKindsByName));
        command.add_option("--gravity", options.gravity, "X,Y,Z in the camera's optical frame; 0,1,0 if it is upright")
            ->delimiter(',')
            ->expected(3)
            ->allow_extra_args(false);
        command.add_option("--map", options.map, "Use this map's confirmed panels; needs --lift");
        command.add_option("--lift", options.lift, "The lift that the camera is in");
        options.camera.AddFlags(command);
        command.add_option("--distance-m", options.distance_m,
                           "The distance to a wall that the camera faces; needs the camera");
        command.add_option("--draw", options.draw_directory, "Draw each result, in this directory");
        command.add_option("IMAGE", options.images, "JPEG, PNG or WebP files")->required();
      },
      std::bind_front(ParsePanels, std::cref(globals)));
}

}  // namespace bellhop::cli
