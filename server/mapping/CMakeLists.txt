bellhop_library(bellhop_reconstruction bundle_adjustment.cc frame_alignment.cc reconstruction.cc scene_builder.cc
  scene_reconstruction.cc triangulation.cc USES bellhop_maps)
# Ceres logs with glog, whose macros collide with those of absl/log.
target_link_libraries(bellhop_reconstruction PRIVATE Ceres::ceres)
set_source_files_properties(bundle_adjustment.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

bellhop_library(bellhop_mapping check_verdict.cc draft_requests.cc level_check.cc map_check.cc redaction.cc
  settings_requests.cc tour_places.cc tour_requests.cc view_changes.cc view_importer.cc view_matcher.cc view_normalization.cc
  USES bellhop_lifts bellhop_maps bellhop_privacy bellhop_reconstruction OpenSSL::Crypto absl::flat_hash_set)
