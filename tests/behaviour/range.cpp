// Reductions whose results are in range, although a step of the plain formula is not.
#include "relative.hpp"

using namespace test;

TEST_CASE("a norm holds at every scale", "[behaviour.range]") {
  for (const double s : {1e20, 6e37, 1e-25, 1e-37}) {
    CAPTURE(s);
    const Tensor v = tensor({3 * s, 0, -4 * s});
    CHECK_THAT(norm(v), Near({5 * s}));
    CHECK_THAT(norm(v, 3), Near({std::cbrt(91) * s}));
    CHECK_THAT(norm(v, 1000), Near({4 * s}));
    CHECK_THAT(norm(tensor({3 * s, 4 * s}), -2), Near({2.4 * s}));
    CHECK_THAT(norm(v, -2), Near({0}));
    CHECK_THAT(cdist(view(v, {1, 3}), stack({v, zeros(3)})), Near({0, 5 * s}));
    for (const double weight : {1.0, 1e20, 1e-20}) {
      CHECK_THAT(pulled_back(OF_X(norm(x)), v, weight), Near({0.6 * weight, 0, -0.8 * weight}));
      const double unit = weight / std::cbrt(91 * 91);
      CHECK_THAT(pulled_back(OF_X(norm(x, 3)), v, weight), Near({9 * unit, 0, -16 * unit}));
    }
  }
  CHECK_THAT(
      norm(tensor({{3e20, 4e20}, {0, 0}, {3e-30, 4e-30}, {inf, 1}, {not_a_number, 1}}), 2, 1),
      Near({5e20, 0, 5e-30, inf, not_a_number}));
  CHECK_THAT(norm(tensor({1e30, 1e-30}), 1.0 / 64),
             Near({std::pow(std::pow(1e30, 1.0 / 64) + std::pow(1e-30, 1.0 / 64), 64)}, 2e-5));
  CHECK_THAT(norm(tensor({3 * 0x1p-149, 4 * 0x1p-149})), Near({5 * 0x1p-149}));
  CHECK_THAT(pulled_back(OF_X(norm(x)), full({4}, 3e38)), Near(Numbers(4, 0.5)));
  CHECK_THAT(frobenius_norm(Fixed<float, 2>{3e-30F, 4e-30F}, 0), Near({5e-30}));
  CHECK_THAT(norm(tensor<double>({3e200, 4e200})), Near({5e200}, 1e-15));
  CHECK_THAT(norm(tensor<double>({3e-200, 4e-200})), Near({5e-200}, 1e-15));
  CHECK_THAT(norm(tensor<bfloat16>({3 * 0x1p100, 4 * 0x1p100})), Near({5 * 0x1p100}));
  CHECK_THAT(norm(full({1}, std::complex(3e30, 4e30))), Near({5e30}));
}

TEST_CASE("so do its tangent and its second derivative", "[behaviour.range]") {
  const auto length = [](auto x) { return norm(x); };
  const Tensor along = tensor({1, 2, 7});
  for (const double s : {1.0, 1e-15, 1e30, 1e-30}) {
    CAPTURE(s);
    const Tensor v = tensor({3 * s, 0, -4 * s});
    CHECK_THAT(jvp(length, v, along).tangent, Near({-5}));
    // (t - u (u . t)) / |v|, with u = v / |v|.
    CHECK_THAT(hvp(length, v, along), Near({0.8 / s, 0.4 / s, 0.6 / s}, 1e-5));
  }
}

TEST_CASE("a direction does not depend on the scale", "[behaviour.range]") {
  for (const double s : {1e20, 8e37, 1e-30, 0x1p-149}) {
    CAPTURE(s);
    const Tensor v = tensor({{3 * s, 4 * s}, {0, 2}});
    CHECK_THAT(normalize(v, {.eps = 0}), Near({0.6, 0.8, 0, 1}));
    CHECK_THAT(normalize(v, {.p = 1, .eps = 0}), Near({3.0 / 7, 4.0 / 7, 0, 1}));
    CHECK_THAT(cosine_similarity(v, tensor({4e30, 3e30}), {.eps = 0}), Near({0.96, 0.6}));
  }
  CHECK_THAT(normalize(tensor({{3e-30, 4e-30}, {0, 0}})), Near({3e-18, 4e-18, 0, 0}));
  CHECK_THAT(pulled_back(OF_X(normalize(x)), tensor({{3e30, 4e30}})),
             Near({0.032e-30, -0.024e-30}, 1e-5));
}

