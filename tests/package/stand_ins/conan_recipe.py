"""Stands in for ConanCenter's xsimd, eigen and miniz, from $STAND_IN_PREFIX."""

import os
from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy

# The folder of headers, and the CMake package and target as ConanCenter names them.
PACKAGES = {
    "xsimd": ("xsimd", "xsimd", "xsimd"),
    "eigen": ("eigen3", "Eigen3", "Eigen3::Eigen"),
    "miniz": ("miniz", "miniz", "miniz::miniz"),
}


class StandIn(ConanFile):  # type: ignore[misc]
    def config_options(self) -> None:
        is_compiled = self.name == "miniz"
        self.package_type = "shared-library" if is_compiled else "header-library"

    def package(self) -> None:
        folder, _, _ = PACKAGES[self.name]
        prefix = Path(os.environ["STAND_IN_PREFIX"])
        copy(self, f"include/{folder}/*", prefix, self.package_folder)
        copy(self, f"lib/lib{folder}.*", prefix, self.package_folder)

    def package_info(self) -> None:
        _, package, target = PACKAGES[self.name]
        self.cpp_info.set_property("cmake_file_name", package)
        self.cpp_info.set_property("cmake_target_name", target)
        if self.name == "eigen":
            self.cpp_info.includedirs = ["include/eigen3"]
        if self.name == "miniz":
            self.cpp_info.includedirs = ["include/miniz"]
            self.cpp_info.libs = ["miniz"]
