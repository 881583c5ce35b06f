# Stands in for vcpkg's xsimd and eigen3, with the files under $STAND_IN_PREFIX.
set(prefix "$ENV{STAND_IN_PREFIX}")
file(GLOB files RELATIVE "${prefix}" "${prefix}/include/${PORT}" "${prefix}/share/${PORT}"
     "${prefix}/*/cmake/${PORT}" "${prefix}/*/pkgconfig/${PORT}.pc")
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  file(COPY "${prefix}/${file}" DESTINATION "${CURRENT_PACKAGES_DIR}/${folder}")
endforeach()
set(VCPKG_POLICY_EMPTY_PACKAGE enabled)  # which skips the checks of a real port's layout
