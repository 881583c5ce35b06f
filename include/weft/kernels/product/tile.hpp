// The innermost loop of a product: a few rows of the left factor times a *panel* of the right one.
//
// A panel is as wide as a few registers. For each of its rows, the loop loads those registers,
// widening small weights as it does so, and multiplies them by one element of each left row. All
// the sums stay in registers until the epilogue has been applied. A sum takes its terms in order,
// so its bits do not depend on the shape of its tile.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>

#include "weft/core/memory.hpp"
#include "weft/core/unroll.hpp"
#include "weft/kernels/product/terms.hpp"

namespace weft::detail {

/// Some consecutive terms of a sum. An ordinary product has one run. A convolution has one for each
/// tap, or row of taps.
struct Run {
  Int left;  // where they start in a row of the left factor
  Int row;   // and in the panel
};

inline constexpr Run only_run[] = {{0, 0}};

/// An address to prefetch, which may lie outside of any object.
WEFT_INLINE const void* beyond(const void* address, Int bytes) {
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) +
                                       static_cast<std::uintptr_t>(bytes));
}

/// The ordinary product.
struct Broadcasting {
  static constexpr bool lanewise = false;
  WEFT_INLINE static auto add(const auto& a, const auto& b, const auto& total) {
    return multiply_add(a, b, total);
  }
};

/// Each column has a left factor of its own, as in a depthwise convolution.
struct Lanewise : Broadcasting {
  static constexpr bool lanewise = true;
};

/// The sums, one row of the panel and one element must fit in the processor's registers.
inline constexpr Int tile_height = 6;
template <class T>
inline constexpr Int panel_registers = register_count / 8 / (Complex<T> ? 2 : 1);
template <class T>
inline constexpr Int panel_width = panel_registers<T> * Int{simd::Register<T>::size};

/// The sums are `T`, and the panel holds `W`. Its rows are padded to whole registers.
template <class T, class W = T, class Terms = Broadcasting>
struct ProductTile {
  static constexpr Int lanes = simd::Register<T>::size;
  /// Whether tiles of fewer than `tile_height` rows have kernels of their own.
  static constexpr bool has_low_kernels = std::floating_point<T> && !Terms::lanewise;

  /// How many of the rows that are left the next tile takes. Two tiles of 4 beat 6 and 2.
  static Int rows_from(Int left) {
    return left == 7 || left == 8 ? 4 : std::min(left, tile_height);
  }

  /// The most columns for so many rows. Eight sums keep the processor busy, so one or two rows take
  /// several panels at once.
  static constexpr Int most_columns(Int rows) {
    return has_low_kernels && rows <= 2 ? std::max(8 / rows * lanes, panel_width<T>)
                                        : panel_width<T>;
  }

  /// How many of the columns that are left the next tile takes.
  static Int columns_from(Int left, Int rows) {
    return left >= most_columns(rows) ? most_columns(rows) : std::min(left, panel_width<T>);
  }

  /// Takes `count` rows of `a` and of `c`, from `row` on. Rows beyond those repeat the last.
  WEFT_INLINE void aim(const Matrix<const T>& a, Int first_term, const Matrix<T>& c, Int row,
                       Int count) {
    rows = count, step = a.column_stride;
    for (Int r = 0; r < tile_height; ++r) {
      left[r] = a.row(row + std::min(r, count - 1)) + first_term * step;
      places[r] = c.offset(row + std::min(r, count - 1));
    }
  }

  void multiply() const {
    if (columns % lanes == 0) {
      choose_kernel();
    } else {
      multiply_ragged();
    }
    for (Int r = 0; epilogue.activation && r < rows; ++r)
      epilogue.activate(result + places[r], columns);
  }

  Int rows = 0;
  Int columns = 0;
  const T* left[tile_height];
  Int step = 1;  // from one element of a left row to the next
  std::span<const Run> runs = only_run;
  Int depth = 0;  // of each run

  const W* panel = nullptr;
  Int pitch = 0;       // from one of its rows to the next
  Int next_panel = 0;  // and from one panel to the next
  // What later tiles will read is prefetched meanwhile: `ahead_step` bytes for each row of the
  // panel.
  const void* ahead = nullptr;
  Int ahead_step = 0;

  T* result = nullptr;
  Int places[tile_height];  // of its rows
  bool adds = false;        // to what the result holds
  Epilogue<T> epilogue = {};

 private:
  using P = Pack<T, simd::Register<T>::size>;

  /// Each kernel takes time to compile, so narrow tiles have few heights.
  template <Int Registers = panel_registers<T>>
  void choose_kernel() const {
    if constexpr (Registers > 1) {
      if (columns < Registers * lanes) return choose_kernel<Registers - 1>();
    }
    if constexpr (has_low_kernels && Registers == panel_registers<T>) {
      if (columns > panel_width<T> && rows == 1) return kernel<1, most_columns(1) / lanes>();
      if (columns > panel_width<T>) return kernel<2, most_columns(2) / lanes>();
      if (rows == 1) return kernel<1, Registers>();
      if (rows == 3) return kernel<3, Registers>();
      if (rows == 4) return kernel<4, Registers>();
    }
    if constexpr (has_low_kernels) {
      if (rows <= 2) return kernel<2, Registers>();
    }
    kernel<tile_height, Registers>();
  }

