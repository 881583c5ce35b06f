# weft_dispatch_sources(target file... [LEVELS level...]) adds files to `target` that are compiled
# once with its own flags, and once more for each level: by default, avx2 and avx512. The functions
# that they define by WEFT_DISPATCH choose among those copies at run time. Where there are no levels,
# they are ordinary sources.
function(weft_dispatch_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" LEVELS)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "weft_dispatch_sources: there is no target \"${target}\"")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "weft_dispatch_sources: \"${target}\" must be an executable, or a static or shared library")
  endif()
  if(NOT given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "weft_dispatch_sources: no file is named")
  endif()
  if(NOT DEFINED given_LEVELS AND NOT given_KEYWORDS_MISSING_VALUES)
    set(given_LEVELS avx2 avx512)
  endif()
  foreach(level IN LISTS given_LEVELS)
    if(NOT level MATCHES "^(baseline|sse4|avx2|avx512|avx512vnni)$")
      message(FATAL_ERROR "Weft: \"${level}\" is no level; choose from baseline, sse4, avx2, avx512 and avx512vnni")
    endif()
  endforeach()

  # The copies are made when the target's directory ends, since they take after all that is set on it.
  get_target_property(earlier ${target} WEFT_DISPATCH_SOURCES)
  if(NOT earlier)
    get_target_property(directory ${target} SOURCE_DIR)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${directory}]] CALL weft_add_copies [[${target}]])")
  endif()
  foreach(file IN LISTS given_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    set_property(TARGET ${target} APPEND PROPERTY WEFT_DISPATCH_SOURCES "${file}")
  endforeach()
  set_property(TARGET ${target} APPEND PROPERTY WEFT_DISPATCH_LEVELS ${given_LEVELS})
endfunction()

# Sets `result` to the flags that `level` adds. They only ever add, whereas -march could take away.
function(weft_flags_of_level result level)
  set(baseline "")
  set(sse4 -msse4.2 -mpopcnt -mcx16 -msahf)
  set(avx2 ${sse4} -mavx2 -mfma -mf16c -mbmi -mbmi2 -mlzcnt -mmovbe)
  set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512cd -mavx512bw -mavx512vl)
  # GCC 12 would turn some constants of the form {a, a, 0, 0} into {a, a, a, a}.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
    list(APPEND avx512 -mmove-max=128 -mstore-max=128)
  endif()
  set(avx512vnni ${avx512} -mavx512vnni)
  set(${result} ${${level}} PARENT_SCOPE)
endfunction()

# Sets `result` to whether the preprocessor finds `condition` true under the directory's flags.
function(weft_check_condition result condition)
  string(MD5 key "${condition} ${CMAKE_CXX_FLAGS} ${CMAKE_OSX_ARCHITECTURES}")
  if(NOT DEFINED WEFT_HOLDS_${key})
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    try_compile(WEFT_HOLDS_${key} SOURCE_FROM_CONTENT condition.cpp "#if !(${condition})\n#error\n#endif\nint holds();\n")
  endif()
  set(${result} ${WEFT_HOLDS_${key}} PARENT_SCOPE)
endfunction()

# Sets `result` to those of the `wanted` levels that can be built and would add something, in order.
function(weft_useful_levels result target wanted)
  set(${result} "" PARENT_SCOPE)
  set(levels "")
  set(names sse4 avx2 avx512 avx512vnni)
  set(macros __SSE4_2__ __AVX2__ __AVX512VL__ __AVX512VNNI__)
  foreach(level macro IN ZIP_LISTS names macros)
    if(level IN_LIST wanted)
      weft_check_condition(adds "(defined(__x86_64__) || defined(_M_X64)) && !defined(${macro})")
      if(adds)
        list(APPEND levels ${level})
      endif()
    endif()
  endforeach()
  if(NOT levels)
    return()
  endif()
  weft_check_condition(can_seal "defined(__ELF__) || (defined(__MINGW64__) && !defined(__clang__))")
  if(can_seal AND CMAKE_LINKER AND CMAKE_NM AND CMAKE_OBJCOPY)
    set(${result} ${levels} PARENT_SCOPE)
  else()
    message(STATUS "Weft: ${target} uses only the instructions of its own flags. To choose at run time "
                   "needs ELF or MinGW's GCC, with ld, nm and objcopy.")
  endif()
endfunction()

