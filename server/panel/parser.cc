#include "server/panel/parser.h"

#include <magic_enum/magic_enum.hpp>
#include <map>
#include <numbers>
#include <opencv2/core.hpp>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/files.h"
#include "common/geometry/conversions.h"
#include "common/util/labels.h"
#include "common/util/names.h"
#include "server/panel/display.h"
#include "server/panel/hall_station.h"
#include "server/panel/layout.h"
#include "server/panel/panel_kind.h"
#include "server/panel/pressability.h"
#include "server/panel/reader.h"
#include "server/panel/recognition.h"

namespace bellhop::panel {
namespace {

// Identifies the networks' inputs and outputs; NETWORK_FORMAT in models/training/optimization.py.
constexpr std::string_view kNetworkFormat = "2";

absl::StatusOr<Method> ParseMethod(std::string_view requested_name) {
  if (requested_name.empty()) return Method::kLayout;
  std::vector<std::string> names;
  for (const auto& [method, enumerator] : magic_enum::enum_entries<Method>()) {
    names.push_back(absl::AsciiStrToLower(enumerator.substr(1)));
    if (names.back() == requested_name) return method;
  }
  RETURN_IF_ERROR(CheckName("method", requested_name));  // Bounds the text that the next message quotes.
  return Invalid("method: got '", requested_name, "'; expected one of ", absl::StrJoin(names, ", "));
}

// Removes what is no button, and spells the reader's keypad symbols as the API does.
void RemoveNonButtons(std::vector<ButtonReading>& readings) {
  std::erase_if(readings,
                [](const ButtonReading& r) { return r.label == kBackgroundLabel || r.label == kKeyholeLabel; });
  for (ButtonReading& reading : readings) {
    if (reading.label == "#" || reading.label == "-") reading.label = kOtherLabel;
  }
}

void AddDisplays(std::vector<v1::Display> displays, const UprightImage& image, v1::ParsePanelResponse& response) {
  for (v1::Display& display : displays) {
    image.ToSentBox(Box::FromProto(display.box())).CopyTo(display.mutable_box());
    *response.add_displays() = display;
  }
  if (const v1::Display* display = SelectFloorDisplay(displays)) *response.mutable_display() = *display;
}

// Converts `buttons` from the coordinates of `image` to those of the sent image, and sorts them from the top down.
void ConvertToSentPixels(const UprightImage& image, std::vector<v1::Button>& buttons) {
  std::ranges::stable_sort(buttons, {}, [](const v1::Button& b) { return Box::FromProto(b.box()).center_y(); });
  for (v1::Button& button : buttons) {
    image.ToSentBox(Box::FromProto(button.box())).CopyTo(button.mutable_box());
    const cv::Point2d press_pixel = image.ToSentPoint({button.press_pixel().x(), button.press_pixel().y()});
    button.mutable_press_pixel()->set_x(press_pixel.x);
    button.mutable_press_pixel()->set_y(press_pixel.y);
  }
}

void AddTargets(const WallProjector& projector, const v1::Camera& camera, std::vector<v1::Button>& buttons) {
  for (v1::Button& button : buttons) {
    const auto hit =
        projector.ProjectPixel({button.press_pixel().x(), button.press_pixel().y()}, Box::FromProto(button.box()));
    if (!hit) continue;
    button.mutable_target()->set_frame_id(camera.frame_id().empty() ? "camera" : camera.frame_id());
    *button.mutable_target()->mutable_position() = ToProto(hit->point);
    *button.mutable_target()->mutable_normal() = ToProto(hit->normal);
  }
}

}  // namespace

Parser::Parser(Networks serial_networks, Networks parallel_networks, Vocabulary vocabulary,
               SequenceModel sequence_model)
    : serial_networks_(std::move(serial_networks)),
      parallel_networks_(std::move(parallel_networks)),
      vocabulary_(std::move(vocabulary)),
      sequence_model_(std::move(sequence_model)) {}

absl::StatusOr<Parser::Networks> Parser::LoadNetworks(const std::filesystem::path& model_directory, int thread_count) {
  Networks networks;
  ASSIGN_OR_RETURN(networks.detector, Network::Load(model_directory / "detector.onnx", thread_count));
  ASSIGN_OR_RETURN(networks.reader, Network::Load(model_directory / "reader.onnx", thread_count));
  ASSIGN_OR_RETURN(networks.layout, Network::Load(model_directory / "layout.onnx", thread_count));
  for (const auto& [name, network] : {std::pair("reader.onnx", &networks.reader), {"layout.onnx", &networks.layout}}) {
    if (const std::string format = network->GetMetadata("format"); format != kNetworkFormat) {
      return FailedPrecondition((model_directory / name).string(), ": has format '", format, "'; expected '",
                                kNetworkFormat, "', as in the networks of this release");
    }
  }
  return networks;
}

absl::StatusOr<Parser> Parser::Load(const std::filesystem::path& model_directory, int thread_count) {
  ASSIGN_OR_RETURN(const Networks serial_networks, LoadNetworks(model_directory, 1));
  Networks parallel_networks = serial_networks;
  if (thread_count > 1) {
    ASSIGN_OR_RETURN(parallel_networks, LoadNetworks(model_directory, thread_count));
  }
  const Vocabulary vocabulary(absl::StrSplit(serial_networks.reader.GetMetadata("labels"), ','));
  ASSIGN_OR_RETURN(const std::string counts_json, ReadFile(model_directory / "sequences.json"));
  ASSIGN_OR_RETURN(const SequenceModel sequence_model, SequenceModel::Create(counts_json, vocabulary));
  return Parser(serial_networks, parallel_networks, vocabulary, sequence_model);
}

absl::StatusOr<v1::ParsePanelResponse> Parser::Parse(const cv::Mat& pixels, const v1::Camera& camera,
                                                     const v1::ParsePanelRequest& request,
                                                     const std::vector<v1::Panel>& stored_panels,
                                                     TemporalFilter* temporal_filter) const {
  ASSIGN_OR_RETURN(const Method method, ParseMethod(request.method()));
  RETURN_IF_ERROR(CheckOptionalName("wanted_label", request.wanted_label()));
  if (!v1::PanelKind_IsValid(request.wanted_kind()) || request.wanted_kind() == v1::PANEL_KIND_NOT_LIFT)
    return Invalid("wanted_kind: got ", request.wanted_kind(), "; expected CAR, HALL_CALL or DESTINATION_KEYPAD");
  std::optional<double> gravity_roll_rad;
  if (request.has_gravity()) {
    ASSIGN_OR_RETURN(gravity_roll_rad, ComputeRollFromGravity(request.gravity()));
  }
  std::optional<WallProjector> projector;
  if (request.has_range()) {
    ASSIGN_OR_RETURN(projector, WallProjector::Create(camera, request.range(), pixels.size()));
  }
  const Networks& networks = running_call_count_->fetch_add(1) == 0 ? parallel_networks_ : serial_networks_;
  const absl::Cleanup end_call = [&] { running_call_count_->fetch_sub(1); };

  View view = ReadUprightView(networks, pixels, gravity_roll_rad, projector ? &*projector : nullptr);
  const cv::Mat& upright = view.image.pixels();
  std::vector<ButtonReading>& readings = view.readings;
  const bool is_upright = view.lettering.is_upright();
  if (temporal_filter != nullptr) temporal_filter->FuseReadings(readings, vocabulary_);
  DecodeLabels(networks, method, view);
  AddMisclassifiedDisplays(readings, vocabulary_, view.displays);
  LabelHallStation(vocabulary_, readings);
  RemoveNonButtons(readings);
  v1::PanelKind kind = ClassifyPanelKinds(readings);
  const bool is_recognized =
      is_upright && ApplyStoredPanel(stored_panels, networks.reader, vocabulary_, upright, readings);
  if (is_recognized) kind = ClassifyPanelKinds(readings);
  MarkSingleHallButton(upright.size(), readings);
  if (temporal_filter != nullptr)
    temporal_filter->lamps().UpdateLampStates(upright, readings, LampTracker::Clock::now());
  std::vector<v1::Button> buttons =
      ClassifyPressability(readings, vocabulary_, {upright.size(), is_upright, request.wanted_kind()});
  ConvertToSentPixels(view.image, buttons);
  if (projector) AddTargets(*projector, camera, buttons);

  v1::ParsePanelResponse response;
  response.mutable_buttons()->Assign(buttons.begin(), buttons.end());
  response.set_recognized(is_recognized);
  response.set_kind(kind);
  response.set_roll_rad(view.image.roll_rad());
  response.set_mirrored(view.lettering.mirrored);
  if (!request.wanted_label().empty()) *response.mutable_wanted() = SelectButton(buttons, request.wanted_label());
  const bool may_show_floor =
      is_upright && kind != v1::PANEL_KIND_NOT_LIFT && kind != v1::PANEL_KIND_DESTINATION_KEYPAD;
  if (may_show_floor)
    AddDisplays(ReadDisplays(networks.reader, vocabulary_, upright, view.displays), view.image, response);
  if (projector && !buttons.empty() && std::ranges::none_of(buttons, &v1::Button::has_target)) {
    response.set_no_target_reason(
        "the range shows no flat wall behind the buttons at an angle of incidence below 70 degrees");
  }
  return response;
}

Parser::View Parser::ReadView(const Networks& networks, const cv::Mat& pixels, double roll_rad,
                              const WallProjector* projector) const {
  const UprightImage image(pixels, roll_rad);
  Detections detections = DetectButtons(networks.detector, image.pixels());
  std::erase_if(detections.buttons, [&](const Detection& button) {
    return projector != nullptr && !projector->HasButtonSize(image.ToSentBox(button.box));
  });
  std::vector<ButtonReading> readings = ReadButtons(networks.reader, vocabulary_, image.pixels(), detections.buttons);
  return {image, std::move(detections.displays), std::move(readings)};
}

Parser::View Parser::ReadUprightView(const Networks& networks, const cv::Mat& pixels,
                                     std::optional<double> gravity_roll_rad, const WallProjector* projector) const {
  View first = ReadView(networks, pixels, gravity_roll_rad.value_or(0), projector);
  std::map<int, View> turned_views;
  const auto score_corrected = [&](LetteringOrientation orientation) {
    const double roll_rad = first.image.roll_rad() + orientation.quarter_turn_count * std::numbers::pi / 2;
    if (!orientation.mirrored) {
      const auto entry =
          turned_views.emplace(orientation.quarter_turn_count, ReadView(networks, pixels, roll_rad, projector));
      return ScoreUprightLettering(entry.first->second.readings, vocabulary_);
    }
    cv::Mat flipped;
    cv::flip(UprightImage(pixels, roll_rad).pixels(), flipped, 1);
    return ScoreUprightLettering(ReadView(networks, flipped, 0, nullptr).readings, vocabulary_);
  };
  first.lettering = FindLetteringOrientation(first.readings, vocabulary_, score_corrected);
  // Lettering that contradicts gravity means wrong transforms, and then the targets would be wrong too.
  if (first.lettering.is_upright() || first.lettering.mirrored || gravity_roll_rad) return first;
  return std::move(turned_views.at(first.lettering.quarter_turn_count));
}

void Parser::DecodeLabels(const Networks& networks, Method method, View& view) const {
  constexpr float kMinButtonScore = 0.5F;  // The layout network rejects weak detections itself.
  RunLayoutNetwork(networks.layout, vocabulary_, view.image.pixels().size(), view.readings);
  if (method == Method::kLayout) {
    DecodeLayoutLabels(vocabulary_, view.readings);
  } else {
    if (method != Method::kReader) DecodeGrids(networks, /*use_hmm=*/method == Method::kKlingbeil, view);
    CopyPlateLabels(view.readings);
    for (ButtonReading& reading : view.readings) {
      if (reading.score < kMinButtonScore && reading.grid_index < 0) reading.label = kBackgroundLabel;
    }
  }
  CalibrateConfidences(vocabulary_, view.readings);
}

void Parser::DecodeGrids(const Networks& networks, bool use_hmm, View& view) const {
  constexpr float kMinGridScore = 0.5F;
  std::vector<ButtonReading>& readings = view.readings;
  const size_t detected_count = readings.size();
  std::vector<Box> boxes;  // A prefix of `readings`, which are in descending order of score.
  for (size_t i = 0; i < detected_count && readings[i].score >= kMinGridScore; ++i) boxes.push_back(readings[i].box);
  std::vector<Grid> grids = FitGrids(boxes, view.image.pixels().size());
  for (int grid_index = 0; grid_index < std::ssize(grids); ++grid_index) {
    Grid& grid = grids[grid_index];
    for (int cell = 0; cell < std::ssize(grid.box_indices); ++cell) {
      int& index = grid.box_indices[cell];
      if (index < 0) {
        const cv::Point2d center = grid.GetCellCenter(cell);
        const Box box = Box::FromCenter(center.x, center.y, grid.button_size.width, grid.button_size.height);
        index = FindOrReadButton(networks.reader, vocabulary_, view.image.pixels(), box, readings);
        if (index >= 0 && (index < std::ssize(boxes) || readings[index].grid_index >= 0)) index = -1;
      }
      if (index >= 0) readings[index].grid_index = grid_index;
    }
    if (use_hmm) sequence_model_.CorrectLabels(grid, vocabulary_, readings);
  }
  if (readings.size() > detected_count)
    RunLayoutNetwork(networks.layout, vocabulary_, view.image.pixels().size(), readings);
}

}  // namespace bellhop::panel
