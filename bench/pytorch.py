"""PyTorch's entries. Writes a line for each to the file named: row, PyTorch, microseconds, answer."""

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
SQUARE = (1000, 1000)


def chain(stiffness: Tensor) -> Tensor:
    x = torch.linspace(0, 1, 250).square()
    v = torch.zeros(250)
    for _ in range(1000):
        tension = stiffness * (x[1:] - x[:-1] - 1 / 249)
        v[1:-1] += 0.05 * (tension[1:] - tension[:-1])
        x = x + 0.05 * v
    return x.square().sum()


def wave(speed: Tensor) -> Tensor:
    i, low, high = slice(1, -1), slice(None, -2), slice(2, None)
    before, now = torch.zeros(60, 60, 60), torch.zeros(60, 60, 60)
    for step in range(100):
        here = now[i, i, i]
        around = now[low, i, i] + now[high, i, i] + now[i, low, i]
        around = around + now[i, high, i] + now[i, i, low] + now[i, i, high]
        after = torch.zeros(60, 60, 60)
        after[i, i, i] = 2 * here - before[i, i, i] + speed * (around - 6 * here)
        after[30, 30, 30] += math.sin(0.3 * step)
        after[0] = after[1]
        before, now = now, after
    return now.square().sum()


def gradient(loss: Callable[[Tensor], Tensor], x: Tensor) -> Job:
    x.requires_grad_()
    return lambda: torch.autograd.grad(loss(x), x)[0]


def ripple(shape: tuple[int, ...], seed: int, scale: float = 1) -> Tensor:
    """`draw` of contest.hpp."""
    i = torch.arange(math.prod(shape))
    steps = (i * i + 7919 * i * seed) % 10007
    return (scale * (steps.double() / 5003 - 1)).float().view(shape)


def indices(count: int, limit: int) -> Tensor:
    return torch.arange(count) * 7919 % limit


def on(f: Callable[..., Tensor], *shapes: tuple[int, ...]) -> Job:
    """`f` on an input of each shape."""
    inputs = [ripple(shape, seed, 2) for seed, shape in enumerate(shapes, 1)]
    return lambda: f(*inputs)


def statements() -> dict[str, Job]:
    def arithmetic(n: int) -> Job:
        return on(lambda a, b, c, d: a * b + c * d - 0.5, *[(n,)] * 4)

    def stencil(u: Tensor) -> Tensor:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return around - 4 * u[1:-1, 1:-1]

    vector, twice, points, batch = (70000,), (140000,), (50000, 3), (250, 500)
    return {
        "arithmetic_16": arithmetic(16),
        "arithmetic_1000": arithmetic(1000),
        "arithmetic_8M": arithmetic(8_000_000),
        "transcendental": on(
            lambda a, b, c: a.tanh() * (-b * b).exp() + c.sigmoid(), *[vector] * 3
        ),
        "masked": on(lambda a, b: torch.where(a > 0, a * b, b * 0.1), vector, vector),
        "row_broadcast": on(lambda x, m, g, b: (x - m) * g + b, batch, *[(500,)] * 3),
        "column_broadcast": on(lambda x, s, t: (x - s) * t, batch, *[(250, 1)] * 2),
        "short_rows": on(lambda p, v, g: p + v * 0.01 + g, points, points, (3,)),
        "short_columns": on(lambda p, v, m: p + v * m, points, points, (50000, 1)),
        "transposed": on(lambda a, b: a + b.t(), SQUARE, SQUARE),
        "stencil": on(stencil, SQUARE),
        "stepped": on(lambda a, b: a[::2] * b[1::2], twice, twice),
        "distance": on(lambda a, b: (a - b).square().sum(), SQUARE, SQUARE),
        "sum_0": on(lambda a: a.sum(0), SQUARE),
        "sum_1": on(lambda a: a.sum(1), SQUARE),
        "softmax": on(lambda a: a.softmax(1), SQUARE),
    }


