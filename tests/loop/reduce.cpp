// The reduction driver against a naive loop, and its accuracy.
#include "support.hpp"

using namespace test;

TEMPLATE_TEST_CASE("any reduction of any layout gives what a naive loop gives", "[loop.reduce]",
                   float, double, std::int8_t) {
  for (int seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    const Shape shape = dice.shape(seed % 10 == 0 ? 60000 : 3000);
    const Tensor a = dice.scattered<TestType>(shape);
    const Tensor b = dice.scattered<TestType>(dice.part_of(shape));
    Dims dims;
    Shape kept = shape;
    for (Int d = 0; d < std::ssize(shape); ++d) {
      if (!dice.one_in(2) && (!dims.empty() || d + 1 < std::ssize(shape))) continue;
      dims.push_back(d);
      kept[d] = 1;
    }

    const Numbers as = numbers_of(a, shape), bs = numbers_of(b, shape);
    const Numbers slots = numbers_of(iota<double>(kept), shape);
    Numbers sums(static_cast<std::size_t>(count_of(kept)), 0);
    Numbers greatest(sums.size(), -inf);
    for (std::size_t i = 0; i < as.size(); ++i) {
      const auto slot = static_cast<std::size_t>(slots[i]);
      sums[slot] += as[i] * bs[i];
      greatest[slot] = std::max(greatest[slot], as[i] * bs[i] - 10);
    }
    CAPTURE(seed, shape, dims, a.strides(), b.shape(), b.strides());
    REQUIRE_THAT(sum(a * b, dims, {.keepdim = true}), Holds(kept, sums));
    if (!as.empty()) REQUIRE_THAT(amax(a * b - 10, dims), Holds(greatest));
  }
}

TEST_CASE("short runs of whole blocks count each element once", "[loop.reduce]") {
  for (const Int rows : {7, 8, 16, 24, 43}) {
    for (const Int columns : {32, 64, 128, 256, 500, 1030}) {
      CAPTURE(rows, columns);
      const Tensor x = view(iota(rows * columns), {rows, columns});
      const Tensor down = sum(x, 0), across = sum(x, 1), tops = amax(x, 0);
      for (Int c = 0; c < columns; ++c) {
        const Int exact = rows * c + columns * rows * (rows - 1) / 2;
        REQUIRE(down(c) == static_cast<float>(exact));
        REQUIRE(tops(c) == x(rows - 1, c));
      }
      for (Int r = 0; r < std::min<Int>(rows, 8); ++r) {
        const Int exact = r * columns * columns + columns * (columns - 1) / 2;
        REQUIRE(across(r) == static_cast<float>(exact));
      }
    }
  }
}

TEST_CASE("long sums stay accurate along every dimension", "[loop.reduce]") {
  const auto error_of = [](const Tensor<float>& sums, double terms) {
    double worst = 0;
    for (const double total : sums)
      worst = std::max(worst, std::abs(total / (terms * double{0.1F}) - 1));
    return worst;
  };
  const Tensor tenths = full(20'000'000, 0.1);
  CHECK(error_of(sum(expand(tenths, {5, -1})), 1e8) < 1e-6);
  CHECK(error_of(sum(view(tenths, {-1, 2}), 0), 1e7) < 1e-6);
  CHECK(error_of(sum(view(tenths, {-1, 20}), 0), 1e6) < 1e-6);
  CHECK(error_of(sum(view(tenths, {-1, 2000}), 0), 1e4) < 1e-6);
  CHECK(error_of(sum(view(tenths, {2, -1}), 1), 1e7) < 1e-6);
  CHECK(error_of(grad([&](auto k) { return sum(k * view(tenths, {-1, 2})); })(ones(2)), 1e7) <
        1e-6);
}

TEST_CASE("one NaN is seen at every position", "[loop.reduce]") {
  for (int length = 1; length <= 40; ++length) {
    for (int i = 0; i < length; ++i) {
      const Tensor x = iota(length);
      x(i) = std::numeric_limits<float>::quiet_NaN();
      CAPTURE(length, i);
      REQUIRE((std::isnan(max(x).item()) && std::isnan(min(x).item())));
      REQUIRE(std::isnan(amax(expand(unsqueeze(x, 1), {-1, 20}), 0)(19)));
      REQUIRE((std::isnan(eval(relu(x))(i)) && std::isnan(eval(clamp(x, 1, 2))(i))));
    }
  }
}
