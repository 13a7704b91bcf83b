bellhop_library(bellhop_maps deletion_requests.cc descriptor_extractor.cc edit_requests.cc feature_cache.cc feature_codec.cc
  map_copy.cc map_editor.cc map_records.cc map_registry.cc map_repository.cc map_snapshot.cc read_requests.cc store_verification.cc
  tours.cc version_diff.cc version_requests.cc
  USES bellhop_db bellhop_localization absl::flat_hash_map zstd::libzstd_shared)
