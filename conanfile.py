"""The Conan 2 recipe: `conan create . -s compiler.cppstd=20`."""

import re
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy


class Weft(ConanFile):  # type: ignore[misc]
    name = "weft"
    description = "Fused SIMD tensors with compile-time derivatives"
    license = "MIT"
    topics = ("tensor", "simd", "automatic-differentiation", "header-only")
    package_type = "header-library"
    settings: Any = ("os", "arch", "compiler", "build_type")
    requires = ("xsimd/[>=13.2 <15]", "eigen/[>=3.4 <6]")
    exports_sources = (
        "include/*",
        "cmake/weft_gdb.py",
        "cmake/weft-*.cmake",
        "LICENSE",
    )
    no_copy_source = True
    test_package_folder = "tests/package"

    def set_version(self) -> None:
        project = Path(self.recipe_folder, "CMakeLists.txt").read_text()
        (self.version,) = re.findall(r"project\(weft VERSION (\S+)", project)

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def package_id(self) -> None:
        self.info.clear()

    def package(self) -> None:
        source, package = Path(self.source_folder), Path(self.package_folder)
        copy(self, "include/*", source, package)
        for name in (
            "weft_gdb.py",
            "weft-build-time.cmake",
            "weft-dispatch.cmake",
            "weft-seal.cmake",
            "weft-onnx.cmake",
            "weft-conan.cmake",
        ):
            copy(self, name, source / "cmake", package / "share" / "weft")
        copy(self, "LICENSE", source, package / "licenses")

    def package_info(self) -> None:
        self.cpp_info.set_property("cmake_target_name", "weft::weft")
        self.cpp_info.set_property(
            "cmake_build_modules", ["share/weft/weft-conan.cmake"]
        )
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        if self.settings.os in ("Linux", "FreeBSD"):
            self.cpp_info.system_libs = ["pthread"]
        if self.settings.compiler == "msvc":
            self.cpp_info.cxxflags = ["/bigobj"]
        if self.settings.os == "Windows" and self.settings.compiler == "gcc":
            self.cpp_info.cxxflags = [
                "-Wa,-mbig-obj,-muse-unaligned-vector-move",
                "-ffat-lto-objects",
            ]
