# A program for the oldest processor that chooses its instructions at run time. Unoptimized, and with the
# dispatched files linked first, it has the most inline functions that the linker could mix up.
# This folder is also a project of its own, which .ci/dispatch builds in other ways.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(weft_dispatch_test LANGUAGES CXX)
  enable_testing()
  set(WEFT_USE_EIGEN OFF)
  add_subdirectory(../.. weft)
elseif(NOT MSVC)
  add_compile_options(-O0)
endif()

add_executable(weft_dispatch host.cpp)
target_link_libraries(weft_dispatch PRIVATE weft::weft)
weft_dispatch_sources(weft_dispatch kernels.cpp other_file.cpp)

# dispatch.NAME runs the program behind the rest of the arguments, and expects this line from it.
function(weft_add_dispatch_test name line)
  add_test(NAME dispatch.${name} COMMAND "${CMAKE_COMMAND}" -E env --unset=WEFT_CPU_LEVEL ${ARGN}
                                         ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:weft_dispatch>)
  set_tests_properties(dispatch.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${line}")
endfunction()

set(ending "bytes\r?\ndestroyed 2475\r?\n$")
weft_add_dispatch_test(best "(baseline with [0-9]+|avx2 with 32|avx512 with 64) ${ending}")
weft_add_dispatch_test(lowered "baseline with [0-9]+ ${ending}" WEFT_CPU_LEVEL=SSE4)

weft_useful_levels(levels weft_dispatch "avx2;avx512")
if(levels)
  weft_add_dispatch_test(misspelled "WEFT_CPU_LEVEL must be" WEFT_CPU_LEVEL=avx3)
  find_program(WEFT_QEMU qemu-x86_64)
  if(WEFT_QEMU AND NOT WIN32 AND levels STREQUAL "avx2;avx512")
    weft_add_dispatch_test(nehalem "baseline with 16 ${ending}" WEFT_CPU_LEVEL=avx512 "${WEFT_QEMU}" -cpu Nehalem)
    weft_add_dispatch_test(haswell "avx2 with 32 ${ending}" "${WEFT_QEMU}" -cpu Haswell)
    weft_add_dispatch_test(old_system "baseline with 16 ${ending}" "${WEFT_QEMU}" -cpu Haswell,-xsave)
  endif()
endif()
