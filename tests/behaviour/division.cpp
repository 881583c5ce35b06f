// Quotients, remainders, shifts and rounding, against C++'s own on one number at a time.
#include "support.hpp"

using namespace test;

namespace {

/// Pairs of the ends of the range, of small numbers, and of numbers of every size.
template <class T>
std::pair<Tensor<T>, Tensor<T>> pairs_of_integers() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::min(), Limits::max(), Limits::max() - 1, 1, 7, 8, 31, 32, 63, 64,
                        T(-1),         T(-2)};
  std::mt19937_64 random(1);
  while (values.size() < 70)
    values.push_back(static_cast<T>(static_cast<T>(random()) >> random() % (8 * sizeof(T)) | 1));
  const auto grid = meshgrid({tensor(values), tensor(values)});
  return {flatten(grid[0]), flatten(grid[1])};
}

template <class T>
bool matches(const std::pair<Tensor<T>, Tensor<T>>& x, const Tensor<T>& y, const auto& expected) {
  for (Int i = 0; i < y.numel(); ++i) {
    const T wanted = static_cast<T>(expected(x.first.data()[i], x.second.data()[i]));
    const T found = y.data()[i];
    if (found == wanted ? std::signbit(found) != std::signbit(wanted)
                        : found == found || wanted == wanted) {
      UNSCOPED_INFO(+x.first.data()[i] << " and " << +x.second.data()[i] << " give " << +found);
      return false;
    }
  }
  return true;
}

}  // namespace

TEMPLATE_TEST_CASE("integer quotients and shifts are defined everywhere", "[behaviour.division]",
                   std::int8_t, std::uint16_t, int, std::uint32_t, Int) {
  using T = TestType;
  const auto x = pairs_of_integers<T>();
  const auto& [a, b] = x;
  const auto quotient = [](Int p, Int q) {
    return q == -1 ? static_cast<Int>(0 - static_cast<std::uint64_t>(p)) : p / q;
  };
  const auto rest = [](Int p, Int q) { return q == -1 ? 0 : p % q; };
  const auto below = [&](Int p, Int q) { return rest(p, q) != 0 && (p < 0) != (q < 0); };
  const auto far = [](Int distance) { return distance < 0 || distance >= Int{8 * sizeof(T)}; };
  const Tensor<T> divisors = where(b == 0, 3, b);
  const std::pair y(a, divisors);
  CHECK(matches<T>(y, div(a, divisors, {.rounding_mode = "trunc"}), quotient));
  CHECK(matches<T>(y, fmod(a, divisors), rest));
  CHECK(matches<T>(y, floor_divide(a, divisors),
                   [&](Int p, Int q) { return quotient(p, q) - (below(p, q) ? 1 : 0); }));
  CHECK(matches<T>(y, a % divisors,
                   [&](Int p, Int q) { return rest(p, q) + (below(p, q) ? q : 0); }));
  CHECK(matches<T>(x, a << b,
                   [&](Int p, Int q) { return far(q) ? 0 : static_cast<std::uint64_t>(p) << q; }));
  CHECK(matches<T>(x, a >> b, [&](Int p, Int q) { return p >> (far(q) ? 63 : q); }));
}

TEST_CASE("integer division by zero is an error, and writes nothing", "[behaviour.division]") {
  Tensor x = arange(100);
  Tensor divisors = full({100}, 7);
  divisors(99) = 0;
  CHECK_FAILS("remainder: integer division by zero", x %= divisors);
  CHECK_FAILS("floor_divide: integer division by zero", x.floor_divide_(0));
  CHECK_FAILS("fmod: integer division by zero", fmod(cast<std::uint8_t>(x), 256));
  CHECK_FAILS("division by zero", x % Fixed<int, 1>{0});
  CHECK_FAILS("division by zero", Fixed<int, 2>{1, 2} % Fixed<int, 2>{1, 0});
  CHECK_FAILS("division by zero", eval(map([](auto p, auto q) { return p % q; }, x, divisors)));
  CHECK_THAT(x, Holds(numbers_of(iota(100))));
  CHECK_FAILS("rounding_mode \"up\" is none of [trunc, floor]", div(x, 2, {.rounding_mode = "up"}));
  CHECK_FAILS("integers cannot be scaled by 0.5", add(x, x, {.alpha = 0.5}));
  static_assert((Fixed<int, 2>{std::numeric_limits<int>::min(), -7} % Fixed<int, 2>{-1, 3})(1) ==
                2);
}

TEMPLATE_TEST_CASE("real remainders and rounding are exact", "[behaviour.division]", float,
                   double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T size :
       {T{0}, Limits::denorm_min(), Limits::min(), T(0.1), T(0.3), T{0.5}, T{1}, T{1.5}, T{2.5},
        std::nextafter(T{0.5}, T{0}), 1 / Limits::epsilon() - T{0.5}, 1 / Limits::epsilon() + 1,
        Limits::max() / 3, Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  Dice dice(1);
  while (values.size() < 300) {
    const auto unit =
        static_cast<T>(std::ldexp(dice.real(-1, 1), static_cast<int>(dice.between(-9, 9))));
    values.insert(values.end(),
                  {unit, unit * static_cast<T>(dice.between(
                                    2, Int{1} << dice.between(2, Limits::digits / 2)))});
  }
  const auto grid = meshgrid({tensor(values), tensor(values)});
  const std::pair<Tensor<T>, Tensor<T>> x(flatten(grid[0]), flatten(grid[1]));
  const auto& [a, b] = x;
  CHECK(matches<T>(x, fmod(a, b), [](T p, T q) { return std::fmod(p, q); }));
  CHECK(matches<T>(x, floor(a), [](T p, T /*q*/) { return std::floor(p); }));
  CHECK(matches<T>(x, ceil(a), [](T p, T /*q*/) { return std::ceil(p); }));
  CHECK(matches<T>(x, trunc(a), [](T p, T /*q*/) { return std::trunc(p); }));
  CHECK(matches<T>(x, round(a), [](T p, T /*q*/) { return std::nearbyint(p); }));
}

TEST_CASE("floor division of reals is Python's", "[behaviour.division]") {
  const Tensor a = tensor<double>({1, -1, 1, 0, -1, inf, 6});
  const Tensor b = tensor<double>({0.1, 0.1, 0, 0, inf, 2, -3});
  CHECK_THAT(floor_divide(a, b), Holds({9, -10, inf, not_a_number, -1, not_a_number, -2}));
}
