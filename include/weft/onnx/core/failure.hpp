// How the runtime refuses a model or an input, and how it survives that without exceptions.
//
// Operators call Weft's own operations, whose checks end in `fail`. Without exceptions, `attempt`
// traps that and jumps straight back, as C libraries do. No destructor runs on the way. So whatever
// is made within an attempt lies in memory that its owner can take back whole, as memory.hpp's is,
// and anything else that needs destroying, such as an open file, is kept outside.
#pragma once

#include <csetjmp>
#include <string_view>
#include <utility>

#include "weft/core/memory.hpp"

namespace weft::detail::runtime {

/// How a part of a message is passed on. Literals decay, so that their lengths add no
/// instantiations.
template <class Part>
using PassedPart = std::conditional_t<std::is_class_v<Part>, const Part&, std::decay_t<const Part>>;

template <class... Parts>
WEFT_COLD void append_all(Message& message, Parts... parts) {
  (append(message, parts), ...);
}

/// Adds the parts to the `message`.
template <class... Parts>
WEFT_INLINE void describe(Message& message, const Parts&... parts) {
  append_all<PassedPart<Parts>...>(message, parts...);
}

template <class... Parts>
[[noreturn]] WEFT_COLD void refuse_with(Parts... parts) {
  Message message;
  (append(message, parts), ...);
  raise_error(message.c_str());
}

/// Fails with just these parts. Whoever catches it adds the file or the node.
template <class... Parts>
[[noreturn]] WEFT_INLINE void refuse(const Parts&... parts) {
  refuse_with<PassedPart<Parts>...>(parts...);
}

/// A name from a file as a message shows it: in quotes, cut short, and without control characters.
class Quoted {
 public:
  explicit Quoted(std::string_view name) {
    letters_[size_++] = '"';
    for (const char c : name.substr(0, most))
      letters_[size_++] = static_cast<unsigned char>(c) < ' ' || c == 127 ? '?' : c;
    for (int i = 0; name.size() > most && i < 3; ++i) letters_[size_++] = '.';
    letters_[size_++] = '"';
  }

  operator std::string_view() const { return {letters_, size_}; }

 private:
  static constexpr std::size_t most = 120;
  char letters_[most + 5];
  std::size_t size_ = 0;
};

/// Lays the trap for this thread's failures, and puts back what was there before.
class Trap {
 public:
  Trap(std::pmr::memory_resource* memory, Message& cause) : scope_(memory), cause_(cause) {}
  Trap(const Trap&) = delete;
  ~Trap() { innermost = outer_, error_trap = outer_handler_; }

#if !WEFT_EXCEPTIONS
  std::jmp_buf landing;
#endif

 private:
  /// A task must not jump out of the host's executor. Operators check their arguments before they
  /// start any.
  static void spring([[maybe_unused]] const char* message) {
#if WEFT_EXCEPTIONS
    throw Error(message);
#else
    if (inside_task && !innermost->began_in_task_) return;
    describe(innermost->cause_, message);
    std::longjmp(innermost->landing, 1);
#endif
  }

  static inline constinit thread_local Trap* innermost = nullptr;

  MemoryScope scope_;
  [[maybe_unused]] Message& cause_;
  [[maybe_unused]] bool began_in_task_ = inside_task;
  Trap* outer_ = std::exchange(innermost, this);
  ErrorHandler outer_handler_ = std::exchange(error_trap, spring);
};

/// Calls `work` with this `memory`. If that fails, it adds the reason to `cause` and returns false.
bool attempt(std::pmr::memory_resource* memory, Message& cause, const auto& work) {
  [[maybe_unused]] Trap trap(memory, cause);
#if WEFT_EXCEPTIONS
  try {
    work();
  } catch (const Error& error) {
    return describe(cause, error.what()), false;
  }
#else
  if (setjmp(trap.landing) != 0) return false;
  work();
#endif
  return true;
}

}  // namespace weft::detail::runtime
