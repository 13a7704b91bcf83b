# Needs neither MuJoCo nor the agent, so that any test can link it.
bellhop_library(bellhop_sim_panels panels/drawing.cc panels/panel.cc panels/panel_generator.cc USES bellhop_imaging)

# The only target that uses MuJoCo and OpenGL directly.
find_package(meshoptimizer CONFIG REQUIRED)
file(GLOB world_sources CONFIGURE_DEPENDS world/*.cc)
bellhop_library(bellhop_sim_world ${world_sources} USES bellhop_agent_config bellhop_sim_panels
  meshoptimizer::meshoptimizer mujoco::mujoco ${EGL_LIBRARY} ${GL_LIBRARY})
set_target_properties(bellhop_sim_world PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
cmake_path(GET EGL_LIBRARY PARENT_PATH egl_library_directory)
target_compile_definitions(bellhop_sim_world
  PRIVATE BELLHOP_EGL_VENDORS="${egl_library_directory}/../share/glvnd/egl_vendor.d")
configure_file(robot.urdf "${PROJECT_BINARY_DIR}/share/bellhop/robot.urdf" COPYONLY)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cc trials/*.cc)
bellhop_library(bellhop_sim ${harness_sources} bridges/simulator_service.cc panels/photo_panel.cc
  scenarios/bank_setup.cc scenarios/mapped_site.cc scenarios/pose_error.cc scenarios/scenario.cc scenarios/survey.cc
  USES bellhop_agent bellhop_formats bellhop_lease_table bellhop_listener bellhop_sim_world magic_enum::magic_enum)
# Not -O0: the linker would use its unoptimized Eigen templates in the agent too, which slows trials tenfold.
target_compile_options(bellhop_sim PRIVATE -O1)
set_target_properties(bellhop_sim PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

bellhop_program(bellhop-sim main.cc scenarios/calibration_images.cc scenarios/demo.cc scenarios/serve.cc
  USES bellhop_calibration bellhop_flags bellhop_sim)
target_compile_options(bellhop-sim PRIVATE -O1)
if(TARGET bellhop_ros2)
  target_link_libraries(bellhop-sim PRIVATE bellhop_ros2)
  target_sources(bellhop-sim PRIVATE bridges/ros2_robot.cc)
endif()
