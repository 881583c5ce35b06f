"""Checks that a build of the denoising example removes noise: `check.py PROGRAM`."""

import math
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS, COLUMNS, NOISE = 24, 32, 0.1


def main() -> None:
    random.seed(1)
    clean = [float(x > 12) for _ in range(ROWS) for x in range(COLUMNS)]
    noisy = [random.gauss(x, NOISE) for x in clean]
    pixels = struct.Struct(f"<{len(clean)}d")
    header = repr({"descr": "<f8", "fortran_order": False, "shape": (ROWS, COLUMNS)})
    prefix = b"\x93NUMPY\x01\x00\x76\x00" + header.ljust(0x75).encode() + b"\n"

    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.npy"), Path(folder, "after.npy")
        before.write_bytes(prefix + pixels.pack(*noisy))
        subprocess.run([sys.argv[1], before, after], check=True, stdout=subprocess.PIPE)
        result = pixels.unpack(after.read_bytes()[-pixels.size :])

    left = math.dist(result, clean) / math.sqrt(len(clean))
    print(f"noise of {NOISE} became {left:.3f}")
    sys.exit(0 if left < 0.4 * NOISE else "too much noise is left")


if __name__ == "__main__":
    main()
