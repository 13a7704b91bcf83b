# bellhop_agent_layer(NAME DIRECTORY USES LIBRARIES...) builds bellhop_NAME from the sources in DIRECTORY.
function(bellhop_agent_layer name directory)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/robot_agent/${directory}/*.cc")
  bellhop_library(bellhop_${name} ${sources} ${ARGN})
endfunction()

bellhop_agent_layer(robot_model model USES bellhop_common assimp::assimp ccd Qhull::qhull_r tinyxml2::tinyxml2
  urdfdom::urdfdom_model)
bellhop_agent_layer(robot_state state USES bellhop_robot_model)
bellhop_agent_layer(planning planning USES bellhop_robot_state)
bellhop_agent_layer(control control USES bellhop_planning)
bellhop_agent_layer(safety safety USES bellhop_control)
bellhop_agent_layer(floor lift/floor USES bellhop_planning)
bellhop_agent_layer(lift lift USES bellhop_floor bellhop_safety)
bellhop_agent_layer(tasks tasks USES bellhop_lift absl::check magic_enum::magic_enum)
bellhop_agent_layer(agent_config config USES bellhop_robot_model bellhop_client yaml-cpp::yaml-cpp)
bellhop_agent_layer(agent_setup setup USES bellhop_planning bellhop_agent_config)
bellhop_agent_layer(agent_connection connection USES bellhop_agent_config)
bellhop_agent_layer(agent_diagnostics diagnostics USES bellhop_tasks bellhop_agent_connection)
bellhop_agent_layer(sim_driver drivers/sim USES bellhop_rpc)

bellhop_library(bellhop_agent agent.cc service.cc task_dispatcher.cc
  USES bellhop_agent_connection bellhop_agent_diagnostics bellhop_listener bellhop_sim_driver)
bellhop_program(bellhop-agent main.cc USES bellhop_agent bellhop_agent_setup bellhop_flags)

add_subdirectory(drivers/ros2)
