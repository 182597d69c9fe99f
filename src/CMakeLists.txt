add_library(incompat_core STATIC)
set(core_rooms ${INCOMPAT_ROOMS})
list(REMOVE_ITEM core_rooms tool)
incompat_add_rooms(incompat_core ${core_rooms})
# Highway includes each of these once for every instruction set, so they must stand alone.
set_source_files_properties(accel/kernels.cpp accel/winograd.cpp forms/bit_gram.cpp forms/column_products.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(incompat::core ALIAS incompat_core)
set_target_properties(incompat_core PROPERTIES EXPORT_NAME core)
incompat_defaults(incompat_core)
target_compile_features(incompat_core PUBLIC cxx_std_20)
target_include_directories(incompat_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(incompat_core SYSTEM PRIVATE ${INCOMPAT_BOOST_INCLUDE_DIR} ${INCOMPAT_SPECTRA_INCLUDE_DIR})
# Eigen picks its allocator by the instruction set. One fixed alignment lets matrices pass between this library and
# a program built with other flags.
target_compile_definitions(incompat_core PUBLIC EIGEN_MAX_ALIGN_BYTES=64
                                         PRIVATE EIGEN_DONT_PARALLELIZE)
set_source_files_properties(support/version.cpp PROPERTIES COMPILE_DEFINITIONS INCOMPAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(incompat_core PUBLIC Eigen3::Eigen
                                    PRIVATE incompat::lapack incompat::io_libraries fmt::fmt hwy::hwy PNG::PNG JPEG::JPEG
                                            Threads::Threads ${CMAKE_DL_LIBS} $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
target_precompile_headers(incompat_core PRIVATE <Eigen/Core> <fmt/format.h> <fmt/ranges.h> <filesystem> <map> <mutex>)

set(scripts dom pictures charts tables pair sweep tradeoffs context input paper dataset main)
list(TRANSFORM scripts REPLACE "(.+)" "page/assets/\\1.js")
incompat_embed(incompat_core page_js ${scripts})
incompat_embed(incompat_core page_css page/assets/page.css)
incompat_embed(incompat_core page_html page/assets/page.html)

# The build fails if a room includes one that it may not.
file(GLOB_RECURSE checked CONFIGURE_DEPENDS *.cpp *.hpp ../include/*.hpp)
add_custom_command(
  OUTPUT rooms.checked
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/check_rooms.cmake
  COMMAND ${CMAKE_COMMAND} -E touch rooms.checked
  DEPENDS ${checked} ${PROJECT_SOURCE_DIR}/cmake/check_rooms.cmake ${PROJECT_SOURCE_DIR}/cmake/rooms.cmake
  COMMENT "Checking what each room includes"
  VERBATIM)
add_custom_target(incompat_rooms DEPENDS rooms.checked)
add_dependencies(incompat_core incompat_rooms)

add_subdirectory(runtimes)
if(INCOMPAT_TOOL OR INCOMPAT_PYTHON)
  add_subdirectory(tool)
endif()
