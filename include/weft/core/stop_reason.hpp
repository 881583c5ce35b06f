// Why an iteration ended.
#pragma once

#include <cstdint>
#include <iosfwd>

namespace weft {

/// Why a solver stopped. It prints as a phrase, and its result says whether that counts as
/// converged.
enum class StopReason : std::uint8_t {
  tolerance,   ///< the tolerance was met
  rounding,    ///< rounding errors allow no better answer
  iterations,  ///< the iterations ran out
  stalled,     ///< no step lowers the value, although its derivatives say that one should
  not_finite,  ///< an infinity or a NaN turned up
  indefinite,  ///< the matrix is not positive definite
  singular,    ///< the residuals have ceased to depend on a parameter
};

/// The reason in words.
constexpr const char* describe(StopReason reason) {
  constexpr const char* phrases[] = {
      "the tolerance was met",
      "rounding errors allow no better answer",
      "the iterations ran out",
      "no step lowers the value, although its derivatives say that one should",
      "an infinity or a NaN turned up",
      "the matrix is not positive definite",
      "the residuals have ceased to depend on a parameter",
  };
  return phrases[static_cast<int>(reason)];
}

/// Prints the reason in words.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             StopReason reason) {
  return out << describe(reason);
}

}  // namespace weft
