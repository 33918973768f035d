add_custom_target(skeletons)

# cgmeter_bpf_program(TARGET DIR/NAME.bpf.c) compiles the program, and lets TARGET include its
# skeleton, struct NAME_bpf, as <NAME.skel.h>.
#
# A program is the same for every little-endian machine. The BPF target has no system headers of its
# own, so it borrows those of the C++ compiler.
function(cgmeter_bpf_program target source)
  get_filename_component(name "${source}" NAME_WE)
  set(out "${PROJECT_BINARY_DIR}/bpf/${name}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bpf")
  list(TRANSFORM CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE includes)
  set(warnings -Wall)
  if(CGMETER_WERROR)
    list(APPEND warnings -Werror)
  endif()
  add_custom_command(
    OUTPUT "${out}.skel.h"
    COMMAND "${BPF_CLANG}" -target bpfel -O2 -g ${warnings} ${includes} "-I${PROJECT_SOURCE_DIR}"
            "-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=." -MD -MF "${out}.d" -MT "${out}.skel.h"
            -c "${PROJECT_SOURCE_DIR}/${source}" -o "${out}.debug.o"
    COMMAND "${BPFTOOL}" gen object "${out}.bpf.o" "${out}.debug.o"  # drops the DWARF
    COMMAND "${BPFTOOL}" gen skeleton "${out}.bpf.o" > "${out}.skel.h"
    DEPENDS "${PROJECT_SOURCE_DIR}/${source}"
    DEPFILE "${out}.d"
    COMMENT "Building the BPF program ${name}"
    VERBATIM)
  add_custom_target(${name}_skeleton DEPENDS "${out}.skel.h")
  add_dependencies(${target} ${name}_skeleton)
  add_dependencies(skeletons ${name}_skeleton)
  target_include_directories(${target} SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/bpf")
endfunction()
