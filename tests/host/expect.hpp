// Checks for programs that cannot have Catch2, and that hold under -ffast-math.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace host {

inline int failures = 0;

inline bool expect(const char* what, double found, double wanted, double tolerance = 1e-5) {
  const volatile auto bits = std::bit_cast<std::uint64_t>(found);
  const bool finite = (bits >> 52 & 0x7ff) != 0x7ff;
  if (finite && std::abs(found - wanted) <= tolerance * (1 + std::abs(wanted))) return true;
  std::printf("%s: %.9g instead of %.9g\n", what, found, wanted);
  ++failures;
  return false;
}

/// The elements of a container, in row-major order.
void expect_all(const char* what, const auto& found, const std::vector<double>& wanted,
                double tolerance = 1e-5) {
  if (!expect(what, static_cast<double>(found.numel()), static_cast<double>(wanted.size()), 0))
    return;
  auto next = wanted.begin();
  for (const auto each : found) {
    if (!expect(what, static_cast<double>(each), *next++, tolerance)) return;
  }
}

}  // namespace host
