// New tensors, and the properties that they are made from.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

#include "weft/expr/tensor.hpp"
#include "weft/ops/options.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `linspace`.
struct LinspaceOptions {
  detail::NamedOnly named_only = {};
  detail::AnyInteger steps;
};

/// The options of `logspace`.
struct LogspaceOptions {
  detail::NamedOnly named_only = {};
  detail::AnyReal base = 10;
};

namespace detail {

/// `T` if the caller named a type, and otherwise `Default`.
template <class T, class Default>
using NamedOr = std::conditional_t<std::is_void_v<T>, Default, T>;

template <class T>
Tensor<T> filled(const char* operation, const Shape& shape, Scalar auto value) {
  Tensor<T> result = allocate_tensor<T>(operation, shape);
  std::fill_n(data_of(result), result.numel(), convert_scalar<T>(value));
  return result;
}

/// A vector whose `i`th element is `f(i)`.
template <class T>
Tensor<T> generate(const char* operation, Int count, const auto& f) {
  Tensor<T> result = allocate_tensor<T>(operation, count);
  T* elements = data_of(result);
  for (Int i = 0; i < count; ++i) elements[i] = convert_scalar<T>(f(i));
  return result;
}

/// One level of the nested braces that `tensor` takes: a number, or a list of further levels.
template <class T>
class Braces {
 public:
  Braces(Scalar auto number) : number_(convert_scalar<T>(number)), is_number_(true) {}
  Braces(std::initializer_list<Braces> entries) : entries_(entries) {}
  Braces() = default;

  bool is_number() const { return is_number_; }
  T number() const { return number_; }
  const Braces* begin() const { return entries_.begin(); }
  const Braces* end() const { return entries_.end(); }

 private:
  std::initializer_list<Braces> entries_;  // alive until the call that it was written in returns
  T number_{};
  bool is_number_ = false;
};

template <class R>
concept NestedRange = !Operand<R> && requires(const R& range) {
  std::begin(range);
  std::end(range);
};

template <class R>
struct Innermost {
  using type = R;
};
template <NestedRange R>
struct Innermost<R>
    : Innermost<std::remove_cvref_t<decltype(*std::begin(std::declval<const R&>()))>> {};

/// Reads nested braces or ranges into a tensor, whose shape the first entry at each depth decides.
template <class T>
class NestedReader {
 public:
  static Tensor<T> read(const auto& nested) {
    NestedReader reader;
    reader.measure(nested);
    Tensor<T> result = allocate_tensor<T>("tensor", reader.shape_);
    reader.next_ = data_of(result);
    reader.copy(nested, 0);
    return result;
  }

 private:
  template <class R>
  void measure(const R& nested) {  // NOLINT(misc-no-recursion): as deep as the braces
    if constexpr (NestedRange<R>) {
      if constexpr (std::same_as<R, Braces<T>>) {
        if (nested.is_number()) return;
      }
      shape_.push_back(std::distance(std::begin(nested), std::end(nested)));
      if (shape_[-1] > 0) measure(*std::begin(nested));
    }
  }

  template <class R>
  void copy(const R& nested, Int depth) {  // NOLINT(misc-no-recursion)
    if constexpr (NestedRange<R>) {
      if constexpr (std::same_as<R, Braces<T>>) {
        if (nested.is_number()) return copy(nested.number(), depth);
      }
      const Int count = std::distance(std::begin(nested), std::end(nested));
      if (depth >= rank_of(shape_) || count != shape_[depth]) ragged(depth);
      for (const auto& entry : nested) copy(entry, depth + 1);
    } else {
      if (depth != rank_of(shape_)) ragged(depth);
      *next_++ = convert_scalar<T>(nested);
    }
  }

  [[noreturn]] void ragged(Int depth) const {
    fail("tensor", "the entries at depth ", depth, " differ in length; the first give shape ",
         shape_);
  }

  Shape shape_;
  T* next_ = nullptr;
};

}  // namespace detail

/// A tensor of the numbers in nested braces: `tensor<float>({{1, 2}, {3, 4}})`. A lone
/// number is 0-d.
template <Element T = float>
Tensor<T> tensor(const std::type_identity_t<detail::Braces<T>>& numbers) {
  return detail::NestedReader<T>::read(numbers);
}

