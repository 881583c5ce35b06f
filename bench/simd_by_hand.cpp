// Loops written with xsimd, on one array for each coordinate, into memory that is already there.
#include <xsimd/xsimd.hpp>

#include "scenes.hpp"

namespace bench {
namespace {

using Floats = xsimd::batch<float>;
using Aligned = std::vector<float, xsimd::aligned_allocator<float, 64>>;
constexpr std::int64_t lanes = Floats::size;
static_assert(oscillators % lanes == 0 && bodies % lanes == 0 && particles % lanes == 0);

/// The rows of `width` numbers, as one array for each column.
Aligned columns_of(const std::vector<float>& rows, std::size_t width) {
  Aligned columns(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    columns[i % width * (rows.size() / width) + i / width] = rows[i];
  return columns;
}

void updates(Heat& heat) {
  Aligned state[] = {columns_of(numbers(oscillators, 1), 1), columns_of(numbers(oscillators, 2), 1),
                     columns_of(numbers(oscillators, 3), 1)};
  const auto run = [p = state[0].data(), v = state[1].data(), power = state[2].data()] {
    for (std::int64_t i = 0; i < oscillators; i += lanes) {
      const Floats x = Floats::load_aligned(p + i);
      const Floats force = -x * (1.F + x * x);
      const Floats next = Floats::load_aligned(v + i) + 0.01F * force;
      (x + 0.01F * next).store_aligned(p + i);
      next.store_aligned(v + i);
      (0.9F * Floats::load_aligned(power + i) + force * next).store_aligned(power + i);
    }
  };
  run();
  for (const Aligned& each : state) heat.report(each.data(), oscillators);
  heat.time(run);
}

void gravity(Heat& heat) {
  const Aligned positions = columns_of(numbers(3 * bodies, 1, 10), 3);
  const std::vector<float> masses = numbers(bodies, 2, 0.5, 1);
  Aligned forces(3 * bodies);
  heat.time([x = positions.data(), mass = masses.data(), out = forces.data()] {
    for (std::int64_t i = 0; i < bodies; i += lanes) {
      Floats here[3];
      Floats total[3] = {0.F, 0.F, 0.F};
      for (int c = 0; c < 3; ++c) here[c] = Floats::load_aligned(x + c * bodies + i);
      for (std::int64_t j = 0; j < bodies; ++j) {
        Floats d[3];
        for (int c = 0; c < 3; ++c) d[c] = x[c * bodies + j] - here[c];
        const Floats inverse = 1.F / sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening);
        const Floats weight = mass[j] * inverse * inverse * inverse;
        for (int c = 0; c < 3; ++c) total[c] += d[c] * weight;
      }
      for (int c = 0; c < 3; ++c) total[c].store_aligned(out + c * bodies + i);
    }
  });
  for (std::int64_t i = 0; i < 3 * bodies; ++i)
    heat.report(forces.data() + i % 3 * bodies + i / 3, 1);
}

template <std::size_t Dimensions>
void nearest_centres(Heat& heat) {
  constexpr std::int64_t width = Dimensions;
  const Aligned points = columns_of(numbers(particles * width, 1), Dimensions);
  const std::vector<float> all_centres = numbers(centres * width, 2);
  Aligned distances(particles);
  std::vector<int> nearest(particles);
  heat.time([&, x = points.data(), centre = all_centres.data()] {
    for (std::int64_t i = 0; i < particles; i += lanes) {
      Floats point[Dimensions];
      for (std::int64_t c = 0; c < width; ++c)
        point[c] = Floats::load_aligned(x + c * particles + i);
      Floats best(1e30F);
      xsimd::batch<int> which(0);
      for (int j = 0; j < centres; ++j) {
        Floats distance(0.F);
        for (std::int64_t c = 0; c < width; ++c) {
          const Floats d = point[c] - centre[j * width + c];
          distance += d * d;
        }
        which = select(xsimd::batch_bool_cast<int>(distance < best), xsimd::batch<int>(j), which);
        best = min(best, distance);
      }
      best.store_aligned(distances.data() + i);
      which.store_unaligned(nearest.data() + i);
    }
  });
  heat.report(distances.data(), particles);
}

}  // namespace

std::vector<Entry> simd_by_hand_entries() {
  return {{"updates", updates},
          {"gravity", gravity},
          {"gravity_broadcasts", gravity},
          {"nearest_3", nearest_centres<3>},
          {"nearest_16", nearest_centres<16>}};
}

}  // namespace bench
