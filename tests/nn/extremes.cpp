// Layers and losses on huge, tiny and infinite numbers, in 16 bits, and without enough memory.
#include <memory_resource>
#include <numbers>

#include "relative.hpp"

using namespace test;

namespace {

/// A row, centred and scaled in `double`, which holds the square of any `float`.
Numbers standardized_row(Numbers row, double eps, bool centred = true) {
  const auto count = static_cast<double>(row.size());
  const double centre = centred ? std::accumulate(row.begin(), row.end(), 0.0) / count : 0;
  double variance = 0;
  for (double& x : row) x -= centre, variance += x * x / count;
  for (double& x : row) x /= std::sqrt(variance + eps);
  return row;
}

/// Gives out so many blocks, and then no more.
class Rationed : public std::pmr::memory_resource {
 public:
  explicit Rationed(int blocks) : left_(blocks) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (left_-- <= 0) throw std::bad_alloc();
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int left_;
};

Tensor<float> floats(const detail::Braces<float>& numbers) { return tensor<float>(numbers); }

}  // namespace

TEST_CASE("a constant is normalized to exactly 0", "[nn.extremes]") {
  for (const double level : {1499.9, 1500.1, 1517.3, 0.01, -3e38, 1e-42}) {
    CAPTURE(level);
    const Tensor x = full({1, 2, 768}, level);
    const Holds nothing(Numbers(1536, 0));
    CHECK_THAT(layer_norm(x, 768), nothing);
    CHECK_THAT(group_norm(x, 2), nothing);
    CHECK_THAT(instance_norm(x), nothing);
    CHECK_THAT(batch_norm(x, none, none, {.training = true}), nothing);
  }
}

TEST_CASE("normalizations take rows of any offset and size", "[nn.extremes]") {
  const Tensor pattern = floats({1, -3, 2.5F, 0.5F, -0.25F, 3});
  struct Row {
    double offset, size, eps;
  };
  for (const auto [offset, size, eps] :
       {Row{1500, 1e-3, 1e-5}, Row{0, 1e15, 1e-5}, Row{0, 1e38, 1e-5}, Row{3e38, 1e33, 1e-5},
        Row{0, 1e-30, 0}, Row{0, 1e-42, 0}}) {
    CAPTURE(offset, size);
    const Tensor x = offset + size * pattern;
    const Numbers unit = standardized_row(numbers_of(x), eps);
    const Tensor both = layer_norm(stack({x, pattern}), 6, {.eps = eps});
    CHECK_THAT(both[0], Holds(unit).within(1e-6));
    CHECK_THAT(both[1], Holds(numbers_of(layer_norm(pattern, 6, {.eps = eps}))));
    CHECK_THAT(group_norm(view(x, {1, 2, 3}), 1, {.eps = eps}), Holds(unit).within(1e-6));
    CHECK_THAT(rms_norm(x, 6, {.eps = eps}),
               Holds(standardized_row(numbers_of(x), eps, false)).within(1e-6));
    if (size < 1e-30 || size > 1e35) continue;

    // The Jacobian is symmetric, so one difference quotient serves both modes.
    const Numbers direction{1, 0, 0, 2, 0, -1};
    Numbers ahead = numbers_of(x - x[0].item());
    Numbers behind = ahead;
    for (std::size_t i = 0; i < 6; ++i) {
      ahead[i] += 1e-4 * size * direction[i];
      behind[i] -= 1e-4 * size * direction[i];
    }
    ahead = standardized_row(ahead, eps);
    behind = standardized_row(behind, eps);
    for (std::size_t i = 0; i < 6; ++i) ahead[i] = (ahead[i] - behind[i]) / (2e-4 * size);
    const Tensor v = cast<float>(tensor<double>(direction));
    const auto f = [small = eps](auto row) { return layer_norm(row, 6, {.eps = small}); };
    const Var<float> leaf(x);
    sum(f(leaf) * v).backward();
    CHECK_THAT(leaf.grad(), Near(ahead, 1e-4));
    CHECK_THAT(jvp(f, x, v).tangent, Near(ahead, 1e-4));
  }

  const Tensor running_mean = zeros(1);
  const Tensor running_var = ones(1);
  batch_norm(floats({{0x1p60F}, {0x1p60F + 0x1p40F}}), running_mean, running_var,
             {.training = true, .momentum = 1});
  CHECK_THAT(cat({running_mean, running_var}), Near({0x1p60 + 0x1p39, 0x1p79}, 1e-7));
}

