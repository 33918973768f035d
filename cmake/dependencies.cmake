# Finds the tools and libraries, and names all that are missing at once.
set(missing "")

# expect(CONDITION WHAT DEBIAN_PACKAGE)
macro(expect found what package)
  if(NOT ${found})
    string(APPEND missing "\n  ${what} (in Debian: ${package})")
  endif()
endmacro()

# expect_config(NAME DEBIAN_PACKAGE [OLDEST_VERSION]) finds a CMake package.
macro(expect_config name package)
  find_package(${name} ${ARGN} QUIET)
  string(JOIN " >= " what ${name} ${ARGN})
  expect(${name}_FOUND "${what}" ${package})
endmacro()

# expect_module(NAME DEBIAN_PACKAGE [OLDEST_VERSION]) defines PkgConfig::NAME.
macro(expect_module name package)
  string(JOIN " >= " what ${name} ${ARGN})
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET "${what}")
  endif()
  expect(${name}_FOUND "${what}" ${package})
endmacro()

set(compiler "${CMAKE_CXX_COMPILER_ID}")
set(compiler_fits ON)
if((compiler STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12) OR
   (compiler STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14))
  set(compiler_fits OFF)
endif()
expect(compiler_fits "GCC >= 12 or Clang >= 14, not ${compiler} ${CMAKE_CXX_COMPILER_VERSION}" g++)

function(check_bpf_target result clang)
  execute_process(COMMAND "${clang}" -target bpfel -S -x c /dev/null -o -
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(BPF_CLANG clang VALIDATOR check_bpf_target)
expect(BPF_CLANG "clang, with the BPF target" clang)

# Ubuntu 24.04's bpftool is a script that fails without the running kernel's tools. Those of any
# other kernel will do.
function(check_bpftool result bpftool)
  execute_process(COMMAND "${bpftool}" gen help OUTPUT_VARIABLE help ERROR_VARIABLE help)
  if(NOT help MATCHES "gen object")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
set(kernel_tools "")
foreach(prefix IN LISTS CMAKE_PREFIX_PATH ITEMS /usr)
  file(GLOB directories "${prefix}/lib/linux-tools/*")
  list(APPEND kernel_tools ${directories})
endforeach()
list(SORT kernel_tools COMPARE NATURAL ORDER DESCENDING)
find_program(BPFTOOL bpftool PATHS /usr/sbin ${kernel_tools} VALIDATOR check_bpftool)
expect(BPFTOOL "bpftool, with `gen object`" bpftool)

find_package(Threads REQUIRED)
expect_config(fmt libfmt-dev 9)
expect_config(spdlog libspdlog-dev)
expect_config(nlohmann_json nlohmann-json3-dev)
expect_config(CLI11 libcli11-dev 2)

expect_config(PkgConfig pkgconf)
expect_module(gnutls libgnutls28-dev)
expect_module(libbpf libbpf-dev 1.1)
expect_module(libcap libcap-dev)
expect_module(libcgroup libcgroup-dev 2)
expect_module(libcurl libcurl4-openssl-dev 7.85)
expect_module(libisal libisal-dev)
expect_module(libmicrohttpd libmicrohttpd-dev 0.9.75)
expect_module(libxcrypt libcrypt-dev)
expect_module(libzstd libzstd-dev)
expect_module(ncursesw libncurses-dev)
expect_module(prometheus-cpp-core prometheus-cpp-dev)
expect_module(re2 libre2-dev)
expect_module(sqlite3 libsqlite3-dev)
expect_module(tomlplusplus libtomlplusplus-dev 3)
expect_module(yaml-cpp libyaml-cpp-dev)

find_library(PFM_LIBRARY pfm)
expect(PFM_LIBRARY libpfm4 libpfm4-dev)
find_path(UTFCPP_INCLUDE utf8.h PATH_SUFFIXES utf8cpp)
expect(UTFCPP_INCLUDE utfcpp libutfcpp-dev)
find_path(PROTOZERO_INCLUDE protozero/pbf_writer.hpp)
expect(PROTOZERO_INCLUDE protozero libprotozero-dev)

if(BUILD_TESTING)
  find_package(Catch2 QUIET)
  expect(Catch2_FOUND "Catch2, unless BUILD_TESTING is OFF" catch2)
  find_package(ZLIB QUIET)
  expect(ZLIB_FOUND "zlib, unless BUILD_TESTING is OFF" zlib1g-dev)
endif()

if(missing)
  message(FATAL_ERROR "cgmeter needs these, which are missing or too old:${missing}\n"
    "docs/dev/building.md has the ways to build without them.")
endif()

# RE2's .pc file asks for C++11.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")
# ncurses's defines feature macros that the precompiled header lacks, and that C++ has anyway.
set_property(TARGET PkgConfig::ncursesw PROPERTY INTERFACE_COMPILE_OPTIONS "")
