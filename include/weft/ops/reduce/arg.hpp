// The positions of the greatest and the least elements. The first of equals wins, and a NaN wins
// over any number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "weft/ops/index/gather.hpp"
#include "weft/ops/pointwise/classify.hpp"
#include "weft/ops/reduce/extremum.hpp"

namespace weft::inline WEFT_TARGET {

/// Selected elements, and their positions along the dimension that they were selected from.
template <class X>
struct ValuesAndIndices {
  X values;
  Tensor<std::int64_t> indices;
};

namespace detail {

/// In each of `N` lanes, the extremum of the values that it has met, and the number of that one.
template <class Reduction, class T, std::size_t N>
class Leader {
 public:
  WEFT_INLINE void meet(const Pack<T, N>& x) {
    const auto wins = std::same_as<Reduction, Least> ? x < best_ : x > best_;
    position_ = where(wins, count_, position_);
    // NaN is followed apart, so that each step waits for only one instruction of the step before.
    best_ = apply_rule("", Better{}, best_, x);
    first_nan_ = where(isnan(x), minimum(first_nan_, count_), first_nan_);
    count_ = count_ + 1;
  }

  WEFT_INLINE auto position() const { return where(first_nan_ < count_, first_nan_, position_); }

  WEFT_INLINE Pack<T, N> best() const {
    if constexpr (std::floating_point<T>)
      return where(first_nan_ < count_, not_a_number<T>(), best_);
    return best_;
  }

 private:
  using Position = Signed<sizeof(T)>;

  struct Better : ArithmeticRule {
    template <class R>
    WEFT_INLINE static R value(R best, R x) {
      if constexpr (std::integral<T>) {
        return Reduction::Combine::value(best, x);
      } else {
        return std::same_as<Reduction, Least> ? simd::capped(best, x) : simd::floored(best, x);
      }
    }
  };

  Pack<T, N> best_ = simd::hidden(Reduction::template identity<T>);
  Pack<Position, N> position_ = 0;
  Pack<Position, N> first_nan_ = std::numeric_limits<Position>::max();
  Pack<Position, N> count_ = 0;
};

/// Rows of up to this many elements are searched one in each lane.
inline constexpr Int short_row = 64;

template <class Reduction, class T>
WEFT_KERNEL void search_short_rows(const T* rows, Int width, Range some, Int* found) {
  constexpr std::size_t lanes = simd::Register<T>::size;
  constexpr Int room = 2 * short_row * Int{lanes};
  alignas(buffer_alignment) T columns[room + Int{lanes}];
  const Int pitch = room / width & -Int{lanes};
  for (Int first = some.begin; first < some.end; first += pitch) {
    const Int count = std::min(pitch, some.end - first);
    auto* from = reinterpret_cast<std::byte*>(const_cast<T*>(rows + first * width));
    copying<sizeof(T)>.gather_padded({from, width, count, 1, width},
                                     reinterpret_cast<std::byte*>(columns), pitch);
    for (Int row = 0; row < count; row += Int{lanes}) {
      Leader<Reduction, T, lanes> leader;
      for (Int c = 0; c < width; ++c) leader.meet(simd::load<T, lanes>(columns + c * pitch + row));
      Int positions[lanes];
      simd::store(positions, simd::convert<Int>(leader.position()));
      if (count - row >= Int{lanes}) {
        std::copy_n(positions, lanes, found + first + row);
      } else {
        std::copy_n(positions, count - row, found + first + row);
      }
    }
  }
}

/// The column of the extremum of each row of a contiguous matrix.
template <class Reduction, class T>
Tensor<Int> extreme_columns(const char* operation, const Tensor<T>& rows) {
  if constexpr (std::floating_point<T>) {
    if (rows.size(1) <= short_row && rows.size(0) >= Int{simd::Register<T>::size}) {
      Tensor<Int> found = allocate_tensor<Int>(operation, rows.size(0));
      parallel_for(rows.size(0), rows.numel(), [&](Range some) {
        search_short_rows<Reduction>(data_of(rows), rows.size(1), some, data_of(found));
      });
      return found;
    }
  }
  const Tensor<T> best = extremum_over<Reduction>(rows, {operation, rows.shape(), 1, false});
  const Int width = rows.size(1);
  return generate<Int>(operation, rows.size(0), [&](Int r) {
    const T* row = data_of(rows) + r * width;
    const T wanted = data_of(best)[r];
    const T* last = row + width - 1;  // a position even if -ffast-math has lost a NaN
    if (!simd::is_nan(wanted)) return std::find(row, last, wanted) - row;
    return std::find_if(row, last, [](T x) { return simd::is_nan(x); }) - row;
  });
}

template <class Reduction>
Tensor<Int> arg_over(const auto& x, const Reduced& reduced) {
  reduced.require_terms();
  return view(extreme_columns<Reduction>(reduced.operation, rows_of_terms(detached(x), reduced)),
              reduced.result);
}

/// Reduces by picking one term for each result. `choose(rows)` gets a row of terms for each result,
/// and gives the column to pick. Only that term gets a derivative.
auto pick_terms(auto&& x, const Reduced& reduced, const auto& choose) {
  require_fresh(reduced.operation, WEFT_FORWARD(x));
  reduced.require_terms();
  const auto rows = rows_of_terms(attach_to_graph(x), reduced);
  const auto columns = choose(detached(rows));
  auto values = view(weft::gather(rows, 1, view(columns, {reduced.count(), 1})), reduced.result);
  return ValuesAndIndices<decltype(values)>{std::move(values), view(columns, reduced.result)};
}

template <class Reduction>
auto extremum_and_index(auto&& x, const Reduced& reduced) {
  return pick_terms(WEFT_FORWARD(x), reduced, [&](const auto& rows) {
    return extreme_columns<Reduction>(reduced.operation, rows);
  });
}

}  // namespace detail

/// The position of the greatest element along `dim`, or among all in row-major order.
WEFT_REDUCTION(argmax, arg_over<Greatest>)

/// The position of the least element along `dim`, or among all in row-major order.
WEFT_REDUCTION(argmin, arg_over<Least>)

#define WEFT_PICK(name, ...)                                                                     \
  auto name(Operand auto&& x, detail::OneDim auto dim, const ReduceOptions& options = {}) {      \
    using namespace detail;                                                                      \
    const Dims along{Int(dim)};                                                                  \
    const Reduced reduced(#name, x.shape(), either(#name, along, options.dim), options.keepdim); \
    return __VA_ARGS__;                                                                          \
  }                                                                                              \
  auto name(Operand auto&& x, const ReduceOptions& options) {                                    \
    if (options.dim.size() != 1) detail::fail(#name, "give one dimension, not ", options.dim);   \
    return name(WEFT_FORWARD(x), options.dim[0], {.keepdim = options.keepdim});                  \
  }

/// `[values, indices]` of the greatest elements along `dim`.
WEFT_PICK(max, extremum_and_index<Greatest>(WEFT_FORWARD(x), reduced))

/// `[values, indices]` of the least elements along `dim`.
WEFT_PICK(min, extremum_and_index<Least>(WEFT_FORWARD(x), reduced))

/// 1 at the `argmax` along `dim`, and 0 elsewhere.
template <Operand X>
Tensor<detail::ElementOf<X>> hardmax(X&& x, std::int64_t dim) {
  auto result = zeros_like(x);
  if (result.numel() > 0) scatter_(result, dim, argmax(WEFT_FORWARD(x), dim, {.keepdim = true}), 1);
  return result;
}
WEFT_BY_NAME(hardmax, DimOptions, dim)

}  // namespace weft::inline WEFT_TARGET
