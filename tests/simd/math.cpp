// Every real function against long double. WEFT_SWEEP_POINTS makes the sweep denser, and has it
// print the table of docs/accuracy.md.
#include <cfenv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iomanip>
#include <tuple>

#include "simd/exact.hpp"
#include "simd/functions.hpp"
#include "support.hpp"

using namespace test;
using exact::Exact;

namespace {

/// The arguments of a function. Most read only `x`.
struct Point {
  Exact x;
  Exact y;
};

/// Moves a point to where a function is to be measured, given the greatest exponent of the type.
struct Domain {
  const char* text = "all";
  Point (*place)(Point, int) = [](Point p, int) { return p; };
};

/// The magnitude whose last place is the unit of error, given the exact result.
struct Unit {
  const char* text = "y";
  Exact (*size)(Point, Exact) = [](Point, Exact y) { return y; };
};

struct Row {
  Row(const char* label, Exact (*reference)(Exact, Exact), double most = 3.5, Domain where = {},
      Unit measure = {})
      : name(label),
        forms(function_named(label)),
        exact(reference),
        bound(most),
        domain(where),
        unit(measure) {}

  const char* name;
  BothForms forms;
  Exact (*exact)(Exact, Exact);
  double bound;
  Domain domain;
  Unit unit;
};

/// A number in [0, 1) that depends on all the digits of `x`.
Exact scrambled(Exact x) {
  int exponent = 0;
  return std::isfinite(x) ? std::fmod(std::abs(std::frexp(x, &exponent)) * 1021, Exact{1}) : 0;
}

constexpr Domain positive{"x ≥ 0", [](Point p, int) { return Point{std::abs(p.x), 0}; }};
constexpr Domain negative{"x ≤ 0", [](Point p, int) { return Point{-std::abs(p.x), 0}; }};
constexpr Domain above_one{"x ≥ 1", [](Point p, int) { return Point{1 + std::abs(p.x), 0}; }};
constexpr Domain whole_power{"whole b",
                             [](Point p, int) { return Point{p.x, std::round(3 * p.y)}; }};
constexpr Domain finite_power{"results in range", [](Point p, int most) {
                                const Exact y = (2.1L * scrambled(p.y) - 1.05L) * most /
                                                std::log2(std::abs(p.x));
                                return Point{p.x, p.x < 0 ? std::round(y) : y};
                              }};
constexpr Domain shapes{
    "0.01 ≤ a ≤ 1000", [](Point p, int) {
      const Exact a = std::pow(Exact{10}, 5 * scrambled(p.x) - 2);
      return Point{a, std::abs(p.y) < 20 && p.x < 0 ? a * std::exp(p.y / 4) : std::abs(p.y)};
    }};

constexpr Unit off_root{"max(y, 1/16)",
                        [](Point, Exact y) { return std::max(std::abs(y), Exact{0.0625}); }};
/// The reflection formulas subtract terms of about this size.
constexpr Unit reflected{"max(y, 1 - x)",
                         [](Point p, Exact y) { return std::max(std::abs(y), 1 - p.x); }};
constexpr Unit reflected_log{"max(y, log(3 - x))", [](Point p, Exact y) {
                               return std::max(std::abs(y), std::log(3 - p.x));
                             }};
constexpr Unit between_poles{"max(y, 16)",
                             [](Point, Exact y) { return std::max(std::abs(y), Exact{16}); }};
constexpr Unit tail{"y (1 - log y)",
                    [](Point, Exact y) { return y > 0 ? y * (1 - std::log(y)) : y; }};

#define EXACT(...) [](Exact x, [[maybe_unused]] Exact y) -> Exact { return __VA_ARGS__; }
#define UNARY(f) #f, EXACT(std::f(x))
#define BINARY(f) #f, EXACT(std::f(x, y))
#define POLYGAMMA(n) "polygamma(" #n ", x)", EXACT(exact::polygamma(n, x))

const std::vector<Row>& rows() {
  // clang-format off
  static const std::vector<Row> table{
      {"div", EXACT(x / y), 0.5},
      {BINARY(fmod), 0},
      {UNARY(floor), 0},
      {UNARY(ceil), 0},
      {UNARY(trunc), 0},
      {"round", EXACT(std::nearbyint(x)), 0},
      {UNARY(sqrt), 0.5},
      {"rsqrt", EXACT(1 / std::sqrt(x))},
      {UNARY(cbrt)},
      {BINARY(hypot)},
      {BINARY(pow)},
      {BINARY(pow), 3.5, finite_power},
      {UNARY(exp)},
      {UNARY(exp2)},
      {UNARY(expm1)},
      {"sigmoid", EXACT(1 / (1 + std::exp(-x)))},
      {UNARY(log)},
      {UNARY(log2)},
      {UNARY(log10)},
      {UNARY(log1p)},
      {UNARY(sin)},
      {UNARY(cos)},
      {UNARY(tan)},
      {UNARY(asin)},
      {UNARY(acos)},
      {UNARY(atan)},
      {BINARY(atan2)},
      {UNARY(sinh)},
      {UNARY(cosh)},
      {UNARY(tanh)},
      {UNARY(asinh)},
      {UNARY(acosh)},
      {UNARY(atanh)},
      {BINARY(copysign), 0},
      {"ldexp", EXACT(exact::ldexp(x, y))},
      {"ldexp", EXACT(exact::ldexp(x, y)), 0.5, whole_power},
      {"sinc", EXACT(exact::sinc(x))},
      {UNARY(erf)},
      {UNARY(erfc)},
      {"erfinv", EXACT(exact::erfinv(x))},
      {"erfcx", EXACT(exact::erfcx(x)), 6},
      {"ndtr", EXACT(exact::ndtr(x)), 6},
      {"log_ndtr", EXACT(exact::log_ndtr(x)), 6},
      {"ndtri", EXACT(exact::ndtri(x)), 6},
      {UNARY(tgamma), 10},
      {UNARY(lgamma), 6, positive},
      {UNARY(lgamma), 8, negative, reflected},
      {"mvlgamma(x, 3)", EXACT(1.5L * std::log(exact::pi) + std::lgamma(x) + std::lgamma(x - 0.5L) + std::lgamma(x - 1)), 8, above_one},
      {"digamma", EXACT(exact::polygamma(0, x)), 6, positive, off_root},
      {"digamma", EXACT(exact::polygamma(0, x)), 8, negative, reflected_log},
      {POLYGAMMA(1), 10},
      {POLYGAMMA(2), 10, positive},
      {POLYGAMMA(2), 10, negative, between_poles},
      {POLYGAMMA(3), 10},
      {"i0", EXACT(exact::bessel_i(0, x)), 16},
      {"i1", EXACT(exact::bessel_i(1, x)), 16},
      {"igamma", EXACT(exact::gamma_tail(false, x, y)), 16, shapes, tail},
      {"igammac", EXACT(exact::gamma_tail(true, x, y)), 16, shapes, tail},
  };
  // clang-format on
  return table;
}

/// -ffast-math gives up the special values and the sign of zero, and flushes subnormals.
template <class T>
bool promised(Exact x) {
  using Limits = std::numeric_limits<T>;
  return !built_with_fast_math() ||
         (std::abs(x) >= Limits::min() && std::abs(x) <= Limits::max()) ||
         (x == 0 && !std::signbit(x));
}

/// The error in units in the last place of `size`. A wrong special value or sign of zero is
/// infinite. Infinity counts as the power of 2 that would follow the greatest number.
template <class T>
double ulps(T found, Exact exact, Exact size) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(found))
    return std::isnan(exact) == std::isnan(found) ? 0 : inf;
  if (found == 0 && exact == 0 && built_with_fast_math()) return 0;
  if (size == exact && std::signbit(found) != std::signbit(exact)) return inf;
  if (std::isinf(static_cast<T>(exact)) || size == 0)
    return found == static_cast<T>(exact) ? 0 : inf;
  const int exponent = std::max(std::ilogb(size), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(found - exact), Limits::digits - 1 - exponent));
}

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T x : {T{0},
                    Limits::denorm_min(),
                    Limits::min(),
                    Limits::epsilon(),
                    T{0.5},
                    1 - Limits::epsilon() / 2,
                    T{1},
                    1 + Limits::epsilon(),
                    T{2},
                    T{3},
                    T{4},
                    T{5},
                    T{8},
                    T{10},
                    T{88.5},
                    T{89.25},
                    T{709.5},
                    T{710.25},
                    T{1e8},
                    T{1e10},
                    1 / Limits::epsilon(),
                    Limits::max() / 1e8F,
                    Limits::max(),
                    Limits::infinity()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

template <class T>
struct Sample {
  void add(Point p) {
    x.push_back(static_cast<T>(p.x));
    y.push_back(static_cast<T>(p.y));
  }

  Tensor<T> through(const Row& row) const {
    Tensor results = empty<T>(x.size());
    std::get<Forms<T>>(row.forms).arrays(x.data(), y.data(), results.data(), results.numel());
    return results;
  }

  std::vector<T> x;
  std::vector<T> y;
};

/// From any binade, moderate, near where exp or exp2 leaves the range, or near a multiple of pi/2
/// or a small whole number.
template <class T>
T draw(Dice& dice) {
  using Limits = std::numeric_limits<T>;
  const auto below = [&](Int low, Int high) {
    return std::ldexp(dice.real(-1, 1), static_cast<int>(dice.between(low, high)));
  };
  const auto any = [&]() -> double {
    switch (dice.between(0, 7)) {
      case 0: return below(Limits::min_exponent - Limits::digits, Limits::max_exponent);
      case 1: return below(-Limits::digits, Limits::digits);
      case 2: return below(-2, 1);
      case 3: return below(1, 5);
      case 4: return dice.real(-1.2, 1.2) * Limits::max_exponent;
      case 5: return std::round(below(1, 24)) * std::numbers::pi / 2;
      case 6: return std::round(below(1, 5)) + below(-Limits::digits, 0);
      default: return 1 + below(-Limits::digits, 0);
    }
  };
  return static_cast<T>(any());
}

/// Every pair of special values, and `count` random points.
template <class T>
Sample<T> sample(const Domain& domain, Int count) {
  constexpr int most = std::numeric_limits<T>::max_exponent;
  Sample<T> points;
  for (const T x : special_values<T>()) {
    for (const T y : special_values<T>()) points.add(domain.place({x, y}, most));
  }
  Dice dice(1);
  for (Int i = 0; i < count; ++i) points.add(domain.place({draw<T>(dice), draw<T>(dice)}, most));
  return points;
}

/// Checks both forms of a function, and returns the worst error of that on tensors.
template <class T>
double sweep(const Row& row, Int count) {
  const Sample<T> points = sample<T>(row.domain, count);
  const Tensor<T> results = points.through(row);
  struct {
    double error = 0;
    Point at{};
  } worst[2];
  for (std::size_t i = 0; i < points.x.size(); ++i) {
    const Point p{points.x[i], points.y[i]};
    const Exact exact = row.exact(p.x, p.y);
    if (!promised<T>(p.x) || !promised<T>(p.y) || !promised<T>(exact == 0 ? 0 : exact)) continue;
    const T found[] = {results.data()[i],
                       std::get<Forms<T>>(row.forms).numbers(points.x[i], points.y[i])};
    for (const int form : {0, 1}) {
      const double error = ulps(found[form], exact, row.unit.size(p, exact));
      if (!(error <= worst[form].error)) worst[form] = {std::isnan(error) ? inf : error, p};
    }
  }
  for (const auto& [error, at] : worst) {
    INFO(row.name << (&at == &worst[0].at ? " of tensors" : " of numbers") << " of " << sizeof(T)
                  << " bytes at " << std::setprecision(17) << at.x << ", " << at.y);
    CHECK(error <= row.bound);
  }
  return worst[0].error;
}

template <class T>
bool same_bits(T a, T b) {
  return std::bit_cast<detail::Unsigned<sizeof(T)>>(a) ==
         std::bit_cast<detail::Unsigned<sizeof(T)>>(b);
}

}  // namespace

