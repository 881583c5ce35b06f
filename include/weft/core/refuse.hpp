// Compile errors that say what to write instead.
#pragma once

#include <cstddef>

#include "weft/core/config.hpp"

namespace weft::detail_abi {

/// Text as a template argument, which a compiler prints when it names the function.
template <std::size_t N>
struct Advice {
  constexpr Advice(const char (&literal)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = literal[i];
  }

  char text[N] = {};
};

}  // namespace weft::detail_abi

#define WEFT_UNWRAP(...) __VA_ARGS__

// The advice for a `Fixed` of packs that is used where a tensor is needed.
#define WEFT_ONLY_FIXED_IN_LANES                                                                  \
  "weft: under vmap() shapes are known at compile time; say dim_c or slice_c, use the functions " \
  "that keep a Fixed, and pass tensors as arguments of vmap()"

// WEFT_REFUSE(advice, (template parameters), declaration) deletes a function template. Unlike a
// static_assert, that is reported at the caller's line, and a concept sees that the call is
// invalid.
// clang-format off
#if defined(__clang__) && defined(__cpp_deleted_function)
#define WEFT_REFUSE(advice, parameters, ...)                                \
  _Pragma("clang diagnostic push")                                          \
  _Pragma("clang diagnostic ignored \"-Wc++26-extensions\"")                \
  template <WEFT_UNWRAP parameters> __VA_ARGS__ = delete("weft: " advice);  \
  _Pragma("clang diagnostic pop")
#else
#define WEFT_REFUSE(advice, parameters, ...) \
  template <WEFT_UNWRAP parameters, detail_abi::Advice = "weft: " advice> __VA_ARGS__ = delete;
#endif
// clang-format on
