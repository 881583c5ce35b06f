// Dual numbers: forward mode on scalars.
//
// For `x = 3 + [1, 0]e` and `y = 4 + [0, 1]e`, `x * y` applies the rule to the values, which gives
// 12, and each argument's slope to that argument's tangents: 4 [1, 0] + 3 [0, 1].
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <ostream>
#include <type_traits>
#include <utility>

#include "weft/autodiff/numbers/slope.hpp"
#include "weft/expr/fixed.hpp"
#include "weft/ops/fixed/careful.hpp"

namespace weft {

namespace detail_abi {

/// What a `Dual` holds beside its value and its tangents. Only those of tape.hpp hold anything.
template <class T, std::size_t N, class Tag>
struct DualBase {};

}  // namespace detail_abi

namespace detail {

/// The tag of duals whose operations are recorded on a tape.
template <class F, class Weight>
struct Recorded;

template <class Tag>
inline constexpr bool is_recorded = false;
template <class F, class Weight>
inline constexpr bool is_recorded<Recorded<F, Weight>> = true;

/// As the `Weight` of that tag, it asks for the tape of curvature.hpp.
template <class Weight>
struct SecondOrderIn;

template <class Tag>
inline constexpr bool is_second_order = false;
template <class F, class Weight>
inline constexpr bool is_second_order<Recorded<F, SecondOrderIn<Weight>>> = true;

template <class T, std::size_t N, class Tag>
struct Traits<Dual<T, N, Tag>> : TraitsOf<Role::dual, ElementOf<T>, Forward<Tag>> {};

/// How many layers of `X` have this `Tag`. Users nest duals without tags, so depth tells those
/// apart.
template <class X, class Tag>
inline constexpr int layers_of = 0;
template <class T, std::size_t N, class Own, class Tag>
inline constexpr int layers_of<Dual<T, N, Own>, Tag> =
    layers_of<T, Tag> + int{std::same_as<Own, Tag>};

/// Whether the outermost layer of `X` is that of the dual `D`. If not, `X` is a constant to it.
template <class X, class D>
inline constexpr bool same_layer = false;
template <class U, std::size_t M, class T, std::size_t N, class Tag>
inline constexpr bool same_layer<Dual<U, M, Tag>, Dual<T, N, Tag>> =
    layers_of<U, Tag> == layers_of<T, Tag>;

/// Whether a `T` has room for all the derivatives in an `X`.
template <class T, class X>
inline constexpr bool has_room_for =
    role_of<X> < Role::dual && (lanes_of<X> == 0 || lanes_of<T> > 0);
template <class T, std::size_t N, class Tag, class X>
inline constexpr bool has_room_for<Dual<T, N, Tag>, X> = [] {
  if constexpr (same_layer<X, Dual<T, N, Tag>>) {
    return std::tuple_size_v<decltype(X::tangent)> == N && has_room_for<T, decltype(X::value)>;
  } else {
    return has_room_for<T, X>;
  }
}();

}  // namespace detail

/// A number with `N` derivatives, which every pointwise function carries along:
///
///     Dual<double, 2> x{3, {1, 0}}, y{4, {0, 1}};
///     hypot(x, y).tangent;  // {0.6, 0.8}
///
/// `T` may itself be a Dual, for higher derivatives. Comparisons look only at the values. `Tag` is
/// for Weft's transforms, which each have a perturbation of their own.
template <class T, std::size_t N, class Tag>
struct Dual : detail_abi::DualBase<T, N, Tag> {
  static_assert(detail::kind_of<detail::ElementOf<T>> >= detail::Kind::real && N > 0,
                "weft: a Dual has a real value and at least one tangent");

  /// The type of the value and of each tangent.
  using value_type = T;

  constexpr Dual() = default;
  WEFT_INLINE constexpr Dual(const T& x, const std::array<T, N>& slopes)
      : value(x), tangent(slopes) {}

  template <std::convertible_to<T> U>
    requires(N == 1)
  WEFT_INLINE constexpr Dual(const T& x, const U& slope)
      : value(x), tangent{detail::convert_number<T>(slope)} {}

