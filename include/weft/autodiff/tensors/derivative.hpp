// The derivative of a formula, worked out by the compiler from the slopes of its rules.
//
// For `exp(a) * b` with only `a` tracked, `Derivative` finds that the slope of the product reads
// `b`, and that of `exp` its own result. So its constructor computes `exp(a)` and loads `b`, but
// leaves out the product. `pull(g)` then adds `g * b * exp(a)` to the gradient of `a`, and `push`
// does the same from the tangent of `a` upwards.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/autodiff/numbers/dual.hpp"

namespace weft::detail {

/// Some of a formula's inputs, one bit each.
using InputSet = std::uint64_t;

constexpr InputSet first_inputs(std::size_t count) {
  return count >= 64 ? ~InputSet{0} : (InputSet{1} << count) - 1;
}

/// The members of `set` from `first` on, `count` at most, renumbered from 0.
constexpr InputSet subset(InputSet set, std::size_t first, std::size_t count) {
  return count == 0 ? 0 : set >> first & first_inputs(count);
}

/// How many members of `set` come before input `i`.
constexpr std::size_t rank_in(InputSet set, std::size_t i) {
  return static_cast<std::size_t>(std::popcount(set & first_inputs(i)));
}

/// Which of a tuple of leaves are tracked at `Level`.
template <class Level, class Leaves>
inline constexpr InputSet tracked_inputs = 0;
template <class Level, std::size_t... I, class... Leaves>
inline constexpr InputSet tracked_inputs<Level, Slots<std::index_sequence<I...>, Leaves...>> =
    ((InputSet{std::same_as<LevelOf<Leaves>, Level>} << I) | ...);

/// A value that no slope reads, and that is therefore not computed.
struct Unread {};

/// A value of type `T` as a slope takes it. One that it does not read may be any number.
template <class T, class X>
WEFT_INLINE decltype(auto) known(const X& x) {
  if constexpr (std::same_as<X, Unread>) {
    return Single<std::conditional_t<Narrow<T>, float, T>>(0);
  } else if constexpr (Narrow<T>) {
    return simd::convert<float>(x);
  } else {
    return x;
  }
}

/// Where an adjoint loop puts the cotangent of each active input.
struct Sinks {
  std::byte* const* at;
  const bool* adds;

  WEFT_INLINE Sinks operator+(std::size_t n) const { return {at + n, adds + n}; }
};

/// Formula `F`, differentiated with respect to its `Active` inputs. `Wanted` says whether anything
/// above it reads its value. An object of this class is the trace of one evaluation: it holds the
/// values that slopes read, and no others. `needs` is the inputs that those come from.
///
/// This primary template serves inputs, constants, and calls with nothing active below them.
template <class F, InputSet Active, bool Wanted, std::size_t N>
struct Derivative {
  using T = typename F::value_type;
  using G = Working<T>;  // the type of its derivatives
  static constexpr InputSet needs = Wanted ? first_inputs(F::inputs) : 0;

  WEFT_INLINE static auto evaluate([[maybe_unused]] const F& formula,
                                   [[maybe_unused]] Cursor<N> cursor) {
    if constexpr (Wanted) {
      return formula.value(cursor);
    } else {
      return Unread{};
    }
  }

  WEFT_INLINE Derivative(const F& formula, Cursor<N> cursor) : value(evaluate(formula, cursor)) {}

  /// Reverse mode: passes down the cotangent `g`. That of a complex number is dL/dx + i dL/dy, as
  /// in PyTorch, so slopes are conjugated on the way.
  WEFT_INLINE static void pull(const Pack<G, N>& g, Sinks sinks) {
    const auto before =
        where(Pack<bool, N, simd::LaneOf<G>>(*sinks.adds), simd::load<G, N>(*sinks.at), 0);
    simd::store(*sinks.at, before + g);
  }

  /// Forward mode: the tangent, given those of the active inputs.
  WEFT_INLINE static Pack<G, N> push(Cursor<N> tangents) {
    return simd::convert<G>(simd::load<T, N>(*tangents.at));
  }

