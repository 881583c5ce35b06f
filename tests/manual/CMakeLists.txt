# The C++ samples of the README and the manual, as one more file of weft_tests.
weft_require_dlpack()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
set(source "${CMAKE_CURRENT_SOURCE_DIR}/samples.cpp")
set(stamp "${CMAKE_CURRENT_BINARY_DIR}/extracted")
add_custom_command(OUTPUT "${stamp}"
  COMMAND "${CMAKE_COMMAND}" "-DPAGES=${pages}" "-DSOURCE=${source}" "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/samples"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake"
  COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
  DEPENDS extract.cmake "${source}" ${pages}
  COMMENT "Extracting the manual's samples" VERBATIM)
add_custom_target(weft_samples DEPENDS "${stamp}")

add_dependencies(weft_tests weft_samples)
target_sources(weft_tests PRIVATE "${source}")
target_link_libraries(weft_tests PRIVATE dlpack::dlpack)
set_source_files_properties("${source}" TARGET_DIRECTORY weft_tests PROPERTIES
                            INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/samples" OBJECT_DEPENDS "${stamp}")
add_test(NAME manual COMMAND weft_tests "[manual]" --warn NoAssertions)
