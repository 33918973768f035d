# cgmeter_embed(TARGET FUNCTION GLOB) builds the matching files into TARGET, and defines
#   std::span<const cgmeter::EmbeddedFile> cgmeter::FUNCTION();
function(cgmeter_embed target function glob)
  file(GLOB files CONFIGURE_DEPENDS ${glob})
  set(assembly "")
  set(declarations "")
  set(entries "")
  set(paths "")
  foreach(file IN LISTS files)
    get_filename_component(path "${file}" ABSOLUTE)
    get_filename_component(name "${file}" NAME)
    string(MAKE_C_IDENTIFIER "${function}_${name}" symbol)
    list(APPEND paths "${path}")
    string(APPEND assembly
      ".balign 16\n${symbol}:\n.incbin \"${path}\"\n${symbol}_end:\n")
    string(APPEND declarations
      "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "    {\"${name}\", {${symbol}, ${symbol}_end}},\n")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in" "${source}" @ONLY)
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES
    OBJECT_DEPENDS "${paths}" SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
