// The sequences that a Fourier transform runs along, and how they move into and out of SIMD lanes.
//
// Transforming a contiguous [3, 8] tensor along dimension 1 gives 3 lines of `size` 8 and `step` 1,
// which start at 0, 8 and 16. `gather` turns them into 8 `AcrossLines`, of which the `i`th holds
// element `i` of line k in lane k. `scatter` does the reverse.
#pragma once

#include <algorithm>
#include <complex>

#include "weft/core/layout.hpp"
#include "weft/simd/pack.hpp"

namespace weft::detail {

/// Element `i` of several lines, one line in each lane.
template <class T>
struct AcrossLines {
  using Batch = xsimd::batch<std::complex<T>>;
  static constexpr Int lanes = Batch::size;

  WEFT_INLINE Batch get() const { return Batch::load_aligned(re, im); }
  WEFT_INLINE void set(const Batch& z) { z.store_aligned(re, im); }

  T re[Batch::size];
  T im[Batch::size];
};

/// Strided lines of real or complex elements `E`. Real ones are read with an imaginary part of 0,
/// and only the real part is written to them.
template <class E>
struct Lines {
  using T = PartOf<E>;
  using Batch = typename AcrossLines<T>::Batch;
  static constexpr Int lanes = AcrossLines<T>::lanes;

  /// `count` lines whose starts are `pitch` elements apart.
  static Lines even(E* data, Int count, Int pitch, Int size, Int step) {
    return {data, Layout({count}, {pitch}, 0), size, step};
  }

  Int count() const { return chosen.size(); }
  E* line(Int i) const { return data + starts.position_of(chosen.begin + i); }

  Lines only(Range some) const { return {data, starts, size, step, factors, some}; }

  /// Reads a register's worth of lines from `first` on, and pads them with zeros to `length`.
  WEFT_KERNEL void gather(Int first, AcrossLines<T>* to, Int length) const {
    const Group group(*this, first);
    std::fill(to + (group.count < lanes ? 0 : size), to + length, AcrossLines<T>{});
    if (group.adjacent) {
      for (Int i = 0; i < size; ++i) {
        using Loaded = xsimd::batch<E>;
        to[i].set(Batch(Loaded::load_unaligned(group.lines[0] + i * step)) * factors);
      }
      return;
    }
    group.for_each(size, step, [to, by = factors](const E& x, Int i, Int lane) WEFT_LAMBDA {
      to[i].re[lane] = std::real(x) * by.re;
      to[i].im[lane] = std::imag(x) * by.im;
    });
  }

  WEFT_KERNEL void scatter(Int first, const AcrossLines<T>* from) const {
    const Group group(*this, first);
    if (group.adjacent) {
      for (Int i = 0; i < size; ++i) store(from[i].get() * factors, group.lines[0] + i * step);
      return;
    }
    group.for_each(size, step, [from, by = factors](E& x, Int i, Int lane) WEFT_LAMBDA {
      x = convert_scalar<E>(std::complex(from[i].re[lane] * by.re, from[i].im[lane] * by.im));
    });
  }

  /// Reads one line into a contiguous one, and pads it with zeros to `length`.
  WEFT_KERNEL void read(Int index, std::complex<T>* to, Int length) const {
    const E* from = line(index);
    Int i = 0;
    for (; step == 1 && i + lanes <= size; i += lanes)
      (Batch(xsimd::batch<E>::load_unaligned(from + i)) * factors).store_unaligned(to + i);
    for (; i < size; ++i) to[i] = std::complex<T>(from[i * step]) * factors;
    std::fill(to + size, to + length, T{0});
  }

  WEFT_KERNEL void write(Int index, const std::complex<T>* from) const {
    E* to = line(index);
    Int i = 0;
    for (; step == 1 && i + lanes <= size; i += lanes)
      store(Batch::load_unaligned(from + i) * factors, to + i);
    for (; i < size; ++i) to[i * step] = convert_scalar<E>(from[i] * factors);
  }

  /// Factors for the real and the imaginary part, applied whenever an element is read or written.
  /// They scale it and, with opposite signs, conjugate it.
  struct Factors {
    template <class Z>
    WEFT_INLINE friend Z operator*(const Z& z, Factors by) {
      return {z.real() * by.re, z.imag() * by.im};
    }

    T re = 1;
    T im = 1;
  };

  E* data;
  Layout starts;
  Int size;
  Int step;
  Factors factors = {};
  Range chosen = {0, starts.numel()};  // among the `starts`

 private:
  struct Group {
    Group(const Lines& all, Int first) : count(std::min(lanes, all.count() - first)) {
      for (Int lane = 0; lane < count; ++lane) {
        lines[lane] = all.line(first + lane);
        adjacent = adjacent && lines[lane] - lines[0] == lane;
      }
    }

    /// Visits the elements in tiles, since lines a power of two apart compete for one cache set.
    WEFT_INLINE void for_each(Int length, Int stride, const auto& visit) const {
      constexpr Int tile = 16;
      for (Int start = 0; start < length; start += tile) {
        const Int end = std::min(start + tile, length);
        for (Int lane = 0; lane < count; ++lane) {
          for (Int i = start; i < end; ++i) visit(lines[lane][i * stride], i, lane);
        }
      }
    }

    Int count;
    bool adjacent = count == lanes;
    E* lines[Batch::size] = {};
  };

  WEFT_INLINE static void store(const Batch& z, E* to) {
    if constexpr (Complex<E>) {
      z.store_unaligned(to);
    } else {
      z.real().store_unaligned(to);
    }
  }
};

}  // namespace weft::detail
