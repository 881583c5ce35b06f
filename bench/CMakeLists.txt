weft_require_benchmark()
weft_require_xtensor()

add_executable(weft_bench table.cpp weft.cpp weft_networks.cpp weft_simulation.cpp
                          eigen.cpp xtensor.cpp by_hand.cpp)
target_link_libraries(weft_bench PRIVATE weft_own xtensor xtl benchmark::benchmark)
target_compile_definitions(weft_bench PRIVATE XTENSOR_USE_XSIMD)

add_executable(weft_bench_fft EXCLUDE_FROM_ALL fft.cpp)
target_link_libraries(weft_bench_fft PRIVATE weft_own)

# Two peers enter only where they are installed. Ceres' Jet needs nothing but its headers.
find_path(WEFT_CERES_INCLUDE_DIR ceres/jet.h)
if(WEFT_CERES_INCLUDE_DIR)
  target_sources(weft_bench PRIVATE ceres.cpp)
  target_include_directories(weft_bench SYSTEM PRIVATE "${WEFT_CERES_INCLUDE_DIR}")
  target_compile_definitions(weft_bench PRIVATE WEFT_HAS_CERES)
endif()

find_program(WEFT_PYTHON NAMES python3 python DOC "A Python that has PyTorch")
execute_process(COMMAND "${WEFT_PYTHON}" -c "import torch" RESULT_VARIABLE no_torch ERROR_QUIET)
if(no_torch)
  add_custom_target(table COMMAND weft_bench USES_TERMINAL)
else()
  add_custom_target(table USES_TERMINAL
                    COMMAND "${WEFT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/pytorch.py" pytorch.txt
                    COMMAND weft_bench pytorch.txt)
endif()

# GCC 12 warns about its own AVX-512 intrinsics wherever the peers use them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(eigen.cpp xtensor.cpp by_hand.cpp ceres.cpp
                              PROPERTIES COMPILE_OPTIONS "-Wno-uninitialized;-Wno-maybe-uninitialized")
endif()
