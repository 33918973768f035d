# cmake -DFILES=... -DLAYERS=... -P check_includes.cmake
# Fails if one of FILES includes a project header that is not directly in one of the folders LAYERS.
cmake_minimum_required(VERSION 3.25)
get_filename_component(top "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

foreach(file IN LISTS FILES)
  file(STRINGS "${file}" lines REGEX "^[ \t]*#[ \t]*include")
  foreach(line IN LISTS lines)
    if(NOT line MATCHES "include[ \t]*([\"<])([^\">]+)")
      continue()
    endif()
    set(header "${CMAKE_MATCH_2}")
    if(CMAKE_MATCH_1 STREQUAL "<" AND NOT EXISTS "${top}/${header}")
      continue()  # a library's
    endif()
    get_filename_component(folder "${header}" DIRECTORY)
    if(NOT folder IN_LIST LAYERS)
      list(JOIN LAYERS ", " allowed)
      message(SEND_ERROR "${file} includes ${header}, but may include only from ${allowed}")
    endif()
  endforeach()
endforeach()
