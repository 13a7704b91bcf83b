#include "server/maps/store_verification.h"

#include "server/localization/serialization.h"
#include "server/maps/map_repository.h"

namespace bellhop::maps {
namespace {

void VerifyMap(const db::MapReader& reader, const db::MapRow& map, const std::string& descriptor_version,
               VerificationReport& report) {
  std::vector<std::pair<db::Id, bool>> descriptor_validity;
  reader.ForEachView({.map_id = map.id, .descriptor_version = descriptor_version}, [&](db::ViewRow& row) {
    localization::Signature signature;
    // Missing descriptors are not an error, because a server extracts them at startup.
    descriptor_validity.emplace_back(row.id,
                                     row.descriptors.empty() || localization::Deserialize(row.descriptors, signature));
  });
  for (const auto& [view_id, is_valid] : descriptor_validity) {
    localization::Features features;
    if (is_valid && localization::Deserialize(reader.ReadFeatures(view_id), features)) continue;
    report.derived_data_errors.push_back(
        absl::StrCat("the descriptors or features of view ", view_id, " of map '", map.name, "' are corrupt"));
  }
  const std::string model_bytes = reader.ReadModel(map.id);
  if (localization::MapModel model; !model_bytes.empty() && !localization::Deserialize(model_bytes, model))
    report.derived_data_errors.push_back("the model of map '" + map.name + "' is corrupt");
  // These throw if a record cannot be parsed.
  reader.ListPanels(map.id);
  reader.ListLifts(map.id);
  reader.versions().ListVersions(map.id);
}

}  // namespace

absl::StatusOr<VerificationReport> VerifyStore(const std::string& address, const localization::Embedder& embedder) {
  ASSIGN_OR_RETURN(const auto database, db::Database::OpenReadOnly(address));
  VerificationReport report;
  absl::Status status = db::MapStore(*database).RunReadTransaction([&](const db::MapReader& reader) {
    RETURN_IF_ERROR(reader.CheckFormatIsCurrent());
    RETURN_IF_ERROR(reader.CheckIsNotReplica());
    report.source_data_errors = reader.CheckIntegrity();
    const std::string descriptor_version = localization::GetDescriptorVersion(embedder);
    for (const db::MapRow& map : reader.ListMaps()) VerifyMap(reader, map, descriptor_version, report);
    return absl::OkStatus();
  });
  if (!status.ok() && !absl::IsDataLoss(status)) return status;
  if (!status.ok()) report.source_data_errors.emplace_back(status.message());
  return report;
}

absl::Status RebuildDerivedData(const std::string& address, const localization::Embedder& embedder,
                                bool allow_downgrade) {
  ASSIGN_OR_RETURN(auto database, db::Database::Open(address));
  database->EnforceReadOnlyMode();
  RETURN_IF_ERROR(db::MapStore(*database).RunWriteTransaction([&](db::MapWriter& writer) {
    RETURN_IF_ERROR(writer.CheckIsNotReplica());
    const DescriptorExtractor extractor(embedder);
    if (!allow_downgrade) RETURN_IF_ERROR(extractor.CheckIsNoDowngrade(writer));
    writer.SetDescriptorVersion(extractor.descriptor_version());
    for (const db::MapRow& map : writer.ListMaps()) writer.InvalidateDerivedData(map.id);
    return absl::OkStatus();
  }));
  database.reset();  // Releases the file lock.
  return MapRepository::Open(address, embedder).status();
}

}  // namespace bellhop::maps
