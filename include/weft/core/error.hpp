// The one way in which Weft fails at run time.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "weft/core/config.hpp"

namespace weft {

/// What every failing call throws. The message names the operation and the offending values.
class WEFT_PER_PROGRAM Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Receives the message of a failure in builds without exceptions.
using ErrorHandler = void (*)(const char* message);

namespace detail_abi {
WEFT_PER_PROGRAM inline constinit std::atomic<ErrorHandler> error_handler{nullptr};
/// Gets this thread's failures first, and does not return if it can recover from them.
WEFT_PER_PROGRAM inline constinit thread_local ErrorHandler error_trap = nullptr;
}  // namespace detail_abi

namespace detail {

inline void print_error(const char* message) { std::fprintf(stderr, "weft: %s\n", message); }

[[noreturn]] WEFT_COLD inline void raise_error(const char* message) {
  if (error_trap) error_trap(message);
#if WEFT_EXCEPTIONS
  throw Error(message);
#else
  const ErrorHandler handler = error_handler.load();
  (handler ? handler : print_error)(message);
  std::abort();
#endif
}

/// The text of a failure, cut off where it outgrows the buffer. It needs no heap, and is much less
/// for every file to compile than a `std::string` is.
class Message {
 public:
  WEFT_COLD void append(const char* letters, std::size_t count) {
    count = std::min(count, sizeof letters_ - 1 - size_);
    std::char_traits<char>::copy(letters_ + size_, letters, count);
    letters_[size_ += count] = '\0';
  }

  const char* c_str() const { return letters_; }

 private:
  char letters_[4096];
  std::size_t size_ = 0;
};

/// Appends text, a number, or a list of those such as a shape.
template <class Text, class Part>
WEFT_COLD void append(Text& text, const Part& part) {
  if constexpr (std::convertible_to<Part, std::string_view>) {
    const std::string_view letters(part);
    text.append(letters.data(), letters.size());
  } else if constexpr (std::convertible_to<Part, long long>) {
    char letters[32];
    if constexpr (std::floating_point<Part>) {
      std::snprintf(letters, sizeof letters, "%g", static_cast<double>(part));
    } else {
      std::snprintf(letters, sizeof letters, "%lld", static_cast<long long>(part));
    }
    append(text, +letters);
  } else {
    const char* separator = "";
    text.append("[", 1);
    for (const auto& entry : part) {
      append(text, std::exchange(separator, ", "));
      append(text, entry);
    }
    text.append("]", 1);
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
  Message message;
  append(message, operation);
  message.append(": ", 2);
  (append(message, parts), ...);
  raise_error(message.c_str());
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
  const ErrorHandler previous = detail::error_handler.exchange(handler);
  return previous ? previous : detail::print_error;
}

}  // namespace weft
