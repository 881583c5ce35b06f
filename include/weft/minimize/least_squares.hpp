// Nonlinear least squares, and the covariance of the answer.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/minimize/dense_model.hpp"
#include "weft/minimize/energy.hpp"
#include "weft/minimize/sparse_model.hpp"

namespace weft::inline WEFT_TARGET {
namespace optim {

/// The covariance of fitted parameters: (Jᵀ J)⁻¹, times the variance of the residuals as the fit
/// estimates it. It is computed when it is called, and is an error if a parameter is undetermined.
template <class T>
class Covariance {
 public:
  /// That of all the elements of `flatten(x)`. Pinned ones have 0.
  Tensor<T> operator()() const { return (*this)(arange(state_.pinned.numel())); }

  /// That of the elements with these numbers.
  Tensor<T> operator()(const Tensor<std::int64_t>& elements) const {
    if (state_.freedom < 1)
      detail::fail("covariance", "there are no more residuals than parameters");
    return times(2 * state_.cost / static_cast<double>(state_.freedom), elements);
  }

  /// (Jᵀ J)⁻¹ alone, for residuals that were divided by their known standard deviations.
  Tensor<T> unscaled() const { return unscaled(arange(state_.pinned.numel())); }

  /// The same for the elements with these numbers.
  Tensor<T> unscaled(const Tensor<std::int64_t>& elements) const { return times(1, elements); }

 private:
  friend detail::Internals;

  struct State {
    detail::InverseColumns inverse;
    Tensor<bool> pinned;
    double cost;
    std::int64_t freedom;  // the residuals, less the parameters
  };

  explicit Covariance(State state) : state_(std::move(state)) {}

  Tensor<T> times(double variance, const Tensor<std::int64_t>& elements) const {
    using namespace detail;
    const Tensor<Int> chosen = index_values("covariance", elements);
    wrap_indices("covariance", chosen, state_.pinned.numel(), {0, 1}, Negative::wraps);
    const auto column_of = state_.inverse();
    const Int n = chosen.numel();
    Tensor<T> all = filled<T>("covariance", {n, n}, 0);
    for (Int j = 0; j < n; ++j) {
      if (data_of(state_.pinned)[data_of(chosen)[j]]) continue;
      const Tensor<double> column = column_of(data_of(chosen)[j]);
      for (Int i = j; i < n; ++i)
        all(i, j) = all(j, i) = static_cast<T>(column(data_of(chosen)[i]) * variance);
    }
    return all;
  }

  State state_;
};

/// The result of `least_squares`. Whatever the reason, `x` is the best point that was found.
template <class T, class X = Tensor<T>>
struct LeastSquaresResult {
  X x;
  T value;  ///< half the sum of the squared residuals, or the sum of their losses
  std::int64_t iterations;
  bool converged;  ///< whether the reason is the tolerance, or rounding
  StopReason reason;
  Covariance<T> covariance;  ///< called as `fit.covariance()`
};

}  // namespace optim

namespace detail {

/// `like(x)` is the tensor `x` as the kind of container that the user started from.
template <class T>
auto fit_model(ResidualModel<T>& model, const Tensor<T>& start, const Pins& pins,
               const optim::LeastSquaresOptions& options, const auto& like) {
  Marquardt<T> search(model, start, options);
  const StopReason reason = search.minimize();
  const bool* const held = data_of(pins.mask());
  const Int freedom = model.residuals - std::count(held, held + start.numel(), false);
  return optim::LeastSquaresResult<T, decltype(like(start))>{
      like(search.x),
      static_cast<T>(search.cost),
      search.iterations,
      reason == StopReason::tolerance || reason == StopReason::rounding,
      reason,
      Internals::make<optim::Covariance<T>>(model.inverse(), pins.mask(), search.cost, freedom)};
}

}  // namespace detail

namespace optim {

/// Minimizes the sum of the squares of `residuals(x)`, a generic lambda, by the method of Levenberg
/// and Marquardt. `start` is a tensor or a `Fixed`, and is left as it is. Each iteration runs the
/// function once for each of its elements, so this suits up to some hundreds.
template <detail::GenericFunction F, Operand X>
auto least_squares(const F& residuals, X&& start, const LeastSquaresOptions& options = {}) {
  using namespace detail;
  using T = RealOf<ElementOf<X>>;
  static_assert(std::floating_point<T>, "weft: least_squares() needs float or double parameters");
  const auto like = [](const Tensor<T>& x) {
    if constexpr (Dynamic<X>) {
      return x;
    } else {
      return tabulate<extents_of<std::remove_cvref_t<X>>>([&](Int i) { return data_of(x)[i]; });
    }
  };
  // The function gets a copy, in case it writes to its argument.
  const auto function = [&](const Tensor<T>& x) {
    return dense_values<T>("least_squares", residuals(like(clone(x))));
  };
  const auto derivative = [&](const Tensor<T>& x, const Tensor<T>& direction) {
    return dense_values<T>("least_squares", jvp(residuals, like(x), like(direction)).tangent);
  };
  const Tensor<T> first = plain_point<T>("least_squares", WEFT_FORWARD(start));
  const Pins pins("least_squares", options.pinned, first.shape());
  DenseModel<T> model(function, derivative, pins, {options.loss, options.scale});
  return fit_model(model, first, pins, options, like);
}

/// The same for terms, whose Jacobian is sparse. A loss takes the length of an element's residuals.
template <class T, Operand X>
LeastSquaresResult<T> least_squares(const Residuals<T>& residuals, X&& start,
                                    const LeastSquaresOptions& options = {}) {
  using namespace detail;
  const Tensor<T> first = plain_point<T>("least_squares", WEFT_FORWARD(start));
  const Pins pins("least_squares", options.pinned, first.shape());
  SparseModel<T> model(assembly_of(residuals), pins, {options.loss, options.scale});
  return fit_model(model, first, pins, options, [](const Tensor<T>& x) { return x; });
}

}  // namespace optim
}  // namespace weft::inline WEFT_TARGET
