#include <weft/interop/eigen.hpp>

#include "support.hpp"

using namespace test;

namespace {

using Eigen::MatrixXf;
using RowMatrixXf = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class M>
using BorrowOf = decltype(borrow(std::declval<M>()));
template <class M>
constexpr bool eigen_borrows = requires { typename BorrowOf<M>; };
template <class X>
constexpr bool maps = requires { as_eigen(std::declval<X>()); };
template <class X>
constexpr bool map_writes = requires { as_eigen(std::declval<X>())(0, 0) = 1; };

/// Whether each element of a 2-D view has the address that Eigen gives it.
bool coincide(const auto& x, const auto& m) {
  bool same = x.shape() == Shape{m.rows(), m.cols()};
  for (Int i = 0; same && i < m.size(); ++i)
    same = &x(i / m.cols(), i % m.cols()) == &m.coeffRef(i / m.cols(), i % m.cols());
  return same;
}

}  // namespace

static_assert(std::same_as<BorrowOf<MatrixXf&>, View<float>>);
static_assert(std::same_as<BorrowOf<Eigen::MatrixBase<MatrixXf>&>, View<float>>);
static_assert(std::same_as<BorrowOf<Eigen::Ref<MatrixXf>>, View<float>>);
static_assert(std::same_as<BorrowOf<const MatrixXf&>, View<const float>>);
static_assert(std::same_as<BorrowOf<Eigen::Map<const MatrixXf>>, View<const float>>);
static_assert(std::same_as<BorrowOf<Eigen::Block<const MatrixXf>>, View<const float>>);
static_assert(std::same_as<BorrowOf<Eigen::Transpose<const MatrixXf>>, View<const float>>);
static_assert(std::same_as<BorrowOf<Eigen::Ref<const MatrixXf>&>, View<const float>>);
static_assert(!eigen_borrows<MatrixXf> && !eigen_borrows<const Eigen::Array3f> &&
                  !eigen_borrows<Eigen::MatrixBase<MatrixXf>> &&
                  !eigen_borrows<Eigen::Ref<const MatrixXf>>,
              "their elements would be gone");
static_assert(!eigen_borrows<decltype(MatrixXf() + MatrixXf())&>, "it has no elements");
static_assert(!detail::Borrowable<Eigen::Block<MatrixXf>&>, "it is no contiguous range");

static_assert(map_writes<View<float>> && map_writes<Fixed<float, 2, 2>&>);
static_assert(!map_writes<View<const float>> && !map_writes<const Fixed<float, 2, 2>&>);
static_assert(!maps<Fixed<float, 3>> && !maps<Var<float>&> && !maps<decltype(Tensor<float>() + 1)>);

TEMPLATE_TEST_CASE("Eigen's objects are borrowed in place", "[interop.eigen]", MatrixXf,
                   RowMatrixXf) {
  TestType m(3, 4);
  m << 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11;
  CHECK(coincide(borrow(m), m));
  CHECK_THAT(borrow(m.block(1, 1, 2, 2)), Holds({2, 2}, {5, 6, 9, 10}));
  CHECK_THAT(borrow(m.leftCols(2).transpose()), Holds({2, 3}, {0, 4, 8, 1, 5, 9}));
  CHECK_THAT(borrow(m.array().bottomRows(1)), Holds({1, 4}, {8, 9, 10, 11}));
  CHECK_THAT(borrow(m.row(1)), Holds({4}, {4, 5, 6, 7}));
  CHECK_THAT(borrow(m.col(2).tail(2)), Holds({2}, {6, 10}));
  CHECK_THAT(borrow(m.diagonal()), Holds({3}, {0, 5, 10}));
  CHECK(borrow(m.topRows(0)).shape() == Shape{0, 4});

  Eigen::Ref<TestType> corner = m.topRightCorner(2, 2);
  borrow(corner) = -1;
  CHECK_THAT(borrow(m), Holds({0, 1, -1, -1, 4, 5, -1, -1, 8, 9, 10, 11}));
}

