# What every target of this project shares: private headers, and warnings unless it is part of someone else's.
function(incompat_defaults target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:fmt::fmt> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  endif()
endfunction()

# Adds the sources in these folders to `target`. Each folder is compiled as one file, because most of a small file's time
# goes into the Eigen templates that its neighbours need too. So a folder's private names must differ from each other.
function(incompat_add_rooms target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(room IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${room}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${room})
  endforeach()
endfunction()

# Makes the bytes of the files that follow, joined, available to `target` as incompat::embedded::<name>().
function(incompat_embed target name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DINPUTS=${files}" -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()

function(incompat_lacks what conda debian)
  message(FATAL_ERROR "incompat needs ${what}. Run one of these, or add its prefix to CMAKE_PREFIX_PATH:\n"
                      "  sudo apt install ${debian}\n  conda install -c conda-forge ${conda}")
endfunction()

# find_package, with an error that gives the line that installs it.
macro(incompat_need package conda debian)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    incompat_lacks(${package} ${conda} ${debian})
  endif()
endmacro()
