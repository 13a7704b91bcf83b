// Tests the panel stages after the reader, on synthetic readings.
#include <opencv2/core.hpp>

#include "absl/strings/str_split.h"
#include "common/files.h"
#include "server/panel/layout.h"
#include "server/panel/orientation.h"
#include "server/panel/pressability.h"
#include "server/panel/sequence.h"
#include "server/panel/temporal_filter.h"
#include "tests/support/assertions.h"

namespace bellhop::panel {
namespace {

using ::testing::ElementsAreArray;
using testing::ValueOrThrow;
using Labels = std::vector<std::string>;

const Vocabulary& GetVocabulary() {
  static const Vocabulary kVocabulary(absl::StrSplit(
      ValueOrThrow(Network::Load(GetDefaultModelDirectory() / "reader.onnx")).GetMetadata("labels"), ','));
  return kVocabulary;
}

// A `label_spec` of "7" gives 7 a probability of 0.97; "1|7" gives 0.55 to 1 and 0.42 to 7.
ButtonReading MakeReading(const std::string& label_spec, const Box& box) {
  ButtonReading reading{{box, 0.9F}, std::vector<float>(GetVocabulary().size(), 1e-4F), GetCenter(box)};
  const Labels alternatives = absl::StrSplit(label_spec, '|');
  reading.confidence = reading.label_probabilities[GetVocabulary().GetIndex(reading.label = alternatives[0])] =
      alternatives.size() == 1 ? 0.97F : 0.55F;
  if (alternatives.size() > 1) reading.label_probabilities[GetVocabulary().GetIndex(alternatives[1])] = 0.42F;
  reading.context_probabilities = reading.label_probabilities;
  reading.read_probability = reading.label_probabilities[GetVocabulary().GetIndex(reading.label)];
  reading.panel_kind = v1::PANEL_KIND_CAR;
  reading.contrast = 50;
  for (const Detail logit : {kLitLogit, kPlateLogit, kEmergencyLogit, kDisplayLogit}) reading.details[logit] = -5;
  return reading;
}

// Returns readings of `labels` on a grid that starts at the bottom left, in row-major or column-major order.
std::vector<ButtonReading> MakeGridReadings(const Labels& labels, int column_count, bool row_major = true) {
  const int row_count = std::ssize(labels) / column_count;
  std::vector<ButtonReading> readings;
  for (int i = 0; i < std::ssize(labels); ++i) {
    const auto [row, column] =
        row_major ? std::pair(i / column_count, i % column_count) : std::pair(i % row_count, i / row_count);
    readings.push_back(MakeReading(labels[i], Box::FromCenter(200 + 50 * column, 420 - 45 * row, 30, 30)));
  }
  return readings;
}

Labels GetLabels(const std::vector<ButtonReading>& readings) {
  Labels labels;
  for (const ButtonReading& reading : readings) labels.push_back(reading.label);
  return labels;
}

Labels DecodeWithHmm(std::vector<ButtonReading> readings) {
  std::vector<Box> boxes(readings.size());
  std::ranges::transform(readings, boxes.begin(), &ButtonReading::box);
  const SequenceModel model = ValueOrThrow(
      SequenceModel::Create(ValueOrThrow(ReadFile(GetDefaultModelDirectory() / "sequences.json")), GetVocabulary()));
  for (const Grid& grid : FitGrids(boxes, {640, 480})) model.CorrectLabels(grid, GetVocabulary(), readings);
  return GetLabels(readings);
}

void ApplyLayoutNetwork(std::vector<ButtonReading>& readings) {
  static const Network kLayout = ValueOrThrow(Network::Load(GetDefaultModelDirectory() / "layout.onnx"));
  RunLayoutNetwork(kLayout, GetVocabulary(), {640, 480}, readings);
  DecodeLayoutLabels(GetVocabulary(), readings);
  CalibrateConfidences(GetVocabulary(), readings);
}

Labels DecodeWithLayout(std::vector<ButtonReading> readings) {
  ApplyLayoutNetwork(readings);
  return GetLabels(readings);
}

TEST(GridFitting, KeepsEmptyCellsAndRejectsOutliers) {
  cv::RNG random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const int row_count = random.uniform(4, 8);
    const int column_count = random.uniform(3, 5);
    const double shear = random.uniform(-5.0, 5.0);
    std::vector<Box> boxes = {Box::FromCenter(600, 30, 20, 20)};
    for (int cell = 0; cell < row_count * column_count; ++cell) {
      const auto [row, column] = std::div(cell, column_count);
      if (cell != column_count + 1)
        boxes.push_back(Box::FromCenter(100 + 40 * column + random.gaussian(1),
                                        50 + 35 * row + shear * column + random.gaussian(1), 20, 20));
    }
    for (int cell = 0; cell < 8; ++cell)
      boxes.push_back(Box::FromCenter(420 + 30 * (cell % 4), cell < 4 ? 400 : 430, 20, 20));
    const std::vector<Grid> grids = FitGrids(boxes, {640, 480});
    ASSERT_EQ(grids.size(), 2U) << trial;
    EXPECT_EQ(std::pair(grids[0].row_count, grids[0].column_count), std::pair(row_count, column_count));
    EXPECT_EQ(grids[0].box_indices[column_count + 1], -1);
    EXPECT_LT(cv::norm(grids[0].GetCellCenter(column_count + 1) - cv::Point2d(140, 85 + shear)), 2);
  }
}

TEST(LabelDecoding, ResolvesUncertainLabelsInRowAndColumnOrder) {
  for (const auto decode : {DecodeWithHmm, DecodeWithLayout}) {
    for (const bool row_major : {true, false}) {
      EXPECT_THAT(
          decode(MakeGridReadings({"9", "10", "11", "12", "14", "15", "18|16", "17", "18", "19"}, 2, row_major)),
          ElementsAreArray({"9", "10", "11", "12", "14", "15", "16", "17", "18", "19"}));
      EXPECT_THAT(decode(MakeGridReadings({"B2", "B1", "6|G", "1", "2", "8|3", "4", "5", "6", "1|7"}, 2, row_major)),
                  ElementsAreArray({"B2", "B1", "G", "1", "2", "3", "4", "5", "6", "7"}));
    }
    EXPECT_THAT(decode(MakeGridReadings({"open", "L", "2", "3", "1|4", "5", "alarm"}, 1)),
                ElementsAreArray({"open", "L", "2", "3", "4", "5", "alarm"}));
  }
}

TEST(LabelDecoding, NeverReplacesLegibleLabel) {
  cv::RNG random(2);
  for (int trial = 0; trial < 30; ++trial) {
    Labels labels;
    for (int floor = 1; labels.size() < 12; floor += random.uniform(0, 5) == 0 ? 3 : 1)
      labels.push_back(std::to_string(floor));
    for (int swap_count = trial / 3; swap_count > 0; --swap_count)
      std::swap(labels[random.uniform(0, 12)], labels[random.uniform(0, 12)]);
    ASSERT_EQ(DecodeWithLayout(MakeGridReadings(labels, 1 + trial % 3)), labels);
    ASSERT_EQ(DecodeWithHmm(MakeGridReadings(labels, 1 + trial % 3)), labels);
  }
}

TEST(Pressability, ReportsEachRefusal) {
  std::vector<ButtonReading> readings =
      MakeGridReadings({"1", "alarm", "stop", "call", "", "other", "6|8", "2", "2"}, 3);
  readings.insert(readings.end(), {MakeReading("3", {-3, 100, 30, 30}), MakeReading("4", {99, 99, 5, 5}),
                                   MakeReading("5|9", {400, 99, 30, 30})});
  readings.back().contrast = 2;
  readings[8].read_probability = 0.4F;  // A second 2, from context alone.
  std::vector<v1::Refusal> refusals;
  const std::vector<v1::Button> buttons = ClassifyPressability(readings, GetVocabulary(), {{640, 480}});
  for (const v1::Button& button : buttons) {
    refusals.push_back(button.refusal());
    EXPECT_EQ(button.pressable(), button.refusal() == v1::REFUSAL_UNSPECIFIED);
  }
  EXPECT_THAT(refusals, ElementsAreArray({v1::REFUSAL_UNSPECIFIED, v1::REFUSAL_EMERGENCY, v1::REFUSAL_EMERGENCY,
                                          v1::REFUSAL_EMERGENCY, v1::REFUSAL_UNNAMED, v1::REFUSAL_UNNAMED,
                                          v1::REFUSAL_AMBIGUOUS, v1::REFUSAL_UNSPECIFIED, v1::REFUSAL_AMBIGUOUS,
                                          v1::REFUSAL_CUT_OFF, v1::REFUSAL_TOO_SMALL, v1::REFUSAL_BLURRED}));
  EXPECT_TRUE(SelectButton(buttons, "1st floor").pressable());
  EXPECT_EQ(SelectButton(buttons, "7").refusal(), v1::REFUSAL_NOT_FOUND);
}

TEST(Pressability, EachEmergencyCueVetoesAConfidentLabel) {
  std::vector<ButtonReading> readings = MakeGridReadings({"1", "2", "3", "4"}, 2);
  readings[0].label_probabilities[GetVocabulary().GetIndex("alarm")] = 0.4F;
  readings[1].details[kEmergencyLogit] = 1;
  readings[2].emergency_probability = 0.2F;
  const std::vector<v1::Button> buttons = ClassifyPressability(readings, GetVocabulary(), {{640, 480}});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(buttons[i].refusal(), v1::REFUSAL_POSSIBLE_EMERGENCY) << i;
  EXPECT_TRUE(buttons[3].pressable());
}

TEST(LabelDecoding, ConfidenceIsThatOfTheContextWhicheverMethodChoseTheLabel) {
  std::vector<ButtonReading> readings = MakeGridReadings({"8", "4"}, 2);
  readings[0].context_probabilities = MakeReading("3|8", {}).label_probabilities;
  CalibrateConfidences(GetVocabulary(), readings);
  EXPECT_EQ(readings[0].label, "8");
  const std::vector<v1::Button> buttons = ClassifyPressability(readings, GetVocabulary(), {{640, 480}});
  EXPECT_EQ(buttons[0].refusal(), v1::REFUSAL_AMBIGUOUS);
  EXPECT_TRUE(buttons[1].pressable());
}

TEST(Plates, EachLabelsTheBlankButtonOnItsRight) {
  for (const int pitch_px : {100, 84}) {
    std::vector<ButtonReading> readings;
    for (int i = 0; i < 6; ++i) {
      const auto [row, column] = std::div(i, 2);
      const cv::Point2d origin(100 + pitch_px * column, 300 - 60 * row);
      readings.insert(readings.end(), {MakeReading(std::to_string(i + 1), {origin.x, origin.y, 30, 30}),
                                       MakeReading("", {origin.x + 37, origin.y, 30, 30})});
      readings[readings.size() - 2].details[kPlateLogit] = 1;
    }
    ApplyLayoutNetwork(readings);
    const std::vector<v1::Button> buttons = ClassifyPressability(readings, GetVocabulary(), {{640, 480}});
    for (size_t i = 0; i < 6; ++i) {
      EXPECT_EQ(buttons[2 * i].refusal(), v1::REFUSAL_PLATE) << pitch_px;
      const v1::Button selected = SelectButton(buttons, std::to_string(i + 1));
      EXPECT_EQ(selected.press_pixel().x(), readings[2 * i + 1].box.center_x()) << pitch_px;
      EXPECT_TRUE(selected.pressable()) << pitch_px;
    }
  }
}

TEST(LetteringOrientation, CandidateMustBeMoreLegibleThanTheSentImage) {
  for (int index = 1; index < 8; ++index) {
    std::vector<ButtonReading> readings = MakeGridReadings({"other", "7|1", "other"}, 1);
    for (ButtonReading& reading : readings) reading.details[kFirstOrientationLogit + index] = 4;
    const LetteringOrientation found = FindLetteringOrientation(readings, GetVocabulary(), [](auto) { return 6.0; });
    EXPECT_EQ(found.quarter_turn_count, index % 4);
    EXPECT_EQ(found.mirrored, index >= 4);
    EXPECT_TRUE(FindLetteringOrientation(readings, GetVocabulary(), [](auto) { return 0.5; }).is_upright());
  }
}

TEST(LetteringOrientation, LegibleFloorsAreNotReadAgain) {
  std::vector<ButtonReading> readings = MakeGridReadings({"G", "1", "2", "3", "4", "5"}, 2);
  for (ButtonReading& reading : readings) reading.details[kFirstOrientationLogit + 2] = 4;
  ::testing::MockFunction<double(LetteringOrientation)> score_corrected;
  EXPECT_CALL(score_corrected, Call).Times(0);
  EXPECT_TRUE(FindLetteringOrientation(readings, GetVocabulary(), score_corrected.AsStdFunction()).is_upright());
}

TEST(TemporalFilter, FavorsLargerBoxesAndIgnoresRepeatedFrames) {
  TemporalFilter filter;
  for (int frame = 0; frame < 5; ++frame) {
    std::vector<ButtonReading> repeated = MakeGridReadings({"1", "2", "3", "4", "6|5", "7"}, 2);
    filter.FuseReadings(repeated, GetVocabulary());
    EXPECT_NEAR(repeated[4].confidence, 0.55, 0.01);
  }
  filter = {};
  std::vector<ButtonReading> near = MakeGridReadings({"1", "2", "3", "4", "5", "7"}, 2);
  std::vector<ButtonReading> far = MakeGridReadings({"1", "2", "3", "4", "6|5", "7"}, 2);
  for (ButtonReading& reading : far) reading.box = {reading.box.x / 2, reading.box.y / 2, 15, 15};
  filter.FuseReadings(near, GetVocabulary());
  filter.FuseReadings(far, GetVocabulary());
  EXPECT_EQ(far[4].label, "5");
  EXPECT_GT(far[4].confidence, 0.9);
  std::vector<ButtonReading> other_panel = MakeGridReadings({"1", "2", "3", "9", "6|5", "8"}, 2);
  filter.FuseReadings(other_panel, GetVocabulary());
  EXPECT_EQ(other_panel[4].label, "6");
}

}  // namespace
}  // namespace bellhop::panel
