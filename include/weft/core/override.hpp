// Changing one of a thread's settings for the length of a scope.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/core/config.hpp"

namespace weft::detail {

/// Gives a variable of this thread another value, for as long as it lives.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, value)) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

}  // namespace weft::detail
