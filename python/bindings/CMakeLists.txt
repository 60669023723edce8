file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE StableHLOTRT)
# The module needs nothing but glibc, and shares no symbol with the MLIR inside jaxlib.
target_link_options(_core PRIVATE -static-libstdc++ -static-libgcc
                                  LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:--gc-sections)
install(TARGETS _core LIBRARY DESTINATION stablehlo_trt)
