"""Prints include/weft/simd/fits.hpp, for clang-format to lay out. Needs mpmath."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from mpmath import mp

mp.dps = 100
Real = Any
FLOAT, DOUBLE = 24, 53
NODES = 200


@dataclass
class Fit:
    """`point` maps an argument v to the value wanted there and the weight of its error."""

    name: str
    meaning: str
    low: float
    high: float
    point: Callable[[Real], tuple[Real, Real]]


def fits(digits: int) -> list[Fit]:
    def pick(for_float: float, for_double: float) -> float:
        return for_float if digits == FLOAT else for_double

    def odd(name: str, f: Callable[[Real], Real], high: float) -> Fit:
        return Fit(
            name,
            f"({name.lower()} x - x) / x^3, of x^2.",
            0,
            high,
            lambda z: ((f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, 2 * z),
        )

    def erf_tail(v: Real) -> tuple[Real, Real]:
        rest = mp.erfc(v + 1)
        return mp.log(rest), max(rest, mp.ldexp(8, -digits))

    def erfc(v: Real) -> tuple[Real, Real]:
        u = v + 0.5
        x = 3 * u / (1 - u)
        return ((1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1) / u, u

    def normal_tail(v: Real) -> tuple[Real, Real]:
        u = v + 0.5
        x = 3 / u - 3
        y = mp.ncdf(-x) * mp.exp(x * x / 2) / u
        return y, 0.25 / y

    def erfinv(v: Real) -> tuple[Real, Real]:
        w = v + 3
        x = mp.sqrt(-mp.expm1(-w))
        ratio = mp.erfinv(x) / x
        return (ratio - mp.sqrt(mp.pi) / 2) / w, w / ratio

    def erfinv_tail(v: Real) -> tuple[Real, Real]:
        s = v + pick(3.25, 4.25)
        return mp.erfinv(mp.sqrt(-mp.expm1(-s * s))) - s, 1 / s

    def lgamma(v: Real) -> tuple[Real, Real]:
        x = 2 * (1 + v) / (1 - v)
        y = mp.loggamma(x) / ((x - 1) * (x - 2))
        return y, 1 / y

    def digamma(v: Real) -> tuple[Real, Real]:
        x = (2 + 4 * v) / (1 - v)
        y = mp.digamma(x) * x / (x - root)
        return y, 1 / y

    root = mp.findroot(mp.digamma, 1.5)
    return [
        Fit(
            "Exp",
            "(exp x - 1 - x) / x^2.",
            -0.347,
            0.347,
            lambda x: ((mp.expm1(x) - x) / (x * x), x * x / abs(mp.expm1(x))),
        ),
        odd("Tan", mp.tan, 0.62),
        odd("Asin", mp.asin, 0.25),
        odd("Atan", mp.atan, 1),
        Fit(
            "Sinc",
            "(sinc x - 1) / x^2, of x^2.",
            0,
            0.25,
            lambda z: ((mp.sincpi(mp.sqrt(z)) - 1) / z, 2 * z),
        ),
        Fit(
            "Erf",
            "erf(x) / x - 1, of x^2.",
            0,
            1,
            lambda z: (mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, 1),
        ),
        Fit("ErfTail", "log erfc x, of x - 1.", 0, pick(3, 5), erf_tail),
        Fit(
            "Erfc",
            "((1 + 2x) exp(x^2) erfc x - 1) / u, of u - 1/2, where u = x / (x + 3).",
            -0.5,
            pick(0.28, 0.402),
            erfc,
        ),
        Fit(
            "NormalTail",
            "exp(x^2 / 2) normal_cdf(-x) / u, of u - 1/2, where u = 3 / (x + 3).",
            pick(-0.316, -0.427),
            0.5,
            normal_tail,
        ),
        Fit(
            "Erfinv",
            "(erfinv(x) / x - sqrt(pi) / 2) / w, of w - 3, where w = -log(1 - x^2).",
            -3,
            3.25,
            erfinv,
        ),
        Fit(
            "ErfinvTail",
            "erfinv x - sqrt w, of sqrt w - 3.25 in `float` and sqrt w - 4.25 in `double`.",
            pick(-0.75, -1.75),
            pick(0.75, 1.76),
            erfinv_tail,
        ),
        Fit(
            "Lgamma",
            "lgamma(x) / ((x - 1) (x - 2)), of (x - 2) / (x + 2).",
            -0.6,
            0.6,
            lgamma,
        ),
        Fit(
            "Digamma",
            "x digamma(x) / (x - its positive root), of (x - 2) / (x + 4).",
            -0.5,
            0.5,
            digamma,
        ),
    ]


def rounded(x: Real, digits: int) -> Real:
    with mp.workprec(digits):
        return +x


def coefficients(fit: Fit, digits: int) -> list[Real]:
    """The shortest polynomial whose weighted error is below a quarter of one rounding.

    Least squares on Chebyshev nodes is close to minimax. Coefficients are rounded one
    at a time, so that the later ones make up for the earlier.
    """
    middle, radius = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(i + 0.5) / NODES) for i in range(NODES)]
    points = [(v, *fit.point(v)) for v in nodes]
    moments = [mp.fsum(w * w * v**k for v, _, w in points) for k in range(80)]
    targets = [mp.fsum(w * w * v**k * y for v, y, w in points) for k in range(40)]

    def solve(known: list[Real], terms: int) -> list[Real]:
        free = range(len(known), terms)
        gram = [[moments[i + j] for j in free] for i in free]
        right = [targets[i] - mp.fdot(known, moments[i:]) for i in free]
        return list(mp.lu_solve(gram, right))

    def suffices(terms: int) -> bool:
        backwards = solve([], terms)[::-1]
        worst = max(abs((mp.polyval(backwards, v) - y) * w) for v, y, w in points)
        return bool(worst < mp.ldexp(0.25, -digits))

    terms = next(filter(suffices, count(2)))
    known: list[Real] = []
    while len(known) < terms:
        known.append(rounded(solve(known, terms)[0], digits))
    return known


def temme_series(terms: int) -> list[Real]:
    """The Taylor series of e / m in e, where e^2 / 2 = m - log(1 + m), so m m' = e (1 + m)."""
    m = [mp.zero, mp.one]
    for k in range(2, terms + 1):
        inner = mp.fsum(m[i] * m[k + 1 - i] for i in range(2, k))
        m.append(m[k - 1] / (k + 1) - inner / 2)
    f = [mp.one]
    for k in range(1, terms):
        f.append(-mp.fsum(m[i + 1] * f[k - i] for i in range(1, k + 1)))
    return f