  /// A constant, or a dual of another precision.
  template <class X>
    requires((detail::Scalar<X> || detail::Number<X>) && detail::has_room_for<Dual, X>)
  WEFT_INLINE constexpr Dual(const X& x) {
    using namespace detail;
    if constexpr (same_layer<X, Dual>) {
      value = convert_number<T>(x.value);
      if constexpr (is_recorded<Tag>) this->node = x.node;
      unroll<N>([&](Int i)
                    WEFT_LAMBDA { tangent.data()[i] = convert_number<T>(x.tangent.data()[i]); });
    } else {
      value = convert_number<T>(x);
    }
  }

  /// The `i`th of `N` independent variables.
  WEFT_INLINE static constexpr Dual variable(const T& x, std::size_t i = 0) {
    if (i >= N) detail::fail("Dual", "there is no variable ", i, " among ", N);
    Dual result(x, std::array<T, N>{});
    result.tangent[i] = detail::convert_number<T>(1);
    return result;
  }

  /// The number itself.
  WEFT_INLINE constexpr Dual operator+() const { return *this; }

  /// Prints the value and the tangents, as in `3 + [1, 0]e`.
  friend std::ostream& operator<<(std::ostream& out, const Dual& x) {
    out << x.value << " + [";
    for (std::size_t i = 0; i < N; ++i) out << (i > 0 ? ", " : "") << x.tangent[i];
    return out << "]e";
  }

  T value{};
  std::array<T, N> tangent{};
};

namespace detail {

/// The tag of the duals that differentiate a user's lambda, one argument at a time.
struct ForSlope;

template <class A, class B>
constexpr bool lies_outside() {
  if constexpr (role_of<A> != Role::dual || role_of<B> != Role::dual) {
    return role_of<A> == Role::dual;
  } else if constexpr (std::same_as<LevelOf<A>, LevelOf<B>>) {
    return has_room_for<typename A::value_type, B>;
  } else {
    using Level = typename CommonLevel<LevelOf<A>, LevelOf<B>>::type;
    return std::same_as<LevelOf<A>, Forward<ForSlope>> ||
           (!std::same_as<LevelOf<B>, Forward<ForSlope>> && std::same_as<Level, LevelOf<A>>);
  }
}

template <class X, class... Rest>
struct Outermost : std::type_identity<X> {};
template <class A, class B, class... Rest>
struct Outermost<A, B, Rest...>
    : Outermost<std::conditional_t<lies_outside<B, A>(), B, A>, Rest...> {};

/// Whether `x` is neither zero, subnormal, infinite nor NaN, by one comparison of its exponent.
template <std::floating_point T>
WEFT_INLINE constexpr bool is_normal(T x) {
  using Word = Unsigned<sizeof(T)>;
  constexpr Word least = std::bit_cast<Word>(std::numeric_limits<T>::min()) << 1;
  return (std::bit_cast<Word>(x) << 1) - least < ~Word{0} - 2 * least + 1;
}

/// The `slope` of each lane. Registers are passed in and out, so that the caller's stay out of
/// memory.
template <class R, class Slope>
WEFT_COLD R slope_of_lanes(R tangents, Slope slope) {
  using T = xsimd::scalar_type_t<R>;
  return simd::each_lane([&](T tangent) { return convert_number<T>(slope(number(tangent))); },
                         tangents);
}

/// Adds the `slope` of each of the `tangents` from entry `From` on, in the widest registers that
/// fit. Where its `factor` is an ordinary number, that is a plain product.
template <std::size_t From = 0, class T, std::size_t N>
WEFT_INLINE void add_tangents(std::array<T, N>& total, const std::array<T, N>& tangents,
                              const auto& slope, T factor) {
  if constexpr (From < N) {
    constexpr std::size_t width = std::min(std::bit_floor(N - From), simd::Register<T>::size);
    const auto added = [&]<class R>(R sum, R terms) WEFT_LAMBDA {
      if (is_normal(factor)) [[likely]]
        return sum + terms * R(factor);
      return sum + slope_of_lanes(terms, slope);
    };
    if constexpr (width * sizeof(T) >= 16) {
      using R = xsimd::make_sized_batch_t<T, width>;
      added(R::load_unaligned(&total[From]), R::load_unaligned(&tangents[From]))
          .store_unaligned(&total[From]);
      add_tangents<From + width>(total, tangents, slope, factor);
    } else {
      total[From] = added(total[From], tangents[From]);
      add_tangents<From + 1>(total, tangents, slope, factor);
    }
  }
}

template <class Rule, class Layer, class Indices, class... X>
struct DualStep;

/// One operation on the outermost layer of its arguments.
template <class Rule, class Any, std::size_t N, class Tag, std::size_t... I, class... X>
struct DualStep<Rule, Dual<Any, N, Tag>, std::index_sequence<I...>, X...> {
  using Types = Application<Rule, std::index_sequence<I...>, X...>;

