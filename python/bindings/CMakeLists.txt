file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE StableHLOTRT)
# XLA's foreign function interface is a set of headers, which jaxlib ships.
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import importlib.util as u; print(*u.find_spec('jaxlib').submodule_search_locations)"
                OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
target_include_directories(_core SYSTEM PRIVATE "${jaxlib}/include")
# The module needs nothing but glibc, and shares no symbol with the MLIR inside jaxlib.
target_link_options(_core PRIVATE -static-libstdc++ -static-libgcc
                                  LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:--gc-sections)
install(TARGETS _core LIBRARY DESTINATION stablehlo_trt)
