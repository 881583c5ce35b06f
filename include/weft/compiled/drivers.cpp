// The drivers and the movers, for the target weft::compiled.

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/loop/adjoint.hpp"
#include "weft/loop/move.hpp"
#include "weft/loop/statement.hpp"
// clang-format on

namespace weft::detail {

template const ElementMover copying<1>;
template const ElementMover copying<2>;
template const ElementMover copying<4>;
template const ElementMover copying<8>;
template const ElementMover copying<16>;

template const ElementMover adding<float>;
template const ElementMover adding<double>;
template const ElementMover adding<std::complex<float>>;
template const ElementMover adding<std::complex<double>>;

}  // namespace weft::detail
