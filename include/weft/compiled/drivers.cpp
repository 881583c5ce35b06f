// The drivers and the movers, for the target weft::compiled.

// clang-format off
#include "weft/core/prologue.hpp"
#include "weft/loop/adjoint.hpp"
#include "weft/loop/item_move.hpp"
#include "weft/loop/items.hpp"
#include "weft/loop/move.hpp"
#include "weft/loop/several.hpp"
#include "weft/loop/statement.hpp"
// clang-format on

namespace weft::detail {

#define WEFT_DEFINE_MOVER(size)                                           \
  template void gather_block<size>(const Block&, std::byte*, Int);        \
  template void gather_padded_block<size>(const Block&, std::byte*, Int); \
  template void scatter_block<size>(const Block&, const std::byte*, Int); \
  template void gather_items<size>(const ItemBlock&, std::byte*, Int);    \
  template void scatter_items<size>(const ItemBlock&, const std::byte*, Int);
WEFT_DEFINE_MOVER(1)
WEFT_DEFINE_MOVER(2)
WEFT_DEFINE_MOVER(4)
WEFT_DEFINE_MOVER(8)
WEFT_DEFINE_MOVER(16)
#undef WEFT_DEFINE_MOVER

template void scatter_add<float>(const Block&, const std::byte*, Int);
template void scatter_add<double>(const Block&, const std::byte*, Int);
template void scatter_add<std::complex<float>>(const Block&, const std::byte*, Int);
template void scatter_add<std::complex<double>>(const Block&, const std::byte*, Int);

#define WEFT_DEFINE_SUMS(T)                                            \
  template void add_items<T>(const ItemBlock&, const std::byte*, Int); \
  template void settle_sums<T>(std::byte*, const std::byte*, Int, Int);
WEFT_DEFINE_SUMS(Int)
WEFT_DEFINE_SUMS(float)
WEFT_DEFINE_SUMS(double)
WEFT_DEFINE_SUMS(std::complex<float>)
WEFT_DEFINE_SUMS(std::complex<double>)
#undef WEFT_DEFINE_SUMS

}  // namespace weft::detail
