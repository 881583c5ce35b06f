// The functions that math.cpp measures. They are compiled apart from it, so that they alone can be
// given a host's flags.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

namespace test {

/// A function on arrays, which runs a SIMD loop, and on single numbers. Most read only `x`.
template <class T>
struct Forms {
  void (*arrays)(const T* x, const T* y, T* results, std::int64_t count);
  T (*numbers)(T x, T y);
};

using BothForms = std::tuple<Forms<float>, Forms<double>>;

BothForms function_named(std::string_view name);

bool built_with_fast_math();

}  // namespace test
