# Two ways to compile less in each file that uses Weft. Both are optional, and they work together.

# Defines weft::compiled, for the headers in `include_dir`. Its two source files become part of the
# target that links it, and so get that target's flags, whatever those are.
function(weft_define_compiled_target include_dir)
  if(TARGET weft::compiled)
    return()
  endif()
  add_library(weft::compiled INTERFACE IMPORTED ${ARGN})
  target_link_libraries(weft::compiled INTERFACE weft::weft)
  target_compile_definitions(weft::compiled INTERFACE WEFT_COMPILED=1)
  target_sources(weft::compiled INTERFACE "${include_dir}/weft/compiled/drivers.cpp"
                                          "${include_dir}/weft/compiled/kernels.cpp")
endfunction()

# weft_precompile_headers(target [header...]) precompiles <weft/weft.hpp>, or the headers that are
# given, for the C++ files of `target`.
function(weft_precompile_headers target)
  set(headers ${ARGN})
  if(NOT headers)
    set(headers <weft/weft.hpp>)
  endif()
  foreach(header IN LISTS headers)
    string(REPLACE ">" "$<ANGLE-R>" header "${header}")
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${header}>")
  endforeach()

  # In a precompiled header GCC 12 forgets the pragmas that silence warnings about its own intrinsics.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  endif()
endfunction()
