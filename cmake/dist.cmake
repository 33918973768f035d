# The programs that scripts/dist needs beside cgmeter. The release files carry every library, glibc
# included, so they must start the program with glibc's own loader and not the host's.

# A package has fixed paths, which the program can name. Unlike DT_RUNPATH, DT_RPATH also applies to
# the libraries' libraries, and comes before LD_LIBRARY_PATH.
add_executable(cgmeter_packaged EXCLUDE_FROM_ALL)
target_link_libraries(cgmeter_packaged PRIVATE cgmeter_main)
target_link_options(cgmeter_packaged PRIVATE -s
  LINKER:--dynamic-linker=/usr/lib/cgmeter/ld.so,--disable-new-dtags,-rpath=/usr/lib/cgmeter)
set_target_properties(cgmeter_packaged PROPERTIES SKIP_BUILD_RPATH ON)

# The archive can be anywhere, so a static program finds the loader.
add_executable(cgmeter_launcher EXCLUDE_FROM_ALL daemon/launcher/main.cpp)
target_link_libraries(cgmeter_launcher PRIVATE -s -static-pie)  # last, to override -pie
