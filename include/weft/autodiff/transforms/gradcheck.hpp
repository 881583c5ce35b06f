// Checking a gradient against finite differences.
#pragma once

#include <cmath>
#include <cstddef>
#include <ostream>
#include <tuple>
#include <utility>

#include "weft/autodiff/transforms/jacobian.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `gradcheck`.
struct GradcheckOptions {
  detail::NamedOnly named_only = {};
  double eps = 1e-6;  ///< the step of the central differences
  double atol = 1e-5;
  double rtol = 1e-3;
};

/// The result of `gradcheck`. If it did not pass, the fields describe the first derivative that
/// disagrees with its finite difference.
struct GradcheckResult {
  bool passed = true;
  std::size_t argument = 0;
  std::int64_t input = 0;   ///< row-major position in that argument
  std::int64_t output = 0;  ///< row-major position in the result
  double analytic = 0;
  double numeric = 0;

  /// Whether all derivatives agree.
  explicit operator bool() const { return passed; }

  /// Prints the outcome as a sentence.
  friend std::ostream& operator<<(std::ostream& out, const GradcheckResult& r) {
    if (r.passed) return out << "the gradient agrees with finite differences";
    return out << "the derivative of output " << r.output << " by element " << r.input
               << " of argument " << r.argument << " is " << r.analytic
               << ", but finite differences give " << r.numeric;
  }
};

namespace detail {

/// The elements of a tensor, a `Fixed` or a number, in a row.
Tensor<double> flat_copy(const auto& x) { return view(copy_as<Tensor<double>>(x), {-1}); }

/// A value of the same kind and shape as `like`, with these elements.
template <class X>
auto shaped_like(const X& like, const Tensor<double>& elements) {
  if constexpr (Dynamic<X>) {
    return Tensor<ElementOf<X>>(view(elements, like.shape()));
  } else if constexpr (Operand<X>) {
    return X(view(elements, like.shape()));
  } else {
    return elements.item();
  }
}

template <std::size_t K, class F, class... X>
GradcheckResult check_argument(const F& f, const std::tuple<X...>& x,
                               const GradcheckOptions& options) {
  const auto at = repeating(Draws(), [&](const auto& arguments) {
    return std::apply([&](const auto&... a) { return vjp(f, a...); }, arguments);
  });
  const auto exact = at(x);
  using Real = Deferred<double, F>;
  const Tensor<Real> start = flat_copy(std::get<K>(x));
  const Int outputs = flat_copy(exact.value).numel();
  const Tensor<Real> analytic = zeros<Real>({outputs, start.numel()});
  for (Int o = 0; o < outputs; ++o) {
    const Tensor<Real> unit = zeros<Real>(outputs);
    unit(o) = 1;
    analytic[o] = flat_copy(std::get<K>(as_tuple(exact.pullback(shaped_like(exact.value, unit)))));
  }

  for (Int i = 0; i < start.numel(); ++i) {
    const auto moved_by = [&](double step) {
      const Tensor<Real> elements = clone(start);
      elements(i) += step;
      std::tuple<X...> arguments = x;
      std::get<K>(arguments) = shaped_like(std::get<K>(x), elements);
      return flat_copy(at(arguments).value);
    };
    const Tensor<Real> numeric =
        (moved_by(options.eps) - moved_by(-options.eps)) / (2 * options.eps);
    for (Int o = 0; o < outputs; ++o) {
      const bool agrees = std::abs(analytic(o, i) - numeric(o)) <=
                          options.atol + options.rtol * std::abs(numeric(o));
      if (!agrees) return {false, K, i, o, analytic(o, i), numeric(o)};
    }
  }
  return {};
}

}  // namespace detail

/// Compares every derivative of `f` that reverse mode gives with a central difference.
template <class F, class... X>
GradcheckResult gradcheck(const F& f, const std::tuple<X...>& arguments,
                          const GradcheckOptions& options = {}) {
  using namespace detail;
  static_assert((std::same_as<ElementOf<X>, double> && ...),
                "weft: finite differences need double; cast<double>() the arguments");
  const auto x = map_tree([](const auto& argument) { return owned_result(argument); }, arguments);
  GradcheckResult result;
  [&]<std::size_t... K>(std::index_sequence<K...>) {
    static_cast<void>(((result = check_argument<K>(f, x, options)) && ...));
  }(std::index_sequence_for<X...>{});
  return result;
}

/// `gradcheck` for a function of one argument.
template <class F, class X>
  requires(!detail::is_tuple<X>)
GradcheckResult gradcheck(const F& f, const X& x, const GradcheckOptions& options = {}) {
  return gradcheck(f, std::tuple{x}, options);
}

}  // namespace weft::inline WEFT_TARGET