TEST_CASE("running statistics stay as they were when memory runs out", "[nn.extremes]") {
  const Tensor running = ones({2, 2});
  const Tensor x = floats({{1, 1000}, {3, 1002}});
  int blocks = 0;
  for (bool failed = true; failed; ++blocks) {
    REQUIRE(numbers_of(running) == Numbers{1, 1, 1, 1});
    Rationed resource(blocks);
    failed = failure_of([&] {
               const MemoryScope scope(&resource);
               batch_norm(x, select(running, 1, 0), select(running, 1, 1),
                          {.training = true, .momentum = 1});
             }) != "(no error)";
  }
  CHECK(blocks > 3);
  CHECK_THAT(running, Holds({2, 2, 1001, 2}));
}

TEST_CASE("powers of windows stay in range", "[nn.extremes]") {
  CHECK_THAT(
      lp_pool1d(floats({{3e20F, 4e20F, 3e-30F, 4e-30F, 0, 0, 2}}), 2, 2, {.ceil_mode = true}),
      Near({5e20, 5e-30, 0, std::sqrt(8.0)}));
  CHECK_THAT(lp_pool2d(full({1, 2, 2}, 100), 30, 2), Near({100 * std::pow(4, 1 / 30.0)}));
  const Var<float> x(floats({{3e20F, 4e20F, 0, 0}}));
  sum(lp_pool1d(x, 2, 2)).backward();
  CHECK_THAT(x.grad(), Near({0.6, 0.8, 0, 0}));

  const auto response = [](double own, double before) {
    return own / std::pow(1 + 1e-4 * (own * own + before * before) / 2, 0.75);
  };
  CHECK_THAT(local_response_norm(floats({{{3e30F}, {4e30F}, {0}, {50}}}), 2),
             Near({response(3e30, 0), response(4e30, 3e30), 0, response(50, 0)}));
  CHECK_THAT(weight_norm(floats({{3e-15F, 4e-15F}}), floats({{1e30F}})), Near({6e29, 8e29}));
}

TEST_CASE("small losses keep their digits", "[nn.extremes]") {
  CHECK_THAT(binary_cross_entropy(floats({1e-8F}), floats({0})), Near({1e-8}));
  CHECK_THAT(binary_cross_entropy_with_logits(floats({-20, 20}), floats({0, 1})),
             Near({std::exp(-20.0)}));
  CHECK_THAT(smooth_l1_loss(floats({1e-25F}), floats({0}), {.beta = 1e-20}), Near({5e-31}));

  const Var<float> confident(floats({20, 0}));
  const Var<float> loss = cross_entropy(confident, floats({1, 0}));
  loss.backward();
  CHECK_THAT(loss.value(), Near({std::exp(-20.0)}));
  CHECK_THAT(confident.grad(), Near({-std::exp(-20.0), std::exp(-20.0)}));
  CHECK_THAT(cross_entropy(confident.value(), at(0)), Near({std::exp(-20.0)}));

  // At 0 the logarithm is cut off, and the slope is PyTorch's.
  const Var<float> p(floats({1e-20F, 0, 0}));
  binary_cross_entropy(p, floats({1, 1, 0}), {.reduction = "sum"}).backward();
  CHECK_THAT(p.grad(), Near({-1e20, -1e12, 1}));
  const Var<float> logits(floats({-20, 20, -INFINITY, INFINITY}));
  binary_cross_entropy_with_logits(logits, floats({0, 1, 0, 1}), {.reduction = "sum"}).backward();
  CHECK_THAT(logits.grad(), Near({std::exp(-20.0), -std::exp(-20.0), 0, 0}));
}

