// Printing, in the manner of NumPy.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "weft/expr/view.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

template <class T>
using Spellings = std::vector<Deferred<std::string, T>>;

/// Real numbers in one notation, with as few decimals as show them all to `precision` decimals.
template <std::floating_point T>
Spellings<T> spell(const std::vector<T>& numbers, int precision) {
  double largest = 0;
  double smallest = infinity();
  for (const double x : numbers) {
    if (!simd::is_finite(x) || x == 0) continue;
    largest = std::max(largest, std::abs(x));
    smallest = std::min(smallest, std::abs(x));
  }
  const bool scientific = largest >= 1e8 || smallest < 1e-4 || largest > 1e3 * smallest;
  const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  const auto text = [&](T x, auto... decimals) {
    char letters[64];
    return std::string(letters,
                       std::to_chars(letters, std::end(letters), x, format, decimals...).ptr);
  };
  const auto decimals_in = [](const std::string& word) {
    const std::size_t point = word.find('.');
    if (point == std::string::npos) return 0;
    return static_cast<int>(word.find_last_not_of('0', word.find('e') - 1) - point);
  };

  int decimals = 0;
  for (const T x : numbers) {
    decimals = std::max(decimals, std::min(decimals_in(text(x)), decimals_in(text(x, precision))));
  }
  Spellings<T> words;
  words.reserve(numbers.size());
  for (const T x : numbers) {
    std::string word = simd::is_nan(x) ? "nan" : text(x, decimals);
    if (decimals == 0 && simd::is_finite(x))
      word.insert(std::min(word.find('e'), word.size()), 1, '.');
    words.push_back(std::move(word));
  }
  return words;
}

template <class T>
Spellings<T> spell(const std::vector<std::complex<T>>& numbers, int precision) {
  std::vector<T> parts;
  for (const std::complex<T>& z : numbers) parts.insert(parts.end(), {z.real(), z.imag()});
  const Spellings<T> halves = spell(parts, precision);
  Spellings<T> words;
  for (std::size_t i = 0; i < halves.size(); i += 2) {
    words.push_back(text_from(halves[i], halves[i + 1][0] == '-' ? "" : "+", halves[i + 1], "j"));
  }
  return words;
}

template <std::integral T>
Spellings<T> spell(const std::vector<T>& numbers, int /*precision*/) {
  Spellings<T> words;
  words.reserve(numbers.size());
  for (const T x : numbers)
    words.push_back(std::same_as<T, bool> ? (x ? "true" : "false") : std::to_string(x));
  return words;
}

/// Decides which elements of a tensor of `T` are shown, and lays out their words.
template <class T>
class Printer {
 public:
  explicit Printer(const Layout& layout) : layout_(layout) {}

  /// The elements to show, in order.
  std::vector<const T*> elements(const T* first) const {
    std::vector<const T*> found{first};
    for (Int d = 0; d < layout_.rank(); ++d) {
      std::vector<const T*> next;
      for (const T* start : found) {
        for (Int i = 0; i < layout_.size(d); i = after(d, i))
          next.push_back(start + i * layout_.stride(d));
      }
      found.swap(next);
    }
    return found;
  }

  std::string lay_out(const auto& words) {
    for (const std::string& word : words) width_ = std::max(width_, word.size());
    next_ = words.data();
    write(0);
    return text_;
  }

 private:
  static constexpr Int most_in_full = 1000;
  static constexpr Int edge = 3;  // entries shown at each end of a dimension that is abbreviated
  static constexpr std::size_t line_width = 80;

  Int after(Int d, Int i) const {
    const bool skips =
        layout_.numel() > most_in_full && i + 1 == edge && layout_.size(d) > 2 * edge;
    return skips ? layout_.size(d) - edge : i + 1;
  }

  void write(Int d) {  // NOLINT(misc-no-recursion): as deep as the rank
    if (d == layout_.rank()) {
      text_.append(width_ - next_->size(), ' ');
      text_ += *next_++;
      return;
    }
    text_ += '[';
    for (Int i = 0; i < layout_.size(d); i = after(d, i)) {
      if (i > 0) separate(d);
      write(d + 1);
      if (after(d, i) == i + 1) continue;
      separate(d);
      text_ += "...";
    }
    text_ += ']';
  }

  void separate(Int d) {
    text_ += ',';
    const auto inner = static_cast<std::size_t>(layout_.rank() - 1 - d);
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (inner == 0 && column + width_ + 2 <= line_width) {
      text_ += ' ';
    } else {
      text_.append(std::max<std::size_t>(inner, 1), '\n')
          .append(static_cast<std::size_t>(d + 1), ' ');
    }
  }

  const Layout& layout_;
  const std::string* next_ = nullptr;
  std::size_t width_ = 0;
  std::string text_;
};

template <class T>
std::string to_text(const T* data, const Layout& layout, std::streamsize precision) {
  if (layout.numel() == 0)
    return layout.rank() == 1 ? "[]" : text_from("[] of shape ", layout.shape());
  Printer<T> printer(layout);
  std::vector<std::conditional_t<Narrow<T>, float, T>> shown;
  for (const T* element : printer.elements(data)) shown.push_back(*element);
  return printer.lay_out(
      spell(shown, static_cast<int>(std::clamp<std::streamsize>(precision, 0, 24))));
}

}  // namespace detail

/// Prints nested, aligned rows, with at most the stream's precision in decimals. Of more than 1000
/// elements, only the first and last three along each dimension are shown.
std::ostream& operator<<(std::ostream& out, Operand auto&& x) {
  detail::require_fresh("print", WEFT_FORWARD(x));
  const auto values = eval(detail::detached(x));
  return out << detail::to_text(detail::data_of(values), detail::Internals::layout(values),
                                out.precision());
}

}  // namespace weft::inline WEFT_TARGET
