#include "server/maps/descriptor_extractor.h"

#include "absl/log/log.h"
#include "absl/strings/str_split.h"
#include "imaging/decode.h"
#include "server/localization/serialization.h"

namespace bellhop::maps {
namespace {

// A descriptor version is REVISION/EMBEDDER.
bool IsDowngrade(std::string_view old_version, std::string_view new_version) {
  const auto parse_version = [](std::string_view version) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(version, '/');
    int revision = 0;
    const bool is_valid = absl::SimpleAtoi(parts.first, &revision);
    return std::pair(revision, is_valid && parts.second != localization::Embedder().name());
  };
  const auto [old_revision, had_weights] = parse_version(old_version);
  const auto [new_revision, has_weights] = parse_version(new_version);
  return old_revision > new_revision || (had_weights && !has_weights);
}

// Removes the keypoints on and next to `masks`, whose corners are no part of the scene, and the edges along their tops
// and bottoms. Vertical edges are never detected.
void RemoveMaskedFeatures(const Masks& masks, localization::Features& features) {
  constexpr double kKeypointRadius = 3;    // In units of its scale.
  constexpr double kEdgeTolerance = 0.01;  // In image widths.
  const double height = 1 / features.image_size.aspectRatio();
  for (const cv::Rect2d& mask : masks) {
    const cv::Rect2d box(mask.x - 0.5, (mask.y - 0.5) * height, mask.width, mask.height * height);
    int kept_count = 0;
    for (int i = 0; i < features.size(); ++i) {
      const cv::Point2d point = features.keypoints[i].point;
      const cv::Point2d nearest(std::clamp(point.x, box.x, box.br().x), std::clamp(point.y, box.y, box.br().y));
      if (cv::norm(point - nearest) <= kKeypointRadius * features.keypoints[i].scale) continue;
      features.keypoints[kept_count] = features.keypoints[i];
      features.descriptors[kept_count++] = features.descriptors[i];
    }
    features.keypoints.resize(kept_count);
    features.descriptors.resize(kept_count);
    std::erase_if(features.edges, [&](const cv::Vec3f& line) {
      const auto contains_point = [&](double x, double y) {
        return std::abs(line[0] * x + line[1] * y + line[2]) < kEdgeTolerance * std::hypot(line[0], line[1]);
      };
      const auto contains_side = [&](double y) { return contains_point(box.x, y) && contains_point(box.br().x, y); };
      return contains_side(box.y) || contains_side(box.br().y);
    });
  }
}

}  // namespace

absl::Status DescriptorExtractor::CheckIsNoDowngrade(const db::MapReader& reader) const {
  const std::string store_version = reader.ReadDescriptorVersion();
  for (const std::string& version :
       store_version.empty() ? reader.ListDescriptorVersions() : std::vector{store_version}) {
    if (!IsDowngrade(version, descriptor_version_)) continue;
    return FailedPrecondition("the store's descriptors have version ", version,
                              ", and this server would downgrade them to ", descriptor_version_,
                              ". Use the release and the weights (--models) that made them, or run "
                              "`bellhop-server verify --rebuild --downgrade`");
  }
  return absl::OkStatus();
}

db::DerivedData DescriptorExtractor::ExtractDescriptors(const cv::Mat& pixels, const Masks& masks) const {
  auto [signature, features] = localization::ExtractViewDescriptors(pixels, embedder_);
  if (!masks.empty()) {
    RemoveMaskedFeatures(masks, features);
    signature.local_features = localization::QuantizeFeatures(features);
  }
  return {descriptor_version_, localization::Serialize(signature), localization::Serialize(features)};
}

absl::StatusOr<db::DerivedData> DescriptorExtractor::ExtractDescriptorsFromFile(std::string_view file) const {
  ASSIGN_OR_RETURN(const DecodedImage image, DecodeImage(file, localization::kMinDecodedPixels));
  return ExtractDescriptors(image.pixels, ReadMasks(file).value_or(Masks()));
}

absl::StatusOr<size_t> DescriptorExtractor::UpdateStaleDescriptors(db::MapWriter& writer, const db::MapRow& map) const {
  const std::vector<db::Id> view_ids = writer.ListStaleViews(map.id, descriptor_version_);
  LOG_IF(INFO, !view_ids.empty()) << "extracting descriptors of version " << descriptor_version_ << " for "
                                  << view_ids.size() << " views of map '" << map.name << "'";
  for (const db::Id view_id : view_ids) {
    ASSIGN_OR_RETURN(const std::string encoded_image, writer.ReadImage(view_id));
    ASSIGN_OR_RETURN(const db::DerivedData derived,
                     PrefixError(absl::StrCat("view ", view_id), ExtractDescriptorsFromFile(encoded_image)));
    writer.PutDerivedData(view_id, derived);
  }
  return view_ids.size();
}

}  // namespace bellhop::maps