TEST_CASE("what cannot happen costs nothing", "[nn.extremes]") {
  using std::numbers::ln2;
  const Var<float> logits(floats({-INFINITY, 1, 1}));
  const Tensor chances = floats({0, 0.5, 0.5});
  const Var<float> loss = cross_entropy(logits, floats({0, 0.25, 0.75}));
  loss.backward();
  CHECK_THAT(loss.value(), Near({ln2}));
  CHECK_THAT(logits.grad(), Near({0, 0.25, -0.25}));

  const Tensor plain = logits.value();
  const Tensor weight = floats({0, 1, 1});
  CHECK_THAT(cross_entropy(plain, chances), Near({ln2}));
  CHECK_THAT(cross_entropy(plain, at(1), weight, {.label_smoothing = 0.3}), Near({0.9 * ln2}));
  CHECK_THAT(cross_entropy(stack({plain, plain}), at({0, 1}), weight), Near({ln2}));
  CHECK_THAT(cross_entropy(plain, at(0), {.label_smoothing = 1}), Near({inf}));
  CHECK_THAT(kl_div(log(chances), chances), Holds({0}));
  CHECK_THAT(kl_div(log(chances), log(chances), {.log_target = true}), Holds({0}));
  CHECK_THAT(binary_cross_entropy_with_logits(floats({-INFINITY, INFINITY}), floats({0, 1})),
             Holds({0}));
}

TEST_CASE("a mean is in range although its terms or their sum are not", "[nn.extremes]") {
  const Tensor huge = floats({3e38F, 3e38F, 0, 0, 0});
  const Tensor opposite = -huge;
  CHECK_THAT(l1_loss(huge, opposite), Near({2.4e38}));
  CHECK_THAT(huber_loss(huge, opposite), Near({2.4e38}));
  CHECK_THAT(smooth_l1_loss(huge, opposite, {.beta = 10}), Near({2.4e38}));
  CHECK_THAT(nll_loss(view(opposite, {5, 1}), zeros<Int>(5)), Near({1.2e38}));
  const Var<float> x(floats({2e19F, 0, 0, 0}));
  const Var<float> loss = mse_loss(x, zeros(4));
  loss.backward();
  CHECK_THAT(loss.value(), Near({1e38}));
  CHECK_THAT(x.grad(), Near({1e19, 0, 0, 0}));
  CHECK_THAT(embedding_bag(at({{0, 1}}), view(huge, {5, 1})), Near({3e38}));
}

TEST_CASE("attention and sampling take huge arguments", "[nn.extremes]") {
  const Tensor keys = floats({{1e20F, 0}, {2e20F, 1}});
  const Tensor queries = floats({{1e20F, 0}, {-1e20F, 0}, {0, 1}});
  CHECK_THAT(scaled_dot_product_attention(queries, keys, floats({{0}, {1}}), {.scale = 1}),
             Near({1, 0, 1 / (1 + std::exp(-1.0))}));
  CHECK_THAT(
      scaled_dot_product_attention(queries, keys, floats({{0}, {1}}), floats({1, 0}), {.scale = 1}),
      Near({1, 0, 0.5}));
  CHECK_THAT(grid_sample(iota({1, 1, 2, 2}), full({1, 1, 1, 2}, 3e38),
                         {.mode = "bicubic", .padding_mode = "border"}),
             Near({3}));
}

TEST_CASE("long sums do not stall, nor do steps of 16 bits overflow", "[nn.extremes]") {
  CHECK_THAT(adaptive_avg_pool1d(full({1, 1000000}, 0.1), 1), Near({0.1}, 1e-6));
  CHECK_THAT(col2im(ones<bfloat16>({400, 400}), {1, 799}, {1, 400})[0][0][399], Holds({400}));
  const Tensor big = tensor<half>({{256}});
  CHECK_THAT(linear(big, big, tensor<half>({-32768})), Holds({32768}));
  CHECK_THAT(embedding_renorm(full<half>({1, 4}, 60000), at({0}), 1), Holds({0.5, 0.5, 0.5, 0.5}));

  // Every gate is open, so the cell gains 1 in each step.
  const Tensor state = zeros<bfloat16>({1, 1});
  const std::vector weights{full<bfloat16>({4, 1}, 30), zeros<bfloat16>({4, 1})};
  CHECK_THAT(lstm(ones<bfloat16>({300, 1}), state, state, weights).c, Holds({300}));
}

TEST_CASE("gradients are clipped although their norm overflows", "[nn.extremes]") {
  const Tensor narrow = full<half>({4}, 60000);
  clip_grad_norm_({narrow}, 1);
  CHECK_THAT(narrow, Holds({0.5, 0.5, 0.5, 0.5}));
  const Tensor wide = full({4}, 3e38);
  clip_grad_norm_({wide}, 1e-10);
  CHECK_THAT(wide, Near({5e-11, 5e-11, 5e-11, 5e-11}));
}