def array(name: str, numbers: list[Real], digits: int) -> str:
    if digits == FLOAT:
        return f"float {name}[] = {{{', '.join(f'{float(c):.8e}F' for c in numbers)}}};"
    return f"double {name}[] = {{{', '.join(f'{float(c):.16e}' for c in numbers)}}};"


def main() -> None:
    print("// Coefficients, lowest power first. tests/simd/fit.py writes this file.")
    print("#pragma once\n\nnamespace weft::detail::simd {\n")
    for narrow, wide in zip(fits(FLOAT), fits(DOUBLE), strict=True):
        print(f"/// {wide.meaning}\nstruct {wide.name}Fit {{")
        for name, fit, digits in (
            ("for_float", narrow, FLOAT),
            ("for_double", wide, DOUBLE),
        ):
            print("static constexpr", array(name, coefficients(fit, digits), digits))
        print("};\n")
    print("/// The Bernoulli numbers B(0), B(2), B(4) and so on.")
    bernoulli = [mp.bernoulli(2 * k) for k in range(13)]
    print("inline constexpr", array("even_bernoulli", bernoulli, DOUBLE))
    print(
        "\n/// The Taylor series of eta / m in eta, where eta^2 / 2 = m - log(1 + m)."
    )
    print("inline constexpr", array("temme_series", temme_series(31), DOUBLE))
    print("\n}  // namespace weft::detail::simd")


if __name__ == "__main__":
    main()
