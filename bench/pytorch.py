"""PyTorch's entries. Writes a line for each to the file named: row, microseconds, answer."""

import math
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import resnet18

Job = Callable[[], Tensor]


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


def gradient(loss: Callable[[Tensor], Tensor], x: Tensor) -> Job:
    x.requires_grad_()
    return lambda: torch.autograd.grad(loss(x), x)[0]


def ripple(shape: tuple[int, ...], seed: int, scale: float = 1) -> Tensor:
    """As in contest.hpp."""
    i = torch.arange(math.prod(shape))
    return (
        (scale * (((i * i + 7919 * i * seed) % 10007).double() / 5003 - 1))
        .float()
        .view(shape)
    )


def product(n: int) -> Job:
    a, b = ripple((n, n), 1), ripple((n, n), 2)
    return lambda: a @ b


def convolution(channels: int, groups: int) -> Job:
    x, w = (
        ripple((1, channels, 56, 56), 1),
        ripple((channels, channels // groups, 3, 3), 2, 0.1),
    )
    return lambda: F.conv2d(x, w, padding=1, groups=groups)


def network() -> Job:
    """With each normalization folded into its convolution, as Weft's has."""
    weights = {
        "fc.weight": ripple((1000, 512), 2) / 512**0.5,
        "fc.bias": torch.zeros(1000),
    }
    image = ripple((1, 3, 224, 224), 1)

    def layer(x: Tensor, conv: str, norm: str, stride: int) -> Tensor:
        if conv not in weights:
            out = 64 if conv == "conv1" else x.size(1) * stride
            k = 7 if conv == "conv1" else 1 if "downsample" in conv else 3
            filters = ripple((out, x.size(1), k, k), 2)
            weights[conv] = filters / (filters[0].numel() * (1 + 1e-5)) ** 0.5
            weights[norm] = torch.zeros(out)
        return F.conv2d(
            x, weights[conv], weights[norm], stride, weights[conv].size(2) // 2
        )

    return lambda: resnet18.forward(layer, weights, image)


def perceptron() -> Job:
    x, labels = ripple((64, 784), 1), torch.arange(64) % 10
    w = [
        ripple((128, 784), 2, 0.05),
        torch.zeros(128),
        ripple((10, 128), 3, 0.1),
        torch.zeros(10),
    ]
    for each in w:
        each.requires_grad_()

    def step() -> Tensor:
        loss = F.cross_entropy(
            F.linear(F.linear(x, w[0], w[1]).relu(), w[2], w[3]), labels
        )
        slopes = torch.autograd.grad(loss, w)
        with torch.no_grad():
            for each, slope in zip(w, slopes, strict=True):
                each.sub_(slope, alpha=0.01)
        return slopes[0]

    return step


def mixture() -> Job:
    points = ripple((10, 10000), 1)
    unknowns = [ripple((25,), 2), ripple((25, 10, 1), 3), ripple((25, 10, 10), 4, 0.2)]
    share, centre, root = (x.requires_grad_() for x in unknowns)

    def slopes() -> Tensor:
        logs = root.diagonal(0, 1, 2)
        z = (root.tril(-1) + logs.exp().diag_embed()) @ (points - centre)
        each = (share.log_softmax(0) + logs.sum(1))[:, None] - 0.5 * z.square().sum(1)
        return torch.autograd.grad(each.logsumexp(0).mean(), unknowns)[2]

    return slopes


def entry(row: str, job: Job, every: int = 97) -> str:
    """The best of rounds of at least 20 ms, as the other contestants have."""
    answer = job().flatten()[::every].tolist()
    once = min(timeit.repeat(job, number=1, repeat=3))
    number = math.ceil(0.02 / once)
    best = (
        min(timeit.repeat(job, number=number, repeat=15 if once < 0.1 else 4)) / number
    )
    return " ".join(map(str, [row, 1e6 * best, *answer]))


if __name__ == "__main__":
    torch.set_num_threads(1)
    entries = [
        entry("chain", gradient(chain, torch.linspace(1, 2, 255)), every=1),
        entry("wave", gradient(wave, torch.full((62, 62, 62), 0.2)), every=1),
        entry("matmul_64", product(64)),
        entry("matmul_512", product(512)),
        entry("conv_3x3", convolution(64, 1)),
        entry("conv_depthwise", convolution(128, 128)),
        entry("resnet18", network()),
        entry("perceptron", perceptron()),
        entry("mixture", mixture()),
    ]
    Path(sys.argv[1]).write_text("\n".join(entries) + "\n")
