// The inputs of the rows of whole computations. with_jax.py makes the same ones.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "contest.hpp"

namespace bench {

inline constexpr std::int64_t options = 1'000'000;
inline constexpr std::int64_t oscillators = 250'000;
inline constexpr std::int64_t bodies = 2000;
inline constexpr std::int64_t centres = 60;
inline constexpr std::int64_t vertices = 10'000;
inline constexpr std::int64_t bones = 60;
inline constexpr std::int64_t pond = 500;
inline constexpr std::int64_t spectra = 1000;
inline constexpr std::int64_t readings = 10'000;
inline constexpr int pond_steps = 100;
inline constexpr float softening = 0.1F;

/// `count` numbers that are at most `scale` from `middle`.
template <class T = float>
std::vector<T> numbers(std::int64_t count, int seed, double scale = 1, double middle = 0) {
  std::vector<T> all(static_cast<std::size_t>(count));
  draw(all.data(), count, seed, scale);
  for (T& each : all) each += static_cast<T>(middle);
  return all;
}

/// Four bones for each vertex.
inline std::vector<int> bone_numbers() {
  std::vector<int> all(4 * vertices);
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = static_cast<int>((i / 40 + i % 4 * 7) % bones);
  return all;
}

/// A noisy decay, to be fitted by b[0] exp(-b[1] t) + b[2].
struct Decay {
  Decay() {
    for (std::size_t i = 0; i < t.size(); ++i) y[i] += 2.5 * std::exp(-1.3 * t[i]) + 0.5;
  }

  std::vector<double> t = numbers<double>(readings, 1, 2, 2);
  std::vector<double> y = numbers<double>(readings, 2, 0.1);
  std::array<double, 3> start{1, 0.5, 0};
};

/// A deformed block of 15 x 15 x 15 cubes, each cut into six tetrahedra.
struct Solid {
  static constexpr int across = 16;  // points
  static constexpr std::int64_t points = std::int64_t{across} * across * across;
  static constexpr std::int64_t elements = 20250;
  static constexpr std::int64_t springs = 3 * elements;

  Solid() {
    for (int p = 0; p < points; ++p) {
      const std::array<int, 3> at{p / across / across, p / across % across, p % across};
      for (int d = 0; d < 3; ++d) x.data()[3 * p + d] += at.data()[d];
      if (at[0] < across - 1 && at[1] < across - 1 && at[2] < across - 1) add_cube(p);
    }
  }

  std::vector<double> x = numbers<double>(3 * points, 1, 0.1);
  std::vector<int> tetrahedra;
  std::vector<double> rest;  // the inverse of each one's edges, before the deformation
  std::vector<int> ends;     // of a spring along three edges of each

 private:
  /// Each tetrahedron walks across the cube along the three axes, in one of their orders.
  void add_cube(int first) {
    constexpr int steps[] = {across * across, across, 1};
    constexpr int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    for (const auto& order : orders) {
      std::array<double, 9> inverse{};
      tetrahedra.push_back(first);
      for (int edge = 0; edge < 3; ++edge) {
        ends.push_back(tetrahedra.back());
        tetrahedra.push_back(tetrahedra.back() + steps[order[edge]]);
        ends.push_back(tetrahedra.back());
        inverse.data()[3 * order[edge] + edge] = 1;
        if (edge > 0) inverse.data()[3 * order[edge] + edge - 1] = -1;
      }
      rest.insert(rest.end(), inverse.begin(), inverse.end());
    }
  }
};

}  // namespace bench
