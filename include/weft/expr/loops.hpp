// The loops that are generated for a formula.
//
// For `a * 2 + b`, `pointwise_loop` loads a pack from each of two streams, computes the formula,
// and stores the result in a third. For `sum(a * 2 + b)`, `fold_loop` adds the results up instead.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/expr/apply.hpp"
#include "weft/loop/drivers.hpp"
#include "weft/loop/parallel_for.hpp"
#include "weft/simd/accumulators.hpp"

#if !WEFT_COMPILED
#include "weft/loop/move.hpp"
#include "weft/loop/reduce.hpp"
#include "weft/loop/statement.hpp"
#endif

namespace weft::detail {

template <class Indices>
struct StreamCursorOf;

/// A kernel's position in each of its streams. Spelled without loops, so that it lives in
/// registers.
template <std::size_t... I>
struct StreamCursorOf<std::index_sequence<I...>> {
  WEFT_INLINE StreamCursorOf([[maybe_unused]] const Stream* streams, [[maybe_unused]] Int row)
      : at{streams[I].data + row * streams[I].row_step...}, steps{streams[I].step...} {}

  WEFT_INLINE void advance() { ((at[I] += steps[I]), ...); }

  std::byte* at[sizeof...(I)];
  Int steps[sizeof...(I)];
};

template <std::size_t Streams>
using StreamCursor = StreamCursorOf<std::make_index_sequence<Streams>>;

/// A kernel copies its formula, or it would have to reload the scalars after every store.
template <class F>
using Local = std::conditional_t<std::is_trivially_copyable_v<F>, const F, const F&>;

template <class F>
WEFT_KERNEL void pointwise_loop(const void* erased, const Stream* streams, Int rows, Int packs) {
  using T = typename F::value_type;
  Local<F> formula = *static_cast<const F*>(erased);
  for (Int row = 0; row < rows; ++row) {
    StreamCursor<F::inputs + 1> cursor(streams, row);
    const auto next = [&]() WEFT_LAMBDA {
      const auto y = formula.value(Cursor<lanes_for<F, T>>{cursor.at});
      simd::store(cursor.at[F::inputs], simd::convert<Numeric<T>>(y));
      cursor.advance();
    };
    Int left = packs;
    // A plain copy would spend as much on the loop as on its packs, and wait for each new row.
    if constexpr (std::same_as<F, Input<T>>) {
      const Int below = row + 1 < rows ? streams[1].row_step : 0;
      const auto two = [&]() WEFT_LAMBDA { WEFT_PREFETCH(cursor.at[1] + below), next(), next(); };
      for (; left >= 4; left -= 4) two(), two();
    }
    for (; left > 0; --left) next();
  }
}

/// Writes the formula's value to the stream after its inputs.
template <class F>
WEFT_INLINE Kernel pointwise_kernel(const F& formula) {
  return {pointwise_loop<F>, &formula, lanes_for<F, typename F::value_type>};
}

/// The total of the next `Count` terms, a power of two, as straight-line code.
template <Int Count>
WEFT_INLINE auto fold_pairs(const auto& next, const auto& combine) {
  if constexpr (Count == 1) {
    return next();
  } else {
    const auto first = fold_pairs<Count / 2>(next, combine);
    return combine(first, fold_pairs<Count / 2>(next, combine));
  }
}

/// A reduction has `Combine`, an associative pointwise rule, and that rule's `identity<T>`.
template <class Reduction, class F>
WEFT_KERNEL void fold_loop(const void* erased, const Stream* streams, Int rows, Int packs) {
  using T = typename F::value_type;
  constexpr std::size_t lanes = lanes_for<F, T>;
  using P = Pack<T, lanes>;
  const P identity = simd::hidden(Reduction::template identity<T>);
  constexpr Int run = Accumulators<P>::size * fold_run;
  const auto combine = [](const P& a, const P& b)
                           WEFT_LAMBDA { return compute<T>(typename Reduction::Combine{}, a, b); };
  Local<F> formula = *static_cast<const F*>(erased);
  // With nothing to compute, starting and ending the accumulators would take most of a short row's
  // time.
  if constexpr (std::same_as<F, Input<T>>) {
    if (packs <= fold_run && packs % fold_block == 0) {
      const Stream own[] = {streams[0], streams[1]};
      for (Int row = 0; row < rows; ++row) {
        StreamCursor<2> cursor(own, row);
        const auto next = [&]() WEFT_LAMBDA {
          const P term = formula.value(Cursor<lanes>{cursor.at});
          cursor.at[0] += cursor.steps[0];
          return term;
        };
        P total = own[1].adds ? simd::load<T, lanes>(cursor.at[1]) : identity;
        WEFT_UNROLL(1)
        for (Int left = packs; left > 0; left -= fold_block)
          total = combine(total, fold_pairs<fold_block>(next, combine));
        simd::store(cursor.at[1], total);
      }
      return;
    }
  }
  for (Int row = 0; row < rows; ++row) {
    StreamCursor<F::inputs + 1> cursor(streams, row);
    P total = identity;
    if (streams[F::inputs].adds) total = simd::load<T, lanes>(cursor.at[F::inputs]);
    for (Int left = packs; left > 0; left -= run) {
      Accumulators<P> totals(identity);
      const auto take = [&]() WEFT_LAMBDA {
        totals.push(combine(totals.oldest(), formula.value(Cursor<lanes>{cursor.at})));
        cursor.advance();
      };
      Int i = std::min(left, run);
      // With nothing to compute, rotating the accumulators would cost more than the terms do.
      if constexpr (std::same_as<F, Input<T>>) {
        WEFT_UNROLL(1)
        for (; i >= Accumulators<P>::size; i -= Accumulators<P>::size)
          take(), take(), take(), take();
      }
      WEFT_UNROLL(1)
      for (; i > 0; --i) take();
      total = combine(total, totals.total(combine));
    }
    simd::store(cursor.at[F::inputs], total);
  }
}

/// Folds each row of the formula's values into one pack of the stream after its inputs.
template <class Reduction, class F>
constexpr Kernel fold_kernel(const F& formula) {
  return {fold_loop<Reduction, F>, &formula, lanes_for<F, typename F::value_type>};
}

template <class Reduction, class T>
WEFT_FLATTEN void combine_partials(std::byte* totals, const std::byte* terms, Int count) {
  constexpr typename Reduction::Combine combine;
  constexpr Int lanes = simd::Register<T>::size;
  auto* a = reinterpret_cast<T*>(totals);
  const auto* b = reinterpret_cast<const T*>(terms);
  Int i = 0;
  for (; i + lanes <= count; i += lanes) {
    simd::store(a + i,
                compute<T>(combine, simd::load<T, lanes>(a + i), simd::load<T, lanes>(b + i)));
  }
  for (; i < count; ++i) a[i] = unwrap(apply_rule("", combine, number(a[i]), b[i]));
}

template <class Reduction, class T>
void reset_partials(std::byte* totals, Int count) {
  std::fill_n(reinterpret_cast<T*>(totals), count, Reduction::template identity<T>);
}

template <class Reduction, class T>
inline constexpr Fold fold_of{combine_partials<Reduction, T>, reset_partials<Reduction, T>,
                              &copying<sizeof(T)>};

}  // namespace weft::detail
