cmake_minimum_required(VERSION 3.26)
include(cmake/Toolchain.cmake)
project(stablehlo-trt LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_SKIP_RPATH ON)
# Nearly all run time is spent inside MLIR's own libraries, so more optimization only slows the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

option(STRT_CHECKED "Abort at a failed assertion or at undefined behaviour; needs GCC" OFF)
if(STRT_CHECKED)
  # MLIR's libraries are release builds. None of these flags changes the layout of a class that we share with
  # them, as _GLIBCXX_DEBUG would. Their objects are not instrumented, so vptr cannot be checked.
  set(CMAKE_CXX_FLAGS_RELEASE
      "-Og -D_GLIBCXX_ASSERTIONS -fsanitize=undefined,float-cast-overflow -fno-sanitize=vptr -fno-sanitize-recover=all")
  # Python does not load UBSan's runtime, so the module holds it.
  link_libraries(-static-libubsan -l:libubsan.a)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(MLIR CONFIG REQUIRED)
# MLIR's static libraries ask for libLLVM.so, of which they need only the support library.
set_target_properties(LLVM PROPERTIES IMPORTED_LOCATION_RELEASE "${LLVM_LIBRARY_DIR}/libLLVMSupport.a"
                                      INTERFACE_LINK_LIBRARIES LLVMSupport)

include(cmake/TableGen.cmake)
add_subdirectory(include/stablehlo-trt)
add_subdirectory(lib)
add_subdirectory(python/bindings)
