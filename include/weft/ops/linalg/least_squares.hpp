// What treats small singular values as 0: the rank, the pseudoinverse and least squares.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "weft/ops/linalg/svd.hpp"
#include "weft/ops/reduce/variance.hpp"

namespace weft::inline WEFT_TARGET {

/// A singular value counts if it exceeds both `atol`, and `rtol` times the greatest.
struct RankOptions {
  detail::NamedOnly named_only = {};
  std::optional<detail::AnyReal> atol = none;  ///< by default 0
  std::optional<detail::AnyReal> rtol = none;  ///< by default epsilon max(m, n), or 0 with `atol`
  bool hermitian = false;                      ///< whether only the lower triangle is read
};

struct LstsqOptions {
  detail::NamedOnly named_only = {};
  std::optional<detail::AnyReal> rcond = none;  ///< `rtol`, as in `pinv`
  std::string_view driver = "gelsy";  ///< or "gels", "gelsd" or "gelss": which results are filled
};

/// What a driver does not give has shape [0].
template <class Solution, class Residuals, class Values>
struct LeastSquares {
  Solution solution;
  Residuals residuals;        ///< squared; not from "gelsy", and only if m > n and each rank is n
  Tensor<std::int64_t> rank;  ///< not from "gels"
  Values singular_values;     ///< from "gelsd" and "gelss"
};

namespace detail {

/// The decomposition of plain matrices, with the reciprocals of the singular values that count.
template <class T>
struct Truncated {
  Truncated(const char* operation, const Tensor<T>& a, const RankOptions& options)
      : svd(operation, a),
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
      const auto* s = values.data() + i * n;
      const double floor = std::max(atol, rtol * double{s[0]});
      for (Int& k = rank.data()[i]; k<n&& double{s[k]}> floor; ++k)
        reciprocals.data()[i * n + k] = 1 / s[k];
    }
  }

  Tensor<T> inverse() const {
    const auto [u, v] = svd.vectors();
    return times(eval(v * unsqueeze(reciprocals, -2)), adjoint_of(u));
  }

  Svd<Tensor<T>> svd;
  Tensor<PartOf<T>> reciprocals;
  Tensor<Int> rank;
};

/// Its derivative is Golub and Pereyra's, which holds while the rank stays the same, even where
/// singular values are equal.
template <class T>
struct Pseudoinverse {
  explicit Pseudoinverse(const Truncated<T>& a) : result(a.inverse()) {}

  Tensor<T> value(const Tensor<T>& /*a*/) const { return result; }

  template <class C>
  static C pushforward(First, const C& t, const C& p, const C& a) {
    if (a.size(-2) >= a.size(-1)) return change(t, p, a);
    return flipped(change(flipped(t), flipped(p), flipped(a)));
  }

  static Tensor<T> pullback(First, const Tensor<T>& g, const Tensor<T>& p, const Tensor<T>& a) {
    return adjoint_of(pushforward(First{}, adjoint_of(g), p, a));
  }

  /// -p t p + p p^H t^H (1 - a p) + (1 - p a) t^H p^H p, without any matrix of m by m.
  template <class C>
  static C change(const C& t, const C& p, const C& a) {
    const C pt = times(p, t);
    const C left = times(times(p, adjoint_of(p)), adjoint_of(t));
    const C right = eval(adjoint_of(pt) - times(times(p, a), adjoint_of(pt)));
    return eval(left + times(eval(right - eval(pt + times(left, a))), p));
  }

  Tensor<T> result;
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

/// How many singular values of each matrix count.
template <Operand X>
Tensor<std::int64_t> matrix_rank(X&& x, const RankOptions& options = {}) {
  using namespace detail;
  const auto a =
      ranked_matrices("matrix_rank", detach(held("matrix_rank", WEFT_FORWARD(x))), options);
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
  const auto x = times(apply_primitive(Pseudoinverse(truncated), matrix), side);

  const Int n = matrix.size(-1);
  const Int* ranks = truncated.rank.data();
  const bool overdetermined =
      matrix.size(-2) > n &&
      std::count(ranks, ranks + truncated.rank.numel(), n) == truncated.rank.numel();
  const Tensor<PartOf<T>> nothing = zeros<PartOf<T>>(0);
  return LeastSquares<ContainerFor<T, A, B>, Residuals, Values>{
      handed_back<T>(vectors ? squeeze(x, -1) : x),
      driver > 0 && overdetermined
          ? converted<Residuals>(sum(squared_size(eval(times(matrix, x) - side)), -2))
          : converted<Residuals>(nothing),
      driver == 1 ? zeros<Int>(0) : truncated.rank,
      driver > 1 ? handed_back<T>(Svd("lstsq", matrix).values()) : converted<Values>(nothing)};
}

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
