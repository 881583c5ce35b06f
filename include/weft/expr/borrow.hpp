// Tensors over memory that the host owns.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/expr/view.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// Takes apart C arrays, `std::array`s and `Fixed`s, nested to any depth, into their sizes and the
/// innermost type, `Leaf`. Any other type is its own leaf.
template <class M>
struct Nesting {
  using Leaf = M;
  static void append_sizes(Shape& /*shape*/) {}
};
template <class M, std::size_t N>
struct Nesting<M[N]> : Nesting<M> {
  static void append_sizes(Shape& shape) {
    shape.push_back(Int{N});
    Nesting<M>::append_sizes(shape);
  }
};
template <class M, std::size_t N>
struct Nesting<std::array<M, N>> : Nesting<M[N]> {
  static_assert(sizeof(std::array<M, N>) == sizeof(M[N]));
};

template <class M, Int First, Int... Rest>
struct Nesting<Fixed<M, First, Rest...>>
    : Nesting<Fixed<M, Rest...>[static_cast<std::size_t>(First)]> {};
template <class M>
struct Nesting<Fixed<M>> : Nesting<M> {};

/// Arrays like Eigen's and xtensor's have `data()` and `size()` even where their
/// elements have gaps.
template <class R>
concept HasStrides =
    requires(R& range) { range.innerStride(); } || requires(R& range) { range.strides(); };

/// A contiguous range whose elements outlive the statement: a named one, or a view such as a span.
template <class R>
concept Borrowable = !Operand<R> && !HasStrides<R> && requires(R& range) {
  std::data(range);
  std::size(range);
} && (std::is_lvalue_reference_v<R> || std::ranges::enable_borrowed_range<std::remove_cvref_t<R>>);

template <class T>
Layout foreign_layout(const char* operation, T* data, const Layout& layout) {
  if (!data && layout.numel() > 0)
    fail(operation, "the pointer for shape ", layout.shape(), " is null");
  return layout;
}

/// A view of `count` objects of type `M` that lie `Pitch` bytes apart. Its elements have type `As`
/// or, if that is void, the innermost type of `M`.
template <class As, std::size_t Pitch, class M>
auto borrow_objects(M* first, std::size_t count) {
  using Parts = Nesting<std::remove_const_t<M>>;
  using Leaf = typename Parts::Leaf;
  using Value = std::conditional_t<std::is_void_v<As>, Leaf, std::remove_const_t<As>>;
  using T = std::conditional_t<std::is_const_v<M> || std::is_const_v<As>, const Value, Value>;
  static_assert(Element<Value>, "weft: say what this struct is made of, as in borrow<float>(...)");
  static_assert(
      std::same_as<Leaf, Value> || (std::is_class_v<Leaf> && std::is_standard_layout_v<Leaf>),
      "weft: borrow<T> reads a plain struct as T's; it does not convert numbers");
  static_assert(sizeof(Leaf) % sizeof(Value) == 0 && Pitch % sizeof(Value) == 0,
                "weft: the size of the struct is not a multiple of the size of the elements");

  Shape shape{count};
  Parts::append_sizes(shape);
  if constexpr (!std::same_as<Leaf, Value>) shape.push_back(Int{sizeof(Leaf) / sizeof(Value)});
  Strides strides = Layout::dense("borrow", shape).strides();
  strides[0] = Int{Pitch / sizeof(Value)};
  return Internals::make<View<T>>(reinterpret_cast<T*>(first), Layout(shape, strides, 0));
}

}  // namespace detail

/// A view of row-major elements.
template <class T>
View<T> borrow(T* data, const Shape& shape) {
  return detail::Internals::make<View<T>>(
      data, detail::foreign_layout("borrow", data, detail::Layout::dense("borrow", shape)));
}

/// A view of elements that lie `strides` apart. Strides count elements, and may be negative.
template <class T>
View<T> borrow(T* data, const Shape& shape, const Strides& strides) {
  return detail::Internals::make<View<T>>(
      data,
      detail::foreign_layout("borrow", data, detail::Layout::checked("borrow", shape, strides, 0)));
}

/// A view of a contiguous range. Entries that are arrays add their dimensions, and `borrow<float>`
/// reads entries that are structs, such as an engine's `Vec3`, as rows of floats.
template <class As = void, detail::Borrowable R>
auto borrow(R&& range) {
  return detail::borrow_objects<As, sizeof(*std::data(range))>(std::data(range), std::size(range));
}

/// A view of one member of each struct in a contiguous range; otherwise like `borrow(range)`.
template <class As = void, detail::Borrowable R, class M, class Struct>
auto borrow(R&& structs, M Struct::* member) {
  const std::size_t count = std::size(structs);
  return detail::borrow_objects<As, sizeof(*std::data(structs))>(
      count == 0 ? nullptr : std::addressof(std::data(structs)->*member), count);
}

/// A Tensor over the host's memory. `deleter(data)` runs when the last tensor that shares
/// it is gone.
template <Element T, std::invocable<T*> Deleter>
Tensor<T> from_blob(T* data, const Shape& shape, const Strides& strides, Deleter deleter) {
  using namespace detail;
  const Layout layout =
      foreign_layout("from_blob", data, Layout::checked("from_blob", shape, strides, 0));
  auto release = [data, deleter = std::move(deleter)]() mutable { deleter(data); };
  return Internals::make<Tensor<T>>(Ref<ForeignStorage<decltype(release)>>::make(
      reinterpret_cast<std::byte*>(data), layout, std::move(release)));
}

template <Element T, std::invocable<T*> Deleter>
Tensor<T> from_blob(T* data, const Shape& shape, Deleter deleter) {
  return from_blob(data, shape, detail::Layout::dense("from_blob", shape).strides(),
                   std::move(deleter));
}

/// A Tensor over the host's memory, which must outlive it and all that shares it.
template <Element T>
Tensor<T> from_blob(T* data, const Shape& shape, const Strides& strides) {
  return from_blob(data, shape, strides, [](T* /*data*/) {});
}

template <Element T>
Tensor<T> from_blob(T* data, const Shape& shape) {
  return from_blob(data, shape, [](T* /*data*/) {});
}

}  // namespace weft::inline WEFT_TARGET
