bellhop_library(bellhop_client client.cc USES bellhop_rpc)

bellhop_library(bellhop_formats formats/calibration_file.cc formats/coco.cc formats/colmap_dataset.cc formats/csv.cc
  formats/euroc_dataset.cc formats/file_list_source.cc formats/image_directory.cc formats/manifest.cc
  formats/pose_track.cc formats/source_format.cc formats/text_table.cc formats/tum_dataset.cc
  evaluation/localization_evaluator.cc evaluation/metrics.cc evaluation/panel_evaluator.cc
  evaluation/pose_evaluator.cc formats/colmap_writer.cc
  USES bellhop_common nlohmann_json::nlohmann_json utf8_range::utf8_validity yaml-cpp::yaml-cpp)

bellhop_library(bellhop_bags bags/bag_index.cc bags/camera_trajectory.cc bags/frame_clock.cc bags/mcap_reader.cc
  bags/message_reader.cc bags/messages.cc bags/pose_source.cc bags/recorded_transforms.cc
  USES bellhop_formats SQLiteCpp ZLIB::ZLIB zstd::libzstd_shared ${LZ4_LIBRARY})
set_target_properties(bellhop_formats bellhop_bags PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

file(GLOB commands CONFIGURE_DEPENDS cli/*_command.cc cli/*_commands.cc)
bellhop_library(bellhop_cli ${commands} cli/certificates.cc cli/cli.cc cli/import_summary.cc cli/level_plan_files.cc cli/map_archive.cc
  cli/map_graph.cc cli/output.cc
  USES bellhop_client bellhop_flags bellhop_formats indicators::indicators OpenSSL::Crypto)
set_target_properties(bellhop_cli PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# The commands are I/O bound, and their headers are slow to compile with optimization.
target_compile_options(bellhop_cli PRIVATE -O0)

bellhop_program(bellhop cli/main.cc USES bellhop_cli)
foreach(library avcodec avformat avutil)
  find_library(${library}_LIBRARY ${library} REQUIRED)
endforeach()
bellhop_program(bellhop-tools tools/bag_source.cc tools/calibrate.cc tools/dataset_source.cc tools/main.cc
  tools/recording_source.cc tools/video_probe.cc tools/video_source.cc
  USES bellhop_bags bellhop_calibration bellhop_cli opencv_videoio ${avcodec_LIBRARY} ${avformat_LIBRARY} ${avutil_LIBRARY})
target_compile_options(bellhop-tools PRIVATE -O0)

# Puts grpcurl beside the programs, so that one PATH entry covers the debugging tools.
find_program(GRPCURL grpcurl REQUIRED)
file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
file(CREATE_LINK "${GRPCURL}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/grpcurl" SYMBOLIC)

target_include_directories(bellhop_client INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_features(bellhop_client INTERFACE cxx_std_20)
set_target_properties(bellhop_client PROPERTIES EXPORT_NAME client)
export(TARGETS bellhop_client bellhop_common bellhop_messages bellhop_rpc bellhop_services NAMESPACE Bellhop::
       FILE "${PROJECT_BINARY_DIR}/BellhopTargets.cmake")
configure_file(../cmake/BellhopConfig.cmake "${PROJECT_BINARY_DIR}" COPYONLY)
