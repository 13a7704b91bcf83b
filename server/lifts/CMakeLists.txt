bellhop_library(bellhop_lease_table lease_table.cc USES bellhop_common absl::time)
bellhop_library(bellhop_lifts bank_validation.cc lease_manager.cc lift_requests.cc rise_recorder.cc
  USES bellhop_lease_table bellhop_panel bellhop_maps)
