#include <opencv2/core.hpp>

#include "common/files.h"
#include "common/geometry/box.h"
#include "common/sensors/raw_image.h"
#include "imaging/decode.h"
#include "robot_agent/diagnostics/decision_log.h"
#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

// Returns the image of `decision` after a round trip through a log, or an empty one if the log dropped it.
cv::Mat LogAndReadFrame(const v1::Decision& decision) {
  const TempDirectory directory;
  const auto log = ValueOrThrow(agent::DecisionLog::Open(directory / "log"));
  const int64_t task_id = log->BeginTask({});
  log->AddDecision(decision);
  std::vector<v1::Decision> decisions;
  ThrowIfError(log->ForEachDecision(task_id, [&](const v1::Decision& logged) { decisions.push_back(logged); }));
  return decisions.at(0).has_image() ? ValueOrThrow(DecodeImage(decisions[0].image())).pixels : cv::Mat();
}

double MeasureContrast(const cv::Mat& pixels, const cv::Rect& region) {
  cv::Scalar mean;
  cv::Scalar stddev;
  cv::meanStdDev(pixels(region), mean, stddev);
  return stddev[1];
}

TEST(DecisionLogFrames, KeepDetailOnlyOnButtonsAndDisplays) {
  cv::Mat3b pixels(243, 321);
  cv::RNG(1).fill(pixels, cv::RNG::UNIFORM, 0, 255);
  v1::Decision decision;
  v1::ParsePanelResponse& panel = *decision.mutable_answer()->mutable_parse_panel();
  Box{20, 20, 30, 30}.CopyTo(panel.add_buttons()->mutable_box());
  Box{310, 230, 30, 30}.CopyTo(panel.add_buttons()->mutable_box());   // Partly outside.
  Box{100, 50, 150, 150}.CopyTo(panel.add_buttons()->mutable_box());  // As large as a near face.
  Box{NAN, 0, 30, 30}.CopyTo(panel.add_buttons()->mutable_box());
  Box{20, 150, 40, 20}.CopyTo(panel.add_displays()->mutable_box());
  v1::Image jpeg;
  jpeg.set_data(EncodeJpeg(pixels));
  const std::string_view raw_bytes(pixels.ptr<char>(), pixels.total() * pixels.elemSize());
  for (const v1::Image& image : {jpeg, MakeRawImage("bgr8", pixels.cols, pixels.rows, 0, false, raw_bytes)}) {
    *decision.mutable_image() = image;
    const cv::Mat logged = LogAndReadFrame(decision);
    ASSERT_EQ(logged.size(), pixels.size());
    EXPECT_GT(MeasureContrast(logged, {20, 20, 30, 30}), 40);
    EXPECT_GT(MeasureContrast(logged, {20, 150, 40, 20}), 40);
    EXPECT_LT(MeasureContrast(logged, {80, 0, 220, 220}), 6);
  }
}

TEST(DecisionLogFrames, AreDroppedIfTheyCannotBeRedacted) {
  v1::Decision decision;
  decision.mutable_image()->set_data("\x89PNG\r\n\x1a\n");
  EXPECT_TRUE(LogAndReadFrame(decision).empty());
}

}  // namespace
}  // namespace bellhop::testing
