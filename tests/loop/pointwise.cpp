// The pointwise driver against a naive loop, on random shapes, layouts and overlaps.
#include <cfenv>

#include "support.hpp"

using namespace test;

TEMPLATE_TEST_CASE("any layout gives what a naive loop gives, and touches nothing else",
                   "[loop.pointwise]", float, double, std::int16_t, std::int8_t) {
  using T = TestType;
  for (int seed = 0; seed < 400; ++seed) {
    Dice dice(seed);
    const Shape shape = dice.shape(seed % 10 == 0 ? 30000 : 2000);
    const Tensor a = dice.scattered<T>(dice.part_of(shape));
    const Tensor b = dice.scattered<T>(dice.part_of(shape));
    const Tensor c = dice.one_in(4) ? a : dice.scattered<T>(dice.part_of(shape));
    const auto [strides, offset, extent] = dice.arrangement(shape);
    std::vector<T> memory(static_cast<std::size_t>(extent), 99);
    std::vector<T> expected = memory;
    const Numbers as = numbers_of(a, shape), bs = numbers_of(b, shape), cs = numbers_of(c, shape);
    const bool in_place = dice.one_in(2);
    for (std::size_t i = 0; i < as.size(); ++i) {
      const Int position = offset + locate(shape, strides, shape, static_cast<Int>(i));
      expected.data()[position] = static_cast<T>(as[i] * bs[i] - cs[i] + (in_place ? 99 : 0));
    }

    View target = borrow(memory.data() + offset, shape, strides);
    if (in_place) {
      target += a * b - c;
    } else {
      target = a * b - c;
    }
    CAPTURE(seed, shape, strides, a.shape(), a.strides(), b.shape(), b.strides());
    REQUIRE((memory == expected));
  }
}

TEST_CASE("mixed types and masks give what a naive loop gives", "[loop.pointwise]") {
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Shape shape = dice.shape(5000);
    const Tensor mask = dice.scattered<bool>(dice.part_of(shape));
    const Tensor small = dice.scattered<std::int16_t>(dice.part_of(shape));
    const Tensor single = dice.scattered<float>(dice.part_of(shape));
    const Tensor wide = dice.scattered<double>(shape);
    const Numbers m = numbers_of(mask, shape), s = numbers_of(small, shape);
    const Numbers f = numbers_of(single, shape), w = numbers_of(wide, shape);
    Numbers values;
    Numbers truths;
    for (std::size_t i = 0; i < w.size(); ++i) {
      values.push_back(m[i] != 0 && f[i] > 0 ? s[i] * f[i] : w[i]);
      truths.push_back(w[i] < s[i] || m[i] == 0);
    }
    CAPTURE(seed, shape);
    REQUIRE_THAT(where(mask && single > 0, small * single, wide), Holds(shape, values));
    REQUIRE_THAT(wide < small || !mask, Holds(shape, truths));
  }
}

TEST_CASE("any overlap behaves as if the right side were read first", "[loop.pointwise]") {
  for (int seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    const Shape shape = dice.shape(seed % 20 == 0 ? 20000 : 300);
    const Shape part = dice.part_of(shape);
    const Dice::Arrangement to = dice.arrangement(shape);
    const Dice::Arrangement from = part == shape && dice.one_in(2) ? to : dice.arrangement(part);
    const Int slack = dice.one_in(2) ? 4 : std::max(to.extent, from.extent);
    const Int target = to.offset + dice.between(0, slack);
    const Int source = from.offset + dice.between(0, slack);

    const Tensor memory = iota(std::max(to.extent, from.extent) + slack);
    Numbers expected = numbers_of(memory);
    for (Int i = 0; i < count_of(shape); ++i) {
      const Int written = target + locate(shape, to.strides, shape, i);
      expected.data()[written] =
          static_cast<double>(written + 2 * (source + locate(part, from.strides, shape, i)));
    }
    as_strided(memory, shape, to.strides, target) +=
        2 * as_strided(memory, part, from.strides, source);
    CAPTURE(seed, shape, part, to.strides, from.strides, target, source);
    REQUIRE_THAT(memory, Holds(expected));
  }
}

TEST_CASE("overlap is seen across element types", "[loop.pointwise]") {
  const Tensor wide = zeros<std::int32_t>(200);
  const View bytes = borrow(reinterpret_cast<std::uint8_t*>(wide.data()), {200});
  bytes.copy_(iota<int>(200));
  wide.copy_(bytes);
  CHECK_THAT(wide, Holds(numbers_of(iota(200))));
}

TEMPLATE_TEST_CASE("a result has the same bits in every position and layout", "[loop.pointwise]",
                   float, double) {
  const auto f = [](const Tensor<TestType>& x) {
    return eval(sigmoid(x) * sin(x * 900) + pow(x, x) * tanh(x) + x * x);
  };
  Tensor x = Dice(1).reals<TestType>({9, 13}, 0, 6);
  x[{Slice(), 4}] = 2;
  const Tensor whole = f(x);
  const Tensor turned = f(t(x));
  for (int i = 0; i < 9; ++i) {
    for (int j = 0; j < 13; ++j) {
      REQUIRE(f(x[{i, j}]).item() == whole(i, j));
      REQUIRE(turned(j, i) == whole(i, j));
    }
  }
}

TEST_CASE("spare lanes raise no floating-point exception", "[loop.pointwise]") {
  for (const Shape& shape : {Shape{5}, Shape{21}, Shape{7, 3}, Shape{3, 70}}) {
    const Tensor x = iota(shape) + 1;
    const Tensor y = clone(x);
    const Tensor base = tensor({3, 2, 1, 0});
    std::feclearexcept(FE_ALL_EXCEPT);
    const Tensor inverse = 1 / t(x);
    y.copy_(y / log(y + 1) - x / log(x + 1));
    const Tensor total = sum(1 / x, 0);
    const Tensor slope = grad([](auto v) { return sum(sqrt(v) + pow(v - 1, 2)); })(x);
    const Tensor squares = pow(base, 2);
    CHECK(std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) == 0);
    CHECK_THAT(squares, Holds({9, 4, 1, 0}));
  }
}
