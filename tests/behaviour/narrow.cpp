// half and bfloat16.
#include "support.hpp"

using namespace test;

static_assert(sizeof(half) == 2 && std::is_trivially_copyable_v<bfloat16>);
static_assert(holds_type<decltype(Tensor<half>() * 2.0 + Tensor<Int>()), half>);
static_assert(holds_type<decltype(Tensor<half>() + Tensor<bfloat16>()), float>);
static_assert(holds_type<decltype(Tensor<bfloat16>() + Tensor<double>()), double>);
static_assert(holds_type<decltype(Tensor<half>() * std::complex<double>()), std::complex<float>>);
static_assert(holds_type<decltype(softmax(Tensor<half>(), 0)), half>);

// torch.finfo's figures.
static_assert(std::numeric_limits<half>::max() == 65504 &&
              std::numeric_limits<half>::lowest() == -65504);
static_assert(std::numeric_limits<half>::epsilon() == 0x1p-10F &&
              std::numeric_limits<half>::min() == 0x1p-14F);
static_assert(std::numeric_limits<bfloat16>::max() == 0x1.fep127F);
static_assert(std::numeric_limits<bfloat16>::epsilon() == 0x1p-7F &&
              std::numeric_limits<bfloat16>::min() == 0x1p-126F);

namespace {

/// The value of a bit pattern without its sign, from the definition. Infinity's gives the next
/// power of two.
template <class T>
double value_of(int bits) {
  constexpr int fraction_bits = std::same_as<T, half> ? 10 : 7;
  constexpr int bias = std::same_as<T, half> ? 15 : 127;
  const int exponent = bits >> fraction_bits;
  const int fraction = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
  return std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits);
}

}  // namespace

TEMPLATE_TEST_CASE("every 16-bit real converts exactly, and ties round to even",
                   "[behaviour.narrow]", half, bfloat16) {
  using T = TestType;
  const int finite = std::numeric_limits<T>::infinity().bits();
  std::vector<T> all;
  Numbers values;
  std::vector<float> between;
  std::vector<int> nearest;
  for (int bits = 0; bits < finite; ++bits) {
    const auto middle = static_cast<float>((value_of<T>(bits) + value_of<T>(bits + 1)) / 2);
    for (const int sign : {0, 0x8000}) {
      const float s = sign == 0 ? 1 : -1;
      all.push_back(T::from_bits(static_cast<std::uint16_t>(sign + bits)));
      values.push_back(s * value_of<T>(bits));
      between.insert(between.end(), {s * std::nextafter(middle, 0.0F), s * middle,
                                     s * std::nextafter(middle, HUGE_VALF)});
      nearest.insert(nearest.end(), {sign + bits, sign + bits + bits % 2, sign + bits + 1});
    }
  }
  CHECK_THAT(cast<double>(borrow(all)), Holds(values));
  const Tensor<T> rounded = borrow(between);
  CHECK(std::equal(nearest.begin(), nearest.end(), rounded.data(),
                   [](int bits, T x) { return x.bits() == bits; }));
  CHECK_THAT(cast<float>(cast<T>(tensor<double>({inf, -1e300, not_a_number}))),
             Holds({inf, -inf, not_a_number}));
  CHECK(std::isnan(float{T(std::bit_cast<float>(0x7f800001))}));
}

TEST_CASE("each operation is done in float, and rounded", "[behaviour.narrow]") {
  const Tensor x = tensor<half>({2048, 0.1, 0.001});
  CHECK_THAT(x + 1 + 1 - x, Holds({0, 2, 2}).within(1e-3));
  CHECK_THAT(x * 100000.0, Holds({inf, 10000, 100.0625}));
  CHECK_THAT(x == 0.1, Holds({0, 1, 0}));
  CHECK_THAT(cast<int>(x), Holds({2048, 0, 0}));
  CHECK_THAT(clamp(x, {.max = 0.5})[Slice(0, 1)], Holds({0.5}));
  CHECK((Fixed<half, 2>{1, 2} * 1.5)(1) == 3);
  CHECK((std::ostringstream() << x[Slice(0, 1)]).str() == "[2048.]");
}

TEST_CASE("a scaled product or quotient is rounded only once it is scaled", "[behaviour.narrow]") {
  const Tensor x = tensor<half>({256});
  static_assert(holds_type<decltype(addcmul(x, x, x)), half>);
  CHECK_THAT(addcmul(x, x, x, {.value = 0x1p-10}), Holds({320}));
  CHECK_THAT(addcdiv(x, x, x * 0x1p-18, {.value = 0x1p-10}), Holds({512}));
}

TEMPLATE_TEST_CASE("reductions accumulate in float", "[behaviour.narrow]", half, bfloat16) {
  const Tensor x = ones<TestType>({4096, 3});
  CHECK_THAT(sum(x, 0), Holds({4096, 4096, 4096}));
  CHECK_THAT(mean(x * 256), Holds({256}));
  CHECK_THAT(cumsum(x, 0)[-1], Holds({4096, 4096, 4096}));
  CHECK_THAT(norm(x * 256, 2, 0), Holds({16384, 16384, 16384}));
  CHECK_THAT(softmax(x, 0)[0], Holds({0x1p-12, 0x1p-12, 0x1p-12}));
  CHECK_THAT(var(tensor<TestType>({-256, 0, 0, 0, 256})), Holds({32768}));
  CHECK_THAT(sort(tensor<TestType>({2, -1, 0.5})).values, Holds({-1, 0.5, 2}));
  CHECK_THAT(amax(tensor<TestType>({-inf, -3})), Holds({-3}));
}

TEST_CASE("16-bit reals have gradients", "[behaviour.narrow]") {
  const Tensor weights = tensor<float>({{1, 2}, {3, 4}});
  const auto loss = [&](auto x) { return sum(square(x) * weights); };
  CHECK_THAT(grad(loss)(tensor<half>({0.5, 2})), Holds({4, 24}));
}
