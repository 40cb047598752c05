cmake_minimum_required(VERSION 3.18)
project(rushlight LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

option(RUSHLIGHT_TEST_16_LANES "Also build the AVX-512 kernels' shapes on AVX2, for tests" OFF)
option(RUSHLIGHT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(RUSHLIGHT_SANITIZE)
  add_compile_definitions(RUSHLIGHT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  csrc/bindings/module.cpp csrc/bindings/fft.cpp csrc/bindings/linalg.cpp csrc/bindings/probability.cpp
  csrc/bindings/resampling.cpp csrc/bindings/strided.cpp
  csrc/core/core.cpp csrc/runtime/memory.cpp csrc/runtime/read_ahead.cpp csrc/runtime/thread_pool.cpp
  csrc/strided/along_axis.cpp csrc/strided/copying.cpp csrc/strided/indexing.cpp csrc/strided/integers.cpp
  csrc/strided/nest.cpp csrc/strided/sorting.cpp
  csrc/dispatch.cpp csrc/dispatch_int8.cpp csrc/samplers.cpp csrc/top_k.cpp)
set_source_files_properties(csrc/core/core.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
target_link_libraries(_native PRIVATE Python::NumPy Threads::Threads)
target_compile_options(_native PRIVATE -Wall -Wextra)

function(compile_kernels name sources definitions)
  list(TRANSFORM sources PREPEND csrc/kernels/)
  add_library(kernels_${name} OBJECT ${sources})
  target_compile_definitions(kernels_${name} PRIVATE ${definitions})
  target_compile_options(kernels_${name} PRIVATE
    -Wall -Wextra -Wno-psabi -ffp-contract=off -fno-math-errno ${ARGN}
    # GCC would turn short vector copies into calls to memcpy.
    $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
  target_link_libraries(_native PRIVATE kernels_${name})
endfunction()

# The same source once for each instruction set and element type, each in a namespace of its own.
function(add_kernels name)
  set(typed typed_table.cpp products.cpp windows.cpp recurrent.cpp sparse.cpp linalg.cpp fft.cpp
    pointwise/formulas.cpp resampling/table.cpp)
  compile_kernels(${name} "table.cpp;${typed}" RUSHLIGHT_ISA=${name} ${ARGN})
  compile_kernels(${name}_float64 "probability/table.cpp;${typed}"
    "RUSHLIGHT_ISA=${name}::float64;RUSHLIGHT_FLOAT64" ${ARGN})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  # Only CPUs without AVX2 run these, so they are built smaller.
  add_kernels(baseline $<$<NOT:$<BOOL:${RUSHLIGHT_SANITIZE}>>:-Os>)
  target_compile_definitions(_native PRIVATE RUSHLIGHT_X86)
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # __builtin_cpu_supports needs Clang's own runtime, which Windows does not link by itself.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} --rtlib=compiler-rt --print-libgcc-file-name
      OUTPUT_VARIABLE clang_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    file(TO_CMAKE_PATH "${clang_runtime}" clang_runtime)
    target_link_libraries(_native PRIVATE "${clang_runtime}")
  endif()
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mamx-bf16 HAS_AMX)
  # The compiler never uses the tiles by itself, so only their drivers need the CPU to have them.
  if(HAS_AMX AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(amx -mamx-tile -mamx-bf16 -mamx-int8)
    target_compile_definitions(_native PRIVATE RUSHLIGHT_AMX)
  endif()
  add_kernels(avx2 -mavx2 -mfma -mf16c -mtune=haswell)
  add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma ${amx})
  if(RUSHLIGHT_TEST_16_LANES)
    target_compile_definitions(_native PRIVATE RUSHLIGHT_TEST_16_LANES)
    add_kernels(lanes16 -mavx2 -mfma -O1 -DRUSHLIGHT_LOWERED_16_LANES)
  endif()
else()
  add_kernels(baseline)
endif()

# The int8 kernels have instruction sets of their own.
function(add_int8_kernels name)
  compile_kernels(${name}_int8 int8/table.cpp RUSHLIGHT_ISA=${name}::int8 ${ARGN})
endfunction()

add_int8_kernels(baseline)
if(TARGET kernels_avx2)
  add_int8_kernels(avx2 -mavx2 -mfma -mtune=haswell)
  add_int8_kernels(vnni -mavx512f -mavx512dq -mavx512vl -mavx512bw -mavx512vnni -mfma ${amx})
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  # On Apple's CPUs the baseline has these instructions already.
  target_compile_definitions(_native PRIVATE RUSHLIGHT_DOTPROD)
  add_int8_kernels(dotprod -march=armv8.2-a+dotprod)
endif()

install(TARGETS _native LIBRARY DESTINATION rushlight/_kernels)
