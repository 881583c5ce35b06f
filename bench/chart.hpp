// The table's ratios as a picture.
#pragma once

#include <algorithm>
#include <cmath>
#include <ostream>
#include <span>
#include <string>

namespace bench {

struct Bar {
  std::string label;
  double ratio;
  double target;
};

inline std::string as_svg_text(const std::string& label) {
  std::string text;
  for (const char c : label) {
    if (c != '`') text += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  }
  return text;
}

/// Each bar goes from 1 to its ratio, on a logarithmic scale, and a tick marks its target.
inline void draw_chart(std::ostream& svg, std::span<const Bar> bars) {
  constexpr int pitch = 17;
  const auto x = [](double ratio) {
    return std::lround(680 + 62 * std::log2(std::clamp(ratio, 1 / 45.0, 8.0)));
  };
  const auto bottom = 50 + pitch * std::ssize(bars);
  const auto text = [&](auto left, auto top, const char* anchor, const std::string& words) {
    svg << "<text x='" << left << "' y='" << top << "' text-anchor='" << anchor << "'>"
        << as_svg_text(words) << "</text>\n";
  };
  const auto box = [&](auto left, auto right, auto top, auto height, const char* colour) {
    svg << "<rect x='" << std::min(left, right) << "' y='" << top << "' width='"
        << std::abs(right - left) + 1 << "' height='" << height << "' fill='" << colour << "'/>\n";
  };

  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='920' height='" << bottom + 8
      << "' font-family='sans-serif' font-size='12'>\n";
  box(0, 920, 0, bottom + 8, "white");
  text(460, 18, "middle",
       "Weft's time over its fastest peer's. Left of 1 is faster; a black tick is the target.");
  for (int n = -5; n <= 3; ++n) {
    box(x(std::exp2(n)), x(std::exp2(n)), 44, bottom - 44, n == 0 ? "#888" : "#e4e4e4");
    text(x(std::exp2(n)), 39, "middle",
         std::string(n < 0 ? "1/" : "").append(std::to_string(1 << std::abs(n))));
  }
  int top = 50;
  for (const Bar& bar : bars) {
    text(325, top + 10, "end", bar.label);
    box(x(1), x(bar.ratio), top, 12, bar.ratio <= 1 ? "#2a7ab0" : "#e08a2c");
    box(x(bar.target), x(bar.target) + 1, top - 1, 14, "black");
    top += pitch;
  }
  svg << "</svg>\n";
}

}  // namespace bench
