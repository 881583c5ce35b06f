// Energies and residuals that are sums over the elements of a mesh.
#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/autodiff/transforms/hessian.hpp"
#include "weft/geometry/spectrum.hpp"
#include "weft/minimize/assembly.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// `f` as a function of its first argument alone.
WEFT_INLINE auto with_parameters(const auto& f, const auto&... parameters) {
  return [&](const auto& x) WEFT_LAMBDA { return as_fixed(f(x, parameters...)); };
}

/// The formulas of an element that has the energy `f`.
template <class F>
struct EnergyFormulas {
  template <class... Items>
  static constexpr Int residuals() {
    using Loop = ItemLoop<F, Items...>;
    static_assert(Loop::is_valid() && Loop::results == 1 && Loop::template Result<0>::numel() == 1,
                  "weft: the energy of an element is one number");
    return 0;
  }

  WEFT_INLINE auto value(const TermSettings& /*settings*/, const auto&... x) const {
    return f(x...);
  }

  WEFT_INLINE auto gradient(const TermSettings& /*settings*/, const auto& x,
                            const auto&... rest) const {
    return grad(with_parameters(f, rest...))(x);
  }

  template <class X>
  WEFT_INLINE auto hessian(const TermSettings& settings, const X& x, const auto&... rest) const {
    auto h = as_fixed(weft::hessian(with_parameters(f, rest...))(x));
    if (settings.project) project_in_place<X::numel()>(h);
    return h;
  }

  F f;
};

/// The formulas of an element that has the residuals `f`. Its Hessian is Gauss and Newton's.
template <class F>
struct ResidualFormulas {
  template <class... Items>
  static constexpr Int residuals() {
    using Loop = ItemLoop<F, Items...>;
    static_assert(Loop::is_valid() && Loop::results == 1,
                  "weft: the residuals of an element are one Fixed");
    return Loop::template Result<0>::numel();
  }

  WEFT_INLINE auto value(const TermSettings& settings, const auto&... x) const {
    return settings.loss.cost(sum(square(as_fixed(f(x...)))));
  }

  template <class X>
  WEFT_INLINE auto gradient(const TermSettings& settings, const X& x, const auto&... rest) const {
    const auto [r, j] = linearized(x, rest...);
    return reshape_fixed<extents_of<X>>(matmul(settings.loss.weight(dot(r, r)) * r, j));
  }

  template <class X>
  WEFT_INLINE auto hessian(const TermSettings& settings, const X& x, const auto&... rest) const {
    const auto [r, j] = linearized(x, rest...);
    return settings.loss.weight(dot(r, r)) * matmul(t(j), j);
  }

  /// The residuals as a vector, and their Jacobian as a matrix.
  template <class X>
  WEFT_FLATTEN auto linearized(const X& x, const auto&... rest) const {
    const auto [r, j] = value_and_jacobian<ResidualFormulas, false>(with_parameters(f, rest...), x);
    return std::pair{flatten(r), reshape_fixed<extents<decltype(r)::numel(), X::numel()>>(j)};
  }

  template <Extents Shape>
  WEFT_INLINE static auto reshape_fixed(const auto& x) {
    return gather<Pattern::dense(Shape)>(x);
  }

  F f;
};

/// What `Energy` and `Residuals` share. A container `C` has room for the tracking of their terms.
template <class T, class C, template <class> class Formulas>
class SumOfTerms {
  static_assert(std::same_as<T, float> || std::same_as<T, double>,
                "weft: an energy is in float or double");

 public:
  SumOfTerms() = default;
  SumOfTerms(const SumOfTerms&) = delete;
  SumOfTerms& operator=(const SumOfTerms&) = delete;
  SumOfTerms(SumOfTerms&& other) noexcept = default;
  SumOfTerms& operator=(SumOfTerms&& other) noexcept = default;
  ~SumOfTerms() = default;

