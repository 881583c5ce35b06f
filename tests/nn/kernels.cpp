// The kernels of products, convolutions and attention against naive loops, at ragged sizes. The
// numbers are small integers wherever they can be, so that every sum is exact.
#include "support.hpp"

namespace test::kernels {
namespace {

constexpr Int lanes = detail::simd::Register<float>::size;
constexpr Int panel = detail::panel_width<float>;

/// x wᵀ, for matrices.
Numbers naive_linear(const auto& x, const auto& w) {
  const Numbers xs = numbers_of(x), ws = numbers_of(w);
  const Int k = x.size(1);
  Numbers y;
  for (Int i = 0; i < x.size(0); ++i) {
    for (Int j = 0; j < w.size(0); ++j)
      y.push_back(
          std::inner_product(xs.data() + i * k, xs.data() + (i + 1) * k, ws.data() + j * k, 0.0));
  }
  return y;
}

/// Each of the three sizes takes every value up to a few tiles, while the others are random.
void for_each_size(const auto& visit) {
  Dice dice(1);
  const auto few = [&](Int most) { return dice.between(1, most); };
  for (Int m = 0; m <= 40; ++m) visit(dice, m, few(panel + 9), few(3 * lanes));
  for (Int n = 0; n <= 8 * lanes + panel + 1; ++n)
    visit(dice, few(n % 2 == 0 ? 2 : 8), n, few(lanes + 4));
  for (Int k = 0; k <= 4 * lanes + 1; ++k) visit(dice, few(5), few(lanes + 4), k);
  for (const Int m : {1, 7, 13}) visit(dice, m, panel + 3, 390), visit(dice, m, 9 * lanes, 801);
}

/// Whole numbers, with 127 in every row if it is to be quantized without loss.
template <class W>
Tensor<float> whole_weights(Dice& dice, const Shape& shape, Int outputs_along = 0) {
  Tensor<float> w = clone(dice.scattered<float>(shape));
  if (std::integral<W> && w.numel() > 0) {
    Tensor<float> first = movedim(w, outputs_along, 0);
    while (first.dim() > 1) first = select(first, -1, 0);
    first.fill_(127);
  }
  return w;
}

TEMPLATE_TEST_CASE("a linear layer is its sums, at every size", "[nn.kernels]", float, half,
                   bfloat16, std::int8_t) {
  for_each_size([](Dice& dice, Int m, Int n, Int k) {
    CAPTURE(m, n, k);
    const Tensor x = clone(dice.scattered<float>({m, k}));
    const Tensor w = whole_weights<TestType>(dice, {n, k});
    const Tensor bias = dice.scattered<float>(n), skip = dice.scattered<float>({m, n});
    const Numbers plain = naive_linear(x, w);
    Numbers fused = plain;
    for (Int i = 0; i < m * n; ++i)
      fused.data()[i] = std::max(fused.data()[i] + bias(i % n) + skip(i / n, i % n), 0.0);

    const Tensor<TestType> by_rows = cast<TestType>(w), by_columns = t(clone(t(by_rows)));
    const PackedWeight<TestType> packed(w);
    REQUIRE_THAT(linear(x, by_rows, bias, skip, nn::ReLU()), Holds({m, n}, fused));
    REQUIRE_THAT(linear(x, by_columns, bias, skip, nn::ReLU()), Holds(fused));
    REQUIRE_THAT(linear(x, packed, bias, skip, [](auto y) { return clamp_min(y, 0); }),
                 Holds({m, n}, fused));
    REQUIRE_THAT(linear(x, packed), Holds(plain));
    REQUIRE_THAT(t(matmul(by_rows, t(x))), Holds(plain));
  });
}

TEMPLATE_TEST_CASE("a product of bytes is its sums, at every size", "[nn.kernels]", std::int8_t,
                   std::uint8_t) {
  for_each_size([](Dice& dice, Int m, Int n, Int k) {
    CAPTURE(m, n, k);
    // The extremes come up often, and would saturate a sum of 16 bits.
    const auto bytes = [&]<class B>(Tensor<B> x) {
      for (B& each : x)
        each = static_cast<B>(dice.one_in(2) ? dice.between(0, 255)
                                             : dice.between(0, 1) * 128 + 127 * dice.between(0, 1));
      return x;
    };
    const Tensor a = bytes(dice.scattered<TestType>({m, k}));
    const Tensor b = bytes(dice.scattered<std::int8_t>({k, n}));
    REQUIRE_THAT(int_mm(a, b), Holds({m, n}, naive_linear(a, t(b))));
  });
}

/// `conv2d`, or its transpose, by the definition.
Numbers naive_convolution(const Tensor<float>& x, const Tensor<float>& w, const Shape& y,
                          const ConvOptions& o, bool transposed) {
  const Shape few = transposed ? x.shape() : y, many = transposed ? y : x.shape();
  const Numbers xs = numbers_of(x), ws = numbers_of(w);
  Numbers ys(static_cast<std::size_t>(count_of(y)));
  const Int height = w.size(2), width = w.size(3), channels = w.size(1),
            each = w.size(0) / o.groups;
  const Int* const f = few.data();
  const Int* const g = many.data();
  for (Int a = 0, count = count_of(few); a < count; ++a) {
    const Int filter = a / (f[2] * f[3]) % f[1];
    for (Int tap = 0; tap < height * width; ++tap) {
      const Int row =
          a / f[3] % f[2] * o.stride[0] + tap / width * o.dilation[0] - o.padding.widths[0];
      const Int column = a % f[3] * o.stride[1] + tap % width * o.dilation[1] - o.padding.widths[1];
      for (Int c = 0; c < channels && row >= 0 && row < g[2] && column >= 0 && column < g[3]; ++c) {
        const Int b =
            ((a / (f[1] * f[2] * f[3]) * g[1] + filter / each * channels + c) * g[2] + row) * g[3] +
            column;
        ys.data()[transposed ? b : a] += xs.data()[transposed ? a : b] *
                                         ws.data()[(filter * channels + c) * height * width + tap];
      }
    }
  }
  return ys;
}

Tensor<float> channels_last(const Tensor<float>& x) {
  return movedim(clone(movedim(x, 1, -1)), -1, 1);
}

TEMPLATE_TEST_CASE("a packed convolution is its sums", "[nn.kernels]", float, std::int8_t) {
  Dice dice(2);
  for (Int trial = 0; trial < 120; ++trial) {
    const auto pair = [&](Int low, Int high) {
      return Shape{dice.between(low, high), dice.between(low, high)};
    };
    const bool transposed = trial % 3 == 1, depthwise = trial % 5 == 2, large = trial % 20 < 2,
               deep = trial % 40 == 3;
    const Int groups =
        depthwise ? dice.between(2, panel + 9) : dice.between(1, 4) / 2 + (trial % 2);
    const ConvOptions o{.stride = pair(1, 3),
                        .padding = pair(0, 2),
                        .dilation = pair(1, 2),
                        .groups = std::max<Int>(groups, 1)};
    const Int in = depthwise ? 1
                   : deep    ? 200
                             : dice.between(1, 4),
              out = depthwise ? 1
                    : large   ? lanes + 1
                              : trial % (panel + 9) + 1;
    const Shape kernel = pair(1, 3), image = large ? Shape{transposed ? 30 : 150, 17} : pair(5, 8);
    const Tensor x = dice.scattered<float>({large ? 1 : 2, in * o.groups, image[0], image[1]});
    Tensor w = whole_weights<TestType>(dice, {out * o.groups, in, kernel[0], kernel[1]});
    if (transposed) w = flatten(transpose(unflatten(w, 0, {o.groups.value, out}), 1, 2), 0, 1);
    CAPTURE(trial, x.shape(), w.shape(), o.stride, o.padding.widths, o.dilation);

    const PackedWeight<TestType> packed(w, {.groups = o.groups, .transposed = transposed});
    REQUIRE_THAT(packed.unpack(), Holds(numbers_of(w)));
    const ConvTransposeOptions back{.stride = o.stride,
                                    .padding = o.padding.widths,
                                    .output_padding = {o.stride[0] - 1, 0},
                                    .groups = o.groups,
                                    .dilation = o.dilation};
    const Tensor plain = transposed ? conv_transpose2d(x, w, back) : conv2d(x, w, o);
    Numbers expected = naive_convolution(x, w, plain.shape(), o, transposed);
    REQUIRE_THAT(plain, Holds(expected));
    const Tensor bias = dice.scattered<float>(out * o.groups),
                 skip = dice.scattered<float>(plain.shape());
    const Numbers offsets = numbers_of(view(clone(bias), -1, 1, 1), plain.shape()),
                  skips = numbers_of(skip);
    for (std::size_t i = 0; i < expected.size(); ++i)
      expected[i] = std::max(expected[i] + offsets[i] + skips[i], 0.0);
    for (const Tensor<float>& laid_out : {x, channels_last(x)}) {
      REQUIRE_THAT(transposed ? conv_transpose2d(laid_out, packed, bias, back, skip, nn::ReLU())
                              : conv2d(laid_out, packed, bias, o, skip, nn::ReLU()),
                   Holds(plain.shape(), expected));
    }
  }
}

TEST_CASE("Winograd's form is close, and keeps an infinity in its place", "[nn.kernels]") {
  Dice dice(3);
  const Tensor w = dice.reals<float>({32, 16, 3, 3}, -0.1, 0.1);
  const PackedWeight<float> packed(w);
  for (const Shape& image : {Shape{12, 12}, Shape{13, 10}, Shape{10, 15}, Shape{70, 11}}) {
    const ConvOptions o{.stride = {1, 1}, .padding = {1, image[1] % 2}, .dilation = {1, 1}};
    const Tensor x = dice.reals<float>({1, 16, image[0], image[1]}, -1, 1);
    const Tensor y = conv2d(x, packed, o);
    CHECK_THAT(y, Holds(naive_convolution(x, w, y.shape(), o, false)).within(1e-5));
    CHECK(!equal(y, conv2d(x, PackedWeight<float>(w, {.winograd = false}), o)));
    CHECK_THAT(conv2d(channels_last(x), packed, ones(32), o, y, nn::Tanh()),
               Holds(numbers_of(tanh(2 * y + 1))).within(1e-6));
    x(0, 3, 5, 5) = static_cast<float>(inf);
    CHECK_THAT(conv2d(x, packed, o),
               Holds(naive_convolution(x, w, y.shape(), o, false)).within(1e-5));
  }
}

/// The result of attention for one head, and then the gradients of its inner product with `g`.
std::array<Numbers, 4> naive_attention(const std::array<Tensor<double>, 4>& given,
                                       const auto& sees) {
  const auto [q, k, v, g] =
      std::apply([](const auto&... x) { return std::array{x.template accessor<2>()...}; }, given);
  const Int queries = given[0].size(0), keys = given[1].size(0), depth = given[0].size(1),
            width = given[2].size(1);
  const double scale = 1 / std::sqrt(static_cast<double>(depth));
  std::array all{numbers_of(given[3] * 0), numbers_of(given[0] * 0), numbers_of(given[1] * 0),
                 numbers_of(given[2] * 0)};
  for (Int i = 0; i < queries; ++i) {
    Numbers weights, slopes;
    for (Int j = 0; j < keys; ++j) {
      double score = 0, slope = 0;
      for (Int d = 0; d < depth; ++d) score += q(i, d) * k(j, d);
      for (Int d = 0; d < width; ++d) slope += g(i, d) * v(j, d);
      weights.push_back(sees(i, j) ? std::exp(scale * score) : 0), slopes.push_back(slope);
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (Int j = 0; j < keys && total > 0; ++j) {
      const double mean =
          j == 0 ? std::inner_product(weights.begin(), weights.end(), slopes.begin(), 0.0) / total
                 : slopes[0];
      const double p = weights.data()[j] / total, pull = scale * p * (slopes.data()[j] - mean);
      slopes[0] = mean;
      for (Int d = 0; d < width; ++d)
        all[0].data()[i * width + d] += p * v(j, d), all[3].data()[j * width + d] += p * g(i, d);
      for (Int d = 0; d < depth; ++d)
        all[1].data()[i * depth + d] += pull * k(j, d),
            all[2].data()[j * depth + d] += pull * q(i, d);
    }
  }
  return all;
}

TEST_CASE("attention and its gradients are their sums", "[nn.kernels]") {
  Dice dice(4);
  for (Int trial = 1; trial <= 45; ++trial) {
    const Int queries = trial > 42 ? 197 : dice.between(1, 9),
              keys = trial > 42 ? 100 + 150 * (trial - 42) : trial;
    const Int depth = trial > 42 ? 3 : dice.between(1, 40),
              width = trial > 42 ? 2 : dice.between(1, 40);
    const std::array given{dice.reals({queries, depth}), dice.reals({keys, depth}),
                           dice.reals({keys, width}), dice.reals({queries, width})};
    const Tensor<bool> mask = dice.reals({queries, keys}) > dice.reals({queries, 1}, -3, 3);
    const AttentionOptions options{.is_causal = trial % 3 != 0, .lower_right = trial % 3 == 1};
    const Int lead = !options.is_causal ? keys : options.lower_right ? keys - queries : 0;
    const auto expected =
        naive_attention(given, [&](Int i, Int j) { return mask(i, j) && j <= i + lead; });
    CAPTURE(trial, queries, keys, depth, width);

    const Var q(given[0].to<float>()), k(given[1].to<float>()), v(given[2].to<float>());
    const Var y = trial % 2 == 0 ? scaled_dot_product_attention(q, k, v, mask, options)
                                 : scaled_dot_product_attention(
                                       q, k, v, eval(where(mask, 0.F, -inf)), options);
    y.backward(given[3].to<float>());
    REQUIRE_THAT(y.value(), Holds(expected[0]).within(1e-5));
    REQUIRE_THAT(q.grad(), Holds(expected[1]).within(2e-5));
    REQUIRE_THAT(k.grad(), Holds(expected[2]).within(2e-5));
    REQUIRE_THAT(v.grad(), Holds(expected[3]).within(2e-5));
  }
}

TEST_CASE("the kernels' bits do not depend on the number of threads", "[nn.kernels]") {
  Dice dice(5);
  const Tensor x = dice.reals<float>({50, 500}), w = dice.reals<float>({700, 500});
  const Tensor image = dice.reals<float>({1, 32, 40, 30}),
               filters = dice.reals<float>({32, 32, 3, 3});
  const PackedWeight<float> packed(w), winograd(filters), transposed(filters, {.transposed = true});
  const auto all = [&] {
    std::vector<Numbers> found;
    for (const Int m : {1, 5, 50}) {
      const Tensor rows = narrow(x, 0, 0, m);
      for (const Tensor<float>& y :
           {linear(rows, w), linear(rows, packed), matmul(rows, clone(t(w)))})
        found.push_back(numbers_of(y));
    }
    const Var<float> heads(view(image, {4, 300, 32}));
    const Var attended = scaled_dot_product_attention(heads, heads, heads);
    attended.backward(heads.value());
    for (const Tensor<float>& y :
         {conv2d(image, winograd), conv2d(image, filters),
          conv_transpose2d(image, transposed, {.stride = 2}), attended.value(), heads.grad()})
      found.push_back(numbers_of(y));
    return found;
  };
  const auto alone = all();
  set_num_threads(3);
  CHECK((all() == alone));
  set_num_threads(1);
}

}  // namespace
}  // namespace test::kernels