# Adds the object library `copy`, which is compiled as `target` is, and for `level`.
function(weft_add_copy copy target level other_levels)
  get_target_property(sources ${target} WEFT_DISPATCH_SOURCES)
  add_library(${copy} OBJECT EXCLUDE_FROM_ALL ${sources})
  foreach(property IN ITEMS COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${copy} PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
  endforeach()
  foreach(property IN ITEMS COMPILE_FLAGS COMPILE_WARNING_AS_ERROR CXX_COMPILER_LAUNCHER CXX_EXTENSIONS CXX_STANDARD
                            CXX_STANDARD_REQUIRED CXX_VISIBILITY_PRESET FOLDER LINK_LIBRARIES POSITION_INDEPENDENT_CODE
                            PRECOMPILE_HEADERS UNITY_BUILD VISIBILITY_INLINES_HIDDEN)
    get_property(value TARGET ${target} PROPERTY ${property})
    if(NOT "${value}" STREQUAL "")
      set_property(TARGET ${copy} PROPERTY ${property} "${value}")
    endif()
  endforeach()
  get_property(dependencies TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  if(dependencies)
    add_dependencies(${copy} ${dependencies})
  endif()
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(type MATCHES "SHARED|MODULE")
    get_property(exports TARGET ${target} PROPERTY DEFINE_SYMBOL)
    if(NOT exports)
      string(MAKE_C_IDENTIFIER ${target}_EXPORTS exports)
    endif()
    target_compile_definitions(${copy} PRIVATE ${exports})
  endif()

  # Sealing needs machine code, and variables that may be defined twice outside a COMDAT group.
  string(TOUPPER "${CMAKE_CONFIGURATION_TYPES};${CMAKE_BUILD_TYPE}" configurations)
  list(TRANSFORM configurations PREPEND _)
  foreach(suffix IN ITEMS "" ${configurations})
    set_property(TARGET ${copy} PROPERTY INTERPROCEDURAL_OPTIMIZATION${suffix} OFF)
  endforeach()
  weft_flags_of_level(flags ${level})
  target_compile_options(${copy} PRIVATE ${flags} -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>
                                         "$<$<CXX_COMPILER_ID:Clang>:-fno-addrsig;-fno-whole-program-vtables>")
  if(MINGW)  # A target that is optimized when linking goes without this.
    target_compile_options(${copy} PRIVATE -Wa,-mbig-obj)
  endif()

  # See weft/dispatch/dispatched.hpp. CMake drops a definition that has arguments, but not an option.
  string(MAKE_C_IDENTIFIER ${copy} name)
  target_compile_definitions(${copy} PRIVATE WEFT_COPY=${name} WEFT_COPY_LEVEL=${level})
  if(level STREQUAL "baseline")
    list(TRANSFORM other_levels REPLACE ".+" "F(name,\\0)")
    list(JOIN other_levels "" each)
    target_compile_options(${copy} PRIVATE "-DWEFT_EACH_OTHER_LEVEL(F,name)=${each}")
  else()
    set_property(TARGET ${copy} PROPERTY EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

function(weft_add_copies target)
  get_property(wanted TARGET ${target} PROPERTY WEFT_DISPATCH_LEVELS)
  weft_useful_levels(levels ${target} "${wanted}")
  if(NOT levels)
    get_target_property(sources ${target} WEFT_DISPATCH_SOURCES)
    target_sources(${target} PRIVATE ${sources})
    return()
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_copies/$<CONFIG>")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weft-seal.cmake")
  set(sealed "")
  foreach(level IN ITEMS baseline ${levels})
    set(copy ${target}_for_${level})
    weft_add_copy(${copy} ${target} ${level} "${levels}")
    add_custom_command(OUTPUT "${folder}/${level}.o"
      COMMAND "${CMAKE_COMMAND}" "-DOBJECTS=$<TARGET_OBJECTS:${copy}>" "-DOUTPUT=${folder}/${level}.o"
              -DCOPY=${copy} -DLEVEL=${level} -DWINDOWS=${WIN32} "-DLINKER=${CMAKE_LINKER}" "-DNM=${CMAKE_NM}"
              "-DOBJCOPY=${CMAKE_OBJCOPY}" "-DOBJDUMP=${CMAKE_OBJDUMP}" -P "${script}"
      DEPENDS ${copy} "$<TARGET_OBJECTS:${copy}>" "${script}"
      COMMENT "Sealing the ${level} code of ${target}" VERBATIM)
    list(APPEND sealed "${folder}/${level}.o")
  endforeach()
  # The baseline comes first, so that a shared variable starts with pointers to its functions.
  add_custom_command(OUTPUT "${folder}/${target}_copies.o"
    COMMAND "${CMAKE_LINKER}" -r $<$<BOOL:${WIN32}>:--oformat=pe-bigobj-x86-64> ${sealed} -o "${folder}/${target}_copies.o"
    DEPENDS ${sealed} COMMENT "Joining the levels of ${target}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${folder}/${target}_copies.o")
  get_target_property(language ${target} LINKER_LANGUAGE)
  if(NOT language)
    set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  endif()
endfunction()
