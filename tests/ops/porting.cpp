// The spellings of docs/porting.md that are more than the name of a row in the tables of
// operations.
#include "support.hpp"

using namespace test;

TEST_CASE("shapes and elements as ATen and ONNX reach them", "[ops.porting]") {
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

TEST_CASE("ONNX's operators on several tensors, and its compound reductions", "[ops.porting]") {
  const Tensor a = tensor({3, -4}), b = tensor({1, 1}), c = tensor({2, 6});
  CHECK_THAT(maximum(maximum(a, b), c) - minimum(minimum(a, b), c), Holds({2, 10}));
  CHECK_THAT((a + b + c) / 3, Holds({2, 1}));
  CHECK_THAT(stack({linalg::vector_norm(a, {.ord = 1}), linalg::vector_norm(a), sum(square(a))}),
             Holds({7, 5, 25}));
  CHECK_THAT(log(sum(c)), Holds({std::log(8.0)}).within(1e-7));
}

TEST_CASE("the functions that fill or drop in place do as their namesakes", "[ops.porting]") {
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

TEST_CASE("padding and upsampling in every rank", "[ops.porting]") {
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
