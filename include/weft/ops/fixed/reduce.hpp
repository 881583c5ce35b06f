// Reductions whose dimensions are known at compile time, so that a Fixed gives a Fixed.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/ops/fixed/careful.hpp"
#include "weft/ops/fixed/structure.hpp"
#include "weft/ops/reduce/arg.hpp"
#include "weft/ops/reduce/logical.hpp"
#include "weft/ops/reduce/product.hpp"
#include "weft/ops/reduce/softmax.hpp"
#include "weft/ops/reduce/variance.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Where each element of an `X` goes when all dimensions are reduced, or only `D`.
template <class X, Int... D>
struct Folding {
  static constexpr Extents result{};
  static constexpr Pattern spread = Pattern{}.expanded(extents_of<X>);
  static constexpr Pattern steps = dense_pattern<X>;  // its number among the terms of its result
};

template <class X, Int D>
struct Folding<X, D> {
  static constexpr Int dim = fixed_dim<D, extents_of<X>.rank>();
  static constexpr Extents result = dense_pattern<X>.without(dim).result;
  static constexpr Pattern spread = Pattern::dense(result).with(dim, extents_of<X>.sizes[dim]);
  static constexpr Pattern steps = [] {
    Pattern pattern{extents_of<X>};
    for (Int d = 0; d < pattern.result.rank; ++d) pattern.strides[d] = d == dim ? 1 : 0;
    return pattern;
  }();
};

template <class Along, class X>
WEFT_INLINE constexpr auto fixed_sum(const X& x) {
  constexpr Collect<Along::spread, Along::result> collect{{}, 0};
  if constexpr (std::integral<ElementOf<X>>) {
    return apply_primitive(collect, cast<std::int64_t>(x));
  } else if constexpr (Narrow<ElementOf<X>>) {
    return cast<ElementOf<X>>(apply_primitive(collect, cast<float>(x)));
  } else {
    return apply_primitive(collect, x);
  }
}

template <class Along>
inline constexpr Int terms_along = Along::spread.result.count() / Along::result.count();

/// `f(x)` for a function that grows like the power `Degree` of `x`. Where a sum within it
/// overflows, it is taken of a fraction of `x` that leaves room for all the terms.
template <int Degree, class Along, class X>
WEFT_INLINE constexpr auto without_overflow(const X& x, const auto& f) {
  constexpr auto room = 2 * std::bit_ceil(static_cast<std::uint64_t>(terms_along<Along>));
  const auto grown = [](const auto& y, const auto& factor) WEFT_LAMBDA {
    if constexpr (Degree == 1) return y * factor;
    if constexpr (Degree == 2) return y * factor * factor;
  };
  if constexpr (role_of<X> == Role::traced) {
    // A graph is a type, and so cannot branch.
    const auto factor = where(overflows(f(detached(x))), Fixed<PartOf<ElementOf<X>>>(room), 1);
    return grown(f(x * gather<Along::spread>(1 / factor)), factor);
  } else {
    const auto y = f(x);
    return corrected(y, overflows(y), [=] { return grown(f(x / room), room); });
  }
}

template <class Along, class X>
WEFT_INLINE constexpr auto fixed_mean(const X& x) {
  static_assert(kind_of<ElementOf<X>> >= Kind::real,
                "weft: mean() needs real elements; cast<float>() first");
  return rounded_like<X>(without_overflow<1, Along>(working(x), [](const auto& terms) WEFT_LAMBDA {
    return fixed_sum<Along>(terms) / terms_along<Along>;
  }));
}

/// Any reduction, of a Fixed whose entries may be any numbers.
template <class Reduction, class Along, class X>
WEFT_INLINE constexpr auto fixed_fold(const X& x) {
  using T = EntryOf<X>;
  auto total = tabulate<Along::result>([](Int /*i*/) WEFT_LAMBDA {
    return convert_number<T>(simd::hidden(Reduction::template identity<ElementOf<X>>));
  });
  unroll<extents_of<X>.count()>([&](Int i) WEFT_LAMBDA {
    T& place = entry(total, positions_in<Along::spread>.data()[i]);
    place = convert_number<T>(
        apply_rule("", typename Reduction::Combine{}, number(place), number(entry(x, i))));
  });
  return total;
}