  decltype(evaluate(std::declval<const F&>(), {})) value;
};

template <class Rule, class T, std::size_t... I, class... Args, InputSet Active, bool Wanted,
          std::size_t N>
  requires(Active != 0)
struct Derivative<CallOf<Rule, T, std::index_sequence<I...>, Args...>, Active, Wanted, N> {
  using F = Call<Rule, T, Args...>;
  using G = Working<T>;
  static constexpr std::size_t arity = sizeof...(Args);
  template <std::size_t K>
  static constexpr std::size_t first = F::template first_input<K>;
  template <std::size_t K>
  static constexpr InputSet active = subset(Active, first<K>, first<K + 1> - first<K>);

  /// What the slope for argument `K` reads: one bit for each argument, and then one for the result.
  template <std::size_t K>
  static constexpr std::uint64_t reads_of() {
    if constexpr (active<K> == 0) {
      return 0;
    } else if constexpr (Rule::takes_numbers) {
      return first_inputs(arity);
    } else {
      const auto slope = slope_of<K>(Rule{}, Reads<Pack<G, 1>>{1U << arity},
                                     Reads<Pack<typename Args::value_type, 1>>{1U << I}...);
      return bits_read(slope(Reads<Pack<G, 1>>{0}));
    }
  }
  static constexpr std::uint64_t reads = (reads_of<I>() | ...);
  static constexpr bool computes = Wanted || (reads >> arity) != 0;

  template <std::size_t K, class Arg>
  using Below = Derivative<Arg, active<K>, computes || (reads >> K & 1) != 0, N>;
  using Traces = Tuple<Below<I, Args>...>;

  static constexpr InputSet needs = ((Below<I, Args>::needs << first<I> % 64) | ...);

  WEFT_INLINE static auto evaluate([[maybe_unused]] const F& formula,
                                   [[maybe_unused]] const Traces& traces) {
    if constexpr (computes) {
      return compute<T>(formula.rule, at<I>(traces).value...);
    } else {
      return Unread{};
    }
  }

  WEFT_INLINE Derivative(const F& formula, Cursor<N> cursor)
      : rule(formula.rule),
        below{{Below<I, Args>(at<I>(formula.args), {cursor.at + first<I>})}...},
        value(evaluate(formula, below)) {}

  WEFT_INLINE void pull(const Pack<G, N>& g, Sinks sinks) const {
    (pull_argument<I, Working<typename Args::value_type>>(g, sinks), ...);
  }

  WEFT_INLINE Pack<G, N> push(Cursor<N> tangents) const {
    // Adding -0 changes no number, so the compiler drops it.
    return (Pack<G, N>(-0.0) + ... + push_argument<I>(tangents));
  }

  const Rule& rule;
  Traces below;
  decltype(evaluate(std::declval<const F&>(), std::declval<const Traces&>())) value;

 private:
  template <std::size_t K>
  WEFT_INLINE auto times_slope(const auto& d) const {
    return slope_of<K>(rule, known<T>(value),
                       known<typename Args::value_type>(at<I>(below).value)...)(d);
  }

  template <std::size_t K, class Own>
  WEFT_INLINE void pull_argument([[maybe_unused]] const Pack<G, N>& g,
                                 [[maybe_unused]] Sinks sinks) const {
    if constexpr (active<K> != 0) {
      constexpr std::size_t skipped = rank_in(Active, first<K>);
      at<K>(below).pull(simd::convert<Own>(conjugated(times_slope<K>(conjugated(g)))),
                        sinks + skipped);
    }
  }

  template <std::size_t K>
  WEFT_INLINE Pack<G, N> push_argument([[maybe_unused]] Cursor<N> tangents) const {
    if constexpr (active<K> != 0) {
      constexpr std::size_t skipped = rank_in(Active, first<K>);
      return simd::convert<G>(times_slope<K>(at<K>(below).push({tangents.at + skipped})));
    } else {
      return -0.0;
    }
  }
};

}  // namespace weft::detail
