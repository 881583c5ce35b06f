# Settings for Weft's own tests, examples and benchmark. None of this reaches users of weft::weft.

option(WEFT_QUICK_TESTS "Leave out the examples, and the tests under other compiler flags" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)
option(WEFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(weft_unless_quick "")
if(WEFT_QUICK_TESTS)
  set(weft_unless_quick EXCLUDE_FROM_ALL)
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WEFT_WERROR})

find_program(WEFT_CCACHE ccache)
if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
      CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros "${WEFT_CCACHE}")
endif()

add_library(weft_own INTERFACE)
target_link_libraries(weft_own INTERFACE weft::weft)
if(WEFT_BUILD_TESTS OR WEFT_BUILD_EXAMPLES)
  weft_require_json()
  weft_require_miniz()
  target_link_libraries(weft_own INTERFACE nlohmann_json::nlohmann_json)
endif()

if(MSVC)
  target_compile_options(weft_own INTERFACE /W4)
else()
  target_compile_options(weft_own INTERFACE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef)
endif()

if(WEFT_NATIVE)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-march=native WEFT_HAS_MARCH_NATIVE)
  if(WEFT_HAS_MARCH_NATIVE)
    target_compile_options(weft_own INTERFACE -march=native)
  endif()
endif()

if(WEFT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(weft_own INTERFACE ${sanitizers})
  target_link_options(weft_own INTERFACE ${sanitizers})
  target_compile_definitions(weft_own INTERFACE WEFT_TEST_SANITIZED)
endif()

# These make the same code, and spare GCC most of its garbage collection.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(weft_own INTERFACE -pipe --param=ggc-min-heapsize=1048576)
endif()

# weft::compiled, built once for all the programs that link this.
add_library(weft_own_compiled STATIC EXCLUDE_FROM_ALL)
target_link_libraries(weft_own_compiled PUBLIC weft_own PRIVATE weft::compiled)
target_compile_definitions(weft_own_compiled INTERFACE WEFT_COMPILED=1)

# The ONNX runtime was defined before any of this was set.
target_link_libraries(weft_onnx PRIVATE weft_own)
set_target_properties(weft_onnx PROPERTIES CXX_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ${WEFT_WERROR}
                                           CXX_COMPILER_LAUNCHER "${CMAKE_CXX_COMPILER_LAUNCHER}")
