// Eigen takes its working memory from `malloc`, not from the memory resource.
#pragma once

#include <new>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Runs `action`, and reports a lack of that memory as Weft does any other.
auto with_eigen_memory(const auto& action) {
#if WEFT_EXCEPTIONS
  try {
    return action();
  } catch (const std::bad_alloc&) {
    fail("allocate", "out of memory in a decomposition");
  }
#else
  return action();
#endif
}

}  // namespace weft::detail
