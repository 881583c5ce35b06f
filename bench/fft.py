"""PyTorch's times for the rows of fft.cpp."""

import time

import torch

SHAPES = [(1, 64), (1, 1024), (1, 65536), (1, 2**20), (1, 10007), (1, 1000003)]
BATCHES = [(1024, 64), (256, 1000), (256, 1024), (64, 4096)]


def report(shape: tuple[int, int], dtype: torch.dtype) -> None:
    x = torch.randn(shape, dtype=dtype)
    transform = torch.fft.fft if x.is_complex() else torch.fft.rfft
    times: list[float] = []
    end = time.perf_counter() + 0.5
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        transform(x)
        times.append(time.perf_counter() - start)
    print(dtype, shape, f"{min(times) * 1e6:.1f} us")


def main() -> None:
    torch.set_num_threads(1)
    for shape in SHAPES + BATCHES:
        report(shape, torch.complex64)
    report((1, 2**20), torch.complex128)
    report((1, 1000003), torch.complex128)
    report((256, 1024), torch.float32)


if __name__ == "__main__":
    main()
