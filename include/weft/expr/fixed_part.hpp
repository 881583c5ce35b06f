// Picking elements of a Fixed by a pattern, and putting them back.
//
// Every view of a `Fixed` is a `Pattern`: a shape and strides that are known at compile time.
// `t(m)` of a 2x3 matrix is `Gather` with the shape [3, 2] and the strides [1, 3], and
// `sum(m, dim_c<0>)` is `Collect` with the strides [0, 1]. Each is the pullback of the other.
#pragma once

#include <utility>

#include "weft/expr/primitive.hpp"

namespace weft::detail {

/// A value that a pullback keeps. It is copied entry by entry, which lets the compiler see through
/// all the copies of a graph and leave its numbers in registers. Blocks of memory it would really
/// copy.
template <class X>
struct Captured {
  WEFT_INLINE constexpr Captured(const X& x) : value(copy(x)) {}
  WEFT_INLINE constexpr Captured(const Captured& other) : value(copy(other.value)) {}
  Captured& operator=(const Captured&) = delete;

  WEFT_INLINE static constexpr X copy(const X& x) {
    if constexpr (is_fixed<X>) {
      return map_entries(x, [](const auto& each) WEFT_LAMBDA { return each; });
    } else {
      return x;
    }
  }

  X value;
};

/// An entry, ready for C++'s operators: real scalars need no help, and integers must wrap.
template <class T>
WEFT_INLINE constexpr decltype(auto) term(const T& x) {
  if constexpr (std::floating_point<T>) {
    return x;
  } else {
    return number(x);
  }
}

template <Pattern P, Extents Source>
struct Collect;

/// Picks the elements that `P` names, from `offset` on, out of an array of shape `Source`.
template <Pattern P, Extents Source>
struct Gather : LinearPrimitive {
  static constexpr bool on_fixed = true;

  Captured<Int> offset;

  WEFT_INLINE constexpr auto value(const auto& x) const {
    return tabulate<P.result>(
        [&](Int i) WEFT_LAMBDA { return entry(x, offset.value + positions_in<P>.data()[i]); });
  }

  WEFT_INLINE constexpr auto pullback(First, const auto& g) const {
    return Collect<P, Source>{{}, offset}.value(g);
  }
};

/// The transpose of `Gather`: adds each element to its place in an array of shape `Source`.
template <Pattern P, Extents Source>
struct Collect : LinearPrimitive {
  static constexpr bool on_fixed = true;

  Captured<Int> offset;

  template <class X>
  WEFT_INLINE constexpr auto value(const X& x) const {
    using T = typename X::value_type;
    // Adding to -0 changes no number, so the compiler drops it.
    auto total = tabulate<Source>([](Int /*i*/) WEFT_LAMBDA { return negative_zero<T>(); });
    unroll<P.result.count()>([&](Int i) WEFT_LAMBDA {
      T& place = entry(total, offset.value + positions_in<P>.data()[i]);
      place = unwrap(term(place) + term(entry(x, i)));
    });
    return total;
  }

  WEFT_INLINE constexpr auto pullback(First, const auto& g) const {
    return Gather<P, Source>{{}, offset}.value(g);
  }

 private:
  template <class T>
  WEFT_INLINE static constexpr T negative_zero() {
    return unwrap(-term(convert_number<T>(0)));
  }
};

template <Pattern P, class X>
WEFT_INLINE constexpr auto gather(const X& x, Int offset) {
  static_assert(P.result.count() > 0, "weft: a Fixed cannot be empty");
  return apply_primitive(Gather<P, extents_of<X>>{{}, offset}, x);
}

template <class Whole, Pattern P>
struct Traits<FixedPart<Whole, P>> : Traits<decltype(fixed_zeros<EntryOf<Whole>, P.result>())> {};

/// What `m[slice_c<...>]` gives for an `m` that can be written: a copy of those elements, which
/// passes on to `m` whatever is written to it while it is still a temporary.
template <class Whole, Pattern P>
class FixedPart : public Writes<FixedPart<Whole, P>, FixedMembers<FixedPart<Whole, P>>> {
  using Value = decltype(fixed_zeros<EntryOf<Whole>, P.result>());

 public:
  using value_type = EntryOf<Whole>;

  WEFT_INLINE constexpr explicit FixedPart(Whole& whole) : state_{gather<P>(whole), &whole} {}
  constexpr FixedPart(const FixedPart&) = default;

  template <WritableTo<FixedPart> X>
  WEFT_INLINE constexpr void operator=(X&& x) && {
    std::move(*this).write("assign", WEFT_FORWARD(x));
  }

  WEFT_INLINE constexpr operator Value() const { return state_.value; }
  WEFT_INLINE constexpr auto operator()(auto... i) const { return state_.value(i...); }
  WEFT_INLINE constexpr auto operator[](auto index) const { return Value(state_.value)[index]; }
  constexpr const value_type* data() const { return state_.value.data(); }

 private:
  friend Internals;

  WEFT_INLINE constexpr void write(const char* operation, auto&& x) && {
    Internals::write(state_.value, operation, WEFT_FORWARD(x));
    unroll<P.result.count()>([&](Int i) WEFT_LAMBDA {
      entry(*state_.whole, positions_in<P>.data()[i]) = entry(state_.value, i);
    });
  }
  void write(const char*,
             auto&&) const& = delete;  // a named slice is a copy: declare it as a Fixed

  auto restride(LayoutMap layout_map) const {
    return Internals::restride(Value(state_.value), layout_map);
  }

  struct {
    Value value;
    Whole* whole;
  } state_;
};

}  // namespace weft::detail
