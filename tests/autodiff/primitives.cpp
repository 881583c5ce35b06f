// The protocol of primitives, with several results, on tensors and on Fixed values.
#include "support.hpp"

using namespace test;

namespace {

/// `a * b` and `a - b`.
template <bool Small>
struct ProductAndDifference {
  static constexpr bool on_fixed = Small;

  static auto value(const auto& a, const auto& b) { return std::tuple{eval(a * b), eval(a - b)}; }

  static auto pullback(detail::First, const auto& g, const auto& /*y*/, const auto& /*a*/,
                       const auto& b) {
    return std::get<0>(g) * b + std::get<1>(g);
  }
  static auto pullback(detail::Second, const auto& g, const auto& /*y*/, const auto& a,
                       const auto& /*b*/) {
    return std::get<0>(g) * a - std::get<1>(g);
  }
  static auto pushforward(detail::First, const auto& t, const auto& /*y*/, const auto& /*a*/,
                          const auto& b) {
    return std::tuple{t * b, t};
  }
  static auto pushforward(detail::Second, const auto& t, const auto& /*y*/, const auto& a,
                          const auto& /*b*/) {
    return std::tuple{t * a, -t};
  }
};

/// With p = a b and d = a - b, the gradients of sum(p d) are b d + p and a d - p.
template <bool Small, class X>
void check_derivatives(const X& a, const X& b) {
  const auto both = [](const auto& x, const auto& y) {
    const auto [p, d] = detail::apply_primitive(ProductAndDifference<Small>{}, x, y);
    return sum(p * d);
  };
  const auto [to_a, to_b] = grad(both)(a, b);
  CHECK_THAT(to_a, Holds({-15, 8}));
  CHECK_THAT(to_b, Holds({-9, -3}));
  CHECK_THAT(jvp(both, std::tuple{a, b}, std::tuple{b, a}).tangent, Holds({-77}));

  // One result is unused, and one argument is a constant.
  const auto second = [&](const auto& y) {
    return sum(std::get<1>(detail::apply_primitive(ProductAndDifference<Small>{}, a, y)));
  };
  CHECK_THAT(grad(second)(b), Holds({-1, -1}));
  CHECK_THAT(jvp(second, b, a).tangent, Holds({-4}));
}

}  // namespace

TEST_CASE("a primitive may have several results", "[autodiff.primitives]") {
  check_derivatives<false>(tensor<float>({1, 3}), tensor<float>({5, 2}));
  check_derivatives<true>(Fixed<float, 2>{1, 3}, Fixed<float, 2>{5, 2});
}
