# The installed files refer to each other by relative paths, so the prefix may be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES cmake/weft_gdb.py DESTINATION "${CMAKE_INSTALL_DATADIR}/weft")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/licenses/weft")

set(config_dir "${CMAKE_INSTALL_DATADIR}/cmake/weft")
install(TARGETS weft EXPORT weft-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION "${config_dir}")
# A program that asks for an earlier version works with this one.
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/weft-config.cmake cmake/weft-dependencies.cmake cmake/weft-build-time.cmake cmake/weft-onnx.cmake
              cmake/weft-dispatch.cmake cmake/weft-seal.cmake
              "${PROJECT_BINARY_DIR}/weft-config-version.cmake" DESTINATION "${config_dir}")

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig"
           OUTPUT_VARIABLE pc_to_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}"
           OUTPUT_VARIABLE prefix_to_headers)
if(EMSCRIPTEN OR MSVC)
  set(thread_flag "")
else()
  set(thread_flag -pthread)
endif()
if(WEFT_USE_EIGEN)
  set(eigen_requirement ", eigen3 >= 3.4, eigen3 < 6")
else()
  set(eigen_requirement "")
endif()
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/weft.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")
