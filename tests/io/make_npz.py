"""Writes the archives in npz/ with NumPy and zipfile, for npz.cpp."""

import io
import struct
import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

DATA = Path(__file__).parent / "npz"
ARRAYS: dict[str, Any] = {
    "weight": np.arange(6, dtype="<f4").reshape(2, 3),
    "fortran": np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
    "mask": np.array([True, False]),
    "wide": np.array(3_000_000_000),
    "empty": np.zeros((0, 3)),
    "layer/\u00e9": np.array([1 + 2j]),
    "object": np.array([None], dtype=object),
}


def npy(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def write(name: str, members: list[tuple[str, bytes]], method: int = 8) -> None:
    with zipfile.ZipFile(DATA / f"{name}.npz", "w") as archive:
        for member, data in members:
            archive.writestr(zipfile.ZipInfo(member), data, method)


def write_misstated(name: str, data: bytes, size: int) -> None:
    """One member, whose size is stated wrongly in both places that state it."""
    write(name, [("x.npy", data)])
    path = DATA / f"{name}.npz"
    archive = bytearray(path.read_bytes())
    struct.pack_into("<I", archive, 22, size)
    struct.pack_into("<I", archive, archive.rindex(b"PK\1\2") + 24, size)
    path.write_bytes(archive)


def main() -> None:
    DATA.mkdir(exist_ok=True)
    np.savez(DATA / "stored.npz", **ARRAYS)
    np.savez_compressed(DATA / "compressed.npz", **ARRAYS)
    # With this limit, a small archive gets all the records of one beyond 4 GiB.
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 1):
        np.savez_compressed(DATA / "zip64.npz", **ARRAYS)
    np.savez(DATA / "nothing.npz")

    one, two = npy(np.array([1.0])), npy(np.array([2.0]))
    folder = [
        ("run/", b""),
        ("run/.DS_Store", b"?"),
        ("run/notes.txt", b"?"),
        ("run/data/a.npy", one),
        ("run/data/._a.npy", b"?"),
        ("run/data/B.NPY", two),
        ("__MACOSX/run/data/._a.npy", b"?"),
    ]
    write("folder", folder)
    write("backslashes", [("run\\a.npy", one), ("run\\B.npy", two)])
    write("twice", [("a.npy", one), ("a.NPY", two)])
    write("other", [("archive/data.pkl", b"?")])
    write("bzip2", [("x.npy", one)], zipfile.ZIP_BZIP2)

    zeros = npy(np.zeros(2_000_000, dtype="u1"))
    write("surplus", [("x.npy", one + zeros)])
    write_misstated("overlong", one + zeros, len(one))
    write_misstated("overlong_large", zeros + b"?", len(zeros))
    write_misstated("short", zeros[:-1], len(zeros))
    write_misstated("absurd", zeros, 4_000_000_000)


if __name__ == "__main__":
    main()
