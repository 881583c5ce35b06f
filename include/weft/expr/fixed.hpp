// Fixed: a small array whose shape is part of its type.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/core/extents.hpp"
#include "weft/core/unroll.hpp"
#include "weft/expr/apply.hpp"
#include "weft/expr/view.hpp"

namespace weft {
namespace detail {

template <class T, Int... Dims>
struct Traits<Fixed<T, Dims...>> : TraitsOf<Role::fixed, ElementOf<T>, LevelOf<T>> {
  static constexpr Extents shape = extents<Dims...>;
  using Entry = T;
};

/// The compile-time shape of a `Fixed`, tracked or not. Numbers and scalars are 0-d.
template <class X>
inline constexpr Extents extents_of{};
template <FixedShape X>
inline constexpr Extents extents_of<X> = Traits<std::remove_cvref_t<X>>::shape;

template <class... X>
inline constexpr Extents common_extents = broadcast({}, extents_of<X>...);

/// The `T` of a `Fixed<T, ...>`: a scalar, a `Dual` or a `Pack`.
template <class X>
using EntryOf = typename Traits<std::remove_cvref_t<X>>::Entry;

template <class T, Extents S, Int... Dims>
WEFT_INLINE constexpr auto fixed_zeros() {
  if constexpr (sizeof...(Dims) == S.rank) {
    return Fixed<T, Dims...>();
  } else {
    constexpr Int next = S.sizes[sizeof...(Dims)];
    return fixed_zeros<T, S, Dims..., next>();
  }
}

// A struct, since GCC 12 crashes on an alias that passes on Extents.
template <class T, class X>
struct FixedLikeOf {
  using type = decltype(fixed_zeros<T, extents_of<X>>());
};

/// The `Fixed` of `T` that has the shape of `X`.
template <class T, class X>
using FixedLike = typename FixedLikeOf<T, X>::type;

/// The entry at row-major position `i`, unchecked.
template <class X>
WEFT_INLINE constexpr auto& entry(X&& x, [[maybe_unused]] Int i) {
  if constexpr (extents_of<X>.rank == 0) {
    return Internals::state(x).entry;
  } else {
    constexpr Int inner = extents_of<X>.count() / extents_of<X>.sizes[0];
    return entry(Internals::row(x, i / inner), i % inner);
  }
}

/// The `Fixed` of shape `S` whose entry `i` is `f(i)`.
template <Extents S, class F>
WEFT_INLINE constexpr auto tabulate(const F& f) {
  auto result = fixed_zeros<Unwrapped<std::remove_cvref_t<decltype(f(0))>>, S>();
  unroll<S.count()>([&](Int i) WEFT_LAMBDA { entry(result, i) = unwrap(f(i)); });
  return result;
}

template <class X, class F>
WEFT_INLINE constexpr auto map_entries(const X& x, const F& f) {
  return tabulate<extents_of<X>>([&](Int i) WEFT_LAMBDA { return f(entry(x, i)); });
}

/// The `Fixed` that `x` is or holds. A number or a scalar becomes a 0-d one.
template <class X>
WEFT_INLINE constexpr decltype(auto) fixed_of(const X& x) {
  if constexpr (is_fixed<X>) {
    return x;
  } else if constexpr (FixedShape<X>) {
    return (Internals::state(x).value);
  } else {
    return Fixed<Unwrapped<X>>(unwrap(x));
  }
}

/// The same, but a traced value stays traced.
template <class X>
WEFT_INLINE constexpr decltype(auto) as_fixed(const X& x) {
  if constexpr (role_of<X> == Role::traced) {
    return x;
  } else {
    return fixed_of(x);
  }
}

/// Entry `i` of `x` broadcast to `S`, as a number. An `x` that is not a `Fixed` is returned
/// as it is.
template <Extents S, class X>
WEFT_INLINE constexpr decltype(auto) number_at(const X& x, [[maybe_unused]] Int i) {
  if constexpr (FixedShape<X>) {
    constexpr Pattern pattern = Pattern::dense(extents_of<X>).expanded(S);
    return number(entry(fixed_of(x), positions_in<pattern>.data()[i]));
  } else {
    return x;
  }
}

template <>
struct Arithmetic<Role::fixed> {
  template <class Rule, class... X>
  WEFT_INLINE static constexpr auto apply(const Rule& rule, const X&... x) {
    static_assert(common_extents<X...>.rank >= 0,
                  "weft: the shapes of these Fixed values do not broadcast; from the last, each "
                  "pair of sizes must be equal or hold a 1");
    if constexpr (common_extents<X...>.rank >= 0) {
      return tabulate<common_extents<X...>>([&](Int i) WEFT_LAMBDA {
        return apply_rule("", rule, number_at<common_extents<X...>>(x, i)...);
      });
    }
  }
};

/// A scalar as a 0-d `Fixed` of `T`. All else passes through.
template <class T, class X>
WEFT_INLINE constexpr decltype(auto) scalar_as_fixed(const X& x) {
  if constexpr (Scalar<X>) {
    return Fixed<T>(convert_scalar<T>(x));
  } else {
    return x;
  }
}

/// The members that follow from a shape known at compile time.
template <class Self>
class FixedMembers : public Members<Self> {
 public:
  /// The size of each dimension.
  static constexpr const Shape& shape() { return layout().shape(); }
  /// The distances between neighbours along each dimension, in elements. They are row-major.
  static constexpr const Strides& strides() { return layout().strides(); }
  /// The number of dimensions.
  static constexpr std::int64_t dim() { return layout().rank(); }
  /// The size of dimension `d`, which may count from the end.
  static constexpr std::int64_t size(std::int64_t d) { return shape()[wrap_dim("size", d, dim())]; }
  /// The stride of dimension `d`, which may count from the end.
  static constexpr std::int64_t stride(std::int64_t d) {
    return strides()[wrap_dim("stride", d, dim())];
  }
  /// The number of elements.
  static constexpr std::int64_t numel() { return layout().numel(); }
  /// Always true, since the elements are adjacent and in row-major order.
  static constexpr bool is_contiguous() { return true; }

