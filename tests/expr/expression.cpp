#include "support.hpp"

using namespace test;

namespace {

auto wave(int size) {
  const Tensor x = iota<double>(size);
  const double c = 0.5;
  return sin(x * c);
}

}  // namespace

TEST_CASE("an expression outlives its tensors and scalars", "[expr.expression]") {
  const auto e = wave(3);
  CHECK_THAT(e, Holds({0, std::sin(0.5), std::sin(1.0)}).within(1e-15));
}

TEST_CASE("a named expression is refused once one of its tensors was written",
          "[expr.expression]") {
  const Tensor a = ones(3), c = ones(3), n = ones(3);
  Tensor lambda = zeros(3);
  Tensor position = zeros(3);
  auto d = -c - a * lambda;
  lambda += d;
  CHECK_FAILS("eval", position += d * n);
  CHECK_FAILS("eval", position += d);
  CHECK_FAILS("eval", position = d);
  CHECK_FAILS("eval", position[Slice()] = d);
  CHECK_FAILS("eval", Tensor(d));
  CHECK_FAILS("eval", sum(d));
  CHECK_FAILS("eval", max(d));
  CHECK_FAILS("eval", d[0]);
  CHECK_FAILS("eval", d.exp());
  CHECK_FAILS("eval", d.flatten());
  CHECK_THAT(position, Holds({0, 0, 0}));

  const auto e = lambda * 2;
  lambda[0] = 5;
  CHECK_FAILS("eval", eval(e));
}

TEST_CASE("a lone statement is never refused, and eval keeps a value", "[expr.expression]") {
  Tensor x = ones(2);
  const auto twice = [&] { return x * 2; };
  const auto bump = [&](auto&& pending) {
    x += 1;
    return sum(std::forward<decltype(pending)>(pending) + 1).item();
  };
  CHECK(bump(twice()) == 10);

  const auto kept = eval(twice());
  x += 1;
  CHECK_THAT(kept, Holds({4, 4}));
  CHECK(eval(x).data() == x.data());
}

TEST_CASE("shapes are checked where the expression is written", "[expr.expression]") {
  CHECK_FAILS("add: shapes [3, 4] and [5] do not broadcast", zeros({3, 4}) + zeros(5));
  CHECK_FAILS("mul: shapes [3, 4] and [2, 1] do not broadcast",
              (zeros({3, 1}) + zeros(4)) * zeros({2, 1}));
  CHECK_FAILS("where: shapes [2] and [3]", where(zeros(2) > 0, 1, zeros(3)));
  CHECK_FAILS("do not broadcast", zeros({2, 1}) + zeros({0, 1}));
  CHECK((zeros({1, 1}) + zeros({0, 1})).shape() == Shape{0, 1});
  CHECK((zeros({3, 4}) + zeros({1, 3, 4})).shape() == Shape{1, 3, 4});
}

TEST_CASE("an expression has the members of a tensor, and its views stay lazy",
          "[expr.expression]") {
  const auto e = iota({2, 1}) * 10 + iota(3);
  CHECK((e.dim() == 2 && e.size(1) == 3 && e.numel() == 6 && e(1, -1) == 12));
  CHECK_THAT(e.t()[Slice(1, none)], Holds({2, 2}, {1, 11, 2, 12}));
  CHECK_THAT(e.reshape(3, 2).neg().sum(1), Holds({-1, -12, -23}));
  CHECK(e[{1, 1}].to<int>().item() == 11);

  const Tensor huge = expand(ones(1), {Int{1} << 40});
  CHECK((huge * 3)[5].item() == 3);
}

TEST_CASE("map fuses a generic lambda", "[expr.expression]") {
  const Tensor x = iota(3);
  CHECK_THAT(map([](auto a, auto b) { return where(a > b, a * b, -1); }, x, iota<int>({2, 1})),
             Holds({2, 3}, {-1, 0, 0, -1, -1, 2}));

  const std::vector<double> coefficients{3, 2, 1};
  const auto horner = [coefficients](auto a) {
    decltype(a) total = 0;
    for (const double k : coefficients) total = total * a + k;
    total *= 2;
    return total;
  };
  CHECK_THAT(map(horner, x + 1), Holds({12, 34, 68}));

  const auto mixed =
      map([](auto a, auto k) { return cast<std::int8_t>(a * k) > 2; }, iota<double>(3), 1.5);
  static_assert(holds_type<decltype(mixed), bool>);
  CHECK_THAT(mixed, Holds({0, 0, 1}));
}

TEST_CASE("using namespace weft leaves the host's own arithmetic alone", "[expr.expression]") {
  using std::max;
  static_assert(std::same_as<decltype(sqrt(4.0)), double>);
  CHECK(pow(2.0, 3) + abs(-2) + max(1, 2) + exp(0.0) == 13);
}
