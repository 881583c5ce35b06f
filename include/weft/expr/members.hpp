// The members that containers and expressions have in common.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "weft/core/index.hpp"
#include "weft/expr/member_list.hpp"
#include "weft/expr/operand.hpp"

namespace weft {

struct ClampOptions;
struct DiagonalOptions;
struct ReduceOptions;

namespace detail {

// A member hides the function of the same name, which is declared later anyway. Naming one of these
// decoys in a using-declaration lets argument-dependent lookup find it.
namespace decoy {
#define WEFT_DECOY(name) void name() = delete;
WEFT_POINTWISE_MEMBERS(WEFT_DECOY)
WEFT_VIEW_MEMBERS(WEFT_DECOY)
WEFT_OTHER_MEMBERS(WEFT_DECOY)
#undef WEFT_DECOY
template <class T>
void cast() = delete;
}  // namespace decoy

/// A view operation: a function from one layout to another. It refers to a lambda and erases its
/// type, so that all view operations share the code that applies them.
class Arrangement {
 public:
  template <std::invocable<const Layout&> F>
  Arrangement(const F& f)
      : function_(&f), call_([](const void* erased, const Layout& layout) -> Layout {
          return (*static_cast<const F*>(erased))(layout);
        }) {}

  Layout apply(const Layout& layout) const { return call_(function_, layout); }

 private:
  const void* function_;
  Layout (*call_)(const void*, const Layout&);
};

template <class X>
auto restride(const char* operation, X&& x, Arrangement arrangement);

#define WEFT_UNWRAP(...) __VA_ARGS__

// A member passes on whether its object is a temporary, since only named expressions can go stale.
#define WEFT_FORWARDING_MEMBER(head, name, parameters, arguments)        \
  head WEFT_INLINE constexpr auto name parameters const& {               \
    using decoy::name;                                                   \
    return name(static_cast<const Self&>(*this), WEFT_UNWRAP arguments); \
  }                                                                      \
  head WEFT_INLINE constexpr auto name parameters&& {                    \
    using decoy::name;                                                   \
    return name(static_cast<Self&&>(*this), WEFT_UNWRAP arguments);      \
  }

#define WEFT_MEMBER(name) \
  WEFT_FORWARDING_MEMBER(template <class... A>, name, (A && ... a), (static_cast<A&&>(a)...))
#define WEFT_BRACED_MEMBER(name, parameters, arguments) \
  WEFT_FORWARDING_MEMBER(, name, parameters, arguments)
#define WEFT_OPTIONS_MEMBER(name, Options) WEFT_BRACED_MEMBER(name, (const Options& a), (a))
#define WEFT_REDUCTION_MEMBER(name, Options)                                 \
  WEFT_OPTIONS_MEMBER(name, Options)                                         \
  WEFT_FORWARDING_MEMBER(template <class D = Dims>, name, (const D& a), (a)) \
  WEFT_FORWARDING_MEMBER(template <class D = Dims>, name, (const D& a, const Options& b), (a, b))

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
  auto operator[](std::initializer_list<Index> indices) const& { return index(self(), indices); }
  auto operator[](std::initializer_list<Index> indices) && {
    return index(static_cast<Self&&>(*this), indices);
  }
  auto operator[](const Index& one) const& { return index(self(), {one}); }
  auto operator[](const Index& one) && { return index(static_cast<Self&&>(*this), {one}); }

  /// The elements converted to `T`; the same as `cast<T>(x)`.
  template <class T>
  constexpr auto to() const& {
    using decoy::cast;
    return cast<T>(self());
  }
  template <class T>
  constexpr auto to() && {
    using decoy::cast;
    return cast<T>(static_cast<Self&&>(*this));
  }

  WEFT_POINTWISE_MEMBERS(WEFT_MEMBER)
  WEFT_VIEW_MEMBERS(WEFT_MEMBER)
  WEFT_OTHER_MEMBERS(WEFT_MEMBER)
  WEFT_BRACED_VIEW_MEMBERS(WEFT_BRACED_MEMBER)
  WEFT_BRACED_MEMBERS(WEFT_BRACED_MEMBER)
  WEFT_POINTWISE_OPTIONS(WEFT_OPTIONS_MEMBER)
  WEFT_REDUCTION_OPTIONS(WEFT_REDUCTION_MEMBER)

 private:
  constexpr const Self& self() const { return static_cast<const Self&>(*this); }

  static auto index(auto&& x, std::initializer_list<Index> indices) {
    return restride("index", WEFT_FORWARD(x),
                    [&](const Layout& layout) { return indexed(layout, indices); });
  }
};

#undef WEFT_MEMBER
#undef WEFT_BRACED_MEMBER
#undef WEFT_OPTIONS_MEMBER
#undef WEFT_REDUCTION_MEMBER
#undef WEFT_FORWARDING_MEMBER

}  // namespace detail
}  // namespace weft