  /// Adds a term: `f(x[indices], parameters...)` for each row of `indices`. The types are those of
  /// the arguments of `f`, as for `vmap`. A parameter has an item for each row, or one for all.
  /// Containers are shared, so later writes to them count. An expression is computed now.
  template <class Item, class... Items, GenericFunction F, Operand I, class... P>
  void add(F f, I&& indices, P&&... parameters) {
    constexpr bool fit =
        (std::same_as<ContainerFor<T, C, SourceOf<std::remove_cvref_t<P>>>, C> && ...);
    static_assert(fit,
                  "weft: inside a transform, name the type of its tensors, as in Energy<double, "
                  "decltype(p)>");
    static_assert(std::same_as<ElementOf<Item>, T>,
                  "weft: the first item type has the energy's element type");
    if constexpr (fit && can_vmap<F, 1 + sizeof...(P), Item, Items...>()) {
      const auto make = [&](Int number, auto own_indices, auto... own) {
        using Own = TermOf<C, Formulas<F>, decltype(own_indices), std::tuple<Item, Items...>,
                           decltype(own)...>;
        return Ref<EnergyTerm<T>>::template make<Own>(number, Formulas<F>{std::move(f)},
                                                      std::move(own_indices), std::move(own)...);
      };
      assembly().add([&](Int number) {
        return make(number, as_container("add", WEFT_FORWARD(indices)),
                    kept_argument(WEFT_FORWARD(parameters))...);
      });
    }
  }

 protected:
  Assembly<T>& assembly() const {
    if (!state_) fail("Energy", "its terms were moved to another");
    return *state_;
  }

 private:
  template <class U, class D, template <class> class G>
  friend Assembly<U>& assembly_of(const SumOfTerms<U, D, G>& terms);

  Ref<Assembly<T>> state_ = Ref<Assembly<T>>::make();
};

template <class T, class C, template <class> class Formulas>
Assembly<T>& assembly_of(const SumOfTerms<T, C, Formulas>& terms) {
  return terms.assembly();
}

/// The point at which an energy is evaluated.
template <class T, class X>
Tensor<T> plain_point(const char* operation, X&& x) {
  static_assert(!Tracked<X>,
                "weft: this would drop a derivative; say detach(x), and see implicit()");
  return dense_values<T>(operation, WEFT_FORWARD(x));
}

}  // namespace detail

namespace optim {

/// The options of `Energy::hessian`.
struct HessianOptions {
  detail::NamedOnly named_only = {};
  bool project = false;  ///< whether each element's Hessian is made positive semidefinite
};

/// A function of `x`, which is [points, coordinates], that is a sum of terms over few points each.
/// `add` adds one. `Result` is what `implicit` gives, and has room for the tracking of the terms'
/// parameters. Calls from several threads take turns.
template <class T, class Result = Var<T>>
class Energy : public detail::SumOfTerms<T, Result, detail::EnergyFormulas> {
 public:
  /// The energy at `x`.
  T value(Operand auto&& x) const {
    return static_cast<T>(
        this->assembly().value("Energy::value", point(WEFT_FORWARD(x)), {}).value);
  }

  /// Its gradient, in the shape of `x`.
  Tensor<T> gradient(Operand auto&& x) const {
    return this->assembly().gradient("Energy::gradient", point(WEFT_FORWARD(x)), {});
  }

  /// Its second derivatives in the elements of `flatten(x)`. The places of the entries are found
  /// once, and again only if indices change.
  sparse::Matrix<T> hessian(Operand auto&& x, const HessianOptions& options = {}) const {
    return this->assembly().hessian("Energy::hessian", point(WEFT_FORWARD(x)), {options.project});
  }

 private:
  static Tensor<T> point(auto&& x) { return detail::plain_point<T>("Energy", WEFT_FORWARD(x)); }
};

/// Residuals that each depend on few points of `x`, for `least_squares`. Terms are added as to an
/// `Energy`, but the function gives a `Fixed` of residuals.
template <class T>
class Residuals : public detail::SumOfTerms<T, Tensor<T>, detail::ResidualFormulas> {};

}  // namespace optim
}  // namespace weft::inline WEFT_TARGET