TEST_CASE("each function stays within its bound, with the right special values", "[simd.math]") {
  const char* const dense = std::getenv("WEFT_SWEEP_POINTS");
  const Int count = dense ? std::atoll(dense) : 20000;
  if (dense) {
    std::puts("| Function | Arguments | `float` | `double` | Bound | ULP of |");
    std::puts("| --- | --- | --- | --- | --- | --- |");
  }
  for (const Row& row : rows()) {
    const double errors[] = {sweep<float>(row, count), sweep<double>(row, count)};
    if (dense) {
      std::printf("| `%s` | %s | %.2f | %.2f | %g | %s |\n", row.name, row.domain.text, errors[0],
                  errors[1], row.bound, row.unit.text);
    }
  }
}

TEMPLATE_TEST_CASE("a lane's bits do not depend on its neighbours", "[simd.math]", float, double) {
  using T = TestType;
  constexpr std::size_t lanes = detail::simd::Register<T>::size;
  for (const Row& row : rows()) {
    const Sample<T> mixed = sample<T>(row.domain, 2000);
    Sample<T> alone;
    for (std::size_t i = 0; i < mixed.x.size() * lanes; ++i) {
      alone.add({mixed.x[i / lanes], mixed.y[i / lanes]});
    }
    const Tensor<T> a = mixed.through(row);
    const Tensor<T> b = alone.through(row);
    int differences = 0;
    for (std::size_t i = 0; i < alone.x.size(); ++i) {
      differences += !same_bits(a.data()[i / lanes], b.data()[i]);
    }
    INFO(row.name);
    CHECK(differences == 0);
  }
}