  /// The only element.
  constexpr auto item() const {
    static_assert(numel() == 1, "weft: item() needs exactly one element");
    return entry(fixed_of(self()), 0);
  }

 protected:
  constexpr const Self& self() const { return static_cast<const Self&>(*this); }

  /// The checked position of an element, in a form that folds when the coordinates are constants.
  template <class... I>
  WEFT_INLINE static constexpr Int position(I... i) {
    constexpr Extents own = extents_of<Self>;
    static_assert(sizeof...(I) == own.rank, "weft: give one index for each dimension");
    Int result = 0;
    [[maybe_unused]] Int d = 0;
    ((result = result * own.sizes[d] + checked(d, AnyInteger(i)), ++d), ...);
    return result;
  }

  WEFT_INLINE static constexpr Int checked(Int d, Int i) {
    return wrap_index("index", layout(), d, i);
  }

 private:
  friend Internals;

  WEFT_INLINE static constexpr const Layout& layout() { return layout_with<extents_of<Self>>; }
  WEFT_INLINE static constexpr std::uint64_t version() { return 0; }
};

template <class T, Int... Dims>
struct FixedState {
  T entry{};
};

template <class T, Int First, Int... Rest>
struct FixedState<T, First, Rest...> {
  Fixed<T, Rest...> rows[static_cast<std::size_t>(First)];
};

/// Holds the elements, and has the constructor from exactly as many rows as there are.
template <class T, class Rows, Int... Dims>
class FixedStorage {
 protected:
  FixedState<T> state_;
};

template <class T, std::size_t... I, Int First, Int... Rest>
class FixedStorage<T, std::index_sequence<I...>, First, Rest...> {
  template <std::size_t>
  using Row = Fixed<T, Rest...>;

 public:
  constexpr FixedStorage() = default;
  WEFT_INLINE constexpr FixedStorage(const Row<I>&... rows) : state_{{rows...}} {}

