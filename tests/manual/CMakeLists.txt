# The C++ samples of the README and the manual, as more files of weft_tests.
weft_require_dlpack()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
set(sources samples.cpp models.cpp simulation.cpp)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(stamp "${CMAKE_CURRENT_BINARY_DIR}/extracted")
add_custom_command(OUTPUT "${stamp}"
  COMMAND "${CMAKE_COMMAND}" "-DPAGES=${pages}" "-DSOURCES=${sources};${CMAKE_CURRENT_SOURCE_DIR}/../onnx/manual.cpp" "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/samples"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake"
  COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
  DEPENDS extract.cmake ${sources} ${pages}
  COMMENT "Extracting the manual's samples" VERBATIM)
add_custom_target(weft_samples DEPENDS "${stamp}")

add_dependencies(weft_tests weft_samples)
target_sources(weft_tests PRIVATE ${sources})
target_link_libraries(weft_tests PRIVATE dlpack::dlpack)
set_source_files_properties(${sources} TARGET_DIRECTORY weft_tests PROPERTIES OBJECT_DEPENDS "${stamp}")
set_source_files_properties(simulation.cpp TARGET_DIRECTORY weft_tests PROPERTIES UNITY_GROUP minimize_energy)
set_source_files_properties(models.cpp TARGET_DIRECTORY weft_tests PROPERTIES UNITY_GROUP nn_kernels)
set_property(TARGET weft_tests APPEND PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/samples")
add_test(NAME manual COMMAND weft_tests "[manual]" --warn NoAssertions)
