# The upstream releases that Weft may download. Each address and its hash are those of conda-forge's
# recipe for that version. The last word names the include folder of a header-only release, whose own
# build is then skipped.

set(weft_release_xsimd https://github.com/xtensor-stack/xsimd/archive/14.2.0.tar.gz
    21e841ab684b05331e81e7f782431753a029ef7b7d9d6d3ddab837e7782a40ee include)
set(weft_release_Eigen3 https://gitlab.com/libeigen/eigen/-/archive/5.0.1/eigen-5.0.1.tar.gz
    e9c326dc8c05cd1e044c71f30f1b2e34a6161a3b6ecf445d56b53ff1669e3dec .)

# The rest are for Weft's own programs.
if(WEFT_BUILD_BENCHMARKS)  # xtensor 0.27 does not build with xsimd 14
  set(weft_release_xsimd https://github.com/xtensor-stack/xsimd/archive/13.2.0.tar.gz
      edd8cd3d548c185adc70321c53c36df41abe64c1fe2c67bc6d93c3ecda82447a include)
endif()
set(weft_release_nlohmann_json https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
    4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187 include)
set(weft_release_miniz https://github.com/richgel999/miniz/archive/refs/tags/3.1.1.tar.gz
    8bb29c7bd6f22356e5583e794bed4a0b3e6dfcbcadb49974fc9270ccca1e5557)
set(weft_release_dlpack https://github.com/dmlc/dlpack/archive/v1.3.tar.gz
    f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f include)
set(weft_release_mdspan https://github.com/kokkos/mdspan/archive/refs/tags/mdspan-0.6.0.tar.gz
    79f94d7f692cbabfbaff6cd0d3434704435c853ee5087b182965fa929a48a592 include)
set(weft_release_Catch2 https://github.com/catchorg/Catch2/archive/v3.6.0.tar.gz
    485932259a75c7c6b72d4b874242c489ea5155d17efa345eb8cc72159f49f356)
set(weft_release_benchmark https://github.com/google/benchmark/archive/v1.8.4.tar.gz
    3e7059b6b11fb1bbe28e33e02519398ca94c1818874ebed18e504dc6f709be45)
set(weft_release_xtl https://github.com/xtensor-stack/xtl/archive/0.8.2.tar.gz
    8fb38d6a5856aab5740d2ccb3d791d289f648d4cc506b94a1338fe5fce100c11 include)
set(weft_release_xtensor https://github.com/xtensor-stack/xtensor/archive/0.27.1.tar.gz
    117c192ae3b7c37c0156dedaa88038e0599a6b264666c3c6c2553154b500fe23 include)

# Defines `target` from the release of `package`. If fetching is off, it stops and says `problem`.
function(weft_fetch package target problem)
  if(NOT WEFT_FETCH_DEPENDENCIES)
    message(FATAL_ERROR "${problem}Or turn WEFT_FETCH_DEPENDENCIES on.")
  endif()
  list(POP_FRONT weft_release_${package} url hash headers)
  message(STATUS "Weft: ${package} from ${url} (-DWEFT_FETCH_DEPENDENCIES=OFF forbids this)")

  include(FetchContent)
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
  if(headers)
    set(no_build SOURCE_SUBDIR no-build)
  else()
    set(no_build "")
  endif()
  FetchContent_Declare(${package} URL "${url}" URL_HASH SHA256=${hash} ${no_build} SYSTEM)
  FetchContent_MakeAvailable(${package})

  if(NOT TARGET ${target} AND headers)
    add_library(${target} INTERFACE IMPORTED GLOBAL)
  elseif(NOT TARGET ${target})  # a build that gives only its installed target a namespace
    add_library(${target} ALIAS ${package})
  endif()
  # The target may also be left over from finding an unsuitable version, and then only Weft sees it.
  get_target_property(imported ${target} IMPORTED)
  FetchContent_GetProperties(${package} SOURCE_DIR source)
  if(imported AND headers AND source)
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${source}/${headers}")
  endif()
endfunction()
