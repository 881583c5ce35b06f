// Reductions into places, at ties, zeros and the ends of the range, and views that change the type.
#include "relative.hpp"

using namespace test;

TEST_CASE("values that are combined agree with a loop", "[behaviour.combine]") {
  Dice dice(4);
  const Tensor x = dice.reals(9), values = dice.reals(30);
  const Tensor index = cast<Int>(dice.reals(30, 0, 7));
  Numbers products = numbers_of(x), greatest = products;
  for (Int i = 0; i < 30; ++i) {
    products.data()[index(i)] *= values(i);
    greatest.data()[index(i)] = std::max(greatest.data()[index(i)], values(i));
  }
  CHECK_THAT(scatter_reduce(x, 0, index, values, "prod"), Near(products, 1e-14));
  const Tensor y = clone(x);
  y.index_reduce_(0, index, values, "amax");
  CHECK_THAT(y, Holds(greatest));

  CHECK_THAT(scatter_reduce(at({-4, 5}), 0, at({0}), at({1}), "mean"), Holds({-2, 5}));
  CHECK_FAILS("reduce \"max\" is none of", scatter_reduce(x, 0, index, values, "max"));
  CHECK_FAILS("index 9 is out of range", index_reduce(x, 0, at({9}), ones<double>(1), "prod"));
}

TEST_CASE("ties and zeros have PyTorch's derivatives", "[behaviour.combine]") {
  const Tensor terms = tensor<double>({2, 0, 2, 3, 5});
  CHECK_THAT(
      pulled_back(OF_X(scatter_reduce(x[Slice(0, 2)], 0, at({0, 0, 1}), x[Slice(2, 5)], "amin")),
                  terms),
      Holds({0.5, 1, 0.5, 0, 0}));
  CHECK_THAT(pulled_back(OF_X(scatter_reduce(ones<double>(1), 0, zeros<Int>(5), x, "prod")), terms),
             Holds({0, 60, 0, 0, 0}));
  CHECK_THAT(
      pulled_back(OF_X(cdist(x, zeros<double>({1, 3}), {.p = inf})), tensor<double>({{2, -2, 1}})),
      Holds({1, -1, 0}));
}

TEST_CASE("partial results may leave the range", "[behaviour.combine]") {
  const Tensor together = zeros<Int>(3);
  CHECK_THAT(scatter_reduce(ones(1), 0, together, tensor({1e30, 1e30, 1e-30}), "prod"),
             Near({1e30}));
  CHECK_THAT(scatter_reduce(zeros(1), 0, together, full(3, 2e38), "mean"), Near({1.5e38}));
  CHECK_THAT(nanmean(tensor({3e38, not_a_number, 3e38})), Near({3e38}));
  CHECK_THAT(histc(tensor({-3e38, 1, 3e38}), 2), Holds({1, 2}));
  CHECK_THAT(logcumsumexp(tensor<double>({-inf, -inf, -1000, 1000, 0, inf, 0}), 0),
             Holds({-inf, -inf, -1000, 1000, 1000, inf, inf}));
  CHECK_THAT(gcd(tensor<std::int8_t>({-128, 0, -128}), tensor<std::int8_t>({96, 0, -1})),
             Holds({32, 0, 1}));
}

TEST_CASE("NaN is in no set and no bin", "[behaviour.combine]") {
  const Tensor x = tensor({not_a_number, -0.0, 1, 2});
  CHECK_THAT(isin(x, tensor({not_a_number, 0, 2})), Holds({0, 1, 0, 1}));
  CHECK_THAT(histogram(x, 2, {.range = {0, 2}}).hist, Holds({1, 2}));
  CHECK_FAILS("is not finite", histc(x));
}

TEST_CASE("complex numbers and pairs share their memory", "[behaviour.combine]") {
  Tensor pairs = iota({3, 2});
  const Tensor z = view_as_complex(pairs);
  pairs[1] = 7;
  pairs = Tensor<float>();
  view_as_real(z[Slice(0, none, 2)])[{1, 1}] = -1;
  CHECK_THAT(imag(z), Holds({1, 7, -1}));
  CHECK_FAILS("say contiguous()", view_as_complex(t(iota({2, 3}))));
}

TEST_CASE("an embedding shortens the rows that it reads, in its table too", "[behaviour.combine]") {
  const Var<float> table(tensor({{3, 4}, {0.5, 0}, {6, 8}}));
  const Var<float> rows = embedding(at({0, 1, 0}), table, {.max_norm = 1});
  CHECK_THAT(rows.value(), Near({0.6, 0.8, 0.5, 0, 0.6, 0.8}));
  CHECK_THAT(table.value(), Near({0.6, 0.8, 0.5, 0, 6, 8}));
  sum(rows).backward();
  CHECK_THAT(table.grad(), Holds({2, 2, 1, 1, 0, 0}));

  const float constant[] = {3, 4};
  CHECK_THAT(embedding(at({0}), borrow(constant, {1, 2}), {.max_norm = 1}), Near({0.6, 0.8}));
}

TEST_CASE("coordinates are subtracted before they are rounded", "[behaviour.combine]") {
  const Tensor times = at({1700000000, 1700000001, 1700000003});
  CHECK_THAT(cumulative_trapezoid(ones(3), times), Holds({1, 3}));
  CHECK_THAT(gradient(tensor({0, 1, 3}), {times})[0], Near({1, 1, 1}));
}

TEST_CASE("signs and the greatest integers survive", "[behaviour.combine]") {
  const Tensor top = full<std::uint64_t>(1, std::uint64_t{1} << 63);
  CHECK_THAT(ones_like(top).scatter_reduce(0, at({0}), top, "amax", {.include_self = true}),
             Holds({0x1p63}));
  CHECK(std::signbit(scatter_reduce(tensor({-0.0, 1}), 0, at({1}), ones(1), "sum")(0)));
  CHECK_THAT(histc(tensor({-1e-30}), 2, 0, 1e30), Holds({0, 0}));
  CHECK(histogram(ones(3), {.range = {0, 2}}).hist(50) == 3);
  CHECK_THAT(tensor_split(arange(5), full({}, 2))[1], Holds({3, 4}));
  CHECK_THAT(arange(5).tensor_split({1, 3})[1], Holds({1, 2}));
}
