// How a library enters the benchmark. Each has a file of its own, with a function for each row.
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// Fills the `count` numbers at `data` from [-scale, scale], by a formula that pytorch.py repeats.
template <class T>
void draw(T* data, std::int64_t count, int seed, double scale = 2) {
  for (std::int64_t i = 0; i < count; ++i) {
    data[i] =
        static_cast<T>(scale * (static_cast<double>((i * i + 7919 * i * seed) % 10007) / 5003 - 1));
  }
}

/// Fills small values of `size` numbers each. Those of 9 are 3x3 matrices that are safe to invert.
inline void draw_small(float* data, std::int64_t count, std::int64_t size) {
  draw(data, count * size, 3);
  for (std::int64_t i = 0; size == 9 && i < count * size; ++i) data[i] += i % 9 % 4 == 0 ? 8.F : 0;
}

/// Makes the compiler assume that `x` is read and written. Given `x` itself, Google Benchmark 1.7
/// lets GCC lose its value.
void hide(auto& x) { benchmark::DoNotOptimize(&x); }

/// One timing of one contestant on one row.
class Heat {
 public:
  Heat(benchmark::State& state, std::vector<double>& answer) : state_(state), answer_(answer) {}

  void time(const auto& statement) {
    statement();
    for ([[maybe_unused]] auto iteration : state_) {
      statement();
      benchmark::ClobberMemory();
    }
  }

  /// Adds to the numbers that all contestants must agree on.
  template <class T>
  void report(const T* data, std::int64_t count) {
    answer_.insert(answer_.end(), data, data + count);
  }

 private:
  benchmark::State& state_;
  std::vector<double>& answer_;
};

struct Entry {
  std::string row;
  std::function<void(Heat&)> run;
};

std::vector<Entry> weft_entries();
std::vector<Entry> weft_small_entries();
std::vector<Entry> weft_network_entries();
std::vector<Entry> weft_simulation_entries();
std::vector<Entry> weft_layer_entries();
std::vector<Entry> weft_whole_entries();
std::vector<Entry> weft_solid_entries();
std::vector<Entry> weft_hessian_entries();
std::vector<Entry> weft_taped_entries();
std::vector<Entry> weft_geometry_entries();
std::vector<Entry> weft_solver_entries();
std::vector<Entry> eigen_solver_entries();
std::vector<Entry> solvers_by_hand_entries();
std::vector<Entry> ceres_solver_entries();
std::vector<Entry> weft_decomposition_entries();
std::vector<Entry> eigen_decomposition_entries();
std::vector<Entry> weft_inference_entries();
std::vector<Entry> eigen_inference_entries();
std::vector<Entry> reading_entries();
std::vector<Entry> float_entries();
std::vector<Entry> loop_value_entries();
std::vector<Entry> residual_entries();
std::vector<Entry> simd_by_hand_entries();
std::vector<Entry> loops_by_hand_entries();
std::vector<Entry> two_thread_entries();
std::vector<Entry> one_thread_entries();
std::vector<Entry> fixed_loop_entries();
std::vector<Entry> ceres_entries();
std::vector<Entry> eigen_entries();

std::vector<Entry> by_roots_entries();
std::vector<Entry> xtensor_entries();
std::vector<Entry> by_hand_entries();

// The sizes and inputs that rows share. No size is a power of two, at which a peer may thrash the
// cache or never meet a ragged end.
inline constexpr std::int64_t vector_size = 70000;
inline constexpr std::int64_t huge_size = 8'000'000;
inline constexpr std::int64_t side = 1000;
inline constexpr std::int64_t matrix_order = 700;  // of the matrices that are decomposed
inline constexpr std::int64_t batch = 250;
inline constexpr std::int64_t features = 500;
inline constexpr std::int64_t particles = 50000;
inline constexpr std::int64_t unknowns = 100000;
inline constexpr std::int64_t tetrahedra = 100000;
inline constexpr std::size_t small_values = 100;

inline constexpr std::array<double, 12> camera_and_point{0.1, -0.2, 0.3,  0.5, -0.4, -6,
                                                         500, -0.1, 0.02, 1,   2,    -1};
inline constexpr std::array<double, 12> corners{0, 0.1, 0, 1.1, 0, 0.1, 0.1, 0.9, 0, 0, 0.2, 1.2};
inline constexpr std::array<double, 9> inverse_rest_shape{1,   0.1,  -0.1, 0.2, 1.1,
                                                          0.1, -0.1, 0.1,  0.9};

/// Two matrices of that order, by rows. The second is symmetric and positive definite.
inline void draw_regular(double* general, double* symmetric) {
  draw(general, matrix_order * matrix_order, 1, 1);
  for (std::int64_t i = 0; i < matrix_order; ++i) general[i * matrix_order + i] += 30;
  for (std::int64_t i = 0; i < matrix_order; ++i) {
    for (std::int64_t j = 0; j < matrix_order; ++j)
      symmetric[i * matrix_order + j] =
          general[i * matrix_order + j] + general[j * matrix_order + i] + (i == j ? 30 : 0);
  }
}

}  // namespace bench
