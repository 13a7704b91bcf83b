# Builds with the compiler and libraries of a conda environment, which need not be activated:
# the checkout's own .env, or else the active one.
get_filename_component(environment "${CMAKE_CURRENT_LIST_DIR}/../.env" ABSOLUTE)
if(NOT EXISTS "${environment}/bin/c++")
  set(environment "$ENV{CONDA_PREFIX}")
endif()
if(NOT environment OR NOT EXISTS "${environment}/bin/c++")
  message(FATAL_ERROR "No environment: use ./run build, or activate one made from environment.yml")
endif()

set(CMAKE_PREFIX_PATH "${environment}")
set(CMAKE_C_COMPILER "${environment}/bin/cc")
set(CMAKE_CXX_COMPILER "${environment}/bin/c++")
set(CMAKE_CXX_COMPILER_LAUNCHER "${environment}/bin/ccache")
set(CMAKE_MAKE_PROGRAM "${environment}/bin/ninja" CACHE FILEPATH "")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-B${environment}/bin -fuse-ld=mold -Wl,--as-needed")
set(BELLHOP_ENVIRONMENT "${environment}")
