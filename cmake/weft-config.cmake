include("${CMAKE_CURRENT_LIST_DIR}/weft-dependencies.cmake")
weft_find_dependencies(weft_NOT_FOUND_MESSAGE)
if(weft_NOT_FOUND_MESSAGE)
  set(weft_FOUND FALSE)
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake")
