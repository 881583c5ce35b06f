// View: elements that belong to someone else.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/expr/tensor.hpp"

namespace weft {

/// Borrowed elements, like `std::span`: no heap and no reference count. `View<const T>` only reads.
/// Copying a View refers to the same elements; assigning to one writes them.
template <class T>
class View : public std::conditional_t<std::is_const_v<T>, detail::Elements<View<T>, T>,
                                       detail::Writes<View<T>, detail::Elements<View<T>, T>>> {
  using Value = std::remove_const_t<T>;
  static_assert(detail::lanes_of<Value> == 0, WEFT_ONLY_FIXED_IN_LANES);
  static_assert(Element<Value> || detail::lanes_of<Value> > 0,
                "weft: a View refers to bool, integers, real or complex numbers");

 public:
  /// A view of shape [0].
  View() = default;
  View(const View&) = default;

  /// The elements of a tensor, which must outlive the view.
  View(const Tensor<Value>& x WEFT_LIFETIMEBOUND)
      : state_{std::is_const_v<T> ? detail::data_of(x) : x.data(), detail::Internals::layout(x)} {}

  /// The elements of a Fixed, which must outlive the view.
  template <std::int64_t... Dims>
  View(Fixed<Value, Dims...>& x WEFT_LIFETIMEBOUND)
      : state_{x.data(), detail::Internals::layout(x)} {}
  template <std::int64_t... Dims>
    requires std::is_const_v<T>
  View(const Fixed<Value, Dims...>& x WEFT_LIFETIMEBOUND)
      : state_{x.data(), detail::Internals::layout(x)} {}

  template <std::same_as<Value> U>
    requires std::is_const_v<T>
  View(const View<U>& x) : state_{x.data(), detail::Internals::layout(x)} {}

  View& operator=(const View&) & = delete;  // say a.copy_(b), a.rebind(b) or swap(a, b)
  WEFT_REFUSE("say a.copy_(b) to write the elements, or a.rebind(b) to refer to those of b",
              (detail::Borrowed X), void operator=(X&&) &)
  WEFT_REFUSE_LOSS(View, void operator=(X&&) const&)

  /// Writes the elements.
  template <detail::Storable<Value> X>
    requires(!std::is_const_v<T> && !detail::Borrowed<X>)
  WEFT_PER_TARGET const View& operator=(X&& x) const& {
    write("assign", WEFT_FORWARD(x));
    return *this;
  }
  template <detail::Storable<Value> X>
    requires(!std::is_const_v<T> && !detail::Borrowed<X>)
  WEFT_PER_TARGET View& operator=(X&& x) & {
    write("assign", WEFT_FORWARD(x));
    return *this;
  }
  template <detail::Storable<Value> X>
    requires(!std::is_const_v<T>)
  WEFT_PER_TARGET View operator=(X&& x) && {
    write("assign", WEFT_FORWARD(x));
    return *this;
  }

  /// The first element.
  WEFT_INLINE T* data() const { return state_.data; }

  /// Refers to other elements from now on.
  void rebind(const View& other) noexcept { state_ = other.state_; }

  /// Exchanges what two views refer to. No element moves.
  void swap(View& other) noexcept { std::swap(state_, other.state_); }
  friend void swap(View& a, View& b) noexcept { a.swap(b); }

 private:
  friend detail::Internals;

  struct State {
    T* data = nullptr;
    detail::Layout layout = detail::empty_layout;
  };

  explicit View(const State& state) : state_(state) {}

  WEFT_INLINE const detail::Layout& layout() const { return state_.layout; }
  WEFT_INLINE static std::uint64_t version() { return 0; }
  template <class X>
  WEFT_PER_TARGET WEFT_INLINE void write(const char* operation, X&& x) const {
    detail::require_fresh(operation, WEFT_FORWARD(x));
    detail::store(operation, *this, x);
  }
  static void note_write() {}
  static bool is_private() { return false; }
  bool all_layouts(const auto& test) const { return test(layout()); }

  View restride(detail::LayoutMap layout_map) const {
    View result(State{data(), layout_map.apply(layout())});
    detail::require_within(result.layout(), layout().footprint());
    if (result.numel() > 0) result.state_.data += result.layout().offset() - layout().offset();
    return result;
  }

  State state_;
};

template <class T>
View(const Tensor<T>&) -> View<T>;
template <class T, std::int64_t... Dims>
View(Fixed<T, Dims...>&) -> View<T>;
template <class T, std::int64_t... Dims>
View(const Fixed<T, Dims...>&) -> View<const T>;

namespace detail {

/// `View(x)` for Weft's own loops. Like `data_of`, it does not expose the tensor.
template <class T>
View<T> view_of(const Tensor<T>& x) {
  return Internals::make<View<T>>(data_of(x), Internals::layout(x));
}

}  // namespace detail

}  // namespace weft
