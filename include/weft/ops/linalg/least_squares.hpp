// The rank, the pseudoinverse and least squares, all of which treat small singular values as 0.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "weft/ops/linalg/svd.hpp"
#include "weft/ops/reduce/variance.hpp"

namespace weft::inline WEFT_TARGET {

/// The options of `matrix_rank` and `pinv`. A singular value is treated as 0 unless it exceeds both
/// `atol`, and `rtol` times the greatest singular value.
struct RankOptions {
  detail::NamedOnly named_only = {};
  std::optional<detail::AnyReal> atol = none;  ///< by default 0
  std::optional<detail::AnyReal> rtol = none;  ///< by default epsilon max(m, n), or 0 with `atol`
  bool hermitian = false;                      ///< whether only the lower triangle is read
};

/// The options of `lstsq`.
struct LstsqOptions {
  detail::NamedOnly named_only = {};
  std::optional<detail::AnyReal> rcond = none;  ///< `rtol`, as in `pinv`
  std::string_view driver = "gelsy";  ///< or "gels", "gelsd" or "gelss": which results are filled
};

/// The result of `lstsq`. A field that the chosen driver does not fill has shape [0].
template <class Solution, class Residuals, class Values>
struct LeastSquares {
  Solution solution;
  Residuals residuals;        ///< squared; not from "gelsy", and only if m > n and each rank is n
  Tensor<std::int64_t> rank;  ///< not from "gels"
  Values singular_values;     ///< from "gelsd" and "gelss"
};

namespace detail {

/// A column-major copy of untracked matrices, in which each run of `length` elements has been
/// divided by a scale near its greatest element. `units` holds those scales.
template <class T>
struct Rescaled {
  Rescaled(const Tensor<T>& x, Int length)
      : values(by_columns(x)),
        units(generate<PartOf<T>>("clone", x.numel() / std::max<Int>(length, 1), [&](Int i) {
          return rescale(data_of(values) + i * length, length);
        })) {}

  Tensor<T> values;
  Tensor<PartOf<T>> units;
};

/// The SVD of untracked matrices, with the reciprocals of the singular values that are above the
/// tolerance. Each matrix is first divided by a scale, so that neither the values nor their
/// reciprocals leave the range.
template <class T>
struct Truncated {
  Truncated(const char* operation, const Tensor<T>& a, const RankOptions& options)
      : Truncated(operation, a, Rescaled<T>(a, a.size(-2) * a.size(-1)), options) {}

  Truncated(const char* operation, const Tensor<T>& a, const Rescaled<T>& scaled,
            const RankOptions& options)
      : svd(operation, scaled.values),
        units(a.numel() == 0 ? ones<PartOf<T>>(batch_shape(a.shape(), {1, 1}))
                             : view(scaled.units, batch_shape(a.shape(), {1, 1}))),
        reciprocals(zeros<PartOf<T>>(svd.values().shape())),
        rank(zeros<Int>(batch_shape(a.shape()))) {
    const double usual = double{std::numeric_limits<PartOf<T>>::epsilon()} *
                         static_cast<double>(std::max(a.size(-2), a.size(-1)));
    const double atol = options.atol.value_or(0);
    const double rtol = options.rtol.value_or(atol > 0 ? 0 : usual);
    require_between(operation, "the absolute tolerance", atol, 0, infinity());
    require_between(operation, "the relative tolerance", rtol, 0, infinity());
    const auto values = svd.values();
    const Int n = values.size(-1);
    for (Int i = 0, count = matrix_count(a); i < count; ++i) {
      const auto* s = data_of(values) + i * n;
      const double floor = std::max(atol / double{data_of(units)[i]}, rtol * double{s[0]});
      for (Int& k = data_of(rank)[i]; k < n && floor < double{s[k]}; ++k)
        data_of(reciprocals)[i * n + k] = 1 / s[k];
    }
  }

  Tensor<T> inverse() const {
    const auto [u, v] = svd.vectors();
    return times(eval(v * unsqueeze(reciprocals, -2)), adjoint_of(u)) / units;
  }

