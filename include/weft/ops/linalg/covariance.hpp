// How variables vary together. Each is a row of observations.
#pragma once

#include <algorithm>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/reduce/variance.hpp"

namespace weft::inline WEFT_TARGET {

struct CovOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal correction = 1;  ///< what is taken from the number of columns before dividing
};

namespace detail {

template <class X>
auto covariances(const char* operation, X&& x, double correction) {
  if (x.dim() > 2) fail(operation, "shape ", x.shape(), " has more than 2 dimensions");
  const Shape shape = with_rank(x.shape(), 2);
  const auto rows = view(held(operation, working(WEFT_FORWARD(x))), shape);
  const auto centred = eval(rows - mean(rows, 1, {.keepdim = true}));
  return eval(matmul(centred, conjugated(t(centred))) /
              std::max(static_cast<double>(shape[1]) - correction, 0.0));
}

}  // namespace detail

/// The covariance of each pair of rows. That of a single one is 0-d.
template <Operand X>
auto cov(X&& x, const CovOptions& options = {}) {
  using namespace detail;
  return squeeze(rounded_like<X>(covariances("cov", WEFT_FORWARD(x), options.correction)));
}

/// Pearson's correlation of each pair of rows of real numbers.
template <Operand X>
auto corrcoef(X&& x) {
  using namespace detail;
  const auto c = covariances("corrcoef", WEFT_FORWARD(x), 1);
  const auto spread = eval(sqrt(diagonal(c)));
  return squeeze(rounded_like<X>(clamp(c / spread / unsqueeze(spread, 1), -1, 1)));
}

}  // namespace weft::inline WEFT_TARGET
