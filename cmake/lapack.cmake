# Defines incompat::lapack: CBLAS and LAPACKE, from OpenBLAS where there is one. Installed with the package, so that
# programs that link the static library find the same.
if(TARGET incompat::lapack)
  return()
endif()
include(CheckCXXSourceCompiles)

find_library(INCOMPAT_BLAS_LIBRARY NAMES openblas cblas blas)
find_path(INCOMPAT_LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES openblas)
set(_incompat_lapack ${INCOMPAT_BLAS_LIBRARY})
if(INCOMPAT_BLAS_LIBRARY)
  set(CMAKE_REQUIRED_LIBRARIES ${INCOMPAT_BLAS_LIBRARY})
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("extern \"C\" int LAPACKE_dpstrf(); int main() { return LAPACKE_dpstrf(); }"
                            INCOMPAT_BLAS_HAS_LAPACKE)
  unset(CMAKE_REQUIRED_LIBRARIES)
  if(NOT INCOMPAT_BLAS_HAS_LAPACKE)
    find_library(INCOMPAT_LAPACKE_LIBRARY lapacke)
    list(PREPEND _incompat_lapack ${INCOMPAT_LAPACKE_LIBRARY})
  endif()
endif()
if(NOT INCOMPAT_LAPACKE_INCLUDE_DIR OR _incompat_lapack MATCHES "NOTFOUND")
  message(FATAL_ERROR "incompat needs CBLAS and LAPACKE. Install `openblas` from conda-forge, or `libopenblas-dev` and "
                      "`liblapacke-dev` from Debian or Ubuntu, or add their prefix to CMAKE_PREFIX_PATH.")
endif()

add_library(incompat::lapack INTERFACE IMPORTED GLOBAL)
set_target_properties(incompat::lapack PROPERTIES INTERFACE_LINK_LIBRARIES "${_incompat_lapack}"
                                                  INTERFACE_INCLUDE_DIRECTORIES "${INCOMPAT_LAPACKE_INCLUDE_DIR}")
