#pragma once

#include "server/maps/map_editor.h"

namespace bellhop::maps {

// Owns a database, and the descriptor extractor, registry and editor of its maps.
class MapRepository {
 public:
  // Opens the store at `address` as db::Database::Open does, and loads every map. Descriptors that `embedder` did not
  // produce are extracted again. Fails with DATA_LOSS if a map is corrupt, and with FAILED_PRECONDITION for the store
  // of a replica. `on_loaded` may then derive more data, even for a read-only store, which holds it in memory.
  static absl::StatusOr<std::unique_ptr<MapRepository>> Open(
      const std::string& address, localization::Embedder embedder,
      const std::function<absl::Status(MapRepository&)>& on_loaded = {});

  // Loads no map: a replica publishes its own snapshots. `max_cached_view_count` bounds the feature cache.
  MapRepository(std::unique_ptr<db::Database> database, localization::Embedder embedder, size_t max_cached_view_count);

  db::Database& database() { return *database_; }
  const DescriptorExtractor& extractor() const { return extractor_; }
  const MapRegistry& registry() const { return registry_; }
  MapRegistry& registry() { return registry_; }
  MapEditor& editor() { return editor_; }

 private:
  const std::unique_ptr<db::Database> database_;
  const DescriptorExtractor extractor_;
  MapRegistry registry_;
  MapEditor editor_;
};

}  // namespace bellhop::maps
