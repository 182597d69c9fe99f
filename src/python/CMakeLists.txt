find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
incompat_need(nanobind nanobind nanobind-dev CONFIG)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
# From Python 3.12 on, one module serves every later version.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
incompat_defaults(_core)
target_link_libraries(_core PRIVATE incompat::tool)
set(package ${PROJECT_BINARY_DIR}/python/incompat)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD ON)
nanobind_add_stub(core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package} DEPENDS _core)

if(SKBUILD AND INCOMPAT_BUNDLES)
  # The user's C++ runtime may be older than the compiler's. Ours is hidden, so that it never stands in for PyTorch's.
  target_link_options(_core PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
elseif(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
if(SKBUILD)
  install(TARGETS _core DESTINATION incompat)
  install(FILES ${package}/_core.pyi DESTINATION incompat)
else()
  # The build folder holds a package that can be imported, with links to the sources.
  file(GLOB modules CONFIGURE_DEPENDS incompat/*.py incompat/py.typed)
  file(MAKE_DIRECTORY ${package})
  foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
