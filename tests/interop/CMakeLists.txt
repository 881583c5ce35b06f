weft_require_dlpack()
weft_require_mdspan()

# These hold no kernel that optimizing would put to the test, and GDB needs its variables.
add_library(weft_interop INTERFACE)
target_link_libraries(weft_interop INTERFACE weft_own dlpack::dlpack)
target_compile_options(weft_interop INTERFACE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)

add_executable(weft_interop_tests)
set_target_properties(weft_interop_tests PROPERTIES UNITY_BUILD ON)
weft_build_as(weft_interop_tests quick)
target_link_libraries(weft_interop_tests PRIVATE dlpack::dlpack std::mdspan)
foreach(name IN ITEMS dlpack eigen eigen_scalar spans)
  target_sources(weft_interop_tests PRIVATE ${name}.cpp)
  add_test(NAME interop.${name} COMMAND weft_interop_tests "[interop.${name}]" --warn NoAssertions)
endforeach()

# Each public header compiles alone.
add_library(weft_interop_headers OBJECT ${weft_unless_quick})
target_link_libraries(weft_interop_headers PRIVATE weft_interop)
foreach(name IN ITEMS dlpack eigen mdspan span)
  file(CONFIGURE OUTPUT only_${name}.cpp CONTENT "#include <weft/interop/${name}.hpp>\n")
  target_sources(weft_interop_headers PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/only_${name}.cpp")
endforeach()

# For with_python.py, which is run by hand.
add_library(weft_dlpack_bridge MODULE EXCLUDE_FROM_ALL dlpack_bridge.cpp)
target_link_libraries(weft_dlpack_bridge PRIVATE weft_interop)

find_program(WEFT_GDB gdb)
if(WEFT_GDB AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(weft_debuggee debuggee.cpp)
  target_link_libraries(weft_debuggee PRIVATE weft_interop weft_own_compiled)
  target_compile_options(weft_debuggee PRIVATE -g)
  add_test(NAME interop.gdb COMMAND "${WEFT_GDB}" -batch -nx -x "${PROJECT_SOURCE_DIR}/cmake/weft_gdb.py"
           -x "${CMAKE_CURRENT_SOURCE_DIR}/in_gdb.py" $<TARGET_FILE:weft_debuggee>)
  set_tests_properties(interop.gdb PROPERTIES PASS_REGULAR_EXPRESSION "all [0-9]+ values print as expected")
endif()

if(TARGET mpi_gradient AND NOT WEFT_QUICK_TESTS)
  add_test(NAME interop.mpi COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS}
           $<TARGET_FILE:mpi_gradient> ${MPIEXEC_POSTFLAGS})
  # Open MPI, 4 and 5, has to be allowed to run as root and on a single core. It leaks by design.
  set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=self,vader
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(interop.mpi PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120
                       PASS_REGULAR_EXPRESSION "over 2 ranks.*they agree. fitted 2.000 exp.-0.700 t.")
endif()