/// A copy of a range of numbers, or of ranges of them. The element type is theirs unless named.
template <class T = void, detail::NestedRange R>
auto tensor(const R& numbers) {
  return detail::NestedReader<detail::NamedOr<T, typename detail::Innermost<R>::type>>::read(
      numbers);
}

/// A tensor whose elements are not initialized.
template <Element T = float>
Tensor<T> empty(const Shape& shape) {
  return detail::allocate_tensor<T>("empty", shape);
}

/// A tensor of zeros.
template <Element T = float>
Tensor<T> zeros(const Shape& shape) {
  return detail::filled<T>("zeros", shape, 0);
}

/// A tensor of ones.
template <Element T = float>
Tensor<T> ones(const Shape& shape) {
  return detail::filled<T>("ones", shape, 1);
}

/// A tensor in which every element is `value`. Unless the element type is named, it is `bool`,
/// `std::int64_t`, `float` or `std::complex<float>`, according to the kind of `value`.
template <class T = void, detail::Scalar S>
auto full(const Shape& shape, S value) {
  return detail::filled<detail::NamedOr<T, detail::DefaultElement<S>>>("full", shape, value);
}

/// An uninitialized tensor with the shape of `x` and, unless another is named, its element type.
/// The result of a `_like` function is never tracked.
template <class T = void, Operand X>
auto empty_like(const X& x) {
  return empty<detail::NamedOr<T, detail::ElementOf<X>>>(x.shape());
}

/// A tensor filled with `value`, with the shape and by default the element type of `x`.
template <class T = void, Operand X>
auto full_like(const X& x, detail::Scalar auto value) {
  return full<detail::NamedOr<T, detail::ElementOf<X>>>(x.shape(), value);
}

/// Zeros, with the shape and by default the element type of `x`.
template <class T = void>
auto zeros_like(const Operand auto& x) {
  return full_like<T>(x, 0);
}

/// Ones, with the shape and by default the element type of `x`.
template <class T = void>
auto ones_like(const Operand auto& x) {
  return full_like<T>(x, 1);
}

/// Another name of `full_like`.
auto fill(const Operand auto& x, detail::Scalar auto value) { return full_like(x, value); }

/// An uninitialized tensor of `shape`, by default with the element type of the first argument.
template <class T = void, Operand X>
auto new_empty(const X& /*x*/, const Shape& shape) {
  return empty<detail::NamedOr<T, detail::ElementOf<X>>>(shape);
}

/// A tensor of `shape` filled with `value`, by default with the element type of the first argument.
template <class T = void, Operand X>
auto new_full(const X& /*x*/, const Shape& shape, detail::Scalar auto value) {
  return full<detail::NamedOr<T, detail::ElementOf<X>>>(shape, value);
}

/// Zeros of `shape`, by default with the element type of `x`.
template <class T = void>
auto new_zeros(const Operand auto& x, const Shape& shape) {
  return new_full<T>(x, shape, 0);
}

/// Ones of `shape`, by default with the element type of `x`.
template <class T = void>
auto new_ones(const Operand auto& x, const Shape& shape) {
  return new_full<T>(x, shape, 1);
}

/// A 0-d tensor.
template <Element T = float>
Tensor<T> scalar_tensor(detail::Scalar auto value) {
  return full<T>({}, value);
}

/// Ones on the diagonal and zeros elsewhere.
template <Element T = float>
Tensor<T> eye(std::int64_t rows, std::int64_t columns) {
  Tensor<T> result = detail::filled<T>("eye", {rows, columns}, 0);
  for (std::int64_t i = 0; i < std::min(rows, columns); ++i)
    detail::data_of(result)[i * columns + i] = T{1};
  return result;
}

template <Element T = float>
Tensor<T> eye(std::int64_t size) {
  return eye<T>(size, size);
}

