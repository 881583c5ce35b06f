// Discrete Fourier transforms along one, two or any number of dimensions.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "weft/ops/containers.hpp"
#include "weft/ops/shape/parts.hpp"
#include "weft/ops/signal/dft.hpp"

namespace weft::inline WEFT_TARGET {
namespace fft {

/// The options of the transforms along one dimension.
struct FftOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger n = none;  ///< the length to which the signal is cut or padded
  detail::AnyInteger dim = -1;
  std::string_view norm = "backward";  ///< the direction that divides by n, or "ortho"
};

/// The options of the transforms along two dimensions.
struct Fft2Options {
  detail::NamedOnly named_only = {};
  Shape s = {};  ///< the signal's length along each of `dim`, or -1 for the default
  Dims dim = {-2, -1};
  std::string_view norm = "backward";  ///< the direction that divides by n, or "ortho"
};

/// The options of the transforms along any dimensions.
struct FftnOptions {
  detail::NamedOnly named_only = {};
  Shape s = {};   ///< the signal's length along each of `dim`, or -1 for the default
  Dims dim = {};  ///< by default the last as many as `s` has, or else all
  std::string_view norm = "backward";  ///< the direction that divides by n, or "ortho"
};

}  // namespace fft

namespace detail {

enum class Direction : bool { forward, inverse };

/// Which side of a transform is half a spectrum: only the first n / 2 + 1 elements along the last
/// transformed dimension. The other side is then real.
enum class Halved : std::uint8_t { neither, result, argument };

/// The checked options of a transform.
struct FourierAxes {
  FourierAxes(const char* name, Direction way, Halved half, const Shape& shape,
              const fft::FftnOptions& options)
      : operation(name), direction(way), halved(half), dims(options.dim) {
    const Int rank = rank_of(shape);
    const Shape& s = options.s;
    if (dims.empty()) {
      if (rank_of(s) > rank) fail(name, "the lengths ", s, " are too many for shape ", shape);
      dims = dims_between(s.empty() ? 0 : rank - rank_of(s), rank);
    }
    if (!s.empty() && s.size() != dims.size())
      fail(name, "the lengths ", s, " do not match the dimensions ", dims);
    if (dims.empty() && half != Halved::neither)
      fail(name, "shape [] has no dimension to transform");
    [[maybe_unused]] const DimSet each_once(name, dims, rank);
    for (Int i = 0; i < rank_of(dims); ++i) {
      const Int d = dims[i] = wrap_dim(name, dims[i], rank);
      const Int usual = half == Halved::argument && i == last() ? 2 * (shape[d] - 1) : shape[d];
      lengths.push_back(s.empty() || s[i] == -1 ? usual : s[i]);
      if (lengths[i] < 1) {
        fail(name, "a signal cannot have length ", lengths[i], ", along dimension ", d,
             " of shape ", shape);
      }
    }
    const int norm = choice_of(name, "norm", options.norm, {"forward", "ortho", "backward"});
    power = (way == Direction::inverse ? norm : 2 - norm) / 2.0;
  }

  FourierAxes(const char* name, Direction way, Halved half, const Shape& shape,
              const fft::Fft2Options& options)
      : FourierAxes(name, way, half, shape,
                    fft::FftnOptions{{}, options.s, options.dim, options.norm}) {}

  FourierAxes(const char* name, Direction way, Halved half, const Shape& shape,
              const fft::FftOptions& options)
      : FourierAxes(
            name, way, half, shape,
            fft::FftnOptions{{}, Shape{options.n.value_or(-1)}, Dims{options.dim}, options.norm}) {
    if (options.n && *options.n < 1) fail(name, "a signal cannot have length ", options.n->value);
  }

  Int last() const { return rank_of(dims) - 1; }

  /// The container `x` transformed along the `i`th of the dimensions.
  template <class Out, class X>
  auto transform(const X& x, Int i) const {
    const Int n = lengths[i];
    const auto part = slice(x, dims[i], 0, n);
    const Int to = halved == Halved::result && i == last() ? n / 2 + 1 : n;
    const double scale = 1 / std::pow(static_cast<double>(n), power);
    const bool inverse = direction == Direction::inverse;
    const Dft<ElementOf<X>, Out> dft{{}, operation, dims[i],       n,    part.size(dims[i]),
                                     to, inverse,   !Complex<Out>, scale};
    return apply_primitive(dft, part);
  }

  /// The complex `z` transformed along all the dimensions but the last.
  template <class Z>
  Z transform_others(Z z) const {
    for (Int i = last(); i-- > 0;) z = transform<ElementOf<Z>>(z, i);
    return z;
  }

