// Padding a tensor with a border.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "weft/ops/index/gather.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `pad`.
struct PadOptions {
  detail::NamedOnly named_only = {};
  std::string_view mode = "constant";  ///< or "reflect", "replicate" or "circular"
  detail::AnyReal value = 0;           ///< of a constant border
};

namespace detail {

/// How much is added before and after each dimension of a shape. Negative widths crop.
struct Border {
  /// `widths` has a pair for the last dimension, then one for the one before it, and so on.
  Border(const char* operation, const Shape& source, const Shape& widths)
      : before(source), result(source) {
    if (widths.size() % 2 != 0 || widths.size() > 2 * source.size()) {
      fail(operation, "the widths ", widths, " are not pairs for dimensions of shape ", source);
    }
    std::fill(before.begin(), before.end(), 0);
    for (Int i = 0; i < rank_of(widths); ++i) {
      const Int d = -1 - i / 2;
      if (widths[i] < -source[d] || widths[i] > max_elements)
        fail(operation, "the widths ", widths, " do not fit shape ", source);
      if (i % 2 == 0) before[d] = widths[i];
      result[d] += widths[i];
    }
    Layout::dense(operation, result);
  }

  Border(const Shape& source, Int dim, Int first, Int last) : before(source), result(source) {
    std::fill(before.begin(), before.end(), 0);
    before[dim] = first;
    result[dim] += first + last;
  }

  Shape before;
  Shape result;
};

template <class X>
auto padded(const char* operation, X&& x, const Border& border, Scalar auto value) {
  using T = ElementOf<X>;
  const Shape source = x.shape();
  // Selects the elements that the source and the result share, from the layout of either one.
  const auto common = [&](bool in_result) {
    return [&, in_result](const Layout& layout) {
      LayoutBuilder part(operation, layout);
      for (Int d = 0; d < layout.rank(); ++d) {
        const Int before = border.before[d];
        const Int first = std::max<Int>(before, 0);
        const Int count = std::max<Int>(std::min(before + source[d], border.result[d]) - first, 0);
        const Int start = in_result ? first : first - before;
        part.slice(d, Slice(start, start + count));
      }
      return part.finish();
    };
  };
  auto result = convert_to<ContainerFor<T, X>>(filled<T>(operation, border.result, value));
  Internals::write(restride(operation, result, common(true)), operation,
                   restride(operation, WEFT_FORWARD(x), common(false)));
  return result;
}

auto padded_along(const char* operation, const auto& x, Int dim, Int before, Int after,
                  Scalar auto value) {
  return padded(operation, x, {x.shape(), dim, before, after}, value);
}

enum class Extension : std::uint8_t { constant, reflect, replicate, circular };

/// The index of the element that appears at position `i` when `size` elements are extended by
/// `mode`. `i` is at most one period outside them.
constexpr Int extended(Extension mode, Int i, Int size) {
  if (mode == Extension::replicate) return std::clamp<Int>(i, 0, size - 1);
  if (mode == Extension::circular) return (i + size) % size;
  return size - 1 - std::abs(size - 1 - std::abs(i));
}

}  // namespace detail

/// `x` within a border of `value`. `widths` has the widths before and after the last dimension,
/// then those of the one before it, and so on. Negative widths crop.
auto constant_pad_nd(Operand auto&& x, const Shape& widths, detail::Scalar auto value) {
  return detail::padded("pad", WEFT_FORWARD(x), {"pad", x.shape(), widths}, value);
}

auto constant_pad_nd(Operand auto&& x, const Shape& widths) {
  return constant_pad_nd(WEFT_FORWARD(x), widths, 0);
}

/// `x` within a border that is constant, or that reflects, replicates or wraps the elements.
/// `widths` is as for `constant_pad_nd`. A reflected border must be narrower than its dimension,
/// and a circular one no wider.
template <Operand X>
auto pad(X&& x, const Shape& widths, const PadOptions& options = {}) {
  using namespace detail;
  const auto mode = static_cast<Extension>(
      choice_of("pad", "mode", options.mode, {"constant", "reflect", "replicate", "circular"}));
  if (mode == Extension::constant)
    return constant_pad_nd(WEFT_FORWARD(x), widths, options.value.value);
  if (options.value != 0) fail("pad", "mode \"", options.mode, "\" takes no value");

  const Shape source = x.shape();
  const Border border("pad", source, widths);
  auto result = convert_to<ContainerFor<ElementOf<X>, X>>(WEFT_FORWARD(x));
  for (Int d = rank_of(source) - rank_of(widths) / 2; d < rank_of(source); ++d) {
    const Int before = border.before[d];
    const Int after = border.result[d] - source[d] - before;
    // As in PyTorch, only a circular border is made of what is left after cropping.
    const bool crops_first = mode == Extension::circular;
    const Int start = crops_first ? std::max<Int>(-before, 0) : 0;
    const Int size = source[d] - start + (crops_first ? std::min<Int>(after, 0) : 0);
    const Int widest = std::max(before, after);
    if (size <= 0 ||
        (mode != Extension::replicate && widest > size - (mode == Extension::reflect ? 1 : 0))) {
      fail("pad", "the widths ", widths, " are too great for mode \"", options.mode,
           "\" and shape ", source);
    }
    const auto position = [&](Int i) { return start + extended(mode, i - before - start, size); };
    result = take_from(
        result,
        {"pad", result.shape(), {d, d + 1}, generate<Int>("pad", border.result[d], position)});
  }
  return widths.empty() ? clone(result) : result;
}

}  // namespace weft::inline WEFT_TARGET
