# Fails if a source file includes a header that its directory may not use. The build runs this with `cmake -P`.
cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

# check_layer(DIRECTORY PREFIXES...): DIRECTORY may include its own headers, common/, and paths that start with PREFIXES.
function(check_layer directory)
  string(JOIN "|" allowed ${directory}/ common/ ${ARGN})
  file(GLOB_RECURSE files "${root}/${directory}/*.cc" "${root}/${directory}/*.h")
  foreach(file ${files})
    file(STRINGS "${file}" includes REGEX "^#include \"(client|db|imaging|robot_agent|server|simulator|tests)/")
    list(FILTER includes EXCLUDE REGEX "\"(${allowed})")
    if(includes)
      message(SEND_ERROR "${file} has ${includes}; expected only paths that start with ${allowed}")
    endif()
  endforeach()
endfunction()

check_layer(common)
check_layer(imaging)
check_layer(db)

set(algorithms imaging/ server/inference/ server/localization/ server/panel/)
check_layer(server/inference)
check_layer(server/localization imaging/ server/inference/)
check_layer(server/panel imaging/ server/inference/)
check_layer(server/scheduling)
check_layer(server/maps db/ ${algorithms})
check_layer(server/mapping db/ ${algorithms} server/lifts/ server/maps/)
check_layer(server/lifts db/ ${algorithms} server/maps/)
check_layer(server/replication db/ ${algorithms} server/maps/)
check_layer(server/fleet db/ server/fleet_registry.h server/maps/)
check_layer(server/rpc server/)
check_layer(server/console)

check_layer(client/formats)
check_layer(client/bags client/formats/)
check_layer(client/evaluation client/formats/)
check_layer(client/cli client/)
check_layer(client/tools client/ imaging/)

# Each of the agent's layers may use those before it.
set(lower_layers robot_agent/hardware/)
foreach(layer model state planning control safety lift tasks config setup connection diagnostics drivers)
  check_layer(robot_agent/${layer} ${lower_layers} client/client.h client/formats/)
  list(APPEND lower_layers robot_agent/${layer}/)
endforeach()

check_layer(simulator client/ imaging/ robot_agent/ server/lifts/lease_table.h)
