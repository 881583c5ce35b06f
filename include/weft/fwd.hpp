// Names Weft's containers, for headers that only pass them by reference.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

namespace detail {
struct Plain;
template <class Tag>
struct Reverse;
template <class Tag>
struct Forward;
}  // namespace detail

class Error;
class Shape;

template <class T>
class Tensor;

template <class T>
class View;

template <class T, std::int64_t... Dims>
class Fixed;

template <class T, std::size_t N = 1, class Tag = void>
struct Dual;

template <class T, class Level = detail::Reverse<void>>
class Var;

}  // namespace weft
