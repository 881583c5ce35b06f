// Functions of an angle that are smooth in its square, such as sin(a) / a.
//
// The angle of a rotation vector has a kink at 0, but its square has none. Written in the square,
// a formula thus has all its derivatives there. Near 0 these functions are series.
#pragma once

#include <array>
#include <cstddef>

#include "weft/ops/fixed/careful.hpp"
#include "weft/ops/pointwise/trigonometric.hpp"

namespace weft::detail {

/// The alternating series with these `terms` where `u` is below `limit`, and `closed(u)` elsewhere.
/// Neither gets an argument that is meant for the other.
template <class U, std::size_t Count>
WEFT_INLINE auto series_or(const U& u, double limit, const std::array<double, Count>& terms,
                           const auto& closed) {
  const auto is_near = number(detached(u) < limit);
  const U x = where(is_near, u, 0);
  U total(terms[Count - 1]);
  for (std::size_t i = Count - 1; i-- > 0;) total = terms[i] - x * total;
  if (!anywhere(!is_near)) return total;
  return U(where(is_near, total, closed(U(where(is_near, limit, u)))));
}

/// Stumpff's functions of u = a²: cos(a), sin(a) / a, (1 - cos(a)) / a² and (a - sin(a)) / a³.
template <int K>
struct Stumpff : Composed<> {
  template <std::size_t Count>
  static constexpr std::array<double, Count> terms = [] {
    std::array<double, Count> all{};
    double term = K == 3 ? 1.0 / 6 : K == 2 ? 0.5 : 1;
    for (std::size_t i = 0; i < Count; ++i) {
      all[i] = term;
      term /= static_cast<double>((2 * i + K + 1) * (2 * i + K + 2));
    }
    return all;
  }();

  template <class U>
  WEFT_INLINE static auto on_numbers(const U& u) {
    constexpr std::size_t count = sizeof(ElementOf<U>) == 4 ? 6 : 10;
    return series_or(u, 1, terms<count>, [](const U& square) WEFT_LAMBDA {
      const auto a = sqrt(square);
      if constexpr (K == 0) return cos(a);
      if constexpr (K == 1) return sin(a) / a;
      if constexpr (K == 2) return (1 - cos(a)) / square;
      if constexpr (K == 3) return (1 - sin(a) / a) / square;
    });
  }
};

template <int K>
WEFT_INLINE auto stumpff(const auto& square) {
  return apply_rule("", Stumpff<K>{}, square);
}

/// atan(t) / t, of u = t².
struct ArctangentRatio : Composed<> {
  template <std::size_t Count>
  static constexpr std::array<double, Count> terms = [] {
    std::array<double, Count> all{};
    for (std::size_t i = 0; i < Count; ++i) all[i] = 1 / static_cast<double>(2 * i + 1);
    return all;
  }();

  template <class U>
  WEFT_INLINE static auto on_numbers(const U& u) {
    constexpr std::size_t count = sizeof(ElementOf<U>) == 4 ? 6 : 12;
    return series_or(u, 1.0 / 32, terms<count>, [](const U& square) WEFT_LAMBDA {
      const auto tangent = sqrt(square);
      return atan(tangent) / tangent;
    });
  }
};

}  // namespace weft::detail
