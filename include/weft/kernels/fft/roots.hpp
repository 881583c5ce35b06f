// Roots of unity, without a sine and a cosine for each.
//
// An angle is reduced to whole quarter turns, and a rest of at most an eighth of a turn. The high
// bits of the rest index a coarse table and the low bits a fine one, and the root is the product of
// the two entries. For n = 1024, the tables hold 17 and 32 entries.
#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <numbers>

#include "weft/core/memory.hpp"

namespace weft::detail {

/// Holds the tables and buffers of one transform. Nothing is kept between calls.
using FourierScratch = Scratch<16 * 1024>;

/// exp(-2 pi i k / n), from two tables of about sqrt(n) sines. Quarter turns are exact.
template <class T>
class Roots {
 public:
  Roots(Int n, FourierScratch& scratch)
      : n_(n),
        shift_(static_cast<Int>(std::bit_width(static_cast<std::uint64_t>(n)) / 2)),
        coarse_(scratch.take<Wide>((n / 2 >> shift_) + 1)),
        fine_(scratch.take<Wide>(Int{1} << shift_)) {
    const auto turn = [n](Int r) {
      return std::polar(1.0,
                        std::numbers::pi / 2 * static_cast<double>(r) / static_cast<double>(n));
    };
    for (Int i = 0; i <= n / 2 >> shift_; ++i) coarse_[i] = turn(i << shift_);
    for (Int i = 0; i < Int{1} << shift_; ++i) {
      // cos - 1, without the cancellation.
      const Wide w = turn(i);
      fine_[i] = {-w.imag() * w.imag() / (1 + w.real()), w.imag()};
    }
  }

  /// exp(-2 pi i k / n), for k in [0, n).
  std::complex<T> operator()(Int k) const {
    const int quarters = (8 * k > n_) + (8 * k > 3 * n_) + (8 * k > 5 * n_) + (8 * k > 7 * n_);
    const Int rest = 4 * k - quarters * n_;
    const Wide a = coarse_[std::abs(rest) >> shift_];
    const Wide b = fine_[std::abs(rest) & ((Int{1} << shift_) - 1)];
    const auto c = static_cast<T>(a.real() + (a.real() * b.real() - a.imag() * b.imag()));
    const auto size = static_cast<T>(a.imag() + (a.real() * b.imag() + a.imag() * b.real()));
    const T s = rest < 0 ? -size : size;
    const T cycle[] = {s, c, -s, -c, s};
    return {cycle[quarters % 4 + 1], -cycle[quarters % 4]};
  }

 private:
  using Wide = std::complex<double>;

  Int n_;
  Int shift_;
  Wide* coarse_;
  Wide* fine_;  // less 1, so that a product rounds only once at full size
};

}  // namespace weft::detail
