#include "support.hpp"

using namespace test;

namespace {

using Vec3 = Fixed<float, 3>;
using Mat2 = Fixed<double, 2, 2>;

constexpr Mat2 known{{1, 2}, {3, 4}};

// A compiler reasons about which entries a call touches only where it does not inline the call.
WEFT_NOINLINE double last_column(const Mat2& m) { return m(0, 1) + 10 * m(1, 1); }
WEFT_NOINLINE void set_corner(Mat2& m, double value) { m(1, 1) = value; }
WEFT_NOINLINE auto edges(const auto& x) { return x[slice_c<1>] - x[0]; }

template <Int N>
void check_inverse(Dice& dice) {
  using Matrix = Fixed<double, N, N>;
  const Matrix a(dice.reals({N, N}) + 3 * eye(N));
  const Fixed<double, N> b(dice.reals(N));
  CHECK_THAT(matmul(a, inv(a)), Holds(numbers_of(eye(N))).within(1e-13));
  CHECK_THAT(matmul(a, linalg::solve(a, b)), Holds(numbers_of(b)).within(1e-13));

  // Leibniz's formula.
  std::array<Int, N> order{};
  std::iota(order.begin(), order.end(), 0);
  double determinant = 0;
  do {
    double product = 1;
    for (std::size_t i = 0; i < N; ++i) {
      product *= a(i, order[i]);
      for (std::size_t j = 0; j < i; ++j) product *= order[j] > order[i] ? -1 : 1;
    }
    determinant += product;
  } while (std::next_permutation(order.begin(), order.end()));
  CHECK(close(det(a), determinant, 1e-13));
}

}  // namespace

static_assert(sizeof(Vec3) == 12 && sizeof(Fixed<double, 4, 3>) == 96 && sizeof(Fixed<char>) == 1);
static_assert(std::is_trivially_copyable_v<Fixed<float, 4, 4>>);
static_assert(std::same_as<decltype(Vec3() * 2.0), Vec3>);
static_assert(std::same_as<decltype(Vec3() + Fixed<double, 2, 1>()), Fixed<double, 2, 3>>);
static_assert(std::same_as<decltype(Vec3() > 0), Fixed<bool, 3>>);
static_assert(std::same_as<decltype(t(Fixed<int, 2, 3>())), Fixed<int, 3, 2>>);
static_assert(std::same_as<decltype(sum(known, 0)), Tensor<double>>);
static_assert(std::same_as<decltype(known[Slice()]), View<const double>>);
static_assert(std::same_as<decltype(Mat2()[Slice()]), Tensor<double>>);
static_assert(std::same_as<decltype(View(known)), View<const double>>);
static_assert(!std::is_assignable_v<Vec3, Vec3> && !std::is_assignable_v<Fixed<int, 3>&, Vec3>);

static_assert(det(known) == -2 && trace(inv(known)) == -2.5 && sum(matmul(known, known) + 1) == 58);
static_assert(amax(known, dim_c<0>)[1] == 4 && mean(known[slice_c<1>]) == 3.5);
static_assert(dot(cross(Vec3{1, 0, 0}, Vec3{0, 1, 0}), Vec3{0, 0, 2}) == 2);
static_assert(sum(Fixed<int, 1>{std::numeric_limits<int>::max()} + 1) ==
              std::numeric_limits<int>::min());

TEST_CASE("a Fixed is made, copied and written as a value", "[expr.fixed]") {
  Mat2 m = known;
  CHECK_THAT(Mat2(), Holds({2, 2}, {0, 0, 0, 0}));
  CHECK_THAT((Fixed<int, 2, 1, 2>{1, 2, 3, 4}), Holds({2, 1, 2}, {1, 2, 3, 4}));
  m[1] = Fixed{5, 6};
  m[0][1] = 7;
  m(0, 0) += 1;
  CHECK_THAT(m, Holds({2, 7, 5, 6}));
  m = m[1];
  CHECK_THAT(m, Holds({5, 6, 5, 6}));
  m += t(m);
  m[slice_c<0, 1>] *= 2;
  m[slice_c<1, 2>] = 3;
  m.neg_();
  CHECK_THAT(m, Holds({-20, -22, -3, -3}));
  CHECK_THAT(known, Holds({1, 2, 3, 4}));
  CHECK(std::accumulate(known.begin(), known.end(), 0.0) == 10);
  CHECK_FAILS("index 2 is out of range", m[2]);
  CHECK_FAILS("index -3 is out of range", m(0, -3));
}

TEST_CASE("Fixed values broadcast along any dimensions", "[expr.fixed]") {
  const Fixed<int, 2, 1, 1> a{0, 4};
  const Fixed<int, 2, 1> b{0, 2};
  const Fixed<int, 2> c{0, 1};
  const Fixed<int, 2, 2, 2> zero;
  const auto x = (zero + a) + (zero + b) + (zero + c);
  CHECK_THAT(x, Holds({0, 1, 2, 3, 4, 5, 6, 7}));
  CHECK_THAT(sum(x, dim_c<0>), Holds({4, 6, 8, 10}));
  CHECK_THAT(sum(x, dim_c<1>), Holds({2, 4, 10, 12}));
  CHECK_THAT(sum(x, dim_c<2>), Holds({1, 5, 9, 13}));
}

