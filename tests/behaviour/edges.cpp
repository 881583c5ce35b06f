// Infinities, NaN, ties and kinks. Expected values are PyTorch's.
#include "support.hpp"

using namespace test;

namespace {

constexpr double missing = not_a_number;

Tensor<double> numbers(const detail::Braces<double>& values) { return tensor<double>(values); }

/// The slopes of `f` at each of `x`.
#define SLOPES(x, ...) grad([](auto a) { return sum(__VA_ARGS__); })(x)

}  // namespace

TEST_CASE("NaN ranks highest, and the first of equals wins", "[behaviour.edges]") {
  const Tensor x = numbers({2, missing, -0.0, inf, 0, missing, -inf});
  CHECK_THAT(argsort(x), Holds({6, 2, 4, 0, 3, 1, 5}));
  CHECK_THAT(topk(x, 3).indices, Holds({1, 5, 3}));
  CHECK((argmax(x).item() == 1 && argmin(x).item() == 1 && median(x, 0).indices.item() == 1));
  CHECK_THAT(unique(x).counts, Holds({1, 2, 1, 1, 1, 1}));
  CHECK_THAT(searchsorted(numbers({0, 1, missing}), x), Holds({2, 2, 0, 2, 0, 2, 0}));
  CHECK_THAT(argmax(tensor<std::uint8_t>({{1, 200, 200}, {7, 7, 7}}), 1), Holds({1, 0}));
  CHECK_THAT(sort(tensor<Int>({Int{1} << 62, -1, (Int{1} << 62) - 1})).indices, Holds({1, 2, 0}));
}

TEST_CASE("sorting agrees with the standard library", "[behaviour.edges]") {
  Dice dice(1);
  for (int trial = 0; trial < 20; ++trial) {
    const Tensor x = dice.scattered<int>({dice.between(1, 600), 3});
    Numbers column = numbers_of(x[{Slice(), 2}]);
    std::sort(column.begin(), column.end());
    const Int k = dice.between(1, x.size(0));
    CHECK_THAT((sort(x, 0).values[{Slice(), 2}]), Holds(column));
    CHECK(kthvalue(x, k, 0).values(2) == column[static_cast<std::size_t>(k - 1)]);
  }
}

TEST_CASE("sums of exponentials neither overflow nor vanish", "[behaviour.edges]") {
  const Tensor x = numbers({{-inf, -inf}, {1000, 1000}, {inf, 0}, {-1000, -inf}});
  const double both = 1000 + std::log(2.0);
  CHECK_THAT(logsumexp(x, 1), Holds({-inf, both, inf, -1000}).within(1e-15));
  CHECK_THAT(logaddexp(select(x, 1, 0), select(x, 1, 1)),
             Holds({-inf, both, inf, -1000}).within(1e-15));
  CHECK_THAT(softmax(x[Slice(1, none, 2)], 1), Holds({0.5, 0.5, 1, 0}));
  CHECK_THAT(xlogy(0, numbers({-1, 0, inf, missing})), Holds({0, 0, 0, missing}));
  CHECK_THAT(logit(numbers({0, 1, 2, missing})), Holds({-inf, inf, missing, missing}));
  CHECK(close(1e12 * logit(numbers(0.5 + 0x1p-40)).item(), 1e12 * 0x1p-38, 1e-15));
  CHECK(close(var(arange<double>(3) + 1e9).item(), 1, 1e-15));
  CHECK(cumsum(full({1 << 20}, 0.1F), 0)(-1) == 0.1F * (1 << 20));
}

TEST_CASE("activations hold at the extremes", "[behaviour.edges]") {
  const Tensor x = numbers({-1e300, 1e300, missing});
  CHECK_THAT(softplus(x), Holds({0, 1e300, missing}));
  CHECK_THAT(gelu(x) + gelu(x, {.approximate = "tanh"}) + mish(x) + silu(x),
             Holds({0, 4e300, missing}));
  CHECK_THAT(elu(x), Holds({-1, 1e300, missing}));
  CHECK_THAT(hardshrink(x) + softshrink(x) + relu6(x), Holds({-2e300, 2e300, missing}));
  CHECK(close(1e23 * gelu(numbers(-10)).item(), -7.619853024160527, 1e-13));
  CHECK_FAILS("approximate \"fast\" is none of", gelu(x, {.approximate = "fast"}));
  CHECK_FAILS("weights of shape [2] do not fit", prelu(x, ones(2)));
  CHECK_FAILS("is odd", glu(x));
}

