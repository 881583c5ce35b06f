#include <weft/autodiff.hpp>

#include "weft.hpp"

namespace bench {
namespace {

void arithmetic(Heat& heat, std::int64_t n) {
  const Tensor a = input(n, 1), b = input(n, 2), c = input(n, 3), d = input(n, 4);
  assign(heat, [&] { return a * b + c * d - 0.5; });
}

void transcendental(Heat& heat) {
  const Tensor a = input(vector_size, 1), b = input(vector_size, 2), c = input(vector_size, 3);
  assign(heat, [&] { return tanh(a) * exp(-b * b) + sigmoid(c); });
}

void masked(Heat& heat) {
  const Tensor a = input(vector_size, 1), b = input(vector_size, 2);
  assign(heat, [&] { return where(a > 0, a * b, b * 0.1); });
}

void row_broadcast(Heat& heat) {
  const Tensor x = input({batch, features}, 1);
  const Tensor m = input(features, 2), g = input(features, 3), b = input(features, 4);
  assign(heat, [&] { return (x - m) * g + b; });
}

void column_broadcast(Heat& heat) {
  const Tensor x = input({batch, features}, 1), s = input({batch, 1}, 2), t = input({batch, 1}, 3);
  assign(heat, [&] { return (x - s) * t; });
}

void short_rows(Heat& heat) {
  const Tensor p = input({particles, 3}, 1), v = input({particles, 3}, 2), g = input(3, 3);
  assign(heat, [&] { return p + v * 0.01 + g; });
}

void short_columns(Heat& heat) {
  const Tensor p = input({particles, 3}, 1), v = input({particles, 3}, 2);
  const Tensor m = input({particles, 1}, 3);
  assign(heat, [&] { return p + v * m; });
}

void transposed(Heat& heat) {
  const Tensor a = input({side, side}, 1), b = input({side, side}, 2);
  assign(heat, [&] { return a + t(b); });
}

void stencil(Heat& heat) {
  const Tensor u = input({side, side}, 1);
  const Slice low(none, -2), mid(1, -1), high(2, none);
  assign(heat, [&] {
    return u[{low, mid}] + u[{high, mid}] + u[{mid, low}] + u[{mid, high}] - 4 * u[{mid, mid}];
  });
}

void stepped(Heat& heat) {
  const Tensor a = input(2 * vector_size, 1), b = input(2 * vector_size, 2);
  assign(heat, [&] { return a[Slice(0, none, 2)] * b[Slice(1, none, 2)]; });
}

void distance(Heat& heat) {
  const Tensor a = input({side, side}, 1), b = input({side, side}, 2);
  assign(heat, [&] { return sum(square(a - b)); });
}

void absolute_distance(Heat& heat) {
  const Tensor a = input(unknowns, 1), b = input(unknowns, 2);
  assign(heat, [&] { return sum(abs(a - b)); });
}

void on_positive(Heat& heat, const auto& f) {
  const Tensor x = abs(input(vector_size, 1)) + 0.1;
  assign(heat, [&] { return f(x); });
}

void power(Heat& heat) {
  on_positive(heat, [](const auto& x) { return pow(x, -1.5); });
}
void power_by_roots(Heat& heat) {
  on_positive(heat, [](const auto& x) { return rsqrt(x) / x; });
}

void sum_along(Heat& heat, int dim) {
  const Tensor a = input({side, side}, 1);
  assign(heat, [&] { return sum(a, dim); });
}

void softmax_of_rows(Heat& heat) {
  const Tensor a = input({side, side}, 1);
  assign(heat, [&] { return softmax(a, 1); });
}

void with_gradient(Heat& heat, const auto& f) {
  const auto objective = value_and_grad(f);
  const Tensor x = input<double>(unknowns, 1);
  heat.time([&] { benchmark::DoNotOptimize(objective(x)); });
  const auto [value, gradient] = objective(x);
  heat.report(value.data(), 1);
  heat.report(gradient.data(), unknowns);
}

void rosenbrock(Heat& heat) {
  with_gradient(heat, [](auto x) {
    const auto head = x[Slice(none, -1)];
    return sum(100 * square(x[Slice(1, none)] - square(head)) + square(1 - head));
  });
}

void soft_maximum(Heat& heat) {
  with_gradient(heat, [](auto x) { return logsumexp(x); });
}

}  // namespace

std::vector<Entry> weft_entries() {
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
          {"absolute_distance", absolute_distance},
          {"power", power},
          {"sum_0", [](Heat& heat) { sum_along(heat, 0); }},
          {"sum_1", [](Heat& heat) { sum_along(heat, 1); }},
          {"softmax", softmax_of_rows},
          {"rosenbrock", rosenbrock},
          {"logsumexp", soft_maximum}};
}

std::vector<Entry> by_roots_entries() { return {{"power", power_by_roots}}; }

}  // namespace bench
