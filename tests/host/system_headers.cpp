// A host that includes the system's headers first. Weft compiles, and their macros survive it.
#include <X11/Xlib.h>
#include <X11/Xos.h>
#include <X11/Xutil.h>
#include <complex.h>
#include <termios.h>
#if __has_include(<GL/glx.h>)
#include <GL/glx.h>
#endif
#if __has_include(<curses.h>)
#include <curses.h>
#endif

#include <weft/geometry.hpp>
#include <weft/interop/eigen.hpp>
#include <weft/minimize.hpp>
#include <weft/modules.hpp>
#include <weft/weft.hpp>

#include "expect.hpp"

static_assert(Complex == 0 && Below == 1 && Success == 0 && None == 0 &&
              sizeof(Status) == sizeof(int));

int main() {
  using namespace weft;
  const auto slope = grad([](auto x) { return sum(square(x)); })(tensor<float>({1, 2}));
  host::expect_all("a gradient", slope, {2, 4});
  return host::failures;
}