/// `start`, `start + step`, ... up to but not including `end`. Unless named, the type is
/// `std::int64_t` if all three are integers, and otherwise `float`.
template <class T = void, detail::Scalar A, detail::Scalar B, detail::Scalar C = int>
auto arange(A start, B end, C step = 1) {
  using namespace detail;
  using Default = DefaultElement<decltype(start + end + step)>;
  using Exact = std::conditional_t<std::integral<Default>, Int, double>;
  const auto first = static_cast<Exact>(start);
  const auto last = static_cast<Exact>(end);
  const auto stride = static_cast<Exact>(step);
  if (stride == 0) fail("arange", "the step cannot be 0");
  if (stride > 0 ? last < first : last > first) fail("arange", "the step leads away from the end");

  if constexpr (std::integral<Exact>) {
    // The arithmetic is unsigned, since the distance between two int64s may not fit in one.
    const auto word = [](Int i) { return static_cast<std::uint64_t>(i); };
    const std::uint64_t distance = stride > 0 ? word(last) - word(first) : word(first) - word(last);
    const AnyInteger count =
        distance == 0 ? 0 : (distance - 1) / (stride > 0 ? word(stride) : 0 - word(stride)) + 1;
    return generate<NamedOr<T, Default>>("arange", count, [&](Int i) {
      return static_cast<Int>(word(first) + word(i) * word(stride));
    });
  } else {
    // The ends are halved where their distance could overflow.
    const double unit = std::max(std::abs(first), std::abs(last)) > 0x1p1000 ? 2 : 1;
    const double steps = (last / unit - first / unit) / stride * unit;
    const double count = steps == 0 && first != last ? 1 : std::ceil(steps);
    if (!(count < static_cast<double>(max_elements)))
      fail("arange", "the range is not finite, or too long");
    const double start_part = first / unit;
    const double stride_part = stride / unit;
    return generate<NamedOr<T, Default>>("arange", static_cast<Int>(count), [&](Int i) {
      return i == 0 ? first : (start_part + static_cast<double>(i) * stride_part) * unit;
    });
  }
}

/// 0, 1, ... up to but not including `end`.
template <class T = void>
auto arange(detail::Scalar auto end) {
  return arange<T>(0, end);
}

/// `steps` evenly spaced numbers, of which the first is `start` and the last `end`.
template <Element T = float>
Tensor<T> linspace(double start, double end, std::int64_t steps) {
  const auto gaps = static_cast<double>(std::max<std::int64_t>(steps, 2) - 1);
  // Where the distance between the ends could overflow, or a step underflow, each number is a
  // weighted mean of the ends instead.
  if (std::max(std::abs(start), std::abs(end)) > 0x1p1000 || std::abs(end - start) < 0x1p-900) {
    return detail::generate<T>("linspace", steps, [&](std::int64_t i) {
      const auto taken = static_cast<double>(i);
      if (i == 0 || start == end) return start;
      return i == steps - 1 ? end : (gaps - taken) / gaps * start + taken / gaps * end;
    });
  }
  const double step = (end - start) / gaps;
  return detail::generate<T>("linspace", steps, [&](std::int64_t i) {
    return 2 * i < steps ? start + step * static_cast<double>(i)
                         : end - step * static_cast<double>(steps - 1 - i);
  });
}

template <Element T = float>
Tensor<T> linspace(double start, double end, const LinspaceOptions& options) {
  return linspace<T>(start, end, options.steps);
}

/// `base` to the powers `linspace(start, end, steps)`.
template <Element T = float>
Tensor<T> logspace(double start, double end, std::int64_t steps, double base = 10) {
  const auto powers = linspace<detail::Deferred<double, T>>(start, end, steps);
  return detail::generate<T>("logspace", steps, [&](std::int64_t i) {
    return std::pow(base, detail::data_of(powers)[i]);
  });
}

template <Element T = float, std::same_as<LogspaceOptions> O = LogspaceOptions>
Tensor<T> logspace(double start, double end, std::int64_t steps, const O& options) {
  return logspace<T>(start, end, steps, options.base.value);
}

/// The number of elements.
std::int64_t numel(const Operand auto& x) { return x.numel(); }

/// Whether the elements are `half`, `bfloat16`, `float` or `double`.
template <Operand X>
constexpr bool is_floating_point(const X& /*x*/) {
  return detail::kind_of<detail::ElementOf<X>> == detail::Kind::real;
}

/// Whether the elements are complex.
template <Operand X>
constexpr bool is_complex(const X& /*x*/) {
  return detail::Complex<detail::ElementOf<X>>;
}

}  // namespace weft::inline WEFT_TARGET