TEST_CASE("a mean is in range if its terms are", "[behaviour.range]") {
  const Tensor rows = tensor({{3e38, 2e38}, {0x1p-149, 3 * 0x1p-149}, {inf, -3e38}});
  CHECK_THAT(mean(rows, 1), Near({2.5e38, 0x1p-148, inf}));
  CHECK_THAT(mean(-rows, 1), Near({-2.5e38, -0x1p-148, -inf}));
  CHECK_THAT(pulled_back(OF_X(mean(x, 1)), rows), Near(Numbers(6, 0.5)));
  CHECK_THAT(mean(full<double>({1000}, 1e308)), Near({1e308}, 1e-14));
  CHECK_THAT(mean(full<half>({1000}, 60000)), Near({60000}));
}

TEST_CASE("a spread holds at every scale, and far from 0", "[behaviour.range]") {
  for (const double s : {1e19, 1e30, 1e38, 1e-18, 1e-30}) {
    CAPTURE(s);
    const Tensor v = tensor({3 * s, 3 * s, 3 * s, -3 * s});
    CHECK_THAT(weft::std(v), Near({3 * s}));
    CHECK_THAT(pulled_back(OF_X(weft::std(x)), v), Near({1.0 / 6, 1.0 / 6, 1.0 / 6, -0.5}));
    if (s < 1e38) CHECK_THAT(pulled_back(OF_X(var(x)), v), Near({s, s, s, -3 * s}));
  }
  CHECK_THAT(var(repeat(tensor({1e19, -1e19}), {50}), {.correction = 0}), Near({1e38}));
  CHECK_THAT(var(tensor({3e38, -3e38, 3e38})), Near({inf}));
  CHECK_THAT(var(tensor({inf, 1})), Near({not_a_number}));
  CHECK_THAT(weft::std(tensor<double>({1e300, 2e300, 3e300})), Near({1e300}, 1e-15));
  for (const double level : {1500.1, 1.1e30, 3.3e38, 1.1e-30}) {
    CHECK_THAT(var(full({768}, level)), Near({0}));
    CHECK_THAT(pulled_back(OF_X(weft::std(x)), full({7}, level)), Near(Numbers(7, 0)));
  }
  CHECK_THAT(var(tensor({0x1p23, 0x1p23, 0x1p23 + 1})), Near({1.0 / 3}));
}

TEST_CASE("a product may leave the range and come back", "[behaviour.range]") {
  CHECK_THAT(prod(tensor({{1e30, 1e30, 1e-30, 1e-30},
                          {1e-30, 1e30, 1e-30, 1e30},
                          {1e-22, 1e-22, 1e30, 1},
                          {1e30, 1e30, 0, 1},
                          {1e-30, 1e-30, 1, 1},
                          {inf, 1e-30, 1e-30, -1}}),
                  1),
             Near({1, 1, 1e-14, 0, 0, -inf}));
  CHECK_THAT(prod(cat({full({5000}, 2.0), full({5000}, 0.5)})), Near({1}));
  const Tensor wide = tensor<double>({1e200, 1e200, 1e-300, 1e-300, 1e-300, 1e250});
  CHECK_THAT(prod(wide), Near({1e-250}, 1e-15));
  CHECK_THAT(cumprod(wide, 0), Near({1e200, inf, 1e100, 1e-200, 0, 1e-250}, 1e-15));
  CHECK_THAT(cumsum(tensor<double>({1e308, 1e308, -1e308}), 0), Near({1e308, inf, 1e308}));

  CHECK_THAT(imag(prod(complex(zeros(3), tensor({1e-30, 1e30, 1e-30})))), Near({-1e-30}));

  const auto product = [](auto x) { return prod(x); };
  const Tensor v = tensor({1e30, 1e30, 1e-30, 1e-30});
  CHECK_THAT(pulled_back(OF_X(prod(x)), v), Near({1e-30, 1e-30, 1e30, 1e30}));
  CHECK_THAT(pulled_back(OF_X(prod(x)), tensor({1e30, 1e30, 0, 1e-30})), Near({0, 0, 1e30, 0}));
  CHECK_THAT(jvp(product, v, v).tangent, Near({4}));
  CHECK_THAT(hvp(product, v, v), Near({3e-30, 3e-30, 3e30, 3e30}));
  CHECK_THAT(hvp(product, tensor({2, 0, 5}), tensor({1, 10, 100})), Near({50, 205, 20}));
}

