// Integrals and slopes of functions that are known by their samples.
#pragma once

#include <memory_resource>
#include <vector>

#include "weft/ops/reduce/running.hpp"
#include "weft/ops/shape/join.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `trapezoid` and `cumulative_trapezoid`.
struct TrapezoidOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal dx = 1;  ///< the distance between samples whose coordinates are not given
  detail::AnyInteger dim = -1;
};

/// The options of `gradient`.
struct GradientOptions {
  detail::NamedOnly named_only = {};
  detail::Reals spacing = 1;          ///< of the samples: one for all dimensions, or one for each
  Dims dim = {};                      ///< by default, all
  detail::AnyInteger edge_order = 1;  ///< of the one-sided differences at the ends: 1 or 2
};

namespace detail {

/// The type in which samples and their coordinates are combined.
template <class... X>
using SampleOf = Working<RealOf<CommonElement<X...>>>;

/// The distances between neighbouring `coordinates` along `dim`, as `T`s. They are subtracted
/// before they are converted, since they may be large and close, as times are.
template <class T, class X>
auto gaps_between(X&& coordinates, Int dim) {
  using Exact = std::conditional_t<std::integral<ElementOf<X>>, Int, Working<ElementOf<X>>>;
  return convert_to<ContainerFor<T, X>>(
      diff(convert_to<ContainerFor<Exact, X>>(WEFT_FORWARD(coordinates)), {.dim = dim}));
}

/// A vector, seen so that it broadcasts along dimension `d` of `rank`.
auto lying_along(const auto& vector, Int d, Int rank) {
  return view(vector, line_along(d, rank, vector.numel()));
}

/// The area between each two neighbouring samples along `dim`, which counts from the end.
template <class T, class Y>
auto trapezoids(Y&& samples, const auto& widths, Int dim) {
  const auto y = convert_to<ContainerFor<T, Y>>(WEFT_FORWARD(samples));
  return (slice(y, dim, 0, -1) * 0.5 + slice(y, dim, 1) * 0.5) * widths;
}

/// `gaps_between`, seen so that they broadcast with samples of this `shape`.
template <class T>
auto widths_between(const char* operation, auto&& coordinates, const Shape& shape, Int dim) {
  const auto given = as_container(operation, WEFT_FORWARD(coordinates));
  const auto x = given.dim() == 1 ? lying_along(given, dim, rank_of(shape))
                                  : view(given, with_rank(given.shape(), rank_of(shape)));
  if (x.size(dim) != shape[dim])
    fail(operation, "coordinates of shape ", given.shape(), " do not fit samples of shape ", shape);
  return gaps_between<T>(x, dim);
}

/// The slopes of `y` along `d`, for samples that are `h` apart. A slope is that of the parabola
/// through three samples, except at the ends if `order` is 1.
template <class C, class H>
ContainerFor<ElementOf<C>, C, H> slopes_along(const C& y, const H& h, Int d, Int order, bool even) {
  using Result = ContainerFor<ElementOf<C>, C, H>;
  const Result chords = convert_to<Result>(diff(y, {.dim = d}) / h);
  const auto before = [&](const auto& x) { return slice(x, d, 0, -1); };
  const auto after = [&](const auto& x) { return slice(x, d, 1); };
  const H spans = before(h) + after(h);
  const Result inner = even ? convert_to<Result>((slice(y, d, 2) - slice(y, d, 0, -2)) / spans)
                            : convert_to<Result>(before(chords) * (after(h) / spans) +
                                                 after(chords) * (before(h) / spans));
  const auto end = [&](Int at, Int next) -> Result {
    const auto one = [&](const auto& x, Int i) { return narrow(x, d, i, 1); };
    if (order == 1) return one(chords, at);
    return convert_to<Result>(one(chords, at) + (one(chords, at) - one(chords, next)) *
                                                    (one(h, at) / one(spans, at)));
  };
  return cat({end(0, 1), inner, end(-1, -2)}, d);
}

/// `gradient`, where `widths(i, size)` gives the vector of distances for the `i`th dimension that
/// is asked for. `given` is how many of those the caller has, or `none` if one serves all.
template <class Common, class X>
auto sampled_slopes(X&& x, const GradientOptions& options, OptionalInteger given, bool even,
                    const auto& widths) {
  const auto y = convert_to<ContainerFor<Working<RealOf<Common>>, X>>(WEFT_FORWARD(x));
  const Int order = options.edge_order;
  if (order != 1 && order != 2) fail("gradient", "edge_order is ", order, ", not 1 or 2");
  const Dims dims = options.dim.empty() ? dims_between(0, y.dim()) : options.dim;
  DimSet("gradient", dims, y.dim());
  if (given && *given != rank_of(dims))
    fail("gradient", "there are ", given->value, " spacings for the dimensions ", dims);
  const auto along = [&](Int i) {
    const Int d = wrap_dim("gradient", dims[i], y.dim());
    if (y.size(d) <= order)
      fail("gradient", "dimension ", d, " of shape ", y.shape(), " needs at least ", order + 1,
           " samples");
    return rounded_like<Common>(
        slopes_along(y, lying_along(widths(i, y.size(d)), d, y.dim()), d, order, even));
  };
  std::pmr::vector<decltype(along(0))> slopes(current_resource());
  for (Int i = 0; i < rank_of(dims); ++i) slopes.push_back(along(i));
  return slopes;
}

}  // namespace detail