TEMPLATE_TEST_CASE("extreme arguments take no longer than others", "[simd.math]", float, double) {
  // A few milliseconds at most. A loop whose length follows an argument would take minutes.
  const auto extremes = sample<TestType>({}, 0);
  for (const Row& row : rows()) {
    const auto start = std::chrono::steady_clock::now();
    extremes.through(row);
    INFO(row.name);
    CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(2));
  }
}

TEMPLATE_TEST_CASE("finite arguments with a finite result raise no exception that hosts trap",
                   "[simd.math]", float, double) {
  using T = TestType;
  for (const Row& row : rows()) {
    const Sample<T> points = sample<T>(row.domain, 2000);
    const Tensor<T> results = points.through(row);
    Sample<T> harmless;
    for (std::size_t i = 0; i < points.x.size(); ++i) {
      if (std::isfinite(points.x[i]) && std::isfinite(points.y[i]) &&
          std::isfinite(results.data()[i])) {
        harmless.add({points.x[i], points.y[i]});
      }
    }
    std::feclearexcept(FE_ALL_EXCEPT);
    harmless.through(row);
    const int raised = std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    INFO(row.name);
    CHECK(raised == 0);
  }
}

TEMPLATE_TEST_CASE("results that a number can hold are exact", "[simd.math]", float, double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  Numbers exponents;
  Numbers powers;
  for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent; ++n) {
    exponents.push_back(n);
    powers.push_back(std::ldexp(1.0, n));
  }
  CHECK_THAT(exp2(cast<T>(borrow(exponents))), Holds(powers));
  CHECK_THAT(log2(cast<T>(borrow(powers))), Holds(exponents));

  exponents = powers = {};
  for (int n = Limits::min_exponent10; n <= Limits::max_exponent10; ++n) {
    exponents.push_back(n);
    powers.push_back(static_cast<double>(std::pow(Exact{10}, n)));
  }
  CHECK_THAT(log10(cast<T>(borrow(powers))), Holds(exponents));

  CHECK_THAT(pow(tensor<T>({10, 3, 2, -2, 9, 4}), tensor<T>({2, 4, 10, 5, 0.5, -1})),
             Holds({100, 81, 1024, -32, 3, 0.25}));
  CHECK_THAT(cbrt(tensor<T>({1, -8, 27, 1000, 0.125})), Holds({1, -2, 3, 10, 0.5}));
}

TEMPLATE_TEST_CASE("nextafter and signbit agree with the C library", "[simd.math]", float, double) {
  using T = TestType;
  const Sample<T> points = sample<T>({}, 2000);
  const Tensor<T> next = nextafter(borrow(points.x), borrow(points.y));
  const Tensor<bool> signs = signbit(borrow(points.x));
  int differences = 0;
  for (std::size_t i = 0; i < points.x.size(); ++i) {
    differences += !same_bits(next.data()[i], std::nextafter(points.x[i], points.y[i]));
    differences += signs.data()[i] != std::signbit(points.x[i]);
  }
  CHECK(differences == 0);
}
