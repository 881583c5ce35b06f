// The members of whatever has elements of its own, as opposed to an expression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/expr/evaluate.hpp"
#include "weft/expr/iterator.hpp"

namespace weft::detail {

#define WEFT_BRACED_VIEW_MEMBER(name, parameters, arguments) \
  Self& name##_ parameters { return become(this->name arguments); }
#define WEFT_VIEW_MEMBER(name) \
  template <class... A>        \
  WEFT_BRACED_VIEW_MEMBER(name, (A && ... a), (static_cast<A&&>(a)...))

/// For plain and tracked containers alike.
template <class Self>
class Container : public Members<Self> {
 public:
  /// The size of each dimension. A temporary gives a copy, which a `for` loop can keep.
  const Shape& shape() const& { return Internals::layout(self()).shape(); }
  Shape shape() const&& { return shape(); }

  /// The distances between neighbours along each dimension, in elements.
  const Strides& strides() const& { return Internals::layout(self()).strides(); }
  Strides strides() const&& { return strides(); }

  /// The stride of dimension `d`, which may count from the end.
  std::int64_t stride(std::int64_t d) const {
    return strides()[wrap_dim("stride", d, this->dim())];
  }

  /// The number of elements.
  std::int64_t numel() const { return Internals::layout(self()).numel(); }

  /// Whether the elements are adjacent and in row-major order.
  bool is_contiguous() const { return Internals::layout(self()).contiguous(); }

  /// The position of the first element in the storage, as `as_strided` counts it.
  std::int64_t storage_offset() const { return Internals::layout(self()).offset(); }

  /// The value of the only element.
  ElementOf<Self> item() const {
    if (numel() != 1) fail("item", "shape ", shape(), " has ", numel(), " elements, not 1");
    return *data_of(self());
  }

  WEFT_VIEW_MEMBERS(WEFT_VIEW_MEMBER)
  WEFT_BRACED_VIEW_MEMBERS(WEFT_BRACED_VIEW_MEMBER)
  WEFT_BRACED_VIEW_MEMBER(squeeze, (const Dims& a), (a))

 protected:
  const Self& self() const { return static_cast<const Self&>(*this); }

 private:
  Self& become(Self view) {
    Self& x = static_cast<Self&>(*this);
    Internals::state(x) = std::move(Internals::state(view));
    return x;
  }
};

#undef WEFT_VIEW_MEMBER
#undef WEFT_BRACED_VIEW_MEMBER

/// For containers of plain elements `T`, which are const if they may not be written.
template <class Self, class T>
class Elements : public Container<Self> {
 public:
  /// The type of an element.
  using value_type = std::remove_const_t<T>;

  /// One element, checked. Negative coordinates count from the end.
  T& operator()(Integer auto... i) const {
    return this->self().data()[position_at(Internals::layout(this->self()), {i...})];
  }

  /// Unchecked access to the elements, which must have `Rank` dimensions.
  template <std::size_t Rank>
  Accessor<T, Rank> accessor() const {
    const Shape& shape = this->shape();
    if (shape.size() != Rank)
      fail("accessor", "shape ", shape, " does not have ", Rank, " dimensions");
    return {this->self().data(), shape.data(), this->strides().data()};
  }

  /// The elements in row-major order.
  Iterator<T> begin() const { return {this->self().data(), Internals::layout(this->self()), 0}; }
  /// The end of the elements.
  Iterator<T> end() const { return begin() + this->numel(); }
};

}  // namespace weft::detail
