// The exponential of a matrix: Taylor's series of a / 2^s, squared s times.
#pragma once

#include <cmath>
#include <utility>

#include "weft/ops/linalg/batch.hpp"
#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/pointwise/exponential.hpp"
#include "weft/ops/pointwise/rounding.hpp"
#include "weft/ops/reduce/extremum.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// For each matrix, how often it must be halved for its powers to shrink. Roots of the norms of
/// powers bound the series too, and may be far below the norm itself. Needless squarings would
/// cost accuracy.
template <class T>
auto halvings_for(const Tensor<T>& a) {
  const auto norm_of = [](const Tensor<T>& x) {
    return amax(sum(abs(x), -2, {.keepdim = true}), -1, {.keepdim = true});
  };
  auto size = norm_of(a);
  if (amax(size).item() > 2) {
    const Tensor<T> cube = times(a, times(a, a));
    size = fmin(size, maximum(cbrt(norm_of(cube)), sqrt(sqrt(norm_of(times(a, cube))))));
  }
  return eval(where(isfinite(size) && size > 1, ceil(log2(size)), 0));
}

/// The series up to degree 19, as a polynomial in a^4 whose coefficients are cubics in `a`.
template <class C>
C exp_series(const C& a) {
  const C square = times(a, a);
  const C cube = times(square, a);
  const C fourth = times(square, square);
  const auto identity = identities<ElementOf<C>>(a.shape());
  const auto cubic = [&](int first) -> C {
    const auto weight = [&](int k) { return 1 / std::tgamma(first + k + 1.0); };
    return cube * weight(3) + square * weight(2) + a * weight(1) + identity * weight(0);
  };
  C total = cubic(16);
  for (int first = 12; first >= 0; first -= 4) total = times(total, fourth) + cubic(first);
  return total;
}

}  // namespace detail

/// The exponential of each square matrix. It is computed in `double`.
template <Operand X>
auto matrix_exp(X&& x) {
  using namespace detail;
  using T = ElementOf<X>;
  static_assert(kind_of<T> >= Kind::real,
                "weft: linear algebra needs real or complex elements; cast<float>() first");
  auto y = square_matrices<Promoted<T, double>>("matrix_exp", WEFT_FORWARD(x));
  if (y.numel() > 0) {
    const auto halvings = halvings_for(values_of(y));
    y = exp_series(eval(y * exp2(-halvings)));
    for (int done = 0, most = static_cast<int>(amax(halvings).item()); done < most; ++done)
      y = where(halvings > done, times(y, y), y);
  }
  return clone(as_type<T>(std::move(y)));
}

namespace linalg {
using weft::matrix_exp;
}

}  // namespace weft::inline WEFT_TARGET
