# What Weft's own programs need. Each dependency comes from find_package if it is there. Otherwise it
# comes from conda-forge, when Weft is the top-level project, and failing that from its upstream
# release, which fetch.cmake names.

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
  if(NOT WEFT_FETCH_DEPENDENCIES OR NOT WEFT_CONDA OR EXISTS "${prefix}")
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

# Makes sure that TARGET exists.
function(weft_require package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;CONDA" "VERSIONS")
  if(NOT TARGET ${arg_TARGET})
    weft_find(${package} "${arg_VERSIONS}")
  endif()
  if(NOT TARGET ${arg_TARGET} AND PROJECT_IS_TOP_LEVEL)
    string(MAKE_C_IDENTIFIER "${arg_CONDA}" folder)
    set(prefix "${WEFT_DEPENDENCY_DIR}/${folder}")
    weft_install_from_conda("${arg_CONDA}" "${prefix}")
    weft_find(${package} "${arg_VERSIONS}" PATHS "${prefix}" "${prefix}/Library" NO_DEFAULT_PATH)
  endif()
  if(NOT TARGET ${arg_TARGET})
    string(CONCAT problem "Weft needs ${arg_CONDA}. Install it where find_package(${package}) looks, "
                          "or define the target ${arg_TARGET} before adding Weft.\n")
    weft_fetch(${package} ${arg_TARGET} "${problem}")
  endif()
endfunction()

function(weft_require_xsimd)
  if(WEFT_BUILD_BENCHMARKS)  # xtensor 0.27 does not build with xsimd 14
    weft_require(xsimd TARGET xsimd VERSIONS 13.2 CONDA "xsimd>=13.2,<14")
  else()
    weft_require(xsimd TARGET xsimd VERSIONS 14 13.2 CONDA "xsimd>=13.2,<15")
  endif()
endfunction()

function(weft_require_eigen)
  weft_require(Eigen3 TARGET Eigen3::Eigen VERSIONS 5 3.4 CONDA "eigen>=3.4,<6")
endfunction()

# Only weft/safetensors.hpp needs this, so weft::weft does not link it.
function(weft_require_json)
  weft_require(nlohmann_json TARGET nlohmann_json::nlohmann_json VERSIONS 3.11
               CONDA "nlohmann_json>=3.11,<4")
endfunction()

# Nor does it link this, which weft/npz.hpp and the example denoise need.
function(weft_require_miniz)
  weft_require(miniz TARGET miniz::miniz VERSIONS 3 CONDA "miniz>=3,<4")
endfunction()

# The tests of weft/interop need the next two. The CMake package of DLPack 1.3 calls itself 0.6, and
# that of 0.6, which lacks the versioned struct, 0.1.

function(weft_require_dlpack)
  weft_require(dlpack TARGET dlpack::dlpack VERSIONS 1 0.6 CONDA "dlpack>=1,<2")
endfunction()

function(weft_require_mdspan)
  weft_require(mdspan TARGET std::mdspan VERSIONS 0.6 CONDA "mdspan>=0.6,<0.7")
endfunction()

# conda-forge's later builds of the next two need a newer C++ runtime than GCC 12's.

function(weft_require_catch2)
  set(CMAKE_CXX_STANDARD 20)  # or a Catch2 that is built here could not print a string_view
  weft_require(Catch2 TARGET Catch2::Catch2WithMain VERSIONS 3 CONDA "catch2>=3,<3.7")
endfunction()

function(weft_require_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  weft_require(benchmark TARGET benchmark::benchmark VERSIONS 1.7 CONDA "benchmark>=1.7,<1.9")
endfunction()

function(weft_require_xtensor)
  weft_require(xtl TARGET xtl VERSIONS 0.8 CONDA "xtl=0.8")
  weft_require(xtensor TARGET xtensor VERSIONS 0.27 CONDA "xtensor=0.27.1")
endfunction()
