// The vector math against the C library in long double.
#include "support.hpp"

using namespace test;

namespace {

using Exact = long double;

/// The error in units in the last place. A wrong special value or sign of zero is infinite.
template <class T>
double ulps(T found, Exact exact) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded) || std::isnan(found))
    return std::isnan(rounded) == std::isnan(found) ? 0 : inf;
  if (std::signbit(found) != std::signbit(rounded)) return inf;
  if (std::isinf(rounded) || exact == 0) return found == rounded ? 0 : inf;
  const int exponent = std::max(std::ilogb(exact), std::numeric_limits<T>::min_exponent - 1);
  return static_cast<double>(
      std::ldexp(std::abs(found - exact), std::numeric_limits<T>::digits - 1 - exponent));
}

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T x : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{2}, T{3}, T{4}, T{5},
                    T{10}, T{88.5}, T{709.5}, Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

/// Special values, every binade, the ranges where exp is finite, and multiples of pi/2.
template <class T>
std::vector<T> sweep() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = special_values<T>();
  Dice dice(1);
  for (int i = 0; i < 20000; ++i) {
    const auto exponent =
        static_cast<int>(dice.between(Limits::min_exponent - Limits::digits, Limits::max_exponent));
    const double near_multiple =
        static_cast<double>(dice.between(1, Int{1} << (i % 24))) * 1.5707963267948966;
    for (const double x :
         {std::ldexp(dice.real(-1, 1), exponent), dice.real(-2, 2), dice.real(-20, 20),
          dice.real(-0.75, 0.75) * Limits::max_exponent, near_multiple}) {
      values.push_back(static_cast<T>(x));
    }
  }
  return values;
}

template <class T>
double worst_error(const std::vector<T>& x, const Tensor<T>& y, Exact (*exact)(Exact)) {
  double worst = 0;
  for (std::size_t i = 0; i < x.size(); ++i)
    worst = std::max(worst, ulps(y.data()[i], exact(x[i])));
  return worst;
}

}  // namespace

TEMPLATE_TEST_CASE("elementary functions stay within 3.5 ULP everywhere", "[simd.math]", float,
                   double) {
  using T = TestType;
  const std::vector<T> values = sweep<T>();
  const View x = borrow(values);
  CHECK(worst_error<T>(values, exp(x), [](Exact v) { return std::exp(v); }) < 3.5);
  CHECK(worst_error<T>(values, log(x), [](Exact v) { return std::log(v); }) < 3.5);
  CHECK(worst_error<T>(values, sin(x), [](Exact v) { return std::sin(v); }) < 3.5);
  CHECK(worst_error<T>(values, cos(x), [](Exact v) { return std::cos(v); }) < 3.5);
  CHECK(worst_error<T>(values, tanh(x), [](Exact v) { return std::tanh(v); }) < 3.5);
  CHECK(worst_error<T>(values, sigmoid(x), [](Exact v) { return 1 / (1 + std::exp(-v)); }) < 3.5);
  CHECK(worst_error<T>(values, rsqrt(x), [](Exact v) { return 1 / std::sqrt(v); }) < 3.5);
}

TEMPLATE_TEST_CASE("pow stays within 3.5 ULP, with C's special values", "[simd.math]", float,
                   double) {
  using T = TestType;
  std::vector<T> bases;
  std::vector<T> exponents;
  for (const T a : special_values<T>()) {
    for (const T b : special_values<T>()) {
      bases.push_back(a);
      exponents.push_back(b);
    }
  }
  // Exponents are drawn so that the results span the whole range.
  Dice dice(2);
  for (const T a : sweep<T>()) {
    const double b =
        dice.real(-1.05, 1.05) * std::numeric_limits<T>::max_exponent / std::log2(std::abs(a));
    bases.push_back(a);
    exponents.push_back(static_cast<T>(a < 0 ? std::round(b) : b));
  }

  const Tensor<T> y = pow(borrow(bases), borrow(exponents));
  double worst = 0;
  for (std::size_t i = 0; i < bases.size(); ++i) {
    worst = std::max(worst, ulps(y.data()[i], std::pow(Exact{bases[i]}, Exact{exponents[i]})));
  }
  CHECK(worst < 3.5);
  CHECK_THAT(pow(tensor<T>({10, 3, 2, -2, 9, 4}), tensor<T>({2, 4, 10, 5, 0.5, -1})),
             Holds({100, 81, 1024, -32, 3, 0.25}));
}
