#include "server/privacy/people_masker.h"

#include <opencv2/imgcodecs.hpp>

#include "common/geometry/box.h"
#include "common/util/limits.h"
#include "imaging/decode.h"

namespace bellhop::privacy {
namespace {

constexpr double kMaskGrayLevel = 112;

absl::Status EraseDepth(const Masks& masks, v1::Image& depth) {
  ASSIGN_OR_RETURN(cv::Mat depth_mm, DecodeDepth(depth));
  FillMasks(masks, 0, depth_mm);
  std::vector<uchar> png;
  cv::imencode(".png", depth_mm, png);
  depth.Clear();
  depth.mutable_data()->assign(png.begin(), png.end());
  return absl::OkStatus();
}

// Copies the buttons of `panel` from `original`, its decoded image, to `masked`.
void RestoreButtons(const v1::Panel& panel, const cv::Mat& original, cv::Mat& masked) {
  const Box region = panel.has_image_region() ? Box::FromProto(panel.image_region())
                                              : Box{0, 0, 1.0 * original.cols, 1.0 * original.rows};
  for (const v1::Button& button : panel.buttons()) {
    const Box box = Box::FromProto(button.box());
    const cv::Rect2d fractions((box.x - region.x) / region.width, (box.y - region.y) / region.height,
                               box.width / region.width, box.height / region.height);
    if (!std::isfinite(fractions.x + fractions.y + fractions.area())) continue;
    const cv::Rect rectangle = ConvertMaskToPixels(fractions, original.size());
    if (!rectangle.empty()) original(rectangle).copyTo(masked(rectangle));
  }
}

}  // namespace

absl::StatusOr<PersonDetector> PeopleMasker::GetDetector() const {
  const std::scoped_lock lock(mutex_);
  if (detector_) return *detector_;
  absl::StatusOr<PersonDetector> detector = PersonDetector::Load(model_directory_);
  if (detector.ok()) return detector_.emplace(*std::move(detector));
  return FailedPrecondition("people cannot be masked, so nothing is stored: ", detector.status().message(),
                            ". `./run build` downloads it. To store images as they are, run `bellhop map settings MAP "
                            "--create --masking off`");
}

absl::StatusOr<Masks> PeopleMasker::FindUnmaskedPeople(const v1::Image& image) const {
  ASSIGN_OR_RETURN(const PersonDetector detector, GetDetector());
  if (image.encoding().empty() && ReadMasks(image.data())) return Masks();
  ASSIGN_OR_RETURN(const DecodedImage decoded, DecodeImage(image, PersonDetectorOptions().input_pixel_count));
  return detector.DetectPeople(decoded.pixels);
}

absl::StatusOr<bool> PeopleMasker::MaskView(v1::View& view) const {
  ASSIGN_OR_RETURN(const Masks masks, FindUnmaskedPeople(view.image()));
  if (masks.empty()) return false;
  ASSIGN_OR_RETURN(DecodedImage image, DecodeImage(view.image()));
  FillMasks(masks, cv::Scalar::all(kMaskGrayLevel), image.pixels);
  ASSIGN_OR_RETURN(*view.mutable_image()->mutable_data(),
                   PrefixError("image", EncodeMaskedJpeg(image.pixels, masks, kMaxImageBytes)));
  if (view.has_depth()) RETURN_IF_ERROR(PrefixError("depth", EraseDepth(masks, *view.mutable_depth())));
  return true;
}

absl::StatusOr<bool> PeopleMasker::MaskPanel(v1::Panel& panel) const {
  constexpr size_t kMaxReducedImageBytes = 256 << 10;  // As in panel.proto.
  if (!panel.has_image()) return false;
  ASSIGN_OR_RETURN(const Masks masks, PrefixError("panel.image", FindUnmaskedPeople(panel.image())));
  if (masks.empty()) return false;
  ASSIGN_OR_RETURN(const DecodedImage image, DecodeImage(panel.image()));
  cv::Mat masked = image.pixels.clone();
  FillMasks(masks, cv::Scalar::all(kMaskGrayLevel), masked);
  RestoreButtons(panel, image.pixels, masked);
  const size_t max_bytes = panel.has_image_region() ? kMaxReducedImageBytes : kMaxImageBytes;
  panel.clear_image();
  ASSIGN_OR_RETURN(*panel.mutable_image()->mutable_data(),
                   PrefixError("panel.image", EncodeMaskedJpeg(masked, masks, max_bytes)));
  return true;
}

}  // namespace bellhop::privacy
