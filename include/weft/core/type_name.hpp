// The compiler's spelling of a type.
#pragma once

#include <source_location>
#include <string_view>

namespace weft::detail {

/// Text that contains the name of `T`, and otherwise does not depend on it.
template <class T>
constexpr std::string_view signature_of() {
  return std::source_location::current().function_name();
}

/// The name of a class, without its namespaces and template arguments.
template <class T>
constexpr std::string_view class_name() {
  std::string_view name = signature_of<T>().substr(signature_of<double>().find("double"));
  name = name.substr(0, name.find_first_of("<>];"));
  return name.substr(name.find_last_of(": ") + 1);
}

}  // namespace weft::detail