  /// The inverse, or its `adjoint`, times `b`. The factors are applied in turn, since the rounding
  /// of an explicit inverse would leave a residual that grows with the condition number.
  Tensor<T> applied_to(const Tensor<T>& b, bool adjoint) const {
    auto [u, v] = svd.vectors();
    if (adjoint) u.swap(v);
    const Rescaled<T> side(b, b.size(-2));
    const Tensor<T> x =
        by_columns(times(v, eval(times(adjoint_of(u), side.values) * unsqueeze(reciprocals, -1))));
    if (b.numel() == 0) return contiguous(x);
    const Tensor<PartOf<T>> below = clone(expand(units, batch_shape(b.shape(), {1, b.size(-1)})));
    T* next = data_of(x);
    for (Int j = 0; j < below.numel(); ++j) {
      const Unbounded<T> factor = Unbounded<T>(data_of(side.units)[j]) / data_of(below)[j];
      for (Int i = 0; i < x.size(-2); ++i, ++next) *next = (factor * *next).template rounded<T>();
    }
    return contiguous(x);
  }

  /// Whether every matrix has this rank.
  bool all_have_rank(Int wanted) const {
    return std::count(data_of(rank), data_of(rank) + rank.numel(), wanted) == rank.numel();
  }

  Svd<Tensor<T>> svd;
  Tensor<PartOf<T>> units;
  Tensor<PartOf<T>> reciprocals;
  Tensor<Int> rank;
};

/// The primitive of `pinv`. Its derivative is Golub and Pereyra's, which holds while the rank stays
/// the same, even where singular values are equal.
template <class T>
struct Pseudoinverse {
  explicit Pseudoinverse(const Truncated<T>& a) : result(a.inverse()), units(a.units) {}

  Tensor<T> value(const Tensor<T>& /*a*/) const { return result; }

  template <class C>
  C pushforward(First, const C& t, const C& p, const C& a) const {
    if (a.size(-2) >= a.size(-1)) return change(t, p, a);
    return flipped(change(flipped(t), flipped(p), flipped(a)));
  }

  Tensor<T> pullback(First, const Tensor<T>& g, const Tensor<T>& p, const Tensor<T>& a) const {
    return adjoint_of(pushforward(First{}, adjoint_of(g), p, a));
  }

  /// The change of p = pinv(a) along t, computed without forming any m by m matrix:
  ///
  ///     -p t p + p p^H t^H (1 - a p) + (1 - p a) t^H p^H p.
  template <class C>
  C change(const C& t, const C& p, const C& a) const {
    const C pt = times(p, t);
    const C left = eval(times(times(eval(p * units), adjoint_of(p)), adjoint_of(t)) / units);
    const C right = eval(adjoint_of(pt) - times(times(p, a), adjoint_of(pt)));
    return eval(left + times(eval(right - eval(pt + times(left, a))), p));
  }

  Tensor<T> result;
  Tensor<PartOf<T>> units;  // of `a`, which keep p p^H in range
};

/// x = p b, where p is the pseudoinverse of `a`. With r = b - a x, a change t of `a` changes it by
///
///   -p t x + p p^H t^H r + (1 - p a) t^H p^H x,
///
/// of which the second term is 0 if the rows are independent, and the third if the columns are.
template <class T>
struct ShortestSolution {
  Tensor<T> value(const Tensor<T>& /*a*/, const Tensor<T>& b) const {
    return factors.applied_to(b, adjoint);
  }

  Tensor<T> pullback(Second, const Tensor<T>& g, const auto&... /*values*/) const {
    return factors.applied_to(g, !adjoint);
  }

  Tensor<T> pullback(First, const Tensor<T>& g, const Tensor<T>& x, const Tensor<T>& a,
                     const Tensor<T>& b) const {
    const Tensor<T> q = factors.applied_to(g, !adjoint);
    Tensor<T> result = times(eval(-q), adjoint_of(x));
    if (!factors.all_have_rank(a.size(-2)))
      result = result + times(eval(b - times(a, x)), adjoint_of(value(a, q)));
    if (!factors.all_have_rank(a.size(-1))) {
      result = result + times(factors.applied_to(x, !adjoint),
                              adjoint_of(eval(g - times(adjoint_of(a), q))));
    }
    return result;
  }

