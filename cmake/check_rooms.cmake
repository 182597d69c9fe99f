# Fails if a room includes one that it may not: cmake -DROOT=<checkout> -P check_rooms.cmake
#
# Data flows one way, so a room may include only itself and those before it in this list.
cmake_minimum_required(VERSION 3.24)
set(rooms support io forms analysis sampling network model inputs probe attribution metrics study render archive page
          run tool)

# Released paths that only forward to a header's room. They may include anything, and no room may include them.
set(forwarders incompat.hpp model/features.hpp model/input.hpp model/probe.hpp render/render.hpp runtimes/options.hpp
               study/report.hpp)

# The runtimes stand beside the list: they may include up to this room, and no room may include them.
set(last_for_runtimes model)

# These work on typed values alone, so they get no reader of files and no JSON.
set(rooms_without_files study)

# Sets `room` from a path under src/ or include/incompat/. The headers at the top belong to the first.
macro(find_room path)
  set(room support)
  if("${path}" MATCHES "^([a-z_]+)/")
    set(room ${CMAKE_MATCH_1})
  endif()
endmacro()

function(check_file base path)
  find_room(${path})
  set(own ${room})
  if(own STREQUAL "python" OR (base MATCHES "^include" AND path IN_LIST forwarders))
    return()
  endif()
  set(last ${own})
  if(own STREQUAL "runtimes")
    set(last ${last_for_runtimes})
  endif()
  list(FIND rooms ${last} limit)
  if(limit EQUAL -1)
    message(SEND_ERROR "${base}/${path} is in no room. Add `${own}` to the list in cmake/check_rooms.cmake.")
  endif()

  file(STRINGS ${ROOT}/${base}/${path} lines REGEX "^[ ]*#[ ]*include")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "([<\"])(incompat/)?([^>\"]*)" included "${line}")
    set(bracket "${CMAKE_MATCH_1}")
    set(is_public "${CMAKE_MATCH_2}")
    set(header "${CMAKE_MATCH_3}")
    if(own IN_LIST rooms_without_files AND NOT is_public AND header MATCHES "^(io/|nlohmann/|fstream$)")
      message(SEND_ERROR "${base}/${path} includes ${header}, but `${own}` may use no files and no JSON.")
    endif()
    if(bracket STREQUAL "<" AND NOT is_public AND NOT EXISTS ${ROOT}/src/${header})
      continue()
    endif()
    find_room(${header})
    list(FIND rooms ${room} position)
    if(header MATCHES "[.][.]/" OR (is_public AND header IN_LIST forwarders))
      message(SEND_ERROR "${base}/${path} includes ${header}, which hides its room. Include the header by its room.")
    elseif(room STREQUAL "hwy" OR room STREQUAL own)
      continue()
    elseif(position EQUAL -1 OR position GREATER limit)
      message(SEND_ERROR "${base}/${path} includes ${header}, but `${own}` may not use `${room}`.")
    endif()
  endforeach()
endfunction()

foreach(base src include/incompat)
  file(GLOB_RECURSE paths RELATIVE ${ROOT}/${base} ${ROOT}/${base}/*.cpp ${ROOT}/${base}/*.hpp)
  foreach(path IN LISTS paths)
    check_file(${base} ${path})
  endforeach()
endforeach()
