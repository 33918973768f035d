# cgmeter_layer(FOLDER [COLD] LIBRARY... [SUBFOLDERS NAME...]) makes the sources directly in FOLDER and
# in those subfolders a static library, named cgmeter_ and the folder's path: cgmeter_collectors_tree.
# It privately links each LIBRARY. A layer that no scrape runs is COLD, and is compiled at -O1, which
# is quicker.
#
# The order of the calls is the order of the layers. The build fails if a file includes a header of
# a later layer, or of a folder that is no layer.
set(cgmeter_layers "")
set(cgmeter_last_layer "")

# The precompiled header, once for each level of optimisation, since GCC won't mix them.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
foreach(target IN ITEMS cgmeter_hot cgmeter_cold)
  add_library(${target} OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads)
  target_precompile_headers(${target} PRIVATE cmake/precompiled.h)
endforeach()
set(cold_options $<$<CONFIG:Release>:-O1>)
target_compile_options(cgmeter_cold PRIVATE ${cold_options})

function(cgmeter_layer folder)
  cmake_parse_arguments(layer COLD "" SUBFOLDERS ${ARGN})
  string(MAKE_C_IDENTIFIER "cgmeter_${folder}" target)
  list(TRANSFORM layer_SUBFOLDERS PREPEND ${folder}/)
  set(files "")
  foreach(part IN ITEMS ${folder} ${layer_SUBFOLDERS})
    file(GLOB found CONFIGURE_DEPENDS ${part}/*.cpp ${part}/*.h ${part}/*.c)
    list(APPEND files ${found})
    list(APPEND cgmeter_layers ${part})
  endforeach()

  set(checker "${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake")
  set(stamp "${PROJECT_BINARY_DIR}/${target}.includes")
  add_custom_command(
    OUTPUT "${stamp}"
    COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" "-DLAYERS=${cgmeter_layers}" -P "${checker}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS ${files} "${checker}"
    COMMENT "Checking the includes of ${folder}"
    VERBATIM)

  list(FILTER files INCLUDE REGEX "\\.cpp$")
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${files})
  # In a target of its own, or the check would wait for the earlier layers and hold this one up.
  add_custom_target(${target}_includes DEPENDS "${stamp}")
  add_dependencies(${target} ${target}_includes)
  target_link_libraries(${target} PUBLIC ${cgmeter_last_layer} PRIVATE ${layer_UNPARSED_ARGUMENTS})
  if(layer_COLD)
    target_compile_options(${target} PRIVATE ${cold_options})
    target_precompile_headers(${target} REUSE_FROM cgmeter_cold)
  else()
    target_precompile_headers(${target} REUSE_FROM cgmeter_hot)
  endif()

  set(cgmeter_layers "${cgmeter_layers}" PARENT_SCOPE)
  set(cgmeter_last_layer ${target} PARENT_SCOPE)
endfunction()
