# Finds the model runtimes. Each option is AUTO, ON or OFF; ON makes a missing one an error.

# LibTorch comes with every PyTorch. Its own CMake package needs a CUDA compiler whenever it was built for CUDA, though
# nothing here compiles CUDA code, so the libraries are found directly.
if(INCOMPAT_TORCH AND NOT INCOMPAT_TORCH_LIBRARY)
  find_package(Python QUIET COMPONENTS Interpreter)
  if(Python_FOUND)
    execute_process(
      COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
      OUTPUT_VARIABLE torch_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  find_path(INCOMPAT_TORCH_INCLUDE_DIR torch/script.h HINTS ${torch_package}/include)
  find_library(INCOMPAT_TORCH_LIBRARY torch_cpu HINTS ${torch_package}/lib)
endif()
if(INCOMPAT_TORCH AND INCOMPAT_TORCH_LIBRARY AND INCOMPAT_TORCH_INCLUDE_DIR)
  # Through links, since conda keeps the real files beside those of other packages.
  file(REAL_PATH ${INCOMPAT_TORCH_LIBRARY} torch_cpu)
  cmake_path(GET torch_cpu PARENT_PATH torch_dir)
  set(INCOMPAT_TORCH_LIBRARIES ${torch_cpu} ${torch_dir}/libc10${CMAKE_SHARED_LIBRARY_SUFFIX})
  if(EXISTS ${torch_dir}/libtorch_cuda.so)
    # It registers itself when it is loaded, and no symbol of it is used.
    list(APPEND INCOMPAT_TORCH_LIBRARIES -Wl,--push-state,--no-as-needed ${torch_dir}/libtorch_cuda.so -Wl,--pop-state)
  endif()
elseif(INCOMPAT_TORCH STREQUAL "ON")
  message(FATAL_ERROR "incompat needs LibTorch. Run `pip install torch`, or add its prefix to CMAKE_PREFIX_PATH.")
endif()

if(INCOMPAT_ONNX)
  find_path(INCOMPAT_ONNX_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  find_library(INCOMPAT_ONNX_LIBRARY onnxruntime)
  if(INCOMPAT_ONNX_INCLUDE_DIR AND INCOMPAT_ONNX_LIBRARY)
    set(INCOMPAT_ONNX_LIBRARIES ${INCOMPAT_ONNX_LIBRARY})
  elseif(INCOMPAT_ONNX STREQUAL "ON")
    message(FATAL_ERROR "incompat needs ONNX Runtime. Install `onnxruntime-cpp` from conda-forge, or add its prefix to "
                        "CMAKE_PREFIX_PATH.")
  endif()
endif()
