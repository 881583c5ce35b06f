"""JAX's entries, on the inputs of scenes.hpp. Writes lines as pytorch.py does."""

import itertools
import math
import os
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

# XLA starts a thread for each core that it may run on.
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

jax.config.update("jax_enable_x64", True)

Job = tuple[Callable[..., Any], list[Any]]


def numbers(
    shape: tuple[int, ...], seed: int, scale: float = 1, dtype: Any = np.float32
) -> Any:
    i = np.arange(math.prod(shape))
    steps = (i * i + 7919 * i * seed) % 10007
    return (scale * (steps / 5003 - 1)).astype(dtype).reshape(shape)


def black_scholes(s: Array, k: Array, t: Array) -> tuple[Array, ...]:
    def cdf(d: Array) -> Array:
        return 0.5 + 0.5 * jax.lax.erf(d * 0.70710678)

    spread = 0.3 * jnp.sqrt(t)
    d = (jnp.log(s / k) + 0.065 * t) / spread
    discounted = k * jnp.exp(-0.02 * t)
    call = s * cdf(d) - discounted * cdf(d - spread)
    return call, call - s + discounted, cdf(d)


def updates(x: Array, speed: Array, mean: Array) -> tuple[Array, ...]:
    force = -x * (1 + x * x)
    speed = speed + 0.01 * force
    return x + 0.01 * speed, speed, 0.9 * mean + force * speed


def gravity(x: Array, mass: Array) -> Array:
    d = x - x[:, None]
    return (d * (mass * jax.lax.rsqrt((d * d).sum(-1) + 0.1) ** 3)[..., None]).sum(1)


def nearest(x: Array, centres: Array) -> tuple[Array, Array]:
    distances = jnp.square(x[:, None] - centres).sum(-1)
    return distances.min(1), distances.argmin(1)


def rotate(q: Array, v: Array) -> Array:
    twice = 2 * jnp.cross(q[:, :3], v)
    return v + q[:, 3:] * twice + jnp.cross(q[:, :3], twice)


def skin(poses: Array, ids: Array, weights: Array, v: Array) -> Array:
    blend = (poses[ids] * weights[..., None, None]).sum(1)
    return (blend[..., :3] * v[:, None]).sum(-1) + blend[..., 3]


def neo_hookean(x: Array, rest: Array) -> Array:
    f = (rest[..., None] * (x[1:] - x[0])).sum(1)
    swelling = jnp.log(jnp.linalg.det(f))
    return 0.5 * (jnp.square(f).sum() - 3) - swelling + 2 * swelling**2


def elastic(x: Array, tetrahedra: Array, rest: Array) -> Array:
    return jax.vmap(neo_hookean)(x[tetrahedra], rest).sum()


def hessians(x: Array, tetrahedra: Array, rest: Array) -> Array:
    return jax.vmap(jax.hessian(neo_hookean))(x[tetrahedra], rest)


def springs(x: Array, ends: Array) -> Array:
    lengths = jnp.linalg.norm(x[ends[:, 1]] - x[ends[:, 0]], axis=1)
    return 0.5 * jnp.square(lengths - 1).sum()


def ripples(speed: Array, start: Array) -> Array:
    def step(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        before, now = state
        here = now[1:-1, 1:-1]
        around = now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:]
        after = 2 * here - before[1:-1, 1:-1] + speed * (around - 4 * here)
        return (now, start.at[1:-1, 1:-1].set(after)), None

    (_, last), _ = jax.lax.scan(step, (start, start), length=100)
    return 0.005 * jnp.square(last).sum()


def solid() -> tuple[Any, Any, Any]:
    """The points, the tetrahedra and their inverse rest shapes."""
    grid = np.indices((16, 16, 16)).reshape(3, -1).T
    firsts = np.flatnonzero((grid < 15).all(1))
    orders = np.array(list(itertools.permutations(range(3))))
    walks = np.pad(np.array([256, 16, 1])[orders].cumsum(1), ((0, 0), (1, 0)))
    tetrahedra = (firsts[:, None, None] + walks).reshape(-1, 4)
    rest = np.linalg.inv(grid[tetrahedra[:, 1:]] - grid[tetrahedra[:, :1]])
    return grid + numbers((4096, 3), 1, 0.1, np.float64), tetrahedra, rest


def jobs() -> dict[str, Job]:
    x, tetrahedra, rest = solid()
    ends = np.stack([tetrahedra[:, :-1], tetrahedra[:, 1:]], -1).reshape(-1, 2)
    slots = np.arange(40000).reshape(-1, 4)
    bodies = [numbers((2000, 3), 1, 10), numbers((2000,), 2, 0.5) + 1]
    figure = [
        numbers((60, 3, 4), 1),
        (slots // 40 + slots % 4 * 7) % 60,
        numbers((10000, 4), 2, 0.1) + 0.25,
        numbers((10000, 3), 3),
    ]
    pond = [np.full((498, 498), 0.2, np.float32), numbers((500, 500), 1, 0.1)]
    return {
        "black_scholes": (
            black_scholes,
            [numbers((1_000_000,), seed, 0.5) + 1 for seed in (1, 2, 3)],
        ),
        "updates": (updates, [numbers((250_000,), seed) for seed in (1, 2, 3)]),
        "gravity": (gravity, bodies),
        "gravity_broadcasts": (gravity, bodies),
        "nearest_3": (nearest, [numbers((50000, 3), 1), numbers((60, 3), 2)]),
        "nearest_16": (nearest, [numbers((50000, 16), 1), numbers((60, 16), 2)]),
        "rotate": (rotate, [numbers((10000, 4), 1), numbers((10000, 3), 2)]),
        "skin": (skin, figure),
        "skin_gradient": (
            jax.grad(lambda *a: 0.005 * jnp.square(skin(*a)).sum()),
            figure,
        ),
        "elastic": (elastic, [x, tetrahedra, rest]),
        "elastic_gradient": (jax.grad(elastic), [x, tetrahedra, rest]),
        "springs": (jax.grad(springs), [x, ends]),
        "hessians": (hessians, [x, tetrahedra, rest]),
        "ripples": (jax.grad(ripples), pond),
    }


def entry(row: str, f: Callable[..., Any], inputs: list[Any]) -> str:
    """The best of rounds of at least 20 ms. Positions are not part of the answer."""
    compiled, arrays = jax.jit(f), [jnp.asarray(x) for x in inputs]

    def run() -> Any:
        return jax.block_until_ready(compiled(*arrays))

    parts = [np.ravel(y) for y in jax.tree.leaves(run()) if y.dtype.kind == "f"]
    whole = np.concatenate(parts)
    answer = (whole[::97] if len(whole) > 1000 else whole).tolist()
    once = min(timeit.repeat(run, number=1, repeat=3))
    number = math.ceil(0.02 / once)
    rounds = timeit.repeat(run, number=number, repeat=15 if once < 0.1 else 4)
    return " ".join(map(str, [row, "JAX", 1e6 * min(rounds) / number, *answer]))


if __name__ == "__main__":
    entries = [entry(row, *job) for row, job in jobs().items()]
    Path(sys.argv[1]).write_text("\n".join(entries) + "\n")