TEST_CASE("maps with strides, arrays and empty matrices are borrowed", "[interop.eigen]") {
  const float memory[] = {0, 1, 2, 3, 4, 5, 6, 7};
  CHECK_THAT(borrow(Eigen::Map<const Eigen::Matrix2f, 0, Eigen::Stride<5, 2>>(memory)),
             Holds({2, 2}, {0, 5, 2, 7}));
  Eigen::Array3i array(1, 2, 3);
  CHECK_THAT(borrow(array), Holds({3}, {1, 2, 3}));
  MatrixXf nothing;
  CHECK(borrow(nothing).shape() == Shape{0, 0});
}

TEST_CASE("tensors of any layout are mapped in place", "[interop.eigen]") {
  Dice dice(1);
  for (int round = 0; round < 100; ++round) {
    const Tensor x = dice.scattered<float>({dice.between(0, 4), dice.between(0, 4)});
    CHECK(coincide(x, as_eigen(x)));
    CHECK(coincide(x, as_eigen<Eigen::ArrayXXf>(View(x))));
  }
}

TEST_CASE("one dimension is a column, unless the type is a row", "[interop.eigen]") {
  const Tensor x = iota({2, 3});
  const auto column = as_eigen(x[{Slice(), 1}]);
  CHECK((column.rows() == 2 && column.cols() == 1 && column(1, 0) == 4));
  CHECK(as_eigen<Eigen::RowVector3f>(x[{1, Slice(none, none, -1)}]) == Eigen::RowVector3f(5, 4, 3));
  as_eigen<Eigen::VectorXf, Eigen::InnerStride<1>>(x[0]).setConstant(7);
  CHECK_THAT(x, Holds({7, 7, 7, 3, 4, 5}));
  CHECK(coincide(x, as_eigen<RowMatrixXf, Eigen::Stride<0, 0>>(x)));
  CHECK(coincide(t(x), as_eigen<MatrixXf, Eigen::OuterStride<>>(t(x))));
}

TEST_CASE("a Fixed keeps its sizes in Eigen", "[interop.eigen]") {
  const Fixed<float, 2, 3> m{{1, 2, 3}, {4, 5, 6}};
  const Fixed<float, 3> v{1, 0, -2};
  Fixed<float, 2> y;
  static_assert(decltype(as_eigen(m))::ColsAtCompileTime == 3);
  as_eigen(y) = as_eigen(m) * as_eigen(v);
  CHECK_THAT(y, Holds({-5, -8}));
}

TEST_CASE("what Eigen cannot map is refused", "[interop.eigen]") {
  const Tensor x = iota({2, 3});
  CHECK_FAILS("as_eigen: shape [1, 2, 3] does not have 1 or 2", as_eigen(unsqueeze(x, 0)));
  CHECK_FAILS("shape [] does not have 1 or 2", as_eigen(x[{0, 0}]));
  CHECK_FAILS("shape [2, 3] does not have 2 columns", as_eigen<Eigen::Matrix2f>(x));
  CHECK_FAILS("shape [2, 3] does not have 1 column", as_eigen<Eigen::VectorXf>(x));
  CHECK_FAILS("more than 2 columns", as_eigen<Eigen::Matrix<float, -1, -1, 0, 2, 2>>(x));
  CHECK_FAILS("strides [3, 1] does not have this", as_eigen<MatrixXf, Eigen::OuterStride<>>(x));
  CHECK_FAILS("strides [3, 1] does not have this",
              as_eigen<RowMatrixXf, Eigen::Stride<0, 0>>(slice(x, 1, 1)));
  CHECK_FAILS("is broadcast", as_eigen(expand(x[0], {2, 3})));
  CHECK_FAILS("only owner", as_eigen(iota({2, 3})));
  CHECK_FAILS("only owner", as_eigen(iota({2, 3})[0]));
  CHECK_FAILS("only owner", as_eigen(x[at({1})]));
}
