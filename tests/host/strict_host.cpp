// A host without exceptions or RTTI, which has the macros of <windows.h>, X11 and game engines.
#include <cstdio>
#include <cstdlib>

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

check(max(None, 1) == 1 && min(PI, 4) == PI);

Status main() {
  const auto f = [](auto x) { return weft::amax(x * x); };
  std::printf("gradient %g\n", weft::grad(f)(weft::ones<double>(1)).item());

  weft::set_error_handler([](const char* message) {
    std::printf("handled %s\n", message);
    std::fflush(stdout);
    std::_Exit(0);
  });
  std::printf("went on with %g\n", weft::sum(weft::ones<double>(2) + weft::ones<double>(3)).item());
}
