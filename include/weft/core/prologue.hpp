// Each public header opens with this file and closes with epilogue.hpp.

// Macros of <windows.h>, X11, <curses.h>, <complex.h> and game engines that collide with names in
// Weft or its dependencies.
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("check")
#undef check
#pragma push_macro("verify")
#undef verify
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small
#pragma push_macro("PI")
#undef PI
#pragma push_macro("None")
#undef None
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("Status")
#undef Status
#pragma push_macro("Success")
#undef Success
#pragma push_macro("Complex")
#undef Complex
#pragma push_macro("Below")
#undef Below
#pragma push_macro("index")
#undef index
#pragma push_macro("border")
#undef border
#pragma push_macro("I")
#undef I

// GCC 12 mistakes the lanes that its own AVX-512 intrinsics leave undefined for uninitialized.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

// Under -ffast-math, Clang warns of every infinity, even those that simd/strict.hpp hides from it.
#if defined(__clang__)
#pragma clang diagnostic push
#if __has_warning("-Wnan-infinity-disabled")
#pragma clang diagnostic ignored "-Wnan-infinity-disabled"
#endif
#endif
