add_executable(denoise denoise.cpp)
target_link_libraries(denoise PRIVATE weft_own)

add_custom_target(demo COMMAND denoise WORKING_DIRECTORY "${PROJECT_BINARY_DIR}" USES_TERMINAL)