TEST_CASE("slopes at kinks and zeros are PyTorch's", "[behaviour.edges]") {
  const Tensor x = numbers({-3, 0, 3});
  CHECK_THAT(SLOPES(x, hardswish(a)), Holds({0, 0.5, 1}));
  CHECK_THAT(SLOPES(x, relu6(2 * a) + leaky_relu(a, 0.25)), Holds({0.25, 0.25, 1}));
  CHECK_THAT(SLOPES(x, softshrink(a, 3) + elu(a * 0 + a, 2) * (a == 0)), Holds({0, 2, 0}));
  CHECK_THAT(SLOPES(x * 0, log_sigmoid(a) + logaddexp(a, 0)), Holds({1, 1, 1}));
  CHECK_THAT(SLOPES(x, prod(a)), Holds({0, -9, 0}));
  CHECK_THAT(SLOPES(x * 0, norm(a, 3) + weft::std(a)), Holds({0, 0, 0}));
  CHECK_THAT(SLOPES(x * 0, max(a, 0).values), Holds({1, 0, 0}));
}

TEST_CASE("second derivatives pass through scans and indices", "[behaviour.edges]") {
  // x0^2 + (x0 x1)^2 + (x0 x1 x2)^2 + 2 x2^2, at a point with a zero.
  const auto f = [](auto x) {
    return sum(square(cumprod(x, 0))) + sum(square(x[tensor<int>({2, 2})]));
  };
  CHECK_THAT(hessian(f)(numbers({2, 0, 3})), Holds({2, 0, 0, 0, 80, 0, 0, 0, 4}));
}

TEST_CASE("forward mode nests around running products", "[behaviour.edges]") {
  // The direction depends on the point, so that the outer level tracks it too.
  const auto slope = [](auto x) {
    return jvp([](auto a) { return cumprod(a, 0); }, x, x * x + 1).tangent;
  };
  CHECK_THAT(jvp(slope, numbers({2, 0, 3}), numbers({0.5, 2, -1})).tangent, Holds({2, 10.5, 69.5}));
}

TEST_CASE("quantization saturates, and its fake passes slopes through", "[behaviour.edges]") {
  const Tensor x = tensor<float>({{-100, 0.25, 0.75}, {1, 2, 1e30}});
  const auto q = quantize_per_tensor<std::int8_t>(x, 0.5, 10);
  CHECK_THAT(q.values, Holds({-128, 10, 12, 12, 14, 127}));
  CHECK_THAT(dequantize(q), Holds({-69, 0, 1, 1, 2, 58.5}));
  CHECK(quantize_per_tensor<int>(x, 1, 0).values(1, 2) == std::numeric_limits<int>::max());

  const Tensor scales = tensor<float>({0.25, 2});
  const Tensor offsets = tensor<int>({0, 3});
  const Numbers restored{0, 0.25, 0.75, 0, 2, 504};
  CHECK_THAT(dequantize(quantize_per_channel<std::uint8_t>(x, scales, offsets, 0)),
             Holds(restored));
  CHECK_THAT(fake_quantize_per_channel_affine(x, scales, offsets, 0, 0, 255), Holds(restored));
  CHECK_THAT(SLOPES(x, fake_quantize_per_tensor_affine(a, 0.5, 0, 0, 3)),
             Holds({0, 1, 1, 1, 0, 0}));
  CHECK_FAILS("scale 0 is not positive", quantize_per_tensor<std::int8_t>(x, 0, 0));
  CHECK_FAILS("zero point 300", quantize_per_tensor<std::uint8_t>(x, 1, 300));
  CHECK_FAILS("do not fit dimension 1", quantize_per_channel<std::int8_t>(x, scales, offsets, 1));
}

