#include "server/maps/map_repository.h"

namespace bellhop::maps {

MapRepository::MapRepository(std::unique_ptr<db::Database> database, localization::Embedder embedder,
                             size_t max_cached_view_count)
    : database_(std::move(database)),
      extractor_(std::move(embedder)),
      registry_(db::MapStore(*database_), extractor_.descriptor_version(), max_cached_view_count),
      editor_(db::MapStore(*database_), registry_, extractor_) {}

absl::StatusOr<std::unique_ptr<MapRepository>> MapRepository::Open(
    const std::string& address, localization::Embedder embedder,
    const std::function<absl::Status(MapRepository&)>& on_loaded) {
  ASSIGN_OR_RETURN(auto database, db::Database::Open(address));
  RETURN_IF_ERROR(db::MapStore(*database).RunReadTransaction([&](const db::MapReader& reader) {
    return reader.IsReplica() ? FailedPrecondition(address, ": is the store of a replica; expected --replica-of")
                              : absl::OkStatus();
  }));
  auto repository =
      std::make_unique<MapRepository>(std::move(database), std::move(embedder), FeatureCache::kDefaultMaxViewCount);
  RETURN_IF_ERROR(repository->editor_.LoadAllMaps());
  if (on_loaded) RETURN_IF_ERROR(on_loaded(*repository));
  repository->database_->EnforceReadOnlyMode();
  return repository;
}

}  // namespace bellhop::maps
