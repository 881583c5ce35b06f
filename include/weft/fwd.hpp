// Names Weft's containers, for headers that only pass them by reference.
#pragma once

namespace weft {

namespace detail {
struct Plain;
template <class Tag>
struct Reverse;
}  // namespace detail

class Error;
class Shape;

template <class T>
class Tensor;

template <class T>
class View;

template <class T, class Level = detail::Reverse<void>>
class Var;

}  // namespace weft
