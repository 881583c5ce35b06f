// Names Weft's containers, for headers that only pass them by reference.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/core/target.hpp"

namespace weft {

namespace detail_abi {
template <class Tag>
struct Reverse;
}

class Error;
class Shape;

template <class T>
class Tensor;

template <class T>
class View;

template <class T, std::int64_t... Dims>
class Fixed;

template <class T, std::size_t N = 1, class Tag = void>
struct Dual;  // needs #include <weft/autodiff.hpp>

template <class T, class Level = detail_abi::Reverse<void>>
class Var;  // needs #include <weft/autodiff.hpp>

}  // namespace weft