  auto pushforward(Second, const auto& t, const auto& /*x*/, const auto& a,
                   const auto& /*b*/) const {
    return apply_primitive(*this, a, t);
  }

  template <class X, class A>
  auto pushforward(First, const A& t, const X& x, const A& a, const auto& b) const {
    const auto by_adjoint = [&](const X& y) {
      return apply_primitive(ShortestSolution{factors, !adjoint}, adjoint_of(a), y);
    };
    X side = eval(-times(t, x));
    if (!factors.all_have_rank(a.size(-2)))
      side = eval(side + by_adjoint(times(adjoint_of(t), eval(b - times(a, x)))));
    if (factors.all_have_rank(a.size(-1))) return apply_primitive(*this, a, side);
    const X w = times(adjoint_of(t), by_adjoint(x));
    return eval(w + apply_primitive(*this, a, eval(side - times(a, w))));
  }

  Truncated<T> factors;
  bool adjoint = false;  // whether `a` is the adjoint of what was factored
};

template <class X>
auto ranked_matrices(const char* operation, X&& x, const RankOptions& options) {
  auto a = matrices<ElementOf<X>>(operation, WEFT_FORWARD(x));
  if (!options.hermitian) return a;
  require_square(operation, a.shape());
  const auto lower = lower_half(a);
  return eval(lower + adjoint_of(lower));
}

}  // namespace detail

namespace linalg {

/// The rank of each matrix: the number of its singular values that are above the tolerance.
template <Operand X>
Tensor<std::int64_t> matrix_rank(X&& x, const RankOptions& options = {}) {
  using namespace detail;
  const auto a =
      ranked_matrices("matrix_rank", detach(as_container("matrix_rank", WEFT_FORWARD(x))), options);
  return Truncated("matrix_rank", a, options).rank;
}

/// The Moore-Penrose pseudoinverse of each matrix.
template <Operand X>
auto pinv(X&& x, const RankOptions& options = {}) {
  using namespace detail;
  const auto a = ranked_matrices("pinv", WEFT_FORWARD(x), options);
  return rounded_like<X>(
      apply_primitive(Pseudoinverse(Truncated("pinv", values_of(a), options)), a));
}

/// The shortest `x` that brings `matmul(a, x)` nearest to `b`, which is given as for `solve`.
template <Operand A, Operand B>
auto lstsq(A&& a, B&& b, const LstsqOptions& options = {}) {
  using namespace detail;
  using T = CommonElement<A, B>;
  using Residuals = ContainerFor<PartOf<T>, A, B>;
  using Values = ContainerFor<PartOf<T>, A>;
  const int driver =
      choice_of("lstsq", "driver", options.driver, {"gelsy", "gels", "gelsd", "gelss"});
  const auto matrix = matrices<T>("lstsq", WEFT_FORWARD(a));
  const bool vectors = holds_vectors(matrix.shape(), b.shape());
  const auto side = right_side<T>("lstsq", WEFT_FORWARD(b), vectors);
  require_system("lstsq", matrix.shape(), side.shape(), true);
  const Truncated truncated("lstsq", values_of(matrix), {.rtol = options.rcond});
  const auto x = apply_solver(ShortestSolution<Working<T>>{truncated}, matrix, side);

  const Int n = matrix.size(-1);
  const bool overdetermined = matrix.size(-2) > n && truncated.all_have_rank(n);
  const Tensor<PartOf<T>> nothing = zeros<PartOf<T>>(0);
  return LeastSquares<ContainerFor<T, A, B>, Residuals, Values>{
      as_result<T>(vectors ? squeeze(x, -1) : x),
      driver > 0 && overdetermined
          ? convert_to<Residuals>(sum(squared_size(eval(times(matrix, x) - side)), -2))
          : convert_to<Residuals>(nothing),
      driver == 1 ? zeros<Int>(0) : truncated.rank,
      driver > 1 ? as_result<T>(Svd("lstsq", matrix, false).values())
                 : convert_to<Values>(nothing)};
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
