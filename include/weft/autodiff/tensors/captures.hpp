// Users' functions that a backward pass would call again, when what they refer to may have changed.
//
//     for (int i = 1; i <= 3; ++i) u = map([&](auto v) { return v * i; }, u);
//
// By the time of the backward pass, `i` has another value, or is gone. So `map` and `vmap` take the
// slopes of such a function at once. A transform whose purpose is to run the function again, as
// `checkpoint`'s is, takes one derivative at once as a *witness*: the pullback of an arbitrary
// cotangent, the *probe*. It fails if the same probe gives other bits when the time comes.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/autodiff/tensors/fingerprint.hpp"
#include "weft/autodiff/tensors/tree.hpp"
#include "weft/core/override.hpp"
#include "weft/expr/fixed.hpp"
#include "weft/ops/containers.hpp"

namespace weft::detail_abi {
WEFT_PER_PROGRAM inline constinit thread_local bool probing = false;
}

namespace weft::detail {

/// A function object that holds nothing but numbers. The language refuses to make a pointer or a
/// reference out of bytes at compile time, which tells those that hold one apart.
template <class F>
concept SelfContained =
    std::is_empty_v<F> || (std::is_trivially_copyable_v<F> && requires {
      typename std::bool_constant<(
          static_cast<void>(std::bit_cast<F>(std::array<std::byte, sizeof(F)>{})), true)>;
    });

/// Even a function without captures may read a global variable. For `map` and `vmap`, its witness
/// is taken of a corner alone: the first few elements of `shape`.
inline Shape corner_of(Shape shape) {
  for (Int d = rank_of(shape), room = 256; d-- > 0;) {
    shape[d] = std::min(shape[d], room);
    room /= std::max<Int>(shape[d], 1);
  }
  return shape;
}

/// The fingerprint of the values in a tree of tensors, `Fixed` values and numbers.
Fingerprint fingerprint_of(const auto& tree) {
  Fingerprint total = 0;
  const auto add = [&]<class X>(const X& x) {
    if constexpr (Dynamic<X>) {
      const auto values = dense_values<ElementOf<X>>("backward", x);
      total = extended(
          total, fingerprint_bytes(data_of(values), values.numel() * Int{sizeof(ElementOf<X>)}));
    } else {
      const auto values = detached(x);
      total = extended(total, fingerprint_bytes(&values, sizeof values));
    }
  };
  for_each_leaf(add, tree);
  return total;
}

/// Plain values from 1/2 to 1 that follow no pattern, in the shape and the type of `like`.
template <class X>
auto probe_like([[maybe_unused]] const X& like) {
  using T = ElementOf<X>;
  const auto value_at = [](Int i) {
    const Fingerprint bits = extended(1, static_cast<std::uint64_t>(i));
    return convert_scalar<T>(0.5F + 0x1p-17F * static_cast<float>(bits & 0xffff));
  };
  if constexpr (Dynamic<X>) {
    return view(generate<T>("backward", like.numel(), value_at), like.shape());
  } else {
    return tabulate<extents_of<X>>(value_at);
  }
}

/// The fingerprint of what `pull_probe()` gives. Rules of the user's may have side effects, so
/// `custom_vjp` does not call them meanwhile.
template <class F>
Fingerprint witness_of(const F& pull_probe) {
  const Override scope(probing, true);
  // Two inlined copies of the arithmetic might round differently.
  Fingerprint (*volatile const run)(const F&) = [](const F& f) { return fingerprint_of(f()); };
  return run(pull_probe);
}

[[noreturn]] inline void fail_as_changed(const char* operation) {
  fail(operation,
       "the function gave another result when it was run again for the gradient; "
       "capture by value whatever changes or goes out of scope meanwhile");
}

/// `pullback`, which runs a user's function again, made to fail if `pull_probe(pullback)` has
/// changed by then.
template <class Pullback, class Probe>
constexpr auto witnessed(const char* operation, Pullback pullback, Probe pull_probe) {
  const auto take = [pull_probe](const Pullback& f) -> Fingerprint {
    return std::is_constant_evaluated() ? 0 : witness_of([&] { return pull_probe(f); });
  };
  // Were this const, the compiler would first try it as a constant, and so always get 0.
  Fingerprint witness = take(pullback);
  return [operation, pullback = std::move(pullback), take, witness](const auto&... x) {
    if (take(pullback) != witness) fail_as_changed(operation);
    return pullback(x...);
  };
}

}  // namespace weft::detail
