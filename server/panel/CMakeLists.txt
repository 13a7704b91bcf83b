bellhop_library(bellhop_panel
  alignment.cc detector.cc display.cc grid.cc hall_station.cc lamp_tracker.cc layout.cc orientation.cc
  panel_kind.cc parser.cc pressability.cc projection.cc reader.cc recognition.cc reference_image.cc sequence.cc temporal_filter.cc
  USES bellhop_imaging bellhop_network absl::cleanup absl::flat_hash_map magic_enum::magic_enum
  nlohmann_json::nlohmann_json opencv_calib3d opencv_features2d)
