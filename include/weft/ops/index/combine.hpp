// Copies of a tensor in which values have replaced a part, or been combined with what was there.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "weft/ops/index/mask.hpp"
#include "weft/ops/pointwise/division.hpp"
#include "weft/ops/reduce/product.hpp"
#include "weft/ops/reduce/search.hpp"
#include "weft/ops/revalued.hpp"
#include "weft/ops/shape/rearrange.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `scatter_reduce` and `index_reduce`.
struct CombineOptions {
  detail::NamedOnly named_only = {};
  bool include_self = true;  ///< whether an element that receives values is itself one of the terms
};

namespace detail {

/// A vector of terms in a container `C`, each of which belongs to one of `count` groups. No group
/// is empty. Each member function reduces every group to one number.
template <class C>
struct Groups {
  using T = ElementOf<C>;

  C sums() const { return totals(terms); }

  C means() const {
    const Tensor<T> sizes = totals(ones<T>(group.shape()));
    if constexpr (std::integral<T>) {
      return floor_divide(sums(), sizes);
    } else {
      C y = sums() / sizes;
      // A sum may have overflowed, although the mean does not.
      if (!all_finite(detached(y)))
        y = where(isfinite(y), y, totals(C(terms / take(sizes, group))));
      return y;
    }
  }

  /// The terms that tie for an extremum share its derivative equally.
  C extrema(bool greatest) const {
    Tensor<T> best = empty<T>(count);
    for_each_term([&](T x, Int g) { data_of(best)[g] = x; });
    for_each_term([&, out = data_of(best)](T x, Int g) {
      if (simd::is_nan(x) || (greatest ? x > out[g] : x < out[g])) out[g] = x;
    });
    const auto mean_of_winners = [&](const auto& x) {
      const Tensor<bool> wins = x == take(best, group) || isnan(x);
      return totals(C(where(wins, x, 0))) / totals(Tensor<T>(wins));
    };
    return with_derivatives_of(best, mean_of_winners, terms);
  }

  /// The derivatives are those of a tree of products, so they are right where a factor is 0.
  C products() const {
    using Wide = std::conditional_t<std::integral<T>, std::uint64_t, Unbounded<T>>;
    Vector<Wide> wide(static_cast<std::size_t>(count), Wide(1));
    for_each_term([&, out = wide.data()](T x, Int g) { out[g] = out[g] * static_cast<Wide>(x); });
    const auto rounded = generate<T>(operation, count, [&](Int g) {
      if constexpr (std::integral<T>) {
        return wide.data()[g];
      } else {
        return wide.data()[g].template rounded<T>();
      }
    });
    const auto by_doubling = [&](const auto& x) {
      const auto [sorted, order] = sort(group);
      const Int* const owner = data_of(sorted);
      C y = take(x, order);
      for (Int step = 1;; step *= 2) {
        const auto pairs = [&](Int i) {
          return i + step < y.numel() && owner[i + step] == owner[i];
        };
        const auto paired = generate<bool>(operation, y.numel(), pairs);
        if (!any(paired).item()) break;
        y = y * where(paired, roll(y, -step), 1);
      }
      return take(y, searchsorted(sorted, arange(count)));
    };
    return with_derivatives_of(rounded, by_doubling, terms);
  }

  /// They start from -0, since 0 + -0 is not -0.
  auto totals(const auto& x) const { return index_add(full<T>(count, -0.0), 0, group, x); }

  void for_each_term(const auto& visit) const {
    const Tensor<T> values = dense_values<T>(operation, terms);
    for (Int i = 0; i < values.numel(); ++i) visit(data_of(values)[i], data_of(group)[i]);
  }

