#include <thread>

#include "support.hpp"

using namespace test;

namespace {

constexpr Int many = 20000;

/// Kolmogorov's statistic times the root of the count, which exceeds 1.95 once in 1000 samples.
double misfit(const Tensor<double>& sample, double (*distribution)(double)) {
  Numbers x = numbers_of(sample);
  std::sort(x.begin(), x.end());
  const auto count = static_cast<double>(x.size());
  double worst = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    worst = std::max(worst, std::abs(distribution(x[i]) - (static_cast<double>(i) + 0.5) / count));
  }
  return worst * std::sqrt(count);
}

double bell(double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }

Tensor<double> shares(const Tensor<Int>& x) {
  return cast<double>(bincount(flatten(x))) / x.numel();
}

}  // namespace

TEST_CASE("the stream is Threefry-2x32-20, whatever the lanes", "[behaviour.random]") {
  // The known answers that its authors publish, as the leading 26 and 27 bits of the two words.
  const auto unit = [](std::uint32_t low, std::uint32_t high) {
    return (high >> 6) * 0x1p-26 + (low >> 5) * 0x1p-53;
  };
  Generator zero(0);
  CHECK(rand<double>(1, {.generator = zero}).item() == unit(0x6b200159, 0x99ba4efe));
  Generator digits(0x0370734413198a2e);
  digits.set_offset(0x85a308d3243f6a88 - 37);
  CHECK(rand<double>(50, {.generator = digits})(37) == unit(0xc4923a9c, 0x483df7a0));
  Generator full(~std::uint64_t{0});
  full.set_offset(~std::uint64_t{0} - 3);
  const Tensor across_the_carry = rand<double>(5, {.generator = full});
  CHECK(across_the_carry(3) == unit(0x1cb996fc, 0xbb002be7));
  full.set_offset(0);
  CHECK(across_the_carry(4) == rand<double>({}, {.generator = full}).item());
}

TEST_CASE("a seed repeats its draws, and a generator leaves the others alone",
          "[behaviour.random]") {
  manual_seed(7);
  const Tensor first = randn(40);
  const Tensor second = randn(40);
  CHECK(!any(first == second).item());
  CHECK_THAT(first - first, Holds(Numbers(40)));

  Generator own(7);
  manual_seed(7);
  CHECK(equal(randn(40, {.generator = own}), first));
  CHECK(equal(cat({randn(3), randn(37)}), first));
  CHECK(equal(Tensor(empty(40).normal_({.generator = own})), second));

  Tensor<float> drawn;
  manual_seed(7);
  std::thread([&] { drawn = randn(40); }).join();
  CHECK(equal(drawn, first));
}

TEMPLATE_TEST_CASE("real distributions have their shapes", "[behaviour.random]", float, double) {
  using T = TestType;
  manual_seed(1);
  CHECK(misfit(rand<T>(many), [](double x) { return x; }) < 1.95);
  CHECK(misfit(uniform_real<T>(-1, 3, many), [](double x) { return (x + 1) / 4; }) < 1.95);
  CHECK(misfit(randn<T>(many), bell) < 1.95);
  CHECK(misfit(normal(full<T>(many, 3), 2), [](double x) { return bell((x - 3) / 2); }) < 1.95);
  CHECK(misfit(empty<T>(many).exponential_(2), [](double x) { return -std::expm1(-2 * x); }) <
        1.95);
  CHECK(misfit(standard_gamma(full<T>(many, 0.5)),
               [](double x) { return std::erf(std::sqrt(x)); }) < 1.95);
  CHECK(misfit(standard_gamma(full<T>(many, 2)),
               [](double x) { return 1 - (1 + x) * std::exp(-x); }) < 1.95);
  const Tensor simplex = sample_dirichlet(expand(tensor<T>({3, 1}), {many, 2}));
  CHECK(misfit(select(simplex, 1, 0), [](double x) { return x * x * x; }) < 1.95);
  const Tensor pairs = randn<T>({many, 2});
  CHECK(misfit(sum(pairs, 1) / std::sqrt(2.0), bell) < 1.95);
}

TEST_CASE("intervals are half open, and extreme parameters end", "[behaviour.random]") {
  manual_seed(1);
  CHECK(max(rand<bfloat16>(many)).item() == 1 - 0x1p-8);
  CHECK(max(uniform_real<half>(1000, 1001, many)).item() == 1000.5);
  CHECK(close(mean(square(abs(randn<std::complex<double>>(many)))).item(), 1, 0.02));
  CHECK(all(standard_gamma(tensor<double>({5e-324, 1e-5, 1e300})) > 0).item());
  CHECK_THAT(sum(sample_dirichlet(full<double>({2, 3}, 1e-9)), 1), Holds({1, 1}).within(1e-12));
  CHECK(standard_gamma(empty({0, 2})).shape() == Shape{0, 2});
}

