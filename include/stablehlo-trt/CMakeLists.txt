generate_cpp(Dialect/TRT/Dialect Dialect/TRT/TRT.td dialect)
generate_cpp(Dialect/TRT/Enums Dialect/TRT/TRT.td enum)
generate_cpp(Dialect/TRT/Ops Dialect/TRT/TRT.td op)

generate_cpp(Dialect/StableHLO/Dialect Dialect/StableHLO/Attributes.td dialect)
generate_cpp(Dialect/StableHLO/Enums Dialect/StableHLO/Attributes.td enum)
generate_cpp(Dialect/StableHLO/Attributes Dialect/StableHLO/Attributes.td attrdef)
generate_cpp(Dialect/StableHLO/Ops Dialect/StableHLO/StableHLO.td op)
generate_cpp(Dialect/StableHLO/CHLODialect Dialect/StableHLO/CHLO.td dialect)
generate_cpp(Dialect/StableHLO/CHLOOps Dialect/StableHLO/CHLO.td op)

generate(Passes.h.inc Passes.td -gen-pass-decls -name Core)

generate(python/_trt_ops_gen.py Dialect/TRT/TRT.td -DTRT_PYTHON -gen-python-op-bindings -bind-dialect=trt)
generate(python/_trt_enum_gen.py Dialect/TRT/TRT.td -gen-python-enum-bindings)
install(DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/python/" DESTINATION stablehlo_trt/dialects
        FILES_MATCHING PATTERN "*.py")
