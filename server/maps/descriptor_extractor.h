// Computes the descriptors and features that are stored with each view.
#pragma once

#include "db/map_writer.h"
#include "imaging/masks.h"
#include "server/localization/signature.h"

namespace bellhop::maps {

// Thread-safe.
class DescriptorExtractor {
 public:
  explicit DescriptorExtractor(localization::Embedder embedder)
      : embedder_(std::move(embedder)), descriptor_version_(localization::GetDescriptorVersion(embedder_)) {}

  // Returns the serialized descriptors and features of the 8-bit BGR image `pixels`. No feature lies on `masks`.
  db::DerivedData ExtractDescriptors(const cv::Mat& pixels, const Masks& masks = {}) const;

  // As above, for an image file and the masks that it lists. Fails as DecodeImage does.
  absl::StatusOr<db::DerivedData> ExtractDescriptorsFromFile(std::string_view file) const;

  // Extracts and stores descriptors for each view of `map` that has none of descriptor_version(). Returns the number of
  // such views. Fails if one of their images is corrupt or cannot be decoded.
  absl::StatusOr<size_t> UpdateStaleDescriptors(db::MapWriter& writer, const db::MapRow& map) const;

  // Fails with FAILED_PRECONDITION if the store's descriptors are better than this extractor's: they are from a newer
  // release, or from a network whose weights this one lacks.
  absl::Status CheckIsNoDowngrade(const db::MapReader& reader) const;

  const localization::Embedder& embedder() const { return embedder_; }
  const std::string& descriptor_version() const { return descriptor_version_; }

 private:
  const localization::Embedder embedder_;
  const std::string descriptor_version_;
};

}  // namespace bellhop::maps
