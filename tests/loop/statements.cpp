// Statements against a naive loop, with shapes, strides, overlaps and element types all at random.
#include <complex>
#include <cstring>

#include "support.hpp"

using namespace test;

namespace {

double real_of(const auto& x) { return detail::convert_scalar<double>(x); }

/// `target = source * 2 + other`, where the first two may share bytes in any way, although their
/// elements differ. The values are small whole numbers, which every type holds.
template <class To, class From>
void check_statement(int seed) {
  Dice dice(seed);
  const Shape shape = dice.shape(seed % 25 == 0 ? 20000 : 400);
  const Shape part = dice.part_of(shape);
  const Dice::Arrangement to = dice.arrangement(shape);
  const Dice::Arrangement from = part == shape && dice.one_in(2) ? to : dice.arrangement(part);
  const Tensor other = dice.scattered<std::uint8_t>(dice.part_of(shape));
  const Int slack = dice.one_in(2) ? 3 : std::max(to.extent, from.extent);
  const Int target = to.offset + dice.between(0, slack);
  const Int source = from.offset + dice.between(0, slack);

  const auto words = static_cast<std::size_t>(2 * (std::max(to.extent, from.extent) + slack));
  std::vector<std::uint64_t> memory(words);
  auto* sources = reinterpret_cast<std::byte*>(memory.data());
  const Numbers others = numbers_of(other, shape);
  Numbers values;
  for (Int i = 0; i < from.extent + slack; ++i) {
    const auto value = detail::convert_scalar<From>(dice.between(0, 9));
    std::memcpy(sources + i * Int{sizeof(From)}, &value, sizeof value);
    values.push_back(real_of(value));
  }
  std::vector<std::uint64_t> expected = memory;
  for (Int i = 0; i < count_of(shape); ++i) {
    const double read = values.data()[source + locate(part, from.strides, shape, i)];
    const auto result = detail::convert_scalar<To>(read * 2 + others.data()[i]);
    const Int place = target + locate(shape, to.strides, shape, i);
    std::memcpy(reinterpret_cast<std::byte*>(expected.data()) + place * Int{sizeof(To)}, &result,
                sizeof result);
  }

  borrow(reinterpret_cast<To*>(memory.data()) + target, shape, to.strides) =
      borrow(reinterpret_cast<const From*>(sources) + source, part, from.strides) * 2 + other;
  CAPTURE(seed, sizeof(To), sizeof(From), shape, part, to.strides, from.strides, target, source);
  REQUIRE((memory == expected));
}

}  // namespace

TEST_CASE("any statement gives what a naive loop gives, and touches nothing else",
          "[loop.statements]") {
  using Wide = std::complex<double>;
  constexpr void (*checks[])(int) = {
      check_statement<float, float>,     check_statement<double, std::int16_t>,
      check_statement<half, double>,     check_statement<float, bfloat16>,
      check_statement<std::int8_t, Int>, check_statement<std::uint32_t, bool>,
      check_statement<Wide, float>,      check_statement<Wide, Wide>};
  for (int seed = 0; seed < 1600; ++seed) checks[seed % 8](seed);
}
