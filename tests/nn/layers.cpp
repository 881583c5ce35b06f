// What layers do besides giving a result. The table of operations has the results.
#include "support.hpp"

using namespace test;

TEST_CASE("training moves the running statistics towards the batch's", "[nn.layers]") {
  const Tensor x = tensor<double>({{{1, 3}}, {{5, 11}}});
  const Tensor running_mean = ones<double>(1);
  const Tensor running_var = ones<double>(1);
  batch_norm(x, running_mean, running_var, {.training = true, .momentum = 0.75});
  CHECK_THAT(cat({running_mean, running_var}),
             Holds({0.25 + 0.75 * 5, 0.25 + 0.75 * 56 / 3}).within(1e-15));
  instance_norm(x, running_mean, running_var, {.momentum = 1});
  CHECK_THAT(cat({running_mean, running_var}), Holds({5, 10}));
  CHECK_FAILS("only one value", batch_norm(x[Slice(0, 1)][{ellipsis, 0}], running_mean, running_var,
                                           {.training = true}));
  CHECK_FAILS("the weight has shape [2], where [1] is needed",
              batch_norm(x, running_mean, running_var, ones(2), {.training = true}));
  CHECK_FAILS("without running statistics", batch_norm(x, none, none));
  CHECK_THAT(cat({running_mean, running_var}), Holds({5, 10}));
}

TEST_CASE("a packed batch gives what each of its sequences gives alone", "[nn.layers]") {
  Dice dice(1);
  const Tensor x = dice.reals({4, 3, 2});
  const Tensor h = dice.reals({2, 3, 2});
  const Tensor lengths = tensor<int>({2, 4, 1});
  const std::vector weights{dice.reals({6, 2}), dice.reals({6, 2}), dice.reals({6, 2}),
                            dice.reals({6, 2})};
  const auto [packed, last] = gru(pack_padded_sequence(x, lengths, {.enforce_sorted = false}), h,
                                  weights, {.bidirectional = true});
  const Tensor output = pad_packed_sequence(packed).values;
  for (int i = 0; i < 3; ++i) {
    const Slice steps(0, lengths(i));
    const auto alone = gru(x[{steps, i}], select(h, 1, i), weights, {.bidirectional = true});
    CHECK((allclose(output[{steps, i}], alone.output) && allclose(select(last, 1, i), alone.h)));
  }
  CHECK_FAILS("lengths do not fall", pack_padded_sequence(x, lengths));
  CHECK_FAILS("from 1 to 4", pack_padded_sequence(x, lengths * 2));
  CHECK_FAILS("a state of shape [2, 3, 2] is not [1, 3]", gru(x, h, weights));
  CHECK_FAILS("3 weights are not 2, or 4",
              gru(x, h, std::span(weights).first(3), {.bidirectional = true}));
  packed.batch_sizes(0) = 9;
  CHECK_FAILS("do not describe", pad_packed_sequence(packed));
}

TEST_CASE("the padding row gets no gradient, and bad classes are errors", "[nn.layers]") {
  const Var<double> table(ones<double>({3, 1}));
  sum(embedding(tensor<int>({0, 2, 2, 1}), table, {.padding_idx = 1})).backward();
  CHECK_THAT(table.grad(), Holds({1, 0, 2}));
  const Tensor logits = zeros<double>({2, 3});
  CHECK_FAILS("embedding: index 3", embedding(tensor<int>({3}), table));
  CHECK_FAILS("offsets", embedding_bag(tensor<int>({0, 1}), table.value(), tensor<int>({0, 3})));
  CHECK_FAILS("there is no class 3 among 3", cross_entropy(logits, tensor<Int>({0, 3})));
  CHECK_FAILS("reduction \"avg\"", mse_loss(logits, logits, {.reduction = "avg"}));
  CHECK_FAILS("target length 2",
              ctc_loss(logits, tensor<Int>({1}), tensor<Int>(2), tensor<Int>(2)));
  CHECK_THAT(cross_entropy(tensor<double>({{0, -inf}, {-inf, 0}}), tensor<Int>({0, -100})),
             Holds({0}));
}

TEST_CASE("a product keeps only what its gradient needs", "[nn.layers]") {
  const Tensor turn = tensor<double>({{0, 1}, {-1, 0}});
  const auto simulate = [&](auto start) {
    auto u = clone(start);
    for (int i = 0; i < 2; ++i) u += linear(u, turn).relu_();
    return sum(u);
  };
  CHECK_THAT(grad(simulate)(tensor<double>({1, 2})), Holds({1, 3}));
}

TEST_CASE("second derivatives pass through convolution and pooling", "[nn.layers]") {
  // The sum of the squared means of neighbours of x0 + 2 x1 and x1 + 2 x2: (x0 + 3 x1 + 2 x2)^2
  // / 4.
  const auto f = [](auto x) {
    return sum(square(avg_pool1d(conv1d(x, tensor<double>({{{1, 2}}})), 2)));
  };
  CHECK_THAT(hvp(f, ones<double>({1, 3}), tensor<double>({{2, 0, 0}})), Holds({1, 3, 2}));
}
