bellhop_library(bellhop_server_rpc control_stream_reactor.cc fleet_service.cc map_service.cc perception_service.cc
  replication_service.cc ride_metrics.cc telemetry.cc
  USES bellhop_fleet bellhop_lifts bellhop_listener bellhop_mapping bellhop_perception bellhop_replication bellhop_scheduling bellhop_upkeep
       prometheus-cpp::core utf8_range::utf8_validity)
target_compile_options(bellhop_server_rpc PRIVATE -O1)