TEST_CASE("integers are equally likely", "[behaviour.random]") {
  manual_seed(1);
  CHECK_THAT(shares(randint(-2, 3, many) + 2), Holds(Numbers(5, 0.2)).within(0.01));
  // A remainder of 64 bits would favour the lowest third of this range twofold.
  const Tensor wide = randint(std::numeric_limits<Int>::min(), Int{1} << 62, many);
  CHECK_THAT(shares((wide >> 62) + 2), Holds(Numbers(3, 1.0 / 3)).within(0.01));
  CHECK_THAT(shares(wide & 1), Holds({0.5, 0.5}).within(0.01));
  CHECK(max(randint<std::uint8_t>(256, {many})).item() == 255);

  Tensor orders = empty<Int>(1200);
  for (Int& order : orders) order = sum(randperm(3) * tensor<Int>({3, 1, 0})).item();
  CHECK_THAT(unique(orders).counts / 1200.0, Holds(Numbers(6, 1.0 / 6)).within(0.03));
}

TEST_CASE("choices follow their weights", "[behaviour.random]") {
  manual_seed(1);
  CHECK_THAT(mean(bernoulli(expand(tensor({0, 0.3, 1}), {many, 3})), 0),
             Holds({0, 0.3, 1}).within(0.01));
  CHECK_THAT(shares(empty<Int>(many).bernoulli_(0.25)), Holds({0.75, 0.25}).within(0.01));
  const Tensor weights = tensor<double>({0, 1e308, 0, 1.5e308, 0});
  CHECK_THAT(shares(multinomial(weights, many, {.replacement = true})),
             Holds({0, 0.4, 0, 0.6}).within(0.01));
  const Tensor pairs = multinomial(expand(weights, {many, 5}), 2);
  CHECK_THAT(shares(select(pairs, 1, 0)), Holds({0, 0.4, 0, 0.6}).within(0.01));
  CHECK(all(sum(pairs, 1) == 4).item());
}

TEST_CASE("bad parameters are errors", "[behaviour.random]") {
  const Tensor x = ones(3);
  CHECK_FAILS("no integer from 3 up to 3", randint(3, 3, 1));
  CHECK_FAILS("does not hold", randint<std::int8_t>(0, 129, 1));
  CHECK_FAILS("does not hold", randperm<std::uint8_t>(257));
  CHECK_FAILS("negative size", randperm(-1));
  CHECK_FAILS("the interval from 1 to 0", x.uniform_(1, 0));
  CHECK_FAILS("standard deviation", x.normal_(0, -1));
  CHECK_FAILS("standard deviation", normal(x, -x));
  CHECK_FAILS("probability", bernoulli(x * not_a_number));
  CHECK_FAILS("positive and finite", standard_gamma(x * inf));
  CHECK_FAILS("not negative", multinomial(-x, 1));
  CHECK_FAILS("needs 4 weights", multinomial(x, 4));
  CHECK_FAILS("p is 1.5", dropout_(x, {.p = 1.5}));
  CHECK_FAILS("no channels", feature_dropout(x));
  CHECK_THAT(x, Holds({1, 1, 1}));
}

TEST_CASE("dropout keeps the mean, and drops what it says", "[behaviour.random]") {
  manual_seed(1);
  const Tensor x = ones({50, 100, 2, 2});
  const auto [values, inverse, counts] = unique(dropout(x, 0.2));
  CHECK_THAT(values, Holds({0, 1.25}));
  CHECK_THAT(counts / many, Holds({0.2, 0.8}).within(0.01));
  CHECK(!any(dropout(x, 1)).item());

  const auto varies = [](const Tensor<float>& y, const Dims& dims) {
    return any(amax(y, dims) != amin(y, dims)).item();
  };
  for (const Tensor<float>& y :
       {dropout2d(x), feature_dropout(x), feature_alpha_dropout(x, 0.5, true)}) {
    CHECK((!varies(y, {2, 3}) && varies(y, 1) && varies(y, 0)));
  }
  CHECK((!varies(dropout3d(x), {1, 2, 3}) && !varies(dropout1d(flatten(x, 1)), 1)));

  const Tensor z = randn(many);
  alpha_dropout_(z, {.p = 0.3, .training = true});
  CHECK_THAT(stack({mean(z), var(z)}), Holds({0, 1}).within(0.02));
  const Tensor slopes = -rrelu(-x, {.lower = 0.1, .upper = 0.3, .training = true});
  CHECK(misfit(flatten(slopes), [](double s) { return (s - 0.1) / 0.2; }) < 1.95);
}

TEST_CASE("derivatives see the same draws, also when they are replayed", "[behaviour.random]") {
  const Tensor x = ones(64);
  manual_seed(3);
  const Tensor kept = dropout(x);
  const Tensor later = rand(3);
  manual_seed(3);
  const auto loss = [](auto u) { return sum(checkpoint([](auto v) { return dropout(v); }, u)); };
  CHECK(equal(grad(loss)(x), kept));
  CHECK(equal(rand(3), later));
}

TEST_CASE("so do the transforms that run a function several times", "[behaviour.random]") {
  const Tensor x = ones<double>(12);
  manual_seed(3);
  const Tensor kept = dropout(x);
  const auto f = [](auto u) { return sum(dropout(square(u))) / 2; };
  manual_seed(3);
  CHECK(equal(hessian(f)(x), diag(kept)));
  manual_seed(3);
  CHECK(equal(grad([=](auto u) { return sum(grad(f)(u)); })(x), kept));
  manual_seed(3);
  const auto pulled = [&](auto u) { return vjp(f, u).pullback(ones<double>({})); };
  CHECK(equal(jvp(pulled, x, x).tangent, kept));
  CHECK(gradcheck(f, x));
}
