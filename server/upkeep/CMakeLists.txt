bellhop_library(bellhop_upkeep frame_staging.cc place_counts.cc stream_monitor.cc upkeep_manager.cc
  USES bellhop_mapping bellhop_scheduling)
