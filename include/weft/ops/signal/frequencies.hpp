// The frequencies of a spectrum, and their order.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/ops/shape/rearrange.hpp"

namespace weft::inline WEFT_TARGET {
namespace fft {

/// The options of `fftfreq` and `rfftfreq`.
struct FftfreqOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal d = 1;  ///< the distance between samples
};

/// The options of `fftshift` and `ifftshift`.
struct FftshiftOptions {
  detail::NamedOnly named_only = {};
  Dims dim = {};  ///< by default, all
};

}  // namespace fft

namespace detail {

template <class T>
Tensor<T> frequencies(const char* operation, Int n, double spacing, bool halved) {
  static_assert(kind_of<T> >= Kind::real, "weft: frequencies are not integers");
  if (n < 0) fail(operation, "a signal cannot have length ", n);
  return generate<T>(operation, halved ? n / 2 + 1 : n, [&](Int k) {
    return static_cast<double>(halved || 2 * k < n ? k : k - n) / static_cast<double>(n) / spacing;
  });
}

auto rolled_halfway(const char* operation, auto&& x, Dims dims, Int sign) {
  const Shape shape = x.shape();
  if (dims.empty()) dims = dims_between(0, rank_of(shape));
  Dims shifts;
  for (const Int d : dims)
    shifts.push_back(sign * (shape[wrap_dim(operation, d, rank_of(shape))] / 2));
  return roll(WEFT_FORWARD(x), dims.empty() ? Dims{0} : shifts, dims);
}

}  // namespace detail

namespace fft {

/// The frequency of each element of an `fft` of length `n`, in cycles per unit of `d`.
template <Element T = float>
Tensor<T> fftfreq(std::int64_t n, const FftfreqOptions& options = {}) {
  return detail::frequencies<T>("fftfreq", n, options.d, false);
}

template <Element T = float>
Tensor<T> fftfreq(std::int64_t n, detail::Scalar auto d) {
  return fftfreq<T>(n, {.d = d});
}

/// The frequency of each of the n / 2 + 1 elements of an `rfft` of length `n`.
template <Element T = float>
Tensor<T> rfftfreq(std::int64_t n, const FftfreqOptions& options = {}) {
  return detail::frequencies<T>("rfftfreq", n, options.d, true);
}

template <Element T = float>
Tensor<T> rfftfreq(std::int64_t n, detail::Scalar auto d) {
  return rfftfreq<T>(n, {.d = d});
}

/// Reorders a spectrum so that its frequencies ascend, with 0 in the middle.
auto fftshift(Operand auto&& x, const FftshiftOptions& options = {}) {
  return detail::rolled_halfway("fftshift", WEFT_FORWARD(x), options.dim, 1);
}

template <std::convertible_to<Dims> D = detail::IntegerList>
auto fftshift(Operand auto&& x, const D& dim) {
  return fftshift(WEFT_FORWARD(x), FftshiftOptions{.dim = dim});
}

/// The inverse of `fftshift`, which differs from it for odd lengths.
auto ifftshift(Operand auto&& x, const FftshiftOptions& options = {}) {
  return detail::rolled_halfway("ifftshift", WEFT_FORWARD(x), options.dim, -1);
}

template <std::convertible_to<Dims> D = detail::IntegerList>
auto ifftshift(Operand auto&& x, const D& dim) {
  return ifftshift(WEFT_FORWARD(x), FftshiftOptions{.dim = dim});
}

}  // namespace fft
}  // namespace weft::inline WEFT_TARGET
