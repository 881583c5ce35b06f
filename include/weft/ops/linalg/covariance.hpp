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

/// `cov` of weighted columns. `fweights` says how often each was observed, and `aweights` how much
/// it is trusted. Either may be `none`.
template <Operand X, detail::OptionalOperand F, detail::OptionalOperand A = const std::nullopt_t&>
auto cov(X&& x, F&& fweights, A&& aweights = none, const CovOptions& options = {}) {
  using namespace detail;
  if (x.dim() > 2) fail("cov", "shape ", x.shape(), " has more than 2 dimensions");
  const Shape shape = with_rank(x.shape(), 2);
  const auto rows = view(working(as_container("cov", WEFT_FORWARD(x))), shape);
  using W = ContainerFor<PartOf<ElementOf<decltype(rows)>>, std::conditional_t<Absent<A>, int, A>>;
  const auto checked = [&]<class G>([[maybe_unused]] const char* name, [[maybe_unused]] G&& given) {
    if constexpr (Absent<G>) {
      return convert_to<W>(ones<ElementOf<W>>(rows.size(1)));
    } else {
      W weights = convert_to<W>(WEFT_FORWARD(given));
      if (weights.dim() > 1 || weights.numel() != rows.size(1))
        fail("cov", name, " of shape ", weights.shape(), " do not fit ", rows.size(1),
             " observations");
      if (any(weights < 0).item()) fail("cov", name, " cannot be negative");
      return weights;
    }
  };
  if constexpr (!Absent<F>)
    static_assert(Integer<ElementOf<F>>, "weft: fweights are integers; real weights are aweights");
  const W trust = checked("aweights", WEFT_FORWARD(aweights));
  const W weights = checked("fweights", WEFT_FORWARD(fweights)) * trust;
  const W total = sum(weights);
  if (total.item() == 0 && !(Absent<F> && Absent<A>)) fail("cov", "the weights add up to 0");
  const W shares = weights / total;
  const auto centred = eval(rows - sum(rows * shares, 1, {.keepdim = true}));
  const W freedom = clamp_min(1 - options.correction.value * sum(shares * trust) / total, 0);
  return squeeze(rounded_like<X>(matmul(centred * shares, conjugated(t(centred))) / freedom));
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
