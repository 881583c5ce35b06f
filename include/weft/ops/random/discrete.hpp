// Distributions of integers.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

#include "weft/ops/random/continuous.hpp"
#include "weft/ops/reduce/scan.hpp"
#include "weft/ops/reduce/search.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `multinomial`.
struct MultinomialOptions {
  detail::NamedOnly named_only = {};
  detail::OptionalInteger num_samples = none;  ///< if it is not given by position
  bool replacement = false;
  detail::AnyGenerator generator = {};
};

namespace detail {

/// Integers below `count`, as floor(count * u) for a fraction u of 128 bits, so that no value is
/// favoured by more than 2^-64. This is long multiplication in words of 32 bits.
WEFT_INLINE auto below(const auto& count, const auto& first, const auto& second) {
  constexpr std::uint64_t word = 0xffffffff;
  const auto lower = count & word;
  const auto upper = count >> 32;
  decltype(cast<std::uint64_t>(first.low)) carry = 0;
  for (const auto& digits : {second.low, second.high, first.low, first.high}) {
    const auto digit = cast<std::uint64_t>(digits);
    carry = ((digit * lower + (carry & word)) >> 32) + (carry >> 32) + digit * upper;
  }
  return carry;
}

/// A uniform number like those of `rand`, but with finer steps near 0, and never 0 itself. The
/// steps of `rand` would make `u < p` true too often for a tiny probability `p`.
template <class T, class W>
WEFT_INLINE auto fine_unit(Bits<W> bits) {
  const auto coarse = bits.template unit<T>();
  if constexpr (std::same_as<T, float>) {
    bits.low.registers[0] |= typename W::register_type(2);
    return where(coarse < 0.5, coarse + Bits<W>::template leading<T, 31>(bits.low) * 0x1p-24,
                 coarse);
  } else {
    return where(coarse < 0.5, coarse + 0x1p-54, coarse);
  }
}

/// A random mask of `shape`, in which each element is true with its probability in `p`.
template <class P>
Tensor<bool> chosen(const char* operation, const Shape& shape, const P& p, AnyGenerator generator) {
  require_all(operation, p >= 0 && p <= 1, "a probability must be between 0 and 1");
  using T = std::conditional_t<std::same_as<ElementOf<P>, double> && Operand<P>, double, float>;
  return draw<T, 1>(operation, shape, generator,
                    [](const auto& bits) { return fine_unit<T>(bits); }) < p;
}

}  // namespace detail

/// Uniform among the integers from `low` up to but not including `high`.
template <Element T = std::int64_t>
Tensor<T> randint(std::int64_t low, std::int64_t high, const Shape& shape,
                  const RandomOptions& options = {}) {
  using namespace detail;
  if (low >= high) fail("randint", "there is no integer from ", low, " up to ", high);
  constexpr int digits = std::numeric_limits<PartOf<T>>::digits;
  constexpr Int most = digits >= 63 ? std::numeric_limits<Int>::max()
                                    : (Int{1} << digits % 63) - (std::integral<T> ? 1 : 0);
  if (high - 1 > most || low < (std::is_unsigned_v<T> ? 0 : std::integral<T> ? -most - 1 : -most)) {
    fail("randint", "the element type does not hold all integers from ", low, " up to ", high);
  }
  const std::uint64_t count = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  return as_type<T>(draw<Int, 2>(
      "randint", shape, options.generator,
      [=](const auto& first, const auto& second) { return below(count, first, second) + low; }));
}

/// Uniform among the integers from 0 up to but not including `high`.
template <Element T = std::int64_t, std::convertible_to<Shape> S = detail::IntegerList>
  requires(!std::integral<S>)
Tensor<T> randint(std::int64_t high, const S& shape, const RandomOptions& options = {}) {
  return randint<T>(0, high, shape, options);
}

