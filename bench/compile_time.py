"""Times the compiler. Writes a line for each entry to the file named: row, contestant, microseconds.

The other arguments are the compiler and its flags.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

WEFT = "using namespace weft; using A = Tensor<float>;"
EIGEN = "#include <Eigen/Core>\nusing A = Eigen::ArrayXf;"
FIRST = "y = exp(a * b + 1);"
FURTHER = [
    "a * b + a",
    "a - b * 2",
    "a / b + 1",
    "sqrt(a) + b",
    "a * a * b",
    "(a + b) * (a - b)",
    "abs(a) - b",
    "2 * a + 3 * b",
    "relu(a - b)",
    "square(a) / b",
]


def source(head: str, body: str) -> str:
    return f"{head}\nvoid f(A& y, const A& a, const A& b) {{ {body} }}"


def microseconds(command: list[str], code: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, input=code, text=True, check=True, stdout=subprocess.PIPE)
    return 1e6 * (time.perf_counter() - start)


def precompiled(command: list[str], folder: str) -> list[str]:
    """The flags of a file that uses weft::compiled and a precompiled weft.hpp."""
    header = Path(folder, "all.hpp")
    header.write_text("#include <weft/weft.hpp>\n")
    flags = ["-DWEFT_COMPILED=1"]
    subprocess.run(
        [*command, *flags, "-xc++-header", header, "-o", f"{header}.gch"], check=True
    )
    return [*flags, "-include", str(header)]


if __name__ == "__main__":
    compiler = [*sys.argv[2:], "-std=c++20", "-O2"]
    tensor = f"#include <weft/tensor.hpp>\n{WEFT}"
    everything = source(f"#include <weft/weft.hpp>\n{WEFT}", FIRST)
    with tempfile.TemporaryDirectory() as scratch:
        jobs: list[tuple[list[str], str]] = [
            ([], source(EIGEN, FIRST)),
            ([], source(tensor, FIRST)),
            ([], everything),
            (precompiled(compiler, scratch), everything),
            ([], source(tensor, FIRST + "".join(f"y = {each};" for each in FURTHER))),
        ]
        to_assembly = ["-xc++", "-S", "-o", "-", "-"]
        rounds = [
            [
                microseconds([*compiler, *flags, *to_assembly], code)
                for flags, code in jobs
            ]
            for _ in range(3)
        ]
    eigen, one, whole, quick, more = map(min, zip(*rounds, strict=True))
    hessians = microseconds(
        [*compiler, "-O3", *to_assembly],
        f'#include "{Path(__file__).resolve().with_name("weft_hessians.cpp")}"',
    )
    Path(sys.argv[1]).write_text(
        f"compile_tensor Weft {one}\ncompile_tensor Eigen {eigen}\n"
        f"compile_all Weft {whole}\ncompile_all Eigen {eigen}\n"
        f"compile_quick Weft {quick}\ncompile_quick Eigen {eigen}\n"
        f"compile_further Weft {(more - one) / len(FURTHER)}\n"
        f"compile_hessians Weft {hessians}\n"
    )
