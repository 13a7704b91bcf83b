// Erases the people in the images that a map stores.
#pragma once

#include <mutex>

#include "bellhop/v1/map.pb.h"
#include "server/privacy/person_detector.h"

namespace bellhop::privacy {

// Loads its detector at the first use. Thread-safe.
class PeopleMasker {
 public:
  // `is_on_by_default` applies to the maps that have no `mask_people` setting.
  PeopleMasker(std::filesystem::path model_directory, bool is_on_by_default)
      : model_directory_(std::move(model_directory)), is_on_by_default_(is_on_by_default) {}

  // Returns whether a map with `settings` masks people.
  bool IsEnabled(const v1::MapSettings& settings) const {
    return settings.has_mask_people() ? settings.mask_people() : is_on_by_default_;
  }

  // Fails with FAILED_PRECONDITION, and says what to do, if the detector cannot be loaded. So do the methods below.
  absl::Status CheckHasDetector() const { return GetDetector().status(); }

  // Replaces `view.image`, which must be a file, with a JPEG file in which people are filled with gray, and erases
  // them from `view.depth`. Returns false, and changes nothing, if the image has no people or is masked already.
  absl::StatusOr<bool> MaskView(v1::View& view) const;

  // As MaskView, for `panel.image` if it is set. The buttons stay visible, since steel reflects people across them.
  absl::StatusOr<bool> MaskPanel(v1::Panel& panel) const;

 private:
  absl::StatusOr<PersonDetector> GetDetector() const;
  absl::StatusOr<Masks> FindUnmaskedPeople(const v1::Image& image) const;

  const std::filesystem::path model_directory_;
  const bool is_on_by_default_;
  mutable std::mutex mutex_;
  mutable std::optional<PersonDetector> detector_;  // Guarded by mutex_.
};

}  // namespace bellhop::privacy