def layers() -> dict[str, Job]:
    labels, rows = indices(250, 1000), indices(4000, 10000)
    return {
        "layer_norm": on(
            lambda x, w, b: F.layer_norm(x, (768,), w, b), (500, 768), (768,), (768,)
        ),
        "gelu": on(F.gelu, (500, 768)),
        "cross_entropy": on(lambda x: F.cross_entropy(x, labels), (250, 1000)),
        "max_pool": on(lambda x: F.max_pool2d(x, 3, 2, 1), (1, 64, 112, 112)),
        "interpolate": on(
            lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"),
            (1, 15, 120, 120),
        ),
        "cumsum": on(lambda a: a.cumsum(1), SQUARE),
        "argmax": on(lambda a: a.argmax(1), SQUARE),
        "sort": on(lambda a: a.sort().values, (250, 1000)),
        "index_select": on(lambda x: x.index_select(0, rows), (10000, 250)),
        "cat": on(lambda a, b: torch.cat([a, b], 1), (1000, 500), (1000, 500)),
    }


def product(n: int) -> Job:
    a, b = ripple((n, n), 1), ripple((n, n), 2)
    return lambda: a @ b


def convolution(channels: int, groups: int) -> Job:
    x, w = (
        ripple((1, channels, 56, 56), 1),
        ripple((channels, channels // groups, 3, 3), 2, 0.1),
    )
    return lambda: F.conv2d(x, w, padding=1, groups=groups)


def network() -> Callable[[Tensor], Tensor]:
    """With each normalization folded into its convolution, as Weft's has."""
    weights = {
        "fc.weight": ripple((1000, 512), 2) / 512**0.5,
        "fc.bias": torch.zeros(1000),
    }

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

    return lambda image: resnet18.forward(layer, weights, image)


def classify() -> Job:
    forward, image = network(), ripple((1, 3, 224, 224), 1)
    return lambda: forward(image)


def perceptron() -> Job:
    x, labels = ripple((64, 784), 1), indices(64, 10)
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


def decompositions() -> dict[str, Job]:
    """The matrices are those of `draw_regular` in contest.hpp."""
    i = torch.arange(700 * 700)
    a = ((i * i + 7919 * i) % 10007).double().view(700, 700) / 5003 - 1
    a = a + 30 * torch.eye(700)
    symmetric = a + a.T + 30 * torch.eye(700)
    return {
        "large_solve": lambda: torch.linalg.solve(a, symmetric),
        "large_cholesky": lambda: torch.linalg.cholesky(symmetric),
        "large_qr": lambda: torch.linalg.qr(a).R,
        "large_eigh": lambda: torch.linalg.eigh(symmetric).eigenvalues,
        "large_svd": lambda: torch.linalg.svd(a).S,
        "large_svdvals": lambda: torch.linalg.svdvals(a),
    }


def entry(row: str, job: Job, contestant: str = "PyTorch") -> str:
    """The best of rounds of at least 20 ms, as the other contestants have."""
    whole = job().flatten()
    answer = (whole[::97] if len(whole) > 1000 else whole).tolist()
    once = min(timeit.repeat(job, number=1, repeat=3))
    number = math.ceil(0.02 / once)
    best = (
        min(timeit.repeat(job, number=number, repeat=15 if once < 0.1 else 4)) / number
    )
    return " ".join(map(str, [row, contestant, 1e6 * best, *answer]))


if __name__ == "__main__":
    torch.set_num_threads(1)
    jobs = (
        statements()
        | layers()
        | decompositions()
        | {
            "chain": gradient(chain, torch.linspace(1, 2, 249)),
            "wave": gradient(wave, torch.full((58, 58, 58), 0.2)),
            "matmul_60": product(60),
            "matmul_500": product(500),
            "conv_3x3": convolution(64, 1),
            "conv_depthwise": convolution(128, 128),
            "resnet18": classify(),
            "perceptron": perceptron(),
            "mixture": mixture(),
            "mixture_blocks": mixture(),
        }
    )
    entries = [entry(row, job) for row, job in jobs.items()]
    Path(sys.argv[1]).write_text("\n".join(entries) + "\n")
