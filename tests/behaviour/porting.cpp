// The spellings of docs/porting.md that are more than the name of a row in the tables of
// operations.
#include "support.hpp"

using namespace test;

TEST_CASE("shapes and elements as ATen and ONNX reach them", "[behaviour.porting]") {
  const Tensor x = iota({2, 3});
  const Tensor sizes = tensor<Int>(t(x).shape());
  CHECK_THAT(sizes, Holds({3, 2}));
  CHECK_THAT(reshape(x, sizes), Holds({3, 2}, {0, 1, 2, 3, 4, 5}));
  CHECK_THAT(arange(x.size(1)), Holds({0, 1, 2}));
  CHECK((x.dim() == 2 && x.size(0) == 2 && x.numel() == 6 && x[{1, 2}].item() == 5));
  CHECK((alias(x).data() == x.data() && detach(x).data() == x.data()));
  const auto through = [&]<class... T>(T... /*types*/) { return (equal(x.to<T>(), x) && ...); };
  CHECK(through(std::uint8_t{}, std::int8_t{}, std::int16_t{}, int{}, Int{}, half{}, float{},
                double{}));
}

TEST_CASE("ONNX's operators on several tensors, and its compound reductions",
          "[behaviour.porting]") {
  const Tensor a = tensor({3, -4}), b = tensor({1, 1}), c = tensor({2, 6});
  CHECK_THAT(maximum(maximum(a, b), c) - minimum(minimum(a, b), c), Holds({2, 10}));
  CHECK_THAT((a + b + c) / 3, Holds({2, 1}));
  CHECK_THAT(stack({linalg::vector_norm(a, {.ord = 1}), linalg::vector_norm(a), sum(square(a))}),
             Holds({7, 5, 25}));
  CHECK_THAT(log(sum(c)), Holds({std::log(8.0)}).within(1e-7));
}

TEST_CASE("the functions that fill or drop in place do as their namesakes", "[behaviour.porting]") {
  const Tensor x = iota({3, 4, 2});
  const auto agree = [&](const auto& in_place, const auto& copying) {
    Tensor y = clone(x);
    manual_seed(1);
    in_place(y);
    manual_seed(1);
    return equal(y, copying()) && !equal(y, x);
  };
  CHECK(agree([](auto& y) { dropout_(y); }, [&] { return dropout(x); }));
  CHECK(agree([](auto& y) { feature_dropout_(y); }, [&] { return dropout1d(x); }));
  CHECK(agree([](auto& y) { alpha_dropout_(y, {.training = true}); },
              [&] { return alpha_dropout(x, 0.5, true); }));
  CHECK(agree([](auto& y) { feature_alpha_dropout_(y, {.training = true}); },
              [&] { return feature_alpha_dropout(x, 0.5, true); }));
  CHECK(agree([](auto& y) { y.uniform_(); }, [&] { return rand_like(x); }));
  CHECK(agree([](auto& y) { y.normal_(); }, [&] { return randn_like(x); }));
}

TEST_CASE("padding and upsampling in every rank", "[behaviour.porting]") {
  const Tensor x = iota({1, 1, 2, 2, 2});
  const Numbers doubled{0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3};
  CHECK_THAT((interpolate(x, {.scale_factor = 2})[{0, 0, 1}]), Holds(doubled));
  CHECK_THAT((interpolate(x[0], {.scale_factor = 2})[{0, 0}]), Holds(doubled));
  CHECK_THAT((pad(x, {1, 1, 1, 1, 1, 0}, {.mode = "replicate"})[{0, 0, 0}]), Holds(doubled));
  CHECK_THAT((pad(x, {1, 0, 0, 0, 1, 0}, {.mode = "reflect"})[{0, 0, 0}]),
             Holds({5, 4, 5, 7, 6, 7}));
  CHECK_THAT((pad(x, {0, 1, 0, 0, 0, 1}, {.mode = "circular"})[{0, 0, 2}]),
             Holds({0, 1, 0, 2, 3, 2}));
  std::vector<float> columns{1, 2, 3, 4, 5, 6};
  CHECK_THAT(borrow(columns.data(), {2, 3}, {1, 2}), Holds({1, 3, 5, 2, 4, 6}));
}

