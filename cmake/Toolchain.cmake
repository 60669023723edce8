# Chooses the compiler and MLIR before project(): the pinned toolchain, unless MLIR_DIR names another.

if(NOT MLIR_DIR AND NOT DEFINED ENV{MLIR_DIR})
  execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/fetch_toolchain.py"
                  OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(STRT_TOOLCHAIN "${prefix}" CACHE PATH "The fetched toolchain")
endif()

if(STRT_TOOLCHAIN)
  set(CMAKE_C_COMPILER "${STRT_TOOLCHAIN}/bin/x86_64-conda-linux-gnu-gcc")
  set(CMAKE_CXX_COMPILER "${STRT_TOOLCHAIN}/bin/x86_64-conda-linux-gnu-g++")
  list(PREPEND CMAKE_PREFIX_PATH "${STRT_TOOLCHAIN}")
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Without these settings, ccache passes on every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
      "CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime" "${CCACHE}")
endif()
