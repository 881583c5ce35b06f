// What the files of Weft's entries share.
#pragma once

#include <weft/tensor.hpp>

#include "contest.hpp"

namespace bench {

using namespace weft;

template <class T = float>
Tensor<T> input(const Shape& shape, int seed, double scale = 2) {
  Tensor x = empty<T>(shape);
  draw(x.data(), x.numel(), seed, scale);
  return x;
}

/// `count` scattered numbers below `limit`.
inline Tensor<std::int64_t> indices(std::int64_t count, std::int64_t limit) {
  Tensor x = empty<std::int64_t>(count);
  for (std::int64_t i = 0; i < count; ++i) x(i) = i * 7919 % limit;
  return x;
}

/// Times `y = statement()`, and reports the first result.
template <class T = float>
void assign(Heat& heat, const auto& statement) {
  Tensor<T> y = statement();
  heat.report(y.data(), y.numel());
  heat.time([&] { y = statement(); });
}

}  // namespace bench
