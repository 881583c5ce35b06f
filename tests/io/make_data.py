"""Writes the files in data/ with NumPy, as the reference for the .npy tests."""

from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"
CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def write(name: str, array: np.ndarray, version: int = 1) -> None:
    with open(DATA / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version=(version, 0), allow_pickle=True)


def write_spellings() -> None:
    """Lists what NumPy makes of each spelling, apart from those whose size varies."""
    varying = {"int", "uint", "int_", "long", "ulong", "intp", "uintp", *"lLnNpP"}
    coded = [*np.typecodes["All"], *CODES, "c8", "c16", "f04", "()f4"]
    spellings = [order + code for code in coded for order in ["", *"<>=|"]]
    lines = []
    for spelling in dict.fromkeys([*spellings, *np.sctypeDict]):
        dtype = np.lib.format.descr_to_dtype(spelling)
        is_ours = dtype.str[1:] in [*CODES, "c8", "c16"]
        if is_ours and spelling.lstrip("<>=|") not in varying:
            lines.append(f"{spelling} {dtype.str}\n")
    (DATA.parent / "npy_spellings.txt").write_text("".join(lines))


def main() -> None:
    DATA.mkdir(exist_ok=True)
    for code in CODES:
        values = np.array([[0, 1, 2], [3, 100, -2 if code[0] in "if" else 200]])
        write(code, values.astype("<" + code))
        if code[1] != "1":
            write(f"{code}_big", values.astype(">" + code))

    for code in ["c8", "c16"]:
        numbers = np.array([1 + 2j, -0.5 + 100j, 0 - 3j])
        write(code, numbers.astype("<" + code))
        write(f"{code}_big", numbers.astype(">" + code))

    cube = np.arange(24, dtype="<f4").reshape(2, 3, 4)
    write("fortran", np.asfortranarray(cube))
    write("version2", cube, version=2)
    write("version3", cube, version=3)
    write("scalar", np.array(2.5, dtype="<f8"))
    write("empty", np.zeros((0, 3), dtype="<f4"))
    write("halves", np.array([2**-24, 65504, -0.5, np.inf, np.nan], dtype="<f2"))

    write("object", np.array([None], dtype=object))
    write("text", np.array(["abc"]))
    write("structured", np.zeros(1, dtype=[("x", "<f4")]))
    write("wide", np.array([0, -1, 3_000_000_000], dtype="<i8"))
    write_spellings()


if __name__ == "__main__":
    main()
