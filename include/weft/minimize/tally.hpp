// The value of an energy, with the measure of its own precision.
#pragma once

#include <cmath>

#include "weft/simd/strict.hpp"

namespace weft::detail {

/// A sum, and that of the sizes of its terms, which is what its rounding errors depend on.
struct Tally {
  void add(double term) {
    const double next = value + term;
    error += std::abs(value) > std::abs(term) ? value - next + term : term - next + value;
    value = next, size += std::abs(term);
  }
  Tally settled() const { return {simd::is_finite(value) ? value + error : value, size}; }

  double value = 0;
  double size = 0;
  double error = 0;
};

}  // namespace weft::detail