 protected:
  FixedState<T, First, Rest...> state_;
};

template <class Whole, Pattern P>
class FixedPart;

template <Pattern P, class X>
constexpr auto gather(const X& x, Int offset = 0);

/// A number or a scalar that converts to an entry of type `T`.
template <class X, class T>
concept EntryFor = (Scalar<X> || Number<X> || (FixedShape<X> && extents_of<X>.rank == 0)) &&
                   kind_of<ElementOf<X>> <= kind_of<ElementOf<T>> && (Tracked<T> || !Tracked<X>) &&
                   role_of<X> != Role::traced;

}  // namespace detail

/// An array held inline, such as `Fixed<float, 3> p{1, 2, 3}` or
/// `Fixed<float, 2, 2> m{{1, 2}, {3, 4}}`. Copying it copies the elements. Operations among Fixed
/// values are unrolled, and give a Fixed at once. One with no dimensions, such as a `sum`, converts
/// to its element.
template <class T, std::int64_t... Dims>
class Fixed
    : public detail::Writes<Fixed<T, Dims...>, detail::FixedMembers<Fixed<T, Dims...>>>,
      public detail::FixedStorage<
          T, std::make_index_sequence<static_cast<std::size_t>(detail::extents<Dims...>.sizes[0])>,
          Dims...> {
  static_assert(Element<T> || detail::Number<T>,
                "weft: a Fixed holds bool, integers, real or complex numbers, or Duals");
  static_assert(((Dims > 0) && ...), "weft: the sizes of a Fixed are at least 1");
  static constexpr detail::Extents own = detail::extents<Dims...>;
  using Storage =
      detail::FixedStorage<T, std::make_index_sequence<static_cast<std::size_t>(own.sizes[0])>,
                           Dims...>;

 public:
  /// The element type.
  using value_type = T;

  /// Zeros.
  constexpr Fixed() = default;
  constexpr Fixed(const Fixed&) = default;
  using Storage::Storage;

  /// All the elements, in row-major order.
  template <detail::EntryFor<T>... X>
    requires(own.rank != 1 && sizeof...(X) == own.count() && (own.rank > 0 || !(Operand<X> || ...)))
  WEFT_INLINE constexpr Fixed(const X&... x) {
    std::int64_t i = 0;
    ((detail::entry(*this, i++) =
          detail::convert_number<T>(detail::number_at<detail::Extents{}>(x, 0))),
     ...);
  }

  /// Converts from another element type.
  template <detail::EntryFor<T> U>
  WEFT_INLINE constexpr Fixed(const Fixed<U, Dims...>& x) {
    write("Fixed", x);
  }

  /// Copies a tensor, or computes an expression, that broadcasts to this shape.
  template <detail::Dynamic X>
    requires detail::Storable<X, T>
  explicit Fixed(X&& x) {
    write("Fixed", WEFT_FORWARD(x));
  }

  constexpr Fixed& operator=(const Fixed&) & = default;

  /// Writes the elements from anything that broadcasts to them.
  template <detail::WritableTo<Fixed> X>
    requires(!std::same_as<std::remove_cvref_t<X>, Fixed>)
  WEFT_INLINE constexpr Fixed& operator=(X&& x) & {
    write("assign", WEFT_FORWARD(x));
    return *this;
  }

  /// The element of a 0-d Fixed.
  WEFT_INLINE constexpr operator T() const
    requires(own.rank == 0)
  {
    return detail::entry(*this, 0);
  }

  /// One element, checked. Negative coordinates count from the end.
  WEFT_INLINE constexpr T& operator()(detail::Integer auto... i) {
    return detail::entry(*this, this->position(i...));
  }
  WEFT_INLINE constexpr const T& operator()(detail::Integer auto... i) const {
    return detail::entry(*this, this->position(i...));
  }

  /// A row, checked.
  WEFT_INLINE constexpr auto& operator[](detail::Integer auto i) & { return row(*this, i); }
  WEFT_INLINE constexpr const auto& operator[](detail::Integer auto i) const& {
    return row(*this, i);
  }
  WEFT_INLINE constexpr auto operator[](detail::Integer auto i) && { return row(*this, i); }

  /// Some rows. `m[slice_c<0, 2>] = e` writes them.
  template <std::int64_t... Bounds>
  WEFT_INLINE constexpr auto operator[](detail::SliceConstant<Bounds...> /*rows*/) & {
    return detail::FixedPart<Fixed, rows<Bounds...>>(*this);
  }
  template <std::int64_t... Bounds>
  WEFT_INLINE constexpr auto operator[](detail::SliceConstant<Bounds...> /*rows*/) const& {
    return detail::gather<rows<Bounds...>>(*this);
  }
  template <std::int64_t... Bounds>
  WEFT_INLINE constexpr auto operator[](detail::SliceConstant<Bounds...> /*rows*/) && {
    return detail::gather<rows<Bounds...>>(*this);
  }

  using detail::Members<Fixed>::operator[];
  /// With indices that are known only at run time, a Fixed acts as a `View`.
  auto operator[](std::initializer_list<TensorIndex> indices) & WEFT_LIFETIMEBOUND {
    return View<T>(*this)[indices];
  }
  auto operator[](const TensorIndex& one) & WEFT_LIFETIMEBOUND { return View<T>(*this)[one]; }
  auto operator[](Operand auto&& one) & { return View<T>(*this)[WEFT_FORWARD(one)]; }
  template <class = void>
  auto operator[](std::initializer_list<detail::AnyIndex> indices) & {
    return View<T>(*this)[indices];
  }

  /// A pointer to the first element.
  WEFT_INLINE constexpr T* data() { return &detail::entry(*this, 0); }
  WEFT_INLINE constexpr const T* data() const { return &detail::entry(*this, 0); }
  /// The start of the elements, in row-major order.
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  /// The end of the elements.
  T* end() { return data() + own.count(); }
  const T* end() const { return data() + own.count(); }

  /// Unchecked access to the elements, which must have `Rank` dimensions.
  template <std::size_t Rank>
  auto accessor() {
    return View<T>(*this).template accessor<Rank>();
  }
  template <std::size_t Rank>
  auto accessor() const {
    return View<const T>(*this).template accessor<Rank>();
  }

 private:
  friend detail::Internals;

  template <std::int64_t... Bounds>
  static constexpr detail::Pattern rows = detail::Pattern::dense(own).sliced(0, Slice(Bounds...));

  WEFT_INLINE static constexpr auto& row(auto& self, auto i) {
    static_assert(own.rank > 0, "weft: a 0-d Fixed has no rows");
    return self.state_.rows[Fixed::checked(0, detail::AnyInteger(i))];
  }

  template <class X>
  WEFT_INLINE constexpr void write(const char* operation, X&& x) & {
    using namespace detail;
    if constexpr (Dynamic<X>) {
      Internals::write(View<T>(*this), operation, WEFT_FORWARD(x));
    } else {
      static_assert(broadcast(own, extents_of<X>) == own,
                    "weft: this shape does not fit the Fixed that it is written to; take a part "
                    "with slice_c, or build one with stack()");
      static_assert(role_of<X> != Role::traced,
                    "weft: a Fixed cannot hold a value that grad() tracks; build one with stack(), "
                    "or say grad(taped(f))");
      // A copy, since `x` may be one of these rows.
      const std::remove_cvref_t<X> source = x;
      unroll<own.count()>([&](Int i) WEFT_LAMBDA {
        entry(*this, i) = convert_number<T>(number_at<own>(source, i));
      });
    }
  }
  void write(const char*, auto&&) && = delete;  // this would write into a temporary copy

  auto restride(detail::LayoutMap layout_map) & {
    return detail::restride("", View<T>(*this), layout_map);
  }
  auto restride(detail::LayoutMap layout_map) const& {
    return detail::restride("", View<const T>(*this), layout_map);
  }
  auto restride(detail::LayoutMap layout_map) && {
    return detail::restride("", Tensor<T>(*this), layout_map);
  }
};

template <detail::Scalar T, std::same_as<T>... Rest>
Fixed(T, Rest...) -> Fixed<T, 1 + sizeof...(Rest)>;

}  // namespace weft
