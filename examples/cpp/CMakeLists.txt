# See docs/api.md.
cmake_minimum_required(VERSION 3.25)
project(Where LANGUAGES C CXX)

find_package(Bellhop CONFIG REQUIRED)
add_executable(where where.cc)
target_link_libraries(where PRIVATE Bellhop::client)
