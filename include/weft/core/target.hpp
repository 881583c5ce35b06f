// Keeps apart the code of files that are built for different processors.
//
// A linker keeps one copy of each inline function, whatever flags it was compiled with. So all
// functions live in an inline namespace that is named after those flags. Only the types that files
// pass to each other lie outside it, in `weft` itself, and have the same layout everywhere.
#pragma once

#if defined(__AVX512VBMI2__) && defined(__AVX512VNNI__)
#define WEFT_INSTRUCTIONS avx512vbmi2
#elif defined(__AVX512BW__) && defined(__AVX512VNNI__)
#define WEFT_INSTRUCTIONS avx512vnni
#elif defined(__AVX512BW__)
#define WEFT_INSTRUCTIONS avx512bw
#elif defined(__AVX512F__)
#define WEFT_INSTRUCTIONS avx512f
#elif defined(__AVXVNNI__)
#define WEFT_INSTRUCTIONS avxvnni
#elif defined(__AVX2__) && defined(__FMA__)
#define WEFT_INSTRUCTIONS avx2_fma
#elif defined(__AVX2__)
#define WEFT_INSTRUCTIONS avx2
#elif defined(__AVX__) && defined(__FMA__)
#define WEFT_INSTRUCTIONS avx_fma
#elif defined(__AVX__)
#define WEFT_INSTRUCTIONS avx
#elif defined(__SSE4_2__)
#define WEFT_INSTRUCTIONS sse4_2
#elif defined(__SSE4_1__)
#define WEFT_INSTRUCTIONS sse4_1
#elif defined(__SSSE3__)
#define WEFT_INSTRUCTIONS ssse3
#elif defined(__ARM_FEATURE_SVE_BITS)
#define WEFT_INSTRUCTIONS WEFT_PREFIXED(sve, __ARM_FEATURE_SVE_BITS)
#elif defined(__ARM_FEATURE_DOTPROD)
#define WEFT_INSTRUCTIONS dotprod
#else
#define WEFT_INSTRUCTIONS baseline
#endif

#define WEFT_PASTE(a, b) a##b
#define WEFT_PREFIXED(a, b) WEFT_PASTE(a, b)
#define WEFT_QUOTE(name) #name
#define WEFT_TEXT(name) WEFT_QUOTE(name)

// Clang does not announce -fassociative-math or -freciprocal-math, so a host may define this
// itself.
#if !defined(WEFT_FAST_MATH)
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST)
#define WEFT_FAST_MATH 1
#else
#define WEFT_FAST_MATH 0
#endif
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define WEFT_EXCEPTIONS 1
#define WEFT_FLAGS WEFT_INSTRUCTIONS
#else
#define WEFT_EXCEPTIONS 0
#define WEFT_FLAGS WEFT_PREFIXED(WEFT_INSTRUCTIONS, _noexcept)
#endif

// The library behind weft::onnx sets another prefix. Otherwise the linker could give it the host's
// copies of the kernels, which need not be optimized.
#if !defined(WEFT_TARGET_PREFIX)
#define WEFT_TARGET_PREFIX for_
#endif
#if WEFT_FAST_MATH
#define WEFT_TARGET WEFT_PREFIXED(WEFT_TARGET_PREFIX, WEFT_PREFIXED(fast_, WEFT_FLAGS))
#else
#define WEFT_TARGET WEFT_PREFIXED(WEFT_TARGET_PREFIX, WEFT_FLAGS)
#endif

// WEFT_PER_TARGET does for a member of a shared type what the namespace does for other functions.
// WEFT_PER_PROGRAM merges the copies of a variable in shared libraries that hide their symbols.
#if defined(_MSC_VER)
#define WEFT_PER_TARGET
#else
#define WEFT_PER_TARGET __attribute__((abi_tag(WEFT_TEXT(WEFT_TARGET))))
#endif
#if defined(_WIN32)
#define WEFT_PER_PROGRAM
#else
#define WEFT_PER_PROGRAM __attribute__((visibility("default")))
#endif

namespace weft {

/// The few internals that all targets share: global state, and parts of the names of shared types.
namespace detail_abi {}

// From here on, `namespace weft::detail` reopens this one.
inline namespace WEFT_TARGET {
namespace detail {
using namespace detail_abi;
}
}  // namespace WEFT_TARGET

}  // namespace weft
