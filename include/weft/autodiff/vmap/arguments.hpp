// The arguments of `vmap` and its relatives, which are read where they lie.
//
// With `x` of [n, 3] and `tets` of [m, 4], `indexed(x, tets)` has the shape [m, 4, 3]. For an item
// type of `Fixed<float, 4, 3>`, its *batch* is [m]. For `Fixed<float, 3>` it is [m, 4].
#pragma once

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/loop/item_port.hpp"
#include "weft/ops/index/places.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// `source[rows]`, which has not been read yet.
template <class C>
struct Indexed {
  Shape shape() const { return splice(source.shape(), {0, 1}, rows.shape()); }

  C source;
  Tensor<Int> rows;  // in range, and never written again
};

template <class X>
inline constexpr bool is_indexed = false;
template <class C>
inline constexpr bool is_indexed<Indexed<C>> = true;

/// The container that an argument reads.
template <class X>
const auto& source_of(const X& x) {
  if constexpr (is_indexed<X>) {
    return x.source;
  } else {
    return x;  // NOLINT(bugprone-return-const-ref-from-parameter): used within its statement
  }
}

template <class X>
using SourceOf = std::remove_cvref_t<decltype(source_of(std::declval<const X&>()))>;

/// The argument that reads `source` as `x` reads its own.
template <class X, class C>
auto reading_like([[maybe_unused]] const X& x, C source) {
  if constexpr (is_indexed<X>) {
    return Indexed<C>{std::move(source), x.rows};
  } else {
    return source;
  }
}

/// An argument without its tracking.
auto plain_argument(const auto& x) { return reading_like(x, detached(source_of(x))); }

/// If a tracked argument reads few of its rows, those are copied out, so that its gradient costs
/// the rows and not the whole tensor.
template <class C>
Indexed<C> without_spare_rows(Indexed<C> x) {
  if constexpr (Tracked<C>) {
    if (const Int count = x.rows.numel(); 4 * count < x.source.size(0)) {
      return {take_from(x.source, {"indexed", x.source.shape(), {0, 1}, view(x.rows, count)}),
              view(arange(count), x.rows.shape())};
    }
  }
  return x;
}

/// What a user passed, with the element type of an `Item`. Plain numbers and `Fixed` values stay
/// off the heap.
template <class Item, class X>
auto as_items(X&& x) {
  using T = ElementOf<Item>;
  if constexpr (is_indexed<std::remove_cvref_t<X>>) {
    return without_spare_rows(reading_like(x, as_items<Item>(x.source)));
  } else if constexpr (!Dynamic<X> && !Tracked<X>) {
    return cast<T>(fixed_of(x));
  } else if constexpr (Dynamic<X> && std::same_as<ElementOf<X>, T>) {
    return eval(WEFT_FORWARD(x));
  } else {
    return convert_to<ContainerFor<T, std::remove_cvref_t<X>>>(WEFT_FORWARD(x));
  }
}

/// The dimensions that `shape` has in front of those of an `item`.
inline Shape batch_of(const char* operation, const Shape& shape, const Shape& item) {
  const Int outer = rank_of(shape) - rank_of(item);
  if (outer < 0 || !std::equal(item.begin(), item.end(), shape.begin() + outer))
    fail(operation, "shape ", shape, " does not end in the item's shape ", item);
  return splice(shape, {outer, rank_of(shape)}, {});
}

/// The shape that the batches of the arguments broadcast to.
template <class... Items>
Shape common_batch(const char* operation, const auto&... x) {
  Shape batch;
  const auto meet = [&](const Shape& own) {
    if (!broadcast_into(batch, own))
      fail(operation, "the batch shapes ", batch, " and ", own, " do not broadcast");
  };
  (meet(batch_of(operation, x.shape(), Items::shape())), ...);
  return batch;
}

/// Makes `port` read the `rows` of its tensor.
inline void index_port(ItemPort& port, const Layout& rows, const Int* indices) {
  const Layout source = port.layout;
  const Shape shape = splice(source.shape(), {0, 1}, rows.shape());
  const auto zeros = [](Shape like) {
    std::fill(like.begin(), like.end(), 0);
    return like;
  };
  port.layout = Layout(shape, splice(source.strides(), {0, 1}, zeros(rows.shape())), 0);
  port.index_layout = Layout(shape, splice(zeros(source.shape()), {0, 1}, rows.strides()), 0);
  port.indices = indices;
  port.row_stride = source.stride(0);
}

/// The port of a plain argument or result, whose items have so many dimensions.
template <Access How = Access::read, class X>
ItemPort item_port(const X& x, Int item_rank) {
  using T = ElementOf<SourceOf<X>>;
  const Port elements = port_of(source_of(x));
  ItemPort port{elements.data, *elements.layout,         item_rank, nullptr,
                How,           elements.layout->numel(), Complex<T>};
  if constexpr (How == Access::read) port.mover = &reading_items<sizeof(T)>;
  if constexpr (How == Access::write) port.mover = &writing_items<sizeof(T)>;
  if constexpr (How == Access::add) port.mover = &adding_items<T>;
  if constexpr (is_indexed<X>) index_port(port, Internals::layout(x.rows), data_of(x.rows));
  return port;
}

}  // namespace detail

/// `x[ids]` as an argument of `vmap` and its relatives, which read the rows of `x` in place. The
/// indices are checked and copied at once, and may count from the end. The result may be kept and
/// used many times; it shares the elements of `x`.
template <Operand X, Operand I>
  requires detail::Integer<detail::ElementOf<I>>
auto indexed(const X& x, const I& ids) {
  using namespace detail;
  if (x.dim() == 0) fail("indexed", "a 0-d tensor has no rows");
  Tensor<Int> rows = index_values("indexed", ids);
  wrap_indices("indexed", rows, x.shape(), {0, 1}, Negative::wraps);
  auto source = as_container("indexed", x);
  return Indexed<decltype(source)>{std::move(source), std::move(rows)};
}

}  // namespace weft::inline WEFT_TARGET
