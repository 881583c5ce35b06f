weft_require_catch2()

# One program, so that the precompiled header is built once. Each file is a test of its own.
set(files
    autodiff/compositions autodiff/dot autodiff/dual autodiff/fixed autodiff/gradients autodiff/graph
    autodiff/layouts autodiff/nesting autodiff/simulation autodiff/vmap
    core/memory core/shape
    expr/borrow expr/containers expr/expression expr/fixed
    io/npy io/print
    loop/pointwise loop/reduce
    optim/optim
    ops/create ops/pointwise ops/reduce ops/types ops/views
    simd/math)
list(TRANSFORM files APPEND .cpp OUTPUT_VARIABLE sources)

find_package(Threads REQUIRED)
add_executable(weft_tests ${sources})
target_link_libraries(weft_tests PRIVATE weft_own Catch2::Catch2WithMain Threads::Threads)
target_include_directories(weft_tests PRIVATE .)
target_precompile_headers(weft_tests PRIVATE support.hpp)
target_compile_definitions(weft_tests PRIVATE WEFT_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/io/data")

# Two faults of GCC 12 with AVX-512. A precompiled header forgets the pragmas that silence warnings
# about its intrinsics, and `std::vector<double>{1, 1, 0, 0}` comes out as four ones.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12"
   AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(weft_tests PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized
                                            -mmove-max=128 -mstore-max=128)
endif()

foreach(file IN LISTS files)
  string(REPLACE / . tag ${file})
  add_test(NAME ${tag} COMMAND weft_tests "[${tag}]" --warn NoAssertions)
endforeach()

add_subdirectory(host)
