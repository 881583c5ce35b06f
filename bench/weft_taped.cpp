// Weft's entries for gradients of loops on Fixed values, and the values that they are held against.
#include <weft/autodiff.hpp>

#include "weft.hpp"

namespace bench {
namespace {

/// Twenty steps of a ring of pendulums, each of which pulls on the next.
constexpr auto ring = [](auto x) {
  constexpr std::int64_t n = decltype(x)::numel();
  for (int step = 0; step < 20; ++step) {
    auto next = x;
    for (std::int64_t i = 0; i < n; ++i) next[i] = x[(i + 1) % n];
    x = x + 0.05 * (next * x - sin(x));
  }
  return sum(square(x));
};

template <std::int64_t N>
void alone(Heat& heat, const auto& f, const auto& value_of) {
  Fixed<float, N> x(input(N, 1, 0.5));
  auto y = f(x);
  heat.time([&] {
    hide(x);
    y = f(x);
    hide(y);
  });
  heat.report(value_of(y).data(), 1);
}

template <std::int64_t N>
void in_lanes(Heat& heat, const auto& f, const auto& value_of) {
  const Tensor x = input({1000, N}, 1, 0.5);
  assign(heat, [&] { return value_of(vmap<Fixed<float, N>>(f)(x)); });
}

std::vector<Entry> entries_for(auto f, auto value_of) {
  return {{"loop_3", [=](Heat& heat) { alone<3>(heat, f, value_of); }},
          {"loop_24", [=](Heat& heat) { alone<24>(heat, f, value_of); }},
          {"loops_3", [=](Heat& heat) { in_lanes<3>(heat, f, value_of); }},
          {"loops_24", [=](Heat& heat) { in_lanes<24>(heat, f, value_of); }}};
}

}  // namespace

std::vector<Entry> weft_taped_entries() {
  return entries_for(value_and_grad(taped(ring)), [](const auto& both) { return both.value; });
}

std::vector<Entry> loop_value_entries() {
  return entries_for(ring, [](const auto& value) { return value; });
}

}  // namespace bench
