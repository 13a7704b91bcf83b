// The MapService calls for banks and stored panels. proto/bellhop/v1/map.proto documents each request and its
// errors. The calls that write append `audit` to the map's history.
#pragma once

#include "server/maps/map_editor.h"

namespace bellhop::lifts {

absl::StatusOr<v1::Panel> PutPanel(maps::MapEditor& editor, const maps::AuditInfo& audit,
                                   const v1::PutPanelRequest& request);
absl::Status DeletePanel(maps::MapEditor& editor, const maps::AuditInfo& audit, const v1::DeletePanelRequest& request);
absl::StatusOr<v1::ListPanelsResponse> ListPanels(const maps::MapRegistry& registry,
                                                  const v1::ListPanelsRequest& request);
absl::StatusOr<v1::Lift> PutLift(maps::MapEditor& editor, const maps::AuditInfo& audit,
                                 const v1::PutLiftRequest& request);
absl::StatusOr<v1::ListLiftsResponse> ListLifts(const maps::MapRegistry& registry, const v1::ListLiftsRequest& request);

// Validates the panels and lifts of `archive`, and stores those that `map` lacks in the map `destination_id`. `map` is
// null if it is new, and a null `writer` stores nothing. Returns a warning for each that differs from `map`.
absl::StatusOr<std::vector<std::string>> AddMissingPanelsAndLifts(const v1::MapArchive& archive,
                                                                  const maps::MapSnapshot* map, db::MapWriter* writer,
                                                                  db::Id destination_id);

}  // namespace bellhop::lifts