TEST_CASE("the logarithm of a probability near 1 keeps its digits", "[behaviour.range]") {
  for (const Int width : {2, 37}) {
    const Tensor logits = full({width}, -30.0);
    logits(1) = 0;
    const double others = static_cast<double>(width - 1) * std::exp(-30.0);
    CHECK_THAT(log_softmax(logits, 0)[Slice(0, 2)], Near({-30, -others}));
    CHECK_THAT(logsumexp(logits), Near({others}));
    CHECK_THAT(logsumexp(Var(logits)).value(), Near({others}));
    CHECK_THAT(pulled_back(OF_X(log_softmax(x, 0)[1]), logits)[Slice(0, 2)],
               Near({-std::exp(-30.0), others}));
  }
  CHECK_THAT(logsumexp(tensor({{0, -30}, {-inf, -inf}, {0, 0}, {inf, 0}}), 1),
             Near({std::exp(-30.0), -inf, std::log(2.0), inf}));
}

TEST_CASE("a quantile may lie between distant or infinite elements", "[behaviour.range]") {
  const Tensor rows = tensor({{-3e38, 3e38}, {-inf, 1}, {1, inf}, {inf, inf}, {1, 5}});
  CHECK_THAT(quantile(rows, 0.25, 1), Near({-1.5e38, -inf, inf, inf, 2}));
  CHECK_THAT(quantile(rows, 0, 1), Near({-3e38, -inf, 1, inf, 1}));
}

TEST_CASE("16-bit numbers are counted and subtracted in float", "[behaviour.range]") {
  CHECK_THAT(pulled_back(OF_X(amax(x)), ones<half>({1 << 17}))[0], Near({0x1p-17}));
  CHECK_THAT(diff(tensor<half>({-40000, 30016, 60000}), 2), Near({-40032}));
  CHECK_THAT(cumsum(ones<bfloat16>({1024}), 0)[-1], Near({1024}));
}

TEST_CASE("evenly spaced numbers may span the whole range", "[behaviour.range]") {
  CHECK_THAT(linspace<double>(-1.6e308, 1.6e308, 5), Near({-1.6e308, -8e307, 0, 8e307, 1.6e308}));
  CHECK_THAT(linspace<double>(0, 0x1p-1073, 7)[2], Near({0x1p-1074}));
  CHECK_THAT(linspace(1, inf, 3), Near({1, inf, inf}));
  CHECK_THAT(arange<double>(-1.5e308, 1.6e308, 1e308), Near({-1.5e308, -5e307, 5e307, 1.5e308}));
  CHECK_THAT(arange<double>(0, 1e-300, 1e300), Near({0}));
  CHECK_THAT(arange(1, 2, inf), Near({1}));
  CHECK_THAT(fft::rfftfreq<double>(4, 1e308), Near({0, 0.25e-308, 0.5e-308}));
  CHECK_THAT(hann_window<double>(100000)[1], Near({9.869604397842389e-10}, 1e-14));
}

TEST_CASE("a transform that divides by its length does not overflow first", "[behaviour.range]") {
  for (const Int n : {8, 67}) {
    const Tensor spectra = expand(tensor({{3e38}, {1e-36}}), {2, n});
    CHECK_THAT(select(eval(real(fft::ifft(spectra))), 1, 0), Near({3e38, 1e-36}));
    CHECK_THAT(select(fft::irfft(spectra, n), 1, 0), Near({3e38, 1e-36}));
  }
}

TEST_CASE("a distribution may be as wide as the range", "[behaviour.range]") {
  const auto drawn = [](const auto& draw) {
    Generator generator(1);
    return draw(RandomOptions{.generator = generator});
  };
  const auto uniform = [&](double s) {
    return drawn([=](auto options) { return uniform_real(-3 * s, 3 * s, 50, options); });
  };
  CHECK_THAT(uniform(0x1p126) / 0x1p126, Near(numbers_of(uniform(1))));
  const auto bell = [&](double s) {
    return drawn([=](auto options) { return normal(-3 * s, 3 * s, 50, options); });
  };
  CHECK_THAT(bell(0x1p126), Near(numbers_of(bell(1) * 0x1p126)));
}

TEST_CASE("an unlikely event does not happen whenever a draw is 0", "[behaviour.range]") {
  // Element `zero_at` of this stream is the first whose leading 24 bits are all 0.
  constexpr std::uint64_t zero_at = 600802;
  const auto stream = [] {
    Generator generator(0);
    generator.set_offset(zero_at);
    return generator;
  };
  Generator first = stream();
  REQUIRE(rand(1, {.generator = first}).item() == 0);
  for (const double p : {0.0, 1e-30, 1e-12, 1e-7, 1.0}) {
    Generator each = stream();
    CHECK_THAT(bernoulli(full({1}, p), {.generator = each}), Near({p > 6e-8 ? 1.0 : 0.0}));
    each = stream();
    CHECK((dropout(ones(1), {.p = p, .generator = each}).item() == 0) == (p > 6e-8));
  }
}
