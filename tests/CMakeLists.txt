include(Catch)

# Tests gain nothing from optimisation, and take three times as long to compile with it.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
# UndefinedBehaviorSanitizer is for the product. It makes the tests slow to compile.
add_compile_options(-fno-sanitize=undefined)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC Catch2::Catch2 cgmeter_daemon_commands PkgConfig::prometheus-cpp-core
  nlohmann_json::nlohmann_json PkgConfig::libcgroup)
target_compile_definitions(test_support PUBLIC CGMETER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(add_catch_suite name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support)
endfunction()

add_catch_suite(unit)
add_catch_suite(integration)
add_catch_suite(vm)  # runs only in the guest of tests/vm/run
cgmeter_bpf_program(vm_tests tests/vm/stopwatch.bpf.c)
add_dependencies(integration_tests cgmeter)
target_link_libraries(integration_tests PRIVATE ZLIB::ZLIB)

if(CGMETER_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  foreach(suite IN ITEMS unit integration)
    set(properties LABELS ${suite} SKIP_RETURN_CODE 4 TIMEOUT 300)
    catch_discover_tests(${suite}_tests TEST_SPEC "~[sched]" PROPERTIES ${properties})
  endforeach()
  # These take whole CPUs, and measure who else had them.
  catch_discover_tests(integration_tests TEST_SPEC "[sched]" PROPERTIES ${properties} RUN_SERIAL ON)
endif()

add_executable(bench_probe bench/probe.cpp)
target_link_libraries(bench_probe PRIVATE cgmeter_base)
target_compile_options(bench_probe PRIVATE -O2)

if(NOT CMAKE_CROSSCOMPILING AND NOT CGMETER_SANITIZE)
  add_test(NAME compat COMMAND ${CMAKE_COMMAND} -E env CGMETER=$<TARGET_FILE:cgmeter>
    /usr/bin/python3 -m pytest tests/compat WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(compat PROPERTIES LABELS compat TIMEOUT 300)
endif()
