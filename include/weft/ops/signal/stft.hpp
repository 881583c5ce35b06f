// The short-time Fourier transform, and its inverse.
//
// With `n_fft` 8, a hop of 2 and no centring, 12 samples give the frames [0, 8), [2, 10) and
// [4, 12). `stft` multiplies each by the window and transforms it. `istft` transforms each back,
// multiplies by the window again, adds the frames up where they overlap, and divides by the same
// sum of the squared window.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/ops/shape/axes.hpp"
#include "weft/ops/shape/pad.hpp"
#include "weft/ops/signal/transforms.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `stft`.
struct StftOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger hop_length = none;  ///< by default, n_fft / 4
  detail::OptionalInteger win_length = none;  ///< by default, n_fft
  bool center = true;                         ///< pads n_fft / 2 at each end of the signal
  std::string_view pad_mode = "reflect";      ///< any mode of `pad`
  bool normalized = false;                    ///< divides by sqrt(n_fft)
  std::optional<bool> onesided = none;        ///< true by default, unless an argument is complex
  bool align_to_window = false;  ///< without `center`: the first window starts with the signal
};

/// The options of `istft`.
struct IstftOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger hop_length = none;  ///< by default, n_fft / 4
  detail::OptionalInteger win_length = none;  ///< by default, n_fft
  bool center = true;
  bool normalized = false;
  std::optional<bool> onesided = none;    ///< true by default, unless `x` has n_fft rows
  detail::OptionalInteger length = none;  ///< to which the signal is cut, or padded with zeros
};

namespace detail {

/// How a signal is cut into frames.
struct Framing {
  Framing(const char* name, Int n_fft, const auto& options)
      : operation(name),
        size(n_fft),
        hop(options.hop_length.value_or(n_fft / 4)),
        window_size(options.win_length.value_or(n_fft)),
        margin(options.center ? n_fft / 2 : 0),
        norm(options.normalized ? "ortho" : "backward") {
    if (size < 1 || size > max_elements) fail(name, "n_fft cannot be ", size);
    if (hop < 1) fail(name, "hop_length is ", hop, ", and must be positive");
    if (window_size < 1 || window_size > size)
      fail(name, "win_length is ", window_size, ", which is not between 1 and n_fft, ", size);
  }

  Int before_window() const { return (size - window_size) / 2; }
  Int after_window() const { return size - window_size - before_window(); }

  /// `window` as `T`s, in the middle of a frame of zeros.
  template <class T, class W>
  auto centered(W&& window) const {
    if (window.shape() != Shape{window_size}) {
      fail(operation, "the window has shape ", window.shape(), ", but win_length is ", window_size);
    }
    return padded_along(operation, convert_to<ContainerFor<T, W>>(WEFT_FORWARD(window)), 0,
                        before_window(), after_window(), 0);
  }

  template <class X>
  auto rectangle() const {
    return filled<PartOf<ComplexOf<ElementOf<X>>>>(operation, window_size, 1);
  }

  /// The sum of the columns of `frames`, each one hop later than the last.
  template <class X>
  X overlap_add(const X& frames) const {
    const Int count = frames.size(-1);
    if (count - 1 > max_elements / hop) fail(operation, "the signal would be too long");
    const Shape shape =
        splice(frames.shape(), {frames.dim() - 2, frames.dim()}, size + hop * (count - 1));
    const auto zero = filled<ElementOf<X>>(operation, shape, 0);
    const auto times = allocate_tensor<Int>(operation, {size, count});
    Int* time = data_of(times);
    for (Int i = 0; i < size; ++i) {
      for (Int frame = 0; frame < count; ++frame) *time++ = frame * hop + i;
    }
    const Places places{operation, shape, {zero.dim() - 1, zero.dim()}, times};
    return apply_primitive(Put{{}, places, PutMode::adds}, zero, frames);
  }

  const char* operation;
  Int size;
  Int hop;
  Int window_size;
  Int margin;
  std::string_view norm;
};

/// The type with the precision of `T` that is complex if `Like` is, and otherwise real.
template <class T, class Like>
using InPrecision = std::conditional_t<Complex<Like>, ComplexOf<T>, PartOf<ComplexOf<T>>>;

/// Checks that the squared windows cover each sample, by PyTorch's threshold.
template <class T>
void require_coverage(const Framing& framing, const Tensor<T>& envelope) {
  const T* values = data_of(envelope);
  for (Int i = 0; i < envelope.numel(); ++i) {
    if (static_cast<double>(std::abs(values[i])) < 1e-11) {
      fail("istft", "the window overlap-add is zero at sample ", i, ", which cannot be recovered",
           "; with win_length ", framing.window_size, " and hop_length ", framing.hop,
           ", use a shorter hop, center, or a window without zeros");
    }
  }
}

}  // namespace detail

