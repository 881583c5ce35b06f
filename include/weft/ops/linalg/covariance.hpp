// Covariance and correlation. Each row of the argument holds the observations of one variable.
#pragma once

#include <algorithm>
#include <utility>

#include "weft/ops/linalg/matmul.hpp"
#include "weft/ops/reduce/variance.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `cov`.
struct CovOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal correction = 1;  ///< what is taken from the number of columns before dividing
};

namespace detail {

/// The covariances of rows that were first divided by `units`, which is empty if they were not.
template <class C>
struct Covariances {
  C scaled;
  Tensor<PartOf<ElementOf<C>>> units = {};
};

/// Rows are scaled only if the plain formula would lose accuracy or leave the range. With
/// `bounded`, the scales stay close enough to 1 that the covariances can be multiplied
/// back by them.
template <class X>
auto covariances(const char* operation, X&& x, double correction, bool bounded) {
  if (x.dim() > 2) fail(operation, "shape ", x.shape(), " has more than 2 dimensions");
  const Shape shape = with_rank(x.shape(), 2);
  auto rows = view(as_container(operation, working(WEFT_FORWARD(x))), shape);
  using C = decltype(rows);
  using Part = PartOf<ElementOf<C>>;
  const double freedom = std::max(static_cast<double>(shape[1]) - correction, 0.0);
  const auto products = [](const C& centred) { return matmul(centred, conjugated(t(centred))); };
  const Reduced reduced(operation, shape, 1, true);
  const C means = mean_over(rows, reduced);
  const C sums = products(eval(rows - means));

  // A sum of 0 may have underflowed, unless the row is constant.
  const auto squares = copy_as<Tensor<Part>>(real(diagonal(detached(sums))));
  const bool has_zero = std::count(data_of(squares), data_of(squares) + shape[0], Part{0}) > 0;
  if (!has_zero && fit_for_variances(squares, detached(means), shape[1]))
    return Covariances<C>{eval(sums / freedom)};
  Deviations<C> deviations(rows, detached(means), reduced);
  deviations.rescale(reduced, bounded ? headroom_for(shape[1]) : infinity());
  return Covariances<C>{eval(products(deviations.values) / freedom), deviations.units};
}

}  // namespace detail

/// The covariance of each pair of rows. For a single row, the result is 0-d.
template <Operand X>
auto cov(X&& x, const CovOptions& options = {}) {
  using namespace detail;
  auto [c, units] = covariances("cov", WEFT_FORWARD(x), options.correction, true);
  if (units.numel() > 0) c = eval(c * (units * t(units)));
  return squeeze(rounded_like<X>(std::move(c)));
}

/// Pearson's correlation of each pair of rows of real numbers.
template <Operand X>
auto corrcoef(X&& x) {
  using namespace detail;
  const auto c = covariances("corrcoef", WEFT_FORWARD(x), 1, false).scaled;
  const auto spread = eval(sqrt(diagonal(c)));
  return squeeze(rounded_like<X>(clamp(c / spread / unsqueeze(spread, 1), -1, 1)));
}

}  // namespace weft::inline WEFT_TARGET
