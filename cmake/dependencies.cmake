find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

find_package(PkgConfig REQUIRED)
foreach(module IN ITEMS gnutls libbpf libcap libcgroup libisal libmicrohttpd libxcrypt libzstd
                        prometheus-cpp-core re2 sqlite3 tomlplusplus yaml-cpp)
  pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()
# RE2's .pc file asks for C++11.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

find_library(PFM_LIBRARY pfm REQUIRED)
find_path(UTFCPP_INCLUDE utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(PROTOZERO_INCLUDE protozero/pbf_writer.hpp REQUIRED)
find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)