  template <std::size_t K, class Y>
  WEFT_INLINE static constexpr auto inner(const Y& x) {
    using T = typename Types::template Argument<K, Y>;
    if constexpr (same_layer<Y, Dual<Any, N, Tag>>) {
      return as_number<T>(number(x.value));
    } else {
      return as_number<T>(x);
    }
  }

  template <class Y>
  WEFT_INLINE static constexpr std::uint32_t node_of([[maybe_unused]] const Y& x) {
    if constexpr (same_layer<Y, Dual<Any, N, Tag>>) return x.node;
    return 0;
  }

  template <std::size_t K, class T, class Y>
  WEFT_INLINE static constexpr void add_term([[maybe_unused]] Dual<T, N, Tag>& result,
                                             [[maybe_unused]] const Y& x,
                                             [[maybe_unused]] const Rule& rule,
                                             [[maybe_unused]] const auto& y,
                                             [[maybe_unused]] const auto&... values) {
    if constexpr (same_layer<Y, Dual<Any, N, Tag>>) {
      static_assert(std::tuple_size_v<decltype(x.tangent)> == N,
                    "weft: these Duals have different numbers of tangents");
      const auto slope = slope_of<K>(rule, y, values...);
      std::array<T, N>& total = result.tangent;
      if constexpr (is_recorded<Tag>) {
        return Tag::add_term(result, x.node, convert_number<T>(slope(number(x.tangent[0]))));
      } else if constexpr (std::floating_point<T> && std::same_as<T, typename Y::value_type> &&
                           N > 1) {
        // An ordinary factor does the same to every tangent, so all are taken at once.
        if (!std::is_constant_evaluated()) {
          if (!is_masked_out(slope))
            add_tangents(total, x.tangent, slope, convert_number<T>(slope(number(T{1}))));
          return;
        }
      }
      unroll<N>([&](Int i) WEFT_LAMBDA {
        total.data()[i] =
            convert_number<T>(number(total.data()[i]) + slope(number(x.tangent.data()[i])));
      });
    }
  }

