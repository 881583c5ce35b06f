"""Prints reference.hpp: special functions where long double is no help. Needs mpmath."""

from typing import Any

from mpmath import mp

mp.dps = 100
Real = Any

POLYGAMMA = [
    (0, 1.4616321449683622),
    (0, 1.4616321449683625),
    (0, 1.4616),
    (4, -2.25),
    (7, 0.01),
    (10, 25.0),
    (10, -7.75),
    (25, 1e6),
    (60, 3.5),
    (100, 40.0),
    (160, -0.5),
    (170, 1000.0),
    (171, 63.0),
    (1000, 370.0),
]
GAMMA_TAILS = [
    (1e-300, 1e-300),
    (1e-300, 0.5),
    (1e-10, 0.999),
    (1e-10, 1.0),
    (1e-5, 30.0),
    (2e3, 1.5e3),
    (1e4, 1.2e4),
    (1e6, 999_000.0),
    (1e10, 1e10),
    (1e10, 1e10 + 3e5),
    (1e10, 1e10 - 2e6),
    (1e20, 1e20 + 1e10),
    (1e30, 1e30 - 2e15),
]


def gamma_tails(a: Real, x: Real) -> tuple[Real, Real]:
    """mpmath's series give up on a large a, so there the density is integrated."""
    if a < 1e5:
        return (
            mp.gammainc(a, 0, x, regularized=True),
            mp.gammainc(a, x, mp.inf, regularized=True),
        )

    def log_density(t: Real) -> Real:
        return (a - 1) * mp.log(t) - t - mp.loggamma(a)

    step = mp.sqrt(a) * (-1 if x < a else 1)
    top = log_density(x)
    area = mp.quad(lambda k: mp.exp(log_density(x + k * step) - top), [0, 1, 4, 16])
    tail = area * abs(step) * mp.exp(top)
    return (tail, 1 - tail) if x < a else (1 - tail, tail)


def table(name: str, columns: str, rows: list[tuple[Real, ...]]) -> None:
    print(f"/// {columns}\ninline constexpr double {name}[][{len(rows[0])}] = {{")
    for row in rows:
        print(f"    {{{', '.join(repr(float(entry)) for entry in row)}}},")
    print("};\n")


print("// make_data.py writes this file.\n#pragma once\n\nnamespace test {\n")
table(
    "polygamma_values",
    "n, x and polygamma(n, x).",
    [(n, x, mp.psi(n, x)) for n, x in POLYGAMMA],
)
table(
    "gamma_tail_values",
    "a, x, igamma(a, x) and igammac(a, x).",
    [(a, x, *gamma_tails(mp.mpf(a), mp.mpf(x))) for a, x in GAMMA_TAILS],
)
print("}  // namespace test")
