// Row-major arrays, with a fixed number of columns where a row is a 3-vector.
#include <Eigen/Core>
#include <Eigen/Geometry>
#include <Eigen/LU>

#include "contest.hpp"

namespace bench {
namespace {

using Vector = Eigen::ArrayXf;
using Row = Eigen::Array<float, 1, Eigen::Dynamic>;
using Matrix = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Points = Eigen::Array<float, Eigen::Dynamic, 3, Eigen::RowMajor>;

template <class Array>
Array input(Eigen::Index rows, Eigen::Index columns, int seed) {
  Array x;
  x.resize(rows, columns);
  draw(x.data(), x.size(), seed);
  return x;
}

Vector vector(Eigen::Index size, int seed) { return input<Vector>(size, 1, seed); }
Row row(Eigen::Index size, int seed) { return input<Row>(1, size, seed); }
Matrix square_matrix(int seed) { return input<Matrix>(side, side, seed); }

/// Times `statement(y)`.
template <class Array>
void compute(Heat& heat, const auto& statement) {
  Array y;
  heat.time([&] { statement(y); });
  heat.report(y.data(), y.size());
}

void arithmetic(Heat& heat, Eigen::Index n) {
  const Vector a = vector(n, 1), b = vector(n, 2), c = vector(n, 3), d = vector(n, 4);
  compute<Vector>(heat, [&](Vector& y) { y = a * b + c * d - 0.5F; });
}

/// Times `y = statement()`, which makes a new array.
void make_anew(Heat& heat, const auto& statement) {
  auto y = statement();
  heat.time([&] { y = statement(); });
  heat.report(y.data(), y.size());
}

void affine(Heat& heat, Eigen::Index n) {
  const Vector a = vector(n, 1), b = vector(n, 2);
  make_anew(heat, [&] { return Vector(a * b - 2); });
}

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void small_broadcast(Heat& heat) {
  const auto m = input<RowMajor>(5, 5, 1);
  const auto v = input<Eigen::RowVectorXf>(1, 5, 2);
  make_anew(heat, [&] { return RowMajor(m.rowwise() + v); });
}

void small_product(Heat& heat) {
  const Eigen::MatrixXf m = input<RowMajor>(5, 5, 1);
  const auto v = input<Eigen::VectorXf>(5, 1, 2);
  make_anew(heat, [&] { return Eigen::VectorXf(m * v); });
}

void absolute_distance(Heat& heat) {
  const Vector a = vector(unknowns, 1), b = vector(unknowns, 2);
  compute<Vector>(heat, [&](Vector& y) { y.setConstant(1, (a - b).abs().sum()); });
}

void transcendental(Heat& heat) {
  const Vector a = vector(vector_size, 1), b = vector(vector_size, 2), c = vector(vector_size, 3);
  compute<Vector>(heat, [&](Vector& y) { y = a.tanh() * (-b * b).exp() + c.logistic(); });
}

void masked(Heat& heat) {
  const Vector a = vector(vector_size, 1), b = vector(vector_size, 2);
  compute<Vector>(heat, [&](Vector& y) { y = (a > 0).select(a * b, b * 0.1F); });
}

void row_broadcast(Heat& heat) {
  const auto x = input<Matrix>(batch, features, 1);
  const Row m = row(features, 2), g = row(features, 3), b = row(features, 4);
  compute<Matrix>(heat, [&](Matrix& y) {
    y.resize(batch, features);
    for (Eigen::Index i = 0; i < batch; ++i) y.row(i) = (x.row(i) - m) * g + b;
  });
}

void column_broadcast(Heat& heat) {
  const auto x = input<Matrix>(batch, features, 1);
  const Vector s = vector(batch, 2), t = vector(batch, 3);
  compute<Matrix>(heat, [&](Matrix& y) {
    y.resize(batch, features);
    for (Eigen::Index i = 0; i < batch; ++i) y.row(i) = (x.row(i) - s(i)) * t(i);
  });
}

template <class Rows>
void short_rows(Heat& heat) {
  const auto p = input<Rows>(particles, 3, 1), v = input<Rows>(particles, 3, 2);
  const auto g = input<Eigen::Array<float, 1, Rows::ColsAtCompileTime>>(1, 3, 3);
  compute<Rows>(heat, [&](Rows& y) { y = (p + v * 0.01F).rowwise() + g; });
}

template <class Rows>
void short_columns(Heat& heat) {
  const auto p = input<Rows>(particles, 3, 1), v = input<Rows>(particles, 3, 2);
  const Vector m = vector(particles, 3);
  compute<Rows>(heat, [&](Rows& y) { y = p + v.colwise() * m; });
}

void transposed(Heat& heat) {
  const Matrix a = square_matrix(1), b = square_matrix(2);
  compute<Matrix>(heat, [&](Matrix& y) { y = a + b.transpose(); });
}

void stencil(Heat& heat) {
  const Matrix u = square_matrix(1);
  const auto at = [&](int i, int j) { return u.block(i, j, side - 2, side - 2); };
  compute<Matrix>(heat,
                  [&](Matrix& y) { y = at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4 * at(1, 1); });
}

void stepped(Heat& heat) {
  using Alternate = Eigen::Map<const Vector, 0, Eigen::InnerStride<2>>;
  const Vector a = vector(2 * vector_size, 1), b = vector(2 * vector_size, 2);
  compute<Vector>(heat, [&](Vector& y) {
    y = Alternate(a.data(), a.size() / 2) * Alternate(b.data() + 1, b.size() / 2);
  });
}

void distance(Heat& heat) {
  const Matrix a = square_matrix(1), b = square_matrix(2);
  compute<Vector>(heat, [&](Vector& y) { y.setConstant(1, (a - b).square().sum()); });
}

void column_sums(Heat& heat) {
  const Matrix a = square_matrix(1);
  compute<Row>(heat, [&](Row& y) { y = a.colwise().sum(); });
}

void row_sums(Heat& heat) {
  const Matrix a = square_matrix(1);
  compute<Vector>(heat, [&](Vector& y) { y = a.rowwise().sum(); });
}

void softmax(Heat& heat) {
  const Matrix a = square_matrix(1);
  compute<Matrix>(heat, [&](Matrix& y) {
    y.resize(side, side);
    for (Eigen::Index i = 0; i < side; ++i) {
      y.row(i) = (a.row(i) - a.row(i).maxCoeff()).exp();
      y.row(i) *= 1 / y.row(i).sum();
    }
  });
}

void product(Heat& heat, Eigen::Index n) {
  Matrix a(n, n), b(n, n), y(n, n);
  draw(a.data(), a.size(), 1, 1);
  draw(b.data(), b.size(), 2, 1);
  heat.time([&] { y.matrix().noalias() = a.matrix() * b.matrix(); });
  heat.report(y.data(), y.size());
}

/// Times `f(y, a, b)` on each of many values of a fixed size, or pairs of them.
template <class X>
void time_each(Heat& heat, const auto& f) {
  std::vector<X> x(small_values + 1);
  std::vector<X> y(small_values);
  draw_small(x[0].data(), std::ssize(x), X::SizeAtCompileTime);
  heat.time([&] {
    for (std::size_t i = 0; i < y.size(); ++i) f(y[i], x[i], x[i + 1]);
  });
  heat.report(y[0].data(), std::ssize(y) * X::SizeAtCompileTime);
}

template <int N>
using Square = Eigen::Matrix<float, N, N, Eigen::RowMajor>;

void fixed_arithmetic(Heat& heat) {
  time_each<Eigen::Array<float, 16, 1>>(
      heat, [](auto& y, const auto& a, const auto& b) { y = a * a + a * b - 0.5F; });
}

void fixed_product(Heat& heat) {
  time_each<Square<4>>(heat, [](auto& y, const auto& a, const auto& b) { y.noalias() = a * b; });
}

void fixed_inverse(Heat& heat) {
  time_each<Square<3>>(heat, [](auto& y, const auto& a, const auto& /*b*/) { y = a.inverse(); });
}

void fixed_cross(Heat& heat) {
  time_each<Eigen::Vector3f>(heat, [](auto& y, const auto& a, const auto& b) { y = a.cross(b); });
}

void fixed_normalize(Heat& heat) {
  time_each<Eigen::Vector3f>(heat,
                             [](auto& y, const auto& a, const auto& /*b*/) { y = a.normalized(); });
}

}  // namespace

std::vector<Entry> eigen_entries() {
  return {{"affine_16", [](Heat& heat) { affine(heat, 16); }},
          {"small_update", [](Heat& heat) { affine(heat, 16); }},
          {"threads_affine", [](Heat& heat) { affine(heat, 16); }},
          {"affine_1", [](Heat& heat) { affine(heat, 1); }},
          {"affine_7", [](Heat& heat) { affine(heat, 7); }},
          {"affine_15", [](Heat& heat) { affine(heat, 15); }},
          {"small_broadcast", small_broadcast},
          {"small_product", small_product},
          {"absolute_distance", absolute_distance},
          {"arithmetic_16", [](Heat& heat) { arithmetic(heat, 16); }},
          {"arithmetic_1000", [](Heat& heat) { arithmetic(heat, 1000); }},
          {"arithmetic_8M", [](Heat& heat) { arithmetic(heat, huge_size); }},
          {"transcendental", transcendental},
          {"masked", masked},
          {"row_broadcast", row_broadcast},
          {"column_broadcast", column_broadcast},
          {"short_rows", short_rows<Points>},
          {"short_rows_dynamic", short_rows<Matrix>},
          {"short_columns", short_columns<Points>},
          {"short_columns_dynamic", short_columns<Matrix>},
          {"transposed", transposed},
          {"stencil", stencil},
          {"stepped", stepped},
          {"distance", distance},
          {"sum_0", column_sums},
          {"sum_1", row_sums},
          {"softmax", softmax},
          {"matmul_60", [](Heat& heat) { product(heat, 60); }},
          {"matmul_500", [](Heat& heat) { product(heat, 500); }},
          {"fixed_arithmetic", fixed_arithmetic},
          {"fixed_product", fixed_product},
          {"fixed_inverse", fixed_inverse},
          {"fixed_cross", fixed_cross},
          {"fixed_normalize", fixed_normalize}};
}

}  // namespace bench
