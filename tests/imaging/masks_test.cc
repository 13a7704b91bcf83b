#include "imaging/masks.h"

#include <opencv2/core.hpp>

#include "imaging/decode.h"
#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

TEST(Masks, FileListsItsMasksUntilItIsModified) {
  cv::Mat3b pixels(90, 160);
  cv::RNG(1).fill(pixels, cv::RNG::UNIFORM, 0, 255);
  const Masks masks = {{0.25, 0.5, 0.125, 0.5}, {0, 0, 1, 0.0625}};
  const std::string file = ValueOrThrow(EncodeMaskedJpeg(pixels, masks, /*max_bytes=*/1 << 20));
  EXPECT_EQ(ReadMasks(file), masks);
  EXPECT_EQ(ValueOrThrow(DecodeImage(file)).full_size, pixels.size());
  EXPECT_EQ(ReadMasks(EncodeJpeg(pixels)), std::nullopt);
  for (size_t size = 0; size < 200; ++size) EXPECT_EQ(ReadMasks(file.substr(0, size)), std::nullopt) << size;
  std::string modified = file;
  ++modified[file.size() / 2];
  EXPECT_EQ(ReadMasks(modified), std::nullopt);

  EXPECT_LT(ValueOrThrow(EncodeMaskedJpeg(pixels, masks, file.size() - 1)).size(), file.size());
  EXPECT_TRUE(absl::IsInvalidArgument(EncodeMaskedJpeg(pixels, masks, /*max_bytes=*/100).status()));
}

TEST(Masks, FillsEveryTouchedPixelWithinTheImage) {
  cv::Mat1b pixels(10, 10, uchar{0});
  FillMasks({{0.15, 0.15, 0.1, 0.1}, {0.95, -1, 5, 1.05}, {2, 2, 1, 1}}, 1, pixels);
  EXPECT_EQ(cv::countNonZero(pixels(cv::Rect(1, 1, 2, 2))), 4);
  EXPECT_EQ(pixels(0, 9), 1);
  EXPECT_EQ(cv::countNonZero(pixels), 5);
}

}  // namespace
}  // namespace bellhop::testing
