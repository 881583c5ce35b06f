# Finds what weft::weft links, both for add_subdirectory and for the installed package. Each function
# sets `problem` to a description of what is missing, which is empty if nothing is.

# Asks for no version: xsimd and Eigen refuse a range that spans major versions, and trying one after
# another would pass over the copy that the user pointed to.
function(weft_find_within problem package target lowest beyond)
  set(${problem} "" PARENT_SCOPE)
  if(TARGET ${target})
    return()
  endif()
  find_package(${package} CONFIG QUIET)
  set(version "${${package}_VERSION}")
  if(NOT ${package}_FOUND)
    set(found "none")
  elseif(version VERSION_LESS lowest OR version VERSION_GREATER_EQUAL beyond)
    set(found "${version} in ${${package}_DIR}")
  else()
    return()
  endif()
  string(CONCAT ${problem} "Weft needs ${package} >=${lowest} <${beyond}, and found ${found}. "
         "Set ${package}_DIR or CMAKE_PREFIX_PATH, or define the target ${target} first.\n")
  set(${problem} "${${problem}}" PARENT_SCOPE)
endfunction()

macro(weft_find_xsimd problem)
  weft_find_within(${problem} xsimd xsimd 13.2 15)
endmacro()

macro(weft_find_eigen problem)
  weft_find_within(${problem} Eigen3 Eigen3::Eigen 3.4 6)
endmacro()

# A program that includes none of these headers can do without Eigen.
function(weft_report_no_eigen problem)
  string(STRIP "${problem}" problem)
  message(STATUS "Weft: going on without Eigen, so weft.hpp, linalg.hpp, sparse.hpp, minimize.hpp "
                 "and interop/eigen*.hpp will not compile. For those, ${problem}")
endfunction()

function(weft_find_threads problem)
  set(${problem} "" PARENT_SCOPE)
  # With Emscripten, -pthread changes what the whole program asks of the browser, so the host decides.
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Emscripten")
    find_package(Threads QUIET)
    if(NOT Threads_FOUND)
      set(${problem} "Weft needs the system's threads, and find_package(Threads) found none.\n" PARENT_SCOPE)
    endif()
  endif()
endfunction()