TEST_CASE("an argument by name is the same as by position", "[behaviour.porting]") {
  const Tensor x = iota({2, 3, 4});
  const Tensor<Int> index = zeros<Int>({2, 1, 4});
  const auto same = [](const Tensor<float>& a, const Tensor<float>& b) { return equal(a, b); };
  CHECK(same(x.softmax({.dim = 1}), softmax(x, 1)));
  CHECK(same(x.log_softmax({.dim = 1}), log_softmax(x, 1)));
  CHECK(same(hardmax(x, {.dim = 1}), hardmax(x, 1)));
  CHECK(same(glu(x, {.dim = 0}), glu(x, 0)));
  CHECK(same(x.cumsum({.dim = 1}), cumsum(x, 1)));
  CHECK(same(x.cumprod({.dim = 1}), cumprod(x, 1)));
  CHECK(same(x.take_along_dim(index, {.dim = 1}), take_along_dim(x, index, 1)));
  CHECK(same(x.flip({.dims = {0, 2}}), flip(x, {0, 2})));
  CHECK(same(flip(x, {.dims = 1}), flip(x, 1)));
  CHECK(same(x.roll({.shifts = 1, .dims = 2}), roll(x, 1, 2)));
  CHECK(same(roll(x, {1, 2}, {.dims = {1, 2}}), x.roll({1, 2}, {1, 2})));
  CHECK(same(x.topk({.k = 2, .dim = 1}).values, topk(x, 2, 1).values));
  CHECK(same(x.kthvalue(2, {.dim = 1}).values, kthvalue(x, 2, 1).values));
  CHECK(x.flatten({.start_dim = 1}).shape() == Shape{2, 12});
  CHECK(flatten(x, {.end_dim = 1}).shape() == Shape{6, 4});
  CHECK(x.unsqueeze({.dim = 1}).shape() == Shape{2, 1, 3, 4});
  CHECK(ones({1, 2, 1}).squeeze({.dim = 2}).shape() == Shape{1, 2});
  CHECK(squeeze(ones({1, 2, 1}), {.dim = 0}).shape() == Shape{2, 1});
  CHECK(x.unbind({.dim = 2}).size() == 4);
  CHECK(x.split(3, {.dim = 2})[1].shape() == Shape{2, 3, 1});
  CHECK(x.split({1, 2}, {.dim = 1})[1].shape() == Shape{2, 2, 4});
  CHECK(split_with_sizes(x, {1, 2}, {.dim = 1})[0].shape() == Shape{2, 1, 4});
  CHECK(x.chunk(2, {.dim = -1})[1].shape() == Shape{2, 3, 2});
  CHECK(x.repeat_interleave(2, {.dim = 1}).shape() == Shape{2, 6, 4});
  CHECK(one_hot(at({1}), {.num_classes = 5}).shape() == Shape{1, 5});
  CHECK(diag_embed(ones(2), {.offset = 1}).shape() == Shape{3, 3});
  CHECK_THAT(linspace(0, 1, {.steps = 3}), Holds({0, 0.5, 1}));
  CHECK_THAT(multinomial(tensor({0, 1}), {.num_samples = 2, .replacement = true}), Holds({1, 1}));
  CHECK_FAILS("topk: k is given twice", topk(x, 2, {.k = 2}));
  CHECK_FAILS("topk: k must be given", topk(x, {.dim = 1}));
}

