weft_require_benchmark()
weft_require_xtensor()

add_executable(weft_bench table.cpp weft.cpp eigen.cpp xtensor.cpp by_hand.cpp)
target_link_libraries(weft_bench PRIVATE weft_own xtensor xtl benchmark::benchmark)
target_compile_definitions(weft_bench PRIVATE XTENSOR_USE_XSIMD)

add_custom_target(table COMMAND weft_bench USES_TERMINAL)

# GCC 12 warns about its own AVX-512 intrinsics wherever the peers use them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(eigen.cpp xtensor.cpp by_hand.cpp
                              PROPERTIES COMPILE_OPTIONS "-Wno-uninitialized;-Wno-maybe-uninitialized")
endif()
