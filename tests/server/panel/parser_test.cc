// Tests the whole panel pipeline, with the shipped networks, on generated images.
#include "server/panel/parser.h"

#include <numbers>
#include <opencv2/imgproc.hpp>

#include "common/files.h"
#include "imaging/decode.h"
#include "server/panel/reference_image.h"
#include "simulator/panels/drawing.h"
#include "simulator/panels/panel_generator.h"
#include "tests/support/assertions.h"
#include "tests/support/images.h"

namespace bellhop::panel {
namespace {

using testing::GeneratePanelOnWall;
using testing::MakePanelWithLabels;
using testing::ValueOrThrow;

const Parser& GetParser() {
  static const Parser kParser = ValueOrThrow(Parser::Load(GetDefaultModelDirectory()));
  return kParser;
}

v1::ParsePanelResponse ParseImage(const cv::Mat& image, const std::string& requested_label = "",
                                  v1::ParsePanelRequest request = {}, const std::vector<v1::Panel>& stored = {}) {
  request.set_wanted_label(requested_label);
  return ValueOrThrow(GetParser().Parse(image, {}, request, stored));
}

cv::Point2d GetPressPixel(const v1::Button& button) { return {button.press_pixel().x(), button.press_pixel().y()}; }

int CountPressable(const v1::ParsePanelResponse& response) {
  return std::ranges::count_if(response.buttons(), &v1::Button::pressable);
}

v1::ParsePanelRequest MakeGravityRequest(double x, double y) {
  v1::ParsePanelRequest request;
  request.mutable_gravity()->set_x(x);
  request.mutable_gravity()->set_y(y);
  return request;
}

sim::Panel MakeNineFloorPanel() { return MakePanelWithLabels({{}, {"7", "8", "9"}, {"4", "5", "6"}, {"1", "2", "3"}}); }

sim::Panel MakeKeypad(const std::vector<std::string>& last_row) {
  return MakePanelWithLabels({{}, {"1", "2", "3"}, {"4", "5", "6"}, {"7", "8", "9"}, last_row});
}

// Returns a wall with a steel faceplate around x = 320.
cv::Mat MakeHallWall() {
  cv::Mat wall(480, 640, CV_8UC3, cv::Scalar(170, 185, 195));
  cv::rectangle(wall, cv::Rect(220, 90, 180, 300), cv::Scalar::all(135), cv::FILLED);
  return wall;
}

void DrawRoundButton(cv::Mat& image, cv::Point center, const std::string& label = "") {
  const Box box = Box::FromCenter(center.x, center.y, 48, 48);
  sim::DrawButtonShape(image, box, true, cv::Scalar::all(215), cv::FILLED);
  sim::DrawButtonShape(image, box, true, cv::Scalar::all(60), 3);
  sim::DrawButtonLabel(image, box, label, cv::FONT_HERSHEY_DUPLEX, cv::Scalar::all(25));
}

void DrawPlate(cv::Mat& image, cv::Point center, const std::string& label) {
  sim::DrawButtonShape(image, Box::FromCenter(center.x, center.y, 46, 48), false, cv::Scalar::all(25), cv::FILLED);
  sim::DrawButtonLabel(image, Box::FromCenter(center.x, center.y - 5, 44, 44), label, cv::FONT_HERSHEY_DUPLEX,
                       cv::Scalar::all(235));
  for (const int dx : {-9, -4, 6}) cv::circle(image, center + cv::Point(dx, 16), 1, cv::Scalar::all(200), cv::FILLED);
}

v1::Panel ConfirmPanel(const sim::Panel& truth) {
  v1::Panel panel;
  panel.set_confirmed(true);
  for (const sim::Panel::Button& true_button : truth.buttons) {
    v1::Button& button = *panel.add_buttons();
    true_button.box.CopyTo(button.mutable_box());
    button.mutable_press_pixel()->set_x(true_button.box.center_x());
    button.mutable_press_pixel()->set_y(true_button.box.center_y());
    button.set_label(true_button.label);
  }
  panel.mutable_image()->set_data(EncodeJpeg(truth.image));
  testing::ThrowIfError(ReduceReferenceImage(panel));
  return panel;
}

TEST(PanelOrientation, TurnedImageGivesTheUprightResultInItsOwnPixels) {
  const cv::Mat upright = MakeNineFloorPanel().image;
  cv::Point2d expected = GetPressPixel(ParseImage(upright, "6").wanted());
  cv::Point2d gravity(0, 1);
  cv::Mat image = upright.clone();
  for (int turn_count = 1; turn_count < 4; ++turn_count) {
    expected = {image.rows - expected.y, expected.x};
    gravity = {-gravity.y, gravity.x};
    cv::rotate(image.clone(), image, cv::ROTATE_90_CLOCKWISE);
    for (const v1::ParsePanelRequest& request : {v1::ParsePanelRequest(), MakeGravityRequest(gravity.x, gravity.y)}) {
      const v1::ParsePanelResponse response = ParseImage(image, "6", request);
      EXPECT_EQ(CountPressable(response), 9) << turn_count;
      EXPECT_LT(cv::norm(GetPressPixel(response.wanted()) - expected), 1e-3) << turn_count;
      EXPECT_NEAR(std::remainder(response.roll_rad() - turn_count * std::numbers::pi / 2, 2 * std::numbers::pi), 0,
                  1e-9);
    }
  }
}

TEST(PanelOrientation, GravityCorrectsAnyRollAndTellsUpFromDown) {
  cv::Mat station = MakeHallWall();
  DrawRoundButton(station, {320, 200}, "up");
  DrawRoundButton(station, {320, 290}, "down");
  for (const double roll_deg : {40.0, 180.0, -115.0}) {
    const cv::Matx23d rolled_from_upright = cv::getRotationMatrix2D({320, 240}, -roll_deg, 1);
    cv::Mat rolled;
    cv::warpAffine(station, rolled, rolled_from_upright, station.size(), cv::INTER_CUBIC, cv::BORDER_REPLICATE);
    const cv::Vec2d gravity = rolled_from_upright * cv::Vec3d(0, 9.8, 0);
    const v1::Button up = ParseImage(rolled, "up", MakeGravityRequest(gravity[0], gravity[1])).wanted();
    EXPECT_TRUE(up.pressable()) << roll_deg;
    EXPECT_LT(cv::norm(GetPressPixel(up) - cv::Point2d(rolled_from_upright * cv::Vec3d(320, 200, 1))), 5) << roll_deg;
  }
  EXPECT_EQ(ParseImage(station).roll_rad(), 0);
}

TEST(PanelOrientation, RefusesMirroredLetteringAndContradictoryGravity) {
  for (const int flip_axis : {0, 1}) {
    cv::Mat mirrored;
    cv::flip(MakeNineFloorPanel().image, mirrored, flip_axis);
    const v1::ParsePanelResponse response = ParseImage(mirrored);
    EXPECT_TRUE(response.mirrored());
    EXPECT_EQ(std::ranges::count(response.buttons(), v1::REFUSAL_ORIENTATION, &v1::Button::refusal),
              response.buttons_size());
  }
  EXPECT_EQ(CountPressable(ParseImage(MakeNineFloorPanel().image, "", MakeGravityRequest(0, -1))), 0);
  for (const double value : {0.0, std::nan("")})
    EXPECT_ERROR(GetParser().Parse(MakeHallWall(), {}, MakeGravityRequest(value, 0)), "gravity: got");
}

TEST(PanelKinds, NoMethodOffersAnIntercomKey) {
  for (const char* method : {"layout", "klingbeil", "grid", "reader"}) {
    v1::ParsePanelRequest request;
    request.set_method(method);
    const v1::ParsePanelResponse response = ParseImage(MakeKeypad({"*", "0", "#"}).image, "3", request);
    EXPECT_EQ(response.kind(), v1::PANEL_KIND_NOT_LIFT) << method;
    EXPECT_EQ(response.wanted().refusal(), v1::REFUSAL_NOT_LIFT) << method;
    EXPECT_EQ(CountPressable(response), 0) << method;
  }
}

TEST(PanelKinds, DestinationKeypadIsPressableOnceConfirmed) {
  sim::Panel keypad = MakePanelWithLabels({{}, {}, {"1", "2", "3"}, {"4", "5", "6"}, {"7", "8", "9"}, {"*", "0", "-"}});
  keypad.display = Box::FromCenter(320, 100, 120, 75);
  keypad.DrawDisplay("12");
  const v1::ParsePanelResponse unconfirmed = ParseImage(keypad.image, "3");
  EXPECT_EQ(unconfirmed.kind(), v1::PANEL_KIND_DESTINATION_KEYPAD);
  EXPECT_EQ(unconfirmed.wanted().refusal(), v1::REFUSAL_UNCONFIRMED_KEYPAD);
  v1::ParsePanelRequest request;
  request.set_wanted_kind(v1::PANEL_KIND_CAR);
  EXPECT_TRUE(ParseImage(keypad.image, "3", request, {ConfirmPanel(keypad)}).wanted().pressable());
}

TEST(PanelKinds, RequestedKindRefusesOtherPanels) {
  v1::ParsePanelRequest request;
  request.set_wanted_kind(v1::PANEL_KIND_HALL_CALL);
  const v1::ParsePanelResponse response = ParseImage(MakeNineFloorPanel().image, "3", request);
  EXPECT_EQ(response.kind(), v1::PANEL_KIND_CAR);
  EXPECT_EQ(response.wanted().refusal(), v1::REFUSAL_OTHER_PANEL_KIND);
  request.set_wanted_kind(v1::PANEL_KIND_NOT_LIFT);
  EXPECT_ERROR(GetParser().Parse(MakeHallWall(), {}, request), "wanted_kind: got");
}

TEST(HallCalls, FindsEachDirectionWithArrowsOnBesideOrNowhere) {
  for (const std::string_view arrows : {"on", "beside", "nowhere"}) {
    cv::Mat image = MakeHallWall();
    for (const auto& [label, y] : {std::pair("up", 195), {"down", 285}}) {
      DrawRoundButton(image, {335, y}, arrows == "on" ? label : "");
      if (arrows == "beside") DrawPlate(image, {275, y}, label);
    }
    for (const auto& [label, y] : {std::pair("up", 195), {"down", 285}}) {
      const v1::ParsePanelResponse response = ParseImage(image, label);
      EXPECT_EQ(response.kind(), v1::PANEL_KIND_HALL_CALL) << arrows;
      EXPECT_EQ(CountPressable(response), 2) << arrows;
      EXPECT_FALSE(response.wanted().any_direction()) << arrows;
      EXPECT_LT(cv::norm(GetPressPixel(response.wanted()) - cv::Point2d(335, y)), 12) << arrows;
    }
  }
}

TEST(HallCalls, SingleButtonServesEitherDirectionUnlessItsPartnerMayBeOutOfView) {
  for (const char* arrow : {"", "up", "down"}) {
    cv::Mat image = MakeHallWall();
    DrawRoundButton(image, {310, 240}, arrow);
    for (const char* direction : {"up", "down"}) {
      const v1::Button button = ParseImage(image, direction).wanted();
      EXPECT_TRUE(button.pressable() && button.any_direction()) << arrow << " " << direction;
      EXPECT_EQ(button.label(), direction);
    }
  }
  cv::Mat image = MakeHallWall();
  DrawRoundButton(image, {310, 240}, "up");
  EXPECT_FALSE(ParseImage(image.rowRange(0, 300).clone(), "down").wanted().pressable());
}

TEST(PanelPlates, OnlyTheButtonIsPressable) {
  for (const bool repeats_label : {false, true}) {
    cv::Mat image(480, 640, CV_8UC3, cv::Scalar::all(140));
    const auto get_center = [](int floor) {
      return cv::Point(270 + 135 * ((floor - 1) % 2), 380 - 80 * ((floor - 1) / 2));
    };
    for (int floor = 1; floor <= 8; ++floor) {
      DrawPlate(image, get_center(floor) - cv::Point(60, 0), std::to_string(floor));
      DrawRoundButton(image, get_center(floor), repeats_label ? std::to_string(floor) : "");
    }
    const v1::ParsePanelResponse response = ParseImage(image);
    EXPECT_GE(CountPressable(response), 6) << repeats_label;
    for (const v1::Button& button : response.buttons()) {
      if (!button.pressable()) continue;
      EXPECT_EQ(button.label_source(), v1::LABEL_SOURCE_READ);
      EXPECT_LT(cv::norm(GetPressPixel(button) - cv::Point2d(get_center(std::stoi(button.label())))), 12);
    }
  }
}

TEST(PanelLamps, GreenCollarIsNotLit) {
  sim::Panel panel = MakePanelWithLabels({{}, {"4", "5"}, {"2", "3"}, {"G", "1"}});
  sim::DrawButtonShape(panel.image, panel.buttons[4].box, true, {70, 190, 40}, 6);
  const v1::Button main_floor = ParseImage(panel.image, "G").wanted();
  EXPECT_TRUE(main_floor.pressable());
  EXPECT_TRUE(main_floor.has_lit() && !main_floor.lit());
}

TEST(PanelLamps, StreamReportsOnlyTheButtonThatChanged) {
  for (int seed = 0; seed < 6; ++seed) {
    const sim::Panel dark = GeneratePanelOnWall(seed);
    sim::Panel lit = dark;
    lit.image = dark.image.clone();
    lit.DrawLitLamp(1);
    cv::Mat with_finger = dark.image.clone();
    const cv::Point2d center = GetCenter(dark.buttons[1].box);
    cv::line(with_finger, center, center + cv::Point2d(150, 200), {0, 140, 255}, 14);
    TemporalFilter filter;
    const auto list_changes = [&](const cv::Mat& image, double gain, int shift_px) {
      filter.ResetLabels();  // As after the pause of a press.
      cv::Mat frame;
      cv::warpAffine(cv::Mat(image * gain), frame, cv::Matx23d(1, 0, shift_px, 0, 1, shift_px), image.size(),
                     cv::INTER_LINEAR, cv::BORDER_REPLICATE);
      const v1::ParsePanelResponse response = ValueOrThrow(GetParser().Parse(frame, {}, {}, {}, &filter));
      std::vector<std::string> turned_on;
      for (const v1::Button& button : response.buttons()) {
        if (button.lamp_change() == v1::LAMP_CHANGE_TURNED_ON && button.lit()) turned_on.push_back(button.label());
      }
      return turned_on;
    };
    EXPECT_THAT(list_changes(dark.image, 0.8, 0), ::testing::IsEmpty()) << seed;
    EXPECT_THAT(list_changes(dark.image, 1, 3), ::testing::IsEmpty()) << seed;
    EXPECT_THAT(list_changes(with_finger, 0.8, 0), ::testing::IsEmpty()) << seed;
    EXPECT_THAT(list_changes(lit.image, 0.75, -3), ::testing::ElementsAre(dark.buttons[1].label)) << seed;
    EXPECT_THAT(list_changes(dark.image, 0.8, 0), ::testing::IsEmpty()) << seed;
  }
}

TEST(PanelDisplays, ReadsTheFloorAndTheArrowInTheHall) {
  for (const auto& [arrow, direction] : {std::pair("up", v1::TRAVEL_DIRECTION_UP),
                                         {"down", v1::TRAVEL_DIRECTION_DOWN},
                                         {"", v1::TRAVEL_DIRECTION_UNSPECIFIED}}) {
    cv::Mat image = MakeHallWall();
    DrawRoundButton(image, {310, 260}, "up");
    DrawRoundButton(image, {310, 335}, "down");
    cv::rectangle(image, cv::Rect(250, 115, 120, 75), cv::Scalar::all(15), cv::FILLED);
    sim::DrawButtonLabel(image, Box::FromCenter(275, 152, 55, 70), arrow, 0, {30, 60, 255});
    sim::DrawButtonLabel(image, Box::FromCenter(330, 152, 90, 95), "14", cv::FONT_HERSHEY_SIMPLEX, {30, 60, 255});
    const v1::Display display = ParseImage(image).display();
    EXPECT_EQ(display.label(), "14") << arrow;
    EXPECT_EQ(display.direction(), direction) << arrow;
  }
}

TEST(PanelDisplays, ListsEachLitLanternWithItsDirection) {
  cv::Mat image(480, 640, CV_8UC3, cv::Scalar(170, 185, 195));
  for (const auto& [arrow, x] : {std::pair("up", 130), {"", 320}, {"down", 510}}) {
    cv::rectangle(image, cv::Rect(x - 70, 190, 140, 290), cv::Scalar::all(125), cv::FILLED);
    cv::rectangle(image, cv::Rect(x - 32, 110, 64, 50), cv::Scalar::all(15), cv::FILLED);
    sim::DrawButtonLabel(image, Box::FromCenter(x, 135, 60, 60), arrow, 0, {60, 230, 60});
  }
  const v1::ParsePanelResponse response = ParseImage(image);
  ASSERT_EQ(response.displays_size(), 2);
  for (const v1::Display& display : response.displays()) {
    EXPECT_EQ(display.label(), "");
    EXPECT_EQ(display.direction(), display.box().x() < 320 ? v1::TRAVEL_DIRECTION_UP : v1::TRAVEL_DIRECTION_DOWN);
  }
  EXPECT_FALSE(response.has_display());
  EXPECT_EQ(CountPressable(response), 0);
}

TEST(PanelLamps, UnlitGeneratedPanelsShowNoLamp) {
  for (int seed = 0; seed < 12; ++seed) {
    const v1::ParsePanelResponse response = ParseImage(GeneratePanelOnWall(seed).image);
    EXPECT_GT(CountPressable(response), 3) << seed;
    EXPECT_EQ(std::ranges::count_if(response.buttons(), &v1::Button::lit), 0) << seed;
  }
}

TEST(StoredPanels, LocalFeaturesRecognizeAPanelWithoutLegibleLabels) {
  sim::Panel panel = MakePanelWithLabels({{}, {"@", "%"}, {"&", "$"}, {"?", "~"}});
  cv::putText(panel.image, "ACME 630 kg", {215, 75}, cv::FONT_HERSHEY_DUPLEX, 0.8, cv::Scalar::all(20), 2, cv::LINE_AA);
  for (int i = 0; i < 6; ++i) panel.buttons[i].label = std::to_string(6 - i);
  v1::Panel stored = ConfirmPanel(panel);
  for (int i = 0; i < 6; ++i) stored.add_corrected(i);
  const cv::Matx23d warp(0.8, 0.04, 70, -0.03, 0.85, 50);
  cv::Mat warped;
  cv::warpAffine(cv::Mat(panel.image * 0.7), warped, warp, panel.image.size(), cv::INTER_LINEAR, cv::BORDER_REPLICATE);
  const v1::Button button = ParseImage(warped, "4", {}, {stored}).wanted();
  EXPECT_TRUE(button.pressable());
  const cv::Point2d center = GetCenter(panel.buttons[2].box);
  EXPECT_LT(cv::norm(GetPressPixel(button) - cv::Point2d(warp * cv::Vec3d(center.x, center.y, 1))), 3);
  EXPECT_FALSE(
      ParseImage(MakePanelWithLabels({{}, {"5", "6"}, {"3", "4"}, {"1", "2"}}).image, "", {}, {stored}).recognized());
}

TEST(StoredPanels, ReferenceImageIsReducedOnceAndValidated) {
  const v1::Panel stored = ConfirmPanel(MakeNineFloorPanel());
  v1::Panel panel = stored;
  testing::ThrowIfError(ReduceReferenceImage(panel));
  EXPECT_EQ(panel.SerializeAsString(), stored.SerializeAsString());
  panel.mutable_image_region()->set_width(std::nan(""));
  EXPECT_ERROR(ReduceReferenceImage(panel), "panel.image_region");
  panel.clear_image_region();
  panel.mutable_image()->set_data(EncodeJpeg(cv::Mat(8, 8, CV_8UC3, cv::Scalar::all(0))));
  EXPECT_ERROR(ReduceReferenceImage(panel), "expected it to contain the buttons");
  panel.mutable_image()->set_data("text");
  EXPECT_ERROR(ReduceReferenceImage(panel), "panel.image");
}

}  // namespace
}  // namespace bellhop::panel