template <class Reduction, class Along, class X>
WEFT_INLINE constexpr auto fixed_extremum(const X& x) {
  const auto values = fixed_of(detached(x));
  const auto best = fixed_fold<Reduction, Along>(values);
  if constexpr (Tracked<X>) {
    // This adds zero, and shares the derivative equally among the elements that tie.
    const auto wins = values == gather<Along::spread>(best) && values - values == 0;
    return best +
           fixed_sum<Along>(where(wins, x - values, 0)) / clamp_min(fixed_sum<Along>(wins), 1);
  } else {
    return best;
  }
}

template <class Reduction, class Along, class X>
WEFT_INLINE constexpr auto fixed_arg(const X& x) {
  const auto values = fixed_of(detached(x));
  const auto best = gather<Along::spread>(fixed_fold<Reduction, Along>(values));
  const auto steps = tabulate<extents_of<X>>(
      [](Int i) WEFT_LAMBDA { return positions_in<Along::steps>.data()[i]; });
  return fixed_fold<Least, Along>(
      where(values == best || values != values, steps, terms_along<Along>));
}

template <class Along>
struct FixedProduct {
  static constexpr bool on_fixed = true;

  template <class X>
  WEFT_INLINE static constexpr auto value(const X& x) {
    const auto y = fixed_fold<Product, Along>(x);
    if constexpr (kind_of<ElementOf<X>> < Kind::real || terms_along<Along> < 3) {
      return y;
    } else {
      const auto fails = overflows(y) || abs(detached(y)) < LimitsOf<X>::min();
      return corrected(y, fails, [x] { return balanced(x); });
    }
  }

  template <class X>
  static constexpr auto balanced(const X& x) {
    Fixed<EntryOf<X>, Along::result.count(), terms_along<Along>> rows;
    for (Int i = 0; i < X::numel(); ++i)
      rows(positions_in<Along::spread>.data()[i], positions_in<Along::steps>.data()[i]) =
          entry(x, i);
    return tabulate<Along::result>([&](Int i) { return balanced_product(rows[i]); });
  }

  /// The slope for each term is the product of the others.
  template <class X>
  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& /*y*/, const X& x) {
    const auto others = tabulate<extents_of<X>>([&](Int i) WEFT_LAMBDA {
      X rest = x;
      entry(rest, i) = convert_number<EntryOf<X>>(1);
      return EntryOf<X>(entry(value(rest), positions_in<Along::spread>.data()[i]));
    });
    return chain(gather<Along::spread>(g), others);
  }
};

template <class Along, class X>
WEFT_INLINE constexpr auto fixed_prod(const X& x) {
  if constexpr (std::integral<ElementOf<X>>) {
    return apply_primitive(FixedProduct<Along>{}, cast<std::int64_t>(x));
  } else {
    return rounded_like<X>(apply_primitive(FixedProduct<Along>{}, working(x)));
  }
}

/// The root of the sum of squares, whose slope at 0 is 0.
template <class Along>
struct FixedNorm {
  static constexpr bool on_fixed = true;

  template <class X>
  WEFT_INLINE static constexpr auto value(const X& x) {
    if constexpr (role_of<EntryOf<X>> == Role::dual) {
      return scaled(x);  // a branch would drive all the tangents out of their registers
    } else {
      constexpr auto least = LimitsOf<X>::min() / LimitsOf<X>::epsilon();
      const auto squares = fixed_sum<Along>(squared_size(x));
      const auto fails = !(squares >= least && squares <= LimitsOf<X>::max());
      return corrected(apply_rule("norm", Length{}, squares), fails, [x] { return scaled(x); });
    }
  }

  WEFT_INLINE static constexpr auto scaled(const auto& x) {
    const auto scale = inverse_power_of_two(fixed_fold<Greatest, Along>(abs(detached(x))));
    const auto squares = fixed_sum<Along>(squared_size(x * gather<Along::spread>(scale)));
    return apply_rule("norm", Length{}, squares) * (1 / scale);
  }

  WEFT_INLINE static constexpr auto pullback(First, const auto& g, const auto& y, const auto& x) {
    return chain(gather<Along::spread>(g), x / gather<Along::spread>(where(y == 0, 1, y)));
  }
};

template <class Along>
WEFT_INLINE constexpr auto deviations(const auto& x) {
  return x - gather<Along::spread>(fixed_sum<Along>(x) / terms_along<Along>);
}

