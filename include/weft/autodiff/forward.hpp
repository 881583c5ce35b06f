// Forward mode on tensors. Nothing is recorded: each result is computed together with its tangent.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/autodiff/tracked.hpp"

namespace weft::detail {

/// The formula for the tangent of `F`. Its inputs are those of `F`, and then a tangent for each
/// active one.
template <class F, InputSet Active>
struct Tangent {
  using value_type = typename F::value_type;
  static constexpr std::size_t inputs = F::inputs + std::popcount(Active);
  static constexpr std::size_t narrowest = F::narrowest;

  template <std::size_t N>
  WEFT_INLINE auto value(Cursor<N> cursor) const {
    return Derivative<F, Active, false, N>(formula, cursor).push({cursor.at + F::inputs});
  }

  F formula;
};

template <class Tag>
struct Forward;

template <class Values, class Tag>
class DualTensor;

template <class T, class Tag>
struct Traits<DualTensor<Tensor<T>, Tag>> : Description<Role::container, T, Forward<Tag>> {};

/// A tensor with its tangent.
template <class T, class Tag>
class DualTensor<Tensor<T>, Tag> : public Tracking<DualTensor<Tensor<T>, Tag>, T> {
 public:
  DualTensor() = default;
  DualTensor(const DualTensor&) = default;
  DualTensor(DualTensor&&) noexcept = default;
  ~DualTensor() = default;

  template <TrackedAt<T, Forward<Tag>> X>
    requires(!std::same_as<std::remove_cvref_t<X>, DualTensor>)
  DualTensor(X&& x) : DualTensor(computed_as<T>(WEFT_FORWARD(x))) {}

  DualTensor& operator=(const DualTensor&) & = default;
  DualTensor& operator=(DualTensor&&) & noexcept = default;

 private:
  friend Internals;

  struct State {
    Tensor<T> value;
    Tensor<T> tangent;
  };

  explicit DualTensor(State state) : state_(std::move(state)) {}

  bool all_layouts(const auto& test) const {
    return test(Internals::layout(state_.value)) && test(Internals::layout(state_.tangent));
  }

  DualTensor restride(Arrangement arrangement) const {
    return DualTensor(State{Internals::restride(state_.value, arrangement),
                            Internals::restride(state_.tangent, arrangement)});
  }

  State state_;
};

/// The level of forward mode. `Tag` tells one transform from another.
template <class Tag>
struct Forward {
  template <class T>
  static DualTensor<Tensor<T>, Tag> track(Tensor<T> value,
                                          std::type_identity_t<Tensor<T>> tangent) {
    return Internals::make<DualTensor<Tensor<T>, Tag>>(std::move(value), std::move(tangent));
  }

  /// Runs the linear function `evaluate` on the values of `x` and on their tangents.
  template <class X>
  static auto statement(const X& x, const auto& evaluate, const Layout* /*spread*/) {
    const auto& leaves = leaves_of(x);
    constexpr InputSet active = tracked_inputs<std::remove_cvref_t<decltype(leaves)>>;
    using F = decltype(formula_of<ElementOf<X>>(x));
    const auto values = detached(x);
    const auto tangents = with_members<active>(leaves, [](const auto&... leaf) {
      return Tuple<const Tensor<ElementOf<decltype(leaf)>>&...>{
          {Internals::state(leaf).tangent}...};
    });
    const auto tangent = make_expression(Tangent<F, active>{formula_of<ElementOf<X>>(x)}, {},
                                         [&] { return concatenate(leaves_of(values), tangents); });
    return track(evaluate(values), evaluate(tangent));
  }

  template <class Primitive, class... X>
  static auto primitive(const Primitive& operation, const X&... x) {
    const auto value = operation.value(detached(x)...);
    const auto term = [&]<std::size_t I, class Y>(Wrt<I> argument, const Y& y) {
      if constexpr (Tracked<Y>) {
        return operation.pushforward(argument, Internals::state(y).tangent, value, detached(x)...);
      } else {
        return 0;
      }
    };
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return track(value, (term(Wrt<I>{}, x) + ...));
    }(std::index_sequence_for<X...>{});
  }
};

}  // namespace weft::detail
