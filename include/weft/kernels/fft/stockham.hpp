// The FFT of as many lines as a register has lanes.
//
// A length of 24 = 4 * 2 * 3 takes three passes, of radix 4, 2 and 3. Each pass does small
// transforms of its radix, multiplies by roots of unity, and writes from one buffer to the other in
// Stockham's order, so that the result needs no bit reversal. Each lane holds a different line, so
// no shuffles are needed either.
#pragma once

#include <complex>
#include <utility>

#include "weft/kernels/fft/lines.hpp"
#include "weft/kernels/fft/roots.hpp"

namespace weft::detail {

/// A pass of radix r takes r operations an element. Above this, Bluestein's algorithm is cheaper.
inline constexpr Int greatest_radix = 61;

/// The radix of the next pass over a length above 1, or 0 if it has no factor that can be one.
constexpr Int radix_of(Int n) {
  if (n % 4 == 0) return 4;
  for (Int radix = 2; radix <= greatest_radix; ++radix) {
    if (n % radix == 0) return radix;
  }
  return 0;
}

/// Whether passes alone can transform this length.
constexpr bool is_smooth(Int n) {
  while (n > 1 && radix_of(n) != 0) n /= radix_of(n);
  return n == 1;
}

template <class T>
class Stockham {
 public:
  Stockham(Int n, FourierScratch& scratch)
      : n_(n),
        roots_(scratch.take<std::complex<T>>(n)),
        buffers_(scratch.take<AcrossLines<T>>(2 * n)) {
    const Roots<T> root(n, scratch);
    for (Int k = 0; k < n; ++k) roots_[k] = 2 * k <= n ? root(k) : std::conj(roots_[n - k]);
  }

  Int size() const { return n_; }

  /// Transforms one register's worth of lines, from `first` on. The result is valid until the next
  /// call overwrites the buffers.
  template <class E>
  AcrossLines<T>* transform(const Lines<E>& lines, Int first) const {
    lines.gather(first, buffers_, n_);
    return run_passes();
  }

  /// Transforms all the lines. `from` and `to` may be the same.
  template <class In, class Out>
  void transform(const Lines<In>& from, const Lines<Out>& to) const {
    for (Int first = 0; first < from.count(); first += AcrossLines<T>::lanes)
      to.scatter(first, transform(from, first));
  }

 private:
  using Batch = typename AcrossLines<T>::Batch;
  using Real = xsimd::batch<T>;

  AcrossLines<T>* run_passes() const {
    AcrossLines<T>* x = buffers_;
    AcrossLines<T>* y = buffers_ + n_;
    for (Int done = 1; done < n_; std::swap(x, y)) {
      const Int radix = radix_of(n_ / done);
      const auto run = radix == 4   ? &Stockham::pass<4>
                       : radix == 2 ? &Stockham::pass<2>
                       : radix == 3 ? &Stockham::pass<3>
                       : radix == 5 ? &Stockham::pass<5>
                                    : &Stockham::pass<0>;
      (this->*run)(radix, done, x, y);
      done *= radix;
    }
    return x;
  }

  /// With r the radix, s the product of the earlier ones, and w(n) = exp(-2 pi i / n),
  ///   y[q + s (r p + k)] = w(n)^(s p k) sum_j x[q + s p + j n / r] w(r)^(j k).
  /// A `Radix` of 0 stands for any odd one.
  template <Int Radix>
  WEFT_KERNEL void pass(Int any_radix, Int s, const AcrossLines<T>* x, AcrossLines<T>* y) const {
    const Int radix = Radix != 0 ? Radix : any_radix;
    const Int gap = n_ / radix;
    const std::complex<T>* roots = roots_;
    for (Int at = 0; at < gap; at += s) {
      for (Int q = 0; q < s; ++q) {
        const auto in = [&](Int j) WEFT_LAMBDA { return x[q + at + j * gap].get(); };
        const auto out = [&](Int k, const Batch& z) WEFT_LAMBDA {
          y[q + radix * at + k * s].set(k == 0 || at == 0 ? z : z * Batch(roots[at * k]));
        };
        if constexpr (Radix == 2) {
          const Batch a = in(0), b = in(1);
          out(0, a + b);
          out(1, a - b);
        } else if constexpr (Radix == 4) {
          const Batch a = in(0), b = in(1), c = in(2), d = in(3);
          out(0, (a + c) + (b + d));
          out(1, (a - c) - times_i(b - d));
          out(2, (a + c) - (b + d));
          out(3, (a - c) + times_i(b - d));
        } else {
          odd_butterfly<Radix != 0 ? Radix : greatest_radix>(radix, roots, gap, in, out);
        }
      }
    }
  }

  /// A transform of odd length r. Inputs j and r - j share a cosine and a sine, and so do outputs k
  /// and r - k, which saves most of the multiplications.
  template <Int Room>
  WEFT_INLINE static void odd_butterfly(Int radix, const std::complex<T>* roots, Int gap,
                                        const auto& in, const auto& out) {
    Batch sums[static_cast<std::size_t>(Room / 2)];
    Batch differences[static_cast<std::size_t>(Room / 2)];
    const Batch first = in(0);
    Batch total = first;
    for (Int j = 0; j < radix / 2; ++j) {
      sums[j] = in(j + 1) + in(radix - 1 - j);
      differences[j] = in(j + 1) - in(radix - 1 - j);
      total += sums[j];
    }
    out(0, total);
    for (Int k = 1; k <= radix / 2; ++k) {
      Batch even = first;
      Batch odd(Real(0));
      for (Int j = 0, turn = k; j < radix / 2; ++j, turn += turn + k < radix ? k : k - radix) {
        even = add_scaled(even, sums[j], roots[turn * gap].real());
        odd = add_scaled(odd, differences[j], roots[turn * gap].imag());
      }
      out(k, even + times_i(odd));
      out(radix - k, even - times_i(odd));
    }
  }

  WEFT_INLINE static Batch times_i(const Batch& z) { return {-z.imag(), z.real()}; }
  WEFT_INLINE static Batch add_scaled(const Batch& a, const Batch& z, Real by) {
    return {xsimd::fma(z.real(), by, a.real()), xsimd::fma(z.imag(), by, a.imag())};
  }

  Int n_;
  std::complex<T>* roots_;
  AcrossLines<T>* buffers_;
};

}  // namespace weft::detail