/// `randint` in the shape of `x` and, unless another is named, its element type.
template <class T = void, Operand X>
auto randint_like(const X& x, std::int64_t low, std::int64_t high,
                  const RandomOptions& options = {}) {
  return randint<detail::NamedOr<T, detail::ElementOf<X>>>(low, high, x.shape(), options);
}

/// The integers from 0 to `n - 1` in a random order. All orders are equally likely.
template <detail::Integer T = std::int64_t>
Tensor<T> randperm(std::int64_t n, const RandomOptions& options = {}) {
  using namespace detail;
  if (n > 0 && std::cmp_greater(n - 1, std::numeric_limits<T>::max()))
    fail("randperm", "the element type does not hold ", n - 1);
  const auto bits = draw<std::uint64_t, 1>("randperm", n, options.generator, [](const auto& block) {
    return cast<std::uint64_t>(block.high) << 32 | block.low;
  });
  Tensor<T> result = arange<T>(n);
  for (Int i = 1; i < n; ++i)
    std::swap(data_of(result)[i],
              data_of(result)[data_of(bits)[i] % static_cast<std::uint64_t>(i + 1)]);
  return result;
}

/// 1 with probability `p`, and otherwise 0, in the element type of `p`.
template <Operand X>
Tensor<detail::ElementOf<X>> bernoulli(X&& p, const RandomOptions& options = {}) {
  using namespace detail;
  require_real<ElementOf<X>>();
  const auto chances = detached(as_container("bernoulli", WEFT_FORWARD(p)));
  return chosen("bernoulli", chances.shape(), chances, options.generator);
}

/// Fills `x` with 1 with probability `p`, and otherwise with 0. `p` is a number, or broadcasts to
/// `x`. This is also a member.
template <class P = double>
void bernoulli_(Operand auto&& x, P&& p = 0.5, const RandomOptions& options = {}) {
  using namespace detail;
  Internals::write(WEFT_FORWARD(x), "bernoulli_",
                   chosen("bernoulli_", x.shape(), detach(WEFT_FORWARD(p)), options.generator));
}

/// For a vector of weights, or each row of a matrix, positions drawn in proportion to them.
template <Operand X>
Tensor<std::int64_t> multinomial(X&& x, std::int64_t num_samples,
                                 const MultinomialOptions& options = {}) {
  using namespace detail;
  const char* name = "multinomial";
  const Int count = given_once(name, "num_samples", num_samples, options.num_samples);
  require_real<ElementOf<X>>();
  using Real = Deferred<double, X>;
  const Tensor<Real> weights = dense_values<Real>(name, WEFT_FORWARD(x));
  if (weights.dim() != 1 && weights.dim() != 2)
    fail(name, "shape ", weights.shape(), " is neither a vector nor a matrix");
  if (count <= 0) fail(name, "cannot draw ", count, " samples");
  require_all(name, weights >= 0 && isfinite(weights),
              "every weight must be finite and not negative");
  const Int needed = options.replacement ? 1 : count;
  if (any(count_nonzero(weights, -1) < needed).item())
    fail(name, "each row needs ", needed, " weights above 0");

  if (!options.replacement) {
    // Each position gets an exponential delay whose rate is its weight. Taking the shortest delays
    // in order is the same as drawing without replacement.
    const auto delays = standard_exponential<Real>(name, weights.shape(), options.generator);
    return leading_indices(name, eval(log(weights) - log(delays)), -1, count, true);
  }
  const Tensor<Real> totals = cumsum(weights / amax(weights, -1, {.keepdim = true}), -1);
  Shape shape = weights.shape();
  shape[-1] = count;
  return searchsorted(totals / slice(totals, -1, -1),
                      rand<Real>(shape, {.generator = options.generator}), {.right = true});
}

Tensor<std::int64_t> multinomial(Operand auto&& x, const MultinomialOptions& options) {
  return multinomial(WEFT_FORWARD(x),
                     detail::given_once("multinomial", "num_samples", none, options.num_samples),
                     {.replacement = options.replacement, .generator = options.generator});
}

}  // namespace weft::inline WEFT_TARGET
