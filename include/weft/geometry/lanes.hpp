// Iterations that run on one matrix, or on one in each SIMD lane.
//
// They are written for an `R` that is a real number or a register. A loop goes on while any lane
// needs it, and leaves the bits of the others as they are, so no result depends on its neighbours.
#pragma once

#include <cstddef>
#include <limits>

#include "weft/ops/fixed/careful.hpp"

namespace weft::detail {

/// Calls `f(part)` for each register of an `Entry`. `part(x)` is that register of the entry `x`.
template <class Entry>
WEFT_INLINE void for_each_register(const auto& f) {
  if constexpr (lanes_of<Entry> == 0) {
    f([](auto& x) WEFT_LAMBDA -> auto& { return x; });
  } else {
    for (std::size_t k = 0; k < Entry::count; ++k)
      f([k](auto& x) WEFT_LAMBDA -> auto& { return x.registers[k]; });
  }
}

template <class Entry>
struct RegisterOf : std::type_identity<Entry> {};
template <class T, std::size_t N>
struct RegisterOf<Pack<T, N>> : std::type_identity<simd::Register<T>> {};

template <class R>
inline constexpr auto epsilon_of = std::numeric_limits<xsimd::scalar_type_t<R>>::epsilon();

WEFT_INLINE bool in_any_lane(bool mask) { return mask; }
WEFT_INLINE bool in_any_lane(const auto& mask) { return xsimd::any(mask); }

/// `size` with the sign of `x`, where both zeros count as positive.
template <class R>
WEFT_INLINE R signed_like(R size, R x) {
  return simd::select(x < R(0), -size, size);
}

/// The scale of a matrix, which keeps the squares of its entries in range.
template <class R>
struct Scaling {
  /// Scales the entries by a power of two. A matrix that is not finite becomes 0.
  WEFT_INLINE Scaling(R* entries, Int count) {
    for (Int i = 0; i < count; ++i) greatest = simd::maximum(greatest, simd::abs(entries[i]));
    using Limits = std::numeric_limits<xsimd::scalar_type_t<R>>;
    const auto finite = greatest <= R(Limits::max());
    poison = simd::select(finite, R(0), R(Limits::quiet_NaN()));
    factor = InversePowerOfTwo::value(simd::select(finite, greatest, R(1)));
    greatest = simd::select(finite, greatest * factor, R(0));
    for (Int i = 0; i < count; ++i) entries[i] = simd::select(finite, entries[i] * factor, R(0));
  }

  /// A result that grows with the matrix, and one that does not. Both are NaN for a matrix that was
  /// not finite. Neither is -0, which is the one thing that a finished lane may yet lose.
  WEFT_INLINE R length(R x) const { return simd::divide(x, factor) + poison; }
  WEFT_INLINE R direction(R x) const { return x + poison; }

  R greatest = R(0);
  R factor;
  R poison;
};

/// The rotation of a plane by the angle with this cosine and sine.
template <class R>
struct PlaneRotation {
  WEFT_INLINE void operator()(R& a, R& b) const {
    const R first = a;
    a = c * first + s * b;
    b = c * b - s * first;
  }

  R c;
  R s;
};

}  // namespace weft::detail
