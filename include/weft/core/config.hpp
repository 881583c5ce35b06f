// Attributes that the language has no portable spelling for.
#pragma once

#include "weft/core/target.hpp"

// WEFT_KERNEL marks a loop that must hold no calls, and WEFT_INLINE or WEFT_LAMBDA the plumbing
// that must vanish into its caller. GCC's `flatten` reaches all the way down; Clang's reaches one
// level, so there every layer of plumbing repeats it. Debug builds inline nothing, which compiles
// much faster.
#if defined(_MSC_VER) && !defined(__clang__)
#define WEFT_NOINLINE __declspec(noinline)
#define WEFT_COLD __declspec(noinline)
#define WEFT_KERNEL __declspec(noinline)
#define WEFT_INLINE __forceinline
#define WEFT_LAMBDA
#define WEFT_FLATTEN
#define WEFT_UNROLL(times)
#define WEFT_PREFETCH(address) static_cast<void>(address)
#else
#define WEFT_PRAGMA(text) _Pragma(#text)
#define WEFT_UNROLL(times) WEFT_PRAGMA(GCC unroll times)
#define WEFT_PREFETCH(address) __builtin_prefetch(address)
#define WEFT_NOINLINE __attribute__((noinline))
#define WEFT_COLD __attribute__((noinline, cold))
#if !defined(__OPTIMIZE__)
#define WEFT_KERNEL
#define WEFT_INLINE inline
#define WEFT_LAMBDA
#define WEFT_FLATTEN
#elif defined(__clang__)
#define WEFT_KERNEL __attribute__((noinline, flatten))
#define WEFT_INLINE __attribute__((always_inline, flatten)) inline
#define WEFT_LAMBDA __attribute__((always_inline, flatten))
#define WEFT_FLATTEN __attribute__((flatten))
#else
#define WEFT_KERNEL __attribute__((noinline, flatten))
#define WEFT_INLINE __attribute__((always_inline)) inline
#define WEFT_LAMBDA __attribute__((always_inline))
#define WEFT_FLATTEN __attribute__((flatten))
#endif
#endif

// The target weft::compiled defines WEFT_COMPILED as 1, and builds the drivers and the common
// kernels in files of its own. Other files then see only their declarations.
#if !defined(WEFT_COMPILED)
#define WEFT_COMPILED 0
#endif
#if WEFT_COMPILED
#define WEFT_DRIVER WEFT_NOINLINE
#else
#define WEFT_DRIVER WEFT_NOINLINE inline
#endif

// `KERNELS(prefix, T)` lists the instances of some function templates for elements `T`.
#if WEFT_COMPILED
#define WEFT_DECLARE_COMPILED(KERNELS) \
  KERNELS(extern template, float) KERNELS(extern template, double)
#else
#define WEFT_DECLARE_COMPILED(KERNELS)
#endif

// Marks an argument that the result refers to, so that the compiler warns if it dies first.
#if defined(__clang__)
#define WEFT_LIFETIMEBOUND [[clang::lifetimebound]]
#else
#define WEFT_LIFETIMEBOUND
#endif

// std::forward, without a function to instantiate and, in debug builds, to call.
#define WEFT_FORWARD(x) static_cast<decltype(x)&&>(x)
