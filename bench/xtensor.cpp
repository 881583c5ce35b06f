// Containers of fixed rank, xsimd, `noalias`, and immediate reductions.
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>

#include "contest.hpp"

namespace bench {
namespace {

using Vector = xt::xtensor<float, 1>;
using Matrix = xt::xtensor<float, 2>;
constexpr auto immediate = xt::evaluation_strategy::immediate;

template <class... Sizes>
auto input(int seed, Sizes... sizes) {
  auto x = xt::xtensor<float, sizeof...(sizes)>::from_shape({static_cast<std::size_t>(sizes)...});
  draw(x.data(), std::ssize(x), seed);
  return x;
}

/// Times `statement(y)`.
template <class Array>
void compute(Heat& heat, const auto& statement) {
  Array y;
  heat.time([&] { statement(y); });
  heat.report(y.data(), std::ssize(y));
}

void arithmetic(Heat& heat, std::int64_t n) {
  const Vector a = input(1, n), b = input(2, n), c = input(3, n), d = input(4, n);
  compute<Vector>(heat, [&](Vector& y) { xt::noalias(y) = a * b + c * d - 0.5F; });
}

void transcendental(Heat& heat) {
  const Vector a = input(1, vector_size), b = input(2, vector_size), c = input(3, vector_size);
  compute<Vector>(heat, [&](Vector& y) {
    xt::noalias(y) = xt::tanh(a) * xt::exp(-b * b) + 1.0F / (1.0F + xt::exp(-c));
  });
}

void masked(Heat& heat) {
  const Vector a = input(1, vector_size), b = input(2, vector_size);
  compute<Vector>(heat, [&](Vector& y) { xt::noalias(y) = xt::where(a > 0.0F, a * b, b * 0.1F); });
}

void row_broadcast(Heat& heat) {
  const Matrix x = input(1, batch, features);
  const Vector m = input(2, features), g = input(3, features), b = input(4, features);
  compute<Matrix>(heat, [&](Matrix& y) { xt::noalias(y) = (x - m) * g + b; });
}

void column_broadcast(Heat& heat) {
  const Matrix x = input(1, batch, features), s = input(2, batch, 1), t = input(3, batch, 1);
  compute<Matrix>(heat, [&](Matrix& y) { xt::noalias(y) = (x - s) * t; });
}

void short_rows(Heat& heat) {
  const Matrix p = input(1, particles, 3), v = input(2, particles, 3);
  const Vector g = input(3, 3);
  compute<Matrix>(heat, [&](Matrix& y) { xt::noalias(y) = p + v * 0.01F + g; });
}

void short_columns(Heat& heat) {
  const Matrix p = input(1, particles, 3), v = input(2, particles, 3), m = input(3, particles, 1);
  compute<Matrix>(heat, [&](Matrix& y) { xt::noalias(y) = p + v * m; });
}

void transposed(Heat& heat) {
  const Matrix a = input(1, side, side), b = input(2, side, side);
  compute<Matrix>(heat, [&](Matrix& y) { xt::noalias(y) = a + xt::transpose(b); });
}

void stencil(Heat& heat) {
  const Matrix u = input(1, side, side);
  const auto at = [&](std::int64_t i, std::int64_t j) {
    return xt::view(u, xt::range(i, side - 2 + i), xt::range(j, side - 2 + j));
  };
  compute<Matrix>(heat, [&](Matrix& y) {
    xt::noalias(y) = at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4.0F * at(1, 1);
  });
}

void stepped(Heat& heat) {
  constexpr std::int64_t n = 2 * vector_size;
  const Vector a = input(1, n), b = input(2, n);
  compute<Vector>(heat, [&](Vector& y) {
    xt::noalias(y) = xt::view(a, xt::range(0, n, 2)) * xt::view(b, xt::range(1, n, 2));
  });
}

void distance(Heat& heat) {
  const Matrix a = input(1, side, side), b = input(2, side, side);
  compute<Vector>(heat, [&](Vector& y) { y = {xt::sum(xt::square(a - b), immediate)()}; });
}

void sum_along(Heat& heat, std::size_t dim) {
  const Matrix a = input(1, side, side);
  compute<Vector>(heat, [&](Vector& y) { xt::noalias(y) = xt::sum(a, {dim}, immediate); });
}

void softmax(Heat& heat) {
  const Matrix a = input(1, side, side);
  compute<Matrix>(heat, [&](Matrix& y) {
    xt::noalias(y) = xt::exp(a - xt::amax(a, {1}, xt::keep_dims | immediate));
    xt::noalias(y) /= xt::sum(y, {1}, xt::keep_dims | immediate);
  });
}

}  // namespace

std::vector<Entry> xtensor_entries() {
  return {{"arithmetic_16", [](Heat& heat) { arithmetic(heat, 16); }},
          {"arithmetic_1000", [](Heat& heat) { arithmetic(heat, 1000); }},
          {"arithmetic_8M", [](Heat& heat) { arithmetic(heat, huge_size); }},
          {"transcendental", transcendental},
          {"masked", masked},
          {"row_broadcast", row_broadcast},
          {"column_broadcast", column_broadcast},
          {"short_rows", short_rows},
          {"short_rows_dynamic", short_rows},
          {"short_columns", short_columns},
          {"short_columns_dynamic", short_columns},
          {"transposed", transposed},
          {"stencil", stencil},
          {"stepped", stepped},
          {"distance", distance},
          {"sum_0", [](Heat& heat) { sum_along(heat, 0); }},
          {"sum_1", [](Heat& heat) { sum_along(heat, 1); }},
          {"softmax", softmax}};
}

}  // namespace bench
