# Weft as a guest in other people's builds.

# Each public header compiles alone.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/include/weft/*.hpp")
add_library(weft_headers OBJECT)
target_link_libraries(weft_headers PRIVATE weft_own miniz::miniz)
foreach(header IN LISTS headers)
  string(MAKE_C_IDENTIFIER ${header} name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include <${header}>\n")
  target_sources(weft_headers PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
endforeach()

if(NOT MSVC)
  # One program under hosts' flags, with warnings as errors. Its checks are in its exit status.
  function(weft_add_host name)
    add_executable(weft_${name}_host consumer.cpp)
    target_link_libraries(weft_${name}_host PRIVATE weft_own)
    target_compile_options(weft_${name}_host PRIVATE -Werror ${ARGN})
    add_test(NAME host.${name} COMMAND weft_${name}_host)
  endfunction()

  weft_add_host(strict -fno-exceptions -fno-rtti -O0)
  include(CheckCXXSymbolExists)
  check_cxx_symbol_exists(feenableexcept fenv.h WEFT_HAS_TRAPS)
  if(WEFT_HAS_TRAPS AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_test(NAME host.traps COMMAND weft_strict_host traps)
  endif()
  if(NOT WEFT_SANITIZE)  # which would take minutes to optimize
    weft_add_host(fast_math -ffast-math -O2)
    target_link_options(weft_fast_math_host PRIVATE -ffast-math)
  endif()

  add_executable(weft_strict_files strict_files.cpp)
  target_link_libraries(weft_strict_files PRIVATE weft_own)
  target_compile_options(weft_strict_files PRIVATE -fno-exceptions -fno-rtti -O0)
  add_test(NAME host.strict_save COMMAND weft_strict_files save)
  add_test(NAME host.strict_load COMMAND weft_strict_files load)
  set_tests_properties(host.strict_save PROPERTIES PASS_REGULAR_EXPRESSION "^loaded 3\nhandled .* not valid UTF-8\n$")
  set_tests_properties(host.strict_load PROPERTIES PASS_REGULAR_EXPRESSION "^loaded 3\nhandled .* not valid JSON")
endif()

# The system's own headers come first, with their macros.
include(CheckIncludeFileCXX)
check_include_file_cxx(X11/Xlib.h WEFT_HAS_XLIB)
if(WEFT_HAS_XLIB)
  add_executable(weft_system_headers system_headers.cpp)
  target_link_libraries(weft_system_headers PRIVATE weft_own)
  target_compile_options(weft_system_headers PRIVATE -O0)
  set_target_properties(weft_system_headers PROPERTIES CXX_EXTENSIONS ON)  # so that <complex.h> is C's
  add_test(NAME host.system_headers COMMAND weft_system_headers)
endif()

add_executable(weft_classification classification.cpp)
target_link_libraries(weft_classification PRIVATE weft_own)
if(NOT MSVC)
  target_compile_options(weft_classification PRIVATE -O0)
endif()
add_test(NAME host.classification COMMAND weft_classification)

add_executable(weft_no_heap no_heap.cpp)
target_link_libraries(weft_no_heap PRIVATE weft_own)
add_test(NAME host.no_heap COMMAND weft_no_heap)
set_tests_properties(host.no_heap PROPERTIES PASS_REGULAR_EXPRESSION "^-10 -10 50 with 0 allocations and 0 bytes")

# A derivative is never dropped: each of these captures must fail to compile, and say why.
foreach(case IN ITEMS CHECKPOINT CUSTOM_VJP GRAD VMAP)
  string(TOLOWER refused_${case} name)
  add_library(weft_${name} OBJECT EXCLUDE_FROM_ALL refused.cpp)
  weft_build_as(weft_${name} quick)
  target_compile_definitions(weft_${name} PRIVATE WEFT_REFUSE_${case})
  set_target_properties(weft_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME host.${name} COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target weft_${name})
  set_tests_properties(host.${name} PROPERTIES RESOURCE_LOCK build_tree
                       PASS_REGULAR_EXPRESSION "weft: [^\n]*captures a")
endforeach()

if(TARGET denoise)
  add_executable(weft_denoise_test denoise.cpp)
  weft_build_as(weft_denoise_test quick)
  target_compile_definitions(weft_denoise_test PRIVATE DENOISE="$<TARGET_FILE:denoise>"
                                                       PICTURES="${CMAKE_CURRENT_SOURCE_DIR}/../io/pictures")
  if(WEFT_STB_INCLUDE_DIR)
    target_compile_definitions(weft_denoise_test PRIVATE HAS_STB)
  endif()
  add_test(NAME host.denoise COMMAND weft_denoise_test)

  # These fail unless they converge.
  add_test(NAME host.flock COMMAND flock)
  set_tests_properties(host.flock PROPERTIES PASS_REGULAR_EXPRESSION "step 60: headings agree to 0.[78]")
  add_test(NAME host.inverse_kinematics COMMAND inverse_kinematics)
  add_test(NAME host.steer_chain COMMAND steer_chain)
  if(NOT WEFT_SANITIZE)  # which builds without optimization, so that training would take minutes
    add_test(NAME host.galaxy COMMAND galaxy)
    add_test(NAME host.soft_body COMMAND soft_body)
    add_test(NAME host.stiffness COMMAND soft_body --stiffness)
    add_test(NAME host.train_digits COMMAND train_digits)
  endif()
endif()
