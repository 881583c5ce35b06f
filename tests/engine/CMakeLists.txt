# Files for the oldest x86-64 and for this machine, in one program. Unoptimized, and with the wide one
# first, they have the most inline functions in common, and the linker takes the wrong copy of each.
if(WEFT_HAS_MARCH_NATIVE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT WEFT_SANITIZE)
  foreach(part IN ITEMS wide narrow)
    add_library(weft_${part}_part OBJECT targets_part.cpp)
    target_link_libraries(weft_${part}_part PRIVATE weft::weft)
    target_compile_definitions(weft_${part}_part PRIVATE PART=${part})
    target_compile_options(weft_${part}_part PRIVATE -O0)
  endforeach()
  target_compile_options(weft_wide_part PRIVATE -march=native)

  add_executable(weft_targets $<TARGET_OBJECTS:weft_wide_part> $<TARGET_OBJECTS:weft_narrow_part> targets.cpp)
  target_link_libraries(weft_targets PRIVATE weft::weft)
  target_compile_options(weft_targets PRIVATE -O0)
  add_test(NAME engine.targets COMMAND weft_targets)
endif()

if(TARGET particles AND NOT WEFT_QUICK_TESTS)
  add_test(NAME engine.particles COMMAND particles)
endif()
