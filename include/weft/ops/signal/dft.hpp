// The primitive behind every Fourier transform.
//
// `rfft` of 8 real samples is a `Dft<float, complex>` with n = 8, from = 8 and to = 5. Its pullback
// is the `Dft<complex, float>` with from = 5, to = 8 and the other sign. `irfft` is that one too,
// but `mirrored`, and with a scale of 1 / 8.
#pragma once

#include "weft/expr/primitive.hpp"
#include "weft/kernels/fft/algorithms.hpp"
#include "weft/kernels/range.hpp"
#include "weft/ops/create.hpp"

namespace weft::detail {

#define WEFT_FOURIER_KERNELS(prefix, T)                                               \
  prefix void fourier_transform(Int, const Lines<T>&, const Lines<std::complex<T>>&); \
  prefix void fourier_transform(Int, const Lines<std::complex<T>>&, const Lines<T>&); \
  prefix void fourier_transform(Int, const Lines<std::complex<T>>&, const Lines<std::complex<T>>&);
WEFT_DECLARE_COMPILED(WEFT_FOURIER_KERNELS)

/// A corner of the Fourier matrix of order `n`, applied along `dim`:
///
///   y[k] = scale sum_j x[j] exp(-2 pi i j k / n),   j < from <= n,   k < to <= n,
///
/// with the other sign if `inverse`. A real `Out` takes the real part. So padding, half spectra and
/// real signals are all cases of it, and its adjoint is another. If `mirrored`, the complex side is
/// half a spectrum, in which each element counts twice unless it is its own mirror image.
template <class In, class Out>
struct Dft : LinearPrimitive {
  Tensor<Out> value(View<const In> x) const {
    Tensor<Out> y = transformed(x, 1);
    // Sums that are scaled down afterwards may have overflowed, although their results would not.
    if (scale == 1 || all_finite(y)) return y;
    const auto length = static_cast<double>(n);
    const Tensor<Out> again = transformed(x, unit_for(64 * length * length));
    Out* out = data_of(y);
    for (Int i = 0; i < y.numel(); ++i) {
      if (!all_finite(out + i, 1)) out[i] = data_of(again)[i];
    }
    return y;
  }

  /// Runs the transform with its input divided by `headroom`, a power of 2, and its output
  /// multiplied by it.
  Tensor<Out> transformed(View<const In> x, double headroom) const {
    Shape shape = x.shape();
    shape[dim] = to;
    if (x.numel() == 0) return filled<Out>(operation, shape, 0);
    Tensor<Out> y = allocate_tensor<Out>(operation, shape);
    if (y.numel() == 0) return y;

    Lines<In> source = lines_of(const_cast<In*>(data_of(x)), Internals::layout(x));
    Lines<Out> target = lines_of(data_of(y), Internals::layout(y));
    Tensor<In> copy;
    if constexpr (!Complex<Out>) {
      if (mirrored) {
        copy = x;
        source = lines_of(data_of(copy), Internals::layout(copy));
        mend_own_images(source);
      }
    }
    const auto factor = static_cast<PartOf<In>>((mirrored ? 2 * scale : scale) * headroom);
    const auto shrink = static_cast<PartOf<In>>(1 / headroom);
    source.factors = {shrink, inverse ? -shrink : shrink};
    target.factors = {factor, inverse ? -factor : factor};
    fourier_transform(n, source, target);
    if constexpr (!Complex<In>) mend_own_images(target);
    return y;
  }

  Tensor<In> pullback(First, const Tensor<Out>& g) const {
    return Dft<Out, In>{{}, operation, dim, n, to, from, !inverse, mirrored, scale}.value(g);
  }

  /// Elements 0 and n / 2 of a real signal's spectrum are their own mirror images. This makes them
  /// exactly real and, if `mirrored`, halves them so that they count once.
  template <class Z>
  void mend_own_images(const Lines<Z>& spectra) const {
    const auto mend = [&](Z& z) { z = mirrored ? z.real() / 2 : z.real(); };
    for (Int i = 0; i < spectra.count(); ++i) {
      mend(*spectra.line(i));
      if (n % 2 == 0 && n / 2 < spectra.size) mend(spectra.line(i)[n / 2 * spectra.step]);
    }
  }

  template <class E>
  Lines<E> lines_of(E* data, const Layout& layout) const {
    LayoutBuilder others(operation, layout);
    others.keep(0, dim);
    others.keep(dim + 1, layout.rank());
    return {data, others.finish(), layout.size(dim), layout.stride(dim)};
  }

  const char* operation;
  Int dim;
  Int n;
  Int from;
  Int to;
  bool inverse;
  bool mirrored;
  double scale;
};

}  // namespace weft::detail
