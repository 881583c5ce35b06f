# One compilation, whose errors are matched against the comments of mistakes.cpp.
if(CMAKE_CXX_COMPILER_ID MATCHES "^(GNU|Clang)$" AND NOT MSVC)
  add_test(NAME mistakes COMMAND "${CMAKE_COMMAND}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFAMILY=${CMAKE_CXX_COMPILER_ID}" "-DFLAGS=${CMAKE_CXX_FLAGS}"
    "-DINCLUDES=$<TARGET_PROPERTY:weft,INTERFACE_INCLUDE_DIRECTORIES>"
    -P check.cmake
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endif()

# Only Clang can be told what a result refers to.
find_program(WEFT_CLANG NAMES clang++-19)
if(WEFT_CLANG)
  add_test(NAME mistakes.dangling COMMAND "${WEFT_CLANG}" -std=c++20 -fsyntax-only -Xclang -verify
    "-I$<JOIN:$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:weft,INTERFACE_INCLUDE_DIRECTORIES>>,;-I>" dangling.cpp
    COMMAND_EXPAND_LISTS WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endif()
