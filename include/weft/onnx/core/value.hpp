// What flows along the edges of a graph: a tensor of any type, a sequence of them, or nothing.
//
// A tensor is the header of a `Tensor<T>` and a `Type`, so it becomes one at no cost. It may have
// any strides. Transposing and slicing thus move no element, and an image can keep its channels
// innermost from one convolution to the next.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "weft/onnx/core/memory.hpp"
#include "weft/onnx/core/types.hpp"
#include "weft/tensor.hpp"

namespace weft::detail::runtime {

class Value {
 public:
  Value() = default;

  /// Uninitialized, dense elements.
  Value(Type type, const Shape& shape)
      : Value(type, allocate_storage(Layout::dense("allocate", shape), size_of(type))) {}

  template <class T>
  Value(const Tensor<T>& x) : Value(type_of<T>, Internals::state(x)) {
    if (!object_) *this = Value(type_, Shape{0});
  }

  /// Elements that belong to someone else, and are never written.
  static Value borrowed(Type type, const void* data, const Layout& layout) {
    auto storage = Ref<Storage>::make(static_cast<std::byte*>(const_cast<void*>(data)), layout);
    storage->foreign = true;
    return {type, Ref<Header>(std::move(storage))};
  }

  static Value sequence(List<Value> items = {});

  explicit operator bool() const { return static_cast<bool>(object_); }
  bool is_tensor() const { return type_ != Type::undefined; }
  bool is_sequence() const { return object_ && !is_tensor(); }
  List<Value>& items() const;

  /// Whether nothing else can see it, so that it may be overwritten.
  bool is_private() const {
    return is_tensor() ? detail::is_private(header(), 1) : object_->owners() == 1;
  }

  Type type() const { return type_; }
  const Layout& layout() const { return header().layout; }
  const Shape& shape() const { return layout().shape(); }
  Int rank() const { return layout().rank(); }
  Int numel() const { return layout().numel(); }
  bool is_dense() const { return layout().contiguous(); }
  const Storage& storage() const { return *header().storage; }

  /// A dimension that may count from the end, checked.
  Int axis(Int d) const { return wrap_dim("axis", d, rank()); }
  Int size(Int d) const { return layout().size(axis(d)); }

  /// The first element. `T` need only have the size of the elements, here and below.
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(header().data);
  }

  /// All the elements, if they are dense.
  template <class T>
  std::span<T> elements() const {
    return {data<T>(), static_cast<std::size_t>(numel())};
  }

  template <class T>
  Tensor<T> as() const {
    return Internals::make<Tensor<T>>(Ref<Header>(&header()));
  }

  template <class T>
  View<T> view() const {
    return Internals::make<View<T>>(data<T>(), layout());
  }

  /// The same bits, as another type of the same size.
  Value as_type(Type other) const { return {other, Ref<Header>(&header())}; }

  Port port(Access access) const {
    return {data(), &layout(),
            dispatch_size(type_, [](auto bits) { return &copying<sizeof bits>; }), access};
  }

  // The rest are views.

  WEFT_NOINLINE Value with(const Layout& other) const {
    return {type_, view_storage(Ref<Header>(&header()), other, size_of(type_))};
  }

  Value permuted(const Dims& order) const {
    return with(detail::permuted("transpose", layout(), order));
  }
  Value transposed(Int a, Int b) const { return with(detail::transposed(layout(), a, b)); }
  Value moved(Int from, Int to) const { return with(detail::moved(layout(), from, to)); }
  Value unsqueezed(Int d) const { return with(detail::unsqueezed(layout(), d)); }
  Value expanded(const Shape& to) const {
    return to == shape() ? *this : with(detail::expanded("expand", layout(), to));
  }

  WEFT_NOINLINE Value sliced(Int d, const Slice& slice) const {
    return along(d, [&](LayoutBuilder& result, Int at) { result.slice(at, slice); });
  }
  Value narrowed(Int d, Range part) const { return sliced(d, Slice(part.begin, part.end)); }
  Value flipped(Int d) const { return sliced(d, Slice(none, none, -1)); }
  WEFT_NOINLINE Value selected(Int d, Int index) const {
    return along(d, [&](LayoutBuilder& result, Int at) { result.select(at, index); });
  }

 private:
  struct Sequence;

  Value(Type type, Ref<Shared> object) : object_(std::move(object)), type_(type) {}

  Header& header() const { return static_cast<Header&>(*object_); }

  Value along(Int d, const auto& change) const {
    LayoutBuilder result("slice", layout());
    result.keep(0, axis(d));
    change(result, axis(d));
    result.keep(axis(d) + 1, rank());
    return with(result.finish());
  }

  Ref<Shared> object_;
  Type type_ = Type::undefined;
};

struct Value::Sequence final : Shared {
  explicit Sequence(List<Value> all) : items(std::move(all)) {}

  List<Value> items;
};

inline Value Value::sequence(List<Value> items) {
  return {Type::undefined, Ref<Sequence>::make(std::move(items))};
}

inline List<Value>& Value::items() const { return static_cast<Sequence&>(*object_).items; }

/// Some consecutive sizes of a shape.
inline Shape sizes_between(const Shape& shape, Int first, Int end) {
  Shape sizes;
  for (Int d = first; d < end; ++d) sizes.push_back(shape[d]);
  return sizes;
}

inline Int count_of(const Shape& shape) { return Layout::dense("shape", shape).numel(); }
inline Int count_between(const Shape& shape, Int first, Int end) {
  return count_of(sizes_between(shape, first, end));
}

inline Shape with_size(Shape shape, Int d, Int size) { return shape[d] = size, shape; }

inline Shape broadcast(Shape shape, const Shape& other) {
  if (!broadcast_into(shape, other)) refuse("shapes ", shape, " and ", other, " do not broadcast");
  return shape;
}

/// The dimensions from the outermost in memory to the innermost. Those that are broadcast keep
/// their places.
inline Dims memory_order(const Layout& layout) {
  Dims order = dims_between(0, layout.rank());
  const auto counts = [&](Int d) { return layout.size(d) > 1 && layout.stride(d) != 0; };
  for (Int i = 0; i < layout.rank() && !layout.contiguous(); ++i) {
    for (Int j = i + 1; j < layout.rank() && counts(i); ++j) {
      if (counts(j) && std::abs(layout.stride(order[j])) > std::abs(layout.stride(order[i])))
        std::swap(order[i], order[j]);
    }
  }
  return order;
}

/// The order in which [batch, channel, ...] has its channels innermost.
inline Dims channels_last(Int rank) {
  Dims order = splice(dims_between(2, rank), {}, 0);
  return order.push_back(1), order;
}

inline Dims inverse_of(const Dims& order) {
  Dims inverse = order;
  for (Int d = 0; d < rank_of(order); ++d) inverse[order[d]] = d;
  return inverse;
}

/// Uninitialized elements whose dimensions lie in memory in this `order`.
WEFT_NOINLINE inline Value allocate_in_order(Type type, const Shape& shape, const Dims& order) {
  if (std::is_sorted(order.begin(), order.end())) return {type, shape};
  Shape stored;
  for (const Int d : order) stored.push_back(shape[d]);
  return Value(type, stored).permuted(inverse_of(order));
}

inline Value allocate_like(const Value& model, Type type, const Shape& shape) {
  return model.is_dense() ? Value(type, shape)
                          : allocate_in_order(type, shape, memory_order(model.layout()));
}

}  // namespace weft::detail::runtime
