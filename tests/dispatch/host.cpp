// Calls the dispatched files, and prints the level that it got and the width of its registers.
// It also uses their inline functions itself, which must not bring it their instructions.
#include <cstdio>
#include <cstring>
#include <exception>
#include <stdexcept>

#include "kernels.hpp"

using namespace weft;

namespace {

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(std::string("it is not so that ") + claim);
}

bool fails_with(const char* text, const auto& f) {
  try {
    f();
  } catch (const Error& error) {
    return std::strstr(error.what(), text) != nullptr;
  }
  return false;
}

Tensor<float> numbered(int rows, int columns) {
  Tensor x = empty({rows, columns});
  for (int i = 0; i < rows * columns; ++i) x.data()[i] = static_cast<float>(i % 11);
  return x;
}

void check_shared_code_and_state() {
  require(game::make_ramp(40)[39] == 19.5F && game::ramp(9)[8] == 4, "inline functions work");
  require(game::weighed(std::make_unique<game::Weigher>()) == "6.000000", "virtual calls work");
  require(game::total_of_globals() == 2475, "globals are constructed");
  require(game::constructions == 1, "they are constructed once");
  require(fails_with("sum", [] { game::doubled_rows(empty({3})); }), "errors reach the host");

  std::vector<std::byte> buffer(1 << 16);
  TensorArena arena(buffer);
  const Tensor x = numbered(19, 37);
  const MemoryScope scope(&arena);
  const Tensor totals = game::doubled_rows(x);
  require(arena.peak() > 0, "the memory scope is shared");
  for (int row = 0; row < 19; ++row) {
    float total = 0;
    for (int column = 0; column < 37; ++column) total += 2 * x(row, column);
    require(totals(row) == total, "sums are right");
  }
}

void check_packed_weights() {
  const Tensor x = numbered(3, 21), weight = numbered(70, 21);
  const PackedWeight<float> theirs = game::packed(weight), ours(weight);
  const Tensor y = game::layer(x, theirs);
  for (int i = 0; i < 3 * 70; ++i) {
    float total = 0;
    for (int k = 0; k < 21; ++k) total += x(i / 70, k) * weight(i % 70, k);
    require(y(i / 70, i % 70) == total, "products are right");
  }
  const bool differ = game::register_bytes() != detail::simd::register_bytes;
  require(fails_with("packed for", [&] { game::layer(x, ours); }) == differ &&
              fails_with("packed for", [&] { theirs.unpack(); }) == differ,
          "a weight is read only by code like that which packed it");
}

void check_levels() {
  using enum CpuLevel;
  // These are the words of a Nehalem, a Haswell, a Skylake-X and a Cascade Lake.
  constexpr std::uint32_t old = 0x0098e3bd, recent = 0x7ffafbff, wide = 0xd39ffffb;
  static_assert(detail::level_of({}) == baseline);
  static_assert(detail::level_of({old, 0, 0, 0x1, 0}) == sse4);
  static_assert(detail::level_of({recent, 0x27ab, 0, 0x21, 0x7}) == avx2);
  static_assert(detail::level_of({recent, wide, 0x8, 0x121, 0xe7}) == avx512);
  static_assert(detail::level_of({recent, wide, 0x808, 0x121, 0xe7}) == avx512vnni);
  // The same under systems that do not save the wider registers.
  static_assert(detail::level_of({recent, wide, 0x808, 0x121, 0x7}) == avx2);
  static_assert(detail::level_of({recent, wide, 0x808, 0x121, 0x3}) == sse4);
  require(game::layer.level() <= cpu_level(), "no level is too high");
}

}  // namespace

int main() try {
  check_shared_code_and_state();
  check_packed_weights();
  check_levels();
  std::printf("%s with %d bytes\n", cpu_level_name(game::layer.level()),
              static_cast<int>(game::register_bytes()));
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
