function(cgmeter_bpf_program target source)
  set(object "${PROJECT_BINARY_DIR}/book.bpf.o")
  list(TRANSFORM CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${BPF_CLANG}" -target bpfel -O2 -g -Wall -Werror ${includes} "-I${PROJECT_SOURCE_DIR}"
            "-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=." -MD -MF "${object}.d"
            -c "${PROJECT_SOURCE_DIR}/${source}" -o "${object}"
    DEPFILE "${object}.d"
    VERBATIM)
  cgmeter_embed(${target} bpf_object_files "${object}")
endfunction()
