// Adjoint loops against a naive loop, on random shapes, broadcasts and overlapping views.
#include "support.hpp"

using namespace test;

TEMPLATE_TEST_CASE("the adjoint adds to any windows of one gradient", "[autodiff.layouts]", float,
                   double) {
  for (int seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    const Shape shape = dice.shape(seed % 25 == 0 ? 150000 : 1500);
    const Shape part = dice.part_of(shape);
    const Dice::Arrangement first = dice.arrangement(shape);
    const Dice::Arrangement second =
        part == shape && dice.one_in(2) ? first : dice.arrangement(part);
    const Int shift = dice.between(0, 2);
    const Tensor memory =
        contiguous(dice.scattered<TestType>(std::max(first.extent, second.extent) + shift));
    const Tensor other = dice.scattered<TestType>(dice.part_of(shape));
    const Tensor weights = dice.scattered<TestType>(shape);

    const Numbers ws = numbers_of(weights, shape), os = numbers_of(other, shape);
    const Numbers slots = numbers_of(iota<double>(other.shape()), shape);
    Numbers for_memory(static_cast<std::size_t>(memory.numel()), 0);
    Numbers for_other(static_cast<std::size_t>(other.numel()), 0);
    for (std::size_t i = 0; i < ws.size(); ++i) {
      const Int p = first.offset + locate(shape, first.strides, shape, static_cast<Int>(i));
      const Int q =
          shift + second.offset + locate(part, second.strides, shape, static_cast<Int>(i));
      for_memory.data()[p] += ws[i] * (memory.data()[q] - 1);
      for_memory.data()[q] += ws[i] * memory.data()[p];
      for_other[static_cast<std::size_t>(slots[i])] += 2 * ws[i] * os[i];
    }

    const Var m(memory);
    const Var o(other);
    const Var a = as_strided(m, shape, first.strides, first.offset);
    const Var b = as_strided(m, part, second.strides, second.offset + shift);
    eval(a * b - a + o * o).backward(weights);
    CAPTURE(seed, shape, part, first.strides, second.strides, shift, other.shape());
    REQUIRE_THAT(m.grad(), Holds(for_memory));
    REQUIRE_THAT(o.grad(), Holds(other.shape(), for_other));
  }
}
