# One compilation, whose errors are matched against the comments of mistakes.cpp.
if(CMAKE_CXX_COMPILER_ID MATCHES "^(GNU|Clang)$" AND NOT MSVC)
  add_test(NAME mistakes COMMAND "${CMAKE_COMMAND}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFAMILY=${CMAKE_CXX_COMPILER_ID}" "-DFLAGS=${CMAKE_CXX_FLAGS}"
    "-DINCLUDES=$<TARGET_PROPERTY:weft,INTERFACE_INCLUDE_DIRECTORIES>"
    -P check.cmake
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endif()
