# Fails if a room includes one that it may not: cmake -DROOT=<checkout> -P check_rooms.cmake
cmake_minimum_required(VERSION 3.24)
include(${CMAKE_CURRENT_LIST_DIR}/rooms.cmake)

# The runtimes stand beside the list: they may include up to this room, and no room may include them.
set(last_for_runtimes accel)

# These work on typed values alone, so they get no reader of files and no JSON.
set(rooms_without_files orders tradeoffs study)

# Includes that still go the wrong way, as FROM>TO.
set(pending games>probe metrics>registry metrics>scores scores>registry tradeoffs>study model>accel)

# Sets `room` from a path under src/ or include/incompat/. The headers at the top belong to the first.
macro(find_room path)
  set(room support)
  if(DEFINED INCOMPAT_ROOM_OF_${path})
    set(room ${INCOMPAT_ROOM_OF_${path}})
  elseif("${path}" MATCHES "^([a-z_]+)/")
    set(room ${CMAKE_MATCH_1})
  endif()
endmacro()

function(check_file base path)
  find_room(${path})
  set(own ${room})
  # The bindings, and the header that includes all the others, stand above every room.
  if(own STREQUAL "python" OR path STREQUAL "incompat.hpp")
    return()
  endif()
  set(last ${own})
  if(own STREQUAL "runtimes")
    set(last ${last_for_runtimes})
  endif()
  list(FIND INCOMPAT_ROOMS ${last} limit)
  if(limit EQUAL -1)
    message(SEND_ERROR "${base}/${path} is in no room. Add `${own}` to the list in cmake/rooms.cmake.")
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
    list(FIND INCOMPAT_ROOMS ${room} position)
    if(header MATCHES "[.][.]/" OR header STREQUAL "incompat.hpp")
      message(SEND_ERROR "${base}/${path} includes ${header}, which hides its room. Include the header by its room.")
    elseif(room STREQUAL "hwy" OR room STREQUAL own OR "${own}>${room}" IN_LIST pending)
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
