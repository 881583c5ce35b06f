# Gives the target weft its dependencies, wherever something will be compiled with it.

include(cmake/weft-dependencies.cmake)

weft_find_threads(weft_problem)
if(weft_problem)
  message(FATAL_ERROR "${weft_problem}")
endif()

weft_find_xsimd(weft_problem)
if(weft_problem)
  weft_fetch(xsimd xsimd "${weft_problem}")
endif()

if(NOT WEFT_USE_EIGEN)
  return()
endif()
weft_find_eigen(weft_problem)
if(weft_problem AND NOT WEFT_FETCH_DEPENDENCIES)
  weft_report_no_eigen("${weft_problem}")
  return()
elseif(weft_problem)
  message(STATUS "Weft: if you use no linear algebra, -DWEFT_USE_EIGEN=OFF spares the next download")
  weft_fetch(Eigen3 Eigen3::Eigen "${weft_problem}")
endif()
# The installed package looks for Eigen by itself.
target_link_libraries(weft INTERFACE $<BUILD_INTERFACE:Eigen3::Eigen>)