#define WEFT_TRAPEZOID(name, total)                                                   \
  template <Operand Y>                                                                \
  auto name(Y&& y, const TrapezoidOptions& options = {}) {                            \
    using namespace detail;                                                           \
    const Int dim = wrap_dim(#name, options.dim, y.dim()) - y.dim();                  \
    return rounded_like<Y>(                                                           \
        total(trapezoids<SampleOf<Y>>(WEFT_FORWARD(y), options.dx.value, dim), dim)); \
  }                                                                                   \
  template <Operand Y, Operand X>                                                     \
  auto name(Y&& y, X&& x, const TrapezoidOptions& options = {}) {                     \
    using namespace detail;                                                           \
    using T = SampleOf<Y, X>;                                                         \
    if (options.dx != 1) fail(#name, "give the coordinates or dx, not both");         \
    const Int dim = wrap_dim(#name, options.dim, y.dim()) - y.dim();                  \
    const auto widths = widths_between<T>(#name, WEFT_FORWARD(x), y.shape(), dim);    \
    return rounded_like<CommonElement<Y, X>>(                                         \
        total(trapezoids<T>(WEFT_FORWARD(y), widths, dim), dim));                     \
  }

/// The integral along `dim` of the straight lines between the samples `y`. Their coordinates `x`,
/// if given, are a vector or broadcast with them.
WEFT_TRAPEZOID(trapezoid, sum)

/// `trapezoid` from the first sample to each of the others.
WEFT_TRAPEZOID(cumulative_trapezoid, cumsum)

#undef WEFT_TRAPEZOID

/// The slopes of evenly spaced samples by central differences: a list, with a tensor for each
/// dimension. For the derivative of a function, see `grad`.
template <Operand X>
auto gradient(X&& x, const GradientOptions& options = {}) {
  using namespace detail;
  const Reals& spacing = options.spacing;
  return sampled_slopes<ElementOf<X>>(
      WEFT_FORWARD(x), options, spacing.count == 1 ? none : OptionalInteger(spacing.count), true,
      [&](Int i, Int size) {
        return full<PartOf<SampleOf<X>>>(size - 1, spacing.values[spacing.count == 1 ? 0 : i]);
      });
}

/// The same for samples at given coordinates: a list, with a vector for each dimension.
template <Operand X, detail::OperandList List>
auto gradient(X&& x, const List& coordinates, const GradientOptions& options = {}) {
  using namespace detail;
  using C = CommonContainer<List>;
  Vector<C> each;
  for_each_of(coordinates, [&](const auto& one) { each.push_back(convert_to<C>(one)); });
  return sampled_slopes<CommonElement<X, C>>(
      WEFT_FORWARD(x), options, std::ssize(each), false, [&](Int i, Int size) {
        const C& at = each.data()[i];
        if (at.shape() != Shape{size})
          fail("gradient", "coordinates of shape ", at.shape(), " do not fit ", size, " samples");
        return gaps_between<PartOf<SampleOf<X, C>>>(at, 0);
      });
}

template <Operand C>
auto gradient(Operand auto&& x, std::initializer_list<C> coordinates,
              const GradientOptions& options = {}) {
  return gradient(WEFT_FORWARD(x), std::span(coordinates), options);
}

}  // namespace weft::inline WEFT_TARGET
