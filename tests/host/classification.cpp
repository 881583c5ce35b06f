// Microsoft's C runtime declares `isnan`, `isinf` and `isfinite` as global templates without
// constraints, and its <cmath> brings them into `std`. Weft's must be the better match. Elsewhere,
// templates of the same form stand in for them, where argument-dependent lookup finds them.
#include <cmath>
#include <limits>
#include <string_view>

#if !defined(_MSC_VER)
namespace runtime {
// clang-format off
template <class T> bool isnan(T x) noexcept { return std::fpclassify(x) == FP_NAN; }
template <class T> bool isinf(T x) noexcept { return std::fpclassify(x) == FP_INFINITE; }
template <class T> bool isfinite(T x) noexcept { return !isnan(x) && !isinf(x); }
// clang-format on
}  // namespace runtime

namespace weft {
using runtime::isfinite, runtime::isinf, runtime::isnan;
}
#endif

#include <weft/autodiff.hpp>

#include "expect.hpp"

int main() {
  using namespace weft;
  using host::expect;
  using host::expect_all;
  using Limits = std::numeric_limits<float>;
  const Fixed<float, 3> fixed{1, Limits::infinity(), Limits::quiet_NaN()};
  Tensor<float> x = clone(Tensor(fixed));
  auto named = x * 2;
  const auto constant = x * 2;
  const auto check_masks = [](const char* what, auto&& y) {
    expect_all(what, eval(isnan(y)), {0, 0, 1});
    expect_all(what, eval(isinf(y)), {0, 1, 0});
    expect_all(what, eval(isfinite(y)), {1, 0, 0});
  };
  check_masks("a Tensor", x);
  check_masks("a View", borrow(x.data(), {3}));
  check_masks("a Fixed", fixed);
  check_masks("a Var", Var(x));
  check_masks("a selection", x[arange(3)]);
  check_masks("a named expression", named);
  check_masks("a constant expression", constant);
  expect_all("a temporary expression", eval(isnan(x * 2)), {0, 0, 1});
  expect_all("a member", eval(x.isnan()), {0, 0, 1});
  expect_all("complex numbers", eval(isinf(complex(x, 0))), {0, 1, 0});
  expect_all("packs", eval(map([](auto v) { return isnan(v); }, x)), {0, 0, 1});
  expect("a Dual", isfinite(Dual<float>(1, 1)), 1);
  expect("allclose", allclose(fixed, fixed, {.equal_nan = true}), 1);
  expect("logaddexp", logaddexp(fixed, fixed)(0), 1 + std::log(2.0));

  x += 1;
  try {
    eval(isnan(named));
    expect("a stale expression is refused", 0, 1);
  } catch (const Error& error) {
    expect(error.what(), std::string_view(error.what()).starts_with("isnan: a tensor was"), 1);
  }
  return host::failures;
}
