// Checks of numbers that are far from 1, where only the relative error means anything.
#pragma once

#include "support.hpp"

namespace test {

/// Matches elements in row-major order, each within a share of its own size. Zeros, infinities and
/// NaN must be met exactly.
class Near : public Catch::Matchers::MatcherGenericBase {
 public:
  explicit Near(Numbers numbers, double share = 2e-6)
      : numbers_(std::move(numbers)), share_(share) {}

  bool match(const auto& x) const {
    const Numbers found = numbers_of(x);
    return std::equal(
        found.begin(), found.end(), numbers_.begin(), numbers_.end(), [&](double a, double b) {
          return std::isfinite(b) ? std::abs(a - b) <= share_ * std::abs(b) : close(a, b, 0);
        });
  }

 private:
  std::string describe() const override {
    std::ostringstream text;
    text << "is near";
    for (const double number : numbers_) text << ' ' << number;
    return text.str();
  }

  Numbers numbers_;
  double share_;
};

/// The gradient of `sum(f(x) * weight)`.
template <class T>
Tensor<T> pulled_back(std::type_identity_t<Var<T> (*)(const Var<T>&)> f, const Tensor<T>& x,
                      double weight = 1) {
  const Var<T> leaf(x);
  const Var<T> y = f(leaf);
  y.backward(full<T>(y.shape(), weight));
  return leaf.grad();
}

}  // namespace test

/// A function of `x` whose result is the same kind of container.
#define OF_X(...) []<class C>(const C& x) -> C { return __VA_ARGS__; }
