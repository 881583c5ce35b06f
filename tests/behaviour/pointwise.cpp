#include "support.hpp"

using namespace test;

TEST_CASE("arithmetic", "[behaviour.pointwise]") {
  const Tensor x = tensor({-2, 0.25, 4});
  CHECK_THAT(2 - -x / 2 + 1 / x, Holds({0.5, 6.125, 4.25}));
  CHECK_THAT(abs(x) * sign(x - 4), Holds({-2, -0.25, 0}));
  CHECK_THAT(square(x) + reciprocal(x), Holds({3.5, 4.0625, 16.25}));
  CHECK_THAT(sqrt(x) + rsqrt(x), Holds({not_a_number, 2.5, 2.5}));
  CHECK_THAT(tensor<int>({7, -1}) / 2, Holds({3.5, -0.5}));
  CHECK(std::signbit((-tensor(0)).item()));
}

TEST_CASE("integer powers", "[behaviour.pointwise]") {
  CHECK_THAT(
      pow(tensor<int>({0, -3, 2, 2, 5, -1, -1, 1}), tensor<int>({0, 3, 10, 32, -1, -3, -4, -9})),
      Holds({1, -27, 1024, 0, 0, -1, 1, 1}));
  CHECK_THAT(pow(tensor<std::uint8_t>({3, 255}), 200), Holds({161, 1}));
}

TEST_CASE("comparisons, with NaN", "[behaviour.pointwise]") {
  const Tensor x = tensor({0, 1, 2, not_a_number});
  CHECK_THAT(x == 1, Holds({0, 1, 0, 0}));
  CHECK_THAT(x != 1, Holds({1, 0, 1, 1}));
  CHECK_THAT(x < 1, Holds({1, 0, 0, 0}));
  CHECK_THAT(x <= 1, Holds({1, 1, 0, 0}));
  CHECK_THAT(x > 1, Holds({0, 0, 1, 0}));
  CHECK_THAT(x >= 1, Holds({0, 1, 1, 0}));
}

TEST_CASE("logic and bits", "[behaviour.pointwise]") {
  const Tensor a = tensor<int>({0, 0, 6, 6});
  const Tensor b = tensor<int>({0, 3, 0, 3});
  CHECK_THAT(a && b, Holds({0, 0, 0, 1}));
  CHECK_THAT(a || b, Holds({0, 1, 1, 1}));
  CHECK_THAT(logical_xor(!a, b), Holds({1, 0, 0, 1}));
  CHECK_THAT((a & b) + 10 * (a | b) + 100 * (a ^ b), Holds({0, 330, 660, 572}));
  CHECK_THAT(~a, Holds({-1, -1, -7, -7}));
  Tensor mask = ~(a > 0);
  mask |= b > 0;
  CHECK_THAT(mask, Holds({1, 1, 0, 1}));
}

TEST_CASE("choosing among arguments", "[behaviour.pointwise]") {
  const Tensor x = tensor({-3, 0.5, 3, not_a_number});
  CHECK_THAT(maximum(1, x), Holds({1, 1, 3, not_a_number}));
  CHECK_THAT(minimum(x, 1), Holds({-3, 0.5, 1, not_a_number}));
  CHECK_THAT(relu(x), Holds({0, 0.5, 3, not_a_number}));
  CHECK_THAT(clamp(x, -1, 1), Holds({-1, 0.5, 1, not_a_number}));
  CHECK_THAT(clamp(x, 2, 1), Holds({1, 1, 1, not_a_number}));
  CHECK_THAT(clamp(x, none, 1), Holds({-3, 0.5, 1, not_a_number}));
  CHECK_THAT(clamp(x, -x), Holds({3, 0.5, 3, not_a_number}));
  CHECK_THAT(x.clamp({.min = 0}), Holds({0, 0.5, 3, not_a_number}));
  CHECK_THAT(clamp(tensor<std::uint8_t>({0, 9, 255}), {.min = -5, .max = 300}), Holds({0, 9, 255}));
  CHECK_FAILS("give min, max or both", clamp(x, ClampOptions{}));
}

TEST_CASE("an integer bound beyond the range of the elements does not wrap",
          "[behaviour.pointwise]") {
  const Tensor bytes = tensor<std::uint8_t>({0, 44, 255});
  CHECK_THAT(clamp(bytes, -1, 256), Holds({0, 44, 255}));
  CHECK_THAT(maximum(-1, minimum(bytes, 300)), Holds({0, 44, 255}));
  CHECK_THAT(fmax(fmin(300U, bytes), -3), Holds({0, 44, 255}));
  CHECK_THAT(clamp(tensor<int>({-5, 1000}), 0, std::numeric_limits<Int>::max()), Holds({0, 1000}));
  CHECK_THAT(clamp_max(tensor<Int>({-5}), std::numeric_limits<std::uint64_t>::max()), Holds({-5}));
  CHECK_THAT(clamp(Fixed<std::int8_t, 2>{-7, 100}, -200, 200), Holds({-7, 100}));
}

TEST_CASE("a stale expression is refused even where it needs no conversion",
          "[behaviour.pointwise]") {
  const Tensor x = tensor<double>({1, 2});
  const auto stale = x + 1;
  x += 1;
  CHECK_FAILS("eval()", masked_fill(x, x > 0, stale));
  CHECK_FAILS("eval()", float_power(stale, 2));
  CHECK_FAILS("eval()", addcmul(x, x, stale));
}

TEST_CASE("max and min of one type are not taken for those of std", "[behaviour.pointwise]") {
  using std::max, std::min;
  const Tensor a = tensor({1, 5});
  const Tensor b = tensor({3, 2});
  CHECK_THAT(max(a, b), Holds({3, 5}));
  CHECK_THAT(min(a, b), Holds({1, 2}));
}

TEST_CASE("members, and their in-place forms", "[behaviour.pointwise]") {
  Tensor x = tensor({1, 4, 9});
  CHECK_THAT(x.sqrt().mul(2).sub(x), Holds({1, 0, -3}));
  CHECK(&x.sqrt_().pow_(3).clamp_({.max = 10}).div_(2) == &x);
  CHECK_THAT(x, Holds({0.5, 4, 5}));
  x[Slice(1, none)].gt_(4);
  CHECK_THAT(x, Holds({0.5, 0, 1}));
}