  WEFT_INLINE static constexpr auto apply(const Rule& rule, const X&... x) {
    const auto y = apply_rule("", rule, inner<I>(x)...);
    if constexpr (kind_of<typename Types::Result> < Kind::real) {
      return unwrap(y);  // a plain bool, so that && and || keep their short circuit
    } else if constexpr (is_second_order<Tag>) {
      return Tag::template record<same_layer<X, Dual<Any, N, Tag>>...>(rule, {node_of(x)...},
                                                                       unwrap(y), inner<I>(x)...);
    } else {
      using T = Unwrapped<std::remove_const_t<decltype(y)>>;
      Dual<T, N, Tag> result;
      result.value = unwrap(y);
      // Adding to -0 changes no number, so the compiler drops it.
      unroll<N>([&](Int i) WEFT_LAMBDA { result.tangent.data()[i] = convert_number<T>(-0.0); });
      const auto add_terms = [&](const auto&... values)
                                 WEFT_LAMBDA { (add_term<I>(result, x, rule, y, values...), ...); };
      add_terms(inner<I>(x)...);
      return result;
    }
  }
};

template <>
struct Arithmetic<Role::dual> {
  template <class Rule, class... X>
  WEFT_INLINE static constexpr auto apply(const Rule& rule, const X&... x) {
    using Layer = typename Outermost<X...>::type;
    return DualStep<Rule, Layer, std::index_sequence_for<X...>, X...>::apply(rule, x...);
  }
};

/// The tangent of a formula in numbers, if argument `K` has the tangent `d` and the others none.
template <std::size_t K, class Rule, std::size_t... I, class... X>
WEFT_INLINE constexpr auto tangent_by_duals(const Rule& rule, const auto& d,
                                            std::index_sequence<I...> /*arguments*/,
                                            const X&... x) {
  // All real arguments get one type, so that the function may assign one to another.
  using Richest = decltype((x + ...));
  const auto seeded = [&]<class Y, std::size_t J>(const Y& y, Wrt<J>) WEFT_LAMBDA {
    if constexpr (kind_of<ElementOf<Y>> < Kind::real) {
      return y;
    } else {
      using T = Unwrapped<
          std::remove_cvref_t<decltype(as_number<ElementOf<Y>>(std::declval<Richest>()))>>;
      return Dual<T, 1, ForSlope>(convert_number<T>(y),
                                  {J == K ? convert_number<T>(d) : convert_number<T>(0)});
    }
  };
  const auto y = rule.on_numbers(seeded(x, Wrt<I>{})...);
  if constexpr (same_layer<std::remove_const_t<decltype(y)>,
                           Dual<Unwrapped<Richest>, 1, ForSlope>>) {
    return number(y.tangent[0]);
  } else {
    return Single<ElementOf<decltype(y)>>(0);
  }
}

template <std::size_t K, class Rule, class D, class... X>
WEFT_INLINE constexpr auto times_slope_by_duals(const Rule& rule, const D& d, const X&... x) {
  static_assert(!(Complex<ElementOf<X>> || ...),
                "weft: this function, or this nesting of transforms, has no derivative on "
                "complex numbers; apply it to real() and imag()");
  constexpr std::index_sequence_for<X...> all;
  if constexpr ((FixedShape<X> || ...)) {
    return tabulate<common_extents<X...>>([&](Int i) WEFT_LAMBDA {
      return times_slope_by_duals<K>(rule, d, number_at<common_extents<X...>>(x, i)...);
    });
  } else {
    using Y = decltype(tangent_by_duals<K>(rule, d, all, x...));
    if constexpr (!IsMap<Rule> || Tracked<Y> || Narrow<ElementOf<Y>> ||
                  (lanes_of<D> > lanes_of<Y>)) {
      return tangent_by_duals<K>(rule, d, all, x...);
    } else {
      // A tangent may overflow on its way through a user's function and yet end in range. It then
      // gets a second try, from a smaller start. The loop spares a second copy of the function.
      constexpr double shrink = sizeof(ElementOf<Y>) == 4 ? 0x1p-64 : 0x1p-512;
      auto start = number(d);
      Y result(0);
      WEFT_UNROLL(1)
      for (int attempt = 0; attempt < 2; ++attempt) {
        const Y y = tangent_by_duals<K>(rule, start, all, x...);
        result = attempt == 0 ? y : Y(where(overflows(result), y * (1 / shrink), result));
        if (!anywhere(overflows(result))) break;
        start = start * shrink;
      }
      return result;
    }
  }
}

}  // namespace detail
}  // namespace weft

/// The limits of the values, as constants.
template <class T, std::size_t N, class Tag>
struct std::numeric_limits<weft::Dual<T, N, Tag>> : std::numeric_limits<T> {
#define WEFT_LIMIT(name) \
  static constexpr weft::Dual<T, N, Tag> name() noexcept { return std::numeric_limits<T>::name(); }
  WEFT_LIMIT(min)
  WEFT_LIMIT(max)
  WEFT_LIMIT(lowest)
  WEFT_LIMIT(epsilon)
  WEFT_LIMIT(round_error)
  WEFT_LIMIT(infinity)
  WEFT_LIMIT(quiet_NaN)      // NOLINT(readability-identifier-naming)
  WEFT_LIMIT(signaling_NaN)  // NOLINT(readability-identifier-naming)
  WEFT_LIMIT(denorm_min)
#undef WEFT_LIMIT
};