  const char* operation;
  Direction direction;
  Halved halved;
  Dims dims;
  Shape lengths;
  double power = 0;  // of the length, which divides the result
};

template <Halved Half, class X>
auto fourier(const char* operation, Direction direction, X&& x, const auto& options) {
  static_assert(Half != Halved::result || !Complex<ElementOf<X>>,
                "weft: this transform takes real numbers; use fft or ifft for complex ones");
  using Z = ComplexOf<ElementOf<X>>;
  require_fresh(operation, WEFT_FORWARD(x));
  const FourierAxes axes(operation, direction, Half, x.shape(), options);
  if constexpr (Half == Halved::argument) {
    const auto z = slice(convert_to<ContainerFor<Z, X>>(WEFT_FORWARD(x)), axes.dims[-1], 0,
                         axes.lengths[-1] / 2 + 1);
    return axes.transform<PartOf<Z>>(axes.transform_others(z), axes.last());
  } else {
    const auto signal = as_container(operation, working(WEFT_FORWARD(x)));
    if (signal.dim() == 0) {
      const FourierAxes only(operation, direction, Half, {1}, fft::FftOptions{});
      return squeeze(only.transform<Z>(unsqueeze(signal, 0), 0));
    }
    return axes.transform_others(axes.transform<Z>(signal, axes.last()));
  }
}

}  // namespace detail

namespace fft {

#define WEFT_FOURIER(name, Options, half, direction)                                  \
  auto name(Operand auto&& x, const Options& options = {}) {                          \
    return detail::fourier<detail::Halved::half>(#name, detail::Direction::direction, \
                                                 WEFT_FORWARD(x), options);           \
  }

/// y[k] = sum_j x[j] exp(-2 pi i j k / n).
WEFT_FOURIER(fft, FftOptions, neither, forward)
WEFT_FIRST_OPTION(fft, FftOptions, n)

/// The inverse of `fft`.
WEFT_FOURIER(ifft, FftOptions, neither, inverse)
WEFT_FIRST_OPTION(ifft, FftOptions, n)

/// The first n / 2 + 1 elements of the `fft` of real numbers. The others are their conjugates.
WEFT_FOURIER(rfft, FftOptions, result, forward)
WEFT_FIRST_OPTION(rfft, FftOptions, n)

/// The inverse of `rfft`. Unless `n` is given, the result has an even length.
WEFT_FOURIER(irfft, FftOptions, argument, inverse)
WEFT_FIRST_OPTION(irfft, FftOptions, n)

/// The `fft`, which is real, of a signal with Hermitian symmetry, given its first half.
WEFT_FOURIER(hfft, FftOptions, argument, forward)
WEFT_FIRST_OPTION(hfft, FftOptions, n)

/// The inverse of `hfft`.
WEFT_FOURIER(ihfft, FftOptions, result, inverse)
WEFT_FIRST_OPTION(ihfft, FftOptions, n)

/// `fft` along two dimensions.
WEFT_FOURIER(fft2, Fft2Options, neither, forward)

/// `ifft` along two dimensions.
WEFT_FOURIER(ifft2, Fft2Options, neither, inverse)

/// `rfft` along two dimensions. The last of them is halved.
WEFT_FOURIER(rfft2, Fft2Options, result, forward)

/// `irfft` along two dimensions. The last of them is the halved one.
WEFT_FOURIER(irfft2, Fft2Options, argument, inverse)

/// `hfft` along two dimensions. The last of them is the halved one.
WEFT_FOURIER(hfft2, Fft2Options, argument, forward)

/// `ihfft` along two dimensions. The last of them is halved.
WEFT_FOURIER(ihfft2, Fft2Options, result, inverse)

/// `fft` along any dimensions, by default all.
WEFT_FOURIER(fftn, FftnOptions, neither, forward)

/// `ifft` along any dimensions, by default all.
WEFT_FOURIER(ifftn, FftnOptions, neither, inverse)

/// `rfft` along any dimensions, by default all. The last of them is halved.
WEFT_FOURIER(rfftn, FftnOptions, result, forward)

/// `irfft` along any dimensions, by default all. The last of them is the halved one.
WEFT_FOURIER(irfftn, FftnOptions, argument, inverse)

/// `hfft` along any dimensions, by default all. The last of them is the halved one.
WEFT_FOURIER(hfftn, FftnOptions, argument, forward)

/// `ihfft` along any dimensions, by default all. The last of them is halved.
WEFT_FOURIER(ihfftn, FftnOptions, result, inverse)

#undef WEFT_FOURIER

}  // namespace fft
}  // namespace weft::inline WEFT_TARGET
