weft_require_catch2()
find_package(Threads REQUIRED)

# A program of several files, so that they share a precompiled header. Each file is a test of its own.
function(weft_add_tests program)
  list(TRANSFORM ARGN APPEND .cpp OUTPUT_VARIABLE sources)
  add_executable(${program} ${sources})
  target_link_libraries(${program} PRIVATE weft_own Catch2::Catch2WithMain Threads::Threads)
  target_include_directories(${program} PRIVATE .)
  target_precompile_headers(${program} PRIVATE support.hpp)
  target_compile_definitions(${program} PRIVATE WEFT_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

  # Two faults of GCC 12 with AVX-512. A precompiled header forgets the pragmas that silence warnings
  # about its intrinsics, and `std::vector<double>{1, 1, 0, 0}` comes out as four ones.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12"
     AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(${program} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized
                                              -mmove-max=128 -mstore-max=128)
  endif()

  foreach(file IN LISTS ARGN)
    string(REPLACE / . tag ${file})
    add_test(NAME ${tag} COMMAND ${program} "[${tag}]" --warn NoAssertions)
  endforeach()
endfunction()

weft_add_tests(weft_tests
  autodiff/gradients autodiff/graph autodiff/layouts
  core/memory core/shape
  expr/borrow expr/containers expr/expression expr/fixed
  io/npy io/print
  loop/pointwise loop/reduce
  ops/create ops/pointwise ops/reduce ops/types ops/views
  simd/math simd/special)

weft_add_tests(weft_transform_tests
  autodiff/compositions autodiff/dot autodiff/dual autodiff/fixed autodiff/nesting
  autodiff/simulation autodiff/vmap
  linalg/factors linalg/products
  operations/activation operations/arithmetic operations/complex operations/elementary
  operations/images operations/index operations/layers operations/linalg operations/losses
  operations/order operations/reduce operations/shape operations/signal
  ops/complex ops/division ops/edges ops/members ops/narrow ops/random ops/subscript
  io/safetensors ops/signal
  optim/optim)
target_sources(weft_transform_tests PRIVATE operations/table.cpp)

# These instantiate so many derivatives that optimizing them takes longer than all the rest. The
# examples, the benchmark and host.no_heap run the same transforms optimized.
option(WEFT_OPTIMIZE_ALL_TESTS "Optimize the tests of transforms too" OFF)
if(NOT WEFT_OPTIMIZE_ALL_TESTS AND NOT MSVC)
  target_compile_options(weft_transform_tests PRIVATE -O0)
endif()

add_subdirectory(fuzz)
add_subdirectory(host)
