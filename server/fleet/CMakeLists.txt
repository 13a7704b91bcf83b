bellhop_library(bellhop_fleet fleet_coordinator.cc level_plans.cc USES bellhop_perception yaml-cpp::yaml-cpp)
target_compile_options(bellhop_fleet PRIVATE -O1)
