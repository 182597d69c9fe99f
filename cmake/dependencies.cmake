# An active conda environment is where its user expects packages to be found.
if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

incompat_need(Eigen3 eigen libeigen3-dev CONFIG)
incompat_need(fmt fmt libfmt-dev CONFIG)
incompat_need(nlohmann_json nlohmann_json nlohmann-json3-dev CONFIG)
incompat_need(hwy libhwy libhwy-dev CONFIG)
incompat_need(ZLIB zlib zlib1g-dev)
incompat_need(PNG libpng libpng-dev)
incompat_need(JPEG libjpeg-turbo libjpeg-dev)
incompat_need(Threads cxx-compiler g++)
find_package(OpenMP QUIET COMPONENTS CXX)

find_path(INCOMPAT_BOOST_INCLUDE_DIR boost/math/distributions/students_t.hpp)
if(NOT INCOMPAT_BOOST_INCLUDE_DIR)
  message(FATAL_ERROR "incompat needs Boost's headers. Install `libboost-headers` from conda-forge or `libboost-dev` "
                      "from Debian or Ubuntu, or add their prefix to CMAKE_PREFIX_PATH.")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/lapack.cmake)

find_path(INCOMPAT_SPECTRA_INCLUDE_DIR Spectra/SymGEigsSolver.h)
if(NOT INCOMPAT_SPECTRA_INCLUDE_DIR)
  message(NOTICE "Spectra was not found, so it is fetched. Offline, install `spectralib` from conda-forge or "
                 "`libspectra-dev` from Debian or Ubuntu.")
  include(FetchContent)
  # Only its headers are wanted, and a subfolder without a CMakeLists.txt keeps its own build out.
  FetchContent_Declare(spectra GIT_REPOSITORY https://github.com/yixuan/spectra.git GIT_TAG v1.0.1 GIT_SHALLOW ON
                               SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(spectra)
  set(INCOMPAT_SPECTRA_INCLUDE_DIR ${spectra_SOURCE_DIR}/include)
endif()
