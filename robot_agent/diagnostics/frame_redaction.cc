#include "robot_agent/diagnostics/frame_redaction.h"

#include <turbojpeg.h>

#include <Eigen/Core>

#include "absl/strings/match.h"
#include "common/geometry/box.h"
#include "common/sensors/raw_image.h"
#include "common/util/limits.h"

namespace bellhop::agent {
namespace {

constexpr int kChannelCount = 3;

// One channel of a BGR raster, as a matrix.
using ChannelStride = Eigen::Stride<Eigen::Dynamic, kChannelCount>;
using Channel = Eigen::Map<Eigen::Matrix<uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>, Eigen::Unaligned,
                           ChannelStride>;

Channel GetChannel(Raster<uint8_t>& bgr, int channel_index) {
  return {bgr.values.data() + channel_index, bgr.height, bgr.width,
          ChannelStride(Eigen::Index{kChannelCount} * bgr.width, kChannelCount)};
}

absl::StatusOr<Raster<uint8_t>> DecodeFrame(const v1::Image& frame) {
  if (!frame.encoding().empty()) return UnpackBgr(frame);
  const std::unique_ptr<void, decltype(&tj3Destroy)> decoder(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  const auto* bytes = reinterpret_cast<const unsigned char*>(frame.data().data());
  if (tj3DecompressHeader(decoder.get(), bytes, frame.data().size()) != 0) return Invalid("is not a JPEG file");
  Raster<uint8_t> bgr{tj3Get(decoder.get(), TJPARAM_JPEGWIDTH), tj3Get(decoder.get(), TJPARAM_JPEGHEIGHT)};
  const int64_t pixel_count = int64_t{bgr.width} * bgr.height;
  if (bgr.width <= 0 || bgr.height <= 0 || pixel_count > kMaxImagePixels)
    return Invalid("is ", bgr.width, "x", bgr.height, "; expected 1 to ", kMaxImagePixels, " pixels");
  bgr.values.resize(pixel_count * kChannelCount);
  if (tj3Decompress8(decoder.get(), bytes, frame.data().size(), bgr.values.data(), 0, TJPF_BGR) != 0)
    return Invalid("cannot be decoded: ", tj3GetErrorStr(decoder.get()));
  return bgr;
}

void ApplyMosaic(int cell_side_px, Channel channel) {
  for (Eigen::Index top = 0; top < channel.rows(); top += cell_side_px) {
    for (Eigen::Index left = 0; left < channel.cols(); left += cell_side_px) {
      auto cell = channel.block(top, left, std::min<Eigen::Index>(cell_side_px, channel.rows() - top),
                                std::min<Eigen::Index>(cell_side_px, channel.cols() - left));
      cell.setConstant(cell.cast<int64_t>().sum() / cell.size());
    }
  }
}

void CopyBox(const Box& box, const Channel& source, Channel destination) {
  const auto clamp_to = [](double value, Eigen::Index limit) -> Eigen::Index {
    return std::clamp<double>(value, 0, limit);
  };
  const Eigen::Index left = clamp_to(box.x, source.cols());
  const Eigen::Index top = clamp_to(box.y, source.rows());
  const Eigen::Index width = clamp_to(box.x + box.width, source.cols()) - left;
  const Eigen::Index height = clamp_to(box.y + box.height, source.rows()) - top;
  destination.block(top, left, height, width) = source.block(top, left, height, width);
}

std::vector<Box> ListKeptBoxes(const v1::ParsePanelResponse& panel, int short_side_px,
                               const FrameRedactionOptions& options) {
  std::vector<Box> boxes;
  const auto add_box = [&](const v1::Box& message) {
    const Box box = Box::FromProto(message);
    const double scale = 1 + 2 * options.relative_margin;
    if (std::isfinite(box.x + box.y + box.area()) && box.short_side() > 0 &&
        std::max(box.width, box.height) <= options.max_box_fraction * short_side_px) {
      boxes.push_back(Box::FromCenter(box.center_x(), box.center_y(), scale * box.width, scale * box.height));
    }
  };
  for (const v1::Button& button : panel.buttons()) add_box(button.box());
  for (const v1::Display& display : panel.displays()) add_box(display.box());
  return boxes;
}

}  // namespace

absl::StatusOr<v1::Image> RedactFrame(const v1::Image& frame, const v1::ParsePanelResponse& panel,
                                      const FrameRedactionOptions& options) {
  ASSIGN_OR_RETURN(Raster<uint8_t> original, DecodeFrame(frame));
  const int short_side_px = std::min(original.width, original.height);
  // The server's boxes refer to the upright image, which EXIF data may turn.
  const bool has_exif = frame.encoding().empty() && absl::StrContains(frame.data(), std::string_view("Exif\0\0", 6));
  const std::vector<Box> boxes = has_exif ? std::vector<Box>() : ListKeptBoxes(panel, short_side_px, options);
  Raster<uint8_t> redacted = original;
  for (int i = 0; i < kChannelCount; ++i) {
    ApplyMosaic((short_side_px + options.cell_count - 1) / options.cell_count, GetChannel(redacted, i));
    for (const Box& box : boxes) CopyBox(box, GetChannel(original, i), GetChannel(redacted, i));
  }
  return CompressImage(MakeRawImage("bgr8", redacted.width, redacted.height, /*step=*/0, /*big_endian=*/false,
                                    {reinterpret_cast<const char*>(redacted.values.data()), redacted.values.size()}),
                       options.jpeg_quality);
}

}  // namespace bellhop::agent
