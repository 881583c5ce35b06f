// `Pack` and `Unpack`, which keep small codes in a stream of bits.
#include <bit>

#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// Each group of codes is one number in this `radix`, which takes `width` bits. The lowest digits
/// and bits come first.
struct CodeFormat {
  explicit CodeFormat(const Node& node) {
    const Int bits = node.integer("bits", 0);
    const Int base = bits >= 1 && bits <= 8 ? Int{1} << bits : node.integer("radix", 0);
    group = bits != 0 ? 1 : node.integer("group_size", 0);
    Int range = 1;
    for (Int i = 0; base >= 2 && i < group && range > 0; ++i)
      range = range > std::numeric_limits<Int>::max() / base ? 0 : range * base;
    if (base < 2 || base > 256 || range < 2)
      refuse("its bits, or its radix and group_size, are out of range");
    radix = static_cast<std::uint64_t>(base),
    width = static_cast<Int>(std::bit_width(static_cast<std::uint64_t>(range - 1)));
  }

  /// How many words of this type hold so many codes.
  Int words_for(Int codes, Type type) const {
    if (type != Type::uint8 && type != Type::uint32)
      refuse("it does not store codes in ", name_of(type));
    return ((codes + group - 1) / group * width + info(type).bits - 1) / info(type).bits;
  }

  std::uint64_t radix;
  Int group;
  Int width;
};

void run_pack(Call& c) {
  const CodeFormat format(c.node);
  const Int axis = c[0].axis(c.node.integer("axis", -1)), count = c[0].size(axis);
  const Type type = c.node.type("output_type", Type::uint8);
  const Value codes = dense(converted(c[0], Type::uint8).moved(axis, -1));
  const Value y = constant_of(type, with_size(codes.shape(), -1, format.words_for(count, type)), 0);
  for (Int row = 0; row * count < codes.numel(); ++row) {
    auto* const bytes = y.data<std::uint8_t>() + row * y.size(-1) * size_of(type);
    for (Int first = 0, at = 0; first < count; first += format.group) {
      std::uint64_t number = 0;
      for (Int i = std::min(first + format.group, count); i-- > first;)
        number = number * format.radix + codes.data<std::uint8_t>()[row * count + i];
      for (Int bit = 0; bit < format.width; ++bit, ++at)
        bytes[at / 8] |= static_cast<std::uint8_t>((number >> bit & 1) << at % 8);
    }
  }
  c.give(y.moved(-1, axis));
}

void run_unpack(Call& c) {
  const CodeFormat format(c.node);
  const Int axis = c[0].axis(c.node.integer("axis", -1)), count = integer_of(c[1]);
  const Value words = dense(c[0].moved(axis, -1)),
              y(Type::uint8, with_size(words.shape(), -1, count));
  if (words.size(-1) != format.words_for(count, words.type()))
    refuse(words.size(-1), " words do not hold ", count, " codes");
  for (Int row = 0; row * count < y.numel(); ++row) {
    const auto* const bytes =
        words.data<std::uint8_t>() + row * words.size(-1) * size_of(words.type());
    for (Int first = 0, at = 0; first < count; first += format.group) {
      std::uint64_t number = 0;
      for (Int bit = 0; bit < format.width; ++bit, ++at)
        number |= static_cast<std::uint64_t>(bytes[at / 8] >> at % 8 & 1) << bit;
      for (Int i = first; i < std::min(first + format.group, count); ++i, number /= format.radix)
        y.data<std::uint8_t>()[row * count + i] = static_cast<std::uint8_t>(number % format.radix);
    }
  }
  c.give(y.moved(-1, axis));
}

}  // namespace

std::span<const Operator> code_operators() {
  static constexpr Operator all[] = {{"Pack", 29, 1, 1, run_pack},
                                     {"Unpack", 29, 2, 2, run_unpack}};
  return all;
}

}  // namespace weft::detail::runtime
