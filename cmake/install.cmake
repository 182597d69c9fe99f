# The installed package: find_package(incompat) gives incompat::core, and the runtimes that were built.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/incompat)
install(DIRECTORY include/incompat TYPE INCLUDE)

# Eigen 3.4 calls the 4 its major version, and Eigen 5.0 the 5.
string(REGEX REPLACE "^(3\\.)?([0-9]+).*" "\\2" INCOMPAT_EIGEN_GENERATION "${Eigen3_VERSION}")
configure_file(cmake/built_with.hpp.in built_with.hpp @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/built_with.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/incompat)

foreach(part core torch onnx tool)
  if(TARGET incompat_${part})
    install(TARGETS incompat_${part} EXPORT incompat-${part})
    install(EXPORT incompat-${part} NAMESPACE incompat:: DESTINATION ${package_dir})
  endif()
endforeach()
if(INCOMPAT_TOOL)
  install(TARGETS incompat incompat-runtimes)
endif()

# The libraries are static, so their users link our dependencies too. Those are looked for where we found them.
set(INCOMPAT_PREFIXES ${CMAKE_PREFIX_PATH} $ENV{CMAKE_PREFIX_PATH})
configure_package_config_file(cmake/incompat-config.cmake.in incompat-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(incompat-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/incompat-config.cmake ${PROJECT_BINARY_DIR}/incompat-config-version.cmake
              cmake/lapack.cmake DESTINATION ${package_dir})
