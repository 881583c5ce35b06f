weft_require_catch2()
find_package(Threads REQUIRED)

# Optimizing all tests would take several times as long. The examples, the benchmark and host.no_heap
# run the same code optimized.
option(WEFT_OPTIMIZE_ALL_TESTS "Optimize weft_tests too" OFF)

# Tests are built in one of two ways, and those of a kind share a precompiled support.hpp. They use
# weft::compiled; the tests under host/ and the example denoise use the headers alone.
foreach(kind IN ITEMS optimized quick)
  add_library(weft_${kind} INTERFACE)
  target_link_libraries(weft_${kind} INTERFACE weft_own_compiled Catch2::Catch2WithMain Threads::Threads)
  target_include_directories(weft_${kind} INTERFACE .)
  target_compile_definitions(weft_${kind} INTERFACE WEFT_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

  # Two faults of GCC 12 with AVX-512. A precompiled header forgets the pragmas that silence warnings
  # about its intrinsics, and `std::vector<double>{1, 1, 0, 0}` comes out as four ones.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12"
     AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(weft_${kind} INTERFACE -Wno-uninitialized -Wno-maybe-uninitialized
                                                  -mmove-max=128 -mstore-max=128)
  endif()

  file(CONFIGURE OUTPUT ${kind}_support.cpp CONTENT "")
  add_library(weft_${kind}_support OBJECT "${CMAKE_CURRENT_BINARY_DIR}/${kind}_support.cpp")
  target_link_libraries(weft_${kind}_support PRIVATE weft_${kind})
  weft_precompile_headers(weft_${kind}_support support.hpp)
endforeach()
if(NOT WEFT_OPTIMIZE_ALL_TESTS AND NOT MSVC)
  target_compile_options(weft_quick INTERFACE -O0)
endif()

function(weft_build_as program kind)
  target_link_libraries(${program} PRIVATE weft_${kind})
  target_precompile_headers(${program} REUSE_FROM weft_${kind}_support)
endfunction()

# A program of several files, each of which is a test of its own. Each quoted group of them is
# compiled as one, since most of the time goes into instantiations that they share.
function(weft_add_tests program kind)
  add_executable(${program})
  weft_build_as(${program} ${kind})
  set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(group IN LISTS ARGN)
    string(REGEX MATCHALL "[a-z_/]+" files "${group}")
    list(GET files 0 first)
    string(MAKE_C_IDENTIFIER ${first} name)
    foreach(file IN LISTS files)
      target_sources(${program} PRIVATE ${file}.cpp)
      set_source_files_properties(${file}.cpp PROPERTIES UNITY_GROUP ${name})
      string(REPLACE / . tag ${file})
      add_test(NAME ${tag} COMMAND ${program} "[${tag}]" --warn NoAssertions)
      set_tests_properties(${tag} PROPERTIES LABELS ${program})
    endforeach()
  endforeach()
endfunction()

weft_add_tests(weft_tests quick
  "pytorch_tables/images pytorch_tables/layers pytorch_tables/losses nn/convolution nn/layers nn/softmax
   nn/extremes behaviour/saturation optim/lbfgs"
  "pytorch_tables/index pytorch_tables/order pytorch_tables/reduce pytorch_tables/shape behaviour/edges
   behaviour/members behaviour/porting behaviour/random behaviour/subscript behaviour/range behaviour/combine"
  "pytorch_tables/linalg pytorch_tables/signal linalg/factors linalg/products linalg/stability
   linalg/large linalg/general   behaviour/signal io/npz io/safetensors io/sharded"
  "autodiff/compositions autodiff/dot autodiff/dual autodiff/fixed autodiff/graph autodiff/nesting
   autodiff/simulation autodiff/vmap optim/optim"
  "autodiff/vmap_forms autodiff/taped autodiff/blockwise behaviour/map_several"
  "geometry/decompositions geometry/rotations geometry/accuracy"
  "minimize/energy minimize/least_squares sparse/sparse"
  "nn/kernels nn/inference modules/modules modules/checkpoints"
  "pytorch_tables/arithmetic pytorch_tables/complex pytorch_tables/elementary"
  "autodiff/agreement autodiff/captures autodiff/primitives autodiff/saved expr/fixed_range"
  "core/arena core/memory core/shape expr/borrow expr/containers expr/expression io/npy io/print
   loop/statements behaviour/complex behaviour/create behaviour/division
   behaviour/narrow behaviour/reduce behaviour/views")
target_sources(weft_tests PRIVATE pytorch_tables/table.cpp heap.cpp)
target_link_libraries(weft_tests PRIVATE miniz::miniz)
set_source_files_properties(pytorch_tables/table.cpp PROPERTIES UNITY_GROUP pytorch_tables_index)

# What depends on the code that the compiler generates.
weft_add_tests(weft_kernel_tests optimized
  "autodiff/gradients autodiff/layouts expr/fixed"
  "loop/pointwise loop/reduce behaviour/pointwise behaviour/small behaviour/types"
  "simd/math simd/special")
target_sources(weft_kernel_tests PRIVATE simd/functions.cpp)
set_source_files_properties(simd/functions.cpp PROPERTIES UNITY_GROUP simd_math)

weft_add_tests(weft_onnx_tests quick "onnx/models onnx/sessions onnx/files onnx/graphs onnx/manual")

# A program of its own, so that ThreadSanitizer needs to build no more than this.
weft_add_tests(weft_engine_tests optimized "engine/threads engine/frame engine/sharing engine/stack")
target_sources(weft_engine_tests PRIVATE heap.cpp)
set_source_files_properties(heap.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(pytorch_tables)
add_subdirectory(engine)
add_subdirectory(fuzz)
add_subdirectory(interop)
add_subdirectory(manual)
add_subdirectory(mistakes)
add_subdirectory(onnx)

# Each program of these compiles Weft anew, with flags of its own.
if(NOT WEFT_QUICK_TESTS)
  add_subdirectory(dispatch)
  add_subdirectory(host)
endif()