  /// Works on copies whose rows end with whole registers.
  WEFT_NOINLINE void multiply_ragged() const {
    constexpr Int width = panel_width<T>;
    alignas(buffer_alignment) T copies[2 * tile_height + 2][width];
    ProductTile whole = *this;
    whole.columns = round_up(columns, lanes);
    const auto copied = [&](const T* from, Int slot) {
      std::fill_n(copies[slot] + whole.columns - lanes, lanes, T{});
      return std::copy_n(from, columns, copies[slot]) - columns;
    };
    whole.result = copies[0];
    for (Int r = 0; r < tile_height; ++r) whole.places[r] = std::min(r, rows - 1) * width;
    for (Int r = 0; adds && r < rows; ++r) copied(result + places[r], r);
    for (Int r = rows; epilogue.residual && r-- > 0;)
      whole.epilogue.residual = copied(epilogue.residual + places[r], tile_height + r);
    if (epilogue.scales) whole.epilogue.scales = copied(epilogue.scales, 2 * tile_height);
    if (epilogue.bias) whole.epilogue.bias = copied(epilogue.bias, 2 * tile_height + 1);
    whole.choose_kernel();
    for (Int r = 0; r < rows; ++r) std::copy_n(copies[r], columns, result + places[r]);
  }

  template <Int Rows, Int Registers>
  WEFT_KERNEL void kernel() const {
    P sums[Rows * Registers];
    unroll<Rows * Registers>([&](Int i) WEFT_LAMBDA { sums[i] = 0; });
    const T* factors[Rows];
    unroll<Rows>([&](Int r) WEFT_LAMBDA { factors[r] = left[r]; });
    [[maybe_unused]] const void* wanted = ahead;
    for (const Run& run : runs) {
      const W* weights = panel + run.row * pitch;
      for (Int count = depth, at = run.left; count > 0; --count, at += step, weights += pitch) {
        P right[Registers];
        unroll<Registers>([&](Int c) WEFT_LAMBDA {
          const W* const from =
              weights + c / panel_registers<T> * next_panel + c % panel_registers<T> * lanes;
          right[c] = simd::load_as<T>(from);
          if constexpr (Rows <= 2) {
            // So few rows wait for memory. They ask for each cache line a page before they need it.
            if (c % panel_registers<T> * lanes * Int{sizeof(W)} % 64 == 0)
              WEFT_PREFETCH(beyond(from, 4096));
          }
        });
        if constexpr (Rows > 2) WEFT_PREFETCH(wanted), wanted = beyond(wanted, ahead_step);
        unroll<Rows * Registers>([&](Int i) WEFT_LAMBDA {
          const T* const from = factors[i / Registers] + at;
          if constexpr (Terms::lanewise) {
            sums[i] = Terms::add(simd::load_as<T>(from + i % Registers * lanes),
                                 right[i % Registers], sums[i]);
          } else {
            sums[i] = Terms::add(P(*from), right[i % Registers], sums[i]);
          }
        });
      }
    }
    finish<Registers>(sums);
  }

  /// All is read before anything is written, so a row that repeats does no harm.
  template <Int Registers, std::size_t Count>
  WEFT_INLINE void finish(P (&sums)[Count]) const {
    const auto each = [&](const auto& f) WEFT_LAMBDA {
      unroll<Int{Count}>(
          [&](Int i) WEFT_LAMBDA { f(sums[i], places[i / Registers], i % Registers * lanes); });
    };
    const auto add_rows = [&](const T* from) WEFT_LAMBDA {
      each([&](P& sum, Int row, Int column)
               WEFT_LAMBDA { sum = add_packs(sum, simd::load_as<T>(from + row + column)); });
    };
    if constexpr (!std::same_as<T, W> && std::integral<W>) {
      if (epilogue.scales) {
        each([&](P& sum, Int /*row*/, Int column) WEFT_LAMBDA {
          sum.registers[0] = simd::pinned(sum.registers[0] *
                                          simd::load_as<T>(epilogue.scales + column).registers[0]);
        });
      }
    }
    if constexpr (std::floating_point<W>) {
      if (epilogue.negates)
        each([](P& sum, Int /*row*/, Int /*column*/)
                 WEFT_LAMBDA { sum.registers[0] = -sum.registers[0]; });
    }
    if (adds) add_rows(result);
    if constexpr (std::floating_point<T>) {
      if (epilogue.bias) {
        each([&](P& sum, Int /*row*/, Int column)
                 WEFT_LAMBDA { sum = add_packs(sum, simd::load_as<T>(epilogue.bias + column)); });
      }
      if (epilogue.residual) add_rows(epilogue.residual);
      if (epilogue.rectifies)
        each([](P& sum, Int /*row*/, Int /*column*/)
                 WEFT_LAMBDA { sum.registers[0] = rectified(sum.registers[0]); });
    }
    T* const to = result;
    Int starts[Count / Registers];
    std::copy_n(places, Count / Registers, starts);
    unroll<Int{Count}>([&](Int i) WEFT_LAMBDA {
      simd::store(to + starts[i / Registers] + i % Registers * lanes, sums[i]);
    });
  }
};

/// The most terms that a tile adds up at once. Longer sums go in pieces, which keeps a panel in the
/// cache, and their rounding errors small.
template <class T>
inline constexpr Int most_depth = 1536 / Int{sizeof(T)};

}  // namespace weft::detail
