// Views and reductions whose arguments are known at compile time, so that a Fixed gives a Fixed.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/expr/fixed_part.hpp"
#include "weft/ops/reduce/extremum.hpp"
#include "weft/ops/shape/parts.hpp"

namespace weft {
namespace detail {

template <class X>
inline constexpr Pattern whole = Pattern::dense(extents_of<X>);

/// Dimension `D`, which may count from the end, among `Rank`.
template <Int D, Int Rank>
constexpr Int fixed_dim() {
  static_assert(-Rank <= D && D < Rank, "weft: this Fixed has no such dimension");
  return D < 0 ? D + Rank : D;
}

/// Where each element of an `X` goes when all dimensions are reduced, or only `D`.
template <class X, Int... D>
struct Folding {
  static constexpr Extents result{};
  static constexpr Pattern spread = Pattern{}.expanded(extents_of<X>);
};

template <class X, Int D>
struct Folding<X, D> {
  static constexpr Int dim = fixed_dim<D, extents_of<X>.rank>();
  static constexpr Extents result = whole<X>.without(dim).result;
  static constexpr Pattern spread = Pattern::dense(result).with(dim, extents_of<X>.sizes[dim]);
};

template <class Along, class X>
WEFT_INLINE constexpr auto fixed_sum(const X& x) {
  constexpr Collect<Along::spread, Along::result> collect{0};
  if constexpr (std::integral<ElementOf<X>>) {
    return apply_fixed(collect, cast<std::int64_t>(x));
  } else {
    return apply_fixed(collect, x);
  }
}

template <class Along, class X>
WEFT_INLINE constexpr auto fixed_mean(const X& x) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: mean() needs real elements; cast<float>() first");
  return fixed_sum<Along>(x) / (extents_of<X>.count() / Along::result.count());
}

template <class Reduction, class Along, class X>
WEFT_INLINE constexpr auto fixed_extremum(const X& x) {
  const auto values = fixed_of(detached(x));
  using T = EntryOf<decltype(values)>;
  auto best = tabulate<Along::result>(
      [](Int /*i*/) WEFT_LAMBDA { return lift<T>(Reduction::template identity<ElementOf<X>>); });
  unroll<extents_of<X>.count()>([&](Int i) WEFT_LAMBDA {
    T& place = entry(best, positions_in<Along::spread>.data()[i]);
    place = lift<T>(
        apply_rule("", typename Reduction::Combine{}, number(place), number(entry(values, i))));
  });
  if constexpr (Tracked<X>) {
    // This adds zero, and shares the derivative equally among the elements that tie.
    const auto wins = values == gather<Along::spread>(best) && values - values == 0;
    return best +
           fixed_sum<Along>(where(wins, x - values, 0)) / clamp_min(fixed_sum<Along>(wins), 1);
  } else {
    return best;
  }
}

template <class Along>
WEFT_INLINE constexpr auto fixed_amax(const auto& x) {
  return fixed_extremum<Greatest, Along>(x);
}

template <class Along>
WEFT_INLINE constexpr auto fixed_amin(const auto& x) {
  return fixed_extremum<Least, Along>(x);
}

struct Stack {
  template <class... X>
  WEFT_INLINE static constexpr auto value(const X&... x) {
    static_assert(((extents_of<X> == common_extents<X...>) && ...),
                  "weft: stack() needs values of one shape");
    using T = Bare<decltype((number(entry(x, 0)) + ...))>;
    using Result = decltype(fixed_zeros<T, extents<sizeof...(X)>.then(common_extents<X...>)>());
    return Result(FixedLike<T, X>(x)...);
  }

  template <std::size_t I>
  WEFT_INLINE static constexpr auto pullback(Wrt<I>, const auto&... /*values*/) {
    return [](const auto& g) WEFT_LAMBDA { return g[I]; };
  }
};

}  // namespace detail

#define WEFT_FIXED_REDUCTION(name, implementation)                                \
  template <detail::FixedShape X>                                                 \
  WEFT_INLINE constexpr auto name(X&& x) {                                        \
    return detail::implementation<detail::Folding<std::remove_cvref_t<X>>>(x);    \
  }                                                                               \
  template <detail::FixedShape X, std::int64_t D>                                 \
  WEFT_INLINE constexpr auto name(X&& x, const detail::DimConstant<D>& /*dim*/) { \
    return detail::implementation<detail::Folding<std::remove_cvref_t<X>, D>>(x); \
  }
WEFT_FIXED_REDUCTION(sum, fixed_sum)
WEFT_FIXED_REDUCTION(mean, fixed_mean)
WEFT_FIXED_REDUCTION(amax, fixed_amax)
WEFT_FIXED_REDUCTION(amin, fixed_amin)
#undef WEFT_FIXED_REDUCTION

WEFT_INLINE constexpr auto max(detail::FixedShape auto&& x) { return amax(x); }
WEFT_INLINE constexpr auto min(detail::FixedShape auto&& x) { return amin(x); }
WEFT_INLINE constexpr auto clone(detail::FixedShape auto&& x) { return x; }

template <detail::FixedShape X, std::int64_t A, std::int64_t B>
WEFT_INLINE constexpr auto transpose(X&& x, detail::DimConstant<A> /*dim0*/,
                                     detail::DimConstant<B> /*dim1*/) {
  using namespace detail;
  constexpr Int rank = extents_of<X>.rank;
  return gather<whole<X>.swapped(fixed_dim<A, rank>(), fixed_dim<B, rank>())>(x);
}

template <detail::FixedShape X>
WEFT_INLINE constexpr auto t(X&& x) {
  using namespace detail;
  static_assert(extents_of<X>.rank <= 2, "weft: t() takes at most 2 dimensions; use transpose");
  return gather<whole<X>.swapped(0, extents_of<X>.rank / 2)>(x);
}

template <detail::FixedShape X, std::int64_t D>
WEFT_INLINE constexpr auto select(X&& x, detail::DimConstant<D> /*dim*/, std::int64_t index) {
  using namespace detail;
  constexpr Int d = fixed_dim<D, extents_of<X>.rank>();
  return gather<whole<X>.without(d)>(
      x, wrap_index("select", layout_with<extents_of<X>>, d, index) * whole<X>.strides[d]);
}

/// Part of one dimension: `slice(m, dim_c<1>, slice_c<0, 2>)`.
template <Operand X, std::int64_t D, std::int64_t... Bounds>
WEFT_INLINE constexpr auto slice(X&& x, detail::DimConstant<D> /*dim*/,
                                 detail::SliceConstant<Bounds...> /*part*/) {
  using namespace detail;
  if constexpr (FixedShape<X>) {
    return gather<whole<X>.sliced(fixed_dim<D, extents_of<X>.rank>(), Slice(Bounds...))>(x);
  } else {
    return slice(WEFT_FORWARD(x), D, Bounds...);
  }
}

template <detail::FixedShape X, std::int64_t D>
WEFT_INLINE constexpr auto unsqueeze(X&& x, detail::DimConstant<D> /*dim*/) {
  using namespace detail;
  return gather<whole<X>.with(fixed_dim<D, extents_of<X>.rank + 1>(), 1)>(x);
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
  return apply_fixed(Stack{}, scalar_as_fixed<Common>(rows)...);
}

}  // namespace weft
