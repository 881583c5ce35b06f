// Which inputs each result of a convolution reads, along one dimension.
//
// All the results of a convolution use all its taps. Those of a transposed one with the stride s
// fall into s *phases*, each of which is an ordinary convolution with every s-th tap.
#pragma once

#include <algorithm>
#include <limits>

#include "weft/core/memory.hpp"
#include "weft/kernels/window.hpp"

namespace weft::detail {

/// The results `first + j * result_step` read the inputs `offset + j * input_step`, for each tap.
struct Phase {
  struct Tap {
    Int number;
    Int offset;
  };

  /// The values of `j` that give results in this range.
  Range within(Range results) const {
    const auto before = [&](Int end) { return (end - first + result_step - 1) / result_step; };
    return {before(results.begin), before(results.end)};
  }

  Int first;
  Int result_step;
  Int input_step;
  Vector<Tap> taps;
};

/// The phases of dimension `d`, which has so many `results`.
inline Vector<Phase> phases_of(const SlidingWindow& window, Int d, Int results, bool transposed) {
  const Int count = transposed ? window.stride[d] : 1;
  Vector<Phase> phases;
  for (Int first = 0; first < std::min(count, results); ++first) {
    Phase& phase = phases.emplace_back(Phase{first, count, transposed ? 1 : window.stride[d], {}});
    for (Int tap = 0; tap < window.kernel[d]; ++tap) {
      const Int reach = tap * window.dilation[d] - window.before[d];
      if (!transposed) phase.taps.push_back({tap, reach});
      if (transposed && (first - reach) % count == 0)
        phase.taps.push_back({tap, (first - reach) / count});
    }
  }
  return phases;
}

/// The inputs that some `results` read, padding included.
inline Range inputs_for(const Vector<Phase>& phases, Range results) {
  Range inputs{std::numeric_limits<Int>::max(), std::numeric_limits<Int>::min()};
  for (const Phase& phase : phases) {
    const Range own = phase.within(results);
    for (const Phase::Tap& tap : phase.taps) {
      if (own.size() == 0) break;
      inputs.begin = std::min(inputs.begin, tap.offset + own.begin * phase.input_step);
      inputs.end = std::max(inputs.end, tap.offset + (own.end - 1) * phase.input_step + 1);
    }
  }
  return inputs.begin < inputs.end ? inputs : Range{};
}

}  // namespace weft::detail
