// The value of a rule on packs.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "weft/expr/number.hpp"

namespace weft::detail {

/// Whether `Rule` meets complex numbers among the types `T`. Its value is then an overload of
/// `on_complex(rule, x...)`, a formula in their parts.
template <class Rule, class... T>
concept MeetsComplex = !Rule::converts && (Complex<T> || ...);

template <class Rule, class... X>
WEFT_INLINE constexpr auto complex_value(const Rule& rule, const X&... x) {
  static_assert(
      requires { on_complex(rule, x...); },
      "weft: this operation is not defined for complex numbers; take real(), imag() or abs()");
  return on_complex(rule, x...);
}

template <class T, std::size_t N, class Lane>
WEFT_INLINE auto widened(const Pack<T, N, Lane>& x) {
  return simd::convert<std::conditional_t<Narrow<T>, float, T>>(x);
}

template <class Result, class Rule, class... P>
WEFT_INLINE Result each_register(const Rule& rule, const P&... x) {
  Result y;
  for (std::size_t k = 0; k < Result::count; ++k) {
    y.registers[k] = simd::pinned(rule.value(x.registers[k]...));
  }
  return y;
}

/// The value of `rule`, as a pack of `T`, on packs that already have its arguments' types.
template <class T, class Rule, class... P>
WEFT_INLINE auto compute([[maybe_unused]] const Rule& rule, const P&... x) {
  using Last = typename decltype((std::type_identity<P>(), ...))::type;
  if constexpr (Rule::converts) {
    return simd::convert<T>(x...);
  } else if constexpr (Rule::takes_numbers) {
    return pack_of<T, Last::lanes>(rule.on_numbers(x...));
  } else if constexpr (MeetsComplex<Rule, T, typename P::value_type...>) {
    return simd::convert<T>(complex_value(rule, x...));
  } else if constexpr (std::floating_point<T> && Last::count == 1 &&
                       (std::same_as<P, Pack<T, Last::lanes>> && ...)) {
    // The common case needs none of the conversions below, each of which a debug build would call.
    Last y;
    y.registers[0] = simd::pinned(rule.value(x.registers[0]...));
    return y;
  } else if constexpr ((Narrow<typename P::value_type> || ...)) {
    return compute<T>(rule, widened(x)...);
  } else {
    using Lane = typename Last::lane_type;
    using Value = decltype(rule.value(with_lanes<Lane>(x).registers[0]...));
    using Own = std::conditional_t<std::same_as<Value, xsimd::batch_bool<Lane>>, bool,
                                   typename Last::value_type>;
    return simd::convert<T>(
        each_register<Pack<Own, Last::lanes, Lane>>(rule, with_lanes<Lane>(x)...));
  }
}

}  // namespace weft::detail
