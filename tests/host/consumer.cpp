// A host with the macros of <windows.h>, X11 and game engines. It is built under each set of flags
// and for each target, and checks its own results. The argument "traps" turns those on.
#if defined(_WIN32)
#include <windows.h>
#endif

#include <cfenv>
#include <cstdlib>
#include <string_view>

#include "expect.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) < (b) ? (b) : (a))
#define check(condition) static_assert(condition)
#define verify(condition) static_assert(condition)
#define near
#define far
#define small char
#define PI 3.14F
#define None 0L
#define Bool int
#define Status int
#define Success 0
// NOLINTEND(bugprone-macro-parentheses)

#include <weft/weft.hpp>

check(max(None, 1) == 1 && min(PI, 4) == PI && Success == 0);
verify(sizeof(small near* far) == sizeof(Bool*));

namespace {

using namespace weft;
using host::expect;
using host::expect_all;

// No register holds a whole number of rows.
constexpr int rows = 19;
constexpr int columns = 21;

double element(int i, int j) { return (i * columns + j + 1) / 16.0; }

std::vector<double> table(int height, int width, const auto& f) {
  std::vector<double> values;
  values.reserve(static_cast<std::size_t>(height) * static_cast<std::size_t>(width));
  for (int i = 0; i < height * width; ++i) values.push_back(f(i / width, i % width));
  return values;
}

std::vector<double> of_elements(double (*f)(double)) {
  return table(rows, columns, [&](int i, int j) { return f(element(i, j)); });
}

void statements(const Tensor<float>& x) {
  const Tensor turned = t(x)[Slice(none, none, 2)] / x[{Slice(), 0}];
  expect_all("a strided statement", turned,
             table(11, rows, [](int j, int i) { return element(i, 2 * j) / element(i, 0); }));
  expect_all("math", eval(sin(x) * exp(-x) + log(x)),
             of_elements([](double v) { return std::sin(v) * std::exp(-v) + std::log(v); }));
  expect_all("whole quotients", eval(floor(41 * x / x)), of_elements([](double) { return 41.0; }),
             0);
  expect_all("a gradient", grad([](auto v) { return sum(v * sqrt(v)); })(x),
             of_elements([](double v) { return 1.5 * std::sqrt(v); }));
}

/// Items of `Width` elements, which each instruction set rearranges in its own way.
template <class T, int Width>
void items(const Tensor<float>& x) {
  using Item = Fixed<T, Width>;
  const auto weighted = [](auto v) { return v * v[Width - 1]; };
  const auto wanted = [](int i, int j) { return element(i, j) * element(i, Width - 1); };
  const Tensor<T> dense = clone(x[{Slice(), Slice(0, Width)}]);
  expect_all("vmap", vmap<Item>(weighted)(dense), table(rows, Width, wanted), 0);
  expect_all("indexed", vmap<Item>(weighted)(indexed(dense, arange(rows))),
             table(rows, Width, wanted), 0);
}

void reductions(const Tensor<float>& x) {
  expect("sum", sum(x).item(), 399 * 400 / 32.0, 0);
  expect_all("amax", amax(-x, 1), table(rows, 1, [](int i, int) { return -element(i, 0); }), 0);
  expect_all("softmax", softmax(x, 1), table(rows, columns, [](int, int j) {
               return std::exp(j / 16.0) * std::expm1(1 / 16.0) / std::expm1(columns / 16.0);
             }));
  expect_all("matmul", matmul(x, t(x)), table(rows, rows, [](int i, int j) {
               double total = 0;
               for (int k = 0; k < columns; ++k) total += element(i, k) * element(j, k);
               return total;
             }));
}

/// The call with the deepest stack, which must fit in the 64 KB that Emscripten gives by default.
void convolution(const Tensor<float>& x) {
  const auto total = [](auto image, auto filters) { return sum(conv2d(image, filters)); };
  const auto [to_image, to_filters] = grad(total)(unsqueeze(x, 0), ones({4, 1, 3, 3}));
  const auto windows = [](int i, int size) { return (std::min)({i + 1, size - i, 3}); };
  expect_all("conv2d's gradient to its input", to_image,
             table(rows, columns,
                   [&](int i, int j) { return 4 * windows(i, rows) * windows(j, columns); }),
             0);
  expect_all("conv2d's gradient to its filters", to_filters[3], table(3, 3, [](int i, int j) {
               return (rows - 2) * (columns - 2) * element(i + 8, j + 9);
             }));
}

}  // namespace

Status main(int argc, [[maybe_unused]] char** argv) {
  if (argc > 1) {
#if defined(__GLIBC__)
    if (std::string_view(argv[1]) != "traps") return 2;
    if (feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) == -1) return 2;
#else
    return 2;
#endif
  }
  const Tensor x = empty({rows, columns});
  for (int i = 0; i < rows * columns; ++i) x.data()[i] = static_cast<float>(element(0, i));
  statements(x);
  items<float, 2>(x), items<float, 3>(x), items<float, 4>(x), items<float, 7>(x);
  items<double, 3>(x), items<double, 4>(x);
  reductions(x);
  convolution(x);

  // An error ends the program either way.
  static constexpr auto finish = [](const char* message) {
    const bool right = std::string_view(message) == "add: shapes [2] and [3] do not broadcast";
    std::printf("%d failures, and the error \"%s\"\n", host::failures, message);
    std::fflush(stdout);
    std::_Exit(right && host::failures == 0 ? 0 : 1);
  };
  const auto mistake = [] { return (ones(2) + ones(3)).numel(); };
#if defined(__cpp_exceptions)
  try {
    mistake();
  } catch (const Error& error) {
    finish(error.what());
  }
#else
  set_error_handler(finish);
  mistake();
#endif
  return 1;
}