template <class Along>
WEFT_INLINE constexpr auto fixed_var(const auto& x) {
  return without_overflow<2, Along>(x, [](const auto& terms) WEFT_LAMBDA {
    return fixed_sum<Along>(squared_size(deviations<Along>(terms))) / (terms_along<Along> - 1);
  });
}

template <class Along>
WEFT_INLINE auto fixed_std(const auto& x) {
  return without_overflow<1, Along>(x, [](const auto& terms) WEFT_LAMBDA {
    return apply_primitive(FixedNorm<Along>{}, deviations<Along>(terms)) /
           std::sqrt(static_cast<double>(terms_along<Along> - 1));
  });
}

template <class Along>
WEFT_INLINE auto fixed_logsumexp(const auto& x) {
  const auto peak = finite_or_zero(fixed_extremum<Greatest, Along>(detached(x)));
  const auto total = [](const auto& terms) WEFT_LAMBDA { return fixed_sum<Along>(terms); };
  return log_of_total(x - gather<Along::spread>(peak), total) + peak;
}

template <bool Logarithm, class Along>
WEFT_INLINE auto fixed_softmax(const auto& x) {
  const auto spread = [](const auto& y) WEFT_LAMBDA { return gather<Along::spread>(y); };
  const auto total = [](const auto& terms) WEFT_LAMBDA { return fixed_sum<Along>(terms); };
  return softmax_of_shifted<Logarithm>(x - spread(fixed_extremum<Greatest, Along>(detached(x))),
                                       total, spread);
}

}  // namespace detail

// `name(x)` and `name(x, dim_c<D>)`. The rest of the arguments are the result, in terms of `x` and
// `Along`.
#define WEFT_FIXED_ALONG(name, ...)                                               \
  template <detail::FixedShape X, std::int64_t D>                                 \
  WEFT_INLINE constexpr auto name(X&& x, const detail::DimConstant<D>& /*dim*/) { \
    using namespace detail;                                                       \
    using Along = Folding<std::remove_cvref_t<X>, D>;                             \
    return __VA_ARGS__;                                                           \
  }
#define WEFT_FIXED_REDUCTION(name, ...)            \
  template <detail::FixedShape X>                  \
  WEFT_INLINE constexpr auto name(X&& x) {         \
    using namespace detail;                        \
    using Along = Folding<std::remove_cvref_t<X>>; \
    return __VA_ARGS__;                            \
  }                                                \
  WEFT_FIXED_ALONG(name, __VA_ARGS__)

WEFT_FIXED_REDUCTION(sum, fixed_sum<Along>(x))
WEFT_FIXED_REDUCTION(mean, fixed_mean<Along>(x))
WEFT_FIXED_REDUCTION(prod, fixed_prod<Along>(x))
WEFT_FIXED_REDUCTION(amax, fixed_extremum<Greatest, Along>(x))
WEFT_FIXED_REDUCTION(amin, fixed_extremum<Least, Along>(x))
WEFT_FIXED_REDUCTION(argmax, fixed_arg<Greatest, Along>(x))
WEFT_FIXED_REDUCTION(argmin, fixed_arg<Least, Along>(x))
WEFT_FIXED_REDUCTION(all, fixed_fold<Every, Along>(cast<bool>(x)))
WEFT_FIXED_REDUCTION(any, fixed_fold<Some, Along>(cast<bool>(x)))
WEFT_FIXED_REDUCTION(count_nonzero, fixed_sum<Along>(cast<bool>(x)))
WEFT_FIXED_REDUCTION(var, rounded_like<X>(fixed_var<Along>(working(x))))
WEFT_FIXED_REDUCTION(std, rounded_like<X>(fixed_std<Along>(working(x))))
WEFT_FIXED_REDUCTION(logsumexp, rounded_like<X>(fixed_logsumexp<Along>(working(x))))
WEFT_FIXED_ALONG(log_softmax, rounded_like<X>(fixed_softmax<true, Along>(working(x))))
WEFT_FIXED_ALONG(softmax, rounded_like<X>(fixed_softmax<false, Along>(working(x))))

#undef WEFT_FIXED_REDUCTION
#undef WEFT_FIXED_ALONG

WEFT_INLINE constexpr auto max(detail::FixedShape auto&& x) { return amax(x); }
WEFT_INLINE constexpr auto min(detail::FixedShape auto&& x) { return amin(x); }

}  // namespace weft::inline WEFT_TARGET
