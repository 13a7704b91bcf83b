// The two stored forms of a view's features and landmarks: exact, as localization::Serialize writes them, and compact,
// which is quantized and entropy-coded. Large replicas use the compact form. The first bytes tell the two apart.
#pragma once

#include "common/status.h"
#include "server/localization/view.h"

namespace bellhop::maps {

// Each converts either form to the compact one. Empty `bytes` stay empty. Fails with DATA_LOSS if they are corrupt.
absl::StatusOr<std::string> CompactFeatures(std::string bytes);
absl::StatusOr<std::string> CompactLandmarks(std::string bytes);

// Each reads either form, and returns false if `bytes` are corrupt. Empty `bytes` are a view without landmarks.
bool DecodeFeatures(std::string_view bytes, localization::Features& features);
bool DecodeLandmarks(std::string_view bytes, localization::ViewLandmarks& landmarks);

}  // namespace bellhop::maps
