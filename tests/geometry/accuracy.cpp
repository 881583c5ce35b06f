// The small decompositions on seeded matrices of awkward kinds, against a plain method in `long
// double`. WEFT_SWEEP_POINTS=1000000 with Catch2's `-s` gives the figures of docs/accuracy.md.
#include <array>
#include <cstdlib>
#include <weft/geometry.hpp>

#include "support.hpp"

namespace test::accuracy {
namespace {

using Wide = long double;

/// A matrix for the naive loops that serve as referees.
struct Exact {
  Exact(Int height, Int width) : rows(height), columns(width) {}

  /// Matrix number `k` of a dense batch.
  template <class T>
  Exact(const Tensor<T>& batch, Int k) : Exact(batch.size(1), batch.size(2)) {
    std::copy_n(batch.data() + k * rows * columns, rows * columns, entries.begin());
  }

  Wide& operator()(Int i, Int j) { return entries.data()[i * columns + j]; }
  Wide operator()(Int i, Int j) const { return entries.data()[i * columns + j]; }

  static Exact of(Int rows, Int columns, const auto& entry) {
    Exact m(rows, columns);
    for (Int i = 0; i < rows * columns; ++i) m.entries.data()[i] = entry(i / columns, i % columns);
    return m;
  }
  static Exact diagonal(Int n, const auto& entry) {
    return of(n, n, [&](Int i, Int j) { return i == j ? Wide(entry(i)) : 0; });
  }
  static Exact identity(Int n) {
    return diagonal(n, [](Int) { return 1; });
  }

  Exact flipped() const {
    return of(columns, rows, [&](Int i, Int j) { return (*this)(j, i); });
  }
  Exact operator*(const Exact& b) const {
    return of(rows, b.columns, [&](Int i, Int j) {
      Wide total = 0;
      for (Int k = 0; k < columns; ++k) total += (*this)(i, k) * b(k, j);
      return total;
    });
  }

  /// The greatest difference of two entries, or infinity if one is NaN.
  Wide distance(const Exact& b) const {
    Wide most = 0;
    for (Int i = 0; i < rows * columns; ++i) {
      const Wide gap = std::abs(entries.data()[i] - b.entries.data()[i]);
      most = std::isnan(gap) ? Wide(inf) : std::max(most, gap);
    }
    return most;
  }
  Wide obliquity() const { return (flipped() * *this).distance(identity(columns)); }

  void turn_columns(Int p, Int q, Wide angle) {
    const Wide c = std::cos(angle);
    const Wide s = std::sin(angle);
    for (Int i = 0; i < rows; ++i) {
      const Wide first = (*this)(i, p);
      (*this)(i, p) = c * first + s * (*this)(i, q);
      (*this)(i, q) = c * (*this)(i, q) - s * first;
    }
  }

  Int rows;
  Int columns;
  std::vector<Wide> entries = std::vector<Wide>(static_cast<std::size_t>(rows * columns));
};

/// The ascending eigenvalues of a symmetric matrix, and its eigenvectors, by Jacobi's method.
std::pair<std::vector<Wide>, Exact> spectrum(Exact a) {
  const Int n = a.rows;
  const Wide noise = a.distance(Exact(n, n)) * 1e-20L;
  Exact vectors = Exact::identity(n);
  for (bool turned = true; std::exchange(turned, false);) {
    for (Int p = 0; p < n; ++p) {
      for (Int q = p + 1; q < n; ++q) {
        if (std::abs(a(p, q)) <= noise) continue;
        const Wide angle = std::atan(2 * a(p, q) / (a(p, p) - a(q, q))) / 2;
        a.turn_columns(p, q, angle), a = a.flipped(), a.turn_columns(p, q, angle);
        vectors.turn_columns(p, q, angle);
        a(p, q) = a(q, p) = 0, turned = true;
      }
    }
  }
  std::vector<Int> order(static_cast<std::size_t>(n));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Int k) { return a(k, k); });
  std::vector<Wide> values(order.size());
  std::ranges::transform(order, values.begin(), [&](Int k) { return a(k, k); });
  return {values, Exact::of(n, n, [&](Int i, Int k) { return vectors(i, order.data()[k]); })};
}

/// The singular values of `m` and their negatives are the eigenvalues of [0 m; mᵀ 0].
std::vector<Wide> singular_values(const Exact& m) {
  const auto entry = [&](Int i, Int j) {
    return (i < m.rows) == (j < m.rows) ? 0 : m(std::min(i, j), std::max(i, j) - m.rows);
  };
  const auto all = spectrum(Exact::of(m.rows + m.columns, m.rows + m.columns, entry)).first;
  return {all.rbegin(), all.rbegin() + m.columns};
}

