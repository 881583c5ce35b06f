foreach(example IN ITEMS denoise inverse_kinematics steer_chain)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE weft_own)
endforeach()

add_custom_target(demo COMMAND denoise WORKING_DIRECTORY "${PROJECT_BINARY_DIR}" USES_TERMINAL)
