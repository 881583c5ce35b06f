# One table is optimized. The others are part of weft_tests.
add_executable(weft_optimized_table activation.cpp table.cpp ../heap.cpp)
weft_build_as(weft_optimized_table optimized)
set_target_properties(weft_optimized_table PROPERTIES UNITY_BUILD ON)
set_source_files_properties(../heap.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME pytorch_tables.activation COMMAND weft_optimized_table --warn NoAssertions)
