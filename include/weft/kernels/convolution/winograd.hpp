// Winograd's F(4x4, 3x3): a 3x3 convolution with a quarter of the multiplications.
//
// A filter and a 6x6 patch of the image are polynomials in each direction. Both are evaluated at
// the points 0, ±a, ±b and infinity, their values are multiplied, and the 4x4 results are
// interpolated. The sum over the channels happens in between, as 36 matrix products. These a and b
// give far smaller rounding errors than 1 and 2 would.
#pragma once

#include <algorithm>
#include <array>

#include "weft/kernels/convolution/filters.hpp"

namespace weft::detail {

template <class T>
class Winograd {
 public:
  static constexpr Int points = 36;

  /// Few channels would not repay the transforms. Many make the transformed filters, which are four
  /// times as large, too slow to read.
  static bool suits(const Shape& weight) {
    return weight.size() == 4 && weight[2] == 3 && weight[3] == 3 && weight[0] % 16 == 0 &&
           weight[1] % 16 == 0 && weight[0] * weight[1] >= 32 * 16 &&
           weight[0] * weight[1] <= 256 * 256;
  }

  /// Writes a packed matrix for each point, from the contiguous `weights`.
  static void transform_filters(const T* weights, Int filters, Int channels, T* packed) {
    const auto evaluate = [](double g0, double g1, double g2) {
      const auto at = [&](double p, double other) {
        return (g0 + p * (g1 + p * g2)) / (2 * p * p * (p * p - other * other));
      };
      return std::array{g0 / (a * a * b * b), at(a, b), at(-a, b), at(b, a), at(-b, a), g2};
    };
    const Panels<T, T> panels{packed, channels, filters};
    for (Int i = 0; i < filters * channels; ++i) {
      const T* const g = weights + i * 9;
      const std::array rows{evaluate(g[0], g[1], g[2]), evaluate(g[3], g[4], g[5]),
                            evaluate(g[6], g[7], g[8])};
      T* const to = packed + panels.position(i % channels, i / channels);
      for (std::size_t x = 0; x < 6; ++x) {
        const auto column = evaluate(rows[0][x], rows[1][x], rows[2][x]);
        for (std::size_t y = 0; y < 6; ++y)
          to[static_cast<Int>(y * 6 + x) * panels.size()] = static_cast<T>(column[y]);
      }
    }
  }

  /// An image whose channels are adjacent.
  template <class U>
  struct Image {
    U* data;
    Int row_stride;
    Int column_stride;
  };

  Winograd(const T* packed, Int filters, Int channels)
      : packed_(packed),
        filters_(filters),
        channels_(channels),
        values_(scratch_.take<T>(block * pitch(channels))),
        products_(scratch_.take<T>(block * pitch(filters))) {}

  /// Computes `height` by `width` results. `x` covers their whole tiles, and two more rows and
  /// columns. Returns false if any number was not finite, since that would spoil its whole tile.
  bool run(Image<const T> x, Image<T> y, Int height, Int width, const Epilogue<T>& epilogue,
           Pace& pace) {
    const Int across = (width + 3) / 4;
    const Int tiles = (height + 3) / 4 * across;
    const Int each = even_piece(tiles, block);
    pace.step([&] { finite_ = true; });
    for (Int first = 0; first < tiles; first += each) {
      const Int count = std::min(each, tiles - first);
      pace.pieces(count, [&](Range some) {
        for (Int t = some.begin; t < some.end; ++t) {
          const Int corner =
              (first + t) / across * 4 * x.row_stride + (first + t) % across * 4 * x.column_stride;
          transform_patch({x.data + corner, x.row_stride, x.column_stride},
                          values_ + t * pitch(channels_));
        }
      });
      pace.pieces(points, [&](Range some) { multiply(some, count); });
      pace.pieces(count, [&](Range some) {
        for (Int t = some.begin; t < some.end; ++t) {
          const Int row = (first + t) / across * 4;
          const Int column = (first + t) % across * 4;
          finite_ &= interpolate(
              products_ + t * pitch(filters_), y, row * y.row_stride + column * y.column_stride,
              std::min<Int>(4, height - row), std::min<Int>(4, width - column), epilogue);
        }
      });
    }
    return finite_;
  }

 private:
  using R = simd::Register<T>;
  static constexpr Int lanes = R::size;
  static constexpr Int block = 30;  // the tiles that are multiplied together
  static constexpr double a = 0.625;
  static constexpr double b = 1.5;

  /// From one tile to the next. The extra cache line keeps them from sharing a set of the cache.
  static Int pitch(Int channels) { return points * channels + 16; }

