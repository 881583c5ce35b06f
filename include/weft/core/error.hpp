// The one way in which Weft fails at run time.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include "weft/core/config.hpp"

namespace weft {

/// What every failing call throws. The message names the operation and the offending values.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Receives the message of a failure in builds without exceptions.
using ErrorHandler = void (*)(const char* message);

namespace detail {

inline void print_error(const char* message) { std::fprintf(stderr, "weft: %s\n", message); }

inline constinit std::atomic<ErrorHandler> error_handler{print_error};

[[noreturn]] WEFT_COLD inline void raise_error(const std::string& message) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  throw Error(message);
#else
  error_handler.load()(message.c_str());
  std::abort();
#endif
}

/// Appends text, a number, or a list of integers such as a shape.
template <class Part>
WEFT_COLD void append(std::string& text, const Part& part) {
  if constexpr (std::convertible_to<Part, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (std::floating_point<Part>) {
    char letters[32];
    std::snprintf(letters, sizeof letters, "%g", static_cast<double>(part));
    text += letters;
  } else if constexpr (std::convertible_to<Part, long long>) {
    text += std::to_string(static_cast<long long>(part));
  } else {
    text += '[';
    for (const auto& entry : part) {
      if (text.back() != '[') text += ", ";
      append(text, entry);
    }
    text += ']';
  }
}

template <class... Parts>
std::string text_from(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn]] WEFT_COLD void fail_with(const char* operation, Parts... parts) {
  raise_error(text_from(operation, ": ", parts...));
}

/// Fails with "operation: parts...". Literals decay, so that their lengths add no instantiations.
template <class... Parts>
[[noreturn]] WEFT_INLINE void fail(const char* operation, const Parts&... parts) {
  fail_with<std::conditional_t<std::is_class_v<Parts>, const Parts&, std::decay_t<const Parts>>...>(
      operation, parts...);
}

}  // namespace detail

/// Sets what a build without exceptions calls before it aborts, and returns the previous handler.
/// A null handler restores the default, which prints to `stderr`.
inline ErrorHandler set_error_handler(ErrorHandler handler) {
  return detail::error_handler.exchange(handler ? handler : detail::print_error);
}

}  // namespace weft
