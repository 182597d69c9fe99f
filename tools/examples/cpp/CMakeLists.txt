cmake_minimum_required(VERSION 3.24)
project(example LANGUAGES CXX)

if(INCOMPAT_SOURCE)
  add_subdirectory(${INCOMPAT_SOURCE} incompat EXCLUDE_FROM_ALL)
else()
  find_package(incompat REQUIRED)
endif()

add_executable(function function.cpp)
target_link_libraries(function PRIVATE incompat::core)

add_executable(own_entries own_entries.cpp)
target_link_libraries(own_entries PRIVATE incompat::core)

add_executable(sweep sweep.cpp)
target_link_libraries(sweep PRIVATE incompat::core)

add_executable(tradeoffs tradeoffs.cpp)
target_link_libraries(tradeoffs PRIVATE incompat::core)

if(TARGET incompat::torch)
  add_executable(model_file model_file.cpp)
  target_link_libraries(model_file PRIVATE incompat::torch)
endif()
