// The FFT of any number of lines of any length, in terms of stockham.hpp.
//
// A *line* is one sequence to be transformed. `fourier_transform` chooses among three methods:
//
//     64 lines of 128    Stockham, with one line in each SIMD lane
//     1 line of 4096     FourStep, as a 64 x 64 matrix whose columns fill the lanes
//     1 line of 1009     Bluestein, since 1009 is prime: a convolution of length 2048
//
// A length is *smooth* if it has no prime factor above `greatest_radix`. The first two methods need
// that, and the third reduces any other length to a smooth one.
#pragma once

#include <algorithm>
#include <complex>
#include <limits>
#include <optional>

#include "weft/kernels/fft/stockham.hpp"
#include "weft/loop/parallel_for.hpp"

namespace weft::detail {

/// Whether to transform several lines at once, one in each lane, rather than one line at a time.
/// That needs lines that fit the cache together and, unless they are short, fill half the lanes.
template <class T>
constexpr bool runs_across_lines(Int n, Int count) {
  return n < 256 || (n <= 2048 && 2 * count >= AcrossLines<T>::lanes);
}

/// One line as a matrix, whose columns fill the lanes: transform the columns, multiply element
/// (k, j) by exp(-2 pi i k j / n), transpose, and transform the columns again.
template <class T>
class FourStep {
  using Z = std::complex<T>;
  using Batch = typename AcrossLines<T>::Batch;
  static constexpr Int lanes = AcrossLines<T>::lanes;

 public:
  FourStep(Int n, FourierScratch& scratch)
      : transposed_(scratch.take<Z>(n)),
        root_(n, scratch),
        down_(height_for(n), scratch),
        across_(n / down_.size(), scratch),
        twiddles_(scratch.take<AcrossLines<T>>(down_.size())) {
    for (Int k = 0; k < down_.size(); ++k) {
      for (Int j = 0; j < lanes; ++j) {
        const Z w = root_(j < across_.size() ? k * j : 0);
        twiddles_[k].re[j] = w.real();
        twiddles_[k].im[j] = w.imag();
      }
    }
  }

  void transform(Z* line) const {
    const Int height = down_.size();
    const Int width = across_.size();
    const auto columns = Lines<Z>::even(line, width, 1, height, width);
    const auto rows = Lines<Z>::even(transposed_, width, height, height, 1);
    for (Int first = 0; first < width; first += lanes) {
      AcrossLines<T>* part = down_.transform(columns, first);
      for (Int k = 1; k < height; ++k)
        part[k].set(part[k].get() * (twiddles_[k].get() * Batch(root_(k * first))));
      rows.scatter(first, part);
    }
    across_.transform(Lines<Z>::even(transposed_, height, 1, width, height),
                      Lines<Z>::even(line, height, 1, width, height));
  }

 private:
  /// The greatest factor of `n` that is not above its square root.
  static Int height_for(Int n) {
    Int height = 1;
    for (Int factor = 2; factor * factor <= n; ++factor) height = n % factor == 0 ? factor : height;
    return height;
  }

  Z* transposed_;
  Roots<T> root_;
  Stockham<T> down_;
  Stockham<T> across_;
  AcrossLines<T>* twiddles_;  // of the first columns
};

/// A buffer of contiguous rows of a smooth length. Lines are copied into it, transformed there,
/// and copied out.
template <class T>
class RowBuffer {
  using Z = std::complex<T>;
  using Batch = typename AcrossLines<T>::Batch;
  static constexpr Int lanes = AcrossLines<T>::lanes;

 public:
  RowBuffer(Int n, Int lines, FourierScratch& scratch)
      : n_(n),
        rows_(runs_across_lines<T>(n, lines) ? std::min(lines, lanes) : 1),
        data_(scratch.take<Z>(rows_ * n)) {
    if (runs_across_lines<T>(n, lines)) {
      across_.emplace(n, scratch);
    } else {
      alone_.emplace(n, scratch);
    }
  }

  /// Passes all lines through the buffer, a few at a time. `process(count)` is called when the
  /// first `count` rows are filled.
  template <class In, class Out>
  void run(const Lines<In>& from, const Lines<Out>& to, const auto& process) const {
    for (Int first = 0; first < from.count(); first += rows_) {
      const Int count = std::min(rows_, from.count() - first);
      for (Int r = 0; r < count; ++r) from.read(first + r, row(r), n_);
      process(count);
      for (Int r = 0; r < count; ++r) to.write(first + r, row(r));
    }
  }

