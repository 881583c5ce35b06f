"""What `conan create` runs to test the package."""

import sys
from pathlib import Path

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, cmake_layout


class WeftUser(ConanFile):  # type: ignore[misc]
    settings = ("os", "arch", "compiler", "build_type")
    generators = ("CMakeDeps", "CMakeToolchain")

    def requirements(self) -> None:
        self.requires(self.tested_reference_str)
        self.requires("miniz/[>=3 <4]")  # with which the example writes PNG

    def layout(self) -> None:
        cmake_layout(self)

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure(variables={"WEFT_ONNX_LEVELS": "baseline"})
        cmake.build()
        cmake.build(target="game")

    def test(self) -> None:
        if can_run(self):
            check = Path(self.source_folder, "check.py")
            program = Path(self.build_folder, self.cpp.build.bindir, "denoise")
            self.run(f'"{sys.executable}" "{check}" "{program}"', env="conanrun")
