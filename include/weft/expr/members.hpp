// The members that containers and expressions have in common.
//
// `x.sum(0)` calls `sum(x, 0)`. The macros here stamp out such a member for each name in
// member_list.hpp, once for named objects and once for temporaries.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "weft/core/index.hpp"
#include "weft/core/refuse.hpp"
#include "weft/expr/member_list.hpp"
#include "weft/expr/operand.hpp"

namespace weft::inline WEFT_TARGET {

#define WEFT_DECLARE(name, Options, ...) struct Options;
WEFT_UPDATING_OPTIONS(WEFT_DECLARE)
WEFT_WRITING_OPTIONS(WEFT_DECLARE)
WEFT_OTHER_OPTIONS(WEFT_DECLARE)
#undef WEFT_DECLARE
struct DiagonalOptions;
struct DimsOptions;
struct IndexPutOptions;
struct VarOptions;

namespace detail {

// A member hides the function of the same name, which is declared later anyway. Naming one of these
// placeholders in a using-declaration lets argument-dependent lookup find it.
namespace lookup {
#define WEFT_DECOY(name) void name() = delete;
WEFT_UNARY_MEMBERS(WEFT_DECOY)
WEFT_UPDATING_MEMBERS(WEFT_DECOY)
WEFT_WRITING_MEMBERS(WEFT_DECOY)
WEFT_QUERY_MEMBERS(WEFT_DECOY)
WEFT_VIEW_MEMBERS(WEFT_DECOY)
WEFT_OTHER_MEMBERS(WEFT_DECOY)
#undef WEFT_DECOY
template <class T>
void cast() = delete;
}  // namespace lookup

/// A view operation: a function from one layout to another. It refers to a lambda and erases its
/// type, so that all view operations share the code that applies them.
class LayoutMap {
 public:
  template <std::invocable<const Layout&> F>
  LayoutMap(const F& f) : function_(&f), call_(call<F>) {}

  Layout apply(const Layout& layout) const { return call_(function_, layout); }

 private:
  template <class F>
  static Layout call(const void* erased, const Layout& layout) {
    return (*static_cast<const F*>(erased))(layout);
  }

