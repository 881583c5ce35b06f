// Tensor: elements with shared ownership, behind one pointer.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/core/storage.hpp"
#include "weft/expr/changes.hpp"
#include "weft/expr/container.hpp"
#include "weft/expr/number.hpp"
#include "weft/expr/writes.hpp"

namespace weft {

namespace detail {

template <class X>
concept TrackedOperand = Operand<X> && Tracked<X>;

template <class X, class T>
concept HigherThan = Operand<X> && !Tracked<X> && !Storable<X, T>;

/// Checks that a layout made by `as_strided` stays within the elements that it was given.
inline void require_within(const Layout& layout, Range available) {
  if (!available.contains(layout.footprint())) {
    fail("as_strided", "shape ", layout.shape(), ", strides ", layout.strides(), " and offset ",
         layout.offset(), " reach beyond the positions ", available.begin, " to ",
         available.end - 1);
  }
}

}  // namespace detail

/// An array of any rank. As in Python, copying a Tensor shares its elements, and assigning to a
/// named one rebinds it. `x[...] = e`, `x += e` and the members that end in `_` write elements.
template <class T>
class Tensor : public detail::Writes<Tensor<T>, detail::Elements<Tensor<T>, T>> {
  static_assert(detail::lanes_of<T> == 0, WEFT_ONLY_FIXED_IN_LANES);
  static_assert(Element<T> || detail::lanes_of<T> > 0,
                "weft: a Tensor holds bool, integers, real or complex numbers");

 public:
  /// A tensor of shape [0].
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  WEFT_INLINE ~Tensor() = default;

  /// Computes an expression, or copies a `View` or a tensor of another element type.
  template <Operand X>
    requires(detail::Storable<X, T> && !detail::IsA<X, Tensor>)
  WEFT_PER_TARGET Tensor(X&& x) {
    detail::require_fresh("Tensor", WEFT_FORWARD(x));
    compute(x);
  }

  WEFT_REFUSE(
      "a plain Tensor would drop the derivative; keep it in a Var or in auto, or say detach(x)",
      (detail::TrackedOperand X), Tensor(X&&))
  WEFT_REFUSE("these elements are of a higher kind; say cast<T>(x)", (detail::HigherThan<T> X),
              Tensor(X&&))

  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  /// Rebinds, and reuses the elements if the shape fits and nobody else can see them.
  template <Operand X>
    requires(detail::Storable<X, T> && !detail::IsA<X, Tensor>)
  WEFT_PER_TARGET WEFT_INLINE Tensor& operator=(X&& x) & {
    detail::require_fresh("assign", WEFT_FORWARD(x));
    if (can_hold(WEFT_FORWARD(x))) {
      detail::store("assign", *this, x);
    } else {
      compute(x);
    }
    return *this;
  }

  /// Assigning to a temporary, such as `x[0]`, writes its elements.
  template <detail::Storable<T> X>
  WEFT_PER_TARGET Tensor operator=(X&& x) && {
    detail::require_visible(*this, "assign");
    write("assign", WEFT_FORWARD(x));
    return std::move(*this);
  }

  WEFT_REFUSE_LOSS(Tensor, void operator=(X&&) &&)
  WEFT_REFUSE("a named Tensor cannot be rebound to a number; say x.fill_(v)", (detail::Scalar X),
              void operator=(X) &)

  /// The first element. Weft cannot see what is written through it, so from now on a backward pass
  /// does not rely on these elements, and copies or checks those that it needs.
  WEFT_INLINE T* data() const {
    if (header()) detail::expose(*header()->storage);
    return unexposed_data();
  }

  /// Exchanges what two tensors refer to. No element moves.
  void swap(Tensor& other) noexcept { std::swap(state_, other.state_); }
  friend void swap(Tensor& a, Tensor& b) noexcept { a.swap(b); }

 private:
  friend detail::Internals;

  using State = detail::Ref<detail::Header>;

  explicit Tensor(State state) : state_(std::move(state)) {}

  WEFT_INLINE const detail::Header* header() const { return state_.get(); }
  WEFT_INLINE T* unexposed_data() const {
    return header() ? reinterpret_cast<T*>(header()->data) : nullptr;
  }
  WEFT_INLINE const detail::Layout& layout() const {
    return header() ? header()->layout : detail::empty_layout;
  }
  WEFT_INLINE std::uint64_t version() const { return header() ? detail::version_of(*state_) : 0; }
  template <class X>
  WEFT_PER_TARGET WEFT_INLINE void write(const char* operation, X&& x) const& {
    detail::require_fresh(operation, WEFT_FORWARD(x));
    detail::store(operation, *this, x);
    note_write();
  }
  template <class X>
  WEFT_PER_TARGET WEFT_INLINE void write(const char* operation, X&& x) && {
    detail::require_original(std::move(*this), operation);
    write(operation, WEFT_FORWARD(x));
  }

  WEFT_INLINE void note_write() const {
    if (header()) detail::note_write(*header());
  }
  bool is_private() const { return header() && detail::is_private(*header(), 1); }
  bool all_layouts(const auto& test) const { return test(layout()); }

  Tensor restride(detail::LayoutMap layout_map) const& {
    const detail::Layout result = layout_map.apply(layout());
    detail::require_within(result,
                           header() ? header()->storage->layout.footprint() : detail::Range{});
    return Tensor(detail::view_storage(state_, result, sizeof(T)));
  }

  /// A temporary lets go of its elements, so that `is_private` sees through `clone(x)[0] = 1`.
  Tensor restride(detail::LayoutMap layout_map) && {
    const Tensor source = std::move(*this);
    return source.restride(layout_map);
  }

  template <class X>
  WEFT_INLINE bool can_hold(X&& x) const {
    if (!header() || header()->storage != header()) return false;
    if constexpr (detail::Lazy<X>) {
      // A temporary expression, as in `x = x + 1`, is about to let go of its leaves.
      std::int64_t owners = 1;
      if constexpr (!std::is_lvalue_reference_v<X>) owners += count_leaves(x.leaves, layout());
      if (!detail::is_private(*header(), owners)) return false;
      if (x.summary.dense_key != 0) return x.summary.dense_key == layout().dense_key();
      return detail::broadcast_fills(layouts_of(x.leaves), layout());
    } else {
      return is_private() && x.shape() == this->shape();
    }
  }

  template <class X>
  WEFT_PER_TARGET void compute(const X& x) {
    Tensor result = detail::allocate_tensor<T>("Tensor", x.shape());
    detail::store("Tensor", result, x);
    swap(result);
  }

  State state_;
};

template <Operand X>
Tensor(X&&) -> Tensor<detail::ElementOf<X>>;

}  // namespace weft
