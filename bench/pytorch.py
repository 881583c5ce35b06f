"""PyTorch's entries. Writes a line for each to the file named: row, microseconds, answer."""

import math
import sys
import timeit
from collections.abc import Callable

import torch
from torch import Tensor


def chain(stiffness: Tensor) -> Tensor:
    x = torch.linspace(0, 1, 256).square()
    v = torch.zeros(256)
    for _ in range(1000):
        tension = stiffness * (x[1:] - x[:-1] - 1 / 255)
        v[1:-1] += 0.05 * (tension[1:] - tension[:-1])
        x = x + 0.05 * v
    return x.square().sum()


def wave(speed: Tensor) -> Tensor:
    i, low, high = slice(1, -1), slice(None, -2), slice(2, None)
    before, now = torch.zeros(64, 64, 64), torch.zeros(64, 64, 64)
    for step in range(100):
        here = now[i, i, i]
        around = now[low, i, i] + now[high, i, i] + now[i, low, i]
        around = around + now[i, high, i] + now[i, i, low] + now[i, i, high]
        after = torch.zeros(64, 64, 64)
        after[i, i, i] = 2 * here - before[i, i, i] + speed * (around - 6 * here)
        after[32, 32, 32] += math.sin(0.3 * step)
        after[0] = after[1]
        before, now = now, after
    return now.square().sum()


def entry(row: str, loss: Callable[[Tensor], Tensor], x: Tensor) -> str:
    x.requires_grad_()

    def gradient() -> Tensor:
        return torch.autograd.grad(loss(x), x)[0]

    answer = gradient().flatten().tolist()
    best = min(timeit.repeat(gradient, number=1, repeat=7))
    return " ".join(map(str, [row, 1e6 * best, *answer]))


if __name__ == "__main__":
    torch.set_num_threads(1)
    with open(sys.argv[1], "w") as file:
        print(entry("chain", chain, torch.linspace(1, 2, 255)), file=file)
        print(entry("wave", wave, torch.full((62, 62, 62), 0.2)), file=file)