Wide determinant(const Exact& m) {
  if (m.rows == 2) return m(0, 0) * m(1, 1) - m(0, 1) * m(1, 0);
  const auto minor = [&](Int i, Int j) { return m(1, i) * m(2, j) - m(1, j) * m(2, i); };
  return m(0, 0) * minor(1, 2) - m(0, 1) * minor(0, 2) + m(0, 2) * minor(0, 1);
}

enum class Kind : std::uint8_t { any, symmetric, definite, regular };

/// Matrices whose singular values are random, repeated, nearly equal, graded, zero or of either
/// sign. Some are diagonal, some have small integers as entries, and some are huge or tiny.
template <class T>
Tensor<T> awkward(Int rows, Int columns, Kind kind) {
  const char* asked = std::getenv("WEFT_SWEEP_POINTS");
  const Int count = asked != nullptr ? std::atoll(asked) : 9001 / (rows * columns);
  const bool invertible = kind == Kind::definite || kind == Kind::regular;
  const bool symmetric = kind == Kind::definite || kind == Kind::symmetric;
  constexpr int digits = std::numeric_limits<T>::digits;
  Dice dice(static_cast<int>(rows * 20 + columns));
  const auto rotation = [&](Int n, bool trivial) {
    Exact q = Exact::identity(n);
    for (Int k = 0; !trivial && k < 3 * n; ++k)
      q.turn_columns(k % n, (k % n + dice.between(1, n - 1)) % n, dice.real(-3, 3));
    return q;
  };
  const Tensor<T> all = empty<T>({count, rows, columns});
  for (Int k = 0; k < count; ++k) {
    const Int style = dice.between(0, invertible ? 3 : 6);
    const auto tiny = [&](int most) { return std::exp2(-dice.real(0, most)); };
    const auto stretch = [&](Int i, Int j) -> Wide {
      const double sizes[] = {dice.real(0.01, 2),
                              1,
                              1 + tiny(digits + 4),
                              tiny(invertible ? digits / 2 : 2 * digits),
                              static_cast<double>(dice.between(0, 2)),
                              0,
                              0};
      return i != j ? 0 : sizes[style] * (kind != Kind::definite && dice.one_in(3) ? -1 : 1);
    };
    const Exact left = rotation(rows, dice.one_in(8));
    const Exact right = symmetric ? left : rotation(columns, dice.one_in(8));
    Exact m = left * Exact::of(rows, columns, stretch) * right.flipped();
    if (style == 5) m = Exact::of(rows, columns, [&](Int, Int) { return dice.between(-2, 2); });
    const int reach = std::numeric_limits<T>::max_exponent - (invertible ? 2 * digits : 8);
    const int exponent = dice.one_in(3) ? static_cast<int>(dice.between(-reach, reach)) : 0;
    for (Int i = 0; i < rows; ++i) {
      for (Int j = 0; j < columns; ++j)
        all(k, i, j) = static_cast<T>(std::ldexp(symmetric && j > i ? m(j, i) : m(i, j), exponent));
    }
  }
  return all;
}

/// The worst of many errors, in units of the precision of `T`.
template <class T>
struct Worst {
  /// Numbers below the normal range have an absolute precision instead.
  void note(Wide error, Wide size = 1) {
    using Limits = std::numeric_limits<T>;
    const auto found =
        static_cast<double>(error / (std::max<Wide>(size, Limits::min()) * Limits::epsilon()));
    units = std::isnan(found) ? inf : std::max(units, found);
  }

  double units = 0;
};

template <class T, Int Rows, Int Columns>
void check_singular() {
  CAPTURE(sizeof(T), Rows, Columns);
  using Matrix = Fixed<T, Rows, Columns>;
  const Tensor<T> m = awkward<T>(Rows, Columns, Kind::any);
  const auto [svd, polar] = vmap<Matrix>(
      [](const auto& a) { return std::tuple{geometry::svd(a), geometry::polar(a)}; })(m);
  Worst<T> values, product, orthogonality, polar_product, stretches;
  Int disorderly = 0;
  for (Int k = 0; k < m.size(0); ++k) {
    const Exact a(m, k), u(svd.U, k), vh(svd.Vh, k), r(polar.R, k), s(polar.S, k);
    const std::vector<Wide> expected = singular_values(a);
    const Wide size = expected[0];
    const std::vector<Wide> signed_values = spectrum(s).first;
    for (Int i = 0; i < Columns; ++i) {
      values.note(std::abs(svd.S(k, i) - expected.data()[i]), size);
      const Wide stretch = signed_values.rbegin()[i];
      const bool may_be_negative = Rows == Columns && i + 1 == Columns;
      stretches.note(std::abs((may_be_negative ? std::abs(stretch) : stretch) - expected.data()[i]),
                     size);
      disorderly += svd.S(k, i) < (i + 1 < Columns ? svd.S(k, i + 1) : 0);
    }
    product.note(
        (u * Exact::diagonal(Columns, [&](Int i) { return svd.S(k, i); }) * vh).distance(a), size);
    polar_product.note((r * s).distance(a), size);
    for (const Exact& each : {u, vh, r}) orthogonality.note(each.obliquity());
    disorderly += (Rows == Columns && determinant(r) < 0) || s.distance(s.flipped()) > 0;
  }
  CHECK(disorderly == 0);
  CHECK(values.units < 10);
  CHECK(product.units < 16);
  CHECK(orthogonality.units < 24);
  CHECK(polar_product.units < 24);
  CHECK(stretches.units < 24);
}

