#include "imaging/masks.h"

#include <boost/endian/conversion.hpp>

#include "absl/crc/crc32c.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "imaging/decode.h"

namespace bellhop {
namespace {

// The comment segment follows the SOI marker and the JFIF segment. Its text is "bellhop masks CRC", where CRC is the
// CRC-32C of the rest of the file, and then " X Y WIDTH HEIGHT" for each mask.
constexpr size_t kCommentOffset = 20;
constexpr std::string_view kCommentMarker = "\xFF\xFE";
constexpr size_t kCommentLengthBytes = 2;  // The length includes these bytes.

std::string MakeCommentPrefix(std::string_view rest_of_file) {
  return absl::StrCat("bellhop masks ", static_cast<uint32_t>(absl::ComputeCrc32c(rest_of_file)));
}

}  // namespace

cv::Rect ConvertMaskToPixels(const cv::Rect2d& mask, cv::Size size) {
  const cv::Rect2d clipped = mask & cv::Rect2d(0, 0, 1, 1);
  return cv::Rect(cv::Point(cvFloor(clipped.x * size.width), cvFloor(clipped.y * size.height)),
                  cv::Point(cvCeil(clipped.br().x * size.width), cvCeil(clipped.br().y * size.height))) &
         cv::Rect({}, size);
}

void FillMasks(const Masks& masks, const cv::Scalar& value, cv::Mat& pixels) {
  for (const cv::Rect2d& mask : masks) pixels(ConvertMaskToPixels(mask, pixels.size())).setTo(value);
}

absl::StatusOr<std::string> EncodeMaskedJpeg(const cv::Mat& pixels, const Masks& masks, size_t max_bytes) {
  constexpr int kMaxJpegSidePx = 65'500;
  if (std::max(pixels.cols, pixels.rows) > kMaxJpegSidePx)
    return Invalid("is ", pixels.cols, "x", pixels.rows, "; a masked image has at most ", kMaxJpegSidePx, " px a side");
  for (const int quality : {95, 85, 50, 10}) {
    std::string file = EncodeJpeg(pixels, quality);
    std::string text = MakeCommentPrefix(std::string_view(file).substr(kCommentOffset));
    for (const cv::Rect2d& mask : masks)
      absl::StrAppend(&text, " ", mask.x, " ", mask.y, " ", mask.width, " ", mask.height);
    std::string length(kCommentLengthBytes, '\0');
    boost::endian::store_big_u16(reinterpret_cast<unsigned char*>(length.data()), text.size() + kCommentLengthBytes);
    file.insert(kCommentOffset, absl::StrCat(kCommentMarker, length, text));
    if (file.size() <= max_bytes) return file;
  }
  return Invalid("is over ", max_bytes, " bytes once it is masked");
}

std::optional<Masks> ReadMasks(std::string_view file) {
  std::string_view segment = file.substr(std::min(file.size(), kCommentOffset));
  if (!absl::ConsumePrefix(&segment, kCommentMarker) || segment.size() < kCommentLengthBytes) return std::nullopt;
  const size_t length = boost::endian::load_big_u16(reinterpret_cast<const unsigned char*>(segment.data()));
  if (length < kCommentLengthBytes || length > segment.size()) return std::nullopt;
  std::string_view text = segment.substr(kCommentLengthBytes, length - kCommentLengthBytes);
  if (!absl::ConsumePrefix(&text, MakeCommentPrefix(segment.substr(length)))) return std::nullopt;
  std::vector<double> numbers;
  for (const std::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    double& number = numbers.emplace_back();
    if (!absl::SimpleAtod(word, &number) || !(number >= 0 && number <= 1)) return std::nullopt;
  }
  if (numbers.empty() || numbers.size() % 4 != 0) return std::nullopt;
  Masks masks;
  for (size_t i = 0; i < numbers.size(); i += 4)
    masks.emplace_back(numbers[i], numbers[i + 1], numbers[i + 2], numbers[i + 3]);
  return masks;
}

}  // namespace bellhop