  const char* operation;
  C terms;
  Tensor<Deferred<Int, C>> group;
  Int count;
};

/// A copy of `x`, in which each place holds a reduction of the `values` that go to it.
template <class X, class V>
auto combined(X&& x, const Places& places, const V& values, std::string_view reduce,
              bool include_self) {
  using Own = ElementOf<X>;
  using T = std::conditional_t<std::integral<Own> && sizeof(Own) < sizeof(Int), Int, Working<Own>>;
  using C = ContainerFor<T, X, V>;
  static_assert(kind_of<ElementOf<V>> <= kind_of<Own>,
                "weft: these values need cast<T>() to be written here");
  const char* name = places.operation;
  const int how = choice_of(name, "reduce", reduce, {"sum", "mean", "prod", "amax", "amin"});
  const C flat = flatten(convert_to<C>(WEFT_FORWARD(x)));
  const auto every = arange<Deferred<Int, X>>(flat.numel());
  const auto targets = flatten(take_from(view(every, places.source), places));
  // An element that receives nothing is the only term of its group.
  const auto own = masked_select(
      every, !index_fill(zeros<Deferred<bool, X>>(flat.numel()), 0, targets, !include_self));
  const Groups<C> groups{name, cat({take(flat, own), flatten(convert_to<C>(values))}),
                         cat({own, targets}), flat.numel()};
  const auto extrema = [&]() -> C {
    if constexpr (Complex<T>) {
      fail(name, "complex numbers have no order");
    } else {
      return groups.extrema(how == 3);
    }
  };
  C y = how == 0   ? groups.sums()
        : how == 1 ? groups.means()
        : how == 2 ? groups.products()
                   : extrema();
  return view(as_type<Own>(std::move(y)), places.source);
}

/// Writes `values` to a part of a copy. They must have its shape.
void write_part(const char* operation, auto&& part, auto&& values) {
  if (values.shape() != part.shape())
    fail(operation, "values of shape ", values.shape(), " do not fit the part of shape ",
         part.shape());
  Internals::write(WEFT_FORWARD(part), operation, WEFT_FORWARD(values));
}

}  // namespace detail

/// `scatter`, where the values that go to one element are reduced by "sum", "mean", "prod", "amax"
/// or "amin".
auto scatter_reduce(Operand auto&& x, std::int64_t dim, Operand auto&& index, Operand auto&& values,
                    std::string_view reduce, const CombineOptions& options = {}) {
  using namespace detail;
  const Places places = elements_at("scatter_reduce", x.shape(), dim, WEFT_FORWARD(index));
  return combined(WEFT_FORWARD(x), places,
                  leading_part(places, as_container("scatter_reduce", WEFT_FORWARD(values))),
                  reduce, options.include_self);
}

/// `index_add`, with the reductions of `scatter_reduce`.
auto index_reduce(Operand auto&& x, std::int64_t dim, Operand auto&& index, Operand auto&& values,
                  std::string_view reduce, const CombineOptions& options = {}) {
  using namespace detail;
  const Places places =
      slices_at("index_reduce", x.shape(), dim, WEFT_FORWARD(index), Negative::refused);
  require_slices(places, values.shape());
  return combined(WEFT_FORWARD(x), places, as_container("index_reduce", WEFT_FORWARD(values)),
                  reduce, options.include_self);
}

/// Writes the result of `scatter_reduce` into `x`.
void scatter_reduce_(Operand auto&& x, std::int64_t dim, Operand auto&& index,
                     Operand auto&& values, std::string_view reduce,
                     const CombineOptions& options = {}) {
  WEFT_FORWARD(x).copy_(
      scatter_reduce(x, dim, WEFT_FORWARD(index), WEFT_FORWARD(values), reduce, options));
}

/// Writes the result of `index_reduce` into `x`.
void index_reduce_(Operand auto&& x, std::int64_t dim, Operand auto&& index, Operand auto&& values,
                   std::string_view reduce, const CombineOptions& options = {}) {
  WEFT_FORWARD(x).copy_(
      index_reduce(x, dim, WEFT_FORWARD(index), WEFT_FORWARD(values), reduce, options));
}

/// A copy of `x` that has `values` in place of `slice(x, dim, start, end, step)`.
template <Operand V>
auto slice_scatter(Operand auto&& x, V&& values, std::int64_t dim = 0,
                   detail::OptionalInteger start = none, detail::OptionalInteger end = none,
                   std::int64_t step = 1) {
  auto result = detail::copy_for<V>("slice_scatter", WEFT_FORWARD(x));
  detail::write_part("slice_scatter", slice(result, dim, start, end, step), WEFT_FORWARD(values));
  return result;
}

/// A copy of `x` that has `values` in place of `select(x, dim, index)`.
template <Operand V>
auto select_scatter(Operand auto&& x, V&& values, std::int64_t dim, std::int64_t index) {
  auto result = detail::copy_for<V>("select_scatter", WEFT_FORWARD(x));
  detail::write_part("select_scatter", select(result, dim, index), WEFT_FORWARD(values));
  return result;
}

}  // namespace weft::inline WEFT_TARGET
