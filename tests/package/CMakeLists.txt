# Someone else's project, which builds the denoising example against Weft as a dependency.
cmake_minimum_required(VERSION 3.25)
project(weft_user LANGUAGES CXX)

if(FETCH_FROM)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY "${FETCH_FROM}" GIT_TAG "${FETCH_TAG}")
  FetchContent_MakeAvailable(weft)
elseif(SUBDIRECTORY)
  add_subdirectory("${SUBDIRECTORY}" weft)
else()
  find_package(weft ${WANTED_VERSION} CONFIG REQUIRED)
endif()

if(weft_SOURCE_DIR)
  get_directory_property(targets DIRECTORY "${weft_SOURCE_DIR}" BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY "${weft_SOURCE_DIR}" SUBDIRECTORIES)
  if(NOT targets STREQUAL "weft" OR folders)
    message(FATAL_ERROR "Weft added more than its library: ${targets} ${folders}")
  endif()
endif()

add_executable(denoise ../../examples/denoise.cpp)
target_link_libraries(denoise PRIVATE weft::weft)
