file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.cpp")
add_library(StableHLOTRT STATIC ${sources})
add_dependencies(StableHLOTRT generated)
target_include_directories(StableHLOTRT PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_include_directories(StableHLOTRT SYSTEM PUBLIC "${PROJECT_BINARY_DIR}/include" ${MLIR_INCLUDE_DIRS}
                                                      ${LLVM_INCLUDE_DIRS})
target_compile_options(StableHLOTRT PRIVATE -Wall -Wno-dangling-reference -ffunction-sections -fdata-sections)
target_precompile_headers(StableHLOTRT PRIVATE
  <llvm/ADT/TypeSwitch.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/IR/BuiltinOps.h> <mlir/IR/IRMapping.h>
  <mlir/Pass/Pass.h> <mlir/Transforms/GreedyPatternRewriteDriver.h>
  <stablehlo-trt/Dialect/StableHLO/StableHLO.h> <stablehlo-trt/Dialect/TRT/TRT.h>)
target_link_libraries(StableHLOTRT PUBLIC MLIRBytecodeWriter MLIRFuncDialect MLIRParser MLIRTransforms
                                          MLIRViewLikeInterface)
