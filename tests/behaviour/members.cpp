// Members are the functions of the same names, which the table of operations holds to PyTorch.
#include "support.hpp"

using namespace test;

namespace {

template <class T>
void check_written(const Tensor<T>& written, const Tensor<T>& expected) {
  CHECK_THAT(written, Holds(numbers_of(expected)));
}

}  // namespace

// `x.name_(...)` on a slice, against `name(x, ...)`.
#define IN_PLACE(x, name, ...)                                                      \
  do {                                                                              \
    INFO(#name);                                                                    \
    check_written<decltype(x)::value_type>(clone(x)[ellipsis].name##_(__VA_ARGS__), \
                                           name(x __VA_OPT__(, ) __VA_ARGS__));     \
  } while (false);

TEST_CASE("each function of one argument has an in-place member", "[behaviour.members]") {
  const Tensor x = tensor<float>({-0.5, 0.25, 1.5});
  const Tensor n = tensor<int>({-5, 0, 3});
  const auto check_all = [&](const auto& reals, const auto& integers) {
#define UNARY(name)                                                \
  if constexpr (std::string_view(#name) == "bitwise_not") {        \
    check_written<int>(clone(integers).name##_(), name(integers)); \
  } else {                                                         \
    check_written<float>(clone(reals).name##_(), name(reals));     \
  }
    WEFT_UNARY_MEMBERS(UNARY)
#undef UNARY
  };
  check_all(x, n);
}

TEST_CASE("so has each of several, with its options", "[behaviour.members]") {
  const Tensor x = tensor<float>({-0.5, 0.25, 1.5});
  const Tensor y = tensor<float>({2, 0.5, 3});
  IN_PLACE(x, rsub, y)
  IN_PLACE(x, sub, y, {.alpha = 2})
  IN_PLACE(x, div, y, {.rounding_mode = "floor"})
  IN_PLACE(x, addcdiv, y, y, {.value = 3})
  IN_PLACE(x, lerp, y, 0.25)
  IN_PLACE(x, round, {.decimals = 1})
  IN_PLACE(x, clip, {.min = 0})
  IN_PLACE(x, hardtanh, {.max_val = 0.5})
  IN_PLACE(x, leaky_relu, 0.5)
  IN_PLACE(x, threshold, 0, 9)
  IN_PLACE(x, logit)
  IN_PLACE(x, lt, y)
  IN_PLACE(x, fake_quantize_per_tensor_affine, 0.4, 1, 0, 3)
  check_written<float>(clone(y).polygamma_(1), polygamma(1, y));

  Tensor n = tensor<int>({-5, 0, 3});
  n <<= 3;
  n %= 7;
  n >>= 1;
  CHECK_THAT(n, Holds({1, 0, 1}));
}

TEST_CASE("reductions and the rest are members of expressions too", "[behaviour.members]") {
  const auto e = tensor<float>({{3, 1, 2}, {0, 5, 4}}) * 1;
  CHECK_THAT(e.max(1).indices, Holds({0, 1}));
  CHECK_THAT(e.min({.dim = 0, .keepdim = true}).values, Holds({1, 3}, {0, 1, 2}));
  CHECK_THAT(e.max(e + 1), Holds({4, 2, 3, 1, 6, 5}));
  CHECK_THAT(e.std(0, {.correction = 0}), Holds({1.5, 2, 1}));
  CHECK_THAT(e.sum({.dim = {0, 1}}), Holds({15}));
  CHECK_THAT(e.sort({.descending = true}).values, Holds({3, 2, 1, 5, 4, 0}));
  CHECK_THAT(e.topk(1, {.dim = 0}).indices, Holds({0, 1, 1}));
  CHECK_THAT(e.flip({0, 1}).roll({1}, {1}), Holds({0, 4, 5, 3, 2, 1}));
  CHECK_THAT(e.index_put({tensor<int>({1})}, 1, {.accumulate = true})[1], Holds({1, 6, 5}));
  CHECK_THAT(e.new_full({1}, 2), Holds({2}));
  CHECK(((e > 4).any().item() && e.allclose(e + 1, {.atol = 1}) && e.is_floating_point()));
  CHECK_FAILS("sum: the dimensions are given twice", e.sum(0, {.dim = 1}));
}
