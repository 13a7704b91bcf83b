# Each directory is one library, and may use only libraries that precede it here.
foreach(directory inference localization panel privacy scheduling maps mapping lifts replication upkeep)
  add_subdirectory(${directory})
endforeach()

bellhop_library(bellhop_perception fleet_registry.cc perception_pipeline.cc USES bellhop_maps bellhop_panel)

add_subdirectory(fleet)
add_subdirectory(rpc)
add_subdirectory(console)

bellhop_library(bellhop_server server_builder.cc USES bellhop_console bellhop_server_rpc)
target_compile_options(bellhop_server PRIVATE -O1)

bellhop_program(bellhop-server main.cc USES bellhop_flags bellhop_server)
target_compile_options(bellhop-server PRIVATE -O1)