TEST_CASE("a Fixed meets the other containers", "[expr.fixed]") {
  const auto shifted = [] { return zeros({2, 1}) + Vec3{1, 2, 3}; };
  CHECK_THAT(shifted()[1], Holds({1, 2, 3}));

  Mat2 m(iota({2, 2}));
  m[{Slice(), 0}] = 9;
  m += ones(2);
  CHECK_THAT(m, Holds({10, 2, 10, 4}));
  CHECK_THAT(sum(m, 1, {.keepdim = true}), Holds({2, 1}, {12, 14}));
  CHECK_THAT(reshape(m, {4}), Holds({4}, {10, 2, 10, 4}));
  CHECK_FAILS("cannot write shape [3]", m = ones(3));

  std::vector<Vec3> points(2, {1, 2, 3});
  borrow(points) *= Vec3{1, 0, -1};
  CHECK_THAT(points[1], Holds({1, 0, -3}));

  const Tensor x = iota({2, 3});
  CHECK_THAT(sum(x[slice_c<1>], dim_c<-1>), Holds({12}));
  CHECK(reshape(transpose(x, dim_c<0>, dim_c<1>), shape_c<6>).shape() == Shape{6});
  CHECK_THAT(slice(x, dim_c<1>, slice_c<2>), Holds({2, 5}));
}

TEST_CASE("views and reductions with constant arguments", "[expr.fixed]") {
  const Fixed<int, 2, 3> m{{1, 5, 3}, {4, 2, 6}};
  CHECK_THAT(m.t(), Holds({3, 2}, {1, 4, 5, 2, 3, 6}));
  CHECK_THAT(slice(m, dim_c<1>, slice_c<0, 3, 2>), Holds({2, 2}, {1, 3, 4, 6}));
  CHECK_THAT(select(m, dim_c<1>, -1), Holds({3, 6}));
  CHECK_THAT(reshape(m, shape_c<3, 2>)[1], Holds({3, 4}));
  CHECK_THAT(sum(m, dim_c<0>), Holds({5, 7, 9}));
  CHECK_THAT(m.amin(dim_c<-1>), Holds({1, 2}));
  CHECK((max(m) == 6 && sum(m > 2) == 4));
  CHECK_THAT(stack(m[1], m[0] * 0.5), Holds({2, 3}, {4, 2, 6, 0.5, 2.5, 1.5}));
  CHECK(std::isnan(max(Vec3{1, not_a_number, 2}).item()));
}

TEST_CASE("pointwise functions give on a Fixed what they give on a tensor", "[expr.fixed]") {
  const Fixed<double, 6> x{-2.5, -0.0, 0.5, 3, inf, not_a_number};
  const auto f = [](auto v) {
    return where(v != 3, relu(v) + sigmoid(v) * sign(v), clamp(-v, -1, 1) + pow(v, 2.5));
  };
  CHECK_THAT(f(x), Holds(numbers_of(f(Tensor(x)))).within(1e-15));
  CHECK_THAT(map([](auto a, auto b) { return a * b + 1; }, Vec3{1, 2, 3}, 2), Holds({3, 5, 7}));
}

TEST_CASE("small linear algebra", "[expr.fixed]") {
  const Vec3 a{1, 2, 2};
  const Vec3 b{4, 0, -1};
  CHECK_THAT(cross(a, b), Holds({-2, 9, -8}));
  CHECK_THAT(outer(Fixed{1, 2}, b), Holds({2, 3}, {4, 0, -1, 8, 0, -2}));
  CHECK_THAT(matmul(Fixed{1, 1}, known), Holds({4, 6}));
  CHECK((dot(a, b) == 2 && norm(a) == 3));
  CHECK_THAT(normalize(stack(a * 2, a * 0)),
             Holds({1 / 3.0, 2 / 3.0, 2 / 3.0, 0, 0, 0}).within(1e-7));
  CHECK_FAILS("singular", inv(Mat2{{1, 2}, {2, 4}}));

  Dice dice(1);
  check_inverse<1>(dice);
  check_inverse<2>(dice);
  check_inverse<3>(dice);
  check_inverse<4>(dice);
}

TEST_CASE("a function that is not inlined reads and writes the right entries", "[expr.fixed]") {
  const auto k = static_cast<double>(Dice(1).between(2, 9));
  const double read = last_column(Mat2{{k, 2 * k}, {3 * k, 4 * k}});
  CHECK(read == 42 * k);

  Mat2 m{{k, k}, {k, k}};
  set_corner(m, 1);
  const double written = m(1, 1);
  CHECK(written == 1);

  // Where the triangle lies makes no difference to its edges.
  const Fixed<double, 3, 2> triangle{{k, 2 * k}, {k + 1, 2 * k}, {k, 2 * k + 3}};
  const auto slopes = grad([](auto x) { return sum(square(edges(x))); })(triangle);
  CHECK_THAT(slopes, Holds({3, 2}, {-2, -6, 2, 0, 0, 6}));
}