/// The spectra of windowed frames of `x`: shape [..., time] gives [..., frequency, frame].
template <Operand X, Operand W>
auto stft(X&& x, std::int64_t n_fft, W&& window, const StftOptions& options = {}) {
  using namespace detail;
  using T = Promoted<ElementOf<X>, ElementOf<W>>;
  const Framing framing("stft", n_fft, options);
  const bool onesided = options.onesided.value_or(!Complex<T>);
  if (onesided && Complex<T>) fail("stft", "a complex signal or window has no one-sided spectrum");
  if (options.center && options.align_to_window)
    fail("stft", "align_to_window needs center to be false");
  if (x.dim() == 0) fail("stft", "shape [] has no dimension of time");

  const Int length = x.size(-1);
  const Int before = options.align_to_window ? framing.before_window() : framing.margin;
  const Int after = options.align_to_window ? framing.after_window() : framing.margin;
  const int mode = choice_of("stft", "pad_mode", options.pad_mode,
                             {"constant", "reflect", "replicate", "circular"});
  const Int least_to_pad[] = {0, framing.margin + 1, 1, std::max<Int>(framing.margin, 1)};
  if (length < std::max(least_to_pad[mode], n_fft - before - after)) {
    fail("stft", "a signal of shape ", x.shape(), " is too short for n_fft ", n_fft,
         options.center ? text_from(" and pad_mode \"", options.pad_mode, "\"") : "");
  }
  const auto taper = framing.centered<InPrecision<T, ElementOf<W>>>(WEFT_FORWARD(window));
  auto signal = convert_to<ContainerFor<InPrecision<T, ElementOf<X>>, X>>(WEFT_FORWARD(x));
  if (before + after > 0)
    signal = pad(signal, {before, after}, {.mode = options.center ? options.pad_mode : "constant"});

  const auto frames = transpose(eval(unfold(signal, -1, n_fft, framing.hop) * taper), -1, -2);
  const FourierAxes axes("stft", Direction::forward, onesided ? Halved::result : Halved::neither,
                         frames.shape(), fft::FftOptions{.dim = -2, .norm = framing.norm});
  return axes.transform<ComplexOf<T>>(frames, 0);
}

/// `stft` with a window of ones.
template <Operand X>
auto stft(X&& x, std::int64_t n_fft, const StftOptions& options = {}) {
  return stft(WEFT_FORWARD(x), n_fft, detail::Framing("stft", n_fft, options).rectangle<X>(),
              options);
}

/// The signal whose `stft` is nearest to `x`. It is real unless a complex type is named, as in
/// `istft<std::complex<float>>(x, ...)`.
template <class Named = void, Operand X, Operand W>
auto istft(X&& x, std::int64_t n_fft, W&& window, const IstftOptions& options = {}) {
  using namespace detail;
  using T = NamedOr<Named, PartOf<Promoted<ElementOf<X>, ElementOf<W>>>>;
  static_assert(Complex<ElementOf<X>>, "weft: istft takes complex numbers, as stft gives them");
  static_assert(std::floating_point<PartOf<T>>,
                "weft: istft gives float, double or complex numbers");
  static_assert(Complex<T> || !Complex<ElementOf<W>>,
                "weft: a complex window gives a complex signal; say istft<std::complex<float>>");
  const Framing framing("istft", n_fft, options);
  if (framing.hop > framing.window_size) {
    fail("istft", "the window overlap-add is zero between frames, since hop_length ", framing.hop,
         " is more than win_length ", framing.window_size);
  }
  if (x.dim() < 2 || x.size(-1) == 0) fail("istft", "shape ", x.shape(), " has no frames");
  const bool onesided = options.onesided.value_or(x.size(-2) != n_fft);
  if (const Int wanted = onesided ? n_fft / 2 + 1 : n_fft; x.size(-2) != wanted) {
    fail("istft", "shape ", x.shape(), " does not have the ", wanted, " frequencies of a ",
         onesided ? "one" : "two", "-sided spectrum with n_fft ", n_fft);
  }
  if (onesided && Complex<T>) fail("istft", "a one-sided spectrum has no complex signal");
  if (options.length && (*options.length < 1 || *options.length > max_elements))
    fail("istft", "length cannot be ", options.length->value);

  const auto taper =
      unsqueeze(framing.centered<InPrecision<T, ElementOf<W>>>(WEFT_FORWARD(window)), 1);
  const auto frames = fourier<Complex<T> ? Halved::neither : Halved::argument>(
      "istft", Direction::inverse, convert_to<ContainerFor<ComplexOf<T>, X>>(WEFT_FORWARD(x)),
      fft::FftOptions{.n = n_fft, .dim = -2, .norm = framing.norm});
  const auto total = framing.overlap_add(eval(frames * taper));
  const auto envelope = framing.overlap_add(expand(eval(taper * taper), {n_fft, frames.size(-1)}));

  const Int length = options.length.value_or(total.size(-1) - 2 * framing.margin);
  const auto kept = [&](const auto& y) {
    return slice(y, -1, framing.margin, framing.margin + length);
  };
  require_coverage(framing, detached(kept(envelope)));
  const auto signal = eval(kept(total) / kept(envelope));
  return signal.size(-1) == length
             ? signal
             : padded_along("istft", signal, -1, 0, length - signal.size(-1), 0);
}

/// `istft` with a window of ones.
template <class Named = void, Operand X>
auto istft(X&& x, std::int64_t n_fft, const IstftOptions& options = {}) {
  return istft<Named>(WEFT_FORWARD(x), n_fft,
                      detail::Framing("istft", n_fft, options).rectangle<X>(), options);
}

}  // namespace weft::inline WEFT_TARGET
