function(incompat_runtime name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(incompat_${name} STATIC ${sources})
  add_library(incompat::${name} ALIAS incompat_${name})
  set_target_properties(incompat_${name} PROPERTIES EXPORT_NAME ${name})
  incompat_defaults(incompat_${name})
  target_link_libraries(incompat_${name} PUBLIC incompat::core PRIVATE ${ARGN})
endfunction()

if(INCOMPAT_TORCH_LIBRARIES)
  # OpenBLAS stands before LibTorch, whose MKL has the same symbols and is slower at our factorisations.
  incompat_runtime(torch incompat::lapack ${INCOMPAT_TORCH_LIBRARIES})
  add_library(incompat_torch_headers INTERFACE)
  target_include_directories(incompat_torch_headers SYSTEM INTERFACE ${INCOMPAT_TORCH_INCLUDE_DIR}
                                                                     ${INCOMPAT_TORCH_INCLUDE_DIR}/torch/csrc/api/include)
  target_link_libraries(incompat_torch PRIVATE $<BUILD_INTERFACE:incompat_torch_headers>)
  # LibTorch's headers take far longer to compile than these files do, so they are compiled as one.
  set_target_properties(incompat_torch PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()

if(INCOMPAT_ONNX_LIBRARIES)
  incompat_runtime(onnx ${INCOMPAT_ONNX_LIBRARIES})
  target_include_directories(incompat_onnx SYSTEM PRIVATE ${INCOMPAT_ONNX_INCLUDE_DIR})
endif()
