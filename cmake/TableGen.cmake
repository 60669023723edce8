add_custom_target(generated)

# Makes `output`, in the current build folder, from the ODS file `source`. Further arguments go to mlir-tblgen.
function(generate output source)
  set(path "${CMAKE_CURRENT_BINARY_DIR}/${output}")
  get_filename_component(folder "${path}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${path}"
    COMMAND mlir-tblgen ${ARGN} -I "${PROJECT_SOURCE_DIR}/include" -I "${LLVM_INCLUDE_DIR}"
            "${CMAKE_CURRENT_SOURCE_DIR}/${source}" --write-if-changed -o "${path}" -d "${path}.d"
    DEPENDS "${source}"
    DEPFILE "${path}.d")
  string(MAKE_C_IDENTIFIER "${output}" target)
  add_custom_target(${target} DEPENDS "${path}")
  add_dependencies(generated ${target})
endfunction()

# Makes `stem`.h.inc and `stem`.cpp.inc for one kind of definition: dialect, op, enum or attrdef.
function(generate_cpp stem source kind)
  generate(${stem}.h.inc ${source} -gen-${kind}-decls ${ARGN})
  generate(${stem}.cpp.inc ${source} -gen-${kind}-defs ${ARGN})
endfunction()