template <class T, Int N>
void check_symmetric() {
  CAPTURE(sizeof(T), N);
  const Tensor<T> m = awkward<T>(N, N, Kind::symmetric);
  const auto [eigh, nearest] = vmap<Fixed<T, N, N>>(
      [](const auto& a) { return std::tuple{geometry::eigh(a), geometry::project_psd(a)}; })(m);
  Worst<T> values, product, orthogonality, projection;
  for (Int k = 0; k < m.size(0); ++k) {
    const Exact a(m, k), v(eigh.eigenvectors, k);
    const auto exact = spectrum(a);
    const Wide* expected = exact.first.data();
    const Wide size = std::max(-expected[0], expected[N - 1]);
    const auto found = [&, &all = eigh.eigenvalues](Int i) { return all(k, i); };
    for (Int i = 0; i < N; ++i) values.note(std::abs(found(i) - expected[i]), size);
    product.note((v * Exact::diagonal(N, found) * v.flipped()).distance(a), size);
    orthogonality.note(v.obliquity());
    const Exact kept = Exact::diagonal(N, [&](Int i) { return std::max<Wide>(expected[i], 0); });
    projection.note((exact.second * kept * exact.second.flipped()).distance(Exact(nearest, k)),
                    size);
  }
  CHECK(values.units < 16 + 4 * N);
  CHECK(product.units < 16 + 4 * N);
  CHECK(orthogonality.units < 16 + 4 * N);
  CHECK(projection.units < 16 + 4 * N);
}

template <class T, Int N>
void check_systems() {
  CAPTURE(sizeof(T), N);
  const Tensor<T> definite = awkward<T>(N, N, Kind::definite);
  const Tensor<T> regular = awkward<T>(N, N, Kind::regular);
  const Tensor<T> b = Dice(1).reals<T>({regular.size(0), N, 1});
  const auto [l, x] = vmap<Fixed<T, N, N>, Fixed<T, N, N>, Fixed<T, N, 1>>(
      [](const auto& p, const auto& a, const auto& y) {
        return std::tuple{geometry::cholesky(p), geometry::solve(a, y)};
      })(definite, regular, b);
  Worst<T> cholesky, solve;
  const auto size = [](const Exact& m) { return m.distance(Exact(m.rows, m.columns)); };
  for (Int k = 0; k < b.size(0); ++k) {
    const Exact p(definite, k), a(regular, k), lower(l, k), found(x, k);
    cholesky.note((lower * lower.flipped()).distance(p), size(p));
    solve.note((a * found).distance(Exact(b, k)), size(a) * size(found));
  }
  CHECK(cholesky.units < 2 + N / 2.0);
  CHECK(solve.units < 40);
}

TEST_CASE("svd and polar are accurate on awkward matrices", "[geometry.accuracy]") {
  check_singular<float, 3, 3>(), check_singular<double, 3, 3>();
  check_singular<float, 2, 2>(), check_singular<double, 3, 2>();
}

TEST_CASE("eigh and project_psd are accurate on awkward matrices", "[geometry.accuracy]") {
  check_symmetric<float, 3>(), check_symmetric<double, 2>(), check_symmetric<double, 12>();
}

TEST_CASE("cholesky and solve are backward stable", "[geometry.accuracy]") {
  check_systems<float, 3>(), check_systems<double, 12>();
}

TEST_CASE("a decomposition does not depend on its neighbours", "[geometry.accuracy]") {
  const Tensor<float> m = narrow(awkward<float>(3, 3, Kind::symmetric), 0, 0, 200);
  m(5, 1, 1) = static_cast<float>(not_a_number), m(9, 0, 0) = static_cast<float>(inf);
  const auto both = vmap<Fixed<float, 3, 3>>(
      [](const auto& a) { return std::tuple{geometry::svd(a).U, geometry::eigh(a).eigenvectors}; });
  const auto [u, v] = both(m);
  for (Int k = 0; k < m.size(0); ++k) {
    const auto [own_u, own_v] = both(m[k]);
    CHECK_THAT(u[k], Holds(numbers_of(own_u)));
    CHECK_THAT(v[k], Holds(numbers_of(own_v)));
    CHECK(std::isnan(u(k, 0, 0) + v(k, 0, 0)) == (k == 5 || k == 9));
  }
}

}  // namespace
}  // namespace test::accuracy
