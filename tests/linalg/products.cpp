// Products against plain loops, and what they refuse.
#include "support.hpp"

using namespace test;

namespace {

/// Small whole numbers in a random layout, so that every order of summing is exact.
template <class T>
Tensor<T> whole_numbers(Dice& dice, const Shape& shape) {
  const auto [strides, offset, extent] = dice.arrangement(shape);
  const Tensor storage = empty<T>(extent);
  std::generate_n(storage.data(), extent, [&] {
    const auto part = [&] { return static_cast<detail::PartOf<T>>(dice.between(-3, 3)); };
    if constexpr (detail::Complex<T>) {
      return T{part(), part()};
    } else {
      return part();
    }
  });
  return as_strided(storage, shape, strides, offset);
}

template <class T>
Int count_wrong(const Tensor<T>& c, const Tensor<T>& a, const Tensor<T>& b) {
  const auto element = [](const Tensor<T>& x, Int batch, Int row, Int column) {
    const Int start = x.dim() == 3 && x.size(0) > 1 ? batch * x.stride(0) : 0;
    return x.data() + start + row * x.stride(-2) + column * x.stride(-1);
  };
  const Int m = a.size(-2);
  const Int n = b.size(-1);
  const Int depth = a.size(-1);
  const Int across = a.stride(-1);
  const Int down = b.stride(-2);
  Int wrong = 0;
  for (Int i = 0; i < c.numel(); ++i) {
    const T* row = element(a, i / (m * n), i / n % m, 0);
    const T* column = element(b, i / (m * n), 0, i % n);
    T total = 0;
    for (Int k = 0; k < depth; ++k) total += row[k * across] * column[k * down];
    wrong += total != c.data()[i];
  }
  return wrong;
}

}  // namespace

TEMPLATE_TEST_CASE("matmul agrees with three loops", "[linalg.products]", float, double, int,
                   std::complex<double>) {
  Dice dice(11);
  for (int round = 0; round < 60; ++round) {
    // Around the edges of a tile; then several blocks deep, and several blocks wide as well.
    const bool deep = round % 3 == 0;
    const bool wide = round % 12 == 0;
    const Int m = dice.between(wide ? 2 : 1, wide ? 8 : 20);
    const Int n =
        wide ? dice.between(330, 420) : (Int{4} << dice.between(0, 4)) + dice.between(-3, 2);
    const Int k = deep ? dice.between(401, 800) : dice.between(1, 40);
    const auto batched = [&](Int rows, Int columns) {
      return wide || dice.one_in(2) ? Shape{rows, columns}
                                    : Shape{dice.between(1, 2), rows, columns};
    };
    const Tensor a = whole_numbers<TestType>(dice, batched(m, k));
    const Tensor b = whole_numbers<TestType>(dice, batched(k, n));
    const Tensor c = matmul(a, b);
    CAPTURE(a.shape(), a.strides(), b.shape(), b.strides());
    REQUIRE(c.numel() == std::max(a.numel() / (m * k), b.numel() / (k * n)) * m * n);
    CHECK((c.size(-2) == m && c.size(-1) == n && c.is_contiguous()));
    CHECK(count_wrong(c, a, b) == 0);
  }
}

TEST_CASE("products take views, expressions and Fixed values", "[linalg.products]") {
  const double memory[] = {1, 2, 3, 4};
  const auto view = borrow(memory, {2, 2});
  const Fixed<double, 2, 2> m{{1, 2}, {3, 4}};
  const Fixed<double, 3> x{1, 0, 0};
  CHECK_THAT(mm(view, m), Holds({7, 10, 15, 22}));
  CHECK_THAT(einsum("ij,jk,kl", view, m, eye<double>(2) * 2), Holds({14, 20, 30, 44}));
  CHECK_THAT(kron(view[0], m[1]), Holds({3, 4, 6, 8}));
  CHECK_THAT(linalg::cross(x, eye<double>(3)), Holds({0, 0, 0, 0, 0, 1, 0, -1, 0}));
  CHECK_THAT(linalg::matmul(m, view[0]), Holds({5, 11}));
  static_assert(std::same_as<decltype(mm(m, m)), Fixed<double, 2, 2>>);
  static_assert(std::same_as<decltype(linalg::cross(x, x)), Fixed<double, 3>>);
  static_assert(std::same_as<decltype(vdot(x, x)), decltype(dot(x, x))>);

  const Tensor i = full<std::complex<double>>({1}, std::complex<double>(0, 1));
  CHECK((vdot(i, i).item() == 1.0 && dot(i, i).item() == -1.0));
}

TEST_CASE("a beta of 0 leaves the input unread", "[linalg.products]") {
  const Tensor a = iota<double>({2, 2});
  CHECK_THAT(addmm(full<double>({2}, not_a_number), a, a, {.beta = 0, .alpha = 2}),
             Holds({4, 6, 12, 22}));
}

TEST_CASE("einsum orders a chain so that nothing large is made", "[linalg.products]") {
  const Tensor tall = ones<double>({500, 2});
  const Tensor wide = ones<double>({2, 500});
  const Int before = current_memory_allocated();
  reset_peak_memory_stats();
  const Tensor y = einsum("ab,cd,bc,de,e", std::vector{tall, tall, wide, wide, ones<double>(500)});
  CHECK(peak_memory_allocated() - before < 500 * 500);
  CHECK_THAT(y, Holds(Numbers(500, 2 * 500 * 2 * 500)));
}

TEST_CASE("products say what does not fit", "[linalg.products]") {
  const Tensor a = ones<double>({2, 3});
  CHECK_FAILS("subscripts for 2 operands, not 1", einsum("ij,jk", a));
  CHECK_FAILS("operands, not 0", einsum("", std::vector<Tensor<double>>()));
  CHECK_FAILS("\"ijk\" do not fit shape [2, 3]", einsum("ijk", a));
  CHECK_FAILS("\"i\" do not fit", einsum("i", a));
  CHECK_FAILS("'j' has size 3, and then 2", einsum("ij,jk", a, a));
  CHECK_FAILS("'i' has size 1, and then 3", einsum("ii", ones<double>({1, 3})));
  CHECK_FAILS("the ellipsis has size 2, and then 3", einsum("...,...", a, t(a)));
  CHECK_FAILS("'z' is in no operand", einsum("ij->z", a));
  CHECK_FAILS("'i' is twice in the output", einsum("ij->ii", a));
  CHECK_FAILS("more than one ellipsis", einsum("...i...", a));
  CHECK_FAILS("'.' is neither", einsum("i..", a));
  CHECK_FAILS("'-' is neither", einsum("ij->i->i", a));
  CHECK_FAILS("mm: shapes [2, 3] and [3] must have 2 and 2", mm(a, a[0]));
  CHECK_FAILS("different batch sizes", bmm(ones<double>({1, 2, 2}), ones<double>({3, 2, 2})));
  CHECK_FAILS("addmm: shape [2, 3] does not broadcast", addmm(a, a, t(a)));
  CHECK_FAILS("size 3 along the given", cross(a, a, 0));
  CHECK_FAILS("do not match", tensordot(a, a, 1));
  CHECK_FAILS("appears twice", tensordot(a, a, {0, 0}, {0, 1}));
}
