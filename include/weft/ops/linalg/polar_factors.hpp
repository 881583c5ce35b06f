// The result of a polar decomposition, of tensors or of a Fixed.
#pragma once

#include "weft/expr/results.hpp"

namespace weft::inline WEFT_TARGET {

/// `a = R S`, where R is orthogonal and S is symmetric.
template <class Rotation, class Stretch = Rotation>
struct PolarFactors {
  Rotation R;
  Stretch S;
};

namespace detail {

template <class Rotation, class Stretch>
inline constexpr bool is_struct_of_results<PolarFactors<Rotation, Stretch>> = true;

}  // namespace detail

}  // namespace weft::inline WEFT_TARGET
