bellhop_library(bellhop_common files.cc auth/access_policy.cc auth/authorizer.cc auth/credentials.cc
  auth/revocation_list.cc lifts/bank.cc lifts/level_heights.cc geometry/box.cc geometry/conversions.cc
  geometry/transform_tree.cc sensors/camera_model.cc sensors/image_format.cc sensors/laser_scan.cc
  sensors/raw_image.cc util/labels.cc util/process.cc
  USES bellhop_messages absl::log absl::statusor absl::str_format absl::strings Eigen3::Eigen libjpeg-turbo::turbojpeg
       OpenSSL::Crypto)
bellhop_library(bellhop_rpc rpc/channel.cc rpc/revocation_sync.cc USES bellhop_common bellhop_services)
bellhop_library(bellhop_listener rpc/listener.cc USES bellhop_rpc gRPC::grpc++_reflection)

# Compiles the example commands of docs/commands.md into --help.
set(page "${PROJECT_SOURCE_DIR}/docs/commands.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
file(STRINGS "${page}" examples REGEX "^bellhop")
list(JOIN examples "\n" examples)
file(CONFIGURE OUTPUT commands_page.h CONTENT "inline constexpr const char* kCommandsPage = R\"page(@examples@)page\";\n" @ONLY)
bellhop_library(bellhop_flags util/flags.cc util/help.cc USES absl::log_globals absl::log_initialize absl::strings CLI11::CLI11)
set_target_properties(bellhop_flags PROPERTIES UNITY_BUILD OFF)
target_include_directories(bellhop_flags SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(bellhop_flags PUBLIC CLI11_COMPILE)
target_compile_options(bellhop_flags PRIVATE -O0)
