"""Writes the pictures in pictures/ with Pillow, for the tests of the example denoise."""

from pathlib import Path

import numpy as np
from PIL import Image

DATA = Path(__file__).parent / "pictures"


def main() -> None:
    """The left half has one colour and the right half another, with noise of sigma 15."""
    DATA.mkdir(exist_ok=True)
    clean = np.empty((24, 32, 3))
    clean[:, :16], clean[:, 16:] = (200, 60, 100), (70, 120, 180)
    noisy = np.random.default_rng(1).normal(clean, 15).clip(0, 255).round()
    alpha = np.arange(24 * 32).reshape(24, 32) % 251

    colour = Image.fromarray(noisy.astype("u1"))
    colour.save(DATA / "colour.jpg", quality=100, subsampling=0)
    Image.fromarray(np.dstack([noisy, alpha]).astype("u1")).save(DATA / "alpha.png")
    Image.fromarray((noisy[..., 0] * 257).astype("u2")).save(DATA / "grey16.png")


if __name__ == "__main__":
    main()
