// The second of two dispatched files.
#include <cstddef>
#include <weft/simd/pack.hpp>

namespace game {
std::size_t register_bytes_of_other_file() { return weft::detail::simd::register_bytes; }
}  // namespace game