  const void* function_;
  Layout (*call_)(const void*, const Layout&);
};

template <class X>
auto restride(const char* operation, X&& x, LayoutMap layout_map);

template <class X, class Entries>
auto subscript(X&& x, Entries&& entries);

class IndexTensor;
using IndexList = std::initializer_list<IndexTensor>;

// A member passes on whether its object is a temporary, since only named expressions can go stale.
#define WEFT_FORWARDING_MEMBER(head, name, parameters, ...)   \
  head WEFT_INLINE constexpr auto name parameters const& {    \
    using lookup::name;                                       \
    return name(static_cast<const Self&>(*this) __VA_ARGS__); \
  }                                                           \
  head WEFT_INLINE constexpr auto name parameters&& {         \
    using lookup::name;                                       \
    return name(static_cast<Self&&>(*this) __VA_ARGS__);      \
  }
#define WEFT_NULLARY_MEMBER(name) WEFT_FORWARDING_MEMBER(, name, (), )
#define WEFT_MEMBER(name) \
  WEFT_FORWARDING_MEMBER(template <class... A>, name, (A && ... a), , static_cast<A&&>(a)...)
#define WEFT_BRACED_MEMBER(name, parameters, arguments) \
  WEFT_FORWARDING_MEMBER(, name, parameters, , WEFT_UNWRAP arguments)
#define WEFT_OPTIONS_MEMBER(name, Options, count) \
  WEFT_BRACED_MEMBER(name, WEFT_PARAMETERS_##count(Options), WEFT_ARGUMENTS_##count)
#define WEFT_DIMS_MEMBER(name, Options) \
  WEFT_OPTIONS_MEMBER(name, Options, 0) \
  WEFT_FORWARDING_MEMBER(template <class D = IntegerList>, name, (const D& a), , a)
#define WEFT_REDUCTION_MEMBER(name, Options)                                                       \
  WEFT_DIMS_MEMBER(name, Options)                                                                  \
  WEFT_FORWARDING_MEMBER(template <class D = IntegerList>, name, (const D& a, const Options& b), , \
                         a, b)

/// A number that an `X` does not convert to. A 0-d `Fixed` does.
template <class S, class X>
concept NoValueOf = Scalar<S> && (Dynamic<X> || X::dim() > 0);

/// The same for a 0-d `Fixed` of a `Pack`.
template <class S, class X>
concept NoLaneOf = Scalar<S> && FixedShape<X> && X::dim() == 0 && X::value_type::lanes > 0;

template <class Self>
class Members {
 public:
  /// The number of dimensions.
  std::int64_t dim() const { return rank_of(self().shape()); }

  /// The size of dimension `d`, which may count from the end.
  std::int64_t size(std::int64_t d) const {
    const Shape& shape = self().shape();
    return shape[wrap_dim("size", d, rank_of(shape))];
  }

  /// The view that an integer, a `Slice`, `newaxis` or `ellipsis` selects, or a list of those.
  auto operator[](std::initializer_list<TensorIndex> indices) const& {
    return index(self(), indices);
  }
  auto operator[](std::initializer_list<TensorIndex> indices) && {
    return index(static_cast<Self&&>(*this), indices);
  }
  auto operator[](const TensorIndex& one) const& { return index(self(), {one}); }
  auto operator[](const TensorIndex& one) && { return index(static_cast<Self&&>(*this), {one}); }

  /// A copy of the elements that a mask or a tensor of indices selects, alone or in such a list.
  /// Writing to it at once, as in `x[x < 0] = 0`, writes those elements.
  auto operator[](Operand auto&& one) const& { return subscript(self(), WEFT_FORWARD(one)); }
  auto operator[](Operand auto&& one) && {
    return subscript(static_cast<Self&&>(*this), WEFT_FORWARD(one));
  }
  template <class = void>
  auto operator[](std::initializer_list<AnyIndex> indices) const& {
    return subscript(self(), indices);
  }
  template <class = void>
  auto operator[](std::initializer_list<AnyIndex> indices) && {
    return subscript(static_cast<Self&&>(*this), indices);
  }

  /// The elements converted to `T`; the same as `cast<T>(x)`.
  template <class T>
  constexpr auto to() const& {
    using lookup::cast;
    return cast<T>(self());
  }
  template <class T>
  constexpr auto to() && {
    using lookup::cast;
    return cast<T>(static_cast<Self&&>(*this));
  }

  // Explicit, since even a deleted conversion would make a host's overloads for a number and for a
  // View ambiguous.
  WEFT_REFUSE("a tensor is no number or condition; say x.item(), any(x).item() or all(x).item()",
              (NoValueOf<Self> S), explicit operator S() const /* say x.item() */)
  WEFT_REFUSE("this holds several items' numbers; choose with where(), and keep values in auto",
              (NoLaneOf<Self> S), explicit operator S() const /* choose with where() */)

  WEFT_UNARY_MEMBERS(WEFT_NULLARY_MEMBER)
  WEFT_QUERY_MEMBERS(WEFT_NULLARY_MEMBER)
  WEFT_UPDATING_MEMBERS(WEFT_MEMBER)
  WEFT_VIEW_MEMBERS(WEFT_MEMBER)
  WEFT_OTHER_MEMBERS(WEFT_MEMBER)
  WEFT_BRACED_VIEW_MEMBERS(WEFT_BRACED_MEMBER)
  WEFT_BRACED_MEMBERS(WEFT_BRACED_MEMBER)
  WEFT_INDEX_PUT_FORMS(WEFT_BRACED_MEMBER, index_put)
  WEFT_UPDATING_OPTIONS(WEFT_OPTIONS_MEMBER)
  WEFT_OTHER_OPTIONS(WEFT_OPTIONS_MEMBER)
  WEFT_REDUCTION_OPTIONS(WEFT_REDUCTION_MEMBER)
  WEFT_DIMS_MEMBER(squeeze, DimOptions)
  WEFT_DIMS_MEMBER(flip, DimsOptions)

 private:
  constexpr const Self& self() const { return static_cast<const Self&>(*this); }

  static auto index(auto&& x, std::initializer_list<TensorIndex> indices) {
    return restride("index", WEFT_FORWARD(x),
                    [&](const Layout& layout) { return sliced_layout(layout, indices); });
  }
};

#undef WEFT_NULLARY_MEMBER
#undef WEFT_MEMBER
#undef WEFT_BRACED_MEMBER
#undef WEFT_OPTIONS_MEMBER
#undef WEFT_DIMS_MEMBER
#undef WEFT_REDUCTION_MEMBER
#undef WEFT_FORWARDING_MEMBER

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
