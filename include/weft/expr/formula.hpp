// The arithmetic of a statement, as a type.
//
// A formula holds its scalars but no tensors. It numbers its inputs from left to right, and knows
// only their element types, so statements on Tensors, Views and Vars share their kernels.
//
//     a * 2 + b    is    Call<Add, float, Call<Mul, float, Input<float>, Constant<float>>,
//                                         Input<float>>
//
// Its `value(cursor)` computes one pack of results from the packs that the cursor points at.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/core/tuple.hpp"
#include "weft/expr/compute.hpp"

namespace weft::detail {

/// Where a kernel is in each of a formula's inputs.
template <std::size_t N>
struct Cursor {
  static constexpr std::size_t lanes = N;
  std::byte* const* at;
};

template <class T>
struct Input {
  using value_type = T;
  static constexpr std::size_t inputs = 1;
  static constexpr std::size_t narrowest = sizeof(PartOf<T>);

  template <std::size_t N>
  WEFT_INLINE Pack<T, N> value(Cursor<N> cursor) const {
    return simd::load<T, N>(*cursor.at);
  }
};

template <class T>
struct Constant {
  using value_type = T;
  static constexpr std::size_t inputs = 0;
  static constexpr std::size_t narrowest = simd::register_bytes;

  template <std::size_t N>
  WEFT_INLINE Pack<T, N> value(Cursor<N> /*cursor*/) const {
    return number;
  }

  T number;
};

template <class Rule, class T, class Indices, class... Args>
struct CallOf;

/// `Rule` applied to `Args`, giving a `T`.
template <class Rule, class T, std::size_t... I, class... Args>
struct CallOf<Rule, T, std::index_sequence<I...>, Args...> {
  using value_type = T;
  static constexpr std::size_t inputs = (Args::inputs + ...);
  static constexpr std::size_t narrowest = std::min({Args::narrowest...});

  /// The number of the first input of argument `K`.
  template <std::size_t K>
  static constexpr std::size_t first_input = ((I < K ? Args::inputs : 0) + ...);

  template <std::size_t N>
  WEFT_INLINE auto value(Cursor<N> cursor) const {
    return compute<T>(rule, static_cast<const Slot<I, Args>&>(args).value.value(
                                Cursor<N>{cursor.at + first_input<I>})...);
  }

  /// `f` of the values of the arguments.
  template <std::size_t N, class F>
  WEFT_INLINE auto with_arguments([[maybe_unused]] Cursor<N> cursor, const F& f) const {
    return f(static_cast<const Slot<I, Args>&>(args).value.value(
        Cursor<N>{cursor.at + first_input<I>})...);
  }

  Rule rule;
  Tuple<Args...> args;
};

template <class Rule, class T, class... Args>
using Call = CallOf<Rule, T, std::index_sequence_for<Args...>, Args...>;

/// The lanes of a loop that reads `F`'s inputs and writes `T`s: a register of the narrowest.
template <class F, class T>
inline constexpr std::size_t lanes_for =
    simd::register_bytes / std::min(F::narrowest, sizeof(PartOf<T>));

}  // namespace weft::detail
