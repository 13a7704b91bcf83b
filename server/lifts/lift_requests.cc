#include "server/lifts/lift_requests.h"

#include <set>

#include "common/geometry/box.h"
#include "common/lifts/bank.h"
#include "common/util/labels.h"
#include "common/util/names.h"
#include "server/lifts/bank_validation.h"
#include "server/panel/reference_image.h"

namespace bellhop::lifts {
namespace {

// Validates `panel`, and returns it with normalized labels and a reduced image.
absl::StatusOr<v1::Panel> NormalizePanel(v1::Panel panel) {
  RETURN_IF_ERROR(CheckName("panel.lift", panel.lift()));
  RETURN_IF_ERROR(CheckOptionalName("panel.name", panel.name()));
  if (panel.buttons_size() < 2 || panel.buttons_size() > kMaxButtons)
    return Invalid("panel.buttons: has ", panel.buttons_size(), " entries; expected 2 to ", kMaxButtons);
  std::set<std::string> floor_labels;
  for (v1::Button& button : *panel.mutable_buttons()) {
    RETURN_IF_ERROR(CheckOptionalName("panel.buttons.label", button.label()));
    button.set_label(NormalizeLabel(button.label()));
    const Box box = Box::FromProto(button.box());
    if (!(box.short_side() >= 1 && std::isfinite(box.area())) ||
        !box.Contains(button.press_pixel().x(), button.press_pixel().y())) {
      return Invalid("panel.buttons: '", button.label(),
                     "' has an invalid box; expected sides of at least 1 px, with press_pixel inside");
    }
    if (panel.confirmed() && IsFloor(button.label()) && button.refusal() != v1::REFUSAL_PLATE &&
        !floor_labels.insert(button.label()).second) {
      return Invalid("panel.buttons: two buttons have the label '", button.label(),
                     "'; expected unique floor labels, so correct or clear one");
    }
  }
  RETURN_IF_ERROR(panel::ReduceReferenceImage(panel));
  return panel;
}

// Returns the bank that `request` makes of `stored`, which is empty if the bank is new.
v1::Lift MergeBank(const v1::PutLiftRequest& request, const v1::Lift& stored) {
  v1::Lift bank = request.lift();
  *bank.mutable_rises() = stored.rises();
  if (request.clear_rises()) bank.clear_rises();
  if (request.replace_all()) return bank;
  if (bank.cars().empty()) *bank.mutable_cars() = stored.cars();
  if (bank.hall_stations().empty()) *bank.mutable_hall_stations() = stored.hall_stations();
  for (v1::LiftStop& stop : *bank.mutable_stops()) {
    const v1::LiftStop* stored_stop = FindStop(stored, stop.level());
    if (!stop.has_height_m() && stored_stop != nullptr && stored_stop->has_height_m())
      stop.set_height_m(stored_stop->height_m());
  }
  return bank;
}

v1::Lift GetBankOrEmpty(std::span<const v1::Lift> banks, const std::string& name) {
  const auto bank = std::ranges::find(banks, name, &v1::Lift::name);
  return bank != banks.end() ? *bank : v1::Lift();
}

}  // namespace

absl::StatusOr<v1::Panel> PutPanel(maps::MapEditor& editor, const maps::AuditInfo& audit,
                                   const v1::PutPanelRequest& request) {
  ASSIGN_OR_RETURN(v1::Panel panel, NormalizePanel(request.panel()));
  const auto apply_edit = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    const auto is_confirmed_with_same_key = [&](const v1::Panel& stored_panel) {
      return stored_panel.confirmed() && stored_panel.lift() == panel.lift() && stored_panel.name() == panel.name();
    };
    if (!panel.confirmed() && std::ranges::any_of(map.panels, is_confirmed_with_same_key)) {
      return FailedPrecondition("panel: lift '", panel.lift(), "' already has a confirmed panel named '", panel.name(),
                                "'; delete it first, or use another name");
    }
    writer.PutPanel(map.id, panel);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(editor.EditOrCreateFirstMap(audit, request.map(), maps::ChangeKind::kMetadata, apply_edit).status());
  return panel;
}

absl::Status DeletePanel(maps::MapEditor& editor, const maps::AuditInfo& audit, const v1::DeletePanelRequest& request) {
  const auto apply_edit = [&](db::MapWriter& writer, const maps::MapSnapshot& map) {
    return writer.DeletePanel(map.id, request.lift(), request.name())
               ? absl::OkStatus()
               : NotFound("lift and name: lift '", request.lift(), "' has no stored panel named '", request.name(),
                          "'");
  };
  return editor.EditMap(audit, request.map(), maps::ChangeKind::kMetadata, apply_edit).status();
}

absl::StatusOr<v1::ListPanelsResponse> ListPanels(const maps::MapRegistry& registry,
                                                  const v1::ListPanelsRequest& request) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, registry.FindMap(request.map()));
  v1::ListPanelsResponse response;
  for (const v1::Panel& panel : map->panels) {
    if (request.lift().empty() || panel.lift() == request.lift()) *response.add_panels() = panel;
  }
  return response;
}