  /// The products of so many `tiles`, at some of the points.
  void multiply(Range at, Int tiles) const {
    parallel_for(at.size(), cost_of({at.size() * tiles, filters_, channels_}), [&](Range some) {
      for (Int p = at.begin + some.begin; p < at.begin + some.end; ++p) {
        multiply_panels<Broadcasting, T, T>(
            {{values_ + p * channels_, pitch(channels_)}, tiles, channels_},
            {packed_ + p * channels_ * filters_, channels_, filters_},
            {products_ + p * filters_, pitch(filters_)}, {});
      }
    });
  }

  WEFT_INLINE static R times_plus(double factor, R x, R y) {
    return xsimd::fma(R(static_cast<T>(factor)), x, y);
  }

  /// `d(i)` is input `i`, and `put(p, value)` takes the value for point `p`.
  WEFT_INLINE static void to_points(const auto& d, const auto& put) {
    const R d1 = d(1), d2 = d(2), d3 = d(3), d4 = d(4);
    put(0, times_plus(a * a * b * b, d(0), times_plus(-(a * a + b * b), d2, d4)));
    put(5, times_plus(a * a * b * b, d1, times_plus(-(a * a + b * b), d3, d(5))));
    const auto pair = [&](Int p, double own, double other) WEFT_LAMBDA {
      const R even = times_plus(-other * other, d2, d4);
      const R odd = times_plus(-other * other, d1, d3);
      put(p, times_plus(own, odd, even)), put(p + 1, times_plus(-own, odd, even));
    };
    pair(1, a, b), pair(3, b, a);
  }

  WEFT_INLINE static void from_points(const auto& m, const auto& put) {
    const R even_a = m(1) + m(2), odd_a = m(1) - m(2), even_b = m(3) + m(4), odd_b = m(3) - m(4);
    put(0, m(0) + even_a + even_b);
    put(1, times_plus(a, odd_a, R(static_cast<T>(b)) * odd_b));
    put(2, times_plus(a * a, even_a, R(static_cast<T>(b * b)) * even_b));
    put(3, times_plus(a * a * a, odd_a, times_plus(b * b * b, odd_b, m(5))));
  }

  WEFT_KERNEL void transform_patch(Image<const T> x, T* values) const {
    for (Int c = 0, channels = channels_; c < channels; c += lanes) {
      R rows[6][6];
      WEFT_UNROLL(1)
      for (Int i = 0; i < 6; ++i) {
        to_points(
            [&](Int j) WEFT_LAMBDA {
              return R::load_unaligned(x.data + i * x.row_stride + j * x.column_stride + c);
            },
            [&](Int p, R value) WEFT_LAMBDA { rows[i][p] = value; });
      }
      WEFT_UNROLL(1)
      for (Int j = 0; j < 6; ++j) {
        to_points([&](Int i) WEFT_LAMBDA { return rows[i][j]; },
                  [&](Int p, R value)
                      WEFT_LAMBDA { value.store_unaligned(values + (p * 6 + j) * channels + c); });
      }
    }
  }

  /// Writes so many rows and columns of the tile that starts at `corner`.
  WEFT_KERNEL bool interpolate(const T* products, Image<T> y, Int corner, Int height, Int width,
                               Epilogue<T> epilogue) const {
    R total(0);
    for (Int f = 0, filters = filters_; f < filters; f += lanes) {
      R rows[4][6];
      WEFT_UNROLL(1)
      for (Int j = 0; j < 6; ++j) {
        from_points(
            [&](Int p)
                WEFT_LAMBDA { return R::load_unaligned(products + (p * 6 + j) * filters + f); },
            [&](Int i, R value) WEFT_LAMBDA { rows[i][j] = value; });
      }
      const R bias = epilogue.bias ? R::load_unaligned(epilogue.bias + f) : R(0);
      for (Int i = 0; i < height; ++i) {
        from_points(
            [&](Int p) WEFT_LAMBDA { return rows[i][p]; },
            [&](Int j, R value) WEFT_LAMBDA {
              if (j >= width) return;
              const Int place = corner + i * y.row_stride + j * y.column_stride + f;
              total += value, value += bias;
              if (epilogue.residual) value += R::load_unaligned(epilogue.residual + place);
              (epilogue.rectifies ? rectified(value) : value).store_unaligned(y.data + place);
            });
      }
    }
    for (Int i = 0; epilogue.activation && i < height * width; ++i)
      epilogue.activate(y.data + corner + i / width * y.row_stride + i % width * y.column_stride,
                        filters_);
    return xsimd::all(simd::is_finite(total));
  }

  Scratch<64> scratch_;
  const T* packed_;
  Int filters_;
  Int channels_;
  T* values_;
  T* products_;
  bool finite_ = true;
};

}  // namespace weft::detail
