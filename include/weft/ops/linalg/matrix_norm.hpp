// Norms and condition numbers of matrices.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>

#include "weft/ops/linalg/svd.hpp"
#include "weft/ops/reduce/norm.hpp"

namespace weft::inline WEFT_TARGET {
namespace detail {

/// The order of a norm: a number, a name, or neither.
struct NormOrder {
  constexpr NormOrder(std::nullopt_t /*none*/) {}
  constexpr NormOrder(Scalar auto given) : number(AnyReal(given).value) {}
  constexpr NormOrder(const char* given) : name(given) {}
  constexpr NormOrder(std::string_view given) : name(given) {}

  std::optional<double> number;
  std::optional<std::string_view> name;
};

/// The name of a norm. Unlike a string, it cannot be left out or be made from 0.
struct NormName {
  template <std::convertible_to<std::string_view> S>
  constexpr NormName(const S& given) : name(given) {}

  std::string_view name;
};

}  // namespace detail

/// The options of `norm` with a name for its order.
struct NamedNormOptions {
  detail::NamedOnly named_only = {};
  detail::NormName p;  ///< "fro" or "nuc"
  Dims dim = {};
  bool keepdim = false;
};

/// The options of `cond`.
struct CondOptions {
  detail::NamedOnly named_only = {};
  detail::NormOrder p = 2;  ///< any order of `matrix_norm`
};

/// The options of `matrix_norm`.
struct MatrixNormOptions {
  detail::NamedOnly named_only = {};
  detail::NormOrder ord = "fro";  ///< or "nuc", or 1, 2 or infinity of either sign
  Dims dim = {-2, -1};            ///< of the rows and the columns
  bool keepdim = false;
};

/// The options of `linalg::norm`.
struct LinalgNormOptions {
  detail::NamedOnly named_only = {};
  detail::NormOrder ord = none;  ///< by default, the root of the sum of squares
  Dims dim = {};
  bool keepdim = false;
};

namespace detail {

/// The norm of each matrix in the last two dimensions. A positive order takes the greatest column
/// sum (1), singular value (2) or row sum (infinity), and a negative order takes the least.
template <class C>
auto norm_of_matrices(const char* operation, const C& a, const NormOrder& order) {
  const auto singular = [&] { return Svd(operation, a, false).values(); };
  if (!order.number) {
    const bool nuclear =
        choice_of(operation, "ord", order.name.value_or("fro"), {"fro", "nuc"}) == 1;
    return nuclear ? sum(singular(), -1) : frobenius_norm(a, {-2, -1});
  }
  const double p = std::abs(*order.number);
  if (p != 1 && p != 2 && p != infinity())
    fail(operation, "matrices have no norm of order ", *order.number);
  const auto sizes = p == 2 ? singular() : sum(abs(a), p == 1 ? -2 : -1);
  if (sizes.size(-1) == 0 && *order.number < 0)
    fail(operation, "empty matrices, of shape ", a.shape(), ", have no norm of negative order");
  return sizes.size(-1) == 0 ? sum(sizes, -1)
         : *order.number > 0 ? amax(sizes, -1)
                             : amin(sizes, -1);
}

template <class X>
auto matrix_norm_over(const char* operation, X&& x, const MatrixNormOptions& options) {
  const auto a = matrices<ElementOf<X>>(operation, WEFT_FORWARD(x));
  if (options.dim.size() != 2) fail(operation, "a matrix has 2 dimensions, not ", options.dim);
  const Reduced reduced(operation, a.shape(), options.dim, options.keepdim);
  return rounded_like<X>(view(
      norm_of_matrices(operation, movedim(a, options.dim, {-2, -1}), options.ord), reduced.result));
}

}  // namespace detail

/// "fro" is the root of the sum of squares, and "nuc" the sum of the singular values of matrices.
template <std::same_as<NamedNormOptions> O = NamedNormOptions>
auto norm(Operand auto&& x, const O& options) {
  if (detail::choice_of("norm", "p", options.p.name, {"fro", "nuc"}) == 0)
    return frobenius_norm(WEFT_FORWARD(x), options.dim, {.keepdim = options.keepdim});
  if (options.dim.empty() && x.dim() != 2)
    detail::fail("norm", "shape ", x.shape(), " is no matrix");
  return detail::matrix_norm_over("norm", WEFT_FORWARD(x),
                                  {.ord = "nuc",
                                   .dim = options.dim.empty() ? Dims{0, 1} : options.dim,
                                   .keepdim = options.keepdim});
}

auto norm(Operand auto&& x, const std::convertible_to<std::string_view> auto& p,
          const Dims& dim = {}) {
  return norm(WEFT_FORWARD(x), NamedNormOptions{.p = p, .dim = dim});
}

namespace linalg {

/// The condition number of each matrix: its norm times that of its inverse, or infinity. For the
/// orders 2 and -2 it is a ratio of singular values, and the matrix need not be square.
template <Operand X>
auto cond(X&& x, const CondOptions& options = {}) {
  using namespace detail;
  const auto a = matrices<ElementOf<X>>("cond", WEFT_FORWARD(x));
  const double p = options.p.name ? 0 : options.p.number.value_or(2);
  if (std::abs(p) != 2) require_square("cond", a.shape());
  if (a.numel() == 0) return rounded_like<X>(sum(abs(a), {-2, -1}));
  if (std::abs(p) == 2) {
    const auto sizes = Svd("cond", a, false).values();
    const auto above = select(sizes, -1, p > 0 ? 0 : -1);
    const auto below = select(sizes, -1, p > 0 ? -1 : 0);
    return rounded_like<X>(where(below == 0, p > 0 ? infinity() : 0.0, above / below));
  }
  const auto factors = lu_of(a);
  const auto singular = view(
      generate<bool>("cond", matrix_count(a), [&](Int i) { return factors.zero_pivot(i) != 0; }),
      batch_shape(a.shape()));
  const auto inverse =
      eval(where(unsqueeze(unsqueeze(singular, -1), -1), 0, factors.inverse_of(a)));
  return rounded_like<X>(
      where(singular, infinity(),
            norm_of_matrices("cond", a, options.p) * norm_of_matrices("cond", inverse, options.p)));
}
WEFT_FIRST_OPTION(cond, CondOptions, p)

auto cond(Operand auto&& x, const std::convertible_to<std::string_view> auto& p) {
  return cond(WEFT_FORWARD(x), {.p = std::string_view(p)});
}

/// A norm of each matrix.
auto matrix_norm(Operand auto&& x, const MatrixNormOptions& options) {
  return detail::matrix_norm_over("matrix_norm", WEFT_FORWARD(x), options);
}
WEFT_FIRST_OPTION(matrix_norm, MatrixNormOptions, ord)

/// The Frobenius norm of each matrix. Unlike the overload with options, it compiles no SVD.
auto matrix_norm(Operand auto&& x) {
  if (x.dim() < 2) detail::fail("matrix_norm", "shape ", x.shape(), " is no matrix");
  return frobenius_norm(WEFT_FORWARD(x), {-2, -1});
}

/// `vector_norm` over one dimension, or `matrix_norm` over two. Without `dim` and `ord`, the root
/// of the sum of all squares.
auto norm(Operand auto&& x, const LinalgNormOptions& options) {
  const detail::NormOrder& ord = options.ord;
  const Dims& dim = options.dim;
  const std::int64_t count = dim.empty() ? x.dim() : detail::rank_of(dim);
  if ((ord.number || ord.name || !dim.empty()) && count != 2 && (count != 1 || ord.name)) {
    detail::fail("norm", "this order needs ", ord.name ? "2" : "1 or 2", " dimensions, not ", count,
                 " of shape ", x.shape());
  }
  if (count != 2) {
    return vector_norm(WEFT_FORWARD(x),
                       {.ord = ord.number.value_or(2), .dim = dim, .keepdim = options.keepdim});
  }
  return detail::matrix_norm_over(
      "norm", WEFT_FORWARD(x),
      {.ord = ord, .dim = dim.empty() ? Dims{0, 1} : dim, .keepdim = options.keepdim});
}

auto norm(Operand auto&& x, detail::Scalar auto ord, const Dims& dim = {}) {
  return linalg::norm(WEFT_FORWARD(x), {.ord = ord, .dim = dim});
}

auto norm(detail::Dynamic auto&& x) { return frobenius_norm(WEFT_FORWARD(x)); }

}  // namespace linalg
}  // namespace weft::inline WEFT_TARGET