  Z* row(Int r) const { return data_ + r * n_; }

  void transform(Int count) const {
    if (alone_) return alone_->transform(data_);
    const auto rows = Lines<Z>::even(data_, count, n_, n_, 1);
    across_->transform(rows, rows);
  }

  /// Multiplies the first `size` elements of each row, or their conjugates, by `factors`.
  WEFT_KERNEL void multiply(Int count, const Z* factors, Int size, bool conjugate) const {
    const typename Lines<Z>::Factors sign{1, conjugate ? T{-1} : T{1}};
    for (Int r = 0; r < count; ++r) {
      Z* x = row(r);
      Int i = 0;
      for (; i + lanes <= size; i += lanes) {
        (Batch::load_unaligned(x + i) * sign * Batch::load_unaligned(factors + i))
            .store_unaligned(x + i);
      }
      for (; i < size; ++i) x[i] = x[i] * sign * factors[i];
    }
  }

 private:
  Int n_;
  Int rows_;
  Z* data_;
  std::optional<Stockham<T>> across_;
  std::optional<FourStep<T>> alone_;
};

/// A length of at least `n` that is quick to transform, and at most a fifth longer.
constexpr Int quick_length(Int n) {
  Int best = std::numeric_limits<Int>::max();
  for (Int length : {1, 3, 5, 9, 15}) {
    while (length < n) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

/// Since 2 j k = j^2 + k^2 - (k - j)^2, a transform of any length is a convolution between two
/// multiplications by the chirp exp(-pi i j^2 / n), and a convolution may be padded to any length.
template <class In, class Out>
void bluestein(Int n, Int lines, const Lines<In>& from, const Lines<Out>& to,
               FourierScratch& scratch) {
  using T = PartOf<In>;
  using Z = std::complex<T>;
  const Int length = quick_length(from.size + to.size - 1);
  const RowBuffer<T> buffer(length, lines, scratch);
  const Roots<T> root(2 * n, scratch);
  const Int longer = std::max(from.size, to.size);
  Z* chirp = scratch.take<Z>(longer);
  for (Int j = 0, square = 0; j < longer; ++j) {
    chirp[j] = root(square);
    square += 2 * j + 1;
    if (square >= 2 * n) square -= 2 * n;
  }

  Z* filter = scratch.take<Z>(length);
  Z* taps = buffer.row(0);
  std::fill_n(taps, length, T{0});
  for (Int j = 0; j < to.size; ++j) taps[j] = std::conj(chirp[j]);
  for (Int j = 1; j < from.size; ++j) taps[length - j] = std::conj(chirp[j]);
  buffer.transform(1);
  for (Int j = 0; j < length; ++j) filter[j] = std::conj(taps[j]) / static_cast<T>(length);

  // The inverse transform is the forward one between two conjugations.
  buffer.run(from, to, [&](Int count) {
    buffer.multiply(count, chirp, from.size, false);
    buffer.transform(count);
    buffer.multiply(count, filter, length, true);
    buffer.transform(count);
    buffer.multiply(count, chirp, to.size, true);
  });
}

/// to[k] = sum_j from[j] exp(-2 pi i j k / n) for each line. Both have from 1 to `n` elements.
template <class In, class Out>
void fourier_transform(Int n, const Lines<In>& from, const Lines<Out>& to) {
  using T = PartOf<In>;
  // Threads share whole groups of lines, and choose the method by the number of all of them.
  const Int lines = from.count();
  const Int group = runs_across_lines<T>(n, lines) ? AcrossLines<T>::lanes : 1;
  parallel_for((lines + group - 1) / group, 8 * n * lines, [&](Range groups) {
    const Range some{groups.begin * group, std::min(groups.end * group, lines)};
    FourierScratch scratch;
    if (!is_smooth(n)) return bluestein(n, lines, from.only(some), to.only(some), scratch);
    if (runs_across_lines<T>(n, lines))
      return Stockham<T>(n, scratch).transform(from.only(some), to.only(some));
    const RowBuffer<T> buffer(n, lines, scratch);
    buffer.run(from.only(some), to.only(some), [&](Int count) { buffer.transform(count); });
  });
}

}  // namespace weft::detail
