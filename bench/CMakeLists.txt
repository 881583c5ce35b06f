weft_require_benchmark()
weft_require_xtensor()

add_executable(weft_bench table.cpp weft.cpp weft_layers.cpp weft_networks.cpp weft_simulation.cpp
                          weft_small.cpp weft_whole.cpp weft_solid.cpp weft_hessians.cpp weft_taped.cpp
                          weft_geometry.cpp weft_solvers.cpp weft_inference.cpp weft_decompositions.cpp
                          eigen.cpp eigen_inference.cpp eigen_decompositions.cpp xtensor.cpp by_hand.cpp
                          loops_by_hand.cpp simd_by_hand.cpp solvers_by_hand.cpp)
target_link_libraries(weft_bench PRIVATE weft_own xtensor xtl benchmark::benchmark)
target_compile_definitions(weft_bench PRIVATE XTENSOR_USE_XSIMD)

add_executable(weft_bench_fft EXCLUDE_FROM_ALL fft.cpp)
target_link_libraries(weft_bench_fft PRIVATE weft_own)

add_executable(weft_bench_nist EXCLUDE_FROM_ALL nist.cpp)
target_link_libraries(weft_bench_nist PRIVATE weft_own)

# Four peers enter only where they are installed.
find_package(Ceres 2 QUIET)
if(Ceres_FOUND)
  target_sources(weft_bench PRIVATE ceres.cpp)
  target_link_libraries(weft_bench PRIVATE Ceres::ceres)
  # Its library must keep its own copies of Eigen's functions, which align memory differently.
  set_target_properties(weft_bench PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(weft_bench PRIVATE WEFT_HAS_CERES)
endif()

find_program(WEFT_PYTHON NAMES python3 python DOC "A Python that has PyTorch, JAX and ONNX Runtime")
execute_process(COMMAND "${WEFT_PYTHON}" -c "import torch" RESULT_VARIABLE no_torch ERROR_QUIET)
set(scripts "${CMAKE_CURRENT_SOURCE_DIR}")
if(NOT no_torch)
  set(time_pytorch COMMAND "${WEFT_PYTHON}" "${scripts}/pytorch.py" pytorch.txt)
  set(pytorch_times pytorch.txt)
endif()
execute_process(COMMAND "${WEFT_PYTHON}" -c "import jax" RESULT_VARIABLE no_jax ERROR_QUIET)
if(NOT no_jax)
  set(time_jax COMMAND "${WEFT_PYTHON}" "${scripts}/with_jax.py" jax.txt)
  set(jax_times jax.txt)
endif()
execute_process(COMMAND "${WEFT_PYTHON}" -c "import torch, onnx, onnxruntime" RESULT_VARIABLE no_onnx ERROR_QUIET)
if(NOT no_onnx)
  set(time_onnx COMMAND "${WEFT_PYTHON}" "${scripts}/with_onnxruntime.py" onnx.txt)
  set(onnx_times onnx.txt)
endif()
add_custom_target(table USES_TERMINAL COMMAND_EXPAND_LISTS VERBATIM
                  COMMAND "${WEFT_PYTHON}" "${scripts}/compile_time.py" compile.txt "${CMAKE_CXX_COMPILER}"
                          "$<$<BOOL:${WEFT_HAS_MARCH_NATIVE}>:-march=native>" -w
                          "-I$<JOIN:$<TARGET_PROPERTY:weft_bench_fft,INCLUDE_DIRECTORIES>,;-I>"
                  ${time_pytorch} ${time_jax} ${time_onnx}
                  COMMAND weft_bench compile.txt ${pytorch_times} ${jax_times} ${onnx_times})

# GCC 12 warns about its own AVX-512 intrinsics wherever the peers use them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(eigen.cpp xtensor.cpp by_hand.cpp loops_by_hand.cpp simd_by_hand.cpp ceres.cpp
                              solvers_by_hand.cpp eigen_inference.cpp eigen_decompositions.cpp
                              PROPERTIES COMPILE_OPTIONS "-Wno-uninitialized;-Wno-maybe-uninitialized")
endif()
