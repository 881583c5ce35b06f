# What Weft's own programs need. Each dependency comes from find_package if it is there. Otherwise,
# and only when Weft is the top-level project, it comes from conda-forge, and failing that from its
# upstream release.

set(WEFT_DEPENDENCY_DIR "${PROJECT_BINARY_DIR}/dependencies"
    CACHE PATH "Where packages from conda-forge are installed")

# Tries each version in turn, because most packages accept only their own major version.
function(weft_find package versions)
  foreach(version IN LISTS versions)
    find_package(${package} ${version} CONFIG QUIET GLOBAL ${ARGN})
    if(${package}_FOUND)
      message(STATUS "Weft: ${package} ${${package}_VERSION} from ${${package}_DIR}")
      return()
    endif()
  endforeach()
endfunction()

# Installs one package without its dependencies, so that conda's C++ runtime stays out of the build.
function(weft_install_from_conda spec prefix)
  find_program(WEFT_CONDA NAMES micromamba mamba conda)
  if(NOT WEFT_CONDA OR EXISTS "${prefix}")
    return()
  endif()
  message(STATUS "Weft: installing ${spec} from conda-forge")
  execute_process(
    COMMAND "${WEFT_CONDA}" create --yes --quiet --prefix "${prefix}" --no-deps
            --override-channels --channel conda-forge "${spec}"
    RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(failed)
    file(REMOVE_RECURSE "${prefix}")
    message(STATUS "Weft: ${WEFT_CONDA} failed, so the upstream release is next:\n${log}")
  endif()
endfunction()

# Makes sure that TARGET exists. HEADERS names the include folder of a header-only release, whose
# own build is then skipped.
function(weft_require package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;CONDA;URL;HEADERS" "VERSIONS")
  if(NOT TARGET ${arg_TARGET})
    weft_find(${package} "${arg_VERSIONS}")
  endif()
  if(TARGET ${arg_TARGET})
    return()
  elseif(NOT PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR "Weft needs ${arg_CONDA}. Install it where find_package(${package}) looks, "
                        "or define the target ${arg_TARGET} before adding Weft.")
  endif()

  string(MAKE_C_IDENTIFIER "${arg_CONDA}" folder)
  set(prefix "${WEFT_DEPENDENCY_DIR}/${folder}")
  weft_install_from_conda("${arg_CONDA}" "${prefix}")
  weft_find(${package} "${arg_VERSIONS}" PATHS "${prefix}" "${prefix}/Library" NO_DEFAULT_PATH)
  if(TARGET ${arg_TARGET})
    return()
  endif()

  message(STATUS "Weft: ${package} from ${arg_URL}")
  include(FetchContent)
  if(arg_HEADERS)
    FetchContent_Declare(${package} URL "${arg_URL}" SOURCE_SUBDIR no-build)
    FetchContent_MakeAvailable(${package})
    FetchContent_GetProperties(${package} SOURCE_DIR source)
    add_library(${arg_TARGET} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${arg_TARGET} INTERFACE "${source}/${arg_HEADERS}")
  else()
    FetchContent_Declare(${package} URL "${arg_URL}" SYSTEM)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()

function(weft_require_xsimd)
  set(releases https://github.com/xtensor-stack/xsimd/archive/refs/tags)
  if(WEFT_BUILD_BENCHMARKS)  # xtensor 0.27 does not build with xsimd 14
    weft_require(xsimd TARGET xsimd VERSIONS 13.2 CONDA "xsimd>=13.2,<14"
                 URL ${releases}/13.2.0.tar.gz HEADERS include)
  else()
    weft_require(xsimd TARGET xsimd VERSIONS 14 13.2 CONDA "xsimd>=13.2,<15"
                 URL ${releases}/14.2.0.tar.gz HEADERS include)
  endif()
endfunction()

function(weft_require_eigen)
  weft_require(Eigen3 TARGET Eigen3::Eigen VERSIONS 5 3.4 CONDA "eigen>=3.4,<6"
               URL https://gitlab.com/libeigen/eigen/-/archive/5.0.1/eigen-5.0.1.tar.gz HEADERS .)
endfunction()

# Only weft/safetensors.hpp needs this, so weft::weft does not link it.
function(weft_require_json)
  weft_require(nlohmann_json TARGET nlohmann_json::nlohmann_json VERSIONS 3.11
               CONDA "nlohmann_json>=3.11,<4"
               URL https://github.com/nlohmann/json/releases/download/v3.12.0/json.tar.xz HEADERS include)
endfunction()

# The tests of weft/interop need the next two. The CMake package of DLPack 1.3 calls itself 0.6, and
# that of 0.6, which lacks the versioned struct, 0.1.

function(weft_require_dlpack)
  weft_require(dlpack TARGET dlpack::dlpack VERSIONS 1 0.6 CONDA "dlpack>=1,<2"
               URL https://github.com/dmlc/dlpack/archive/refs/tags/v1.1.tar.gz HEADERS include)
endfunction()

function(weft_require_mdspan)
  weft_require(mdspan TARGET std::mdspan VERSIONS 0.6 CONDA "mdspan>=0.6,<0.7"
               URL https://github.com/kokkos/mdspan/archive/refs/tags/mdspan-0.6.0.tar.gz HEADERS include)
endfunction()

# conda-forge's later builds of the next two need a newer C++ runtime than GCC 12's.

function(weft_require_catch2)
  weft_require(Catch2 TARGET Catch2::Catch2WithMain VERSIONS 3 CONDA "catch2>=3,<3.7"
               URL https://github.com/catchorg/Catch2/archive/refs/tags/v3.6.0.tar.gz)
endfunction()

function(weft_require_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  weft_require(benchmark TARGET benchmark::benchmark VERSIONS 1.7 CONDA "benchmark>=1.7,<1.9"
               URL https://github.com/google/benchmark/archive/refs/tags/v1.8.4.tar.gz)
endfunction()

function(weft_require_xtensor)
  set(releases https://github.com/xtensor-stack)
  weft_require(xtl TARGET xtl VERSIONS 0.8 CONDA "xtl=0.8"
               URL ${releases}/xtl/archive/refs/tags/0.8.0.tar.gz HEADERS include)
  weft_require(xtensor TARGET xtensor VERSIONS 0.27 CONDA "xtensor=0.27.1"
               URL ${releases}/xtensor/archive/refs/tags/0.27.1.tar.gz HEADERS include)
endfunction()
