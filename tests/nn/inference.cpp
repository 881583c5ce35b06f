// Packed and small weights as users meet them: derivatives, errors and memory.
#include "heap.hpp"
#include "support.hpp"

namespace test::inference {
namespace {

/// The most memory that `action` needs, beyond what is in use already.
Int memory_for(const auto& action) {
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  action();
  return peak_memory_allocated() - before;
}

TEST_CASE("derivatives flow through packed and small weights", "[nn.inference]") {
  Dice dice(1);
  const PackedWeight<std::int8_t> packed(dice.reals<float>({70, 5}));
  const PackedWeight<half> filters(dice.reals<float>({3, 2, 2}));
  const Tensor narrow = cast<half>(dice.reals<float>({4, 70}));
  const Tensor x = dice.reals<float>({2, 5}), bias = dice.reals<float>(70);
  const auto with = [&](const auto& a, const auto& b, const auto& c) {
    return [&](const auto& y) {
      return sum(square(conv1d(linear(linear(y, a, bias, nn::Tanh()), b), c)));
    };
  };
  const Tensor a = packed.unpack(), b = narrow.to<float>(), c = filters.unpack();
  const Numbers expected = numbers_of(grad(with(a, b, c))(x));
  CHECK_THAT(grad(with(packed, narrow, filters))(x), Holds(expected).within(1e-4));
  CHECK_THAT(
      jvp(with(packed, narrow, filters), x, x).tangent,
      Holds({std::inner_product(expected.begin(), expected.end(), x.begin(), 0.0)}).within(1e-4));
}

TEST_CASE("int8 weights have a scale for each output", "[nn.inference]") {
  const PackedWeight<std::int8_t> packed(
      tensor({{1.27, -0.5, 0.004}, {0.0, 0.0, 0.0}, {-254.0, 3.1, 100.0}}));
  CHECK_THAT(packed.unpack(), Holds({1.27, -0.5, 0, 0, 0, 0, -254, 4, 100}).within(1e-6));
  CHECK_THAT(linear(ones(3), packed), Holds({0.77, 0, -150}).within(1e-6));
  // The released product of bytes wraps.
  CHECK_THAT(matmul(full<std::int8_t>({1, 3}, 100), full<std::int8_t>({3, 1}, 1)), Holds({44}));
}

TEST_CASE("what does not fit a packed weight is named", "[nn.inference]") {
  const PackedWeight<float> matrix(ones({4, 3})), filters(ones({4, 1, 3}), {.groups = 2});
  CHECK_FAILS("weights of shape [4, 3] do not fit inputs of shape [4]", linear(ones(4), matrix));
  CHECK_FAILS("weights of shape [4, 1, 3]", linear(ones(3), filters));
  CHECK_FAILS("a residual of shape [3]", linear(ones(3), matrix, none, ones(3)));
  CHECK_FAILS("not packed with {.groups = 1", conv1d(ones({1, 9}), filters));
  CHECK_FAILS(".transposed = true", conv_transpose1d(ones({4, 9}), filters, {.groups = 2}));
  CHECK_FAILS("do not make 3 groups", PackedWeight<float>(ones({4, 1, 3}), {.groups = 3}));
  CHECK_FAILS("output 1 has the weight inf", PackedWeight<std::int8_t>(tensor({{1.0}, {inf}})));
}

TEST_CASE("small weights are never widened as a whole", "[nn.inference]") {
  const Tensor w = ones<half>({1000, 1000});
  CHECK(memory_for([&] {
          linear(ones(1000), w), matmul(ones({20, 1000}), w), matmul(w, ones<half>(1000));
        }) < 500'000);
}

TEST_CASE("attention needs memory in proportion to the length", "[nn.inference]") {
  const auto memory = [](Int length) {
    const Var<float> x(Dice(1).reals<float>({length, 16}));
    return memory_for(
        [&] { sum(scaled_dot_product_attention(x, x, x, {.is_causal = true})).backward(); });
  };
  const Int shorter = memory(400);
  CHECK(memory(1600) < 4 * shorter);
  // Scores of minus infinity hide their keys, as a mask does.
  CHECK_THAT(scaled_dot_product_attention(full({1, 1}, -inf), ones({2, 1}), ones({2, 1})),
             Holds({0}));
}

TEST_CASE("in an arena, inference never calls the system's allocator", "[nn.inference]") {
  const PackedWeight<float> filters(ones({32, 16, 3, 3})),
      wider(ones({32, 4, 2, 2}), {.transposed = true});
  const PackedWeight<half> matrix(ones({96, 32}));
  const Tensor image = ones({1, 16, 20, 20}), w = ones({96, 32}), h = zeros({1, 2, 32});
  std::vector<std::byte> buffer(8 << 20);
  TensorArena arena(buffer);
  const Int before = system_allocations();
  {
    const MemoryScope scope(&arena);
    const Tensor features = conv2d(image, filters, none, {}, nn::ReLU());
    const Tensor rows = t(view(features, {32, -1}));
    const Tensor qkv =
        permute(view(linear(layer_norm(rows, 32), matrix), {-1, 3, 2, 16}), 1, 2, 0, 3);
    const Tensor y = scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], {.is_causal = true});
    gru(view(y, {-1, 2, 32}), h, {w, w}), gru_cell(h[0], h[0], w, w),
        conv_transpose2d(features, wider, {.stride = 2});
  }
  CHECK(system_allocations() == before);
  arena.reset();
}

TEST_CASE("attention's backward pass finds the same weights, however large the scores",
          "[nn.inference]") {
  Dice dice(2);
  const Tensor q = dice.reals<float>({200, 64}, -1e4, 1e4),
               k = dice.reals<float>({200, 64}, -1e4, 1e4);
  const Var<float> v(zeros({200, 64}));
  sum(scaled_dot_product_attention(q, k, v)).backward();
  // The weights of each query add up to 1.
  CHECK_THAT(sum(v.grad(), 0), Holds(Numbers(64, 200)).within(1e-5));
}

TEST_CASE("long products keep their accuracy in every kernel", "[nn.inference]") {
  const Int terms = 1000000;
  const Tensor tenths = full({2, terms}, 0.1);
  CHECK_THAT(dot(tenths[0], ones<half>(terms)), Holds({1e5}).within(1e-6));
  CHECK_THAT(matmul(tenths, t(ones({2, terms}))), Holds(Numbers(4, 1e5)).within(5e-5));
  CHECK_THAT(matmul(tenths, ones({terms, 2})), Holds(Numbers(4, 1e5)).within(5e-5));
}

TEST_CASE("an activation may change the element type", "[nn.inference]") {
  const Tensor<bool> fires = linear(tensor({1, -1}), eye(2), none, [](auto y) { return y > 0; });
  CHECK_THAT(fires, Holds({1, 0}));
}

}  // namespace
}  // namespace test::inference