TEST_CASE("a pool's options are never taken for its kernel", "[behaviour.porting]") {
  const Tensor x = iota({1, 3, 5});
  CHECK_THAT(max_pool2d(x, {.kernel_size = 3, .stride = 2}), Holds({12, 14}));
  CHECK_THAT(max_pool2d(x, {.kernel_size = 3}), Holds({12}));
  CHECK_THAT(avg_pool2d(x, {.kernel_size = 3, .stride = 2}), Holds({6, 8}).within(1e-6));
  CHECK_THAT(lp_pool2d(x, 1, {.kernel_size = 3, .stride = 2}), Holds({54, 72}).within(1e-6));
  CHECK_THAT(max_pool2d(x, {3, 2}), Holds({11, 13}));
  CHECK_FAILS("max_pool2d: kernel size []", max_pool2d(x, {.stride = 2}));
  CHECK_FAILS("kernel_size is given twice", max_pool2d(x, 2, {.kernel_size = 2}));
}

TEST_CASE("shapes and lists unpack as in Python", "[behaviour.porting]") {
  const Tensor x = iota({1, 2, 3});
  const auto [batch, rows, columns] = unpack<3>(x.mT().shape());
  CHECK((batch == 1 && rows == 3 && columns == 2));
  const auto [top, bottom] = unpack<2>(unbind(x, 1));
  CHECK_THAT(bottom - top, Holds({3, 3, 3}));
  CHECK(top.data() == x.data());
  CHECK_FAILS("unpack: there are 3 entries, not 2", unpack<2>(x.shape()));
  CHECK_FAILS("mT: shape [3] is no matrix", mT(ones(3)));
  CHECK(std::vector(bottom.begin(), bottom.end()) == std::vector<float>{3, 4, 5});
}

TEST_CASE("quantiles, running extrema and differences", "[behaviour.porting]") {
  const Tensor x = tensor({8, 1, 4, 2});
  CHECK_THAT(quantile(x, tensor({0, 0.5, 1})), Holds({3}, {1, 3, 8}));
  for (const auto& [how, value] :
       {std::pair{"linear", 5.0}, {"lower", 4}, {"higher", 8}, {"midpoint", 6}, {"nearest", 4}}) {
    CHECK_THAT(quantile(x, 0.75, {.interpolation = how}), Holds({}, {value}));
  }
  CHECK_THAT(quantile(tensor({{1, not_a_number}, {1, inf}}), 0, 1), Holds({not_a_number, 1}));
  CHECK_FAILS("quantile: q is 50", quantile(x, 50));

  const auto [least, places] = cummin(tensor({2, 3, 2, not_a_number, 1}), 0);
  CHECK_THAT(least, Holds({2, 2, 2, not_a_number, not_a_number}));
  CHECK_THAT(places, Holds({0, 0, 2, 3, 3}));
  CHECK_THAT(diff(x > 3), Holds({1, 1, 1}));
  CHECK(diff(x, 9).shape() == Shape{0});
  CHECK_FAILS("diff: n is -1", diff(x, -1));
}

TEST_CASE("gradients are clipped by their joint norm", "[behaviour.porting]") {
  const Var a(tensor({1, 1})), b(tensor({1}));
  (sum(a * tensor({3, 4})) + sum(b * 12)).backward();
  CHECK_THAT(clip_grad_norm_({a, b}, 20), Holds({13}).within(1e-6));
  CHECK_THAT(b.grad(), Holds({12}));
  clip_grad_norm_({a, b}, {.max_norm = 6.5});
  CHECK_THAT(cat({a.grad(), b.grad()}), Holds({1.5, 2, 6}).within(1e-6));

  const std::vector gradients{tensor({-8, 2}), tensor({4})};
  CHECK_THAT(clip_grad_norm_(gradients, {.max_norm = 2, .norm_type = inf}), Holds({8}));
  CHECK_THAT(cat(gradients), Holds({-2, 0.5, 1}).within(1e-6));
  CHECK_FAILS("max_norm must be at least 0", clip_grad_norm_(gradients, -1));
}
