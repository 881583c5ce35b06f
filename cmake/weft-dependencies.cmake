# Finds what weft::weft links, both for add_subdirectory and for the installed package.

# Asks for no version: xsimd and Eigen refuse a range that spans major versions, and trying one after
# another would pass over the copy that the user pointed to.
function(weft_find_within problems package target lowest beyond)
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
  string(APPEND ${problems} "Weft needs ${package} >=${lowest} <${beyond}, and found ${found}. "
         "Set ${package}_DIR or CMAKE_PREFIX_PATH, or define the target ${target} first.\n")
  set(${problems} "${${problems}}" PARENT_SCOPE)
endfunction()

# Sets `result` to a description of what is missing, which is empty if nothing is.
function(weft_find_dependencies result)
  set(missing "")
  weft_find_within(missing xsimd xsimd 13.2 15)
  weft_find_within(missing Eigen3 Eigen3::Eigen 3.4 6)
  # With Emscripten, -pthread changes what the whole program asks of the browser, so the host decides.
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Emscripten")
    find_package(Threads QUIET)
    if(NOT Threads_FOUND)
      string(APPEND missing "Weft needs the system's threads, and find_package(Threads) found none.\n")
    endif()
  endif()
  set(${result} "${missing}" PARENT_SCOPE)
endfunction()
