set(services bellhop/v1/agent.proto bellhop/v1/fleet.proto bellhop/v1/map.proto bellhop/v1/perception.proto
    bellhop/v1/access.proto bellhop/v1/replication.proto bellhop/simulator/v1/simulator.proto)

add_library(bellhop_messages STATIC ${services} bellhop/v1/geometry.proto bellhop/v1/panel.proto bellhop/v1/sensors.proto
    bellhop/v1/lift.proto bellhop/v1/upkeep.proto bellhop/v1/replica_state.proto grpc/health/v1/health.proto)
protobuf_generate(TARGET bellhop_messages)
target_include_directories(bellhop_messages SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(bellhop_messages PUBLIC protobuf::libprotobuf)

add_library(bellhop_services STATIC ${services})
protobuf_generate(TARGET bellhop_services LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
                  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
target_link_libraries(bellhop_services PUBLIC bellhop_messages gRPC::grpc++)

set_target_properties(bellhop_messages PROPERTIES UNITY_BUILD OFF)
# Generated code gains nothing from more, and compiles in half the time.
target_compile_options(bellhop_messages PRIVATE -O1)
target_compile_options(bellhop_services PRIVATE -O0)
