// The MapService calls for a map's settings.
#pragma once

#include "server/maps/map_editor.h"
#include "server/privacy/people_masker.h"

namespace bellhop::mapping {

absl::StatusOr<v1::MapSettings> GetMapSettings(const maps::MapRegistry& registry, const privacy::PeopleMasker& masker,
                                               const v1::GetMapSettingsRequest& request);

absl::StatusOr<v1::MapSettings> UpdateMapSettings(maps::MapEditor& editor, const privacy::PeopleMasker& masker,
                                                  const maps::AuditInfo& audit,
                                                  const v1::UpdateMapSettingsRequest& request);

// Returns whether the map `map_name`, which may be new, masks people.
bool IsMaskingEnabled(const maps::MapRegistry& registry, const privacy::PeopleMasker& masker,
                      const std::string& map_name);

}  // namespace bellhop::mapping
