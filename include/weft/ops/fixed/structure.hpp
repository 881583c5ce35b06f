// Views whose arguments are known at compile time, so that a Fixed gives a Fixed.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <numeric>

#include "weft/expr/fixed_part.hpp"
#include "weft/ops/shape/parts.hpp"
#include "weft/ops/shape/reshape.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class X>
inline constexpr Pattern dense_pattern = Pattern::dense(extents_of<X>);

/// Dimension `D`, which may count from the end, among `Rank`.
template <Int D, Int Rank>
constexpr Int fixed_dim() {
  static_assert(-Rank <= D && D < Rank, "weft: this Fixed has no such dimension");
  return D < 0 ? D + Rank : D;
}

struct Stack : LinearPrimitive {
  static constexpr bool on_fixed = true;

  template <class... X>
  WEFT_INLINE static constexpr auto value(const X&... x) {
    static_assert(((extents_of<X> == common_extents<X...>) && ...),
                  "weft: stack() needs values of one shape");
    using T = Unwrapped<decltype((number(entry(x, 0)) + ...))>;
    using Result = decltype(fixed_zeros<T, extents<sizeof...(X)>.then(common_extents<X...>)>());
    return Result(FixedLike<T, X>(x)...);
  }

  template <std::size_t I>
  WEFT_INLINE static constexpr auto pullback(Wrt<I>, const auto& g) {
    return g[I];
  }
};

/// Joins values that have `Rows` rows each.
template <Int... Rows>
struct Cat : LinearPrimitive {
  static constexpr bool on_fixed = true;

  template <class First, class... Rest>
  WEFT_INLINE static constexpr auto value(const First& first, const Rest&... rest) {
    constexpr Extents row = dense_pattern<First>.without(0).result;
    static_assert(((dense_pattern<Rest>.without(0).result == row) && ...),
                  "weft: cat() needs values whose shapes differ only in the first dimension");
    using T = Unwrapped<decltype((number(entry(first, 0)) + ... + number(entry(rest, 0))))>;
    auto result = fixed_zeros<T, extents<(Rows + ...)>.then(row)>();
    Int next = 0;
    const auto append = [&]<class X>(const X& part) {
      for (Int i = 0; i < extents_of<X>.sizes[0]; ++i) result[next++] = part[i];
    };
    append(FixedLike<T, First>(first));
    (append(FixedLike<T, Rest>(rest)), ...);
    return result;
  }

  template <std::size_t I, class G>
  WEFT_INLINE static constexpr auto pullback(Wrt<I>, const G& g) {
    constexpr std::array rows{Rows...};
    constexpr Int start = std::accumulate(rows.begin(), rows.begin() + I, Int{0});
    return gather<dense_pattern<G>.sliced(0, Slice(start, start + rows[I]))>(g);
  }
};

}  // namespace detail

WEFT_INLINE constexpr auto clone(detail::FixedShape auto&& x) { return x; }

template <detail::FixedShape X, std::int64_t A, std::int64_t B>
WEFT_INLINE constexpr auto transpose(X&& x, detail::DimConstant<A> /*dim0*/,
                                     detail::DimConstant<B> /*dim1*/) {
  using namespace detail;
  constexpr Int rank = extents_of<X>.rank;
  return gather<dense_pattern<X>.swapped(fixed_dim<A, rank>(), fixed_dim<B, rank>())>(x);
}

template <detail::FixedShape X>
WEFT_INLINE constexpr auto t(X&& x) {
  using namespace detail;
  static_assert(extents_of<X>.rank <= 2, "weft: t() takes at most 2 dimensions; use transpose");
  return gather<dense_pattern<X>.swapped(0, extents_of<X>.rank / 2)>(x);
}

template <detail::FixedShape X, std::int64_t D>
WEFT_INLINE constexpr auto select(X&& x, detail::DimConstant<D> /*dim*/, std::int64_t index) {
  using namespace detail;
  constexpr Int d = fixed_dim<D, extents_of<X>.rank>();
  return gather<dense_pattern<X>.without(d)>(
      x, wrap_index("select", layout_with<extents_of<X>>, d, index) * dense_pattern<X>.strides[d]);
}

/// Part of one dimension: `slice(m, dim_c<1>, slice_c<0, 2>)`.
template <Operand X, std::int64_t D, std::int64_t... Bounds>
WEFT_INLINE constexpr auto slice(X&& x, detail::DimConstant<D> /*dim*/,
                                 detail::SliceConstant<Bounds...> /*part*/) {
  using namespace detail;
  if constexpr (FixedShape<X>) {
    return gather<dense_pattern<X>.sliced(fixed_dim<D, extents_of<X>.rank>(), Slice(Bounds...))>(x);
  } else {
    return slice(WEFT_FORWARD(x), D, Bounds...);
  }
}

template <detail::FixedShape X, std::int64_t D>
WEFT_INLINE constexpr auto unsqueeze(X&& x, detail::DimConstant<D> /*dim*/) {
  using namespace detail;
  return gather<dense_pattern<X>.with(fixed_dim<D, extents_of<X>.rank + 1>(), 1)>(x);
}

template <detail::FixedShape X, std::int64_t... Sizes>
WEFT_INLINE constexpr auto reshape(X&& x, detail::ShapeConstant<Sizes...> /*shape*/) {
  using namespace detail;
  static_assert(extents<Sizes...>.count() == extents_of<X>.count(),
                "weft: this shape has another number of elements");
  return gather<Pattern::dense(extents<Sizes...>)>(x);
}

template <detail::FixedShape X>
WEFT_INLINE constexpr auto flatten(X&& x) {
  return reshape(x, shape_c<detail::extents_of<X>.count()>);
}

/// Numbers, or Fixed values of one shape, as the rows of a new Fixed: `stack(x * y, sin(x), 1.0)`.
template <class... X>
  requires(sizeof...(X) > 0 &&
           ((detail::role_of<X> != detail::Role::foreign && !detail::Dynamic<X>) && ...))
WEFT_INLINE constexpr auto stack(const X&... rows) {
  using namespace detail;
  using Common =
      std::conditional_t<(Scalar<X> && ...), Promoted<ElementOf<X>...>, CommonElement<X...>>;
  return apply_primitive(Stack{}, scalar_as_fixed<Common>(rows)...);
}

/// Fixed values end to end along their first dimension, as a new Fixed: `cat(position, stack(1))`.
template <detail::FixedShape... X>
  requires(sizeof...(X) > 1 && ((detail::extents_of<X>.rank > 0) && ...))
WEFT_INLINE constexpr auto cat(const X&... parts) {
  using namespace detail;
  return apply_primitive(Cat<extents_of<X>.sizes[0]...>{}, parts...);
}

}  // namespace weft::inline WEFT_TARGET