TEST_CASE("reductions of a Fixed give a Fixed, with the values that a tensor gives",
          "[behaviour.edges]") {
  constexpr Fixed<double, 2, 3> m{{3, 0, 2}, {-1, 5, 5}};
  static_assert(argmax(m) == 4 && argmin(m, dim_c<0>)(1) == 0 && prod(m, dim_c<1>)(1) == -25);
  static_assert(any(m < 0) && !all(m) && count_nonzero(m) == 5 && var(m, dim_c<1>)(1) == 12);
  static_assert(equal(m, m) && !equal(m, t(m)));
  const Tensor x = m;
  CHECK(allclose(softmax(m, dim_c<1>), softmax(x, 1)));
  CHECK(allclose(log_softmax(m, dim_c<0>), log_softmax(x, 0)));
  CHECK(allclose(logsumexp(m) + weft::std(m), logsumexp(x) + weft::std(x)));
  CHECK_THAT(SLOPES(m, prod(a, dim_c<1>)), Holds({0, 6, 0, 25, -5, -5}));
  CHECK_THAT(SLOPES(m, silu(a) * (a == 0) + cumsum(a, 1)), Holds({3, 2.5, 1, 3, 2, 1}));
}

TEST_CASE("closed forms hold for narrow and complex elements, and at extreme scales",
          "[behaviour.edges]") {
  CHECK(norm(Fixed<std::complex<float>, 2>{std::complex(0.F, 3.F), std::complex(4.F, 0.F)}) == 5);
  const auto wide = cast<half>(Fixed<float, 2>{300, 400});
  CHECK_THAT(norm(wide), Holds({500}));
  CHECK_THAT(normalize(wide), Holds({0.6, 0.8}).within(1e-3));
  CHECK_THAT(inv(cast<half>(Fixed<float, 2, 2>{{512, 0}, {0, 256}})) * 512, Holds({1, 0, 0, 2}));
  for (const float scale : {1e-20F, 1e20F}) {
    const Fixed<float, 3, 3> m{{1, 2, 0}, {0, 4, 0}, {0, 0, 8}};
    CHECK_THAT(inv(m * scale) * scale, Holds({1, -0.5, 0, 0, 0.25, 0, 0, 0, 0.125}).within(1e-6));
  }
  CHECK_FAILS("singular", inv(Fixed<float, 2, 2>{{0, 0}, {1, 2}}));
}

TEMPLATE_TEST_CASE("gelu keeps its relative accuracy in the tail", "[behaviour.edges]", float,
                   double) {
  const double reach = sizeof(TestType) == 4 ? 12.9 : 37.4;
  const Tensor x = linspace<TestType>(-reach, reach, 20000);
  const Tensor y = gelu(x);
  long double worst = 0;
  for (Int i = 0; i < x.numel(); ++i) {
    const long double at = x.data()[i];
    const long double exact = at * std::erfc(-at / std::sqrt(2.0L)) / 2;
    worst = std::max(worst, std::abs(y.data()[i] / exact - 1) / (4 + at * at));
  }
  CHECK(worst <= std::numeric_limits<TestType>::epsilon());
  CHECK_THAT(gelu(tensor<TestType>({-1e30, -50, 0, 50, not_a_number})),
             Holds({0, 0, 0, 50, not_a_number}));
}

TEST_CASE("negative widths and indices, and bounds between integers", "[behaviour.edges]") {
  const Tensor x = iota({4});
  CHECK_THAT(pad(x, {-1, 2}, {.mode = "circular"}), Holds({1, 2, 3, 1, 2}));
  CHECK_THAT(pad(x, {2, -1}, {.mode = "circular"}), Holds({1, 2, 0, 1, 2}));
  CHECK_THAT(take_along_dim(x, tensor<Int>({-1, 0}), 0), Holds({3, 0}));
  CHECK_FAILS("0.5 is no integer", clamp(tensor<int>({0, 1}), {.min = 0.5}));
}

TEST_CASE("batch_norm updates both running statistics, or neither", "[behaviour.edges]") {
  const Tensor centre = zeros({2});
  const Tensor spread = expand(ones({1}), {2});
  CHECK_FAILS("broadcast", batch_norm(iota({3, 2}), centre, spread, {.training = true}));
  CHECK_THAT(centre, Holds({0, 0}));
}
