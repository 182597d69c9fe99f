# An active conda environment is where its user expects packages to be found.
if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

incompat_need(Eigen3 eigen libeigen3-dev CONFIG)
incompat_need(fmt fmt libfmt-dev CONFIG)
incompat_need(nlohmann_json nlohmann_json nlohmann-json3-dev CONFIG)
incompat_need(hwy libhwy libhwy-dev CONFIG)
incompat_need(ZLIB zlib zlib1g-dev)  # which libpng needs
incompat_need(PNG libpng libpng-dev)
incompat_need(JPEG libjpeg-turbo libjpeg-dev)
incompat_need(Threads cxx-compiler g++)
find_package(OpenMP QUIET COMPONENTS CXX)

find_path(INCOMPAT_BOOST_INCLUDE_DIR boost/math/distributions/students_t.hpp)
if(NOT INCOMPAT_BOOST_INCLUDE_DIR)
  incompat_lacks("Boost's headers" libboost-headers libboost-dev)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/lapack.cmake)

# Debian's CMake package of libzip fails unless libzip's programs are installed too, so its files are found directly.
find_path(INCOMPAT_ZIP_INCLUDE_DIR zip.h)
find_library(INCOMPAT_ZIP_LIBRARY zip)
if(NOT INCOMPAT_ZIP_INCLUDE_DIR OR NOT INCOMPAT_ZIP_LIBRARY)
  incompat_lacks(libzip libzip libzip-dev)
endif()

# glibc has iconv built in. Where a separate libiconv is installed, as in conda, its header hides glibc's, so it is
# linked. CMake's FindIconv would miss that.
find_path(INCOMPAT_ICONV_INCLUDE_DIR iconv.h)
find_library(INCOMPAT_ICONV_LIBRARY iconv)
if(NOT INCOMPAT_ICONV_INCLUDE_DIR)
  incompat_lacks(iconv libiconv libc6-dev)
endif()

# The CMake packages of these libraries differ between distributions, so their files are found directly too.
set(image_libraries)
set(image_headers)
function(incompat_need_codec library header conda debian)
  find_path(INCOMPAT_${library}_INCLUDE_DIR ${header})
  find_library(INCOMPAT_${library}_LIBRARY ${library})
  if(NOT INCOMPAT_${library}_INCLUDE_DIR OR NOT INCOMPAT_${library}_LIBRARY)
    incompat_lacks(lib${library} ${conda} ${debian})
  endif()
  set(image_libraries ${image_libraries} ${INCOMPAT_${library}_LIBRARY} PARENT_SCOPE)
  set(image_headers ${image_headers} ${INCOMPAT_${library}_INCLUDE_DIR} PARENT_SCOPE)
endfunction()
incompat_need_codec(tiff tiffio.h libtiff libtiff-dev)
incompat_need_codec(webpdemux webp/demux.h libwebp-base libwebp-dev)
incompat_need_codec(webp webp/decode.h libwebp-base libwebp-dev)
incompat_need_codec(turbojpeg turbojpeg.h libjpeg-turbo libturbojpeg0-dev)  # which reads BMP

# The installed package defines this target again, for programs that link the static library.
set(INCOMPAT_IO_LIBRARIES ${INCOMPAT_ZIP_LIBRARY} ${INCOMPAT_ICONV_LIBRARY} ${image_libraries})
list(FILTER INCOMPAT_IO_LIBRARIES EXCLUDE REGEX "-NOTFOUND$")
add_library(incompat::io_libraries INTERFACE IMPORTED GLOBAL)
target_link_libraries(incompat::io_libraries INTERFACE ${INCOMPAT_IO_LIBRARIES})
target_include_directories(incompat::io_libraries INTERFACE ${INCOMPAT_ZIP_INCLUDE_DIR} ${INCOMPAT_ICONV_INCLUDE_DIR} ${image_headers})

# A wheel carries the libraries of one prefix, so the module must be compiled against those and no others.
if(INCOMPAT_BUNDLES)
  list(GET CMAKE_PREFIX_PATH 0 bundled_prefix)
  foreach(found fmt_DIR hwy_DIR PNG_PNG_INCLUDE_DIR PNG_LIBRARY_RELEASE JPEG_INCLUDE_DIR JPEG_LIBRARY_RELEASE
                INCOMPAT_LAPACKE_INCLUDE_DIR INCOMPAT_BLAS_LIBRARY INCOMPAT_ZIP_INCLUDE_DIR INCOMPAT_ZIP_LIBRARY
                INCOMPAT_ICONV_INCLUDE_DIR INCOMPAT_ICONV_LIBRARY INCOMPAT_tiff_INCLUDE_DIR INCOMPAT_tiff_LIBRARY
                INCOMPAT_webp_INCLUDE_DIR INCOMPAT_webp_LIBRARY INCOMPAT_webpdemux_LIBRARY INCOMPAT_turbojpeg_LIBRARY)
    cmake_path(IS_PREFIX bundled_prefix "${${found}}" NORMALIZE is_bundled)
    if(NOT is_bundled)
      message(FATAL_ERROR "The wheel would carry the libraries of ${bundled_prefix}, but ${found} is ${${found}}. "
                          "Unset whatever points CMake there, or build with INCOMPAT_LIBRARIES=system.")
    endif()
  endforeach()
endif()

find_path(INCOMPAT_SPECTRA_INCLUDE_DIR Spectra/SymGEigsSolver.h)
if(NOT INCOMPAT_SPECTRA_INCLUDE_DIR)
  set(spectra_source https://github.com/yixuan/spectra.git)
  execute_process(COMMAND git ls-remote ${spectra_source} v1.0.1 RESULT_VARIABLE failed TIMEOUT 60 OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    incompat_lacks("Spectra's headers, and could not fetch them with git" spectralib libspectra-dev)
  endif()
  include(FetchContent)
  # Only its headers are wanted, and a subfolder without a CMakeLists.txt keeps its own build out.
  FetchContent_Declare(spectra GIT_REPOSITORY ${spectra_source} GIT_TAG v1.0.1 GIT_SHALLOW ON SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(spectra)
  set(INCOMPAT_SPECTRA_INCLUDE_DIR ${spectra_SOURCE_DIR}/include)
endif()