absl::StatusOr<v1::Lift> PutLift(maps::MapEditor& editor, const maps::AuditInfo& audit,
                                 const v1::PutLiftRequest& request) {
  v1::Lift lift;
  const auto apply_edit = [&](db::MapWriter& writer, const maps::MapSnapshot& map) -> absl::Status {
    if (request.base_version_id() != 0 && request.base_version_id() != map.version_id) {
      return absl::AbortedError(absl::StrCat("base_version_id: is ", request.base_version_id(),
                                             ", but the map has changed to version ", map.version_id,
                                             "; read the bank again, and repeat the edit"));
    }
    ASSIGN_OR_RETURN(lift, NormalizeBank(MergeBank(request, GetBankOrEmpty(map.lifts, request.lift().name()))));
    RETURN_IF_ERROR(CheckNamesAreUnique(lift, map.lifts));
    writer.PutLift(map.id, lift);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(editor.EditOrCreateFirstMap(audit, request.map(), maps::ChangeKind::kMetadata, apply_edit).status());
  return lift;
}

absl::StatusOr<v1::ListLiftsResponse> ListLifts(const maps::MapRegistry& registry,
                                                const v1::ListLiftsRequest& request) {
  ASSIGN_OR_RETURN(const maps::MapSnapshotPtr map, registry.FindMap(request.map()));
  v1::ListLiftsResponse response;
  if (!request.resolve()) {
    response.mutable_lifts()->Assign(map->lifts.begin(), map->lifts.end());
    return response;
  }
  response.set_version_id(map->version_id);
  // A lift that has only a panel is a bank too. A name that means a car of another bank is not.
  std::set<std::string> names;
  for (const v1::Lift& bank : map->lifts) names.insert(bank.name());
  for (const v1::Panel& panel : map->panels) names.insert(panel.lift());
  for (const std::string& name : names) {
    v1::Lift bank = ResolveBank(map->lifts, map->panels, name);
    if (bank.name() == name) *response.add_lifts() = std::move(bank);
  }
  return response;
}

absl::StatusOr<std::vector<std::string>> AddMissingPanelsAndLifts(const v1::MapArchive& archive,
                                                                  const maps::MapSnapshot* map, db::MapWriter* writer,
                                                                  db::Id destination_id) {
  std::vector<std::string> warnings;
  // Returns whether `record` must be stored.
  const auto check_record = [&](const auto& record, const auto* stored_record, const std::string& description) {
    if (stored_record == nullptr && map != nullptr)
      warnings.push_back("added " + description + ", which the map did not have");
    if (stored_record != nullptr && stored_record->SerializeAsString() != record.SerializeAsString())
      warnings.push_back("kept the map's own " + description + ", although the import has another");
    return stored_record == nullptr && writer != nullptr;
  };
  for (const v1::Panel& imported_panel : archive.panels()) {
    ASSIGN_OR_RETURN(const v1::Panel panel, NormalizePanel(imported_panel));
    const v1::Panel* stored_panel = nullptr;
    for (size_t i = 0; map != nullptr && i < map->panels.size(); ++i) {
      if (map->panels[i].lift() == panel.lift() && map->panels[i].name() == panel.name())
        stored_panel = &map->panels[i];
    }
    const std::string name = panel.name().empty() ? "" : " '" + panel.name() + "'";
    if (check_record(panel, stored_panel, absl::StrCat("panel", name, " of lift '", panel.lift(), "'")))
      writer->PutPanel(destination_id, panel);
  }
  std::vector<v1::Lift> banks = map != nullptr ? map->lifts : std::vector<v1::Lift>();
  for (const v1::Lift& imported_bank : archive.lifts()) {
    ASSIGN_OR_RETURN(v1::Lift bank, NormalizeBank(imported_bank));
    v1::Lift stored = GetBankOrEmpty(banks, bank.name());
    // The map's own rises take precedence, and a difference in them deserves no warning.
    if (!stored.rises().empty()) *bank.mutable_rises() = stored.rises();
    *stored.mutable_rises() = bank.rises();
    const std::string description =
        absl::StrCat(bank.cars().empty() ? "stops" : "stops and cars", " of lift '", bank.name(), "'");
    if (const absl::Status status = CheckNamesAreUnique(bank, banks); !status.ok()) {
      warnings.push_back(absl::StrCat("skipped the ", description, ": ", status.message()));
      continue;
    }
    const bool is_configured = IsConfiguredBank(stored);
    if (IsConfiguredBank(bank)) check_record(bank, is_configured ? &stored : nullptr, description);
    if (is_configured) continue;
    if (writer != nullptr) writer->PutLift(destination_id, bank);
    banks.push_back(std::move(bank));
  }
  return warnings;
}

}  // namespace bellhop::lifts
