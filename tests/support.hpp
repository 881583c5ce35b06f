// What the tests share. Expected values never come from Weft's loops: the helpers here reach
// elements by plain pointer arithmetic.
#pragma once

#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <catch2/matchers/catch_matchers_templated.hpp>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>
#include <weft/weft.hpp>

/// Checks that an expression throws `weft::Error`, with `text` in its message.
#define CHECK_FAILS(text, ...)                                            \
  CHECK_THAT(::test::failure_of([&] { static_cast<void>(__VA_ARGS__); }), \
             Catch::Matchers::ContainsSubstring(text))

namespace test {

using namespace weft;
using Int = std::int64_t;
using Numbers = std::vector<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class X, class T>
inline constexpr bool holds_type = std::same_as<typename std::remove_cvref_t<X>::value_type, T>;

std::string failure_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

inline Int count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Int{1}, std::multiplies());
}

/// Where the `index`th element of `space` lies, in a tensor that broadcasts to it.
inline Int locate(const Shape& shape, const Strides& strides, const Shape& space, Int index) {
  Int position = 0;
  for (Int back = 1; back <= std::ssize(shape); ++back) {
    const Int size = space.end()[-back];
    if (shape.end()[-back] != 1) position += index % size * strides.end()[-back];
    index /= size;
  }
  return position;
}

/// The elements of a container, broadcast to `space`, in row-major order.
Numbers numbers_of(const auto& x, const Shape& space) {
  Numbers numbers;
  const auto* data = x.data();
  for (Int i = 0, count = count_of(space); i < count; ++i) {
    numbers.push_back(static_cast<double>(data[locate(x.shape(), x.strides(), space, i)]));
  }
  return numbers;
}

Numbers numbers_of(const auto& x) { return numbers_of(eval(x), x.shape()); }

inline bool close(double a, double b, double tolerance) {
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= tolerance * (1 + std::abs(b));
}

/// Matches a tensor or expression by its elements in row-major order and, if given, its shape.
class Holds : public Catch::Matchers::MatcherGenericBase {
 public:
  explicit Holds(Numbers numbers) : numbers_(std::move(numbers)) {}
  Holds(const Shape& shape, Numbers numbers) : numbers_(std::move(numbers)), shape_(shape) {}

  Holds within(double tolerance) && {
    tolerance_ = tolerance;
    return std::move(*this);
  }

  bool match(const auto& x) const { return matches(x.shape(), numbers_of(x)); }

 private:
  bool matches(const Shape& shape, const Numbers& found) const {
    return shape == shape_.value_or(shape) &&
           std::equal(found.begin(), found.end(), numbers_.begin(), numbers_.end(),
                      [&](double a, double b) { return close(a, b, tolerance_); });
  }

  std::string describe() const override {
    std::ostringstream text;
    text << "holds";
    if (shape_) text << " shape " << *shape_ << " and";
    for (std::size_t i = 0; i < std::min<std::size_t>(numbers_.size(), 40); ++i)
      text << ' ' << numbers_[i];
    return text.str();
  }

  Numbers numbers_;
  std::optional<Shape> shape_;
  double tolerance_ = 0;
};

/// 0, 1, 2, ... in a shape.
template <class T = float>
Tensor<T> iota(const Shape& shape) {
  Tensor x = empty<T>(shape);
  for (Int i = 0; i < x.numel(); ++i) x.data()[i] = static_cast<T>(i);
  return x;
}

/// A tensor of indices.
inline Tensor<Int> at(const detail::Braces<Int>& indices) { return tensor<Int>(indices); }

/// Seeded random shapes, values and layouts.
class Dice {
 public:
  explicit Dice(int seed) : random_(static_cast<unsigned>(seed)) {}

  Int between(Int low, Int high) { return std::uniform_int_distribution(low, high)(random_); }
  double real(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  bool one_in(Int n) { return between(1, n) == 1; }

  template <class T = double>
  Tensor<T> reals(const Shape& shape, double low = -2, double high = 2) {
    Tensor x = empty<T>(shape);
    std::generate_n(x.data(), x.numel(), [&] { return static_cast<T>(real(low, high)); });
    return x;
  }

  /// Mixes sizes below, at and above a register, with now and then one that spans many tiles.
  Shape shape(Int most_elements) {
    Shape sizes;
    for (Int rank = between(0, 4); rank > 0; --rank) {
      const Int limits[] = {3, 5, 20, 70, 300, most_elements};
      const Int size = one_in(6) ? Int{8} << between(0, 4) : between(1, limits[between(0, 5)]);
      sizes.push_back(std::min(size, most_elements / count_of(sizes)));
    }
    if (!sizes.empty() && one_in(30)) sizes[0] = 0;
    std::shuffle(sizes.begin(), sizes.end(), random_);
    return sizes;
  }

  /// A shape that broadcasts to `full`.
  Shape part_of(const Shape& full) {
    if (one_in(2)) return full;
    Shape sizes;
    for (const Int size : full) {
      const bool drop = one_in(2);
      if (!drop || !sizes.empty() || one_in(2)) sizes.push_back(drop ? 1 : size);
    }
    return sizes;
  }

  /// Small whole numbers, on which arithmetic is exact in every type, in a random layout:
  /// dimensions in any order, stepped, reversed or padded. The storage has no room to spare at
  /// either end.
  template <class T>
  Tensor<T> scattered(const Shape& sizes) {
    const auto [strides, offset, extent] = arrangement(sizes);
    Tensor storage = empty<T>(extent);
    std::generate_n(storage.data(), extent, [&] {
      return detail::convert_scalar<T>(between(0, 6) - (std::is_signed_v<T> ? 3 : 0));
    });
    return as_strided(storage, sizes, strides, offset);
  }

  struct Arrangement {
    Strides strides;
    Int offset = 0;
    Int extent = 1;
  };

  Arrangement arrangement(const Shape& sizes) {
    Dims order = sizes;
    std::iota(order.begin(), order.end(), 0);
    std::reverse(order.begin(), order.end());
    const bool plain = one_in(3);
    if (!plain && one_in(2)) std::shuffle(order.begin(), order.end(), random_);
    Arrangement result{sizes};
    for (const Int d : order) {
      Int stride = result.extent;
      if (!plain && one_in(3)) stride += between(1, 4);
      const Int span = std::max<Int>(sizes[d] - 1, 0) * stride;
      const bool reversed = !plain && one_in(5);
      result.strides[d] = reversed ? -stride : stride;
      result.offset += reversed ? span : 0;
      result.extent += span;
    }
    return result;
  }

 private:
  std::mt19937 random_;
};

}  // namespace test
